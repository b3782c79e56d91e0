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
    /// Present while the tool runs, even if no limit asks for any.
    permits: Option<Permits>,
    provided: Vec<ContextValue>,
    artifacts: Vec<Artifact>,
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
        lock(&self.state).deadline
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

impl Call {
    pub(super) fn for_attempt(&self, number: u32) -> Self {
        Self {
            attempt: Attempt::new(number, &self.state.over),
            ..self.clone()
        }
    }
}
