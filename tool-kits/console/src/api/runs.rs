//! A call or an answer while it runs: its stream, its switch, and the approvals and answers that it waits for.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::response::Response;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use toolwright::{Approval, Cancellation, Decision, Question, ToolError};

use super::chat::Chat;
use super::events::{self, Event};
use super::{App, Refusal, Result};
use crate::{lock, random_id};

const MOST_RUNS: usize = 32;
/// A reader that is this far behind hears no progress.
const MOST_WAITING_PROGRESS: usize = 256;
/// One that is this far behind is given up.
const MOST_WAITING_EVENTS: usize = 100_000;

#[derive(Default)]
pub(super) struct Runs(Mutex<HashMap<String, Arc<Control>>>);

#[derive(Default)]
struct Control {
    cancellation: Cancellation,
    approvals: Mutex<HashMap<String, oneshot::Sender<Decision>>>,
    questions: Mutex<HashMap<String, oneshot::Sender<Option<Value>>>>,
}

#[derive(Clone)]
pub(super) struct Run {
    control: Arc<Control>,
    /// Weak, so that the stream ends with the run, though a tool's thread may still hold its sink.
    lines: mpsc::WeakSender<Bytes>,
    chat: Option<Arc<Chat>>,
}

impl Run {
    pub(super) fn emit(&self, event: Event) {
        let line = event.to_line();
        let is_progress = matches!(event, Event::Progress { .. });
        if let (Some(chat), false) = (&self.chat, is_progress) {
            chat.remember(line.clone());
        }
        let Some(lines) = self.lines.upgrade() else {
            return;
        };
        let is_spared =
            is_progress && lines.max_capacity() - lines.capacity() > MOST_WAITING_PROGRESS;
        if !is_spared && lines.try_send(line).is_err() {
            self.control.cancellation.cancel();
        }
    }

    pub(super) fn cancellation(&self) -> Cancellation {
        self.control.cancellation.clone()
    }

    pub(super) async fn ask(
        self,
        question: Question,
    ) -> std::result::Result<Option<Value>, ToolError> {
        let (reply, answer) = oneshot::channel();
        let question_id = random_id();
        lock(&self.control.questions).insert(question_id.clone(), reply);
        self.emit(Event::Question {
            question_id: question_id.clone(),
            tool: question.tool().to_owned(),
            message: question.message().to_owned(),
            schema: question.schema().to_string(),
        });
        let answer = answer.await?;
        self.emit(Event::Answered {
            question_id,
            answer: answer.as_ref().map(Value::to_string),
        });
        Ok(answer)
    }

    pub(super) async fn approve(self, approval: Approval) -> Option<Decision> {
        let (reply, answer) = oneshot::channel();
        let approval_id = approval.id().to_owned();
        lock(&self.control.approvals).insert(approval_id.clone(), reply);
        let tool = approval.tool().to_owned();
        let arguments = approval.arguments().to_owned();
        self.emit(Event::Approval {
            approval_id: approval_id.clone(),
            tool,
            arguments,
            question: approval.question().map(str::to_owned),
        });
        let decision = answer.await.ok()?;
        self.emit(Event::Decided {
            approval_id,
            approved: decision.is_approval(),
        });
        Some(decision)
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl App {
    /// The work has a task of its own, so that when its reader leaves it is cancelled in good order, and recorded.
    pub(super) fn start<F>(
        &self,
        chat: Option<Arc<Chat>>,
        work: impl FnOnce(Run) -> F,
    ) -> Result<Response>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let id = random_id();
        let control = Arc::<Control>::default();
        let mut runs = lock(&self.runs.0);
        if runs.len() >= MOST_RUNS {
            let message = format!(
                "{MOST_RUNS} calls and answers are running already. Wait for one, or cancel it."
            );
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        runs.insert(id.clone(), control.clone());
        drop(runs);

        let (lines, mut unread) = mpsc::channel(MOST_WAITING_EVENTS);
        let run = Run {
            control: control.clone(),
            lines: lines.downgrade(),
            chat,
        };
        run.emit(Event::Started { run_id: id.clone() });
        let app = self.clone();
        let work = work(run);
        let unlist = OnDrop(move || drop(lock(&app.runs.0).remove(&id)));
        tokio::spawn(async move {
            work.await;
            drop((unlist, lines));
        });
        let cancel = OnDrop(move || control.cancellation.cancel());
        let stream = futures_util::stream::poll_fn(move |cx| {
            let _until_the_reader_leaves = &cancel;
            unread
                .poll_recv(cx)
                .map(|line| line.map(Ok::<_, Infallible>))
        });
        Ok(events::respond(Body::from_stream(stream)))
    }

    pub(crate) fn cancel_runs_on_drop(&self) -> impl Send + use<> {
        let app = self.clone();
        OnDrop(move || {
            for control in lock(&app.runs.0).values() {
                control.cancellation.cancel();
            }
        })
    }

    fn control(&self, id: &str) -> Result<Arc<Control>> {
        lock(&self.runs.0)
            .get(id)
            .cloned()
            .ok_or_else(|| Refusal::not_found("That run has ended."))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Verdict {
    approval_id: String,
    approve: bool,
    /// For the record. The model reads it with a refusal.
    #[serde(default)]
    reason: String,
}

pub(super) async fn cancel(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode> {
    app.control(&id)?.cancellation.cancel();
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn decide(
    State(app): State<App>,
    Path(id): Path<String>,
    Json(verdict): Json<Verdict>,
) -> Result<StatusCode> {
    let reply = lock(&app.control(&id)?.approvals).remove(&verdict.approval_id);
    let decision = match (verdict.approve, verdict.reason) {
        (true, reason) if reason.is_empty() => Decision::Approve,
        (true, reason) => Decision::Approve.because(reason),
        (false, reason) => Decision::Deny(reason),
    };
    let decision = decision.by(app.console.caller.id());
    match reply.map(|reply| reply.send(decision)) {
        Some(Ok(())) => Ok(StatusCode::NO_CONTENT),
        _ => Err(Refusal::not_found(
            "That approval is decided already, or its call has ended.",
        )),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Answer {
    question_id: String,
    /// An object, as the question's schema describes it. Null declines.
    answer: Option<Value>,
}

pub(super) async fn answer(
    State(app): State<App>,
    Path(id): Path<String>,
    Json(given): Json<Answer>,
) -> Result<StatusCode> {
    let reply = lock(&app.control(&id)?.questions).remove(&given.question_id);
    match reply.map(|reply| reply.send(given.answer)) {
        Some(Ok(())) => Ok(StatusCode::NO_CONTENT),
        _ => Err(Refusal::not_found(
            "That question is answered already, or its call has ended.",
        )),
    }
}
