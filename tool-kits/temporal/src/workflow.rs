//! One workflow for each task, with one activity. Its names and its input stay in Temporal, so they are a stored format.

#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityOptions, ApplicationFailure, WorkflowContext, WorkflowResult};
use tokio::task::JoinSet;
use toolwright::{
    Cancellation, ErrorKind, Event, Registry, Task, TaskAttempt, TaskResult, ToolError,
};

use crate::{Temporal, ending, lock};

pub(crate) const WORKFLOW: &str = "toolwright.task";
/// The pause doubles from here, so a short task stays responsive and a long one costs few heartbeats.
pub(crate) const FIRST_HEARTBEAT: Duration = Duration::from_millis(500);
/// The longest pause, as a share of the heartbeat timeout. It is what Temporal's SDKs use.
const LONGEST_HEARTBEAT_SHARE: f64 = 0.8;
/// The worker ends an attempt at its timeout. Temporal's own is for a worker that fails to.
const TIME_TO_REPORT: Duration = Duration::from_secs(10);
/// How many deaths of its worker an idempotent task gets over, beside its retries.
const MOST_DEATHS: u32 = 3;
/// Temporal cannot hold much more.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
const LONGEST_PROGRESS: usize = 1000;

/// The workflow reads only the plan, so it replays the same whatever becomes of tasks.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub(crate) task: Value,
    pub(crate) plan: Plan,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    tool: String,
    attempt_limit: Duration,
    attempts: u32,
    backoff: (Duration, Duration),
    heartbeat_timeout: Duration,
    wait_limit: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub(crate) result: Value,
    has_run: bool,
}

impl Plan {
    pub(crate) fn new(task: &Task, temporal: &Temporal) -> Self {
        let attempts = if task.is_idempotent() {
            task.retries().saturating_add(1 + MOST_DEATHS)
        } else {
            1
        };
        // Temporal takes zero for "unset".
        let [first, cap] = [task.first_backoff(), task.longest_backoff()]
            .map(|wait| wait.clamp(Duration::from_millis(1), LONGEST));
        Self {
            tool: task.tool().to_owned(),
            attempt_limit: task.timeout().min(LONGEST) + TIME_TO_REPORT,
            attempts: attempts.min(i32::MAX.unsigned_abs()),
            backoff: (first.min(cap), cap),
            heartbeat_timeout: temporal.heartbeat_timeout.min(LONGEST),
            wait_limit: temporal.wait_limit.min(LONGEST),
        }
    }

    pub(crate) fn wait_limit(&self) -> Duration {
        self.wait_limit
    }

    /// The server holds a workflow to this even when no worker is left, so that nobody waits for ever.
    pub(crate) fn whole_limit(&self, deadline: Option<SystemTime>) -> Duration {
        let all = (self.attempt_limit + self.backoff.1)
            .saturating_mul(self.attempts)
            .min(LONGEST)
            + self.wait_limit;
        let left = deadline.map(|deadline| {
            deadline
                .duration_since(SystemTime::now())
                .unwrap_or_default()
        });
        left.map_or(all, |left| all.min(left.saturating_add(TIME_TO_REPORT)))
    }
}

#[workflow]
#[derive(Default)]
pub struct TaskWorkflow;

#[workflow_methods]
impl TaskWorkflow {
    /// It completes once the tool has run, whatever its outcome. Callers read that from the activity.
    #[run(name = "toolwright.task")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, job: Job) -> WorkflowResult<()> {
        let Job { task, plan } = job;
        let not_run = || ApplicationFailure::non_retryable("the tool was not run").into();
        let waited = ctx
            .workflow_time()
            .zip(ctx.info().start_time())
            .and_then(|(now, start)| now.duration_since(start).ok());
        let wait_left = plan.wait_limit.saturating_sub(waited.unwrap_or_default());
        if wait_left.is_zero() {
            return Err(not_run());
        }
        let retries = RetryPolicy::builder()
            .initial_interval(plan.backoff.0)
            .maximum_interval(plan.backoff.1)
            .backoff_coefficient(2.0)
            .maximum_attempts(plan.attempts);
        let options = ActivityOptions::with_start_to_close_timeout(plan.attempt_limit)
            .schedule_to_start_timeout(wait_left)
            .heartbeat_timeout(plan.heartbeat_timeout)
            .retry_policy(retries.build())
            .summary(plan.tool);
        let report = ctx
            .execute_activity(Tools::attempt, task, options.build())
            .await?;
        if report.has_run {
            Ok(())
        } else {
            Err(not_run())
        }
    }
}

