//! Each attempt's timeout, and the whole call's deadline and cancellation.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep_until};

use super::panics::{Guarded, catch, panicked};
use super::pipeline::Finished;
use super::{Attempt, limits, run};
use crate::handler::Job;
use crate::registry::Entry;
use crate::{Call, Cancellation, ErrorKind, Outcome, ToolError};

/// One attempt. The wait for a slot counts against its time.
pub(super) async fn attempt(call: Call, job: Job) -> Finished {
    let runner = run::runner(&call);
    if !runner.runs_here() {
        return runner
            .run(call, job)
            .await
            .unwrap_or_else(Into::into)
            .into();
    }
    if let Some(accepted) = &call.state.options.accepted {
        let _ = accepted.set(());
    }
    let timeout = call
        .state
        .work()
        .map_or(call.entry.timeout, |(task, _)| task.timeout());
    let queued = call.clone();
    let job = Box::pin(async move {
        let permits = limits::wait_for_slots(&queued).await;
        queued.attempt.start(permits);
        runner.run(queued, job).await
    });
    let over = call.attempt.end_on_drop();
    let mut timed = Timed::new(job, &call.entry, timeout);
    timed.attempt = Some(&call.attempt);
    call.attempt.set_deadline(timed.deadline());
    let mut outcome = timed.await;
    if call.attempt.permits().is_none() && outcome.error_kind() == Some(ErrorKind::Timeout) {
        let message = format!(
            "`{}` was not run: it waited {timeout:?} for other calls to end. Try again later.",
            call.spec().name()
        );
        outcome = ToolError::new(ErrorKind::Timeout, message).into();
    }
    drop(over);
    run::finish(&call, outcome)
}

/// One run of a tool, under its timeout.
pub(super) struct Timed<'a> {
    job: Guarded<'static, Result<Outcome, ToolError>>,
    entry: &'a Entry,
    timeout: Duration,
    started: Instant,
    /// Its deadline is the one that counts, since a question moves it.
    attempt: Option<&'a Attempt>,
    /// Made only once the job is pending, but counted from `started`.
    timer: Option<Pin<Box<Sleep>>>,
}

impl<'a> Timed<'a> {
    #[inline]
    pub(super) fn new(job: Job, entry: &'a Entry, timeout: Duration) -> Self {
        Self {
            job: Guarded::new(job),
            entry,
            timeout,
            started: Instant::now(),
            attempt: None,
            timer: None,
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.started.checked_add(self.timeout)
    }

    #[cold]
    fn failed(&self, error: ToolError) -> Outcome {
        let mapped = self.entry.error_maps.apply(error);
        mapped
            .unwrap_or_else(|panic| panicked(self.entry.name(), panic))
            .into()
    }

    #[cold]
    fn poll_timer(&mut self, cx: &mut Context<'_>) -> Poll<Outcome> {
        let Some(deadline) = self.deadline() else {
            return Poll::Pending;
        };
        let name = self.entry.name();
        let timeout = self.timeout;
        // tokio panics here when its timer is off.
        let error = match catch(|| {
            self.timer
                .get_or_insert_with(|| Box::pin(sleep_until(deadline)))
                .as_mut()
                .poll(cx)
        }) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(())) => {
                if let Some(later) = next_look(self.attempt.and_then(Attempt::deadline)) {
                    self.timer = Some(Box::pin(sleep_until(later)));
                    return self.poll_timer(cx);
                }
                let message = format!(
                    "`{name}` did not finish within {timeout:?}, and may have done part of its work."
                );
                ToolError::new(ErrorKind::Timeout, message)
            }
            Err(panic) => panicked(name, panic),
        };
        Poll::Ready(error.into())
    }
}

/// When to look again at a deadline that may have moved. `None` means that it has passed.
fn next_look(deadline: Option<Instant>) -> Option<Instant> {
    let now = Instant::now();
    Some(
        deadline
            .filter(|deadline| *deadline > now)?
            .max(now + Duration::from_millis(10)),
    )
}

impl Future for Timed<'_> {
    type Output = Outcome;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Outcome> {
        match Pin::new(&mut self.job).poll(cx) {
            Poll::Ready(Ok(Ok(outcome))) => Poll::Ready(outcome),
            Poll::Ready(Ok(Err(error))) => Poll::Ready(self.failed(error)),
            Poll::Ready(Err(panic)) => Poll::Ready(panicked(self.entry.name(), panic).into()),
            Poll::Pending => self.poll_timer(cx),
        }
    }
}

/// What can end a call from outside.
#[derive(Clone, Copy)]
pub(super) struct Stop<'a> {
    pub(super) cancellation: Option<&'a Cancellation>,
    pub(super) deadline: Option<Instant>,
    /// The call that makes this one, whose deadline holds for it too.
    pub(super) parent: Option<&'a Call>,
}

pub(super) enum StopCause {
    Cancelled,
    Deadline,
    /// The deadline cannot be kept, as when the runtime has no timer. This is the text of the panic.
    NoTimer(String),
}

impl Stop<'_> {
    #[inline]
    fn deadline_now(self) -> Option<Instant> {
        match self.parent {
            Some(parent) => self.deadline.into_iter().chain(parent.deadline()).min(),
            None => self.deadline,
        }
    }

    #[inline]
    pub(super) fn has_come(self) -> Option<StopCause> {
        if self
            .deadline_now()
            .is_some_and(|deadline| deadline <= Instant::now())
        {
            return Some(StopCause::Deadline);
        }
        self.cancellation
            .is_some_and(Cancellation::is_cancelled)
            .then_some(StopCause::Cancelled)
    }

    /// Drops `work` when the call is cancelled or its deadline passes. Work that ends at once sets up no waiting.
    #[inline]
    pub(super) async fn unless_it_comes<F: Future + Unpin>(
        self,
        mut work: F,
    ) -> Result<F::Output, StopCause> {
        let mut stopping = None;
        poll_fn(|cx| {
            if let Poll::Ready(output) = Pin::new(&mut work).poll(cx) {
                return Poll::Ready(Ok(output));
            }
            stopping
                .get_or_insert_with(|| Box::pin(self.wait()))
                .as_mut()
                .poll(cx)
                .map(Err)
        })
        .await
    }

    async fn wait(self) -> StopCause {
        let mut cancelled = pin!(async {
            match self.cancellation {
                Some(cancellation) => cancellation.cancelled().await,
                None => std::future::pending().await,
            }
        });
        let passing = move |first| async move {
            let mut look = Some(first);
            while let Some(time) = look {
                sleep_until(time).await;
                look = next_look(self.deadline_now());
            }
        };
        let mut timer = self
            .deadline_now()
            .map(|deadline| Guarded::new(Box::pin(passing(deadline))));
        poll_fn(
            |cx| match timer.as_mut().map(|timer| Pin::new(timer).poll(cx)) {
                Some(Poll::Ready(Ok(()))) => Poll::Ready(StopCause::Deadline),
                Some(Poll::Ready(Err(panic))) => Poll::Ready(StopCause::NoTimer(panic)),
                _ => cancelled.as_mut().poll(cx).map(|()| StopCause::Cancelled),
            },
        )
        .await
    }
}
