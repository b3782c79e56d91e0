//! Keeps the panics of the user's code within the call.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::{BoxFuture, ErrorKind, ToolError};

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

/// The text of a panic is for the application alone.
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
        // The call has its outcome by now, and the panic hook has told the application.
        let _ = catch(|| drop(self.0.take()));
    }
}
