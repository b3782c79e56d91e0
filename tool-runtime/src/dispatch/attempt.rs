//! Runs a tool, and runs it again where its policy says so.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;
use toolwright_core::__private as edit;

use super::guard::Timed;
use super::memo::Finished;
use super::{Onward, decode, gate, trail};
use crate::context::ContextValue;
use crate::handler::Job;
use crate::{Artifact, Call, Cancellation, Outcome, ToolError, lock, task};

pub(crate) const DEFAULT_BACKOFF: (Duration, Duration) =
    (Duration::from_millis(200), Duration::from_secs(10));

type Permits = Arc<Vec<OwnedSemaphorePermit>>;

/// One try at running a tool. What it hands over counts only if it succeeds in time.
pub(crate) struct Attempt {
    pub(crate) number: u32,
    pub(crate) over: Cancellation,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    deadline: Option<Instant>,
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

    pub(crate) fn permits(&self) -> Option<Permits> {
        lock(&self.state).permits.clone()
    }

    pub(crate) fn stage(&self, value: ContextValue) {
        lock(&self.state).provided.push(value);
    }

    pub(crate) fn note_artifact(&self, artifact: Artifact) {
        lock(&self.state).artifacts.push(artifact);
    }
}

/// Ends an attempt however it is left, even if the tool has kept a clone of its `Call`.
struct Ending<'a>(&'a Attempt);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.over.cancel();
        lock(&self.0.state).permits = None;
    }
}

impl Call {
    pub(super) fn for_attempt(&self, number: u32) -> Self {
        Self {
            attempt: Attempt::new(number, &self.passage.over),
            ..self.clone()
        }
    }
}

impl Onward<'_> {
    pub(super) async fn attempts(self, call: &Call) -> Finished {
        let (entry, settings) = (&call.entry, call.passage.settings());
        let (mut wait, cap) = entry.policy.backoff.unwrap_or(DEFAULT_BACKOFF);
        let (mut attempt, mut job) = self.first;
        // A call that only waits for a task was counted and recorded by the one that started it.
        if call.passage.options.existing_task.is_none() {
            if let Err(refusal) = gate::count_run(call) {
                return Outcome::from(refusal).into();
            }
            if let Err(refusal) = trail::begin(&call.passage).await {
                return Outcome::from(refusal).into();
            }
        }
        if task::is_remote(call) {
            return Box::pin(task::run_remotely(call))
                .await
                .unwrap_or_else(Outcome::from)
                .into();
        }
        if let Some(accepted) = &call.passage.options.accepted {
            let _ = accepted.set(());
        }
        loop {
            let finished = run(&attempt, job, entry.timeout).await;
            wait = wait.min(cap);
            let has_time = call
                .deadline()
                .is_none_or(|deadline| deadline.saturating_duration_since(Instant::now()) > wait);
            let has_tries = attempt.attempt() <= entry.policy.retries.unwrap_or(0);
            if !(finished
                .outcome
                .error()
                .is_some_and(ToolError::is_transient)
                && has_tries
                && has_time)
            {
                return finished;
            }
            tokio::time::sleep(wait).await;
            wait = wait.saturating_mul(2);
            attempt = call.for_attempt(attempt.attempt().saturating_add(1));
            // The tool's own error says more than why it could not be tried again.
            let again = gate::count_run(call).and_then(|()| {
                decode(
                    settings,
                    entry,
                    self.arguments,
                    &self.pinned,
                    false,
                    Some(attempt.clone()),
                )
            });
            let Ok((next, _)) = again else {
                return finished;
            };
            job = next;
        }
    }
}

pub(super) async fn run(call: &Call, job: Job, timeout: Duration) -> Finished {
    let ending = Ending(&call.attempt);
    let queued = call.clone();
    let job = Box::pin(async move {
        let permits = gate::wait_for_turn(&queued).await;
        lock(&queued.attempt.state).permits = Some(Arc::new(permits));
        queued.passage.note_attempt();
        job.await
    });
    let timed = Timed::new(job, &call.entry, timeout);
    lock(&call.attempt.state).deadline = timed.deadline();
    let mut outcome = timed.await;
    drop(ending);

    let State {
        mut provided,
        artifacts,
        ..
    } = std::mem::take(&mut *lock(&call.attempt.state));
    if !artifacts.is_empty() {
        edit::extra(&mut outcome).artifacts.extend(artifacts);
    }
    if outcome.is_error() {
        provided.clear();
        if call.passage.settings().mask_errors {
            edit::mask_foreign_error(&mut outcome, call.spec().name());
        }
        call.passage.secrets().scrub_outcome(&mut outcome);
    } else {
        call.passage
            .pinned_secrets()
            .inspect(|secrets| secrets.scrub_outcome(&mut outcome));
        if call.entry.tool.0.renders_output {
            edit::show_to_person(&mut outcome);
        }
        if call.entry.tool.0.hides_result {
            edit::hide_result(&mut outcome, provided.iter().map(|held| held.key.name()));
        }
    }
    Finished {
        outcome,
        provided,
        only_for: None,
    }
}
