//! Tables from files. Each version of a file has a schema, which never changes once it is made.
//!
//! A schema's comment is the time when it was last in use. A process renews that each hour, and drops any schema that has not
//! been used for a day. One that finds its own schema gone loads the file again.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::SinkExt;
use tokio::sync::mpsc;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Transaction};
use toolwright_common::{lock, random_hex};

use super::config::Connector;
use super::{FILE_TABLE_IS_READ_ONLY, Server, failure};
use crate::cache::{Cache, digest};
use crate::engine::Change;
use crate::files::{Datum, Plan, TableFacts};
use crate::{Engine, Error, ErrorKind, quote_name};

const CHUNK_BYTES: usize = 256 << 10;
const RENEWAL: Duration = Duration::from_secs(3600);
const LONGEST_CLOSE: Duration = Duration::from_secs(5);
/// A table cannot have columns of these names, though a view can.
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
const NOW: &str = "extract(epoch FROM now())::bigint";
const OURS: &str =
    "nspname ~ '^toolwright_files_[0-9a-f]{16}_[0-9a-f]{16}$' AND pg_has_role(nspowner, 'USAGE')";

pub(super) struct Schemas {
    of_files: BTreeMap<PathBuf, String>,
    /// What the names start from where there is no cache.
    id: String,
    renewed: SystemTime,
}

impl Default for Schemas {
    fn default() -> Self {
        Self {
            of_files: BTreeMap::new(),
            id: random_hex(16),
            renewed: SystemTime::now(),
        }
    }
}

impl Schemas {
    pub(super) fn names(&self) -> Vec<String> {
        self.of_files.values().cloned().collect()
    }
}

impl Server {
    /// What the schemas of every version of this file start with.
    fn prefix(&self, path: &Path) -> String {
        let id = self
            .cache
            .as_ref()
            .map_or_else(|| lock(&self.schemas).id.clone(), |cache| cache.id.clone());
        format!(
            "toolwright_files_{:.16}_",
            digest(&format!("{id} {}", path.display()))
        )
    }

    pub(in crate::engine) async fn restored(
        &self,
        cache: Cache,
        versions: HashMap<PathBuf, String>,
    ) -> Result<(Box<Self>, HashMap<PathBuf, Vec<TableFacts>>), Error> {
        let server = Box::new(Self {
            connector: self.connector.clone(),
            schemas: Arc::default(),
            cache: Some(cache),
        });
        let mut found = HashMap::new();
        if versions.is_empty() {
            return Ok((server, found));
        }
        let client = server.connector.connect().await?;
        let existing = schemas_where(&client, "true").await?;
        for (path, version) in versions {
            let schema = format!("{}{version:.16}", server.prefix(&path));
            if existing.contains(&schema) {
                let facts = texts(
                    &client,
                    &format!("SELECT facts FROM {schema}.toolwright_facts"),
                )
                .await
                .unwrap_or_default();
                if let Some(Ok(tables)) = facts.first().map(|facts| serde_json::from_str(facts)) {
                    lock(&server.schemas).of_files.insert(path.clone(), schema);
                    found.insert(path, tables);
                }
            }
        }
        let names = lock(&server.schemas).names();
        mark_in_use(&client, &names).await?;
        Ok((server, found))
    }

    pub(in crate::engine) async fn apply(&self, change: Change) -> Result<(), Error> {
        let mut client = self.connector.connect().await?;
        let prefix = self.prefix(&change.path);
        let schema = format!("{prefix}{:.16}", change.version);
        let path = change.path.clone();
        if change.plans.is_empty() {
            lock(&self.schemas).of_files.remove(&path);
        } else {
            make_schema(&mut client, &schema, change).await?;
            lock(&self.schemas).of_files.insert(path, schema.clone());
        }
        let is_unused = format!(
            "substring(obj_description(oid, 'pg_namespace') FROM '^[0-9]{{1,18}}$')::bigint < {NOW} - 86400"
        );
        let is_replaced = format!("starts_with(nspname, '{prefix}') AND nspname <> '{schema}'");
        drop_schemas(
            &client,
            &schemas_where(&client, &format!("({is_unused} OR {is_replaced})"))
                .await
                .unwrap_or_default(),
        )
        .await;
        Ok(())
    }

