use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use toolwright::Session;
use toolwright_agent::{
    Agent, Answer, Error, ErrorKind, Prompt, Recording, Replay, Stop, Transcript,
};

use crate::arguments;
use crate::failure::{Failure, Result};
use crate::files::{self, Upload};
use crate::narrator::Narrator;
use crate::opened::Opened;
use crate::{prompt, screen};

const MOST_PROMPT_BYTES: usize = 16 << 20;
const MOST_TRANSCRIPT_BYTES: usize = 256 << 20;

pub(super) async fn run(opened: &Opened, options: arguments::Agent, as_json: bool) -> Result {
    let session = &opened.session;
    let replay = options.replay.as_deref().map(read_replay).transpose()?;
    let mut agent = match replay.clone() {
        Some(replay) => opened
            .project
            .config()
            .agent_on(replay)
            .with_name(arguments::program()),
        None => agent(opened, options.model.as_deref())?,
    };
    let recording = Recording::new();
    if let Some(path) = &options.record {
        if options.conversation.as_ref() == Some(path) {
            return Err(Failure::usage(
                "`--record` would overwrite the file of `--conversation`; give each its own",
            ));
        }
        // This must show before the run is paid for.
        if path.is_dir()
            || path
                .parent()
                .is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
        {
            return Err(Failure::usage(format!(
                "{} cannot be written; name a file in a folder that exists",
                path.display()
            )));
        }
        agent = agent.with_recording(&recording);
    }
    let recorded_prompt = replay
        .as_ref()
        .filter(|_| options.conversation.is_none())
        .and_then(Replay::prompt);
    let prompt = options
        .prompt
        .as_deref()
        .or(recorded_prompt)
        .map(|text| compose(text, &options, session))
        .transpose()?;
    let mut conversation = match options.conversation.as_deref().filter(|path| path.exists()) {
        Some(path) => Transcript::from_json(&files::read_text(Some(path), MOST_TRANSCRIPT_BYTES)?)
            .and_then(|transcript| agent.load(transcript, session)),
        None => agent.conversation(session),
    }
    .map_err(failure)?;

    let cancellation = crate::signals::cancellation();
    let narrator = Arc::new(Narrator::new(as_json, cancellation.clone()));
    let listener = narrator.clone();
    let run = match prompt {
        Some(prompt) => conversation.send(prompt),
        None => conversation.resume(),
    };
    let mut run = run
        .with_cancellation(cancellation)
        .with_asker(prompt::ask)
        .with_events(move |event| listener.tell(event));
    if let Some(path) = options.conversation.clone() {
        let save = move |transcript: Transcript| {
            write(&path, transcript.to_json()).map_err(|failure| failure.to_string().into())
        };
        run = run.with_checkpoint(move |transcript| std::future::ready(save(transcript)));
    }
    if !session.registry().has_approver() {
        run = run.with_approver(move |approval| prompt::approve(approval, options.effects.yes));
    }
    screen::spin("asking the model");
    let answer = run.await;
    narrator.end_turn(answer.is_ok());
    if let Some(path) = &options.conversation {
        write(path, conversation.transcript().to_json())?;
    }
    let answer = answer.map_err(failure)?;
    if let Some(path) = &options.record {
        write(path, recording.to_json())?;
    }
    if let Some(replay) = &replay {
        replay.finish().map_err(failure)?;
    }
    for (_, outcome) in answer.calls() {
        files::deliver(outcome, session, options.effects.save.as_deref()).await?;
    }
    screen::stop_spinner();
    if as_json {
        screen::print_json(&summary(&answer))?;
    } else if answer.stop() != Stop::Done {
        screen::remark(format!("[stopped: {}]", answer.stop()));
    }
    let outcomes: Vec<_> = answer.calls().iter().map(|(_, outcome)| outcome).collect();
    super::end(opened, answer.stop() == Stop::Done, &outcomes).await
}

pub(super) fn agent(opened: &Opened, model: Option<&str>) -> Result<Agent> {
    Ok(opened
        .project
        .config()
        .agent(model)?
        .with_name(arguments::program()))
}

fn compose(text: &str, options: &arguments::Agent, session: &Session) -> Result<Prompt> {
    let text = if text == "-" {
        files::read_text(None, MOST_PROMPT_BYTES)?
    } else {
        text.to_owned()
    };
    let mut prompt = Prompt::new(text);
    for path in &options.attach {
        let Upload {
            name,
            media_type,
            bytes,
        } = Upload::read(path, session)?;
        if media_type.starts_with("image/") || media_type == "application/pdf" {
            prompt = prompt.with_file(&name, &media_type, &bytes[..]);
        }
        prompt = prompt.with_upload(&name, &media_type, bytes);
    }
    Ok(prompt)
}

fn read_replay(path: &Path) -> Result<Replay> {
    Replay::from_json(&files::read_text(Some(path), MOST_TRANSCRIPT_BYTES)?).map_err(failure)
}

/// A failure leaves the old file whole.
fn write(path: &Path, json: String) -> Result<()> {
    let written = toolwright_common::file::write(path, json);
    written
        .map_err(|cause| Failure::trouble(format!("{} cannot be written: {cause}", path.display())))
}

pub(super) fn failure(error: Error) -> Failure {
    match error.kind() {
        ErrorKind::Setup | ErrorKind::Transcript => Failure::usage(error),
        _ => Failure::trouble(error),
    }
}

fn summary(answer: &Answer) -> Value {
    let calls = answer.calls().iter().map(
        |(call, outcome)| json!({"tool": call.tool(), "outcome": super::call::summary(outcome)}),
    );
    let mut usage = json!(answer.usage());
    usage["cache_write"] = answer.usage().cache_write().into();
    json!({"text": answer.text(), "stop": answer.stop(), "usage": usage, "calls": calls.collect::<Value>()})
}
