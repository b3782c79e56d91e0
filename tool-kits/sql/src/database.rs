use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::engine::{Mode, Pool, Source, sqlite};
use crate::{Engine, Error, Rows, Statement, Table, TableFile, Transaction, files};

/// A database, with the tables that were loaded from files beside its own. Clones share up to eight connections.
///
/// Dropping the future of a statement stops it in the database.
#[derive(Clone)]
pub struct Database {
    pool: Arc<Pool>,
    descriptions: Arc<Mutex<HashMap<String, String>>>,
}

impl Database {
    /// The key under which a registry shares it: `#[tool(requires(database))] fn f(database: &Database)`.
    pub const KEY: &str = "database";

    /// Opens `sqlite:PATH`, a path alone, or `postgres://..`. An SQLite file must exist, though it may be empty.
    pub async fn open(location: &str) -> Result<Self, Error> {
        let source = match location.trim().split_once("://") {
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => {
                Source::Postgres(crate::engine::postgres::Server::new(location.trim())?)
            }
            #[cfg(not(feature = "postgres"))]
            Some(("postgres" | "postgresql", _)) => {
                return Err(Error::connection("PostgreSQL needs the feature `postgres`"));
            }
            Some(("sqlite", path)) => Source::Sqlite(sqlite::Files::existing(path)?),
            None if !location.contains("password=") => Source::Sqlite(sqlite::Files::existing(
                location.trim_start_matches("sqlite:"),
            )?),
            _ => {
                return Err(Error::connection(
                    "its location must be `sqlite:PATH` or `postgres://..`",
                ));
            }
        };
        let database = Self::over(source);
        database.query("SELECT 1").await?;
        Ok(database)
    }

    /// An empty SQLite database, which is deleted when its last clone is dropped.
    pub fn temporary() -> Result<Self, Error> {
        Ok(Self::over(Source::Sqlite(sqlite::Files::temporary()?)))
    }

    fn over(source: Source) -> Self {
        Self {
            pool: Arc::new(Pool::new(source)),
            descriptions: Arc::default(),
        }
    }

    /// A handle whose loaded tables are its own, in the schema `uploads`, and that no other handle can see.
    ///
    /// Over SQLite it sees this database's tables too. Over PostgreSQL, where one role's connections cannot
    /// hide a table from each other, it is an SQLite database with its own tables alone.
    pub fn for_uploads(&self) -> Result<Self, Error> {
        let files = match &self.pool.source {
            Source::Sqlite(files) => files.with_uploads(),
            #[cfg(feature = "postgres")]
            Source::Postgres(_) => sqlite::Files::temporary()?.with_uploads(),
        };
        Ok(Self {
            descriptions: self.descriptions.clone(),
            ..Self::over(Source::Sqlite(files?))
        })
    }

    /// Which database it is.
    pub fn engine(&self) -> Engine {
        if matches!(self.pool.source, Source::Sqlite(_)) {
            Engine::Sqlite
        } else {
            Engine::Postgres
        }
    }

    /// Runs one statement, which the database itself holds to reading.
    pub async fn query(&self, statement: impl Into<Statement>) -> Result<Rows, Error> {
        self.run(statement.into(), Mode::Read).await
    }

    /// Runs one statement that may write, and commits it.
    pub async fn execute(&self, statement: impl Into<Statement>) -> Result<Rows, Error> {
        self.run(statement.into(), Mode::Write).await
    }

    async fn run(&self, statement: Statement, mode: Mode) -> Result<Rows, Error> {
        self.pool
            .lease(statement.timeout)
            .await?
            .run(statement, mode)
            .await
    }

    /// Starts a transaction.
    pub async fn begin(&self) -> Result<Transaction, Error> {
        Transaction::begin(&self.pool, self.engine()).await
    }

    /// The tables and views that can be read, by name.
    pub async fn tables(&self) -> Result<Vec<Table>, Error> {
        let mut tables = crate::catalogue::assemble(self.pool.catalogue().await?);
        let descriptions = self
            .descriptions
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for table in &mut tables {
            let name = table
                .schema()
                .into_iter()
                .chain([table.name()])
                .collect::<Vec<_>>()
                .join(".");
            table.description = descriptions
                .get(&name.to_lowercase())
                .cloned()
                .or(table.description.take());
        }
        Ok(tables)
    }

    /// Says what a table holds, for [`tables`](Self::tables). Nothing is written to the database.
    pub fn describe(&self, table: &str, description: impl Into<String>) {
        self.descriptions
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(table.to_lowercase(), description.into());
    }

    /// Loads a file, and gives the names of its tables: one, or one for each sheet of a workbook.
    ///
    /// They live apart from the database's own, until the last clone is dropped. A name that is taken is an error.
    pub async fn load(&self, file: impl Into<TableFile>) -> Result<Vec<String>, Error> {
        let file = file.into();
        let plans = tokio::task::spawn_blocking({
            let file = file.clone();
            move || files::plan(&file)
        });
        let plans = plans
            .await
            .unwrap_or_else(|_| Err(file.error(None, "it is damaged, and cannot be read")))?;
        let tables = self.tables().await?;
        let is_private = self.pool.source.has_uploads();
        let rivals = || {
            tables
                .iter()
                .filter(|table| table.schema() == is_private.then_some(sqlite::UPLOADS))
        };
        if let Some(plan) = plans
            .iter()
            .find(|plan| rivals().any(|table| table.name().eq_ignore_ascii_case(&plan.name)))
        {
            let message = format!("there is a table `{}` already; rename the file", plan.name);
            return Err(file.error(None, message));
        }
        let names = plans.iter().map(|plan| plan.name.clone()).collect();
        for plan in plans {
            self.pool.source.load(plan).await?;
        }
        Ok(names)
    }
}

/// The location may hold a password.
impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database")
            .field("engine", &self.engine())
            .finish_non_exhaustive()
    }
}