    pub(in crate::engine) async fn import(&self, plans: Vec<Plan>) -> Result<(), Error> {
        let mut client = self.connector.connect().await?;
        let transaction = client.transaction().await.map_err(failure)?;
        for plan in plans {
            if let Some(name) = system_column(&plan) {
                return Err(Error::new(
                    ErrorKind::File,
                    format!(
                        "PostgreSQL keeps the column name `{name}` for itself; rename it in the file"
                    ),
                ));
            }
            let definitions = plan.definitions(Engine::Postgres);
            fill(&transaction, &quote_name(plan.name()), &definitions, plan).await?;
        }
        transaction.commit().await.map_err(failure)
    }

    pub(in crate::engine) fn is_due_for_renewal(&self) -> bool {
        let schemas = lock(&self.schemas);
        !schemas.of_files.is_empty() && !schemas.renewed.elapsed().is_ok_and(|age| age < RENEWAL)
    }

    /// Gives the files whose schemas are gone.
    pub(in crate::engine) async fn renew(&self) -> Result<Vec<PathBuf>, Error> {
        let client = self.connector.connect().await?;
        let existing = schemas_where(&client, "true").await?;
        let of_files = lock(&self.schemas).of_files.clone();
        let (kept, lost): (BTreeMap<_, _>, _) = of_files
            .into_iter()
            .partition(|(_, schema)| existing.contains(schema));
        mark_in_use(&client, &Vec::from_iter(kept.into_values())).await?;
        lock(&self.schemas).renewed = SystemTime::now();
        Ok(lost.into_keys().collect())
    }

    pub(in crate::engine) async fn close(&self) {
        drop_at_end(self.connector.clone(), self.take_uncached()).await;
    }

