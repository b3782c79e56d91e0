//! Saves the model's side of a run, and plays it again.

mod difference;
mod file;
mod ids;
mod replay;
mod requests;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Agent, BoxFuture, Error, Model, Query, Turn};
use file::{Failure, File, Reply, Step, VERSION};
use requests::Requests;

pub use replay::Replay;

/// What an agent's model was sent and what it said, for a [`Replay`]. Clones share it.
///
/// It holds instructions, declarations, prompts, results and turns, and no key or pinned argument.
/// Record one run at a time.
#[derive(Clone, Default)]
pub struct Recording(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    requests: Requests,
    steps: Vec<Step>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recording {
    /// An empty recording, for [`Agent::with_recording`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The JSON to save, with a version and one line for each line of text.
    pub fn to_json(&self) -> String {
        let file = File {
            version: VERSION,
            steps: lock(&self.0).steps.clone(),
        };
        serde_json::to_string_pretty(&file).unwrap_or_default() + "\n"
    }

    fn add(&self, query: &Query<'_>, reply: &Result<Turn, Error>) {
        let State { requests, steps } = &mut *lock(&self.0);
        let request = requests.next(query);
        let reply = match reply {
            Ok(turn) => Reply::Turn(requests.answered_by(turn)),
            Err(error) => Reply::Error(Failure::of(error)),
        };
        steps.push(Step { request, reply });
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("requests", &lock(&self.0).steps.len())
            .finish()
    }
}

impl Agent {
    /// Adds each of its model's turns to this recording.
    pub fn with_recording(self, recording: &Recording) -> Self {
        let model = Arc::new(Recorder {
            model: self.model,
            recording: recording.clone(),
        });
        Self { model, ..self }
    }
}

struct Recorder {
    model: Arc<dyn Model>,
    recording: Recording,
}

impl Model for Recorder {
    fn respond<'a>(&'a self, query: &'a Query<'a>) -> BoxFuture<'a, Result<Turn, Error>> {
        Box::pin(async move {
            let reply = self.model.respond(query).await;
            self.recording.add(query, &reply);
            reply
        })
    }
}
