use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use toolwright_common::location::Location;
use toolwright_common::lock;

use crate::engine::{Mode, Pool, Source, sqlite};
use crate::{Engine, Error, Rows, Statement, Table, TableFile, Transaction, files};

/// A database, with the tables that were loaded from files beside its own. Clones share up to eight connections.
///
/// Dropping the future of a statement stops it in the database.
#[derive(Clone)]
pub struct Database {
    pool: Arc<Pool>,
    descriptions: Arc<Mutex<HashMap<String, String>>>,
    /// The tables that each file gave. It is held while they change.
    loaded: Arc<tokio::sync::Mutex<HashMap<PathBuf, Vec<String>>>>,
}

impl Database {
    /// The key under which a registry shares it: `#[tool(requires(database))] fn f(database: &Database)`.
    pub const KEY: &str = "database";

    /// Opens `sqlite:PATH`, a path alone, `postgres://..`, or a libpq string such as `host=db user=app`.
    /// An SQLite file must exist, though it may be empty.
    pub async fn open(location: &str) -> Result<Self, Error> {
        let source = match Location::parse(location).map_err(Error::connection)? {
            Location::Sqlite(path) => Source::Sqlite(sqlite::Files::existing(path)?),
            #[cfg(feature = "postgres-no-provider")]
            Location::Postgres(text) => {
                Source::Postgres(crate::engine::postgres::Server::new(text)?)
            }
            #[cfg(not(feature = "postgres-no-provider"))]
            Location::Postgres(_) => return Err(crate::engine::postgres_is_missing()),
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
            loaded: Arc::default(),
        }
    }

    /// A handle whose loaded tables are its own, in the schema `uploads`, and that no other handle can see.
    ///
    /// Over SQLite it sees this database's tables too. Over PostgreSQL, where one role's connections cannot
    /// hide a table from each other, it is an SQLite database with its own tables alone.
    pub fn for_uploads(&self) -> Result<Self, Error> {
        let files = match &self.pool.source {
            Source::Sqlite(files) => files.with_uploads(),
            #[cfg(feature = "postgres-no-provider")]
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
        let descriptions = lock(&self.descriptions);
        for table in &mut tables {
            let name = table
                .schema()
                .into_iter()
                .chain([table.name()])
                .collect::<Vec<_>>()
                .join(".");
            table.description = descriptions
                .get(&name.to_lowercase())
                .filter(|text| !text.is_empty())
                .cloned()
                .or(table.description.take());
        }
        Ok(tables)
    }

    /// Says what a table holds, for [`tables`](Self::tables). Nothing is written to the database.
    /// An empty description takes an earlier one back.
    pub fn describe(&self, table: &str, description: impl Into<String>) {
        lock(&self.descriptions).insert(table.to_lowercase(), description.into());
    }

    /// Loads a file, and gives the names of its tables: one, or one for each sheet of a workbook.
    ///
    /// They live apart from the database's own, until the last clone is dropped. A name that is taken is an error.
    pub async fn load(&self, file: impl Into<TableFile>) -> Result<Vec<String>, Error> {
        let file = file.into();
        let mut loaded = self.loaded.lock().await;
        let names = self.replace_tables(&file, Vec::new()).await?;
        loaded
            .entry(file.path)
            .or_default()
            .extend_from_slice(&names);
        Ok(names)
    }

    /// Like [`load`](Self::load), in place of the tables that were loaded from the same path.
    ///
    /// A query sees the old tables or the new, and after an error the old ones stay.
    pub async fn reload(&self, file: impl Into<TableFile>) -> Result<Vec<String>, Error> {
        let file = file.into();
        let mut loaded = self.loaded.lock().await;
        let old = loaded.get(&file.path).cloned().unwrap_or_default();
        let names = self.replace_tables(&file, old).await?;
        loaded.insert(file.path, names.clone());
        Ok(names)
    }

    /// Drops the tables that were loaded from this path, if there are any.
    pub async fn unload(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let mut loaded = self.loaded.lock().await;
        if let Some(old) = loaded.get(path) {
            self.pool.source.replace(old.clone(), Vec::new()).await?;
            loaded.remove(path);
        }
        Ok(())
    }

    async fn replace_tables(
        &self,
        file: &TableFile,
        old: Vec<String>,
    ) -> Result<Vec<String>, Error> {
        let planning = tokio::task::spawn_blocking({
            let file = file.clone();
            move || files::plan(&file)
        });
        let damaged = |_| file.error(None, "it is damaged, and cannot be read");
        let plans = planning.await.map_err(damaged)??;
        let schema = self.pool.source.has_uploads().then_some(sqlite::UPLOADS);
        let mut others = self.tables().await?;
        others.retain(|table| {
            let is_replaced = table.is_from_file() && old.iter().any(|name| name == table.name());
            table.schema() == schema && !is_replaced
        });
        let names: Vec<_> = plans.iter().map(|plan| plan.name.clone()).collect();
        for name in &names {
            if others
                .iter()
                .any(|table| table.name().eq_ignore_ascii_case(name))
            {
                return Err(file.error(
                    None,
                    format!("there is a table `{name}` already; rename the file"),
                ));
            }
        }
        self.pool.source.replace(old, plans).await?;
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
