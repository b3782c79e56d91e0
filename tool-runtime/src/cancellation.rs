use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;

use tokio::sync::Notify;

/// A switch that stops every [`Request`](crate::Request) that was given a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Switch>);

#[derive(Debug, Default)]
struct Switch {
    thrown: AtomicBool,
    waiters: Notify,
    parents: Vec<Cancellation>,
}

impl Cancellation {
    /// A switch that has not been thrown.
    pub fn new() -> Self {
        Self::default()
    }

    /// A switch that also counts as thrown once any of its parents is.
    pub(crate) fn child_of(parents: impl IntoIterator<Item = Self>) -> Self {
        Self(Arc::new(Switch {
            parents: parents.into_iter().collect(),
            ..Switch::default()
        }))
    }

    /// Stops the calls. Each still ends in one outcome, of the kind `cancelled`.
    pub fn cancel(&self) {
        self.0.thrown.store(true, SeqCst);
        self.0.waiters.notify_waiters();
    }

    /// Whether it has been thrown.
    pub fn is_cancelled(&self) -> bool {
        self.lineage()
            .iter()
            .any(|switch| switch.thrown.load(SeqCst))
    }

    /// Waits until it is thrown.
    pub async fn cancelled(&self) {
        // A `Notified` hears of every notice from when it is made, so none slips in after the check.
        let mut notices: Vec<_> = self
            .lineage()
            .into_iter()
            .map(|switch| Box::pin(switch.waiters.notified()))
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

    fn lineage(&self) -> Vec<&Switch> {
        let mut lineage = vec![&*self.0];
        let mut next = 0;
        while let Some(&switch) = lineage.get(next) {
            lineage.extend(switch.parents.iter().map(|parent| &*parent.0));
            next += 1;
        }
        lineage
    }
}
