//! Tables from files are unlogged tables in a schema of this process's own.

use std::io::Write;

use bytes::Bytes;
use futures_util::SinkExt;
use tokio::sync::mpsc;
use tokio_postgres::{Client, Transaction};

use super::{Server, failure};
use crate::files::{Datum, Plan};
use crate::{Engine, Error, quote_name};

const CHUNK_BYTES: usize = 256 << 10;

/// A schema whose lock is free is one whose process has ended.
const ABANDONED: &str = r"
    SELECT nspname::text FROM pg_namespace WHERE nspname ~ '^toolwright_files_[0-9a-f]{24}$' AND pg_has_role(nspowner, 'USAGE')";

impl Server {
    pub(in crate::engine) async fn replace(
        &self,
        old: Vec<String>,
        plans: Vec<Plan>,
    ) -> Result<(), Error> {
        self.keeper.get_or_try_init(|| self.make_schema()).await?;
        let mut client = self.client().await?;
        let transaction = client.transaction().await.map_err(failure)?;
        // New tables are filled under other names, so that readers wait only for the swap at the end.
        let mut swap = String::new();
        for name in old {
            swap += &format!("DROP TABLE {}.{};", self.schema, quote_name(&name));
        }
        for plan in plans {
            let table = format!(
                "{}.toolwright_{}",
                self.schema,
                toolwright_common::random_hex(12)
            );
            swap += &format!("ALTER TABLE {table} RENAME TO {};", quote_name(&plan.name));
            fill(&transaction, &table, plan).await?;
        }
        transaction.batch_execute(&swap).await.map_err(failure)?;
        transaction.commit().await.map_err(failure)
    }

    async fn make_schema(&self) -> Result<Client, Error> {
        let keeper = self.client().await?;
        for row in keeper.query(ABANDONED, &[]).await.map_err(failure)? {
            let name: String = row.get(0);
            // RESTRICT: a view that the user has made over one of the tables keeps it.
            let clear = format!(
                "DO $$ DECLARE t regclass; BEGIN IF pg_try_advisory_xact_lock(hashtextextended('{name}', 0)) THEN
                    FOR t IN SELECT oid FROM pg_class WHERE relnamespace = '{name}'::regnamespace AND relkind = 'r' LOOP
                        EXECUTE 'DROP TABLE ' || t;
                    END LOOP;
                    DROP SCHEMA {name};
                END IF; END $$"
            );
            drop(keeper.batch_execute(&clear).await);
        }
        let make = format!(
            "SELECT pg_advisory_lock(hashtextextended('{0}', 0)); CREATE SCHEMA {0}",
            self.schema
        );
        let refused = |cause| {
            Error::connection(format!(
                "tables from files need the right to create a schema: {}",
                failure(cause)
            ))
        };
        keeper.batch_execute(&make).await.map_err(refused)?;
        Ok(keeper)
    }
}

async fn fill(transaction: &Transaction<'_>, table: &str, plan: Plan) -> Result<(), Error> {
    let create = format!(
        "CREATE UNLOGGED TABLE {table} ({})",
        plan.definitions(Engine::Postgres)
    );
    transaction.batch_execute(&create).await.map_err(failure)?;
    let copy = transaction
        .copy_in(&format!("COPY {table} FROM STDIN"))
        .await
        .map_err(failure)?;
    let mut copy = std::pin::pin!(copy);
    let (sender, mut chunks) = mpsc::channel(4);
    let reading = tokio::task::spawn_blocking(move || encode(&plan, &sender));
    while let Some(chunk) = chunks.recv().await {
        copy.send(Bytes::from(chunk)).await.map_err(failure)?;
    }
    reading.await.map_err(Error::of_connection)??;
    copy.finish().await.map_err(failure)?;
    transaction
        .batch_execute(&format!("ANALYZE {table}"))
        .await
        .map_err(failure)
}

/// The rows in COPY's text format.
fn encode(plan: &Plan, sender: &mpsc::Sender<Vec<u8>>) -> Result<(), Error> {
    let mut chunk = Vec::new();
    plan.each_datum(&mut |column, datum| {
        match datum {
            Datum::Null => chunk.extend(br"\N"),
            Datum::Bool(flag) => chunk.push(if flag { b't' } else { b'f' }),
            Datum::Integer(number) => write!(chunk, "{number}").map_err(Error::of_connection)?,
            Datum::Decimal(text) | Datum::Text(text) => text.bytes().for_each(|byte| match byte {
                b'\\' | b'\t' | b'\n' | b'\r' => chunk.extend(byte.escape_ascii()),
                _ => chunk.push(byte),
            }),
        }
        chunk.push(if column + 1 == plan.width() {
            b'\n'
        } else {
            b'\t'
        });
        if chunk.len() < CHUNK_BYTES {
            Ok(())
        } else {
            sender
                .blocking_send(std::mem::take(&mut chunk))
                .map_err(Error::of_connection)
        }
    })?;
    sender.blocking_send(chunk).map_err(Error::of_connection)
}
