//! Running one statement. A tool's runs inside a transaction, which holds its settings and its prepared statement.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use tokio::task::AbortHandle;
use tokio_postgres::error::{DbError, ErrorPosition, SqlState};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Column, RowStream};
use toolwright_common::lock;

use super::load::Schemas;
use super::tls::Tls;
use super::values::{self, Parameter};
use super::{failure, has_code};
use crate::engine::Mode;
use crate::{Error, Rows, Statement, Value, quote_name};

/// A pooler may lose a request to cancel, but it closes the session of a client that has gone. From version 14 on, a server on Linux can notice that.
const STOP_WHEN_CLOSED: &str = "SELECT set_config('client_connection_check_interval', '250', true)
    WHERE current_setting('client_connection_check_interval', true) = '0' AND version() LIKE '%linux%'";
const UNDO: &str = "ROLLBACK TO toolwright; RELEASE toolwright";

pub(crate) struct Session {
    client: Client,
    connection: AbortHandle,
    tls: Tls,
    schemas: Arc<Mutex<Schemas>>,
    is_busy: bool,
    /// The types of the database's own that the driver has looked up.
    known_types: HashSet<u32>,
    lookup_statements: LookupStatements,
}

/// To look a type up, the driver prepares statements, and keeps their names for good. They must not stay on the server,
/// where another client of a pooler would clash with them.
#[derive(Clone, Copy, PartialEq)]
enum LookupStatements {
    NotPrepared,
    Prepared,
    /// The driver still takes them for prepared, so it cannot look up another type.
    Removed,
}

impl Session {
    pub(super) fn new(
        client: Client,
        connection: AbortHandle,
        tls: Tls,
        schemas: Arc<Mutex<Schemas>>,
    ) -> Self {
        Self {
            client,
            connection,
            tls,
            schemas,
            is_busy: false,
            known_types: HashSet::new(),
            lookup_statements: LookupStatements::NotPrepared,
        }
    }

    pub(in crate::engine) fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub(in crate::engine) fn is_idle(&self) -> bool {
        !self.is_busy && !self.is_closed()
    }

    pub(in crate::engine) fn has_lost_statements(&self) -> bool {
        self.lookup_statements == LookupStatements::Removed
    }

    pub(in crate::engine) async fn run(
        &mut self,
        statement: &Statement,
        mode: Mode,
        is_nested: bool,
    ) -> Result<Rows, Error> {
        self.is_busy = true;
        let ended = match (mode, is_nested) {
            (Mode::Script, _) => self.script(&statement.sql).await.map(|()| Rows::default()),
            (Mode::Own, _) => self.fetch_unnamed(statement).await,
            (Mode::Begin, _) => self.begin("BEGIN").await.map(|()| Rows::default()),
            (Mode::End, _) => self.end(&statement.sql).await.map(|()| Rows::default()),
            (_, true) => return self.run_nested(statement, mode).await,
            (Mode::Read, false) => return self.read(statement).await,
            (Mode::Write, false) => return self.write(statement).await,
        };
        self.is_busy = false;
        ended
    }

    async fn read(&mut self, statement: &Statement) -> Result<Rows, Error> {
        // The server's own limit is for when this process dies. Whatever a query sets is rolled back with it.
        let limit = statement
            .timeout
            .as_millis()
            .saturating_add(1000)
            .min(i32::MAX as u128);
        self.begin(&format!(
            "BEGIN READ ONLY; SET LOCAL statement_timeout = {limit}"
        ))
        .await?;
        let rows = self.fetch(statement, Mode::Read, true).await;
        // The rest of the rows are still on their way, and closing the connection is quicker than reading them.
        if rows.as_ref().is_ok_and(Rows::is_cut) {
            return rows;
        }
        // Such a lock outlasts its transaction. Without cause, this would free the locks of a pooler's other clients.
        let may_have_locked = statement.sql.to_lowercase().contains("advisory_lock");
        self.end(if may_have_locked {
            "ROLLBACK; SELECT pg_advisory_unlock_all()"
        } else {
            "ROLLBACK"
        })
        .await?;
        self.is_busy = false;
        rows
    }

    async fn write(&mut self, statement: &Statement) -> Result<Rows, Error> {
        self.begin("BEGIN").await?;
        let mut rows = self.fetch(statement, Mode::Write, false).await;
        self.end(if rows.is_ok() { "COMMIT" } else { "ROLLBACK" })
            .await?;
        // Such as VACUUM, or a procedure that commits.
        let needs_no_transaction = [
            SqlState::ACTIVE_SQL_TRANSACTION,
            SqlState::INVALID_TRANSACTION_TERMINATION,
        ];
        if rows
            .as_ref()
            .is_err_and(|error| has_code(error, &needs_no_transaction))
        {
            rows = self.fetch_unnamed(statement).await;
        }
        self.is_busy = false;
        rows
    }

    async fn run_nested(&mut self, statement: &Statement, mode: Mode) -> Result<Rows, Error> {
        let is_read = mode == Mode::Read;
        self.script(if is_read {
            "SAVEPOINT toolwright; SET LOCAL transaction_read_only = on"
        } else {
            "SAVEPOINT toolwright"
        })
        .await?;
        let rows = self.fetch(statement, mode, false).await;
        self.script(if is_read || rows.is_err() {
            UNDO
        } else {
            "RELEASE toolwright"
        })
        .await?;
        self.is_busy = false;
        rows
    }

