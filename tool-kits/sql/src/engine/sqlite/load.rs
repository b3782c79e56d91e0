//! Filling the attached database that holds the tables from files.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rusqlite::types::ValueRef;
use rusqlite::{Transaction, TransactionBehavior};
use tokio::task::spawn_blocking;

use super::{Files, Stop, failure, open};
use crate::files::{Datum, Plan};
use crate::{Engine, Error, quote_name};

impl Files {
    pub(in crate::engine) async fn replace(
        &self,
        old: Vec<String>,
        plans: Vec<Plan>,
    ) -> Result<(), Error> {
        let (schema, folder) = self.attached[self.attached.len() - 1].clone();
        let (_stop, is_stopped) = Stop::new();
        let replace = move || replace(&folder.path().join(schema), &old, &plans, &is_stopped);
        spawn_blocking(replace)
            .await
            .map_err(Error::of_connection)?
    }
}

fn replace(
    path: &Path,
    old: &[String],
    plans: &[Plan],
    is_stopped: &AtomicBool,
) -> Result<(), Error> {
    let mut connection = open(path).map_err(failure)?;
    connection
        .pragma_update(None, "synchronous", "OFF")
        .map_err(failure)?;
    // The first load is quickest without a log. Later ones need it, so that readers go on while they run.
    let is_first = path.metadata().is_ok_and(|file| file.len() == 0);
    if is_first {
        connection
            .execute_batch("PRAGMA journal_mode = MEMORY")
            .map_err(failure)?;
    }
    let transaction = connection
        .transaction_with_behavior(TransactionBehavior::Immediate)
        .map_err(failure)?;
    for name in old {
        transaction
            .execute(&format!("DROP TABLE IF EXISTS {}", quote_name(name)), [])
            .map_err(failure)?;
    }
    for plan in plans {
        fill(&transaction, plan, is_stopped)?;
    }
    transaction.commit().map_err(failure)?;
    // The tables are there either way. If a reader is in the way, the next load tries again.
    let _ = connection.execute_batch("PRAGMA busy_timeout = 0; PRAGMA journal_mode = WAL");
    Ok(())
}

fn fill(transaction: &Transaction<'_>, plan: &Plan, is_stopped: &AtomicBool) -> Result<(), Error> {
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
    })
}
