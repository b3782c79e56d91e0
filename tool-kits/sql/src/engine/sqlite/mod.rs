//! SQLite. Tables from files are in databases of their own, attached to each connection.

mod access;
mod functions;
mod load;
mod session;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tokio::task::spawn_blocking;

use super::{Folder, Mode, Pool};
use crate::{Error, ErrorKind, Rows, Statement};
use access::Writable;
pub(crate) use session::Session;
pub(super) use session::run;

pub(crate) const UPLOADS: &str = "uploads";
const FILES: &str = "files";
pub(super) const OWN_TABLE_NAMES: &str =
    "SELECT name FROM main.sqlite_schema WHERE type IN ('table', 'view')";
const MOST_VALUE_BYTES: i32 = 64 << 20;
/// One row can hold 2,000 values of the largest size, and only this stops it. It holds for the whole process.
const MOST_HEAP_BYTES: i64 = 2 << 30;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_PREPARED: usize = 64;

#[derive(Clone)]
pub(crate) struct Files {
    /// Without one, the database has no tables of its own.
    main: Option<PathBuf>,
    /// Tables are loaded into the last.
    attached: Vec<Attached>,
    writable: Writable,
}

#[derive(Clone)]
struct Attached {
    schema: &'static str,
    folder: Arc<Folder>,
}

impl Attached {
    fn temporary(schema: &'static str) -> Result<Self, Error> {
        let attached = Self {
            schema,
            folder: Arc::new(Folder::temporary().map_err(Error::of_connection)?),
        };
        std::fs::write(attached.path(), "").map_err(Error::of_connection)?;
        Ok(attached)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join(self.schema)
    }
}

fn existing(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize().map_err(|cause| {
        let message = format!(
            "{}: {cause}; check the path, or make an empty file there",
            path.display()
        );
        Error::connection(message).with_source(cause)
    })
}

/// A connection to the file alone, with none of the limits that SQL from a model needs.
pub(crate) async fn connect(path: &Path) -> Result<Session, Error> {
    let path = existing(path)?;
    let connection = spawn_blocking(move || open(&path))
        .await
        .map_err(Error::of_connection)?
        .map_err(Error::of_connection)?;
    Ok(Session {
        connection,
        writable: Writable::Everything,
    })
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(MOST_PREPARED);
    Ok(connection)
}

impl Files {
    pub(crate) fn existing(path: &Path) -> Result<Self, Error> {
        Ok(Self {
            main: Some(existing(path)?),
            attached: vec![Attached::temporary(FILES)?],
            writable: Writable::OwnTables,
        })
    }

    pub(crate) fn temporary() -> Result<Self, Error> {
        let files = Attached::temporary(FILES)?;
        let main = files.folder.path().join("main");
        std::fs::write(&main, "").map_err(Error::of_connection)?;
        Ok(Self {
            main: Some(main),
            attached: vec![files],
            writable: Writable::Everything,
        })
    }

    pub(crate) fn without_own_tables() -> Result<Self, Error> {
        Ok(Self {
            main: None,
            attached: vec![Attached::temporary(FILES)?],
            writable: Writable::Nothing,
        })
    }

    #[cfg(any(feature = "postgres-no-provider", feature = "duckdb"))]
    pub(crate) fn of_uploads_alone() -> Result<Self, Error> {
        Ok(Self {
            main: None,
            attached: vec![Attached::temporary(UPLOADS)?],
            writable: Writable::Nothing,
        })
    }

    pub(crate) fn with_uploads(&self) -> Result<Self, Error> {
        Ok(Self {
            attached: vec![self.attached[0].clone(), Attached::temporary(UPLOADS)?],
            ..self.clone()
        })
    }

    pub(super) fn has_uploads(&self) -> bool {
        self.own().schema == UPLOADS
    }

    pub(crate) fn are_writable(&self) -> bool {
        self.writable == Writable::Everything
    }

    fn own(&self) -> &Attached {
        &self.attached[self.attached.len() - 1]
    }