    /// The schemas of files come last in the path, so that they hide nothing.
    async fn begin(&self, begin: &str) -> Result<(), Error> {
        let schemas = lock(&self.schemas).names().join(", ");
        let begin = format!("{begin}; {STOP_WHEN_CLOSED}");
        if schemas.is_empty() {
            return self.script(&begin).await;
        }
        let path =
            format!("concat_ws(', ', nullif(current_setting('search_path'), '\"\"'), '{schemas}')");
        self.script(&format!(
            "{begin}; SELECT set_config('search_path', {path}, true)"
        ))
        .await
    }

    /// A pooler keeps the session until the whole script has run.
    async fn end(&mut self, end: &str) -> Result<(), Error> {
        if self.lookup_statements != LookupStatements::Prepared {
            return self.script(end).await;
        }
        self.lookup_statements = LookupStatements::Removed;
        self.script(&if end == "COMMIT" {
            "DEALLOCATE ALL; COMMIT".to_owned()
        } else {
            format!("{end}; DEALLOCATE ALL")
        })
        .await
    }

    async fn script(&self, sql: &str) -> Result<(), Error> {
        self.client.batch_execute(sql).await.map_err(failure)
    }

    async fn prepare(&mut self, sql: &str) -> Result<tokio_postgres::Statement, Error> {
        let prepared = self.client.prepare(sql).await.map_err(|cause| {
            let is_stale = cause.code() == Some(&SqlState::INVALID_SQL_STATEMENT_NAME)
                && self.has_lost_statements();
            let character = match cause.as_db_error().and_then(DbError::position) {
                Some(ErrorPosition::Original(character)) => (*character as usize).checked_sub(1),
                _ => None,
            };
            let mut error = failure(cause);
            error.position = character
                .and_then(|character| sql.char_indices().nth(character))
                .map(|(byte, _)| byte);
            error.is_stale_connection = is_stale;
            error
        })?;
        let types = prepared
            .params()
            .iter()
            .chain(prepared.columns().iter().map(Column::type_));
        for oid in types
            .map(Type::oid)
            .filter(|&oid| Type::from_oid(oid).is_none())
        {
            if self.known_types.insert(oid) {
                self.lookup_statements = LookupStatements::Prepared;
            }
        }
        Ok(prepared)
    }

    async fn fetch(
        &mut self,
        statement: &Statement,
        mode: Mode,
        may_break_off: bool,
    ) -> Result<Rows, Error> {
        let mut prepared = self.prepare(&statement.sql).await?;
        // A read-only transaction would still run SET, DO and COPY, none of which gives rows.
        if mode == Mode::Read && prepared.columns().is_empty() {
            return Err(Error::read_only());
        }
        statement.check_parameters(prepared.params().len())?;
        if !prepared
            .columns()
            .iter()
            .all(|column| values::is_readable(column.type_()))
        {
            prepared = self
                .prepare(&with_text_casts(&statement.sql, prepared.columns()))
                .await?;
        }
        let stream = self
            .client
            .query_raw(&prepared, statement.parameters.iter().map(Parameter))
            .await
            .map_err(failure)?;
        let mut rows = collect(stream, statement, may_break_off).await?;
        rows.columns = names(prepared.columns());
        if mode == Mode::Read {
            rows.changed = 0;
        }
        Ok(rows)
    }

    /// In one message, so that it needs no transaction.
    async fn fetch_unnamed(&self, statement: &Statement) -> Result<Rows, Error> {
        let kind = |value: &Value| {
            if let Value::Bytes(_) = value {
                Type::BYTEA
            } else {
                Type::UNKNOWN
            }
        };
        let parameters = statement
            .parameters
            .iter()
            .map(|value| (Parameter(value), kind(value)));
        let parameters: Vec<_> = parameters.collect();
        let stream = self
            .client
            .query_typed_raw(&statement.sql, parameters)
            .await
            .map_err(failure)?;
        collect(stream, statement, false).await
    }
}

async fn collect(
    stream: RowStream,
    statement: &Statement,
    may_break_off: bool,
) -> Result<Rows, Error> {
    let mut stream = std::pin::pin!(stream);
    let mut rows = Rows::default();
    while !(rows.is_cut && may_break_off)
        && let Some(row) = stream.try_next().await.map_err(failure)?
    {
        if rows.columns.is_empty() {
            rows.columns = names(row.columns());
        }
        rows.offer(statement, || values::of(&row))?;
    }
    rows.changed = stream.rows_affected().unwrap_or(0);
    Ok(rows)
}

fn names(columns: &[Column]) -> Vec<String> {
    columns
        .iter()
        .map(|column| column.name().to_owned())
        .collect()
}

/// The driver asks for every value in binary form, which only the server can read for most types.
fn with_text_casts(sql: &str, columns: &[Column]) -> String {
    let inner: Vec<_> = (0..columns.len())
        .map(|index| format!("c{index}"))
        .collect();
    let outer = |(inner, column): (&String, &Column)| {
        format!(
            "{inner}{} AS {}",
            values::cast(column.type_()),
            quote_name(column.name())
        )
    };
    let outer: Vec<_> = inner.iter().zip(columns).map(outer).collect();
    let sql = sql.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
    format!(
        "WITH toolwright_result({}) AS ({sql}\n) SELECT {} FROM toolwright_result",
        inner.join(", "),
        outer.join(", ")
    )
}

/// An older server would not notice a closed connection until it had something to send.
impl Drop for Session {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.is_busy, tokio::runtime::Handle::try_current()) {
            let token = self.client.cancel_token();
            let tls = self.tls.clone();
            runtime.spawn(async move { token.cancel_query(tls).await });
            self.connection.abort();
        }
    }
}
