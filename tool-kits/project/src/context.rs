//! What stays the same from one load of a project to the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use toolwright::{Progress, Registry};

use crate::Event;

/// What a project is opened for, which decides how much of it is loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// To list the tools. No store is opened, and data is loaded only where a tool's schema needs it.
    Describe,
    /// To find every problem. Metrics are tried against their tables, and no store is opened.
    Check,
    /// To make a few calls. No spare sandbox is kept, and files are not watched.
    Call,
    /// To serve calls for as long as the program runs.
    #[default]
    Serve,
    /// The same, while tools are written in the console. If the file has no `tools`, they are `tools/*`.
    Edit,
}

impl Mode {
    pub(crate) fn is_long_running(self) -> bool {
        matches!(self, Self::Serve | Self::Edit)
    }
}

pub(crate) struct Context {
    /// The program's own tools and settings, with the store and the executor.
    pub(crate) own: Registry,
    pub(crate) mode: Mode,
    /// The one tool that will be called, if that is known.
    #[cfg_attr(
        not(all(feature = "lambda", target_os = "linux")),
        expect(dead_code, reason = "only Python files are slow to load")
    )]
    pub(crate) only_tool: Option<String>,
    pub(crate) events: Events,
    /// Tells the watcher that a mounted server has changed, or a slow file has loaded. It is absent if the project is not followed.
    pub(crate) news: Option<Arc<tokio::sync::Notify>>,
    #[cfg(feature = "store")]
    pub(crate) store: Option<toolwright_store::Store>,
}

#[derive(Clone)]
pub(crate) struct Events {
    handler: Arc<dyn Fn(Event) + Send + Sync>,
    is_working: Arc<AtomicBool>,
}

impl Events {
    pub(crate) fn new(handler: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self {
            handler: Arc::new(handler),
            is_working: Arc::default(),
        }
    }

    pub(crate) fn send(&self, event: Event) {
        match &event {
            Event::Problem(problem) => tracing::warn!(target: "toolwright", "{problem}"),
            Event::ReloadFailed(error) => {
                tracing::warn!(target: "toolwright", "not reloaded, so the last good version is still served: {error}")
            }
            Event::Reloaded => tracing::info!(target: "toolwright", "reloaded"),
            Event::Working { .. } | Event::Idle => {}
        }
        (self.handler)(event);
    }

    pub(crate) fn working(&self, activity: impl Into<String>, progress: Option<Progress>) {
        self.is_working.store(true, Relaxed);
        self.send(Event::Working {
            activity: activity.into(),
            progress,
        });
    }

    pub(crate) fn idle(&self) {
        if self.is_working.swap(false, Relaxed) {
            self.send(Event::Idle);
        }
    }
}
