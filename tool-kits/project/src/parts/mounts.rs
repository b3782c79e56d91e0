//! The mounted servers, each followed for as long as the project is.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;
use toolwright::RegistryBuilder;
use toolwright_mcp::{Mount, Remote};

use super::Load;
use crate::config::keys::Mounted;
use crate::error::{ErrorKind, Result};

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

type Attempt = Arc<std::result::Result<Mount, toolwright_mcp::Error>>;

/// A server that is dropped from here ends once no running call has one of its tools.
#[derive(Clone, Default)]
pub(super) struct Mounts(BTreeMap<String, Server>);

#[derive(Clone)]
struct Server {
    entry: Mounted,
    prefix: String,
    /// What this version of the project serves.
    mount: Attempt,
    follower: Option<Arc<Follower>>,
}

struct Follower {
    latest: watch::Receiver<Attempt>,
    task: AbortHandle,
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Mounts {
    /// Starts all new and changed servers at once. One that fails is a problem.
    pub(super) async fn update(&mut self, load: &mut Load<'_>) -> Result<()> {
        let config = load.config;
        self.0
            .retain(|name, server| config.keys.mcp.get(name.as_str()) == Some(&server.entry));
        for server in self.0.values_mut().filter(|_| load.takes_new_lists) {
            if let Some(follower) = &server.follower {
                server.mount = follower.latest.borrow().clone();
            }
        }
        let mut starting = Vec::new();
        for (name, entry) in config
            .keys
            .mcp
            .iter()
            .filter(|(name, _)| !self.0.contains_key(name.get_ref()))
        {
            let remote = config.remote(name.get_ref())?;
            let prefix = entry.prefix.clone().unwrap_or_else(|| format!("{name}_"));
            let news = load.context.news.clone();
            starting.push(async move {
                let mount = Arc::new(remote.clone().mount(&prefix).await);
                let follower = news.map(|news| {
                    let (sender, latest) = watch::channel(mount.clone());
                    let task =
                        tokio::spawn(follow(remote, prefix.clone(), sender, news)).abort_handle();
                    Arc::new(Follower { latest, task })
                });
                (
                    name.to_string(),
                    Server {
                        entry: entry.clone(),
                        prefix,
                        mount,
                        follower,
                    },
                )
            });
        }
        if !starting.is_empty() {
            load.context.events.working("starting MCP servers", None);
            self.0.extend(join_all(starting).await);
        }
        for name in config.keys.mcp.keys() {
            match &*self.0[name.get_ref()].mount {
                Ok(mount) => load.problems.extend(
                    mount
                        .problems()
                        .iter()
                        .map(|problem| config.error(name.span(), problem)),
                ),
                Err(cause) => load.problems.push(config.error_of(
                    name.span(),
                    ErrorKind::Unavailable,
                    cause.clone(),
                )),
            }
        }
        Ok(())
    }

    pub(super) fn attach(&self, builder: RegistryBuilder) -> RegistryBuilder {
        let mounted = self
            .0
            .values()
            .filter_map(|server| server.mount.as_ref().as_ref().ok());
        builder.tools(mounted.cloned().flatten())
    }

    pub(super) fn absent_tools(&self) -> impl Iterator<Item = String> {
        let failed = self.0.values().filter(|server| server.mount.is_err());
        failed.map(|server| format!("{}*", server.prefix))
    }

    pub(super) fn has_same_tools_as(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self
                .0
                .values()
                .zip(other.0.values())
                .all(|(own, other)| Arc::ptr_eq(&own.mount, &other.mount))
    }

    /// Whether a server has another list than the one that is served.
    pub(super) fn has_news(&self) -> bool {
        self.0
            .values()
            .any(|server| !Arc::ptr_eq(&server.mount, &server.latest()))
    }

    pub(super) async fn close(&self) {
        let close = async |server: &Server| {
            if let Some(follower) = &server.follower {
                follower.task.abort();
            }
            if let Ok(mount) = &*server.latest() {
                mount.close().await;
            }
        };
        join_all(self.0.values().map(close)).await;
    }
}

impl Server {
    fn latest(&self) -> Attempt {
        self.follower.as_ref().map_or_else(
            || self.mount.clone(),
            |follower| follower.latest.borrow().clone(),
        )
    }
}

/// Mounts a server that was down once it is up, and again whenever its list changes.
async fn follow(remote: Remote, prefix: String, latest: watch::Sender<Attempt>, news: Arc<Notify>) {
    let mut wait = FIRST_WAIT;
    loop {
        let current = latest.borrow().clone();
        let next = match &*current {
            Ok(mount) => Ok(mount.changed().await),
            Err(known) => {
                tokio::time::sleep(wait).await;
                wait = LONGEST_WAIT.min(2 * wait);
                match remote.clone().mount(&prefix).await {
                    Err(error) if error.kind() == known.kind() => continue,
                    attempt => attempt,
                }
            }
        };
        latest.send_replace(Arc::new(next));
        news.notify_one();
    }
}
