//! One try at running a tool. What it hands over counts only if it succeeds in time.

use std::sync::{Arc, Mutex};

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use crate::context::ContextValue;
use crate::{Artifact, Call, Cancellation, lock};

type Permits = Arc<Vec<OwnedSemaphorePermit>>;

pub(crate) struct Attempt {
    pub(crate) number: u32,
    pub(crate) over: Cancellation,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    deadline: Option<Instant>,
    /// How many questions are open, and since when one has been.
    pause: Option<(usize, Instant)>,
    /// Present while the tool runs, even if no limit asks for any.
    permits: Option<Permits>,
    provided: Vec<ContextValue>,
    artifacts: Vec<Artifact>,
}

impl State {
    fn deadline_now(&self) -> Option<Instant> {
        let paused = self.pause.map(|(_, since)| since.elapsed());
        self.deadline?.checked_add(paused.unwrap_or_default())
    }
}

impl Attempt {
    pub(super) fn new(number: u32, call_over: &Cancellation) -> Arc<Self> {
        Arc::new(Self {
            number,
            over: Cancellation::child_of([call_over.clone()]),
            state: Mutex::default(),
        })
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        lock(&self.state).deadline_now()
    }

    pub(super) fn set_deadline(&self, deadline: Option<Instant>) {
        lock(&self.state).deadline = deadline;
    }

    pub(crate) fn permits(&self) -> Option<Permits> {
        lock(&self.state).permits.clone()
    }

    pub(super) fn start(&self, permits: Vec<OwnedSemaphorePermit>) {
        lock(&self.state).permits = Some(Arc::new(permits));
    }

    pub(crate) fn provide(&self, value: ContextValue) {
        lock(&self.state).provided.push(value);
    }

    pub(crate) fn note_artifact(&self, artifact: Artifact) {
        lock(&self.state).artifacts.push(artifact);
    }

    /// The values and files that the tool has handed over.
    pub(super) fn take_output(&self) -> (Vec<ContextValue>, Vec<Artifact>) {
        let State {
            provided,
            artifacts,
            ..
        } = std::mem::take(&mut *lock(&self.state));
        (provided, artifacts)
    }

    pub(super) fn end_on_drop(&self) -> EndOnDrop<'_> {
        EndOnDrop(self)
    }
}

/// Ends an attempt however it is left, even if the tool has kept a clone of its `Call`.
pub(super) struct EndOnDrop<'a>(&'a Attempt);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.over.cancel();
        lock(&self.0.state).permits = None;
    }
}

/// Keeps an attempt's time from running out, until it is dropped.
pub(crate) struct Pause<'a>(&'a Attempt);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        match &mut state.pause {
            Some((count, _)) if *count > 1 => *count -= 1,
            _ => {
                state.deadline = state.deadline_now();
                state.pause = None;
            }
        }
    }
}

impl Call {
    /// For this call and those around it. A deadline that the application has set still holds.
    pub(crate) fn pause_timeouts(&self) -> Vec<Pause<'_>> {
        let mut pauses = Vec::new();
        for call in self.with_outer_calls() {
            lock(&call.attempt.state)
                .pause
                .get_or_insert_with(|| (0, Instant::now()))
                .0 += 1;
            pauses.push(Pause(&call.attempt));
        }
        pauses
    }

    pub(super) fn for_attempt(&self, number: u32) -> Self {
        Self {
            attempt: Attempt::new(number, &self.state.over),
            ..self.clone()
        }
    }
}
