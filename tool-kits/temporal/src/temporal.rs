//! Where Temporal is, and how tasks are given to it.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use temporalio_client::Connection;
use temporalio_client::envconfig::{ClientConfigProfile, DataSource};
use temporalio_common::envconfig::{ClientConfigTLS, load_client_config_profile};
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::{Error, ErrorKind};

/// An [`Executor`](toolwright::Executor), and the start of a [`Worker`](crate::Worker). It connects when it is
/// first used, so a server that is down stops no other tool.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_temporal::Temporal;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = Registry::builder().discover().executor(Temporal::from_env()?).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Temporal {
    pub(crate) profile: ClientConfigProfile,
    pub(crate) queue: String,
    pub(crate) wait_limit: Duration,
    pub(crate) heartbeat_timeout: Duration,
    pub(crate) client: Arc<SharedClient>,
}

impl Temporal {
    /// The server at this `host:port`, whatever the environment says.
    pub fn new(address: impl Into<String>) -> Self {
        Self::of(ClientConfigProfile::default()).with_address(address)
    }

    /// The server that Temporal's usual settings name: `TEMPORAL_ADDRESS`, `TEMPORAL_NAMESPACE`, `TEMPORAL_API_KEY`,
    /// `TEMPORAL_TLS*`, and the profile in its `temporal.toml`. With none, it is `localhost:7233`.
    ///
    /// # Errors
    ///
    /// A setting is invalid, or a file that one names cannot be read.
    pub fn from_env() -> Result<Self, Error> {
        let profile = load_client_config_profile(Default::default(), None);
        // A parser's message would quote the line, which may hold a key.
        let first_line = |cause: &dyn fmt::Display| {
            cause
                .to_string()
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        profile.map(Self::of).map_err(|cause| {
            Error::new(
                ErrorKind::Settings,
                format!("Temporal's settings cannot be read: {}", first_line(&cause)),
            )
        })
    }

    fn of(profile: ClientConfigProfile) -> Self {
        let wait_limit = Duration::from_secs(600);
        let heartbeat_timeout = Duration::from_secs(15);
        Self {
            profile,
            queue: "toolwright".to_owned(),
            wait_limit,
            heartbeat_timeout,
            client: Arc::default(),
        }
    }

    /// Sets the server's `host:port`.
    pub fn with_address(self, address: impl Into<String>) -> Self {
        self.reaching(|profile| profile.address = Some(address.into()))
    }

    /// Sets the namespace. The default is `default`.
    pub fn with_namespace(self, namespace: impl Into<String>) -> Self {
        self.reaching(|profile| profile.namespace = Some(namespace.into()))
    }

    /// Sends this API key, over TLS unless that is [switched off](Tls::off).
    pub fn with_api_key(self, key: impl Into<String>) -> Self {
        self.reaching(|profile| profile.api_key = Some(key.into()))
    }

    /// Sets all that is about TLS.
    pub fn with_tls(self, tls: Tls) -> Self {
        self.reaching(|profile| profile.tls = Some(tls.0))
    }

    /// Sets the queue of the tasks that name none, which is also the one that a worker serves. The default is `toolwright`.
    pub fn with_queue(self, name: impl Into<String>) -> Self {
        Self {
            queue: name.into(),
            ..self
        }
    }

    /// Sets how long an accepted task waits for a free worker, and its caller for a server that has gone away. The
    /// default is 10 minutes.
    pub fn with_wait_limit(self, wait_limit: Duration) -> Self {
        Self {
            wait_limit: wait_limit.max(Duration::from_secs(1)),
            ..self
        }
    }

    /// Sets how long a worker may be silent before it counts as dead. The default is 15 seconds, and the least is 2.
    ///
    /// A long task sends a heartbeat every four fifths of this, so its progress and its cancellation can take as long.
    pub fn with_heartbeat_timeout(self, timeout: Duration) -> Self {
        Self {
            heartbeat_timeout: timeout.max(Duration::from_secs(2)),
            ..self
        }
    }

    /// A clone may be connected already, and keeps that connection to itself.
    fn reaching(mut self, change: impl FnOnce(&mut ClientConfigProfile)) -> Self {
        change(&mut self.profile);
        Self {
            client: Arc::default(),
            ..self
        }
    }

    pub(crate) fn namespace(&self) -> String {
        self.profile
            .namespace
            .clone()
            .unwrap_or_else(|| "default".to_owned())
    }

    /// Without any user or password.
    pub(crate) fn address(&self) -> &str {
        self.profile
            .address
            .as_deref()
            .and_then(|address| address.rsplit('@').next())
            .unwrap_or("localhost:7233")
    }
}

/// The key stays out.
impl fmt::Debug for Temporal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Temporal")
            .field("address", &self.address())
            .field("namespace", &self.namespace())
            .field("queue", &self.queue)
            .finish_non_exhaustive()
    }
}

/// How the connection is secured. Every file is PEM.
#[derive(Clone, Default)]
#[must_use]
pub struct Tls(ClientConfigTLS);

impl Tls {
    /// TLS, verified against the system's certificates.
    pub fn new() -> Self {
        Self::default()
    }

    /// No TLS, even with an API key.
    pub fn off() -> Self {
        let mut tls = Self::new();
        tls.0.disabled = Some(true);
        tls
    }

    /// Verifies the server against this authority instead.
    pub fn with_server_ca(mut self, path: impl AsRef<Path>) -> Self {
        self.0.server_ca_cert = Some(file(path));
        self
    }

    /// Expects this name in the server's certificate, and not its address.
    pub fn with_server_name(mut self, name: impl Into<String>) -> Self {
        self.0.server_name = Some(name.into());
        self
    }

    /// Shows the server this certificate, for mutual TLS.
    pub fn with_client_cert(mut self, cert: impl AsRef<Path>, key: impl AsRef<Path>) -> Self {
        (self.0.client_cert, self.0.client_key) = (Some(file(cert)), Some(file(key)));
        self
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}

fn file(path: impl AsRef<Path>) -> DataSource {
    DataSource::Path(path.as_ref().to_string_lossy().into_owned())
}

/// When a queue was last asked about, and whether it had a worker.
type WorkerCheck = Arc<tokio::sync::Mutex<Option<(Instant, bool)>>>;

#[derive(Default)]
pub(crate) struct SharedClient {
    pub(crate) connection: OnceCell<Connection>,
    pub(crate) queues: Mutex<HashMap<String, WorkerCheck>>,
}
