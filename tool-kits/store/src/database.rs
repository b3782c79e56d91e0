//! A worker's connection, which is made again after any error. Dropping it ends any transaction.

use std::sync::{Arc, OnceLock};

use toolwright::RateWindow;
use toolwright_sql::Value;

use crate::connection::{Connection, Location, Rows};
use crate::record_row::{self, Row};
use crate::{Error, ErrorKind, format, rates};

/// Anything but a record.
pub(crate) enum Work {
    Statement(String, Vec<Value>),
    CountRun(Vec<RateWindow>),
}

pub(crate) struct Database {
    location: Location,
    /// Of the SQLite file that the store first opened.
    file_identity: Arc<OnceLock<u64>>,
    connection: Option<Connection>,
}

impl Database {
    pub(crate) fn new(location: Location) -> Self {
        Self {
            location,
            file_identity: Arc::default(),
            connection: None,
        }
    }

    /// The same database, for a second connection.
    pub(crate) fn another(&self) -> Self {
        Self {
            location: self.location.clone(),
            file_identity: self.file_identity.clone(),
            connection: None,
        }
    }

    /// Put it back only after it has worked.
    async fn take_connection(&mut self) -> Result<Connection, Error> {
        // SQLite would go on writing to a file that has no name, and a new one would lack the idempotency keys.
        if self
            .file_identity
            .get()
            .is_some_and(|&opened| self.location.file_identity() != Some(opened))
        {
            let path = self.location.describe();
            let message = format!(
                "the store's file {path} was deleted or replaced; restart the program to use what is there now"
            );
            return Err(Error::new(ErrorKind::Database, message));
        }
        if let Some(connection) = self.connection.take() {
            return Ok(connection);
        }
        let connect = async {
            let mut connection = self.location.connect().await?;
            format::ensure(&mut connection).await.map(|()| connection)
        };
        let connection = connect.await.map_err(|error| {
            error.during(format!(
                "cannot open the store {}",
                self.location.describe()
            ))
        })?;
        if let Some(identity) = self.location.file_identity() {
            self.file_identity.get_or_init(|| identity);
        }
        Ok(connection)
    }

    pub(crate) async fn run(&mut self, work: Work) -> Result<Rows, Error> {
        // A statement may not be safe to send twice, so a stale connection is found out first.
        if let Some(connection) = &mut self.connection
            && !connection.is_sqlite()
            && connection.script("SELECT 1").await.is_err()
        {
            self.connection = None;
        }
        let mut connection = self.take_connection().await?;
        let rows = match work {
            Work::Statement(sql, parameters)
                if connection.is_sqlite() || sql.starts_with("SELECT") =>
            {
                connection.query(&sql, parameters).await?
            }
            Work::Statement(sql, parameters) => {
                connection.begin().await?;
                let rows = connection.query(&sql, parameters).await?;
                connection.script("COMMIT").await?;
                rows
            }
            Work::CountRun(windows) => rates::count_run(&mut connection, &windows).await?,
        };
        self.connection = Some(connection);
        Ok(rows)
    }

    /// Writing rows again is harmless, so a connection that went stale while idle gets a second try.
    pub(crate) async fn commit(&mut self, rows: &[&Row]) -> Result<(), Error> {
        if self.connection.is_some() && self.commit_once(rows).await.is_ok() {
            return Ok(());
        }
        self.commit_once(rows).await
    }

    /// For a row that may be the reason why a commit failed.
    pub(crate) async fn commit_alone(&mut self, row: &Row) -> Result<(), Error> {
        let Err(refusal) = self.commit_once(&[row]).await else {
            return Ok(());
        };
        let row = row.clone().with_ascii_body();
        if self.commit_once(&[&row]).await.is_ok() {
            return Ok(());
        }
        self.commit_once(&[&row.with_ascii_columns()])
            .await
            .map_err(|_| refusal)
    }

    pub(crate) async fn takes_records(&mut self) -> bool {
        let Ok(mut connection) = self.take_connection().await else {
            return false;
        };
        let takes_records = record_row::probe(&mut connection).await.is_ok();
        self.connection = takes_records.then_some(connection);
        takes_records
    }

    async fn commit_once(&mut self, rows: &[&Row]) -> Result<(), Error> {
        let mut connection = self.take_connection().await?;
        record_row::commit(&mut connection, rows).await?;
        self.connection = Some(connection);
        Ok(())
    }
}
