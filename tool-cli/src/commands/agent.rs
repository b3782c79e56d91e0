use std::path::Path;
use std::sync::Mutex;

use serde_json::{Value, json};
use toolwright::{Cancellation, Session};
use toolwright_agent::{Agent, Answer, Error, ErrorKind, Event, Prompt, Stop, Transcript};

use crate::arguments;
use crate::failure::{Failure, Result};
use crate::files::{self, Upload};
use crate::opened::Opened;
use crate::{prompt, screen};

const MOST_PROMPT_BYTES: usize = 16 << 20;
const MOST_TRANSCRIPT_BYTES: usize = 256 << 20;
const SHOWN_ERROR_CHARACTERS: usize = 300;

pub(super) async fn run(opened: &Opened, options: arguments::Agent, as_json: bool) -> Result {
    let session = &opened.session;
    let agent = agent(opened, options.model.as_deref())?;
    let prompt = options
        .prompt
        .as_deref()
        .map(|text| compose(text, &options, session))
        .transpose()?;
    let mut conversation = match options.conversation.as_deref().filter(|path| path.exists()) {
        Some(path) => Transcript::from_json(&files::read_text(Some(path), MOST_TRANSCRIPT_BYTES)?)
            .and_then(|transcript| agent.load(transcript, session)),
        None => agent.conversation(session),
    }
    .map_err(failure)?;

    let cancellation = prompt::cancellation();
    let narrator = Narrator {
        is_quiet: as_json,
        is_mid_line: Mutex::new(false),
        cancellation: cancellation.clone(),
    };
    let run = match prompt {
        Some(prompt) => conversation.send(prompt),
        None => conversation.resume(),
    };
    let mut run = run
        .with_cancellation(cancellation)
        .with_events(move |event| narrator.tell(event));
    if let Some(path) = options.conversation.clone() {
        let save = move |transcript| {
            keep(&transcript, &path).map_err(|failure| failure.to_string().into())
        };
        run = run.with_checkpoint(move |transcript| std::future::ready(save(transcript)));
    }
    if !session.registry().has_approver() {
        run = run.with_approver(move |approval| prompt::approve(approval, options.effects.yes));
    }
    screen::spin("asking the model");
    let answer = run.await;
    if let Some(path) = &options.conversation {
        keep(conversation.transcript(), path)?;
    }
    let answer = answer.map_err(failure)?;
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

/// A failure leaves the old conversation whole.
fn keep(transcript: &Transcript, path: &Path) -> Result<()> {
    let written = toolwright_common::file::write(path, transcript.to_json());
    written
        .map_err(|cause| Failure::trouble(format!("{} cannot be written: {cause}", path.display())))
}

fn failure(error: Error) -> Failure {
    match error.kind() {
        ErrorKind::Setup | ErrorKind::Transcript => Failure::usage(error),
        _ => Failure::trouble(error),
    }
}

fn summary(answer: &Answer) -> Value {
    let calls = answer.calls().iter().map(
        |(call, outcome)| json!({"tool": call.tool(), "outcome": super::call::summary(outcome)}),
    );
    json!({"text": answer.text(), "stop": answer.stop(), "usage": answer.usage(), "calls": calls.collect::<Value>()})
}

struct Narrator {
    is_quiet: bool,
    is_mid_line: Mutex<bool>,
    cancellation: Cancellation,
}

impl Narrator {
    /// A call's arguments are not shown, because they may hold a secret. `history` has them masked.
    fn tell(&self, event: Event) {
        match event {
            Event::Text(text) => self.write(&text),
            Event::Turn(_) => self.end_line(),
            Event::Retry { cause, .. } => {
                self.end_line();
                screen::remark(format!("[asking again: {cause}]"));
            }
            Event::CallStarted { call, .. } => screen::spin(call.tool()),
            Event::Tool(event) => screen::show_event(event),
            Event::CallEnded { call, outcome, .. } => {
                let said = outcome.error().map(|error| {
                    format!(
                        "{}: {:.SHOWN_ERROR_CHARACTERS$}",
                        error.kind(),
                        error.message()
                    )
                });
                screen::remark(format!(
                    "[{}: {}]",
                    call.tool(),
                    said.as_deref().unwrap_or(outcome.status().as_str())
                ));
                screen::show_extras(&outcome);
            }
            _ => {}
        }
    }

    fn write(&self, text: &str) {
        if let (false, Ok(mut is_mid_line)) = (self.is_quiet, self.is_mid_line.lock()) {
            *is_mid_line = !text.ends_with('\n');
            // Nobody reads on, so no more is spent.
            if screen::write(text).is_err() {
                self.cancellation.cancel();
            }
        }
    }

    fn end_line(&self) {
        if self
            .is_mid_line
            .lock()
            .is_ok_and(|is_mid_line| *is_mid_line)
        {
            self.write("\n");
        }
    }
}

/// A run can end in the middle of the model's text.
impl Drop for Narrator {
    fn drop(&mut self) {
        self.end_line();
    }
}
