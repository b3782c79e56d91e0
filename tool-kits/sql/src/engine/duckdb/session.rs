//! Running one query.

use std::sync::{Arc, Weak};
use std::time::Duration;

use duckdb::{Connection, InterruptHandle};
use tokio::task::spawn_blocking;

use super::{File, is_only_read, values};
use crate::engine::Mode;
use crate::{Engine, Error, ErrorKind, Rows, Statement, tokens};

const QUERY_WORDS: [&str; 10] = [
    "SELECT",
    "WITH",
    "FROM",
    "VALUES",
    "TABLE",
    "DESCRIBE",
    "SHOW",
    "SUMMARIZE",
    "PIVOT",
    "UNPIVOT",
];
/// Others change the instance although its settings are locked, run SQL from a string, or read the database's file as bytes.
const TABLE_FUNCTIONS: [&str; 11] = [
    "duckdb_columns",
    "duckdb_constraints",
    "duckdb_tables",
    "duckdb_views",
    "generate_series",
    "json_each",
    "json_tree",
    "pragma_table_info",
    "range",
    "repeat",
    "unnest",
];
const BETWEEN_INTERRUPTS: Duration = Duration::from_millis(10);

pub(crate) struct Session(pub(in crate::engine) Arc<File>);

/// Dropping it stops the query, if that still runs.
struct Stop {
    handle: Arc<InterruptHandle>,
    running: Weak<()>,
}

impl Drop for Stop {
    fn drop(&mut self) {
        if self.running.strong_count() == 0 {
            return;
        }
        let handle = self.handle.clone();
        let running = self.running.clone();
        // DuckDB forgets an interrupt that comes before the query starts.
        std::thread::spawn(move || {
            while running.strong_count() > 0 {
                handle.interrupt();
                std::thread::sleep(BETWEEN_INTERRUPTS);
            }
        });
    }
}

impl Session {
    pub(in crate::engine) async fn run(
        &self,
        statement: Statement,
        mode: Mode,
    ) -> Result<Rows, Error> {
        if mode != Mode::Read {
            return Err(is_only_read());
        }
        let file = self.0.clone();
        let connect = move || {
            let instance = file.instance()?;
            let connection = instance.connect().map_err(Error::of_connection)?;
            Ok::<_, Error>((instance, connection))
        };
        let (instance, connection) = spawn_blocking(connect)
            .await
            .map_err(Error::of_connection)??;
        let running = Arc::new(());
        let _stop = Stop {
            handle: connection.interrupt_handle(),
            running: Arc::downgrade(&running),
        };
        let rows = spawn_blocking(move || {
            let _running = running;
            query(&connection, &statement)
        });
        let rows = rows.await.map_err(Error::of_connection);
        instance.stay_open();
        rows?
    }
}

fn query(connection: &Connection, statement: &Statement) -> Result<Rows, Error> {
    let sql = statement
        .sql
        .trim_end_matches(|c: char| c == ';' || c.is_whitespace());
    if tokens::first_word(sql, Engine::DuckDb).is_some_and(|word| !QUERY_WORDS.contains(&&*word)) {
        return Err(Error::read_only());
    }
    refuse_several(connection, sql)?;
    // Only a query can stand in brackets. The driver holds the whole result, so the limit must be in the SQL.
    let limit = statement.row_limit.saturating_add(1).min(1 << 60);
    let limited = format!("SELECT * FROM ({sql}\n) LIMIT {limit}");
    refuse_table_functions(connection, &limited)?;
    let mut prepared = connection
        .prepare(&limited)
        .map_err(|cause| failure(cause, sql))?;
    statement.check_parameters(prepared.parameter_count())?;
    let parameters = duckdb::params_from_iter(statement.parameters.iter().map(values::parameter));
    let batches = prepared
        .query_arrow(parameters)
        .map_err(|cause| failure(cause, sql))?;
    let mut rows = Rows::default();
    rows.columns = batches
        .get_schema()
        .fields()
        .iter()
        .map(|field| field.name().clone())
        .collect();
    for batch in batches {
        for index in 0..batch.num_rows() {
            rows.offer(statement, || {
                batch
                    .columns()
                    .iter()
                    .map(|column| values::cell(column, index))
                    .collect()
            })?;
            if rows.is_cut {
                return Ok(rows);
            }
        }
    }
    Ok(rows)
}

/// The driver runs all but the last of several statements as it prepares them, so DuckDB's own parser counts them first.
fn refuse_several(connection: &Connection, sql: &str) -> Result<(), Error> {
    if !sql.contains(';') {
        return Ok(());
    }
    let count = "SELECT json_array_length(json_serialize_sql($1::VARCHAR), 'statements')";
    match connection.query_row(count, [sql], |row| row.get::<_, Option<i64>>(0)) {
        Ok(Some(1)) => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Statement,
            "this is not one query; send one at a time, with no `;` outside its strings",
        )),
    }
}

/// They are found in the syntax tree of DuckDB's own parser. Its JSON is searched as text, since it can be of any depth.
fn refuse_table_functions(connection: &Connection, sql: &str) -> Result<(), Error> {
    let tree: String = connection
        .query_row(
            "SELECT json_serialize_sql($1::VARCHAR)::VARCHAR",
            [sql],
            |row| row.get(0),
        )
        .map_err(|cause| failure(cause, sql))?;
    // Preparing it gives a better message for a syntax error.
    if tree.starts_with(r#"{"error":true,"error_type":"parser""#) {
        return Ok(());
    }
    if !tree.starts_with(r#"{"error":false"#) {
        return Err(Error::new(
            ErrorKind::Statement,
            "this is not one plain query; in a PIVOT, list the values with IN",
        ));
    }
    for node in tree.split(r#""type":"TABLE_FUNCTION""#).skip(1) {
        let (_, rest) = node.split_once(r#""function_name":""#).unwrap_or_default();
        let (name, _) = rest.split_once('"').unwrap_or_default();
        if !TABLE_FUNCTIONS.contains(&&*name.to_lowercase()) {
            return Err(Error::new(
                ErrorKind::ReadOnly,
                format!(
                    "a query cannot use the table function `{name:.60}`, nor any file, extension or network; use the database's own tables"
                ),
            ));
        }
    }
    Ok(())
}

fn failure(cause: duckdb::Error, sql: &str) -> Error {
    let text = cause.to_string();
    let (message, excerpt) = text.split_once("\n\nLINE ").unwrap_or((&text, ""));
    let mut error = if message.starts_with("Permission Error") {
        Error::new(
            ErrorKind::ReadOnly,
            "a query can use no file, extension or network; use the database's own tables",
        )
    } else if message.contains("read-only mode") {
        Error::read_only()
    } else {
        Error::new(ErrorKind::Statement, message)
    };
    let line = excerpt
        .split(':')
        .next()
        .and_then(|line| line.parse::<usize>().ok());
    error.position = line.map(|line| {
        let start: usize = sql
            .split_inclusive('\n')
            .take(line.saturating_sub(1))
            .map(str::len)
            .sum();
        sql.len() - sql[start..].trim_start().len()
    });
    let missing = message.strip_prefix("Catalog Error: Table with name ");
    error.missing_table = missing
        .and_then(|rest| rest.split_once(" does not exist"))
        .map(|(name, _)| name.to_owned());
    error.with_source(cause)
}
