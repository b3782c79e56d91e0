//! The worker's side: `find`, `decode`, `context`, `timeout` and `run`. The caller has done the rest.

use std::sync::Arc;
use std::time::SystemTime;

use tokio::time::Instant;
use toolwright_core::__private::cut;

use super::result::{Body, Contents};
use super::{ExistingTask, Task, TaskResult, VERSION, signature};
use crate::dispatch::{ASK_FOR_LESS, CallState, for_worker};
use crate::registry::Entry;
use crate::request::Options;
use crate::{Call, Cancellation, ErrorKind, Event, Outcome, Registry, Session, ToolError, id};

const LONGEST_CAUSE: usize = 1000;

/// One attempt at a [`Task`], for [`Registry::run_task`].
#[must_use]
pub struct TaskAttempt {
    task: Task,
    number: u32,
    options: Options,
}

impl TaskAttempt {
    /// The attempt of this number, counted from 1.
    pub fn new(task: Task, number: u32) -> Self {
        Self {
            task,
            number,
            options: Options::default(),
        }
    }

    /// Stops the attempt when this is cancelled.
    pub fn with_cancellation(mut self, cancellation: Cancellation) -> Self {
        self.options.cancellation = Some(cancellation);
        self
    }

    /// Gives this sink the tool's progress.
    pub fn with_events(mut self, sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.options.events = Some(Arc::new(sink));
        self
    }
}

impl std::fmt::Debug for TaskAttempt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TaskAttempt")
            .field("task", &self.task)
            .field("number", &self.number)
            .finish_non_exhaustive()
    }
}

impl Registry {
    /// Makes one attempt at a task. An [`Executor`](crate::Executor)'s worker calls this.
    ///
    /// The task's word is taken for who calls, and for its approval. It leaves no audit record, but the calls
    /// that the tool makes do.
    pub async fn run_task(&self, attempt: TaskAttempt) -> TaskResult {
        let TaskAttempt {
            task,
            number: attempt,
            options,
        } = attempt;
        let session = Session::with_id(self.clone(), task.caller(), task.session_id.clone());
        let task = Arc::new(task);
        let entry = match self.entry_for(&task, &session) {
            Ok(entry) => entry.clone(),
            Err(refusal) => return TaskResult::new(refusal, attempt.saturating_sub(1)),
        };
        let time_left = || {
            task.deadline.map(|deadline| {
                deadline
                    .duration_since(SystemTime::now())
                    .unwrap_or_default()
            })
        };
        let options = Options {
            deadline: time_left().and_then(|left| Instant::now().checked_add(left)),
            origin: Some(task.origin.clone()),
            trace: task.trace.clone().map(Box::new),
            existing_task: Some(ExistingTask::Run(task.clone(), attempt)),
            ..options
        };
        let arguments = task.arguments.as_str().into();
        let state = Arc::new(CallState::new(
            session,
            Some(&entry),
            &task.tool,
            &arguments,
            Box::new(options),
        ));
        let outcome = for_worker(&state, entry, &arguments).await;

        let (first, cap) = task.backoff;
        let wait = first
            .saturating_mul(2_u32.saturating_pow(attempt.saturating_sub(1)))
            .min(cap);
        let may_retry = attempt <= task.retries && time_left().is_none_or(|left| left > wait);
        let retry_cause = outcome
            .error()
            .filter(|error| may_retry && error.is_transient());
        let retry_cause = retry_cause.map(|error| format!("{:.LONGEST_CAUSE$}", error.message()));
        let attempts = attempt.saturating_sub(1) + state.attempts();
        match self
            .body(&task, outcome, &state, retry_cause.is_some())
            .await
        {
            Ok(body) => TaskResult {
                body,
                attempts,
                retry_cause,
                ended_at: SystemTime::now(),
            },
            Err(error) => TaskResult::new(error, attempts),
        }
    }

    fn entry_for(&self, task: &Task, session: &Session) -> Result<&Arc<Entry>, ToolError> {
        let flaw = match self
            .entry(&task.tool)
            .filter(|entry| entry.policy.is_task())
        {
            _ if task.version != VERSION => "is of another version of Toolwright",
            None => "has no such task",
            Some(entry) if !entry.is_for(session.caller()) => "does not offer it to this caller",
            Some(entry) if signature(entry) != task.signature => {
                "has another schema for it, or differs on whether it is idempotent"
            }
            Some(entry) => return Ok(entry),
        };
        Err(mismatch(task, flaw))
    }

    /// As it is if it can travel; or else cut as the caller would cut it; or else as an artifact.
    async fn body(
        &self,
        task: &Task,
        mut outcome: Outcome,
        state: &CallState,
        is_void: bool,
    ) -> Result<Body, ToolError> {
        let pack = |outcome: &Outcome| {
            let contents = Box::new(Contents {
                outcome: outcome.clone().into(),
                notes: state.notes(),
            });
            serde_json::to_vec(&contents).map(|json| (contents, json))
        };
        let (mut contents, mut json) = pack(&outcome)?;
        if let Some(limit) = task.result_bytes.filter(|_| json.len() > task.most_bytes) {
            cut(&mut outcome, limit, ASK_FOR_LESS);
            (contents, json) = pack(&outcome)?;
        }
        let bytes = json.len();
        if bytes <= task.most_bytes || is_void {
            return Ok(Body::Inline(contents));
        }
        // In a session of its own, so that no conversation is told of it as an upload.
        let files = self.session_for(task.caller()).artifacts();
        let name = format!("{}.outcome", task.tool);
        files.save(&name, "application/json", json).await.map(|saved| Body::Artifact(saved.id().to_owned())).map_err(
            |cause| {
                let message = format!(
                    "`{}` ran, but its result of {bytes} bytes can neither travel nor be stored. Ask for less.",
                    task.tool
                );
                ToolError::failed(message).permanent().with_source(cause.to_string())
            },
        )
    }
}

impl Task {
    /// The worker's own pins have been added by now, and must give the arguments that were approved.
    pub(crate) fn check_arguments(&self, call: &Call) -> Result<(), ToolError> {
        let is_same = self.fingerprint == id::hex(&call.state.arguments_digest());
        if is_same {
            Ok(())
        } else {
            Err(mismatch(self, "pins other values to its arguments"))
        }
    }
}

fn mismatch(task: &Task, flaw: &str) -> ToolError {
    let message = format!(
        "`{}` was not run, because the worker that took it {flaw}. The application must give its callers and workers the same tools.",
        task.tool
    );
    ToolError::new(ErrorKind::Denied, message)
}
