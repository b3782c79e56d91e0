//! SQLite. Tables from files are in temporary databases of their own, attached to each connection.

mod functions;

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
use crate::files::{Datum, Plan};
use crate::{Engine, Error, ErrorKind, Rows, Statement, Value, quote_name};

pub(crate) const UPLOADS: &str = "uploads";
const FILES: &str = "files";
const MOST_VALUE_BYTES: i32 = 64 << 20;
/// One row can hold 2,000 values of the largest size, and only this stops it. It holds for the whole process.
const MOST_HEAP_BYTES: i64 = 2 << 30;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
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
    let folder = TempDir::with_prefix("toolwright-").map_err(Error::connection)?;
    std::fs::write(folder.path().join(schema), "").map_err(Error::connection)?;
    Ok((schema, Arc::new(folder)))
}

impl Files {
    pub(crate) fn existing(path: &str) -> Result<Self, Error> {
        let missing = |cause| {
            Error::connection(format!(
                "{path}: {cause}; check the path, or make an empty file there"
            ))
        };
        Ok(Self {
            main: Path::new(path).canonicalize().map_err(missing)?,
            attached: vec![scratch(FILES)?],
        })
    }

    pub(crate) fn temporary() -> Result<Self, Error> {
        let files = scratch(FILES)?;
        let main = files.1.path().join("main");
        std::fs::write(&main, "").map_err(Error::connection)?;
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
            .map_err(Error::connection)?
            .map_err(Error::connection)
    }

    fn open(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open_with_flags(
            &self.main,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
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

    pub(super) async fn load(&self, plan: Plan) -> Result<(), Error> {
        let (schema, folder) = self.attached[self.attached.len() - 1].clone();
        let (stop, is_stopped) = Stop::new();
        let loaded =
            spawn_blocking(move || fill(&folder.path().join(schema), &plan, &is_stopped)).await;
        drop(stop);
        loaded.map_err(Error::connection)?
    }
}

fn fill(path: &Path, plan: &Plan, is_stopped: &AtomicBool) -> Result<(), Error> {
    let mut connection = Connection::open(path).map_err(failure)?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(failure)?;
    connection
        .execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        .map_err(failure)?;
    let transaction = connection.transaction().map_err(failure)?;
    let table = quote_name(&plan.name);
    transaction
        .execute(
            &format!(
                "CREATE TABLE {table} ({})",
                plan.definitions(Engine::Sqlite)
            ),
            [],
        )
        .map_err(failure)?;
    let places = vec!["?"; plan.width()].join(", ");
    let mut insert = transaction
        .prepare(&format!("INSERT INTO {table} VALUES ({places})"))
        .map_err(failure)?;
    plan.each_datum(&mut |column, datum| {
        let value = match datum {
            Datum::Null => ValueRef::Null,
            Datum::Bool(flag) => ValueRef::Integer(flag.into()),
            Datum::Integer(number) => ValueRef::Integer(number),
            Datum::Decimal(digits) => digits.parse().map_or(ValueRef::Null, ValueRef::Real),
            Datum::Text(text) => ValueRef::Text(text.as_bytes()),
        };
        insert
            .raw_bind_parameter(column + 1, value)
            .map_err(failure)?;
        if column + 1 == plan.width() {
            insert.raw_execute().map_err(failure)?;
        }
        if is_stopped.load(Relaxed) {
            Err(Error::connection("the load was stopped"))
        } else {
            Ok(())
        }
    })?;
    drop(insert);
    transaction.commit().map_err(failure)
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
            .and_then(|()| connection.authorizer((mode == Mode::Read).then_some(allow_reading)));
        let rows = guarded
            .map_err(failure)
            .and_then(|()| step_through(&connection, &statement, mode));
        (Some(connection), rows)
    });
    running
        .await
        .unwrap_or_else(|cause| (None, Err(Error::connection(cause))))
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

fn step_through(connection: &Connection, statement: &Statement, mode: Mode) -> Result<Rows, Error> {
    let mut prepared = connection.prepare(&statement.sql).map_err(failure)?;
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
        prepared
            .raw_bind_parameter(
                index + 1,
                parameter(&statement.parameters[number.max(1) - 1]),
            )
            .map_err(failure)?;
    }
    let is_boolean = |declared: Option<&str>| {
        declared.is_some_and(|name| name.to_lowercase().starts_with("bool"))
    };
    let booleans: Vec<_> = prepared
        .columns()
        .map(|column| is_boolean(column.decl_type()))
        .collect();
    let mut rows = Rows::named(prepared.column_names().map(str::to_owned).collect());
    let before = connection.total_changes();
    let mut cursor = prepared.raw_query();
    while !(rows.is_cut && mode == Mode::Read)
        && let Some(row) = cursor.next().map_err(failure)?
    {
        let cell = |(index, is_boolean): (usize, &bool)| {
            Ok(value(row.get_ref(index).map_err(failure)?, *is_boolean))
        };
        rows.offer(statement.row_limit, || {
            booleans.iter().enumerate().map(cell).collect()
        })?;
    }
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
    match (cause.sqlite_error_code(), cause) {
        (Some(ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly), _) => {
            Error::read_only()
        }
        (
            Some(
                ErrorCode::DatabaseBusy
                | ErrorCode::CannotOpen
                | ErrorCode::NotADatabase
                | ErrorCode::DiskFull,
            ),
            cause,
        ) => Error::connection(cause),
        (_, rusqlite::Error::MultipleStatement) => Error::new(
            ErrorKind::Statement,
            "there is more than one statement; send one at a time",
        ),
        (_, rusqlite::Error::SqlInputError { msg, .. }) => Error::new(ErrorKind::Statement, msg),
        (_, cause) => Error::new(ErrorKind::Statement, cause),
    }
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
