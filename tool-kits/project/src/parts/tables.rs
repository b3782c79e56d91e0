//! `database`, `tables`, `[files]` and `[descriptions]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;
use toolwright::{Registry, ToolSpec};
use toolwright_common::tool_files::has_ending;
use toolwright_lookup::{Ranking, Tables};
use toolwright_sql::{Database, TableFile};

use super::{Load, kit_tools};
use crate::Mode;
use crate::error::{Error, ErrorKind, Result};
use crate::scan::{Files, Stamp};

#[derive(Clone, Default)]
pub(super) struct TableTools {
    source: Option<Arc<Source>>,
    /// The source's count of changes when the tools were made.
    changes: u64,
    pub(super) tools: Option<Registry>,
}

/// Tables are replaced in the database itself, so what it holds is recorded beside it, even by a load that then fails.
struct Source {
    database: Database,
    /// The application's own is not ours to close.
    is_ours: bool,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    files: BTreeMap<PathBuf, Attempt>,
    descriptions: BTreeMap<String, String>,
    changes: u64,
}

/// The last try to load a file.
struct Attempt {
    input: (Stamp, TableFile),
    error: Option<Error>,
    /// Whether this version of the file, or an earlier one, is in the database.
    has_tables: bool,
}

impl TableTools {
    pub(super) async fn update(&mut self, load: &mut Load<'_>, ranking: &Ranking) -> Result<()> {
        let keys = &load.config.keys;
        let is_wanted = keys.database.is_some() || keys.tables.is_some() || keys.lookup.run_sql;
        if !load.keeps(|keys| &keys.database) {
            *self = Self::default();
        }
        let source = match &self.source {
            Some(source) => source.clone(),
            None if is_wanted => self
                .source
                .insert(Arc::new(Source::open(load).await?))
                .clone(),
            None => return Ok(()),
        };
        let changes = source.update(load).await?;
        if !is_wanted {
            self.tools = None;
        } else if self.tools.is_none()
            || changes != self.changes
            || !load.keeps(|keys| &keys.lookup)
        {
            let mut tables = Tables::new(source.database.clone()).with_ranking(ranking.clone());
            if keys.lookup.run_sql {
                tables = tables.with_sql();
            }
            if keys.lookup.allow_superuser {
                tables = tables.allow_superuser();
            }
            if load.context.mode != Mode::Describe {
                let place = crate::config::place(&keys.database).unwrap_or_default();
                tables
                    .check_rights()
                    .await
                    .map_err(|cause| load.config.error_of(place, kind_of(&cause), cause))?;
            }
            self.tools = Some(kit_tools(|builder| tables.attach(builder))?);
        }
        self.changes = changes;
        Ok(())
    }

    pub(super) async fn close(&self) {
        if let Some(source) = self.source.as_ref().filter(|source| source.is_ours) {
            source.database.close().await;
        }
    }
}

impl Source {
    async fn open(load: &Load<'_>) -> Result<Self> {
        let config = load.config;
        let mut database = match (&config.keys.database, database_of(&load.context.own)) {
            (Some(setting), _) => {
                let opened = Database::open(&config.location(setting)?).await;
                opened.map_err(|cause| {
                    config.error_of(setting.span(), ErrorKind::Unavailable, cause)
                })?
            }
            (None, Some(database)) => {
                return Ok(Self {
                    database,
                    is_ours: false,
                    contents: Mutex::default(),
                });
            }
            (None, None) => Database::for_files().map_err(failure)?,
        };
        if needs_data(load)
            && config.keys.tables.is_some()
            && let Ok(folder) = config.private_folder()
        {
            let files: Vec<_> = load
                .scan
                .tables
                .keys()
                .map(|path| config.table_file(path))
                .collect();
            database = database
                .with_cache(folder.join("tables"), &files)
                .await
                .map_err(failure)?;
        }
        Ok(Self {
            database,
            is_ours: true,
            contents: Mutex::default(),
        })
    }

