//! Reaching the server, and bearing with it while it is away.

use std::time::Duration;

use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{self, Code, IntoRequest, Status};
use temporalio_client::{Connection, ConnectionOptions, RetryOptions};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use tokio::time::{Instant, sleep, timeout};
use toolwright::ToolError;

use crate::{Error, ErrorKind, Temporal, lock};

/// How long a server or a worker is waited for before a task has been accepted.
pub(crate) const BRIEFLY: Duration = Duration::from_secs(5);
/// Longer than the server holds a long poll.
const LONG_POLL: Duration = Duration::from_secs(75);
const PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const WORKER_TRUSTED_FOR: Duration = Duration::from_secs(10);

pub(crate) enum Wait {
    Brief,
    /// A long poll, through an outage of this length.
    Long(Duration),
}

impl Temporal {
    pub(crate) async fn connect(&self, retries: RetryOptions) -> Result<Connection, Error> {
        let unreachable = format!("Temporal at {} cannot be reached", self.address());
        let options = ConnectionOptions::try_from(self.profile.clone());
        let mut options = options.map_err(|cause| {
            Error::of(
                ErrorKind::Settings,
                "Temporal's settings cannot be used",
                toolwright_common::with_causes(&cause),
            )
        })?;
        options.retry_options = retries;
        let connected = timeout(BRIEFLY, Connection::connect(options)).await;
        connected
            .map_err(|_| {
                Error::new(
                    ErrorKind::Connection,
                    format!("{unreachable}: it does not answer"),
                )
            })?
            .map_err(|cause| Error::of(ErrorKind::Connection, unreachable, cause))
    }

    /// Sends a request that is safe to send again, until the server answers it or the wait is over.
    pub(crate) async fn ask<T>(
        &self,
        wait: Wait,
        send: impl for<'a> Fn(
            &'a mut Connection,
        )
            -> futures_util::future::BoxFuture<'a, Result<tonic::Response<T>, Status>>,
    ) -> Result<T, Status> {
        let (each, outage) = match wait {
            Wait::Brief => (2 * BRIEFLY, BRIEFLY),
            Wait::Long(outage) => (LONG_POLL, outage),
        };
        let mut first_failure = None;
        let mut pause = PAUSE;
        loop {
            let connection = self
                .client
                .connection
                .get_or_try_init(|| self.connect(RetryOptions::no_retries()))
                .await;
            let answer = match connection.cloned() {
                Ok(mut connection) => timeout(each, send(&mut connection))
                    .await
                    .unwrap_or_else(|_| Err(Status::deadline_exceeded("it does not answer"))),
                Err(error) => Err(Status::unavailable(error.to_string())),
            };
            match answer {
                Err(status)
                    if is_passing(&status)
                        && first_failure.get_or_insert_with(Instant::now).elapsed() < outage =>
                {
                    sleep(pause.mul_f64(1.0 + fastrand::f64())).await;
                    // A server that is over its limits needs fewer requests. One that is away should be found again soon.
                    pause = if status.code() == Code::ResourceExhausted {
                        LONGEST_PAUSE.min(pause * 2)
                    } else {
                        PAUSE
                    };
                }
                answer => return answer.map(tonic::Response::into_inner),
            }
        }
    }

    /// A server that has just started knows of no worker yet, so it is given a moment.
    pub(crate) async fn has_worker(&self, queue: &str) -> Result<bool, Status> {
        let check = lock(&self.client.queues)
            .entry(queue.to_owned())
            .or_default()
            .clone();
        let start = Instant::now();
        loop {
            // One look serves all the calls that come at once. While the server is away, each finds that out for itself.
            let mut last = timeout(PAUSE, check.lock()).await.ok();
            let known = last.as_deref().copied().flatten();
            let is_there = match known.filter(|(at, was_there)| {
                at.elapsed()
                    < if *was_there {
                        WORKER_TRUSTED_FOR
                    } else {
                        PAUSE
                    }
            }) {
                Some((_, was_there)) => was_there,
                None => {
                    let is_there = self.is_polled(queue, TaskQueueType::Workflow).await?
                        || self.is_polled(queue, TaskQueueType::Activity).await?;
                    last.iter_mut()
                        .for_each(|last| **last = Some((Instant::now(), is_there)));
                    is_there
                }
            };
            drop(last);
            if is_there || start.elapsed() > BRIEFLY {
                return Ok(is_there);
            }
            sleep(PAUSE).await;
        }
    }

    async fn is_polled(&self, queue: &str, kind: TaskQueueType) -> Result<bool, Status> {
        let namespace = self.namespace();
        let task_queue = Some(TaskQueue::from(queue.to_owned()));
        let request = DescribeTaskQueueRequest {
            namespace,
            task_queue,
            task_queue_type: kind.into(),
            ..Default::default()
        };
        let described = self
            .ask(Wait::Brief, |server| {
                server.describe_task_queue(request.clone().into_request())
            })
            .await?;
        // The server forgets a worker after five minutes. Its times are of its own clock, so ours cannot judge them.
        Ok(!described.pollers.is_empty())
    }

    /// The model is told what follows for its call, and the application the cause too.
    pub(crate) fn failure(&self, consequence: &str, status: &Status) -> ToolError {
        let trouble = if status.code() == Code::ResourceExhausted {
            "is over its limits"
        } else if is_passing(status) {
            "cannot be reached"
        } else {
            "refuses the request"
        };
        let cause = format!(
            "{} ({:?}; Temporal at {}, namespace {})",
            status.message(),
            status.code(),
            self.address(),
            self.namespace()
        );
        ToolError::failed(format!(
            "The server that keeps tasks {trouble}. {consequence}"
        ))
        .with_source(cause)
    }
}

fn is_passing(status: &Status) -> bool {
    use Code::{
        Aborted, Cancelled, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown,
    };
    matches!(
        status.code(),
        Aborted
            | Cancelled
            | DeadlineExceeded
            | Internal
            | ResourceExhausted
            | Unavailable
            | Unknown
    )
}
