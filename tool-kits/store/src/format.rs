//! The stored format. Each row's `body` is the JSON of a `Record`, an `Artifact` or an `Approval`,
//! and the columns beside it are for finding the row.

use std::time::Duration;

use crate::Error;
use crate::database::{Connection, Dialect, damaged};

const VERSION: i64 = 1;

pub(crate) fn ensure(connection: &mut dyn Connection) -> Result<(), Error> {
    let is_new = version(connection)?.is_none();
    settle(connection)?;
    if is_new {
        connection.script(connection.dialect().begin_alone)?;
        // Another process may have come first.
        if version(connection)?.is_none() {
            connection.script(&tables(connection.dialect()))?;
        }
        connection.script("COMMIT")?;
    }
    Ok(())
}

/// When two processes turn a new SQLite file to WAL at once, one fails without waiting.
fn settle(connection: &mut dyn Connection) -> Result<(), Error> {
    for _ in 0..20 {
        if connection.script(connection.dialect().settle).is_ok() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    connection.script(connection.dialect().settle)
}

fn version(connection: &mut dyn Connection) -> Result<Option<i64>, Error> {
    if connection
        .query(connection.dialect().find_format, &[])?
        .is_empty()
    {
        return Ok(None);
    }
    let rows = connection.query("SELECT version FROM toolwright_format", &[])?;
    match rows.first().ok_or_else(|| damaged("it states no format"))?[0].integer()? {
        VERSION => Ok(Some(VERSION)),
        other => Err(Error::new(format!(
            "its format is version {other}, and this program knows version {VERSION}; upgrade the program"
        ))),
    }
}

fn tables(
    Dialect {
        serial_key, bytes, ..
    }: &Dialect,
) -> String {
    format!(
        "CREATE TABLE toolwright_format (version BIGINT NOT NULL);
         INSERT INTO toolwright_format VALUES ({VERSION});

         CREATE TABLE toolwright_records (
             serial {serial_key},
             id TEXT NOT NULL UNIQUE,
             started_at BIGINT NOT NULL,
             caller_id TEXT NOT NULL,
             session_id TEXT NOT NULL,
             tool TEXT NOT NULL,
             parent_id TEXT,
             status TEXT,
             error_kind TEXT,
             body TEXT NOT NULL
         );
         CREATE INDEX toolwright_records_by_time ON toolwright_records (started_at, serial);
         CREATE INDEX toolwright_records_by_caller ON toolwright_records (caller_id, started_at, serial);
         CREATE INDEX toolwright_records_by_session ON toolwright_records (session_id, started_at, serial);
         CREATE INDEX toolwright_records_by_tool ON toolwright_records (tool, started_at, serial);
         CREATE INDEX toolwright_records_by_status ON toolwright_records (status, started_at, serial);
         CREATE INDEX toolwright_records_by_parent ON toolwright_records (parent_id, started_at, serial)
             WHERE parent_id IS NOT NULL;
         CREATE INDEX toolwright_records_by_error ON toolwright_records (error_kind, started_at, serial)
             WHERE error_kind IS NOT NULL;

         CREATE TABLE toolwright_artifacts (
             id TEXT PRIMARY KEY,
             caller_id TEXT NOT NULL,
             created_at BIGINT NOT NULL,
             body TEXT NOT NULL,
             content {bytes} NOT NULL
         );
         CREATE INDEX toolwright_artifacts_by_caller ON toolwright_artifacts (caller_id, created_at);
         CREATE INDEX toolwright_artifacts_by_time ON toolwright_artifacts (created_at);

         CREATE TABLE toolwright_approvals (
             id TEXT PRIMARY KEY,
             fingerprint TEXT NOT NULL,
             caller_id TEXT NOT NULL,
             created_at BIGINT NOT NULL,
             expires_at BIGINT NOT NULL,
             decision TEXT,
             body TEXT NOT NULL
         );
         CREATE INDEX toolwright_approvals_by_fingerprint ON toolwright_approvals (fingerprint);
         CREATE INDEX toolwright_approvals_by_caller ON toolwright_approvals (caller_id);
         CREATE INDEX toolwright_approvals_by_expiry ON toolwright_approvals (expires_at);"
    )
}
