use std::fmt;
use std::sync::{Arc, Mutex};

use tokio::task::JoinSet;
use toolwright::{Registry, Session};
use toolwright_common::lock;

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::reload::{Reload, Version, needing_restart};
use crate::{Config, Event};

/// A folder and the tools of your own program, as a registry that follows the folder's files. Clones are the same project.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_project::Project;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let project = Project::builder("support").registry(Registry::discover()?).open().await?;
/// let outcome = project.session("local")?.call("table_lookup", r#"{"query": "orders"}"#).await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Project(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) context: Context,
    /// As it was when the project was opened.
    opened: Config,
    state: Mutex<State>,
    /// Held through a reload. It has a configuration that was read and could not be loaded.
    pub(crate) reloading: tokio::sync::Mutex<Option<Config>>,
    followers: Mutex<Vec<Follower>>,
    /// The tasks that watch the files and prune the store, which end when this is dropped.
    pub(crate) background: Mutex<JoinSet<()>>,
}

struct State {
    version: Arc<Version>,
    /// Why the last reload failed.
    failure: Option<Error>,
}

struct Follower {
    hand_over: Box<dyn Fn(Registry) + Send + Sync>,
    /// A server that follows the project must go on doing so when the application drops its own handle.
    _keeps_open: Project,
}

impl Project {
    pub(crate) fn new(context: Context, version: Version) -> Self {
        Self(Arc::new(Shared {
            context,
            opened: version.config.clone(),
            state: Mutex::new(State {
                version: Arc::new(version),
                failure: None,
            }),
            reloading: tokio::sync::Mutex::default(),
            followers: Mutex::default(),
            background: Mutex::default(),
        }))
    }

    /// The tools as they are now. A reload makes a new registry, so ask again for each request, or use
    /// [`on_change`](Self::on_change).
    pub fn registry(&self) -> Registry {
        lock(&self.0.state).version.registry.clone()
    }

    /// A new session over the current tools, for the caller of `[callers.ID]` or for `local`.
    ///
    /// # Errors
    ///
    /// There is no such caller.
    pub fn session(&self, caller_id: &str) -> Result<Session> {
        Ok(self
            .registry()
            .session_for(self.config().caller(caller_id)?))
    }

    /// The configuration as it was when the project was opened, with its callers and its agent.
    pub fn config(&self) -> &Config {
        &self.0.opened
    }

    /// The store that has the audit trail, unless it is switched off or your registry has a sink of its own.
    #[cfg(feature = "store")]
    pub fn store(&self) -> Option<&toolwright_store::Store> {
        self.0.context.store.as_ref()
    }

    /// What runs the Python tools. It is started, and Python is installed, if that has not happened yet.
    ///
    /// # Errors
    ///
    /// Python cannot be installed, or the sandbox does not start.
    #[cfg(all(feature = "lambda", target_os = "linux"))]
    pub async fn lambdas(&self) -> Result<toolwright_lambda::Lambdas> {
        let version = self.version();
        let lambdas = version
            .parts
            .tool_files
            .lambdas
            .get(&version.config, &self.0.context)
            .await;
        self.0.context.events.idle();
        lambdas
    }

    /// All that is wrong just now: what is left out, why the last reload failed, and which keys wait for a restart.
    pub fn problems(&self) -> Vec<Error> {
        let state = lock(&self.0.state);
        let mut problems = self.problems_of(&state.version);
        problems.extend(state.failure.clone());
        for stale in &state.version.stale {
            if !problems.iter().any(|known| known.says_same_as(stale)) {
                problems.push(stale.clone());
            }
        }
        problems
    }

    /// What loads and will not do what its author expects, such as a tool that writes where there is no `database`.
    pub fn warnings(&self) -> Vec<String> {
        #[cfg(feature = "lookup")]
        if self.version().config.keys.database.is_none()
            && crate::parts::tables::database_of(&self.0.context.own).is_none()
        {
            return crate::parts::tables::failing_writes(
                &self.registry(),
                &self.version().scan.tools,
            );
        }
        Vec::new()
    }

