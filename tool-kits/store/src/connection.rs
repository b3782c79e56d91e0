//! A connection of the SQL kit, with the store's errors and without limits on what it reads.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toolwright_common::file::{folder_of, private_options};
use toolwright_common::location;
use toolwright_sql::{Engine, Statement, Value};

use crate::{Error, ErrorKind};

/// A server that does not sync its commits would make the durable mode a false promise.
const POSTGRES_BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) type Rows = Vec<Vec<Value>>;

/// It has no `Debug`, because it may hold a password.
#[derive(Clone)]
pub(crate) enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Location {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let wrong = |message| Error::new(ErrorKind::Location, message);
        match location::Location::parse(text).map_err(wrong)? {
            location::Location::Postgres(text) => Ok(Self::Postgres(text.to_owned())),
            location::Location::DuckDb(_) => Err(wrong(
                "a store needs SQLite or PostgreSQL, since DuckDB is only read",
            )),
            location::Location::Sqlite(path) if path == "" || path == ":memory:" => Err(wrong(
                "a store needs a file; without a store, a registry keeps artifacts and approvals in memory",
            )),
            // Connections are made anew after an error, and the program may have changed folder by then.
            location::Location::Sqlite(path) => std::path::absolute(path)
                .map(Self::Sqlite)
                .map_err(Error::of_database),
        }
    }

    pub(crate) async fn connect(&self) -> Result<Connection, Error> {
        let location = match self {
            Self::Sqlite(path) => {
                create_file(path).map_err(Error::of_database)?;
                format!("sqlite:{}", path.display())
            }
            Self::Postgres(text) => text.clone(),
        };
        let connection = toolwright_sql::Connection::open(&location).await;
        connection.map(Connection).map_err(Error::of_database)
    }

    /// Tells an SQLite file from another that has taken its place. It is `None` if there is no file.
    pub(crate) fn file_identity(&self) -> Option<u64> {
        let Self::Sqlite(path) = self else {
            return None;
        };
        let metadata = path.metadata().ok()?;
        #[cfg(unix)]
        return Some(std::os::unix::fs::MetadataExt::ino(&metadata));
        // Elsewhere, a file that is open cannot be replaced.
        #[cfg(not(unix))]
        Some(metadata.is_file().into())
    }

    /// For a message.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Sqlite(path) => path.display().to_string(),
            Self::Postgres(_) => "in PostgreSQL".to_owned(),
        }
    }
}

/// The file will hold every caller's arguments and results, so it is its owner's alone. An existing one is not
/// opened here: closing it would drop this process's locks on it.
fn create_file(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder_of(path))?;
    match private_options().write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

pub(crate) struct Connection(toolwright_sql::Connection);

impl Connection {
    pub(crate) fn is_sqlite(&self) -> bool {
        self.0.engine() == Engine::Sqlite
    }

    pub(crate) async fn script(&mut self, sql: &str) -> Result<(), Error> {
        self.0.execute_script(sql).await.map_err(Error::of_database)
    }

    /// In PostgreSQL, the settings hold for this transaction alone, since a pooler shares sessions with other programs.
    pub(crate) async fn begin(&mut self) -> Result<(), Error> {
        self.script(if self.is_sqlite() {
            "BEGIN IMMEDIATE"
        } else {
            POSTGRES_BEGIN
        })
        .await
    }

    /// Whoever waits for the answer has the timeout.
    pub(crate) async fn query(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Rows, Error> {
        let mut statement = Statement::new(sql)
            .with_row_limit(usize::MAX)
            .with_timeout(Duration::MAX);
        for parameter in parameters {
            statement = statement.bind(parameter);
        }
        let rows = self
            .0
            .execute(statement)
            .await
            .map_err(Error::of_database)?;
        Ok(rows.into_rows())
    }
}