    fn take_uncached(&self) -> Vec<String> {
        let schemas = std::mem::take(&mut lock(&self.schemas).of_files);
        schemas
            .into_values()
            .filter(|_| self.cache.is_none())
            .collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let schemas = self.take_uncached();
        if let (false, Ok(runtime)) = (schemas.is_empty(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(drop_at_end(self.connector.clone(), schemas));
        }
    }
}

async fn drop_at_end(connector: Connector, schemas: Vec<String>) {
    if !schemas.is_empty() {
        let dropping = async {
            if let Ok(client) = connector.connect().await {
                drop_schemas(&client, &schemas).await;
            }
        };
        let _ = tokio::time::timeout(LONGEST_CLOSE, dropping).await;
    }
}

async fn texts(client: &Client, sql: &str) -> Result<Vec<String>, Error> {
    let rows = client.query_typed(sql, &[]).await.map_err(failure)?;
    rows.iter()
        .map(|row| row.try_get(0).map_err(failure))
        .collect()
}

async fn schemas_where(client: &Client, condition: &str) -> Result<Vec<String>, Error> {
    texts(
        client,
        &format!("SELECT nspname::text FROM pg_namespace WHERE {OURS} AND {condition}"),
    )
    .await
}

fn mark_statement(schema: &str) -> String {
    format!("DO $$ BEGIN EXECUTE format('COMMENT ON SCHEMA {schema} IS %L', {NOW}); END $$;")
}

async fn mark_in_use(client: &Client, schemas: &[String]) -> Result<(), Error> {
    let script: String = schemas
        .iter()
        .map(|schema| mark_statement(schema))
        .collect();
    client.batch_execute(&script).await.map_err(failure)
}

/// One that a query is reading, or that a view of the user's needs, is left for a later process.
async fn drop_schemas(client: &Client, schemas: &[String]) {
    for schema in schemas {
        let script = format!(
            "DO $$ DECLARE own record; BEGIN
                SET LOCAL lock_timeout = '200ms';
                FOR own IN SELECT oid::regclass AS name, relkind FROM pg_class
                    WHERE relnamespace = '{schema}'::regnamespace AND relkind IN ('r', 'v') ORDER BY relkind DESC LOOP
                    EXECUTE CASE own.relkind WHEN 'v' THEN 'DROP VIEW ' ELSE 'DROP TABLE ' END || own.name;
                END LOOP;
                DROP FUNCTION {schema}.toolwright_refuse;
                DROP SCHEMA {schema};
            END $$"
        );
        let _ = client.batch_execute(&script).await;
    }
}

async fn make_schema(client: &mut Client, schema: &str, change: Change) -> Result<(), Error> {
    let facts = change.facts_json()?;
    let transaction = client.transaction().await.map_err(failure)?;
    // Copies of one folder may start at once.
    transaction
        .batch_execute(&format!(
            "SELECT pg_advisory_xact_lock(hashtextextended('{schema}', 0))"
        ))
        .await
        .map_err(failure)?;
    if !schemas_where(transaction.client(), &format!("nspname = '{schema}'"))
        .await?
        .is_empty()
    {
        return transaction.commit().await.map_err(failure);
    }
    let make = format!(
        "CREATE SCHEMA {schema};
        CREATE TABLE {schema}.toolwright_facts (facts TEXT);
        CREATE FUNCTION {schema}.toolwright_refuse() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE 'a table from a file is read-only' USING ERRCODE = '{FILE_TABLE_IS_READ_ONLY}'; END $$;"
    );
    let refused = |cause| {
        Error::connection(format!(
            "tables from files need the right to create a schema: {}",
            failure(cause)
        ))
    };
    transaction
        .batch_execute(&(make + &mark_statement(schema)))
        .await
        .map_err(refused)?;
    transaction
        .query_typed(
            &format!("INSERT INTO {schema}.toolwright_facts VALUES ($1)"),
            &[(&facts, Type::TEXT)],
        )
        .await
        .map_err(failure)?;
    for (index, plan) in change.plans.into_iter().enumerate() {
        make_table(&transaction, schema, index, plan).await?;
    }
    transaction.commit().await.map_err(failure)
}

async fn make_table(
    transaction: &Transaction<'_>,
    schema: &str,
    index: usize,
    plan: Plan,
) -> Result<(), Error> {
    let mut table = format!("{schema}.{}", quote_name(plan.name()));
    let mut definitions = plan.definitions(Engine::Postgres);
    let mut view = String::new();
    if system_column(&plan).is_some() {
        let rows = format!("{schema}.toolwright_rows_{index}");
        let names: Vec<_> = plan
            .columns(Engine::Postgres)
            .map(|(name, _)| quote_name(name))
            .collect();
        let numbered: Vec<_> = plan
            .columns(Engine::Postgres)
            .enumerate()
            .map(|(index, (_, kind))| format!("c{index} {kind}"))
            .collect();
        view = format!(
            "CREATE VIEW {table} ({}) AS SELECT * FROM {rows}",
            names.join(", ")
        );
        definitions = numbered.join(", ");
        table = rows;
    }
    fill(transaction, &table, &definitions, plan).await?;
    let finish = format!(
        "CREATE TRIGGER read_only BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION {schema}.toolwright_refuse(); {view}"
    );
    transaction.batch_execute(&finish).await.map_err(failure)
}

fn system_column(plan: &Plan) -> Option<&str> {
    plan.columns(Engine::Postgres)
        .map(|(name, _)| name)
        .find(|name| SYSTEM_COLUMNS.contains(name))
}

async fn fill(
    transaction: &Transaction<'_>,
    table: &str,
    definitions: &str,
    plan: Plan,
) -> Result<(), Error> {
    transaction
        .batch_execute(&format!("CREATE TABLE {table} ({definitions})"))
        .await
        .map_err(failure)?;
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