    /// Gives the count of changes so far.
    async fn update(&self, load: &mut Load<'_>) -> Result<u64> {
        let config = load.config;
        let mut contents = self.contents.lock().await;
        self.describe(&mut contents, &config.keys.descriptions);
        load.problems.extend(config.unused_file_settings());
        let none = Files::new();
        let files = if needs_data(load) {
            &load.scan.tables
        } else {
            &none
        };

        let gone: Vec<_> = contents
            .files
            .keys()
            .filter(|path| !files.contains_key(*path))
            .cloned()
            .collect();
        for path in &gone {
            self.database.unload(path).await.map_err(failure)?;
            contents.files.remove(path);
            contents.changes += 1;
        }
        for (path, stamp) in files {
            let input = (*stamp, config.table_file(path));
            let last = contents.files.get(path);
            // A file that is gone may have had the name that this one was refused.
            if !last.is_some_and(|last| {
                last.input == input && (last.error.is_none() || gone.is_empty())
            }) {
                let had_tables = last.is_some_and(|last| last.has_tables);
                load.context
                    .events
                    .working(format!("loading {}", path.display()), None);
                let error = self
                    .database
                    .reload(input.1.clone())
                    .await
                    .map_err(failure)
                    .err();
                if let Some(error) = error.as_ref().filter(|error| error.is_transient()) {
                    return Err(error.clone());
                }
                contents.changes += u64::from(error.is_none() || !had_tables);
                contents.files.insert(
                    path.clone(),
                    Attempt {
                        input,
                        has_tables: had_tables || error.is_none(),
                        error,
                    },
                );
            }
            if let Attempt {
                error: Some(error),
                has_tables,
                ..
            } = &contents.files[path]
            {
                let list = if *has_tables {
                    &mut load.stale
                } else {
                    &mut load.problems
                };
                list.push(error.clone());
            }
        }
        Ok(contents.changes)
    }

    fn describe(&self, contents: &mut Contents, descriptions: &BTreeMap<String, String>) {
        if contents.descriptions == *descriptions {
            return;
        }
        for table in contents.descriptions.keys() {
            self.database.describe(table, "");
        }
        for (table, description) in descriptions {
            self.database.describe(table, description);
        }
        contents.descriptions = descriptions.clone();
        contents.changes += 1;
    }
}

/// To list the tools no data is needed, but a Lava tool's commands are checked against the tables.
fn needs_data(load: &Load<'_>) -> bool {
    load.context.mode != Mode::Describe
        || load.scan.tools.keys().any(|path| has_ending(path, "lava"))
}

/// The database that the registry shares.
pub(crate) fn database_of(registry: &Registry) -> Option<Database> {
    registry
        .session()
        .get::<Database>(Database::KEY)
        .as_deref()
        .cloned()
}

pub(crate) fn failure(cause: toolwright_sql::Error) -> Error {
    Error::of(kind_of(&cause), cause)
}

fn kind_of(cause: &toolwright_sql::Error) -> ErrorKind {
    match cause.kind() {
        toolwright_sql::ErrorKind::Connection | toolwright_sql::ErrorKind::Timeout => {
            ErrorKind::Unavailable
        }
        toolwright_sql::ErrorKind::Privileges => ErrorKind::Config,
        _ => ErrorKind::File,
    }
}

/// A warning for each tool that takes the database and is not read-only, where there is nothing that it could write to.
pub(crate) fn failing_writes(registry: &Registry, tool_files: &Files) -> Vec<String> {
    let is_lava = |name: &str| {
        tool_files.keys().any(|path| {
            has_ending(path, "lava") && path.file_stem().is_some_and(|stem| stem == name)
        })
    };
    let specs = registry.tools().map(|tool| tool.spec());
    let takes_database = |spec: &ToolSpec| {
        is_lava(spec.name())
            || spec
                .requires()
                .iter()
                .any(|key| key.name() == Database::KEY)
    };
    let writers = specs.filter(|spec| !spec.is_read_only() && takes_database(spec));
    let warning = |name: &str| {
        format!(
            "`{name}`: its writes will fail, because tables from files are read-only; set `database` and `import` the file, or mark the tool `read_only`"
        )
    };
    writers.map(|spec| warning(spec.name())).collect()
}
