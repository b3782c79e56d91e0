//! DuckDB. Every file is opened read-only, by an instance that can reach no other and whose settings are locked.
//!
//! A reader keeps writers out of a DuckDB file. So the instance is closed when it is idle, and `dbt build` can run beside a server.

mod load;
mod session;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use duckdb::{AccessMode, Config, Connection};
use toolwright_common::lock;

use super::Folder;
use crate::{Error, ErrorKind, Statement, quote_name};
pub(crate) use session::Session;

pub(super) const OWN_TABLE_NAMES: &str = "SELECT table_name FROM information_schema.tables WHERE table_catalog = current_database() AND table_schema = 'main'";
const CATALOGUE: &str = "SELECT nullif(c.schema_name, 'main'), c.table_name, coalesce(t.comment, v.comment), \
    c.database_name <> current_database(), c.column_name, c.data_type, list_contains(k.constraint_column_names, c.column_name), c.comment \
    FROM duckdb_columns() c LEFT JOIN duckdb_tables() t USING (database_oid, table_oid) \
    LEFT JOIN duckdb_views() v ON v.database_oid = c.database_oid AND v.view_oid = c.table_oid \
    LEFT JOIN duckdb_constraints() k ON k.database_oid = c.database_oid AND k.table_oid = c.table_oid AND constraint_type = 'PRIMARY KEY' \
    WHERE NOT c.internal ORDER BY c.table_name, c.schema_name, c.column_index";
const MOST_MEMORY: &str = "2GiB";
const IDLE_TIME: Duration = Duration::from_secs(1);

/// A DuckDB file, and the tables of other files beside it.
pub(crate) struct File {
    path: PathBuf,
    /// It holds a DuckDB file for each loaded file.
    folder: Folder,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    instance: Weak<Instance>,
    /// For each loaded file, the name of its database in the folder.
    loaded: BTreeMap<PathBuf, String>,
}

struct Instance {
    root: Mutex<Connection>,
    search_path: String,
}

impl File {
    pub(crate) fn existing(path: &Path) -> Result<Arc<Self>, Error> {
        let path = path.canonicalize().map_err(|cause| {
            Error::connection(format!(
                "{}: {cause}; check the path, or run `dbt build`",
                path.display()
            ))
            .with_source(cause)
        })?;
        let folder = Folder::temporary().map_err(Error::of_connection)?;
        Ok(Arc::new(Self {
            path,
            folder,
            state: Mutex::default(),
        }))
    }

    pub(super) fn close(&self) {
        self.folder.remove_if_temporary();
    }

    fn instance(&self) -> Result<Arc<Instance>, Error> {
        let mut state = lock(&self.state);
        if let Some(instance) = state.instance.upgrade() {
            return Ok(instance);
        }
        let instance = Arc::new(self.open(&state).map_err(Error::of_connection)?);
        state.instance = Arc::downgrade(&instance);
        Ok(instance)
    }

    fn open(&self, state: &State) -> duckdb::Result<Instance> {
        let config = settings()?
            .access_mode(AccessMode::ReadOnly)?
            .max_memory(MOST_MEMORY)?
            .with("temp_directory", "")?
            // In DuckDB 1.5.1 it drops rows at random from a join on a timestamp that is cast to a date.
            .with("disabled_optimizers", "join_filter_pushdown")?;
        let root = Connection::open_with_flags(&self.path, config)?;
        let own: String = root.query_row("SELECT current_database()", [], |row| row.get(0))?;
        let mut schemas = vec![format!("{}.main", quote_name(&own))];
        for name in state.loaded.values() {
            let path = literal(&self.folder.path().join(name).to_string_lossy());
            root.execute_batch(&format!("ATTACH {path} AS {name} (READ_ONLY)"))?;
            schemas.push(format!("{name}.main"));
        }
        // A build without ICU has no such setting, and only UTC.
        let _ = root.execute_batch("SET GLOBAL TimeZone = 'UTC'");
        root.execute_batch("SET enable_external_access = false; SET disabled_filesystems = 'HTTPFileSystem'; SET lock_configuration = true")?;
        Ok(Instance {
            root: Mutex::new(root),
            search_path: schemas.join(","),
        })
    }
}

impl Instance {
    /// Each statement has a connection of its own, so that it can leave nothing for another.
    fn connect(&self) -> duckdb::Result<Connection> {
        let connection = lock(&self.root).try_clone()?;
        if self.search_path.contains(',') {
            connection
                .execute_batch(&format!("SET search_path = {}", literal(&self.search_path)))?;
        }
        Ok(connection)
    }

    /// For the statements that follow at once.
    fn stay_open(self: Arc<Self>) {
        tokio::spawn(async move {
            tokio::time::sleep(IDLE_TIME).await;
            drop(self);
        });
    }
}

fn settings() -> duckdb::Result<Config> {
    Config::default()
        .enable_autoload_extension(false)?
        .with("allow_community_extensions", "false")?
        .with("allow_persistent_secrets", "false")
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(super) fn catalogue() -> Statement {
    Statement::new(CATALOGUE).with_row_limit(usize::MAX)
}

pub(super) fn is_only_read() -> Error {
    Error::new(
        ErrorKind::ReadOnly,
        "a DuckDB database is only read; to write, use SQLite or PostgreSQL",
    )
}