    pub(super) fn close(&self) {
        self.own().folder.remove_if_temporary();
    }

    pub(super) async fn connect(&self) -> Result<Session, Error> {
        let files = self.clone();
        let connection = spawn_blocking(move || files.open())
            .await
            .map_err(Error::of_connection)?
            .map_err(Error::of_connection)?;
        Ok(Session {
            connection,
            writable: self.writable,
        })
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let connection = open(self.main.as_deref().unwrap_or(Path::new(":memory:")))?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        // Otherwise a misspelt "name" is read as that text.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        connection.pragma_update(None, "hard_heap_limit", MOST_HEAP_BYTES)?;
        functions::register(&connection)?;
        for attached in &self.attached {
            connection.execute(
                &format!("ATTACH ?1 AS {}", attached.schema),
                [attached.path().to_string_lossy()],
            )?;
            if attached.folder.is_temporary() {
                connection.pragma_update(Some(attached.schema), "synchronous", "OFF")?;
            }
        }
        Ok(connection)
    }
}

/// Dropping it stops the work on the other thread.
struct Stop(Arc<AtomicBool>);

impl Stop {
    fn new() -> (Self, Arc<AtomicBool>) {
        let flag = Arc::<AtomicBool>::default();
        (Self(flag.clone()), flag)
    }
}

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

fn failure(cause: rusqlite::Error) -> Error {
    use ErrorCode::{
        AuthorizationForStatementDenied, CannotOpen, DatabaseBusy, DiskFull, NotADatabase,
        ReadOnly, SystemIoFailure,
    };
    let mut error = match (cause.sqlite_error_code(), &cause) {
        (Some(AuthorizationForStatementDenied), _) => Error::read_only(),
        (Some(ReadOnly), _) => Error::new(
            ErrorKind::ReadOnly,
            "the database is read-only; check the permissions of its file and folder",
        ),
        (Some(DatabaseBusy | CannotOpen | NotADatabase | DiskFull | SystemIoFailure), _) => {
            Error::connection(&cause)
        }
        (_, rusqlite::Error::MultipleStatement) => Error::new(
            ErrorKind::Statement,
            "there is more than one statement; send one at a time",
        ),
        (_, rusqlite::Error::SqlInputError { msg, .. }) => Error::new(ErrorKind::Statement, msg),
        _ => Error::new(ErrorKind::Statement, &cause),
    };
    if let rusqlite::Error::SqlInputError { offset, .. } = &cause {
        error.position = usize::try_from(*offset).ok();
    }
    let message = error.to_string();
    let missing = message.strip_prefix("no such table: ");
    error.missing_table = missing
        .and_then(|name| name.rsplit('.').next())
        .map(str::to_owned);
    error.with_source(cause)
}

/// A view that names a table which is gone cannot be described, so each is asked about by itself.
pub(super) async fn catalogue(pool: &Arc<Pool>) -> Result<Rows, Error> {
    let names = r"SELECT schema, name FROM pragma_table_list
        WHERE type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name NOT LIKE 'toolwright\_%' ESCAPE '\'
        ORDER BY schema = 'uploads', name";
    let columns =
        "SELECT CASE $1 WHEN 'uploads' THEN $1 END, $2, NULL, $1 <> 'main', name, type, pk, NULL
        FROM pragma_table_xinfo($2, $1) WHERE hidden <> 1 ORDER BY cid";
    let names = Statement::new(names).with_row_limit(usize::MAX);
    let mut all = Rows::default();
    let mut lease = pool.lease(names.timeout).await?;
    for table in lease.run(names, Mode::Read).await?.rows {
        match lease
            .run(
                table
                    .into_iter()
                    .fold(Statement::new(columns), Statement::bind),
                Mode::Read,
            )
            .await
        {
            Err(error) if error.kind() == ErrorKind::Statement => {}
            described => all.rows.extend(described?.rows),
        }
    }
    Ok(all)
}
