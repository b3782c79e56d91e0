//! The calls that a run has made, with their answers, from which it goes on after it has paused for an approval.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolwright::{ErrorKind, Outcome, ToolError};
use toolwright_common::random_hex;

const VERSION: u32 = 1;
const MOST_BYTES: usize = 32 << 20;

/// A result's JSON or an artifact's id, or else an error's kind and message.
pub(crate) type Answer = Result<String, (ErrorKind, String)>;

/// What is stored while the run is paused.
#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    call_id: String,
    seed: String,
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
struct Step {
    tool: String,
    /// Of the arguments.
    digest: String,
    has_effects: bool,
    /// `None` until it has ended, so also while it waits for approval.
    answer: Option<Answer>,
    #[serde(skip)]
    is_running: bool,
}

pub(crate) struct Journal {
    saved: Saved,
    /// How many steps the code has reached in this run.
    position: usize,
    bytes: usize,
    stop: Option<Stop>,
}

pub(crate) enum Stop {
    Waiting(Outcome),
    OtherPath(String),
}

pub(super) enum Turn {
    Run(usize),
    Replay(Answer),
    Stop,
}

impl Journal {
    pub(crate) fn new(call_id: &str) -> Self {
        Self {
            saved: Saved {
                version: VERSION,
                call_id: call_id.to_owned(),
                seed: random_hex(16),
                steps: Vec::new(),
            },
            position: 0,
            bytes: 0,
            stop: None,
        }
    }

    pub(crate) fn of_saved(text: &str) -> Result<Self, ToolError> {
        let saved = serde_json::from_str(text)
            .ok()
            .filter(|saved: &Saved| saved.version == VERSION);
        let saved = saved.ok_or_else(|| {
            ToolError::failed(
                "The code cannot go on, because it was paused by a later version of this program.",
            )
            .permanent()
        })?;
        Ok(Self {
            saved,
            position: 0,
            bytes: text.len(),
            stop: None,
        })
    }

    /// The call that first ran the code.
    pub(crate) fn call_id(&self) -> &str {
        &self.saved.call_id
    }

    pub(crate) fn seed(&self) -> &str {
        &self.saved.seed
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stop.is_some()
    }

    pub(super) fn begin(&mut self, tool: &str, digest: String, has_effects: bool) -> Turn {
        let position = self.position;
        self.position += 1;
        match self.saved.steps.get(position) {
            None => self.saved.steps.push(Step {
                tool: tool.to_owned(),
                digest,
                has_effects,
                answer: None,
                is_running: false,
            }),
            Some(step) if step.tool != tool || step.digest != digest => {
                let now = if step.tool == tool {
                    "has other arguments now".to_owned()
                } else {
                    format!("is `{tool}` now")
                };
                self.stop = Some(Stop::OtherPath(format!(
                    "its call number {} was `{}`, and {now}",
                    position + 1,
                    step.tool
                )));
                return Turn::Stop;
            }
            Some(Step {
                answer: Some(answer),
                ..
            }) => return Turn::Replay(answer.clone()),
            Some(_) => {}
        }
        self.saved.steps[position].is_running = true;
        Turn::Run(position)
    }

    pub(super) fn end(&mut self, position: usize, answer: &Answer) {
        self.bytes += answer
            .as_ref()
            .map_or_else(|(_, message)| message.len(), String::len);
        let is_kept = self.bytes <= MOST_BYTES || answer.is_err();
        self.saved.steps[position].answer = Some(if is_kept {
            answer.clone()
        } else {
            Ok(String::new())
        });
    }

    pub(super) fn wait(&mut self, position: usize, waiting: Outcome) {
        self.saved.steps[position].is_running = false;
        self.stop.get_or_insert(Stop::Waiting(waiting));
    }

    /// Why the code did not come to its own end. Ending before a call that it made the first time is another path too.
    pub(crate) fn take_stop(&mut self, has_returned: bool) -> Option<Stop> {
        let skipped = self.saved.steps.get(self.position).filter(|_| has_returned);
        self.stop.take().or_else(|| {
            Some(Stop::OtherPath(format!(
                "it ended without its call number {}, `{}`",
                self.position + 1,
                skipped?.tool
            )))
        })
    }

    pub(crate) fn to_saved(&self) -> Result<String, ToolError> {
        if self.bytes > MOST_BYTES {
            let message = format!(
                "The code has stopped at a call that needs approval. It cannot pause, because its calls have given over {} MiB.",
                MOST_BYTES >> 20
            );
            return Err(ToolError::new(ErrorKind::Denied, message));
        }
        Ok(serde_json::to_string(&self.saved)?)
    }

    /// What the model must know before it runs any of the code again.
    pub(crate) fn effects(&self) -> Option<String> {
        let succeeded = self.counted(|step| matches!(step.answer, Some(Ok(_))));
        let uncertain = self.counted(|step| match &step.answer {
            Some(Err((kind, _))) => matches!(
                kind,
                ErrorKind::Failed | ErrorKind::Timeout | ErrorKind::Cancelled
            ),
            Some(Ok(_)) => false,
            None => step.is_running,
        });
        let sentences: Vec<_> = [
            succeeded.map(|calls| format!("These calls had succeeded by then, so do not repeat them: {calls}.")),
            uncertain.map(|calls| format!("These calls failed or were cut off, and may have done part of their work: {calls}.")),
        ]
        .into_iter()
        .flatten()
        .collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn counted(&self, is_wanted: impl Fn(&Step) -> bool) -> Option<String> {
        let mut counts = BTreeMap::new();
        for step in self
            .saved
            .steps
            .iter()
            .filter(|step| step.has_effects && is_wanted(step))
        {
            *counts.entry(&step.tool).or_insert(0) += 1;
        }
        let counts: Vec<_> = counts
            .iter()
            .map(|(tool, count)| format!("{count} of `{tool}`"))
            .collect();
        (!counts.is_empty()).then(|| counts.join(", "))
    }
}