    /// Gives this function the registry now, and again after each reload. It should return quickly, and must not
    /// call `on_change` itself.
    ///
    /// From then on the project runs until it is [closed](Self::close), even if every handle to it is dropped.
    pub fn on_change(&self, hand_over: impl Fn(Registry) + Send + Sync + 'static) {
        let mut followers = lock(&self.0.followers);
        hand_over(self.registry());
        followers.push(Follower {
            hand_over: Box::new(hand_over),
            _keeps_open: self.clone(),
        });
    }

    /// Loads what has changed, without waiting for the watcher to notice. Rates, cached results and running calls are kept.
    ///
    /// # Errors
    ///
    /// Something could not be loaded. Its last good version is still served.
    pub async fn reload(&self) -> Result<()> {
        let project = self.clone();
        // On a task of its own, it is never dropped between changing a table and recording that.
        let reload = tokio::spawn(async move {
            let mut attempted = project.0.reloading.lock().await;
            let reload = project.version().reload(&project.0.context).await;
            project.0.context.events.idle();
            attempted.clone_from(&reload.attempted);
            project.publish(reload)
        });
        reload
            .await
            .map_err(|cause| Error::of(ErrorKind::Unavailable, cause))?
    }

    /// Stops following the files, ends the mounted servers and the sandboxes, and deletes temporary copies of data.
    pub async fn close(&self) {
        lock(&self.0.background).abort_all();
        lock(&self.0.followers).clear();
        self.version().parts.close().await;
    }

    pub(crate) fn version(&self) -> Arc<Version> {
        lock(&self.0.state).version.clone()
    }

    fn publish(&self, reload: Reload) -> Result<()> {
        let Reload {
            version, failure, ..
        } = reload;
        let events = &self.0.context.events;
        let previous = self.version();
        let had_failed = lock(&self.0.state).failure.is_some();
        let mut has_changed = false;
        if let Some(mut version) = version {
            has_changed =
                !version.is_same_as(&previous) || !version.parts.has_same_tools_as(&previous.parts);
            if !has_changed {
                version.registry = previous.registry.clone();
            }
            let registry = version.registry.clone();
            let known = self.problems_of(&previous);
            let mut problems = self.problems_of(&version);
            problems.retain(|problem| !known.iter().any(|known| known.says_same_as(problem)));
            // The first is told as the reload's failure.
            let stale = version.stale.iter().filter(|stale| {
                !previous
                    .stale
                    .iter()
                    .chain(&failure)
                    .any(|known| known.says_same_as(stale))
            });
            problems.extend(stale.cloned());
            lock(&self.0.state).version = Arc::new(version);
            for problem in problems {
                events.send(Event::Problem(problem));
            }
            if has_changed {
                for follower in lock(&self.0.followers).iter() {
                    (follower.hand_over)(registry.clone());
                }
            }
        }
        self.set_failure(failure.clone());
        match failure {
            Some(error) => Err(error),
            None => {
                if has_changed || had_failed {
                    events.send(Event::Reloaded);
                }
                Ok(())
            }
        }
    }

    pub(crate) fn set_failure(&self, failure: Option<Error>) {
        let known = std::mem::replace(&mut lock(&self.0.state).failure, failure.clone());
        if let Some(error) = failure
            && !known.is_some_and(|known| known.says_same_as(&error))
        {
            self.0.context.events.send(Event::ReloadFailed(error));
        }
    }

    fn problems_of(&self, version: &Version) -> Vec<Error> {
        let mut problems = version.problems.clone();
        problems.extend(needing_restart(self.config(), &version.config));
        problems
    }
}

impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Project")
            .field("config", self.config())
            .field("registry", &self.registry())
            .finish_non_exhaustive()
    }
}
