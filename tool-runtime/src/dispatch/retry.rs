//! Runs a tool again after a transient error.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::pipeline::{Configured, Finished, Rest, Stage};
use super::{decode, limits, run};
use crate::registry::Entry;
use crate::{BoxFuture, Call, ToolError};

pub(crate) const DEFAULT_BACKOFF: (Duration, Duration) =
    (Duration::from_millis(200), Duration::from_secs(10));

pub(super) fn stage(entry: &Entry) -> Configured {
    let retries = entry.policy.retries.filter(|retries| *retries > 0)?;
    let (first_wait, longest_wait) = entry.policy.backoff.unwrap_or(DEFAULT_BACKOFF);
    Some(Arc::new(Retry {
        retries,
        first_wait,
        longest_wait,
    }))
}

struct Retry {
    retries: u32,
    first_wait: Duration,
    longest_wait: Duration,
}

impl Stage for Retry {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        if !run::runner(call).runs_here() {
            return rest.run(call);
        }
        Box::pin(async move {
            let Rest { stages, input, .. } = rest;
            let mut wait = self.first_wait.min(self.longest_wait);
            let mut finished = rest.run(call).await;
            for retry in 1..=self.retries {
                let has_time = call.deadline().is_none_or(|deadline| {
                    deadline.saturating_duration_since(Instant::now()) > wait
                });
                if !(has_time
                    && finished
                        .outcome
                        .error()
                        .is_some_and(ToolError::is_transient))
                {
                    break;
                }
                tokio::time::sleep(wait).await;
                wait = wait.saturating_mul(2).min(self.longest_wait);
                // The tool's own error says more than why it could not be tried again.
                if limits::count_run(call).await.is_err() {
                    break;
                }
                let Ok((attempt, job)) = decode::next_attempt(call, input, retry.saturating_add(1))
                else {
                    break;
                };
                #[cfg(feature = "tracing")]
                super::span::log_cause(call.spec().name(), &finished.outcome);
                finished = Rest {
                    stages,
                    input,
                    attempt,
                    job,
                }
                .run(call)
                .await;
            }
            finished
        })
    }
}
