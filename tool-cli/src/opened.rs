//! The working directory's project, as a command sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use toolwright::{Registry, Session};
use toolwright_project::{ErrorKind, Event, Mode, Project};

use crate::failure::Result;
use crate::screen;

pub(crate) struct Opened {
    pub(crate) project: Project,
    /// For the caller of `--as`, over the tools that there were at the start.
    pub(crate) session: Session,
}

impl Opened {
    /// The problems at the start are left for the command to show. Later ones are printed as they come.
    pub(crate) async fn new(
        own: Registry,
        caller: &str,
        mode: Mode,
        watches: bool,
        only_tool: Option<&str>,
    ) -> Result<Self> {
        let is_open = Arc::new(AtomicBool::new(false));
        let shows_problems = is_open.clone();
        let show = move |event| show(&event, shows_problems.load(Relaxed));
        let mut builder = Project::builder(".")
            .registry(own)
            .mode(mode)
            .watch(watches)
            .on_event(show);
        if let Some(name) = only_tool {
            builder = builder.only_tool(name);
        }
        let project = builder.open().await?;
        is_open.store(true, Relaxed);
        let no_sandbox = project
            .problems()
            .into_iter()
            .find(|problem| problem.kind() == ErrorKind::Sandbox);
        let session = match no_sandbox {
            Some(problem) => Err(problem),
            None => project.session(caller),
        };
        match session {
            Ok(session) => Ok(Self { project, session }),
            Err(error) => {
                project.close().await;
                Err(error.into())
            }
        }
    }

    /// Ends the process without waiting for its threads, but not before its records and the servers that it started.
    pub(crate) async fn exit(&self, status: i32) -> ! {
        #[cfg(feature = "store")]
        if let Some(store) = self.project.store()
            && let Err(error) = store.flush().await
        {
            screen::remark(format!("warning: some calls are not recorded: {error}"));
        }
        self.project.close().await;
        #[cfg(feature = "otlp")]
        crate::otlp::stop().await;
        std::process::exit(status)
    }
}

fn show(event: &Event, shows_problems: bool) {
    match event {
        Event::Working {
            activity,
            progress: Some(progress),
            ..
        } => screen::show_progress(activity, progress),
        Event::Working { activity, .. } => screen::spin(activity),
        Event::Idle => screen::stop_spinner(),
        Event::Problem(_) if !shows_problems => {}
        _ if is_logged() => {}
        _ => screen::remark(event),
    }
}

/// Whether a project's events reach standard error without the command's help.
pub(crate) fn is_logged() -> bool {
    #[cfg(feature = "mcp")]
    if crate::log::is_written() {
        return true;
    }
    false
}