pub struct Tools(pub(crate) Arc<Mutex<Registry>>);

#[activities]
impl Tools {
    #[activity(name = "toolwright.attempt")]
    pub async fn attempt(
        self: Arc<Self>,
        ctx: ActivityContext,
        task: Value,
    ) -> Result<Report, ActivityError> {
        let result = match Task::deserialize(task) {
            Ok(task) => self.run(&ctx, task).await?,
            Err(cause) => {
                let message = "The task was not run, because the worker that took it cannot read it. The application must upgrade its workers.";
                TaskResult::new(
                    ToolError::new(ErrorKind::Denied, message).with_source(cause),
                    ctx.info().attempt.saturating_sub(1),
                )
            }
        };
        match result.retry_cause() {
            Some(cause) => Err(ApplicationFailure::new(cause).into()),
            None => Ok(Report {
                has_run: result.attempts() > 0,
                result: serde_json::to_value(result)?,
            }),
        }
    }
}

impl Tools {
    /// Heartbeats carry the progress out, and their answers bring a cancellation in.
    async fn run(&self, ctx: &ActivityContext, task: Task) -> Result<TaskResult, ActivityError> {
        let registry = lock(&self.0).clone();
        let attempt = ctx.info().attempt;
        let cancellation = Cancellation::new();
        let progress = Arc::new(Mutex::new(None));
        let latest = progress.clone();
        let hear = move |event| {
            if let Event::Progress { progress, .. } = event {
                let message = progress
                    .message()
                    .map(|message| format!("{message:.LONGEST_PROGRESS$}"));
                *lock(&latest) = Some(match message {
                    Some(message) => progress.with_message(message),
                    None => progress,
                });
            }
        };
        // On a task of its own, a tool that keeps its thread busy does not hold up the heartbeats.
        let mut work = JoinSet::new();
        let given = TaskAttempt::new(task.clone(), attempt)
            .with_cancellation(cancellation.clone())
            .with_events(hear);
        work.spawn(async move { registry.run_task(given).await });
        let mut pauses = heartbeat_pauses(ctx.info().heartbeat_timeout.unwrap_or(LONGEST));
        loop {
            let pause = pauses.next().unwrap_or(FIRST_HEARTBEAT);
            tokio::select! {
                biased;
                Some(result) = work.join_next() => return Ok(result?),
                () = ctx.cancelled() => break,
                () = tokio::time::sleep(pause) => {
                    let latest = lock(&progress).clone();
                    ctx.record_heartbeat(latest).await?;
                }
            }
        }
        cancellation.cancel();
        work.join_next().await;
        // Nobody reads this after a caller's cancellation. Otherwise the worker is stopping.
        match task.is_idempotent() {
            true => Err(ApplicationFailure::new("its worker stopped").into()),
            false => Ok(ending::lost(&task, attempt)),
        }
    }
}

fn heartbeat_pauses(timeout: Duration) -> impl Iterator<Item = Duration> {
    let longest = timeout.mul_f64(LONGEST_HEARTBEAT_SHARE);
    std::iter::successors(Some(FIRST_HEARTBEAT), move |pause| {
        Some(longest.min(*pause * 2))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_costs_about_as_many_heartbeats_as_the_sdk_would_send() {
        let timeout = Duration::from_secs(15);
        let mut elapsed = Duration::ZERO;
        let within_the_hour = heartbeat_pauses(timeout).take_while(|&pause| {
            assert!(pause < timeout);
            elapsed += pause;
            elapsed <= Duration::from_secs(3600)
        });
        assert_eq!(within_the_hour.count(), 303);
    }
}
