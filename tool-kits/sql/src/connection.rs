use std::fmt;
use std::time::Duration;

use toolwright_common::location::Location;

use crate::engine::{Driver, Mode, sqlite};
use crate::{Engine, Error, Rows, Statement};

/// One connection, for a program's own SQL, as the store has. SQL from a model belongs on a [`Database`](crate::Database).
///
/// Settings and transactions last from one statement to the next. Behind a pooler, only transactions do. A statement's
/// timeout and row limit hold, but no limit on bytes. One that is stopped closes the connection.
pub struct Connection {
    /// Absent while a statement runs, and for good once one has been stopped.
    driver: Option<Driver>,
    engine: Engine,
}

impl Connection {
    /// Takes the locations that [`Database::open`](crate::Database::open) takes, apart from DuckDB's.
    ///
    /// # Errors
    ///
    /// The location is invalid, or the database cannot be opened.
    pub async fn open(location: &str) -> Result<Self, Error> {
        let (driver, engine) = match Location::parse(location).map_err(Error::connection)? {
            Location::Sqlite(path) => {
                (Driver::Sqlite(sqlite::connect(path).await?), Engine::Sqlite)
            }
            #[cfg(feature = "postgres-no-provider")]
            Location::Postgres(text) => {
                let session = crate::engine::postgres::Server::new(text)?
                    .connect()
                    .await?;
                (Driver::Postgres(session.into()), Engine::Postgres)
            }
            #[cfg(not(feature = "postgres-no-provider"))]
            Location::Postgres(_) => return Err(crate::engine::postgres_is_missing()),
            Location::DuckDb(_) => {
                return Err(Error::connection(
                    "DuckDB is only read; open it as a `Database`",
                ));
            }
        };
        Ok(Self {
            driver: Some(driver),
            engine,
        })
    }

    /// Which database it is.
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// Runs one statement, which may write.
    ///
    /// # Errors
    ///
    /// The database cannot be reached or refuses the statement, or the statement times out.
    pub async fn execute(&mut self, statement: impl Into<Statement>) -> Result<Rows, Error> {
        let mut statement = statement.into();
        statement.byte_limit = usize::MAX;
        self.run(statement, Mode::Own).await
    }

    /// Runs any number of statements that have no parameters, for as long as they take.
    ///
    /// # Errors
    ///
    /// The database refuses a statement, or the connection fails.
    pub async fn execute_script(&mut self, sql: &str) -> Result<(), Error> {
        let script = Statement::new(sql).with_timeout(Duration::MAX);
        self.run(script, Mode::Script).await.map(drop)
    }

    async fn run(&mut self, statement: Statement, mode: Mode) -> Result<Rows, Error> {
        let closed = || Error::connection("the connection has been closed; open another");
        let driver = self.driver.take().ok_or_else(closed)?;
        let (driver, rows) = driver.run(statement, mode, false).await;
        self.driver = driver;
        rows
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("engine", &self.engine)
            .finish_non_exhaustive()
    }
}
