//! A session's talk with the agent.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::response::Response;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::OwnedMutexGuard;
use toolwright::{Registry, Session};
use toolwright_agent::{Conversation, Event as AgentEvent, Prompt, ToolCall};

use super::artifacts::ArtifactFacts;
use super::events::{self, Event};
use super::runs::Run;
use super::{App, Refusal, Result};
use crate::lock;

const MOST_REPLAYED_BYTES: usize = 16 << 20;
const MOST_ATTACHMENTS: usize = 20;
/// What every provider takes as a picture or a document.
const SHOWN_TO_MODEL: [&str; 5] = [
    "image/png",
    "image/jpeg",
    "image/gif",
    "image/webp",
    "application/pdf",
];

#[derive(Default)]
pub(super) struct Chat {
    conversation: Arc<tokio::sync::Mutex<Option<Conversation>>>,
    log: Mutex<Log>,
    /// The chat that was last cleared.
    cleared: Mutex<Option<(Conversation, Log)>>,
}

/// The latest events, for a page that is loaded again.
#[derive(Default)]
struct Log {
    lines: VecDeque<Bytes>,
    bytes: usize,
}

impl Chat {
    pub(super) fn remember(&self, line: Bytes) {
        let mut log = lock(&self.log);
        log.bytes += line.len();
        log.lines.push_back(line);
        while log.bytes > MOST_REPLAYED_BYTES {
            log.bytes -= log.lines.pop_front().unwrap_or_default().len();
        }
    }

    fn take_turn(&self) -> Result<OwnedMutexGuard<Option<Conversation>>> {
        let busy = |_| {
            Refusal::new(
                StatusCode::CONFLICT,
                "The agent is still answering. Wait for it, or stop it.",
            )
        };
        self.conversation.clone().try_lock_owned().map_err(busy)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Message {
    /// With neither text nor files, the agent goes on from where it stopped.
    #[serde(default)]
    text: String,
    /// The ids of uploads. The model is told of each, and is shown a picture or a PDF.
    #[serde(default)]
    artifacts: Vec<String>,
}

pub(super) async fn send(
    State(app): State<App>,
    Path(id): Path<String>,
    Json(message): Json<Message>,
) -> Result<Response> {
    let no_agent = || {
        Refusal::switched_off(
            "No model is configured. The application must give the console an agent.",
        )
    };
    let agent = app.console.agent.as_ref().ok_or_else(no_agent)?;
    let (session, chat) = app.session(&id)?;
    let mut turn = chat.take_turn()?;
    if turn.is_none() {
        *turn = Some(agent.conversation(&session).map_err(Refusal::trouble)?);
    }
    let prompt = compose(&session, message).await?;
    app.start(Some(chat), async move |run| {
        let Some(conversation) = &mut *turn else {
            return;
        };
        let last = answer(conversation, prompt, &run).await;
        // The page may send the next message as soon as it reads the last event.
        drop(turn);
        run.emit(last);
    })
}

async fn compose(
    session: &Session,
    Message { text, artifacts }: Message,
) -> Result<Option<(Prompt, Event)>> {
    if artifacts.len() > MOST_ATTACHMENTS {
        return Err(Refusal::new(
            StatusCode::BAD_REQUEST,
            format!("A message takes {MOST_ATTACHMENTS} files at most."),
        ));
    }
    let mut prompt = Prompt::new(&text);
    let mut facts = Vec::new();
    for id in artifacts {
        let (artifact, bytes) = session.artifacts().read(&id).await?;
        if SHOWN_TO_MODEL.contains(&artifact.media_type()) {
            prompt = prompt.with_file(artifact.name(), artifact.media_type(), bytes);
        }
        facts.push(ArtifactFacts::from(&artifact));
        prompt = prompt.with_artifact(artifact);
    }
    Ok((!text.trim().is_empty() || !facts.is_empty()).then_some((
        prompt,
        Event::Prompt {
            text,
            artifacts: facts,
        },
    )))
}

async fn answer(
    conversation: &mut Conversation,
    prompt: Option<(Prompt, Event)>,
    run: &Run,
) -> Event {
    let registry = conversation.session().registry().clone();
    let sink = run.clone();
    let asker = run.clone();
    let approver = run.clone();
    let mut work = match prompt {
        Some((prompt, said)) => {
            run.emit(said);
            conversation.send(prompt)
        }
        None => conversation.resume(),
    };
    if !registry.has_approver() {
        work = work.with_approver(move |approval| approver.clone().approve(approval));
    }
    work = work.with_asker(move |question| asker.clone().ask(question));
    let tell = move |event| {
        translate(&registry, event)
            .into_iter()
            .for_each(|event| sink.emit(event))
    };
    match work
        .with_cancellation(run.cancellation())
        .with_events(tell)
        .await
    {
        Ok(answer) => {
            let usage = answer.usage();
            Event::Stopped {
                stop: answer.stop(),
                input_tokens: usage.input(),
                output_tokens: usage.output(),
            }
        }
        Err(error) => Event::Failed {
            error: error.to_string(),
        },
    }
}

fn translate(registry: &Registry, event: AgentEvent) -> Option<Event> {
    Some(match event {
        AgentEvent::Text(text) => Event::Text { text },
        AgentEvent::Thinking(text) => Event::Thinking { text },
        AgentEvent::Retry { cause, .. } => Event::Retry { cause },
        AgentEvent::Turn(_) => Event::Turn,
        AgentEvent::Tool(event) => Event::of_tool(event)?,
        AgentEvent::CallStarted { call, .. } => Event::CallStarted {
            arguments: (!may_hold_secret(registry, &call)).then(|| call.arguments().to_owned()),
            call_id: call.id().to_owned(),
            tool: call.tool().to_owned(),
        },
        AgentEvent::CallEnded { call, outcome, .. } => Event::CallEnded {
            call_id: call.id().to_owned(),
            outcome: Box::new((&outcome).into()),
        },
        _ => return None,
    })
}

/// A call of an unknown name may have been meant for any tool.
fn may_hold_secret(registry: &Registry, call: &ToolCall) -> bool {
    let takes_secrets = |name: &str| {
        registry
            .policy_of(name)
            .map(|policy| !policy.secrets().is_empty())
    };
    takes_secrets(call.tool()).unwrap_or_else(|| {
        registry
            .tools()
            .any(|tool| takes_secrets(tool.spec().name()) == Some(true))
    })
}

pub(super) async fn replay(State(app): State<App>, Path(id): Path<String>) -> Result<Response> {
    let lines = lock(&app.session(&id)?.1.log)
        .lines
        .make_contiguous()
        .concat();
    Ok(events::respond(Body::from(lines)))
}

pub(super) async fn clear(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode> {
    let (_, chat) = app.session(&id)?;
    let mut turn = chat.take_turn()?;
    let log = std::mem::take(&mut *lock(&chat.log));
    if let Some(conversation) = turn.take() {
        *lock(&chat.cleared) = Some((conversation, log));
    }
    Ok(StatusCode::NO_CONTENT)
}

/// The present chat, if there is one, takes the place of the cleared one.
pub(super) async fn restore(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode> {
    let (_, chat) = app.session(&id)?;
    let mut turn = chat.take_turn()?;
    let mut cleared = lock(&chat.cleared);
    let (conversation, log) = cleared
        .take()
        .ok_or_else(|| Refusal::not_found("There is no earlier chat."))?;
    let present_log = std::mem::replace(&mut *lock(&chat.log), log);
    *cleared = turn
        .replace(conversation)
        .map(|present| (present, present_log));
    Ok(StatusCode::NO_CONTENT)
}
