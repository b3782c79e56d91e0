//! SQLite. Tables from files are in temporary databases of their own, attached to each connection.

mod functions;
mod load;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use super::{Mode, Pool};
use crate::{Error, ErrorKind, Rows, Statement, Value};

pub(crate) const UPLOADS: &str = "uploads";
const FILES: &str = "files";
const MOST_VALUE_BYTES: i32 = 64 << 20;
/// One row can hold 2,000 values of the largest size, and only this stops it. It holds for the whole process.
const MOST_HEAP_BYTES: i64 = 2 << 30;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_PREPARED: usize = 64;
const STEPS_BETWEEN_CHECKS: i32 = 5_000;
/// These only describe the database.
const READING_PRAGMAS: [&str; 6] = [
    "foreign_key_list",
    "index_info",
    "index_list",
    "table_info",
    "table_list",
    "table_xinfo",
];

#[derive(Clone)]
pub(crate) struct Files {
    main: PathBuf,
    /// Tables are loaded into the last.
    attached: Vec<(&'static str, Arc<TempDir>)>,
}

fn scratch(schema: &'static str) -> Result<(&'static str, Arc<TempDir>), Error> {
    let folder = TempDir::with_prefix("toolwright-").map_err(Error::of_connection)?;
    std::fs::write(folder.path().join(schema), "").map_err(Error::of_connection)?;
    Ok((schema, Arc::new(folder)))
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
pub(crate) async fn connect(path: &Path) -> Result<Connection, Error> {
    let path = existing(path)?;
    spawn_blocking(move || open(&path))
        .await
        .map_err(Error::of_connection)?
        .map_err(Error::of_connection)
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
            main: existing(path)?,
            attached: vec![scratch(FILES)?],
        })
    }

    pub(crate) fn temporary() -> Result<Self, Error> {
        let files = scratch(FILES)?;
        let main = files.1.path().join("main");
        std::fs::write(&main, "").map_err(Error::of_connection)?;
        Ok(Self {
            main,
            attached: vec![files],
        })
    }

    pub(crate) fn with_uploads(&self) -> Result<Self, Error> {
        Ok(Self {
            main: self.main.clone(),
            attached: vec![self.attached[0].clone(), scratch(UPLOADS)?],
        })
    }

    pub(super) fn has_uploads(&self) -> bool {
        self.attached.len() > 1
    }

    pub(super) async fn connect(&self) -> Result<Connection, Error> {
        let files = self.clone();
        spawn_blocking(move || files.open())
            .await
            .map_err(Error::of_connection)?
            .map_err(Error::of_connection)
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let connection = open(&self.main)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        // Otherwise a misspelt "name" is read as that text.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        connection.pragma_update(None, "hard_heap_limit", MOST_HEAP_BYTES)?;
        functions::register(&connection)?;
        for (schema, folder) in &self.attached {
            connection.execute(
                &format!("ATTACH ?1 AS {schema}"),
                [folder.path().join(schema).to_string_lossy()],
            )?;
            connection.pragma_update(Some(*schema), "synchronous", "OFF")?;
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

pub(super) async fn run(
    mut connection: Connection,
    statement: Statement,
    mode: Mode,
) -> (Option<Connection>, Result<Rows, Error>) {
    let (_stop, is_stopped) = Stop::new();
    let running = spawn_blocking(move || {
        let guarded = connection
            .progress_handler(STEPS_BETWEEN_CHECKS, Some(move || is_stopped.load(Relaxed)))
            .and_then(|()| match mode {
                // Setting an authorizer has every statement prepared again.
                Mode::Prepared | Mode::Script => Ok(()),
                _ => connection.authorizer((mode == Mode::Read).then_some(allow_reading)),
            });
        let rows = guarded
            .map_err(failure)
            .and_then(|()| execute(&connection, &statement, mode));
        (Some(connection), rows)
    });
    running
        .await
        .unwrap_or_else(|cause| (None, Err(Error::of_connection(cause))))
}

/// SQLite asks this about everything that a statement would do.
fn allow_reading(context: AuthContext<'_>) -> Authorization {
    match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => Authorization::Allow,
        AuthAction::Pragma { pragma_name, .. }
            if READING_PRAGMAS.contains(&&*pragma_name.to_lowercase()) =>
        {
            Authorization::Allow
        }
        _ => Authorization::Deny,
    }
}

fn execute(connection: &Connection, statement: &Statement, mode: Mode) -> Result<Rows, Error> {
    let sql = &statement.sql;
    match mode {
        Mode::Script => connection
            .execute_batch(sql)
            .map(|()| Rows::default())
            .map_err(failure),
        Mode::Prepared => {
            let mut prepared = connection.prepare_cached(sql).map_err(failure)?;
            step_through(connection, &mut prepared, statement, mode)
        }
        _ => {
            let mut prepared = connection.prepare(sql).map_err(failure)?;
            step_through(connection, &mut prepared, statement, mode)
        }
    }
}

fn step_through(
    connection: &Connection,
    prepared: &mut rusqlite::Statement<'_>,
    statement: &Statement,
    mode: Mode,
) -> Result<Rows, Error> {
    if mode == Mode::Read && (!prepared.readonly() || prepared.column_count() == 0) {
        return Err(Error::read_only());
    }
    // SQLite numbers `$2` by where it first stands, and not by its name.
    let number = |index| {
        prepared
            .parameter_name(index)
            .and_then(|name| name.get(1..)?.parse().ok())
            .unwrap_or(index)
    };
    let numbers: Vec<usize> = (1..=prepared.parameter_count()).map(number).collect();
    statement.check_parameters(numbers.iter().copied().max().unwrap_or(0))?;
    for (index, number) in numbers.into_iter().enumerate() {
        match &statement.parameters[number.max(1) - 1] {
            // These may be large, so they are not copied first.
            Value::Text(text) => prepared.raw_bind_parameter(index + 1, text),
            Value::Bytes(bytes) => prepared.raw_bind_parameter(index + 1, bytes),
            other => prepared.raw_bind_parameter(index + 1, parameter(other)),
        }
        .map_err(failure)?;
    }
    let is_boolean = |declared: Option<&str>| {
        declared.is_some_and(|name| name.to_lowercase().starts_with("bool"))
    };
    // Another connection may have changed the table. SQLite finds that out at the first step, so only then are
    // the columns known.
    let mut booleans = Vec::new();
    let mut rows = Rows::default();
    let before = connection.total_changes();
    let mut cursor = prepared.raw_query();
    while !(rows.is_cut && mode == Mode::Read)
        && let Some(row) = cursor.next().map_err(failure)?
    {
        if booleans.is_empty() {
            booleans.extend(
                row.as_ref()
                    .columns()
                    .map(|column| is_boolean(column.decl_type())),
            );
        }
        let cell = |(index, is_boolean): (usize, &bool)| {
            Ok(value(row.get_ref(index).map_err(failure)?, *is_boolean))
        };
        rows.offer(statement, || {
            booleans.iter().enumerate().map(cell).collect()
        })?;
    }
    drop(cursor);
    rows.columns = prepared.column_names().map(str::to_owned).collect();
    rows.changed = if connection.total_changes() == before {
        0
    } else {
        connection.changes()
    };
    Ok(rows)
}

fn parameter(value: &Value) -> Stored {
    match value {
        Value::Null => Stored::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Integer(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        // SQLite has no decimals, and as text a number would compare as greater than any other.
        Value::Decimal(digits) => {
            match (digits.parse::<i64>(), crate::value::exact_float(digits)) {
                (Ok(whole), _) => whole.into(),
                (_, Some(float)) => float.into(),
                _ => digits.clone().into(),
            }
        }
        Value::Text(text) | Value::Json(text) => text.clone().into(),
        Value::Bytes(bytes) => bytes.clone().into(),
        Value::List(_) => value.to_json().to_string().into(),
    }
}

fn value(cell: ValueRef<'_>, is_boolean: bool) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(flag @ (0 | 1)) if is_boolean => Value::Bool(flag == 1),
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Float(number),
        ValueRef::Text(bytes) => {
            std::str::from_utf8(bytes).map_or_else(|_| bytes.to_vec().into(), Value::from)
        }
        ValueRef::Blob(bytes) => bytes.to_vec().into(),
    }
}

fn failure(cause: rusqlite::Error) -> Error {
    use ErrorCode::{
        AuthorizationForStatementDenied, CannotOpen, DatabaseBusy, DiskFull, NotADatabase,
        ReadOnly, SystemIoFailure,
    };
    let error = match (cause.sqlite_error_code(), &cause) {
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
