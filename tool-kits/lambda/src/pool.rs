//! Sandboxes that have been started and never used. None is used twice.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::task::AbortHandle;

use crate::execution::MOST_DEPTH;
use crate::sandbox::{Launcher, Process};
use crate::{Error, lock};

/// A short call is over before its spare's successor competes with it.
const REFILL_DELAY: Duration = Duration::from_millis(25);
const WAIT_AFTER_FAILURE: Duration = Duration::from_secs(5);

pub(crate) struct Pool {
    pub(crate) launcher: Arc<Launcher>,
    spares: Arc<Spares>,
    /// For each depth of calls, so that one which waits for another never holds the place that this needs.
    places: [Arc<Semaphore>; MOST_DEPTH + 1],
    refiller: AbortHandle,
}

#[derive(Default)]
struct Spares {
    ready: Mutex<Vec<Process>>,
    /// Told whenever one comes or goes.
    changes: watch::Sender<()>,
}

impl Pool {
    pub(crate) fn new(launcher: Launcher) -> Self {
        let launcher = Arc::new(launcher);
        let spares = Arc::<Spares>::default();
        let places =
            std::array::from_fn(|_| Arc::new(Semaphore::new(launcher.settings.concurrency)));
        let refiller = tokio::spawn(refill(launcher.clone(), spares.clone())).abort_handle();
        Self {
            launcher,
            spares,
            places,
            refiller,
        }
    }

    /// Without a spare, it starts one, which has the packages only if the fork server has loaded them for a spare.
    pub(crate) async fn take(&self, depth: usize, may_be_spare: bool) -> Result<Process, Error> {
        let permit = self.places[depth.min(MOST_DEPTH)]
            .clone()
            .acquire_owned()
            .await;
        let permit = permit.map_err(|_| Error::setup("the lambdas have been closed"))?;
        let mut process = match may_be_spare.then(|| self.spare()).flatten() {
            Some(process) => process,
            None => self.launcher.start(false).await?,
        };
        process.guard.hold(permit);
        Ok(process)
    }

    fn spare(&self) -> Option<Process> {
        let mut ready = lock(&self.spares.ready);
        ready.retain(Process::is_waiting);
        self.spares.changes.send_replace(());
        ready.pop()
    }

    pub(crate) async fn filled(&self) {
        let mut changes = self.spares.changes.subscribe();
        while lock(&self.spares.ready).len() < self.launcher.settings.spares
            && !self.places[0].is_closed()
        {
            let _ = changes.changed().await;
        }
    }

    pub(crate) async fn close(&self) {
        self.places.iter().for_each(|places| places.close());
        self.refiller.abort();
        lock(&self.spares.ready).clear();
        self.spares.changes.send_replace(());
        self.launcher.close().await;
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.refiller.abort();
    }
}

/// One at a time, so that the spares never take more than one core.
async fn refill(launcher: Arc<Launcher>, spares: Arc<Spares>) {
    let mut changes = spares.changes.subscribe();
    loop {
        if lock(&spares.ready).len() >= launcher.settings.spares {
            let _ = changes.changed().await;
            tokio::time::sleep(REFILL_DELAY).await;
        } else if let Ok(process) = launcher.start(true).await {
            lock(&spares.ready).push(process);
            spares.changes.send_replace(());
        } else {
            // A call starts its own meanwhile, and so hears the cause.
            tokio::time::sleep(WAIT_AFTER_FAILURE).await;
        }
    }
}
