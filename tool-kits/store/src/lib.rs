//! Keeps a registry's audit trail, artifacts, pending approvals, idempotency keys and rates in a
//! database: an SQLite file, or PostgreSQL (the feature `postgres`) for several processes.
//!
//! ```
//! use toolwright::Registry;
//! use toolwright_store::{Filter, Store};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = std::env::temp_dir().join(format!("toolwright-doc-{}", std::process::id()));
//! # let path = folder.join("tools.db").display().to_string();
//! let store = Store::open(&path).await?;
//! let tools = store.attach(Registry::builder().discover()).build()?;
//! let _ = tools.call("no_such_tool", "{}").await;
//!
//! let page = store.history(&Filter::new().caller("local")).await?;
//! assert_eq!(page.records()[0].tool(), "no_such_tool");
//! # drop((store, tools)); std::fs::remove_dir_all(folder)?;
//! # Ok(()) }
//! ```

mod approvals;
mod artifacts;
mod column;
mod connection;
mod database;
mod error;
mod format;
mod history;
mod keys;
mod prune;
mod rates;
mod record_row;
mod trail;
mod worker;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use toolwright::RegistryBuilder;
use toolwright_sql::Value;

use connection::{Location, Rows};
use database::{Database, Work};
use worker::Worker;

pub use error::{Error, ErrorKind};
pub use history::{Filter, Page, Tally};

/// An open store. Clones share its connections, which close when the last is dropped.
///
/// It is durable unless made [`buffered`](Self::buffered): a tool runs only once its call is
/// committed, and a call returns only once its outcome is.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_store::Store;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let store = Store::open("sqlite:audit.db").await?;
/// let tools = store.attach(Registry::builder().discover()).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Store {
    /// All writes take turns on one connection, so that concurrent calls share a commit.
    writer: Arc<Worker>,
    reader: Arc<Worker>,
    /// How many keys and runs it has written.
    expiring_writes: Arc<AtomicUsize>,
    is_durable: bool,
    timeout: Duration,
}

impl Store {
    /// Opens the store at a file's path, `sqlite:PATH`, `postgres://..` or a libpq string such as
    /// `host=db user=app`, and sets up a new one.
    ///
    /// A store of an older format is migrated.
    ///
    /// # Errors
    ///
    /// The location is invalid or cannot be opened, or the store has a newer format, in which case it is left unchanged.
    pub async fn open(location: &str) -> Result<Self, Error> {
        let database = Database::new(Location::parse(location)?);
        let writer = Worker::start(database.another())?;
        let reader = Worker::start(database)?;
        let store = Self {
            writer: Arc::new(writer),
            reader: Arc::new(reader),
            expiring_writes: Arc::default(),
            is_durable: true,
            timeout: Duration::from_secs(10),
        };
        store
            .change("SELECT version FROM toolwright_format", [])
            .await?;
        Ok(store)
    }

    /// Lets calls go on without waiting for their records, which are written behind them.
    ///
    /// A crash loses the records still in the queue. [`flush`](Self::flush) before the program ends.
    #[must_use]
    pub fn buffered(self) -> Self {
        Self {
            is_durable: false,
            ..self
        }
    }

    /// Sets how long anything waits for the database. The default is 10 seconds.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Makes this the registry's audit sink, and its store for artifacts, approvals, idempotency keys and rates.
    pub fn attach(&self, builder: RegistryBuilder) -> RegistryBuilder {
        builder
            .audit(self.clone())
            .artifact_store(self.clone())
            .approval_store(self.clone())
            .key_store(self.clone())
            .rate_store(self.clone())
    }

    /// Runs one statement that writes, and gives the rows that it returns.
    async fn change(
        &self,
        sql: impl Into<String>,
        parameters: impl Into<Vec<Value>>,
    ) -> Result<Rows, Error> {
        self.writer
            .run(Work::Statement(sql.into(), parameters.into()), self.timeout)
            .await
    }

    async fn select(
        &self,
        sql: impl Into<String>,
        parameters: impl Into<Vec<Value>>,
    ) -> Result<Rows, Error> {
        self.reader
            .run(Work::Statement(sql.into(), parameters.into()), self.timeout)
            .await
    }
}

/// The location may hold a password.
impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("is_durable", &self.is_durable)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
