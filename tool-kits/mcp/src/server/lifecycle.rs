//! The way from serving to stopped, and the calls that must end on the way.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use super::message::Failure;

/// Far above what a client brings, and low enough to bound memory.
const MOST_RUNNING: usize = 20_000;
/// How long cancelled calls have to be recorded and answered.
const PARTING_TIME: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Phase {
    Serving,
    /// No connection is taken, but a call that is already on its way is.
    Leaving,
    /// No call is taken.
    Draining,
    /// The calls that still run are cancelled.
    Cancelling,
    Stopped,
}

pub(super) struct Lifecycle {
    phase: watch::Sender<Phase>,
    /// Each running call holds a receiver.
    calls: watch::Sender<()>,
}

/// Keeps a shutdown waiting, until it is dropped.
pub(super) type Running = watch::Receiver<()>;

impl Lifecycle {
    pub(super) fn new() -> Self {
        Self {
            phase: watch::Sender::new(Phase::Serving),
            calls: watch::Sender::new(()),
        }
    }

    pub(super) fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    pub(super) fn enter(&self, next: Phase) {
        self.phase.send_modify(|phase| {
            if next > *phase {
                *phase = next;
            }
        });
    }

    pub(super) async fn reaches(&self, wanted: Phase) {
        drop(
            self.phase
                .subscribe()
                .wait_for(|phase| *phase >= wanted)
                .await,
        );
    }

    pub(super) fn running_calls(&self) -> usize {
        self.calls.receiver_count()
    }

    /// For a request that belongs to a call which was admitted earlier.
    pub(super) fn hold(&self) -> Running {
        self.calls.subscribe()
    }

    pub(super) fn admit(&self) -> Result<Running, Failure> {
        // Counted first, so that a shutdown either waits for this call or is seen by it.
        let running = self.hold();
        if self.phase() >= Phase::Draining {
            return Err(Failure::unavailable(
                "the call was not run, because the server is stopping; send it again",
            ));
        }
        if self.running_calls() > MOST_RUNNING {
            return Err(Failure::unavailable(
                "the call was not run, because too many are running; send it again later",
            ));
        }
        Ok(running)
    }

    /// For a future that serves, and may be dropped.
    pub(super) fn stop_on_drop(self: &Arc<Self>) -> impl Drop + use<> {
        struct Stop(Arc<Lifecycle>);
        impl Drop for Stop {
            fn drop(&mut self) {
                self.0.enter(Phase::Stopped);
            }
        }
        Stop(self.clone())
    }

    /// Waits in this phase for the running calls, and then stops.
    pub(super) async fn drain(&self, phase: Phase, grace: Duration) {
        self.enter(phase);
        if timeout(grace, self.calls.closed()).await.is_err() {
            tracing::warn!(target: "toolwright", "the grace period is over, so {} calls are cancelled", self.running_calls());
            self.enter(Phase::Cancelling);
            drop(timeout(PARTING_TIME, self.calls.closed()).await);
        }
        self.enter(Phase::Stopped);
    }
}
