//! The pool. A connection goes back into it only after a statement has ended, and outside a transaction.
//! Any other is closed, which stops its statement and rolls its transaction back.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use toolwright_common::lock;

use super::{Driver, Mode, Source, sqlite};
use crate::loaded::Loaded;
use crate::{Error, ErrorKind, Rows, Statement, guard, tokens};

const MOST_CONNECTIONS: usize = 8;

pub(crate) struct Pool {
    /// Before the source, so that they are closed before its files are deleted.
    idle: Mutex<Vec<Driver>>,
    pub(crate) source: Source,
    pub(crate) loaded: Arc<Loaded>,
    slots: Arc<Semaphore>,
}

impl Pool {
    pub(crate) fn new(source: Source, loaded: Loaded) -> Self {
        Self {
            source,
            loaded: Arc::new(loaded),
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
            let connection = match self.take_idle() {
                Some(connection) => connection,
                None => self.source.connect().await?,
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
        let mut idle = lock(&self.idle);
        #[cfg(feature = "postgres-no-provider")]
        idle.retain(
            |connection| !matches!(connection, Driver::Postgres(client) if client.is_closed()),
        );
        idle.pop()
    }

    /// Closes the connections on which a statement might have to be tried again, as none in a transaction can.
    pub(crate) fn close_stale(&self) {
        #[cfg(feature = "postgres-no-provider")]
lock(&self.idle).retain(|connection| !matches!(connection, Driver::Postgres(session) if session.has_lost_statements()));
    }

    pub(crate) async fn close(&self) {
        self.slots.close();
        lock(&self.idle).clear();
        self.source.close().await;
    }

    pub(crate) async fn run(
        self: &Arc<Self>,
        statement: Statement,
        mode: Mode,
    ) -> Result<Rows, Error> {
        self.lease(statement.timeout)
            .await?
            .run(statement, mode)
            .await
    }

    /// The names that SQL finds without the tables of files.
    pub(crate) async fn own_table_names(self: &Arc<Self>) -> Result<Vec<String>, Error> {
        let sql = match &self.source {
            Source::Sqlite(_) => sqlite::OWN_TABLE_NAMES,
            #[cfg(feature = "postgres-no-provider")]
            Source::Postgres(_) => super::postgres::OWN_TABLE_NAMES,
            #[cfg(feature = "duckdb")]
            Source::DuckDb(_) => super::duckdb::OWN_TABLE_NAMES,
        };
        let rows = self
            .run(Statement::new(sql).with_row_limit(usize::MAX), Mode::Read)
            .await?;
        Ok(rows
            .rows
            .iter()
            .filter_map(|row| row[0].as_str())
            .map(str::to_owned)
            .collect())
    }

    /// The rows that [`assemble`](crate::catalogue::assemble) takes.
    pub(crate) async fn catalogue(self: &Arc<Self>) -> Result<Rows, Error> {
        match &self.source {
            Source::Sqlite(_) => sqlite::catalogue(self).await,
            #[cfg(feature = "postgres-no-provider")]
            Source::Postgres(server) => self.run(server.catalogue(), Mode::Read).await,
            #[cfg(feature = "duckdb")]
            Source::DuckDb(_) => self.run(super::duckdb::catalogue(), Mode::Read).await,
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
        let engine = self.pool.source.engine();
        if mode == Mode::Write {
            tokens::refuse_session_change(&statement.sql, engine, self.is_in_transaction)?;
        }
        guard::check(&statement, engine, &self.pool.loaded).await?;
        let ended = || {
            Error::new(
                ErrorKind::Statement,
                "the transaction was rolled back, because a statement in it was stopped",
            )
        };
        let connection = self.connection.take().ok_or_else(ended)?;
        let sql = statement.sql.clone();
        let (connection, rows) = connection
            .run(statement, mode, self.is_in_transaction)
            .await;
        self.connection = connection;
        rows.map_err(|mut error| {
            if let (None, Some(table)) = (error.position, &error.missing_table) {
                error.position = sql.find(table);
            }
            self.explained(error)
        })
    }

    /// Adds what the files show about a table that was not found.
    fn explained(&self, error: Error) -> Error {
        let loaded = &self.pool.loaded;
        let Some(table) = error
            .missing_table
            .as_deref()
            .filter(|table| loaded.own_table(table).is_none())
        else {
            return error;
        };
        match (loaded.failure_of(table), loaded.sheets_of(table)) {
            (Some(failure), _) => failure,
            (_, Some(sheets)) => Error::new(
                error.kind(),
                format!(
                    "{error}; the workbook has a table for each sheet: {}",
                    sheets.join(", ")
                ),
            ),
            _ => error,
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let is_reusable = |connection: &Driver| match connection {
            Driver::Sqlite(connection) => connection.is_autocommit(),
            #[cfg(feature = "postgres-no-provider")]
            Driver::Postgres(_) => !self.is_in_transaction,
            #[cfg(feature = "duckdb")]
            Driver::DuckDb(_) => true,
        };
        lock(&self.pool.idle).extend(self.connection.take().filter(is_reusable));
    }
}
