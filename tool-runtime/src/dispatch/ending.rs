//! Where every call ends: with a result, at its timeout or deadline, cancelled, or dropped, as at shutdown. Here its
//! key is settled, its values go into the session, and the audit sink gets its one closing record.

use std::sync::Arc;

use toolwright_core::__private as edit;

use super::panics::{catch, panicked};
use super::pipeline::Finished;
use super::state::{CallState, Phase};
use super::timeout::StopCause;
use super::{idempotency_key, record, run};
use crate::registry::Settings;
use crate::task::submit;
use crate::{BoxFuture, Call, ErrorKind, Outcome, Repair, ToolError};

pub(crate) const ASK_FOR_LESS: &str = "ask for less";

/// Ends the call when it is dropped, unless [`end`](Self::end) has.
pub(super) struct Ending<'a>(Option<&'a Arc<CallState>>);

impl<'a> Ending<'a> {
    pub(super) fn new(state: &'a Arc<CallState>) -> Self {
        Self(Some(state))
    }

    pub(super) async fn end(mut self, finished: Finished) -> Outcome {
        match self.0.take() {
            Some(state) => close(state, finished).await,
            None => finished.outcome,
        }
    }
}

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        let Some(state) = self.0.take() else { return };
        if let (Some(task), Some(runtime)) = (state.task(), &state.runtime) {
            let state = state.clone();
            if state.depth == 0 && state.phase() != Phase::Joined {
                // A task outlives its caller, so the record is closed when the task ends.
                state.over.cancel();
                runtime.spawn(async move {
                    let outcome = submit::wait(&state, &task).await.unwrap_or_else(Into::into);
                    close(&state, outcome.into()).await
                });
                return;
            }
            // That of a tool's own call ends with the tool.
            runtime.spawn(async move { submit::cancel_own_task(&state).await });
        }
        let consequence = match state.phase() {
            Phase::Started => ", and may have done part of its work",
            Phase::Joined => ", but the task that it had joined was not stopped",
            _ => "",
        };
        let message = format!("The call was dropped before it ended{consequence}.");
        // Nobody is left to wait for the store, or to be told if it fails.
        drop(close(
            state,
            ToolError::new(ErrorKind::Cancelled, message).into(),
        ));
    }
}

/// All is handed over when this returns. The future only waits until it is stored.
fn close(state: &Arc<CallState>, mut finished: Finished) -> BoxFuture<'static, Outcome> {
    let settings = state.settings();
    state.over.cancel();
    if finished.outcome.is_error() {
        if let Some(effects) = state
            .take_effects()
            .filter(|_| finished.outcome.error_kind() != Some(ErrorKind::ApprovalRequired))
        {
            edit::add_instruction_to_error(&mut finished.outcome, effects);
        }
        // A step's own error, or the text of its panic, has not been through an attempt.
        state.secrets().scrub_outcome(&mut finished.outcome);
    } else if !finished.provided.is_empty() {
        for value in &finished.provided {
            state.note_for_outer_calls(value.key.name(), Some(value.identity));
        }
        // Only a replaced value's destructor can panic here, and the new values are in by then.
        let _ = catch(|| state.session.store(std::mem::take(&mut finished.provided)));
    }
    let key = idempotency_key::settle(state, &finished);
    let Finished {
        mut outcome,
        advice,
        ..
    } = finished;
    let advice = advice.as_deref().unwrap_or(ASK_FOR_LESS);
    present(
        &mut outcome,
        settings,
        &state.tool,
        state.repairs(),
        state.result_limit(),
        advice,
    );

    let mut records = Vec::new();
    // A worker hands the notes to the task's caller, who writes the record.
    if state.work().is_none() {
        let notes = state.notes();
        if !notes.is_empty() {
            edit::extra(&mut outcome).notes = notes;
        }
        if let Some(sink) = &settings.audit {
            for record in state.closing_records(&outcome) {
                edit::extra(&mut outcome).record_id = Some(record.id.clone());
                records.push(record::hand_over(|| sink.end(record)));
            }
        }
    }
    Box::pin(async move {
        if let Some(key) = key {
            key.await;
        }
        for record in records {
            edit::extra(&mut outcome).audit_error = record.await.err().map(Into::into);
        }
        outcome
    })
}

/// Makes an outcome what the model reads.
#[inline]
pub(super) fn present(
    outcome: &mut Outcome,
    settings: &Settings,
    tool: &str,
    repairs: Vec<Repair>,
    limit: usize,
    advice: &str,
) {
    if outcome.is_error() {
        present_error(outcome, settings, tool);
    }
    if outcome.text().len() > limit {
        edit::cut(outcome, limit, advice);
    }
    if !repairs.is_empty() {
        edit::extra(outcome).repairs = repairs;
    }
}

#[cold]
fn present_error(outcome: &mut Outcome, settings: &Settings, tool: &str) {
    if settings.mask_errors {
        edit::mask_foreign_error(outcome, tool);
    }
    edit::mask_credentials_in_error(outcome);
    #[cfg(feature = "tracing")]
    super::span::log_cause(tool, outcome);
}

/// Ends what the stages have left running, and says how far the call had come.
pub(super) async fn stop(call: &Call, cause: StopCause) -> ToolError {
    let result = run::runner(call).stop(call).await;
    let error = stopped(call.spec().name(), cause, call.state.phase());
    match result {
        Ok(()) => error,
        Err(cause) => error
            .with_instruction("Its task could not be stopped, and may still be running.")
            .with_source(cause.to_string()),
    }
}

#[cold]
pub(super) fn stopped(name: &str, cause: StopCause, phase: Phase) -> ToolError {
    let (kind, reason, what) = match cause {
        StopCause::Cancelled => (
            ErrorKind::Cancelled,
            "the call was cancelled",
            "was cancelled",
        ),
        StopCause::Deadline => (
            ErrorKind::Timeout,
            "the call's deadline had passed",
            "did not finish by the call's deadline",
        ),
        StopCause::NoTimer(panic) => return panicked(name, panic),
    };
    let message = match phase {
        Phase::NotStarted => format!("`{name}` was not run, because {reason}."),
        Phase::AwaitingApproval => {
            format!("`{name}` {what}, and was not run: it was still waiting for approval.")
        }
        Phase::Started => format!("`{name}` {what}, and may have done part of its work."),
        Phase::Joined => format!(
            "The wait for `{name}` ended, because {reason}. An earlier call started its task, which goes on."
        ),
    };
    ToolError::new(kind, message)
}
