//! The pool. A connection goes back into it only after a statement has ended, and outside a transaction.
//! Any other is closed, which stops its statement and rolls its transaction back.

#[cfg(feature = "postgres")]
pub(crate) mod postgres;
pub(crate) mod sqlite;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::files::Plan;
use crate::{Error, ErrorKind, Rows, Statement};

const MOST_CONNECTIONS: usize = 8;

/// Which database it is, for SQL that has to differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// SQLite.
    Sqlite,
    /// PostgreSQL.
    Postgres,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Read,
    Write,
    /// `COMMIT` or `ROLLBACK`.
    End,
}

pub(crate) enum Source {
    Sqlite(sqlite::Files),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::Server>),
}

enum Connection {
    Sqlite(rusqlite::Connection),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::PooledClient>),
}

impl Source {
    pub(crate) fn has_uploads(&self) -> bool {
        matches!(self, Self::Sqlite(files) if files.has_uploads())
    }

    pub(crate) async fn load(&self, plan: Plan) -> Result<(), Error> {
        match self {
            Self::Sqlite(files) => files.load(plan).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(server) => server.load(plan).await,
        }
    }
}

pub(crate) struct Pool {
    /// Before the source, so that they are closed before its files are deleted.
    idle: Mutex<Vec<Connection>>,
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
                .map_err(Error::connection)?;
            let connection = match (self.take_idle(), &self.source) {
                (Some(connection), _) => connection,
                (None, Source::Sqlite(files)) => Connection::Sqlite(files.connect().await?),
                #[cfg(feature = "postgres")]
                (None, Source::Postgres(server)) => {
                    Connection::Postgres(server.connect().await?.into())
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

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        #[cfg(feature = "postgres")]
        idle.retain(
            |connection| !matches!(connection, Connection::Postgres(client) if client.is_closed()),
        );
        idle.pop()
    }

    /// The rows that [`assemble`](crate::catalogue::assemble) takes.
    pub(crate) async fn catalogue(self: &Arc<Self>) -> Result<Rows, Error> {
        match &self.source {
            Source::Sqlite(_) => sqlite::catalogue(self).await,
            #[cfg(feature = "postgres")]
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
    connection: Option<Connection>,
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
        let limit = statement.timeout;
        let is_nested = self.is_in_transaction;
        let running = async {
            match connection {
                Connection::Sqlite(connection) => {
                    let (connection, rows) = sqlite::run(connection, statement, mode).await;
                    // Some errors make SQLite roll back by itself, and what follows must not then be committed alone.
                    let is_lost = |connection: &rusqlite::Connection| {
                        is_nested && mode != Mode::End && connection.is_autocommit()
                    };
                    (
                        connection
                            .filter(|connection| !is_lost(connection))
                            .map(Connection::Sqlite),
                        rows,
                    )
                }
                #[cfg(feature = "postgres")]
                Connection::Postgres(mut client) => {
                    let rows = client.run(&statement, mode, is_nested).await;
                    (
                        client.is_idle().then_some(Connection::Postgres(client)),
                        rows,
                    )
                }
            }
        };
        let late = |_| {
            Error::new(
                ErrorKind::Timeout,
                format!("the statement was stopped after {limit:?}; make it do less"),
            )
        };
        let (connection, rows) = timeout(limit, running).await.map_err(late)?;
        self.connection = connection;
        rows
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let is_reusable = |connection: &Connection| match connection {
            Connection::Sqlite(connection) => connection.is_autocommit(),
            #[cfg(feature = "postgres")]
            Connection::Postgres(_) => !self.is_in_transaction,
        };
        self.pool
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(self.connection.take().filter(is_reusable));
    }
}
