//! Reads a task's end from its workflow's history. The first event that settles it counts, so every reader finds the
//! same, and none has to wait for a worker to close the workflow.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::enums::v1::TimeoutType;
use temporalio_common::protos::temporal::api::failure::v1::failure::FailureInfo;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use tokio::time::Instant;
use toolwright::{ErrorKind, Task, TaskResult, ToolError};

use crate::workflow::{Plan, Report};

/// The reason with which a caller terminates a workflow that no worker has taken.
pub(crate) const NEVER_TAKEN: &str = "no worker took it in time";
/// A worker that took the workflow at the last moment has this long to schedule its activity.
const TIME_TO_SCHEDULE: Duration = Duration::from_secs(2);

/// A run of a workflow that no worker has taken yet. Only a worker would apply its wait limit, so its caller has to.
#[derive(Clone)]
pub(crate) struct Untaken {
    pub(crate) run_id: String,
    pub(crate) deadline: Instant,
}

/// A workflow's input, without its task.
#[derive(Deserialize)]
struct Input {
    plan: Plan,
}

pub(crate) struct Reader<'a> {
    task: &'a Task,
    queue: &'a str,
    /// Temporal writes which attempt it was only with the activity's end. Until then one may be running.
    attempts: u32,
    untaken: Option<Untaken>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(task: &'a Task, queue: &'a str) -> Self {
        Self {
            task,
            queue,
            attempts: 0,
            untaken: None,
        }
    }

    pub(crate) fn untaken(&self) -> Option<Untaken> {
        self.untaken.clone().filter(|_| self.attempts == 0)
    }

    pub(crate) fn read(&mut self, event: Attributes) -> Option<TaskResult> {
        let task = self.task;
        let name = self.task.tool();
        match event {
            Attributes::WorkflowExecutionStartedEventAttributes(started) => {
                let Input { plan } = decode(started.input)?;
                let wait = plan.wait_limit().saturating_add(TIME_TO_SCHEDULE);
                self.untaken = Some(Untaken {
                    run_id: started.original_execution_run_id,
                    deadline: Instant::now().checked_add(wait)?,
                });
            }
            Attributes::WorkflowExecutionTerminatedEventAttributes(terminated)
                if self.attempts == 0 && terminated.reason == NEVER_TAKEN =>
            {
                return Some(self.never_taken());
            }
            Attributes::ActivityTaskScheduledEventAttributes(_) => self.attempts = 1,
            Attributes::ActivityTaskStartedEventAttributes(started) => {
                self.attempts = started.attempt.unsigned_abs()
            }
            Attributes::ActivityTaskCompletedEventAttributes(completed) => {
                let result = decode::<Report>(completed.result)
                    .and_then(|report| serde_json::from_value(report.result).ok());
                let message = format!(
                    "`{name}` ran, but its worker's answer cannot be read. The application must upgrade this program."
                );
                return result.or_else(|| {
                    Some(TaskResult::new(
                        ToolError::failed(message).permanent(),
                        self.attempts,
                    ))
                });
            }
            Attributes::ActivityTaskTimedOutEventAttributes(timed_out) => {
                let cause = timed_out.failure.and_then(|failure| failure.failure_info);
                let has_only_waited = matches!(cause, Some(FailureInfo::TimeoutFailureInfo(info)) if info.timeout_type() == TimeoutType::ScheduleToStart);
                return Some(if has_only_waited {
                    self.never_taken()
                } else {
                    lost(task, self.attempts)
                });
            }
            Attributes::WorkflowExecutionCancelRequestedEventAttributes(_)
            | Attributes::WorkflowExecutionTerminatedEventAttributes(_) => {
                let message =
                    format!("`{name}` was cancelled, and may have done part of its work.");
                return Some(TaskResult::new(
                    ToolError::new(ErrorKind::Cancelled, message),
                    self.attempts.max(1),
                ));
            }
            Attributes::ActivityTaskFailedEventAttributes(_)
            | Attributes::WorkflowExecutionTimedOutEventAttributes(_)
            | Attributes::WorkflowExecutionFailedEventAttributes(_)
            | Attributes::WorkflowExecutionCanceledEventAttributes(_)
            | Attributes::WorkflowExecutionCompletedEventAttributes(_) => {
                return Some(if self.attempts == 0 {
                    self.never_taken()
                } else {
                    lost(task, self.attempts)
                });
            }
            _ => {}
        }
        None
    }

    fn never_taken(&self) -> TaskResult {
        // An idempotent task may have waited for a later attempt.
        let end = if self.task.is_idempotent() && self.attempts > 0 {
            "finished"
        } else {
            "run"
        };
        let message = format!(
            "`{}` was not {end}: no worker of the queue `{}` was free in time. Try again later.",
            self.task.tool(),
            self.queue
        );
        TaskResult::new(ToolError::new(ErrorKind::Timeout, message), 0)
    }
}

pub(crate) fn lost(task: &Task, attempts: u32) -> TaskResult {
    let advice = if task.is_idempotent() {
        "It is safe to call it again."
    } else {
        "It was not run again. Check before you repeat it."
    };
    let message = format!(
        "The worker that ran `{}` stopped before it answered, so the call's effect is unknown. {advice}",
        task.tool()
    );
    TaskResult::new(
        ToolError::failed(message)
            .with_metadata("effect", "unknown")
            .permanent(),
        attempts,
    )
}

pub(crate) fn decode<T: DeserializeOwned>(payloads: Option<Payloads>) -> Option<T> {
    serde_json::from_slice(&payloads?.payloads.first()?.data).ok()
}
