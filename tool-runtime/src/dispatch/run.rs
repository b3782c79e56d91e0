//! Runs the tool, in this process or on a worker. No other stage knows which, but through [`Runner`].

use toolwright_core::__private as edit;

use super::context;
use super::pipeline::Finished;
use super::state::Phase;
use crate::context::ContextValue;
use crate::handler::Job;
use crate::registry::Entry;
use crate::task::{ExistingTask, submit};
use crate::{Call, Outcome, TaskFuture, ToolError};

pub(super) type Ran = Result<Outcome, ToolError>;

pub(super) trait Runner: Sync {
    /// If not, the call's key, retries, timeout and slots are kept where it runs.
    fn runs_here(&self) -> bool;

    /// The values that the tool is given from this process.
    fn find_context(&self, call: &Call) -> Result<Vec<ContextValue>, ToolError>;

    /// Whether the call's key has started a run elsewhere, which this call would only wait for.
    fn is_repeat<'a>(&self, call: &'a Call) -> TaskFuture<'a, bool>;

    /// The job has the decoded arguments.
    fn run(&self, call: Call, job: Job) -> Job;

    /// Stops whatever goes on after the future of `run` has been dropped.
    fn stop<'a>(&self, call: &'a Call) -> TaskFuture<'a, ()>;
}

/// On a worker, a task of the same queue runs in place, or full workers would wait for each other.
pub(super) fn runner(call: &Call) -> &'static dyn Runner {
    let queue = &call.entry.policy.queue;
    let is_on_its_worker = |outer: &Call| {
        outer
            .state
            .work()
            .is_some_and(|(task, _)| queue.is_none() || queue.as_deref() == task.queue())
    };
    let is_remote = match &call.state.options.existing_task {
        Some(task) => matches!(task, ExistingTask::Join(_)),
        None => call.entry.is_remote && !call.state.outer_calls().any(is_on_its_worker),
    };
    if is_remote { &OnWorker } else { &InProcess }
}

/// Whether running the tool, or what [`finish`] does to its result, takes more than its arguments.
pub(super) fn needs_call_state(entry: &Entry) -> bool {
    let tool = &entry.tool.0;
    entry.is_remote || tool.uses_call || tool.hides_result || tool.renders_output
}

struct InProcess;

impl Runner for InProcess {
    fn runs_here(&self) -> bool {
        true
    }

    fn find_context(&self, call: &Call) -> Result<Vec<ContextValue>, ToolError> {
        context::find(call)
    }

    fn is_repeat<'a>(&self, _: &'a Call) -> TaskFuture<'a, bool> {
        Box::pin(async { Ok(false) })
    }

    fn run(&self, call: Call, job: Job) -> Job {
        call.state.note_attempt();
        call.state.set_phase(Phase::Started);
        job
    }

    fn stop<'a>(&self, _: &'a Call) -> TaskFuture<'a, ()> {
        Box::pin(async { Ok(()) })
    }
}

struct OnWorker;

impl Runner for OnWorker {
    fn runs_here(&self) -> bool {
        false
    }

    fn find_context(&self, call: &Call) -> Result<Vec<ContextValue>, ToolError> {
        submit::check_context(call).map(|()| Vec::new())
    }

    fn is_repeat<'a>(&self, call: &'a Call) -> TaskFuture<'a, bool> {
        Box::pin(submit::has_task(call))
    }

    /// The worker decodes the arguments for itself.
    fn run(&self, call: Call, _: Job) -> Job {
        Box::pin(async move { submit::submit_and_wait(&call).await })
    }

    fn stop<'a>(&self, call: &'a Call) -> TaskFuture<'a, ()> {
        Box::pin(submit::cancel_own_task(&call.state))
    }
}

/// Makes an attempt's outcome fit to leave it, so that steps, the cache and records never hold a secret that the
/// model has not sent itself.
pub(super) fn finish(call: &Call, mut outcome: Outcome) -> Finished {
    let state = &call.state;
    let (provided, artifacts) = call.attempt.take_output();
    if !artifacts.is_empty() {
        edit::extra(&mut outcome).artifacts.extend(artifacts);
    }
    if outcome.is_error() {
        if state.settings().mask_errors {
            edit::mask_foreign_error(&mut outcome, call.spec().name());
        }
        state.secrets().scrub_outcome(&mut outcome);
        edit::mask_credentials_in_error(&mut outcome);
        edit::extra(&mut outcome).approval_id = state.paused_for();
        return outcome.into();
    }
    // A value of unknown size is mostly the result itself, so it is measured before that is hidden.
    let size = |value: &ContextValue| value.known_bytes().unwrap_or(outcome.text().len());
    let provided_bytes = provided.iter().map(size).sum();
    if let Some(secrets) = state.pinned_secrets() {
        secrets.scrub_outcome(&mut outcome);
    }
    if call.entry.tool.0.renders_output {
        edit::show_to_person(&mut outcome);
    }
    if call.entry.tool.0.hides_result {
        edit::hide_result(&mut outcome, provided.iter().map(|value| value.key.name()));
    }
    Finished {
        provided,
        provided_bytes,
        ..outcome.into()
    }
}
