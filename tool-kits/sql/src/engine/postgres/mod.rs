//! PostgreSQL.

mod config;
mod connect;
mod load;
mod values;

use std::collections::HashMap;

use futures_util::TryStreamExt;
use tokio::sync::OnceCell;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};

use super::Mode;
use crate::{Error, ErrorKind, Rows, Statement};
use config::Tls;

const CATALOGUE: &str = r"
    SELECT CASE WHEN NOT pg_table_is_visible(c.oid) THEN n.nspname END, c.relname, obj_description(c.oid, 'pg_class'),
        n.nspname = $1, a.attname, format_type(a.atttypid, a.atttypmod), a.attnum = ANY(k.conkey), col_description(c.oid, a.attnum)
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relname NOT LIKE 'toolwright\_%'
        AND (n.nspname = $1 OR n.nspname !~ '^(pg_|information_schema$|toolwright_files_)')
        AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    ORDER BY c.relname, n.nspname, a.attnum";

/// A connection keeps no more statements prepared than this.
const MOST_PREPARED: usize = 64;

pub(crate) struct Server {
    config: Config,
    tls: Tls,
    /// The schema for this process's tables from files.
    schema: String,
    /// Made with the schema. While it is open, no other process clears the schema away.
    keeper: OnceCell<Client>,
}

impl Server {
    pub(super) fn catalogue(&self) -> Statement {
        Statement::new(CATALOGUE)
            .bind(&*self.schema)
            .with_row_limit(usize::MAX)
    }
}

pub(crate) struct Session {
    client: Client,
    tls: Tls,
    is_busy: bool,
    /// By their SQL.
    prepared: HashMap<String, tokio_postgres::Statement>,
}

impl Session {
    pub(super) fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.is_busy && !self.is_closed()
    }

    pub(super) async fn run(
        &mut self,
        statement: &Statement,
        mode: Mode,
        is_nested: bool,
    ) -> Result<Rows, Error> {
        // The server's own limit is for when this process dies. Whatever a query sets is rolled back with it.
        let limit = statement
            .timeout
            .as_millis()
            .saturating_add(1000)
            .min(i32::MAX as u128);
        let undo = "ROLLBACK TO toolwright; RELEASE toolwright";
        let (before, after_success, after_failure) = match (mode, is_nested) {
            (Mode::Read, false) => {
                let undo = "ROLLBACK; SELECT pg_advisory_unlock_all()";
                (
                    format!("BEGIN READ ONLY; SET LOCAL statement_timeout = {limit}"),
                    undo,
                    undo,
                )
            }
            (Mode::Read, true) => (
                "SAVEPOINT toolwright; SET LOCAL transaction_read_only = on".to_owned(),
                undo,
                undo,
            ),
            (Mode::Write, true) => (
                "SAVEPOINT toolwright".to_owned(),
                "RELEASE toolwright",
                undo,
            ),
            _ => (String::new(), "", ""),
        };
        self.is_busy = true;
        self.script(&before).await?;
        if mode == Mode::Script {
            let ended = self.script(&statement.sql).await;
            self.is_busy = false;
            return ended.map(|()| Rows::default());
        }
        let may_break_off = mode == Mode::Read && !is_nested;
        let rows = self.fetch(statement, mode, may_break_off).await;
        // The rest of the rows are still on their way, and closing the connection is quicker than reading them.
        if may_break_off && rows.as_ref().is_ok_and(Rows::is_cut) {
            return rows;
        }
        let ended = self
            .script(if rows.is_ok() {
                after_success
            } else {
                after_failure
            })
            .await;
        self.is_busy = ended.is_err();
        rows.and_then(|rows| ended.map(|()| rows))
    }

    async fn script(&self, sql: &str) -> Result<(), Error> {
        if sql.is_empty() {
            Ok(())
        } else {
            self.client.batch_execute(sql).await.map_err(failure)
        }
    }

    async fn prepare(&mut self, sql: &str, mode: Mode) -> Result<tokio_postgres::Statement, Error> {
        if let Some(known) = self.prepared.get(sql) {
            return Ok(known.clone());
        }
        // The server prepares only one statement at a time.
        let prepared = self.client.prepare(sql).await.map_err(failure)?;
        // A read is planned anew for its values: one plan does not suit both a rare value and a common one.
        if mode == Mode::Prepared
            && !sql.starts_with("SELECT")
            && self.prepared.len() < MOST_PREPARED
        {
            self.prepared.insert(sql.to_owned(), prepared.clone());
        }
        Ok(prepared)
    }

    async fn fetch(
        &mut self,
        statement: &Statement,
        mode: Mode,
        may_break_off: bool,
    ) -> Result<Rows, Error> {
        let prepared = self.prepare(&statement.sql, mode).await?;
        // A read-only transaction would still run SET, DO and COPY, none of which gives rows.
        if mode == Mode::Read && prepared.columns().is_empty() {
            return Err(Error::read_only());
        }
        statement.check_parameters(prepared.params().len())?;
        let mut rows = Rows::named(
            prepared
                .columns()
                .iter()
                .map(|column| column.name().to_owned())
                .collect(),
        );
        let parameters = statement.parameters.iter().map(values::Parameter);
        let mut stream = std::pin::pin!(
            self.client
                .query_raw(&prepared, parameters)
                .await
                .map_err(failure)?
        );
        while !(rows.is_cut && may_break_off)
            && let Some(row) = stream.try_next().await.map_err(failure)?
        {
            rows.offer(statement, || values::of(&row))?;
        }
        rows.changed = stream
            .rows_affected()
            .filter(|_| mode != Mode::Read)
            .unwrap_or(0);
        Ok(rows)
    }
}

/// The server would not notice a closed connection until it had something to send.
impl Drop for Session {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.is_busy, tokio::runtime::Handle::try_current()) {
            let token = self.client.cancel_token();
            let tls = self.tls.clone();
            runtime.spawn(async move { token.cancel_query(tls).await });
        }
    }
}

fn failure(cause: tokio_postgres::Error) -> Error {
    let Some(refusal) = cause.as_db_error() else {
        return Error::of_connection(cause);
    };
    let message = [refusal.message()]
        .into_iter()
        .chain(refusal.hint())
        .collect::<Vec<_>>()
        .join(". ");
    let error = match refusal.code() {
        &SqlState::READ_ONLY_SQL_TRANSACTION => Error::read_only(),
        &SqlState::QUERY_CANCELED => Error::new(ErrorKind::Timeout, message),
        // The classes of connections, passwords, databases, resources and shutdowns.
        code if ["08", "28", "3D", "53", "57"]
            .iter()
            .any(|class| code.code().starts_with(class)) =>
        {
            Error::connection(message)
        }
        _ => Error::new(ErrorKind::Statement, message),
    };
    error.with_source(cause)
}
