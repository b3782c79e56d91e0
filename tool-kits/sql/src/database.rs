use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use toolwright_common::location::Location;
use toolwright_common::lock;

use crate::engine::{Mode, Pool, Source, sqlite};
use crate::loaded::Loaded;
use crate::{Engine, Error, ErrorKind, Rows, Statement, Table, Transaction, tokens};

const READS_STORE: &str = "SELECT 1 FROM pg_class c, pg_roles r
    WHERE c.relname IN ('toolwright_records', 'toolwright_artifacts', 'toolwright_approvals', 'toolwright_keys')
        AND pg_has_role(session_user, r.oid, 'MEMBER') AND has_any_column_privilege(r.oid, c.oid, 'SELECT') LIMIT 1";
const IS_SUPERUSER: &str = "SELECT 1 FROM pg_roles
    WHERE (rolsuper OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'))
        AND pg_has_role(session_user, oid, 'MEMBER') LIMIT 1";

/// A database, with the tables that were loaded from files beside its own. Clones share up to eight connections.
///
/// Dropping the future of a statement stops it in the database.
///
/// ```
/// use toolwright_sql::{Database, Statement};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let database = Database::temporary()?;
/// database.execute("CREATE TABLE stock (tins INTEGER)").await?;
/// database.execute(Statement::new("INSERT INTO stock VALUES ($1)").bind(12)).await?;
/// assert_eq!(database.query("SELECT tins FROM stock").await?.rows(), [[12.into()]]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Database {
    pub(crate) pool: Arc<Pool>,
    descriptions: Arc<Mutex<HashMap<String, String>>>,
    /// It is held while the tables of files change.
    pub(crate) changing: Arc<tokio::sync::Mutex<()>>,
    pub(crate) is_cached: bool,
    uploads: Arc<Mutex<Vec<Weak<Pool>>>>,
}

impl Database {
    /// The key under which a registry shares it: `#[tool(requires(database))] fn f(database: &Database)`.
    pub const KEY: &str = "database";

    /// Opens `sqlite:PATH`, a path alone, `duckdb:PATH`, `postgres://..`, or a libpq string such as `host=db user=app`.
    ///
    /// # Errors
    ///
    /// Fails if the database cannot be reached, or its feature is off. A file must exist, though SQLite's may be empty.
    pub async fn open(location: &str) -> Result<Self, Error> {
        let source = match Location::parse(location).map_err(Error::connection)? {
            Location::Sqlite(path) => Source::Sqlite(sqlite::Files::existing(path)?),
            #[cfg(feature = "postgres-no-provider")]
            Location::Postgres(text) => {
                Source::Postgres(crate::engine::postgres::Server::new(text)?)
            }
            #[cfg(not(feature = "postgres-no-provider"))]
            Location::Postgres(_) => return Err(crate::engine::postgres_is_missing()),
            #[cfg(feature = "duckdb")]
            Location::DuckDb(path) => Source::DuckDb(crate::engine::duckdb::File::existing(path)?),
            #[cfg(not(feature = "duckdb"))]
            Location::DuckDb(_) => return Err(crate::engine::duckdb_is_missing()),
        };
        let database = Self::over(source, Loaded::default());
        database.query("SELECT 1").await?;
        Ok(database)
    }

    /// An empty SQLite database, which is deleted when its last clone is dropped. Its tables from files can be written to.
    ///
    /// # Errors
    ///
    /// The temporary folder cannot be written to.
    pub fn temporary() -> Result<Self, Error> {
        Ok(Self::over(
            Source::Sqlite(sqlite::Files::temporary()?),
            Loaded::default(),
        ))
    }

    /// An SQLite database for tables from files alone. Every write is an error, since it would not last.
    ///
    /// # Errors
    ///
    /// The temporary folder cannot be written to.
    pub fn for_files() -> Result<Self, Error> {
        Ok(Self::over(
            Source::Sqlite(sqlite::Files::without_own_tables()?),
            Loaded::default(),
        ))
    }

    fn over(source: Source, loaded: Loaded) -> Self {
        Self {
            pool: Arc::new(Pool::new(source, loaded)),
            descriptions: Arc::default(),
            changing: Arc::default(),
            is_cached: false,
            uploads: Arc::default(),
        }
    }

    /// A handle whose loaded tables are its own, in the schema `uploads`, and that no other handle can see.
    ///
    /// Over SQLite it sees this database's tables too. Over PostgreSQL and DuckDB, whose connections cannot
    /// hide a table from each other, it is an SQLite database with its own tables alone.
    ///
    /// # Errors
    ///
    /// The temporary folder cannot be written to.
    pub fn for_uploads(&self) -> Result<Self, Error> {
        let (files, loaded) = match &self.pool.source {
            Source::Sqlite(files) => (
                files.with_uploads()?,
                Loaded::beside(self.pool.loaded.clone()),
            ),
            #[cfg(feature = "postgres-no-provider")]
            Source::Postgres(_) => (sqlite::Files::of_uploads_alone()?, Loaded::default()),
            #[cfg(feature = "duckdb")]
            Source::DuckDb(_) => (sqlite::Files::of_uploads_alone()?, Loaded::default()),
        };
        let handle = Self {
            descriptions: self.descriptions.clone(),
            ..Self::over(Source::Sqlite(files), loaded)
        };
        let mut uploads = lock(&self.uploads);
        uploads.retain(|pool| pool.strong_count() > 0);
        uploads.push(Arc::downgrade(&handle.pool));
        Ok(handle)
    }

