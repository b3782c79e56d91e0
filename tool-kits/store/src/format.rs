//! The stored format. Each row's `body` is the JSON of a `Record`, an `Artifact` or an `Approval`,
//! and the columns beside it are for finding the row.

use std::time::Duration;

use crate::connection::Connection;
use crate::{Error, ErrorKind, column};

const VERSION: i64 = 2;

/// They change the database, and so wait until its format is known. FULL syncs the log at every commit, so that a record
/// outlives a power cut too. A statement of many rows keeps a journal of its own, which is quicker in memory.
const SQLITE_SETTINGS: &str =
    "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8192;";

/// Where the databases differ.
struct Dialect {
    /// Gives a row if the table `toolwright_format` exists.
    find_format: &'static str,
    /// Waits until no other process is in such a transaction.
    lock: &'static str,
    serial_key: &'static str,
    bytes: &'static str,
}

const SQLITE: Dialect = Dialect {
    find_format: "SELECT 1 FROM sqlite_schema WHERE name = 'toolwright_format'",
    lock: "",
    serial_key: "INTEGER PRIMARY KEY",
    bytes: "BLOB",
};

const POSTGRES: Dialect = Dialect {
    // Unlike `to_regclass`, this sees a table that was made while we waited for the lock.
    find_format: "SELECT 1 FROM pg_tables WHERE tablename = 'toolwright_format' AND schemaname = current_schema()",
    lock: "SELECT pg_advisory_xact_lock(hashtext('toolwright_format'))",
    serial_key: "BIGINT GENERATED ALWAYS AS IDENTITY",
    bytes: "BYTEA",
};

fn dialect(connection: &Connection) -> &'static Dialect {
    if connection.is_sqlite() {
        &SQLITE
    } else {
        &POSTGRES
    }
}

/// Sets a new store up, migrates an older one, and refuses one of a newer format.
pub(crate) async fn ensure(connection: &mut Connection) -> Result<(), Error> {
    let dialect = dialect(connection);
    let is_current = version(connection).await? == Some(VERSION);
    if connection.is_sqlite() {
        apply_settings(connection).await?;
    }
    if !is_current {
        connection.begin().await?;
        connection.script(dialect.lock).await?;
        // Another process may have come first.
        let found = version(connection).await?;
        if found.is_none() {
            connection.script(&version_1(dialect)).await?;
        }
        if found != Some(VERSION) {
            connection.script(&version_1_to_2(dialect)).await?;
        }
        connection.script("COMMIT").await?;
    }
    Ok(())
}

/// When two processes turn a new SQLite file to WAL at once, one fails without waiting.
async fn apply_settings(connection: &mut Connection) -> Result<(), Error> {
    for _ in 0..20 {
        if connection.script(SQLITE_SETTINGS).await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    connection.script(SQLITE_SETTINGS).await
}

async fn version(connection: &mut Connection) -> Result<Option<i64>, Error> {
    let find_format = dialect(connection).find_format;
    if connection.query(find_format, Vec::new()).await?.is_empty() {
        return Ok(None);
    }
    let rows = connection
        .query("SELECT version FROM toolwright_format", Vec::new())
        .await?;
    let row = rows
        .first()
        .ok_or_else(|| Error::damaged("it states no format"))?;
    match column::integer(&row[0])? {
        known @ 1..=VERSION => Ok(Some(known)),
        other => Err(Error::new(
            ErrorKind::Format,
            format!(
                "its format is version {other}, and this program knows version {VERSION}; upgrade the program"
            ),
        )),
    }
}

fn version_1(
    Dialect {
        serial_key, bytes, ..
    }: &Dialect,
) -> String {
    format!(
        "CREATE TABLE toolwright_format (version BIGINT NOT NULL);
         INSERT INTO toolwright_format VALUES (1);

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

fn version_1_to_2(Dialect { bytes, .. }: &Dialect) -> String {
    format!(
        "UPDATE toolwright_format SET version = 2;
        ALTER TABLE toolwright_records ADD COLUMN tenant TEXT;

        CREATE TABLE toolwright_keys (
            id TEXT PRIMARY KEY,
            holder TEXT NOT NULL,
            expires_at BIGINT NOT NULL,
            content {bytes} NOT NULL
        );
        CREATE INDEX toolwright_keys_by_expiry ON toolwright_keys (expires_at);

        CREATE TABLE toolwright_rates (
            id TEXT NOT NULL,
            serial BIGINT NOT NULL,
            started_at BIGINT NOT NULL,
            expires_at BIGINT NOT NULL,
            PRIMARY KEY (id, serial)
        );
        CREATE INDEX toolwright_rates_by_expiry ON toolwright_rates (expires_at);"
    )
}
