//! A running sandbox. Dropping it hangs up, on which its first process ends it from inside, with all that it holds.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::process::Child;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::timeout;

use super::usage::family;
use crate::execution::frames;

pub(super) const START_TIMEOUT: Duration = Duration::from_secs(120);
pub(super) const PARTING_TIME: Duration = Duration::from_secs(3);
const MOST_COMPLAINT_BYTES: u64 = 4_000;

/// Knows when the last sandbox is gone: each holds one of its receivers.
#[derive(Default)]
pub(crate) struct Tracker(watch::Sender<()>);

pub(crate) struct Process {
    pub(crate) input: Sender,
    pub(crate) output: BufReader<Receiver>,
    pub(crate) printed: Receiver,
    pub(crate) guard: ProcessGuard,
}

pub(crate) struct ProcessGuard(Option<Resources>);

/// The application's ends of a sandbox's standard input, output and error.
pub(super) struct Streams(Sender, Receiver, Receiver);

/// The process outside a sandbox that ends once all inside have.
enum Monitor {
    Child {
        child: Child,
        _bundle: Option<TempDir>,
    },
    /// It writes the worker's status to the pipe. `id` is `None` once it has ended, since another process may then get that.
    Forked { id: Option<u32>, status: Receiver },
}

struct Resources {
    monitor: Monitor,
    /// Its place among the executions is free only once it is gone.
    permit: Option<OwnedSemaphorePermit>,
    _tracked: watch::Receiver<()>,
}

impl Tracker {
    pub(crate) async fn all_gone(&self) {
        self.0.closed().await;
    }
}

impl Streams {
    /// With the sandbox's own ends.
    pub(super) fn new() -> io::Result<(Self, [OwnedFd; 3])> {
        let (their_input, input) = io::pipe()?;
        let (output, their_output) = io::pipe()?;
        let (printed, their_error) = io::pipe()?;
        let own = Self(
            Sender::from_owned_fd(input.into())?,
            Receiver::from_owned_fd(output.into())?,
            Receiver::from_owned_fd(printed.into())?,
        );
        Ok((
            own,
            [their_input.into(), their_output.into(), their_error.into()],
        ))
    }
}

impl Monitor {
    fn id(&self) -> Option<u32> {
        match self {
            Self::Child { child, .. } => child.id(),
            Self::Forked { id, .. } => *id,
        }
    }

    async fn wait(&mut self) -> Option<i32> {
        match self {
            Self::Child { child, .. } => child.wait().await.ok()?.code(),
            Self::Forked { id, status } => {
                let mut written = Vec::new();
                let _ = status.read_to_end(&mut written).await;
                *id = None;
                written.pop().map(i32::from)
            }
        }
    }
}

impl Process {
    pub(super) fn of_child(
        streams: Streams,
        child: Child,
        bundle: Option<TempDir>,
        tracker: &Tracker,
    ) -> Self {
        Self::new(
            streams,
            Monitor::Child {
                child,
                _bundle: bundle,
            },
            tracker,
        )
    }

    pub(super) fn of_fork(streams: Streams, id: u32, status: Receiver, tracker: &Tracker) -> Self {
        Self::new(
            streams,
            Monitor::Forked {
                id: Some(id),
                status,
            },
            tracker,
        )
    }

    fn new(Streams(input, output, printed): Streams, monitor: Monitor, tracker: &Tracker) -> Self {
        let resources = Resources {
            monitor,
            permit: None,
            _tracked: tracker.0.subscribe(),
        };
        Self {
            input,
            output: BufReader::new(output),
            printed,
            guard: ProcessGuard(Some(resources)),
        }
    }

    /// For one that has been given no code, and so has nothing to say.
    pub(crate) fn is_waiting(&self) -> bool {
        rustix::io::read(self.output.get_ref(), &mut [0]) == Err(rustix::io::Errno::AGAIN)
    }

    /// An error is what it said before it ended.
    pub(super) async fn wait_until_ready(&mut self) -> Result<(), String> {
        let is_ready = matches!(
            timeout(START_TIMEOUT, frames::read(&mut self.output, 0)).await,
            Ok(Ok(_))
        );
        let mut said = Vec::new();
        if is_ready {
            // What the packages warn of is not the code's.
            while rustix::io::read(&self.printed, &mut [0; 4096]).is_ok_and(|count| count > 0) {}
            return Ok(());
        }
        let _ = timeout(
            PARTING_TIME,
            (&mut self.printed)
                .take(MOST_COMPLAINT_BYTES)
                .read_to_end(&mut said),
        )
        .await;
        Err(if said.is_empty() {
            "it gave no reason".to_owned()
        } else {
            String::from_utf8_lossy(&said).into_owned()
        })
    }
}

impl ProcessGuard {
    pub(crate) fn id(&self) -> Option<u32> {
        self.0.as_ref()?.monitor.id()
    }

    pub(crate) fn hold(&mut self, permit: OwnedSemaphorePermit) {
        if let Some(resources) = &mut self.0 {
            resources.permit = Some(permit);
        }
    }

    /// The worker's status, or 128 more than the signal that ended it.
    pub(crate) async fn ended(&mut self) -> Option<i32> {
        self.0.as_mut()?.monitor.wait().await
    }
}

impl Drop for ProcessGuard {
    fn drop(&mut self) {
        let (Some(mut resources), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        runtime.spawn(async move {
            if timeout(PARTING_TIME, resources.monitor.wait())
                .await
                .is_err()
            {
                let members = resources.monitor.id().into_iter().flat_map(family).rev();
                for pid in members.filter_map(|id| Pid::from_raw(id.try_into().ok()?)) {
                    let _ = kill_process(pid, Signal::KILL);
                }
                let _ = resources.monitor.wait().await;
            }
            drop(resources);
        });
    }
}
