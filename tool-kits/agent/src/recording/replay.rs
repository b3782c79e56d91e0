use std::fmt;
use std::future::ready;
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::file::{EntryKind, File, Reply, Step, VERSION};
use super::requests::{Requests, Sent};
use super::{difference, lock};
use crate::{BoxFuture, Error, ErrorKind, Model, Query, Turn};

/// A [`Model`] that takes the turns of a [`Recording`](crate::Recording). It needs no key and no network, and the tools really run.
///
/// The run fails with [`ErrorKind::Replay`] where the instructions, a declaration, a prompt or a result departs
/// from the recording. Clones share their place in it.
///
/// ```
/// use toolwright_agent::{Agent, Recording, Replay, Script};
///
/// /// Add two numbers.
/// #[toolwright::tool]
/// async fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), toolwright_agent::Error> {
/// # let provider = Script::new().call("add", r#"{"a": 2, "b": 3}"#).say("It is 5.");
/// let recording = Recording::new();
/// Agent::new(provider).with_recording(&recording).run("What is 2 + 3?", [add_tool()]).await?;
///
/// let replay = Replay::from_json(&recording.to_json())?;
/// Agent::new(replay.clone()).run("What is 2 + 3?", [add_tool()]).await?;
/// replay.finish()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Replay {
    steps: Arc<[Step]>,
    ignored_tools: Vec<String>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    taken: usize,
    recorded: Sent,
    requests: Requests,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

impl Replay {
    /// Reads what [`Recording::to_json`](crate::Recording::to_json) wrote.
    ///
    /// # Errors
    ///
    /// The text is not a recording, or has a newer format version.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        let unreadable = |cause: serde_json::Error| {
            Error::setup(format!("the recording cannot be read: {cause}")).with_source(cause)
        };
        let Versioned { version } = serde_json::from_str(json).map_err(unreadable)?;
        if version != VERSION {
            return Err(Error::setup(format!(
                "the recording is version {version}, and this program knows version {VERSION}; upgrade the program"
            )));
        }
        let File { steps, .. } = serde_json::from_str(json).map_err(unreadable)?;
        Ok(Self {
            steps: steps.into(),
            ignored_tools: Vec::new(),
            state: Arc::default(),
        })
    }

    /// Does not compare the text of this tool's results, as for one that tells the time. It still must succeed or fail as it did.
    pub fn ignoring_results_of(mut self, tool: impl Into<String>) -> Self {
        self.ignored_tools.push(tool.into());
        self
    }

    /// The prompt that the recording starts with.
    pub fn prompt(&self) -> Option<&str> {
        let mut messages = self.steps.first()?.request.messages.iter();
        Some(
            &messages
                .rfind(|entry| entry.kind == EntryKind::Prompt)?
                .text
                .0,
        )
    }

    /// Checks that the whole recording was replayed. Call it at the end of a test.
    ///
    /// # Errors
    ///
    /// The recording has turns that were not replayed.
    pub fn finish(&self) -> Result<(), Error> {
        let taken = lock(&self.state).taken;
        if taken < self.steps.len() {
            return Err(departure(
                taken,
                &format!(
                    "the run has ended, and the recording has {} requests",
                    self.steps.len()
                ),
            ));
        }
        Ok(())
    }

    fn take_turn(&self, query: &Query<'_>) -> Result<Turn, Error> {
        let state = &mut *lock(&self.state);
        let step = self
            .steps
            .get(state.taken)
            .ok_or_else(|| departure(state.taken, "the recording has ended"))?;
        let mut recorded = state.recorded.clone();
        recorded.apply(step.request.clone());
        if let Some(difference) =
            difference::first(&recorded, &state.requests.sent(query), &self.ignored_tools)
        {
            return Err(departure(state.taken, &difference));
        }
        state.taken += 1;
        state.recorded = recorded;
        match &step.reply {
            Reply::Turn(saved) => {
                let turn = saved.restore(&state.requests.ids);
                state
                    .recorded
                    .messages
                    .push(state.requests.turn_entry(&turn));
                Ok(turn)
            }
            Reply::Error(failure) => Err(failure.restore()),
        }
    }
}

fn departure(taken: usize, difference: &str) -> Error {
    let message = format!(
        "the run departs from the recording at request {}: {difference}; if that is intended, record it again",
        taken + 1
    );
    Error::new(ErrorKind::Replay, message)
}

impl Model for Replay {
    fn respond<'a>(&'a self, query: &'a Query<'a>) -> BoxFuture<'a, Result<Turn, Error>> {
        Box::pin(ready(self.take_turn(query)))
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("requests", &self.steps.len())
            .finish_non_exhaustive()
    }
}
