mod approval;
mod board;
mod call;
mod catalog;
mod completion;
mod context;
mod forms;
#[cfg(feature = "http")]
mod http;
mod jobs;
mod lifecycle;
mod message;
mod news;
mod prompts;
mod quota;
mod resources;
mod run;
mod service;
mod sessions;
mod stdio;
mod tasks;
mod template;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

use toolwright::{Caller, Registry};

#[cfg(feature = "oauth")]
pub use self::http::ResourceServer;
#[cfg(feature = "http")]
pub use self::http::{HttpBody, HttpListener, HttpService};
use crate::lock;
use lifecycle::{Lifecycle, Phase};

/// A proxy may have sent a request just before the port closed, and cannot know that it was not run.
const LINGER: Duration = Duration::from_millis(250);

/// An MCP server for a registry, for every revision of the protocol from 2024-11-05 to 2026-07-28.
///
/// Clones share the registry, so [`replace_registry`](Self::replace_registry) on one reaches all.
///
/// ```no_run
/// use toolwright::{Caller, Registry};
/// use toolwright_mcp::Server;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let server = Server::new(Registry::discover()?).with_token(std::env::var("CLERK_TOKEN")?, Caller::new("clerk"));
/// server.bind("127.0.0.1:8000").await?.serve().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Server {
    registry: watch::Sender<Registry>,
    changed_resources: broadcast::Sender<Arc<str>>,
    /// One for each way that it is served. `None` once it has been shut down.
    lifecycles: Arc<Mutex<Option<Vec<Weak<Lifecycle>>>>>,
    settings: Arc<Settings>,
    caller: Option<Caller>,
    #[cfg(feature = "http")]
    access: http::Access,
}

#[derive(Clone)]
struct Settings {
    identity: Value,
    instructions: Option<String>,
    grace: Duration,
    task_after: Duration,
    task_only: HashSet<String>,
}

impl Server {
    /// A server of these tools, prompts and resources.
    pub fn new(registry: Registry) -> Self {
        let settings = Settings {
            identity: json!({"name": "toolwright", "version": env!("CARGO_PKG_VERSION")}),
            instructions: None,
            grace: Duration::from_secs(25),
            task_after: Duration::from_secs(20),
            task_only: HashSet::new(),
        };
        Self {
            registry: watch::Sender::new(registry),
            changed_resources: broadcast::Sender::new(256),
            lifecycles: Arc::new(Mutex::new(Some(Vec::new()))),
            settings: Arc::new(settings),
            caller: None,
            #[cfg(feature = "http")]
            access: http::Access::default(),
        }
    }

    /// Sets the name and version that clients show.
    pub fn with_name(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.settings).identity =
            json!({"name": name.into(), "version": version.into()});
        self
    }

    /// Tells clients' models how the tools are meant to be used.
    pub fn with_instructions(mut self, instructions: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.settings).instructions = Some(instructions.into());
        self
    }

    /// Acts for this caller, and not for `local`, over stdio and for HTTP requests without a token.
    ///
    /// With this set, an [`http_service`](Self::http_service) takes such requests too, unless it has tokens.
    pub fn with_caller(self, caller: Caller) -> Self {
        Self {
            caller: Some(caller),
            ..self
        }
    }

    /// Sets how long [`shutdown`](Self::shutdown) waits for running calls. The default is 25 seconds.
    pub fn with_grace(mut self, grace: Duration) -> Self {
        Arc::make_mut(&mut self.settings).grace = grace;
        self
    }

    /// Sets how long a call runs before it becomes a task, for a client that has MCP's tasks. The default is 20 seconds.
    pub fn with_task_after(mut self, wait: Duration) -> Self {
        Arc::make_mut(&mut self.settings).task_after = wait;
        self
    }

    /// Refuses this tool to a client without MCP's tasks, which would give up long before the result.
    pub fn with_task_only(mut self, tool: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.settings)
            .task_only
            .insert(tool.into());
        self
    }

    /// Tells this process's clients that have subscribed to the resource at this URI to read it again.
    pub fn resource_changed(&self, uri: &str) {
        drop(self.changed_resources.send(uri.into()));
    }

    /// Stops this server and its clones. It ends their open streams, takes no more calls, and waits for those that are running.
    ///
    /// Calls that outlast the [grace period](Self::with_grace) are cancelled, and answered so. Whatever serves it then returns.
    pub async fn shutdown(&self) {
        let all = lock(&self.lifecycles).take().unwrap_or_default();
        let grace = self.settings.grace;
        // In tasks of their own, they stop even if this future is dropped.
        let mut stopping = Vec::new();
        for lifecycle in all.iter().filter_map(Weak::upgrade) {
            tracing::info!(target: "toolwright", "stopping, with {} requests open", lifecycle.running_calls());
            lifecycle.enter(Phase::Leaving);
            stopping.push(tokio::spawn(async move {
                tokio::time::sleep(LINGER).await;
                lifecycle.drain(Phase::Draining, grace).await;
            }));
        }
        for task in stopping {
            drop(task.await);
        }
    }

    /// The registry that it serves now.
    pub fn registry(&self) -> Registry {
        self.registry.borrow().clone()
    }

    /// Serves this registry from now on, and tells clients that the list has changed. Calls that are
    /// running go on, and sessions keep their context.
    pub fn replace_registry(&self, registry: Registry) {
        self.registry.send_replace(registry);
    }

    /// Room for the largest arguments that the registry takes, however a client escapes them.
    fn most_message_bytes(&self) -> usize {
        self.registry
            .borrow()
            .limits()
            .argument_bytes()
            .saturating_mul(3)
            .saturating_add(64 << 10)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("registry", &*self.registry.borrow())
            .finish_non_exhaustive()
    }
}
