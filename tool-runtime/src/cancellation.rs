use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;

use tokio::sync::Notify;

/// Cancels every [`Request`](crate::Request) that was given a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_cancelled: AtomicBool,
    waiters: Notify,
    parents: Vec<Cancellation>,
}

impl Cancellation {
    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// One that also counts as cancelled once any of its parents is.
    pub(crate) fn child_of(parents: impl IntoIterator<Item = Self>) -> Self {
        Self(Arc::new(State {
            parents: parents.into_iter().collect(),
            ..State::default()
        }))
    }

    /// Stops the calls. Each still ends in one outcome, of the kind `cancelled`.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, SeqCst);
        self.0.waiters.notify_waiters();
    }

    /// Whether it has been cancelled.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(SeqCst) || self.0.parents.iter().any(Self::is_cancelled)
    }

    /// Waits until it is cancelled.
    pub async fn cancelled(&self) {
        // A `Notified` hears of every notice from when it is made, so none slips in after the check.
        let mut notices: Vec<_> = self
            .ancestors()
            .into_iter()
            .map(|state| Box::pin(state.waiters.notified()))
            .collect();
        if self.is_cancelled() {
            return;
        }
        poll_fn(|cx| {
            let is_notified = notices
                .iter_mut()
                .any(|notice| notice.as_mut().poll(cx).is_ready());
            if is_notified {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }

    fn ancestors(&self) -> Vec<&State> {
        let mut ancestors = vec![&*self.0];
        let mut next = 0;
        while let Some(&state) = ancestors.get(next) {
            ancestors.extend(state.parents.iter().map(|parent| &*parent.0));
            next += 1;
        }
        ancestors
    }
}
