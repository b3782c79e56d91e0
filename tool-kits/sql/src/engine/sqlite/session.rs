//! Running one statement.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthContext, Authorization};
use rusqlite::types::{Value as Stored, ValueRef};
use tokio::task::spawn_blocking;
use toolwright_common::lock;

use super::access::{self, Writable};
use super::{Stop, failure};
use crate::engine::Mode;
use crate::{Error, Rows, Statement, Value, tokens};

const STEPS_BETWEEN_CHECKS: i32 = 5_000;

pub(crate) struct Session {
    pub(super) connection: Connection,
    pub(super) writable: Writable,
}

impl Session {
    pub(in crate::engine) fn is_autocommit(&self) -> bool {
        self.connection.is_autocommit()
    }

    fn execute(&mut self, statement: &Statement, mode: Mode) -> Result<Rows, Error> {
        let connection = &mut self.connection;
        let sql = &statement.sql;
        match mode {
            Mode::Script => connection
                .execute_batch(sql)
                .map(|()| Rows::default())
                .map_err(failure),
            // Setting an authorizer would have every statement prepared again.
            Mode::Own => {
                let mut prepared = connection.prepare_cached(sql).map_err(failure)?;
                step_through(connection, &mut prepared, statement, mode)
            }
            Mode::Begin | Mode::End => {
                connection
                    .authorizer(None::<fn(AuthContext<'_>) -> Authorization>)
                    .map_err(failure)?;
                prepare_and_run(connection, sql, statement, mode)
            }
            Mode::Read | Mode::Write => self.execute_guarded(statement, mode),
        }
    }

    fn execute_guarded(&mut self, statement: &Statement, mode: Mode) -> Result<Rows, Error> {
        let writable = self.writable;
        let refusal = Arc::new(Mutex::new(None));
        let first_refusal = refusal.clone();
        let authorize = move |context: AuthContext<'_>| {
            let checked = if mode == Mode::Read {
                access::check_read(&context)
            } else {
                access::check_write(&context, writable)
            };
            let Err(error) = checked else {
                return Authorization::Allow;
            };
            lock(&first_refusal).get_or_insert(error);
            Authorization::Deny
        };
        self.connection
            .authorizer(Some(authorize))
            .map_err(failure)?;
        let ended = match prepare_and_run(&self.connection, &statement.sql, statement, mode) {
            Err(error)
                if error
                    .to_string()
                    .contains("should this be a string literal") =>
            {
                self.retry_for_old_views(statement, mode, error)
            }
            ended => ended,
        };
        ended.map_err(|error| lock(&refusal).take().unwrap_or(error))
    }

    /// A view or a trigger may write a text as `"text"`. The statement itself still may not.
    fn retry_for_old_views(
        &self,
        statement: &Statement,
        mode: Mode,
        error: Error,
    ) -> Result<Rows, Error> {
        let sql = tokens::with_backticks(&statement.sql).ok_or_else(|| error.clone())?;
        self.connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, true)
            .map_err(failure)?;
        let ended = prepare_and_run(&self.connection, &sql, statement, mode);
        self.connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)
            .map_err(failure)?;
        // The first error has the better advice for a name that is misspelt.
        ended.map_err(|again| {
            if again.to_string().starts_with("no such column") {
                error
            } else {
                again
            }
        })
    }
}

pub(in crate::engine) async fn run(
    mut session: Session,
    statement: Statement,
    mode: Mode,
) -> (Option<Session>, Result<Rows, Error>) {
    let (_stop, is_stopped) = Stop::new();
    let running = spawn_blocking(move || {
        let stoppable = session
            .connection
            .progress_handler(STEPS_BETWEEN_CHECKS, Some(move || is_stopped.load(Relaxed)));
        let rows = stoppable
            .map_err(failure)
            .and_then(|()| session.execute(&statement, mode));
        (Some(session), rows)
    });
    running
        .await
        .unwrap_or_else(|cause| (None, Err(Error::of_connection(cause))))
}

fn prepare_and_run(
    connection: &Connection,
    sql: &str,
    statement: &Statement,
    mode: Mode,
) -> Result<Rows, Error> {
    step_through(
        connection,
        &mut connection.prepare(sql).map_err(failure)?,
        statement,
        mode,
    )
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
