//! A running sandbox. Dropping it hangs up, on which its first process ends it from inside, with all that it holds.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::timeout;

use super::usage::family;
use crate::execution::frames;

const START_TIMEOUT: Duration = Duration::from_secs(120);
const PARTING_TIME: Duration = Duration::from_secs(3);
const MOST_COMPLAINT_BYTES: u64 = 4_000;

/// Knows when the last sandbox is gone: each holds one of its receivers.
#[derive(Default)]
pub(crate) struct Tracker(watch::Sender<()>);

pub(crate) struct Process {
    pub(crate) input: ChildStdin,
    pub(crate) output: BufReader<ChildStdout>,
    pub(crate) printed: ChildStderr,
    pub(crate) guard: ProcessGuard,
}

pub(crate) struct ProcessGuard(Option<Resources>);

struct Resources {
    child: Child,
    _bundle: Option<TempDir>,
    /// Its place among the executions is free only once it is gone.
    permit: Option<OwnedSemaphorePermit>,
    _tracked: watch::Receiver<()>,
}

impl Tracker {
    pub(crate) async fn all_gone(&self) {
        self.0.closed().await;
    }
}

impl Process {
    pub(super) fn new(mut child: Child, bundle: Option<TempDir>, tracker: &Tracker) -> Self {
        let (Some(input), Some(output), Some(printed)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("it was started with three pipes")
        };
        let resources = Resources {
            child,
            _bundle: bundle,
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

    /// An error is what it said before it ended.
    pub(super) async fn greet(&mut self, boot: &Value) -> Result<(), String> {
        let greeting = async {
            frames::write(&mut self.input, boot, &[]).await?;
            frames::read(&mut self.output, 0).await
        };
        let is_ready = matches!(timeout(START_TIMEOUT, greeting).await, Ok(Ok(_)));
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
        self.0.as_ref()?.child.id()
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.0
            .as_mut()
            .is_some_and(|resources| matches!(resources.child.try_wait(), Ok(None)))
    }

    pub(crate) fn hold(&mut self, permit: OwnedSemaphorePermit) {
        if let Some(resources) = &mut self.0 {
            resources.permit = Some(permit);
        }
    }

    /// The worker's status, or 128 more than the signal that ended it.
    pub(crate) async fn ended(&mut self) -> Option<i32> {
        self.0.as_mut()?.child.wait().await.ok()?.code()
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
            if timeout(PARTING_TIME, resources.child.wait()).await.is_err() {
                let members = resources.child.id().into_iter().flat_map(family).rev();
                for pid in members.filter_map(|id| Pid::from_raw(id.try_into().ok()?)) {
                    let _ = kill_process(pid, Signal::KILL);
                }
                let _ = resources.child.wait().await;
            }
            drop(resources);
        });
    }
}
