//! Keeps a tool's panics and its time within bounds.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep_until};

use crate::handler::Job;
use crate::registry::Entry;
use crate::{BoxFuture, Call, ErrorKind, Outcome, ToolError};

/// Runs the user's code, and gives the text of its panic.
#[inline]
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(code)).map_err(panic_text)
}

#[cold]
fn panic_text(payload: Box<dyn Any + Send>) -> String {
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| payload.downcast_ref().copied());
    let text = text.unwrap_or("a panic without a message").to_owned();
    // Even the payload's destructor may panic.
    if let Err(again) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(again);
    }
    text
}

/// The text of a panic is for the host alone.
#[cold]
pub(super) fn panicked(tool: &str, panic: String) -> ToolError {
    let message = format!(
        "`{tool}` crashed, and may have done part of its work. Tell the user, or try another way."
    );
    ToolError::new(ErrorKind::Panicked, message).with_source(panic)
}

/// A future whose panics are caught, both when it is polled and when it is dropped unfinished.
pub(super) struct Guarded<'a, T>(Option<BoxFuture<'a, T>>);

impl<'a, T> Guarded<'a, T> {
    #[inline]
    pub(super) fn new(future: BoxFuture<'a, T>) -> Self {
        Self(Some(future))
    }
}

impl<T> Future for Guarded<'_, T> {
    type Output = Result<T, String>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(future) = &mut self.0 else {
            return Poll::Pending;
        };
        match catch(|| future.as_mut().poll(cx)) {
            Ok(poll) => poll.map(Ok),
            Err(panic) => Poll::Ready(Err(panic)),
        }
    }
}

impl<T> Drop for Guarded<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // The call has its outcome by now, and the panic hook has told the host.
        let _ = catch(|| drop(self.0.take()));
    }
}

/// One run of a tool, under its timeout.
pub(super) struct Timed<'a> {
    job: Guarded<'static, Result<Outcome, ToolError>>,
    entry: &'a Entry,
    timeout: Duration,
    started: Instant,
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
            timer: None,
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.started.checked_add(self.timeout)
    }

    #[cold]
    fn poll_timer(&mut self, cx: &mut Context<'_>) -> Poll<Outcome> {
        let Some(deadline) = self.deadline() else {
            return Poll::Pending;
        };
        let (name, timeout) = (self.entry.name(), self.timeout);
        // tokio panics here when its timer is off.
        let error = match catch(|| {
            self.timer
                .get_or_insert_with(|| Box::pin(sleep_until(deadline)))
                .as_mut()
                .poll(cx)
        }) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(())) => {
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

impl Future for Timed<'_> {
    type Output = Outcome;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Outcome> {
        match Pin::new(&mut self.job).poll(cx) {
            Poll::Ready(Ok(Ok(outcome))) => Poll::Ready(outcome),
            Poll::Ready(Ok(Err(error))) => Poll::Ready(error.into()),
            Poll::Ready(Err(panic)) => Poll::Ready(panicked(self.entry.name(), panic).into()),
            Poll::Pending => self.poll_timer(cx),
        }
    }
}

/// Drops `work` when the call is cancelled or its deadline passes. If either has happened already,
/// the work is never begun.
pub(super) async fn unless_stopped<T>(
    call: &Call,
    mut work: Guarded<'_, T>,
) -> Result<Result<T, String>, ToolError> {
    let (name, deadline) = (call.spec().name(), call.passage.options.deadline);
    let stopped = |kind, what: &str| Err(ToolError::new(kind, format!("`{name}` {what}.")));
    let cut_short = |kind, what: &str| match call.passage.awaits_approval.load(Relaxed) {
        true => stopped(
            kind,
            &format!("{what}, and was not run: it was still waiting for approval"),
        ),
        false => stopped(kind, &format!("{what}, and may have done part of its work")),
    };
    let is_late = || deadline.is_some_and(|deadline| deadline <= Instant::now());
    if is_late() {
        return stopped(
            ErrorKind::Timeout,
            "was not run, because the call's deadline had passed",
        );
    }
    if call.passage.over.is_cancelled() {
        return stopped(
            ErrorKind::Cancelled,
            "was not run, because the call was cancelled",
        );
    }
    let mut cancelled = pin!(call.passage.over.cancelled());
    let mut timer =
        deadline.map(|deadline| Guarded::new(Box::pin(async move { sleep_until(deadline).await })));
    poll_fn(|cx| {
        if let Poll::Ready(result) = Pin::new(&mut work).poll(cx) {
            Poll::Ready(Ok(result))
        } else if let Some(Poll::Ready(slept)) =
            timer.as_mut().map(|timer| Pin::new(timer).poll(cx))
        {
            let late = || cut_short(ErrorKind::Timeout, "did not finish by the call's deadline");
            Poll::Ready(slept.map_or_else(|panic| Ok(Err(panic)), |()| late()))
        } else {
            cancelled
                .as_mut()
                .poll(cx)
                .map(|()| cut_short(ErrorKind::Cancelled, "was cancelled"))
        }
    })
    .await
}
