use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use temporalio_client::{Client, ClientOptions, RetryOptions};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use toolwright::Registry;

use crate::workflow::{FIRST_HEARTBEAT, TaskWorkflow, Tools};
use crate::{Error, ErrorKind, Temporal, lock};

/// A workflow whose worker has died waits this long before another takes it.
const STICKY_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a result is held on to while the server is away.
const REPORT_PATIENCE: Duration = Duration::from_secs(120);
const WORKFLOW_SLOTS: usize = 100;

/// Runs a registry's tasks for one queue. Clones share the registry.
#[derive(Clone, Debug)]
#[must_use]
pub struct Worker {
    temporal: Temporal,
    registry: Arc<Mutex<Registry>>,
    concurrency: usize,
    grace: Duration,
}

impl Temporal {
    /// A worker for this registry's tasks, on the [queue](Self::with_queue). It runs no tool that is not a task,
    /// unless a task calls it.
    pub fn worker(&self, registry: Registry) -> Worker {
        Worker {
            temporal: self.clone(),
            registry: Arc::new(Mutex::new(registry)),
            concurrency: 32,
            grace: Duration::from_secs(30),
        }
    }
}

impl Worker {
    /// Sets how many tasks it runs at once. The default is 32.
    pub fn with_concurrency(self, tasks: usize) -> Self {
        Self {
            concurrency: tasks.clamp(1, 1 << 20),
            ..self
        }
    }

    /// Sets how long running tasks may go on once it is told to stop. The default is 30 seconds.
    ///
    /// After that an idempotent task goes to another worker, and any other ends with an unknown effect.
    pub fn with_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// The queue that it serves.
    pub fn queue(&self) -> &str {
        &self.temporal.queue
    }

    /// Runs later tasks with this registry.
    pub fn replace_registry(&self, registry: Registry) {
        *lock(&self.registry) = registry;
    }

    /// Serves until the future is dropped, and then stops gracefully behind it. It handles no signal: to finish running
    /// tasks at SIGTERM, use [`serve_until`](Self::serve_until).
    ///
    /// # Errors
    ///
    /// As for [`serve_until`](Self::serve_until).
    pub async fn serve(self) -> Result<(), Error> {
        self.serve_until(pending()).await
    }

    /// Serves until `stop` ends, takes no more tasks, and returns once those that are running have ended.
    ///
    /// # Errors
    ///
    /// The server cannot be reached at the start. The worker outlasts any later outage.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let (stopping, stopped) = oneshot::channel::<()>();
        // The SDK's future is not `Send`, so it gets a thread. The tools run on the runtime's own.
        let runtime = Handle::current();
        let mut serving = tokio::task::spawn_blocking(move || runtime.block_on(self.run(stopped)));
        let ended = tokio::select! {
            ended = &mut serving => ended,
            () = stop => {
                drop(stopping);
                serving.await
            }
        };
        ended.map_err(|cause| Error::of(ErrorKind::Worker, "the worker crashed", cause))?
    }

    async fn run(self, stopped: oneshot::Receiver<()>) -> Result<(), Error> {
        let unusable = |cause: toolwright_common::BoxError| {
            Error::of(ErrorKind::Worker, "the worker cannot start", cause)
        };
        let retries = RetryOptions::builder()
            .max_elapsed_time(Some(REPORT_PATIENCE))
            .max_retries(0)
            .max_interval(Duration::from_secs(2));
        let connection = self.temporal.connect(retries.build()).await?;
        let client = Client::new(
            connection,
            ClientOptions::new(self.temporal.namespace()).build(),
        )
        .map_err(|cause| unusable(cause.into()))?;
        let slots = TunerHolder::builder()
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(self.concurrency))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(self.queue())
            // By default the SDK would read and hash the whole program.
            .deployment_options(WorkerDeploymentOptions::from_build_id(format!(
                "toolwright-{}",
                env!("CARGO_PKG_VERSION")
            )))
            .tuner(slots.build())
            .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
            .max_heartbeat_throttle_interval(FIRST_HEARTBEAT)
            .graceful_shutdown_period(self.grace)
            .register_activities(Tools(self.registry.clone()))
            .register_workflow::<TaskWorkflow>()
            .map_err(|cause| unusable(cause.into()))?;
        let runtime = Runtime::from_current_tokio(Default::default())
            .map_err(|cause| unusable(cause.into()))?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, client, options.build())
            .map_err(|cause| unusable(cause.into()))?;
        let stop = worker.shutdown_handle();
        let mut running = std::pin::pin!(worker.run());
        let ended = tokio::select! {
            ended = &mut running => ended,
            _ = stopped => {
                stop();
                running.await
            }
        };
        ended.map_err(|cause| Error::of(ErrorKind::Worker, "the worker has failed", cause))
    }
}
