mod approval;
mod call;
mod handler;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "http")]
mod listener;
mod sessions;
mod stdio;

use std::fmt;
use std::sync::Arc;

use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use tokio::sync::watch;
use toolwright::{Caller, Registry};

#[cfg(feature = "http")]
pub use self::http::{HttpBody, HttpService};
#[cfg(feature = "http")]
pub use listener::HttpListener;

/// An MCP server for a registry, for every revision of the protocol from 2024-11-05 to 2026-07-28.
///
/// Clones share the registry, so [`replace_registry`](Self::replace_registry) on one reaches all.
#[derive(Clone)]
#[must_use]
pub struct Server {
    registry: watch::Sender<Registry>,
    info: Arc<ServerConfig>,
    caller: Option<Caller>,
    #[cfg(feature = "http")]
    access: http::Access,
}

impl Server {
    /// A server of these tools.
    pub fn new(registry: Registry) -> Self {
        // The resources are the caller's artifacts. There are no prompts, but clients ask for them regardless.
        let mut info = ServerConfig::new(
            ServerCapabilities::builder()
                .enable_prompts()
                .enable_resources()
                .enable_tools()
                .enable_tool_list_changed()
                .build(),
        );
        info.server_info = Implementation::new("toolwright", env!("CARGO_PKG_VERSION"));
        Self {
            registry: watch::Sender::new(registry),
            info: Arc::new(info),
            caller: None,
            #[cfg(feature = "http")]
            access: http::Access::default(),
        }
    }

    /// Sets the name and version that clients show.
    pub fn with_name(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.info).server_info = Implementation::new(name, version);
        self
    }

    /// Tells clients' models how the tools are meant to be used.
    pub fn with_instructions(mut self, instructions: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.info).instructions = Some(instructions.into());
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
