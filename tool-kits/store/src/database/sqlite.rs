use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::{Assign, ValueRef};

use super::{Connection, Dialect, Rows, Value};
use crate::Error;

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

const DIALECT: Dialect = Dialect {
    find_format: "SELECT 1 FROM sqlite_schema WHERE name = 'toolwright_format'",
    // FULL syncs the log at every commit, so that a record outlives a power cut too.
    // A statement of many rows keeps a journal of its own, which is quicker in memory.
    settle: "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16384;
             PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8192;",
    begin_alone: "BEGIN IMMEDIATE",
    serial_key: "INTEGER PRIMARY KEY",
    bytes: "BLOB",
};

pub(super) struct Sqlite(rusqlite::Connection);

pub(super) fn connect(path: &Path) -> Result<Sqlite, Error> {
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .map_err(Error::of)?;
    // The file will hold every caller's arguments and results, so it is its owner's alone. An
    // existing one is not opened here: closing it would drop this process's locks on it.
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            return Err(Error::of(error));
        }
        created => drop(created),
    }
    let connection = rusqlite::Connection::open(path).map_err(Error::of)?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(Error::of)?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(Sqlite(connection))
}

impl Connection for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn script(&mut self, sql: &str) -> Result<(), Error> {
        self.0.execute_batch(sql).map_err(Error::of)
    }

    fn query(&mut self, sql: &str, parameters: &[&Value]) -> Result<Rows, Error> {
        let mut statement = self
            .0
            .prepare_cached(&sql.replace('$', "?"))
            .map_err(Error::of)?;
        let columns = statement.column_count();
        let cells = |row: &rusqlite::Row<'_>| {
            (0..columns)
                .map(|column| row.get_ref(column).map(read))
                .collect()
        };
        let rows = statement.query_map(rusqlite::params_from_iter(parameters), cells);
        rows.and_then(Iterator::collect).map_err(Error::of)
    }
}

fn read(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec()),
        other => Value::Text(other.as_str().ok().map(str::to_owned)),
    }
}

impl rusqlite::ToSql for Value {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => text.to_sql(parameter),
            Self::Integer(integer) => integer.to_sql(parameter),
            Self::Bytes(bytes) => bytes.to_sql(parameter),
        }
    }
}
