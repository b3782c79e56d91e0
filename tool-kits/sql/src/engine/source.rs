//! Where connections come from, and where the tables of files are put.

use std::collections::HashMap;
use std::path::PathBuf;

#[cfg(feature = "postgres-no-provider")]
use super::postgres;
use super::{Driver, Engine, sqlite};
use crate::Error;
use crate::cache::Cache;
use crate::files::{Plan, TableFacts};

pub(crate) enum Source {
    Sqlite(sqlite::Files),
    #[cfg(feature = "postgres-no-provider")]
    Postgres(Box<postgres::Server>),
    #[cfg(feature = "duckdb")]
    DuckDb(std::sync::Arc<super::duckdb::File>),
}

/// New tables for a file, or none, in place of its old ones.
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) version: String,
    pub(crate) old: Vec<String>,
    pub(crate) plans: Vec<Plan>,
}

impl Change {
    /// What is stored beside the tables, so that the file need not be read again.
    pub(super) fn facts_json(&self) -> Result<String, Error> {
        let facts: Vec<_> = self.plans.iter().map(|plan| &plan.facts).collect();
        serde_json::to_string(&facts).map_err(Error::of_connection)
    }
}

impl Source {
    pub(crate) fn engine(&self) -> Engine {
        match self {
            Self::Sqlite(_) => Engine::Sqlite,
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(_) => Engine::Postgres,
            #[cfg(feature = "duckdb")]
            Self::DuckDb(_) => Engine::DuckDb,
        }
    }

    pub(crate) fn has_uploads(&self) -> bool {
        matches!(self, Self::Sqlite(files) if files.has_uploads())
    }

    pub(super) async fn connect(&self) -> Result<Driver, Error> {
        Ok(match self {
            Self::Sqlite(files) => Driver::Sqlite(files.connect().await?),
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(server) => Driver::Postgres(server.connect().await?.into()),
            #[cfg(feature = "duckdb")]
            Self::DuckDb(file) => Driver::DuckDb(super::duckdb::Session(file.clone())),
        })
    }

    /// The same database, with the tables that the cache has of these versions of these files, and no others.
    pub(crate) async fn restored(
        &self,
        cache: Cache,
        versions: HashMap<PathBuf, String>,
    ) -> Result<(Self, HashMap<PathBuf, Vec<TableFacts>>), Error> {
        match self {
            Self::Sqlite(files) => files
                .restored(cache.folder, versions)
                .await
                .map(|(files, found)| (Self::Sqlite(files), found)),
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(server) => server
                .restored(cache, versions)
                .await
                .map(|(server, found)| (Self::Postgres(server), found)),
            #[cfg(feature = "duckdb")]
            Self::DuckDb(file) => Ok((Self::DuckDb(file.clone()), HashMap::new())),
        }
    }

    /// A query sees the old tables or the new.
    pub(crate) async fn apply(&self, change: Change) -> Result<(), Error> {
        match self {
            Self::Sqlite(files) => files.apply(change).await,
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(server) => server.apply(change).await,
            #[cfg(feature = "duckdb")]
            Self::DuckDb(file) => file.apply(change).await,
        }
    }

    /// Makes tables of the database's own, all or none.
    pub(crate) async fn import(&self, plans: Vec<Plan>) -> Result<(), Error> {
        match self {
            Self::Sqlite(files) => files.import(plans).await,
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(server) => server.import(plans).await,
            #[cfg(feature = "duckdb")]
            Self::DuckDb(_) => Err(super::duckdb::is_only_read()),
        }
    }

    /// Whether the database may have lost a file's tables, and [`lost_files`](Self::lost_files) should be asked.
    pub(crate) fn is_due_for_check(&self) -> bool {
        match self {
            Self::Sqlite(_) => false,
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(server) => server.is_due_for_renewal(),
            #[cfg(feature = "duckdb")]
            Self::DuckDb(_) => false,
        }
    }

    pub(crate) async fn lost_files(&self) -> Result<Vec<PathBuf>, Error> {
        match self {
            Self::Sqlite(_) => Ok(Vec::new()),
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(server) => server.renew().await,
            #[cfg(feature = "duckdb")]
            Self::DuckDb(_) => Ok(Vec::new()),
        }
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Sqlite(files) => files.close(),
            #[cfg(feature = "postgres-no-provider")]
            Self::Postgres(server) => server.close().await,
            #[cfg(feature = "duckdb")]
            Self::DuckDb(file) => file.close(),
        }
    }
}
