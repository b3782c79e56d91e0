//! The drivers behind one interface.

#[cfg(feature = "duckdb")]
pub(crate) mod duckdb;
mod folder;
mod pool;
#[cfg(feature = "postgres-no-provider")]
pub(crate) mod postgres;
mod source;
pub(crate) mod sqlite;

use tokio::time::timeout;

use crate::{Error, ErrorKind, Rows, Statement};

pub(crate) use folder::Folder;
pub(crate) use pool::{Lease, Pool};
pub(crate) use source::{Change, Source};

/// Which database it is, for SQL that has to differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// SQLite.
    Sqlite,
    /// PostgreSQL.
    Postgres,
    /// DuckDB, which is only read.
    DuckDb,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Read,
    Write,
    /// A statement of the program's own, on a connection that never runs a `Read` or a `Write`.
    Own,
    /// Any number of statements, without parameters or rows.
    Script,
    Begin,
    /// `COMMIT` or `ROLLBACK`.
    End,
}

/// One open connection.
pub(crate) enum Driver {
    Sqlite(sqlite::Session),
    #[cfg(feature = "postgres-no-provider")]
    Postgres(Box<postgres::Session>),
    #[cfg(feature = "duckdb")]
    DuckDb(duckdb::Session),
}

impl Driver {
    /// Gives the connection back, unless it cannot be used again. `is_nested` says that it is in a transaction of ours.
    pub(crate) async fn run(
        self,
        statement: Statement,
        mode: Mode,
        is_nested: bool,
    ) -> (Option<Self>, Result<Rows, Error>) {
        let limit = statement.timeout;
        timeout(limit, self.run_to_end(statement, mode, is_nested))
            .await
            .unwrap_or_else(|_| {
                let message = format!("the statement was stopped after {limit:?}; make it do less");
                (None, Err(Error::new(ErrorKind::Timeout, message)))
            })
    }

    async fn run_to_end(
        self,
        statement: Statement,
        mode: Mode,
        is_nested: bool,
    ) -> (Option<Self>, Result<Rows, Error>) {
        match self {
            Self::Sqlite(connection) => {
                let (connection, rows) = sqlite::run(connection, statement, mode).await;
                // Some errors make SQLite roll back by itself, and what follows must not then be committed alone.
                let is_lost = |connection: &sqlite::Session| {
                    is_nested && mode != Mode::End && connection.is_autocommit()
                };
                (
                    connection
                        .filter(|connection| !is_lost(connection))
                        .map(Self::Sqlite),
                    rows,
                )
            }
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(mut session) => {
                let rows = session.run(&statement, mode, is_nested).await;
                (session.is_idle().then_some(Self::Postgres(session)), rows)
            }
            #[cfg(feature = "duckdb")]
            Self::DuckDb(session) => {
                let rows = session.run(statement, mode).await;
                (Some(Self::DuckDb(session)), rows)
            }
        }
    }
}

#[cfg(not(feature = "postgres-no-provider"))]
pub(crate) fn postgres_is_missing() -> Error {
    Error::connection("PostgreSQL needs the feature `postgres`")
}

#[cfg(not(feature = "duckdb"))]
pub(crate) fn duckdb_is_missing() -> Error {
    Error::connection(
        "DuckDB needs the feature `duckdb`; set DUCKDB_LIB_DIR to a folder with libduckdb, \
         and build or install again with `--features duckdb`",
    )
}
