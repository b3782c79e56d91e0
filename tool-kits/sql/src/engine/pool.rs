//! The pool. A connection goes back into it only after a statement has ended, and outside a transaction.
//! Any other is closed, which stops its statement and rolls its transaction back.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

#[cfg(feature = "postgres-no-provider")]
use super::postgres;
use super::{Driver, Mode, sqlite};
use crate::files::Plan;
use crate::{Error, ErrorKind, Rows, Statement};

const MOST_CONNECTIONS: usize = 8;

pub(crate) enum Source {
    Sqlite(sqlite::Files),
    #[cfg(feature = "postgres-no-provider")]
    Postgres(Box<postgres::Server>),
}

impl Source {
    pub(crate) fn has_uploads(&self) -> bool {
        matches!(self, Self::Sqlite(files) if files.has_uploads())
    }

    /// Makes the tables of `plans` and drops the loaded tables named in `old`, all at one moment.
    pub(crate) async fn replace(&self, old: Vec<String>, plans: Vec<Plan>) -> Result<(), Error> {
        match self {
            Self::Sqlite(files) => files.replace(old, plans).await,
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(server) => server.replace(old, plans).await,
        }
    }
}

pub(crate) struct Pool {
    /// Before the source, so that they are closed before its files are deleted.
    idle: Mutex<Vec<Driver>>,
    pub(crate) source: Source,
    slots: Arc<Semaphore>,
}

impl Pool {
    pub(crate) fn new(source: Source) -> Self {
        Self {
            source,
            idle: Mutex::default(),
            slots: Arc::new(Semaphore::new(MOST_CONNECTIONS)),
        }
    }

    pub(crate) async fn lease(self: &Arc<Self>, longest_wait: Duration) -> Result<Lease, Error> {
        let leasing = async {
            let slot = self
                .slots
                .clone()
                .acquire_owned()
                .await
                .map_err(Error::of_connection)?;
            let connection = match (self.take_idle(), &self.source) {
                (Some(connection), _) => connection,
                (None, Source::Sqlite(files)) => Driver::Sqlite(files.connect().await?),
                #[cfg(feature = "postgres-no-provider")]
                (None, Source::Postgres(server)) => {
                    Driver::Postgres(server.connect_with_files().await?.into())
                }
            };
            Ok(Lease {
                connection: Some(connection),
                is_in_transaction: false,
                pool: self.clone(),
                _slot: slot,
            })
        };
        timeout(longest_wait, leasing).await.map_err(|_| {
            Error::connection(format!("no connection was free within {longest_wait:?}"))
        })?
    }

    fn take_idle(&self) -> Option<Driver> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        #[cfg(feature = "postgres-no-provider")]
        idle.retain(
            |connection| !matches!(connection, Driver::Postgres(client) if client.is_closed()),
        );
        idle.pop()
    }

    /// The rows that [`assemble`](crate::catalogue::assemble) takes.
    pub(crate) async fn catalogue(self: &Arc<Self>) -> Result<Rows, Error> {
        match &self.source {
            Source::Sqlite(_) => sqlite::catalogue(self).await,
            #[cfg(feature = "postgres-no-provider")]
            Source::Postgres(server) => {
                let statement = server.catalogue();
                self.lease(statement.timeout)
                    .await?
                    .run(statement, Mode::Read)
                    .await
            }
        }
    }
}

pub(crate) struct Lease {
    /// Absent while a statement runs, and for good once one has been stopped.
    connection: Option<Driver>,
    pub(crate) is_in_transaction: bool,
    pool: Arc<Pool>,
    _slot: OwnedSemaphorePermit,
}

impl Lease {
    pub(crate) async fn run(&mut self, statement: Statement, mode: Mode) -> Result<Rows, Error> {
        let ended = || {
            Error::new(
                ErrorKind::Statement,
                "the transaction was rolled back, because a statement in it was stopped",
            )
        };
        let connection = self.connection.take().ok_or_else(ended)?;
        let (connection, rows) = connection
            .run(statement, mode, self.is_in_transaction)
            .await;
        self.connection = connection;
        rows
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let is_reusable = |connection: &Driver| match connection {
            Driver::Sqlite(connection) => connection.is_autocommit(),
            #[cfg(feature = "postgres-no-provider")]
            Driver::Postgres(_) => !self.is_in_transaction,
        };
        self.pool
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(self.connection.take().filter(is_reusable));
    }
}
