//! The tables of a file go into a DuckDB file of their own, which the next instance attaches.

use std::path::Path;
use std::sync::{Arc, Weak};

use duckdb::Connection;
use duckdb::types::Value;
use tokio::task::spawn_blocking;
use toolwright_common::{lock, random_hex};

use super::{File, settings};
use crate::engine::Change;
use crate::files::{Datum, Plan};
use crate::{Engine, Error, quote_name};

impl File {
    pub(in crate::engine) async fn apply(self: &Arc<Self>, change: Change) -> Result<(), Error> {
        let name = format!("file_{}", random_hex(8));
        let path = self.folder.path().join(&name);
        let Change {
            path: source,
            plans,
            ..
        } = change;
        let has_tables = !plans.is_empty();
        if has_tables {
            spawn_blocking(move || write(&path, &plans))
                .await
                .map_err(Error::of_connection)??;
        }
        let mut state = lock(&self.state);
        let old = if has_tables {
            state.loaded.insert(source, name)
        } else {
            state.loaded.remove(&source)
        };
        state.instance = Weak::new();
        if let Some(old) = old {
            // Where an open file cannot be removed, it goes with the folder.
            let _ = std::fs::remove_file(self.folder.path().join(old));
        }
        Ok(())
    }
}

fn write(path: &Path, plans: &[Plan]) -> Result<(), Error> {
    let connection = settings()
        .and_then(|config| Connection::open_with_flags(path, config))
        .map_err(Error::of_connection)?;
    for plan in plans {
        let create = format!(
            "CREATE TABLE {} ({})",
            quote_name(plan.name()),
            plan.definitions(Engine::DuckDb)
        );
        connection
            .execute_batch(&create)
            .map_err(Error::of_connection)?;
        let mut appender = connection
            .appender(plan.name())
            .map_err(Error::of_connection)?;
        let mut row = Vec::with_capacity(plan.width());
        plan.each_datum(&mut |_, datum| {
            row.push(match datum {
                Datum::Null => Value::Null,
                Datum::Bool(flag) => Value::Boolean(flag),
                Datum::Integer(number) => Value::BigInt(number),
                Datum::Decimal(text) | Datum::Text(text) => Value::Text(text.to_owned()),
            });
            if row.len() == plan.width() {
                appender
                    .append_row(duckdb::appender_params_from_iter(row.drain(..)))
                    .map_err(Error::of_connection)?;
            }
            Ok(())
        })?;
        appender.flush().map_err(Error::of_connection)?;
    }
    connection
        .execute_batch("CHECKPOINT")
        .map_err(Error::of_connection)
}
