use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use serde_json::Value;
use toolwright::{Tool, ToolError};

pub(crate) const SECOND: Duration = Duration::from_secs(1);

/// Counts the runs of the tools that it makes.
#[derive(Clone, Default)]
pub(crate) struct Runs(Arc<AtomicU32>);

impl Runs {
    /// A tool that takes any arguments, needs a second, and gives the number of its run.
    pub(crate) fn tool(&self, name: &str) -> Tool {
        self.failing(name, 0, ToolError::failed(""))
    }

    /// The same, but its first runs give this error.
    pub(crate) fn failing(&self, name: &str, times: u32, error: ToolError) -> Tool {
        let runs = self.clone();
        Tool::from_fn(name, "Count.", move |_: Value, _| {
            let run = runs.0.fetch_add(1, SeqCst) + 1;
            let error = error.clone();
            async move {
                tokio::time::sleep(SECOND).await;
                if run <= times { Err(error) } else { Ok(run) }
            }
        })
    }

    pub(crate) fn count(&self) -> u32 {
        self.0.load(SeqCst)
    }
}

pub(crate) fn names<'a>(tools: impl IntoIterator<Item = &'a Tool>) -> Vec<&'a str> {
    tools.into_iter().map(|tool| tool.spec().name()).collect()
}