    /// Which database it is.
    pub fn engine(&self) -> Engine {
        self.pool.source.engine()
    }

    /// Runs one statement that only reads. The database itself enforces that.
    ///
    /// # Errors
    ///
    /// The statement would write, is invalid or times out, or the database cannot be reached.
    pub async fn query(&self, statement: impl Into<Statement>) -> Result<Rows, Error> {
        self.run(statement.into(), Mode::Read).await
    }

    /// Runs one statement that may write, and commits it.
    ///
    /// # Errors
    ///
    /// The database cannot be reached or refuses the statement, or the statement times out.
    pub async fn execute(&self, statement: impl Into<Statement>) -> Result<Rows, Error> {
        self.run(statement.into(), Mode::Write).await
    }

    async fn run(&self, statement: Statement, mode: Mode) -> Result<Rows, Error> {
        if self.engine() != Engine::Postgres {
            return self.pool.run(statement, mode).await;
        }
        self.check_files_if_due().await?;
        let is_of_file = |table: &String| self.pool.loaded.own_table(table).is_some();
        match self.pool.run(statement.clone(), mode).await {
            Err(error) if error.is_stale_connection => self.pool.close_stale(),
            Err(error) if error.missing_table.as_ref().is_some_and(is_of_file) => {
                self.reload_lost_files().await?
            }
            ended => return ended,
        }
        self.pool.run(statement, mode).await
    }

    /// Starts a transaction.
    ///
    /// # Errors
    ///
    /// The database cannot be reached, or is DuckDB, which is only read.
    pub async fn begin(&self) -> Result<Transaction, Error> {
        self.check_files_if_due().await?;
        Transaction::begin(&self.pool, self.engine()).await
    }

    /// The tables and views that can be read, by name.
    ///
    /// # Errors
    ///
    /// The database cannot be reached.
    pub async fn tables(&self) -> Result<Vec<Table>, Error> {
        self.check_files_if_due().await?;
        let mut tables = crate::catalogue::assemble(self.pool.catalogue().await?);
        let descriptions = lock(&self.descriptions);
        for table in &mut tables {
            let facts = table.is_from_file().then(|| {
                self.pool
                    .loaded
                    .facts(table.schema().is_some(), table.name())
            });
            if let Some(facts) = facts.flatten() {
                table.add_facts(&facts);
            }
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

    /// Whether SQL names one of the tables that this [handle of uploads](Self::for_uploads) has, or could not load.
    pub fn is_named_in(&self, sql: &str) -> bool {
        let loaded = &self.pool.loaded;
        let is_own = |name: &String| {
            loaded.own_table(name).is_some() || loaded.own_failure_of(name).is_some()
        };
        tokens::names_in_schema(sql, sqlite::UPLOADS)
            .iter()
            .any(is_own)
    }

    /// Fails if statements here could read a store, which holds every caller's arguments and files. Ask before you run a tool's SQL.
    ///
    /// SQLite keeps each statement from a store's tables. In PostgreSQL, the role must have no right to them.
    ///
    /// # Errors
    ///
    /// The role can read a store's tables, or the database cannot be reached.
    pub async fn refuse_readable_store(&self) -> Result<(), Error> {
        let message = "the role of `database` can read the store, which holds every caller's arguments and files; \
give the store a database of its own, or a role whose tables this one cannot read";
        self.refuse_role(READS_STORE, message).await
    }

    /// Fails if PostgreSQL's role is or can become a superuser, or can use the server's files or programs.
    /// A read-only transaction does not hold such a role to reading.
    ///
    /// # Errors
    ///
    /// The role has such rights, or the database cannot be reached.
    pub async fn refuse_superuser(&self) -> Result<(), Error> {
        let message = "the role of `database` is a superuser or can use the server's files, which a read-only query does not prevent; \
connect as an ordinary role, or set `lookup.allow_superuser = true`";
        self.refuse_role(IS_SUPERUSER, message).await
    }

    async fn refuse_role(&self, finding: &str, message: &str) -> Result<(), Error> {
        if self.engine() == Engine::Postgres && !self.query(finding).await?.rows.is_empty() {
            return Err(Error::new(ErrorKind::Privileges, message));
        }
        Ok(())
    }

    /// Closes its connections, and deletes the temporary copies of data that it and its handles of uploads hold. No clone can be used after this.
    ///
    /// Dropping the last clone does the same. Call this before `std::process::exit`, which drops nothing.
    pub async fn close(&self) {
        let uploads: Vec<_> = lock(&self.uploads)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        for pool in uploads.iter().chain([&self.pool]) {
            pool.close().await;
        }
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
