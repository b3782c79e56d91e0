//! Filling the attached database that holds the tables from files. It records which version of each file it has.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, TransactionBehavior};
use tokio::task::spawn_blocking;

use super::{Attached, FILES, Files, Stop, access, failure, open};
use crate::engine::{Change, Folder};
use crate::files::{Datum, Plan, TableFacts};
use crate::{Engine, Error, quote_name};

const MAKE_MANIFEST: &str = "CREATE TABLE IF NOT EXISTS toolwright_loaded (path TEXT PRIMARY KEY, version TEXT, facts TEXT)";
const ROWS_A_STATEMENT: usize = 16;

type Found = HashMap<PathBuf, Vec<TableFacts>>;

impl Files {
    pub(in crate::engine) async fn apply(&self, change: Change) -> Result<(), Error> {
        let attached = self.own().clone();
        let (_stop, is_stopped) = Stop::new();
        spawn_blocking(move || apply(&attached, &change, &is_stopped))
            .await
            .map_err(Error::of_connection)?
    }

    pub(in crate::engine) async fn import(&self, plans: Vec<Plan>) -> Result<(), Error> {
        let path = self.main.clone().ok_or_else(access::no_database)?;
        let (_stop, is_stopped) = Stop::new();
        let import = move || {
            let mut connection = open(&path).map_err(failure)?;
            let transaction = connection
                .transaction_with_behavior(TransactionBehavior::Immediate)
                .map_err(failure)?;
            plans
                .iter()
                .try_for_each(|plan| fill(&transaction, plan, &is_stopped))?;
            transaction.commit().map_err(failure)
        };
        spawn_blocking(import).await.map_err(Error::of_connection)?
    }

    pub(in crate::engine) async fn restored(
        &self,
        folder: Arc<Folder>,
        versions: HashMap<PathBuf, String>,
    ) -> Result<(Self, Found), Error> {
        let attached = Attached {
            schema: FILES,
            folder,
        };
        let path = attached.path();
        let restore = move || {
            keep_only(&path, &versions)
                .map_or_else(|| start_afresh(&path).map(|()| Found::new()), Ok)
        };
        let found = spawn_blocking(restore)
            .await
            .map_err(Error::of_connection)?
            .map_err(Error::of_connection)?;
        Ok((
            Self {
                attached: vec![attached],
                ..self.clone()
            },
            found,
        ))
    }
}

/// `None` if there is nothing to keep, or the cache cannot be read.
fn keep_only(path: &Path, versions: &HashMap<PathBuf, String>) -> Option<Found> {
    let mut connection = open(path).ok()?;
    let transaction = connection.transaction().ok()?;
    let mut manifest = transaction
        .prepare("SELECT path, version, facts FROM toolwright_loaded")
        .ok()?;
    let entries = manifest
        .query_map([], |row| <(String, String, String)>::try_from(row))
        .ok()?;
    let entries = entries.collect::<Result<Vec<_>, _>>().ok()?;
    drop(manifest);
    if !entries
        .iter()
        .any(|(file, version, _)| versions.get(Path::new(file)) == Some(version))
    {
        return None;
    }
    let mut found = Found::new();
    for (file, version, facts) in entries {
        let tables: Vec<TableFacts> = serde_json::from_str(&facts).ok()?;
        if versions.get(Path::new(&file)) == Some(&version) {
            found.insert(file.into(), tables);
        } else {
            remove(&transaction, &file, tables.iter().map(|table| &table.name)).ok()?;
        }
    }
    transaction.commit().ok()?;
    Some(found)
}

fn start_afresh(path: &Path) -> std::io::Result<()> {
    for extra in ["wal", "shm", "journal"] {
        let _ = std::fs::remove_file(path.with_file_name(format!("{FILES}-{extra}")));
    }
    std::fs::write(path, "")
}

fn remove<'a>(
    connection: &Connection,
    file: &str,
    tables: impl Iterator<Item = &'a String>,
) -> rusqlite::Result<()> {
    for name in tables {
        connection.execute(&format!("DROP TABLE IF EXISTS {}", quote_name(name)), [])?;
    }
    connection
        .execute("DELETE FROM toolwright_loaded WHERE path = ?", [file])
        .map(drop)
}

fn apply(attached: &Attached, change: &Change, is_stopped: &AtomicBool) -> Result<(), Error> {
    let mut connection = open(&attached.path()).map_err(failure)?;
    // A cache must be whole after a power cut, or else out of date.
    let synchronous = if attached.folder.is_temporary() {
        "OFF"
    } else {
        "NORMAL"
    };
    connection
        .pragma_update(None, "synchronous", synchronous)
        .map_err(failure)?;
    let transaction = connection
        .transaction_with_behavior(TransactionBehavior::Immediate)
        .map_err(failure)?;
    let file = change.path.to_string_lossy();
    transaction.execute(MAKE_MANIFEST, []).map_err(failure)?;
    remove(&transaction, &file, change.old.iter()).map_err(failure)?;
    for plan in &change.plans {
        fill(&transaction, plan, is_stopped)?;
    }
    if !change.plans.is_empty() {
        let entry = (&file, &change.version, change.facts_json()?);
        transaction
            .execute("INSERT INTO toolwright_loaded VALUES (?, ?, ?)", entry)
            .map_err(failure)?;
    }
    transaction.commit().map_err(failure)?;
    // The first load is quickest without a log. Later ones need it, so that readers go on while they run.
    // If a reader is in the way, the next load tries again.
    let _ = connection.execute_batch("PRAGMA busy_timeout = 0; PRAGMA journal_mode = WAL");
    Ok(())
}

fn fill(connection: &Connection, plan: &Plan, is_stopped: &AtomicBool) -> Result<(), Error> {
    let table = quote_name(plan.name());
    connection
        .execute(
            &format!(
                "CREATE TABLE {table} ({})",
                plan.definitions(Engine::Sqlite)
            ),
            [],
        )
        .map_err(failure)?;
    let row = format!("({})", vec!["?"; plan.width()].join(", "));
    let insert = |rows: usize| {
        connection.prepare(&format!(
            "INSERT INTO {table} VALUES {}",
            vec![row.as_str(); rows].join(", ")
        ))
    };
    let mut single = insert(1).map_err(failure)?;
    let mut batch = insert(ROWS_A_STATEMENT).map_err(failure)?;
    let mut batches_left = plan.row_count() / ROWS_A_STATEMENT as u64;
    let mut bound = 0;
    plan.each_datum(&mut |_, datum| {
        let value = match datum {
            Datum::Null => ValueRef::Null,
            Datum::Bool(flag) => ValueRef::Integer(flag.into()),
            Datum::Integer(number) => ValueRef::Integer(number),
            Datum::Decimal(digits) => digits.parse().map_or(ValueRef::Null, ValueRef::Real),
            Datum::Text(text) => ValueRef::Text(text.as_bytes()),
        };
        let (insert, rows) = if batches_left > 0 {
            (&mut batch, ROWS_A_STATEMENT)
        } else {
            (&mut single, 1)
        };
        bound += 1;
        insert.raw_bind_parameter(bound, value).map_err(failure)?;
        if bound == rows * plan.width() {
            insert.raw_execute().map_err(failure)?;
            bound = 0;
            batches_left = batches_left.saturating_sub(1);
        }
        if is_stopped.load(Relaxed) {
            Err(Error::connection("the load was stopped"))
        } else {
            Ok(())
        }
    })
}
