//! `database`, `tables` and `[descriptions]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;
use toolwright::Registry;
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
    /// The file's stamp, `day_first` and `decimal_comma`.
    input: (Stamp, Option<bool>, Option<bool>),
    error: Option<Error>,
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
            None if is_wanted => {
                let source = Source {
                    database: open(load).await?,
                    contents: Mutex::default(),
                };
                self.source.insert(Arc::new(source)).clone()
            }
            None => return Ok(()),
        };
        let changes = source.update(load).await?;
        if !is_wanted {
            self.tools = None;
        } else if self.tools.is_none()
            || changes != self.changes
            || !load.keeps(|keys| &keys.lookup.run_sql)
        {
            let mut tables = Tables::new(source.database.clone()).with_ranking(ranking.clone());
            if keys.lookup.run_sql {
                tables = tables.with_sql();
            }
            self.tools = Some(kit_tools(|builder| tables.attach(builder))?);
        }
        self.changes = changes;
        Ok(())
    }
}

impl Source {
    /// Gives the count of changes so far.
    async fn update(&self, load: &mut Load<'_>) -> Result<u64> {
        let config = load.config;
        let mut contents = self.contents.lock().await;
        self.describe(&mut contents, &config.keys.descriptions);
        // To list the tools no data is needed, but a Lava tool's commands are checked against the tables.
        let has_lava = load.scan.tools.keys().any(|path| has_ending(path, "lava"));
        let none = Files::new();
        let files = if load.context.mode != Mode::Describe || has_lava {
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
            self.database
                .unload(config.path(path))
                .await
                .map_err(failure)?;
            contents.files.remove(path);
            contents.changes += 1;
        }
        for (path, stamp) in files {
            let input = (*stamp, config.keys.day_first, config.keys.decimal_comma);
            // A file that is gone may have had the name that this one was refused.
            let is_current = |attempt: &&Attempt| {
                attempt.input == input && (attempt.error.is_none() || gone.is_empty())
            };
            let error = match contents.files.get(path).filter(is_current) {
                Some(attempt) => attempt.error.clone(),
                None => self
                    .load_file(load, config.path(path))
                    .await
                    .map(|()| contents.changes += 1)
                    .err(),
            };
            if let Some(error) = &error {
                load.keep_last_good(error.clone())?;
            }
            contents
                .files
                .insert(path.clone(), Attempt { input, error });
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

    async fn load_file(&self, load: &Load<'_>, path: PathBuf) -> Result<()> {
        load.context
            .events
            .working(format!("loading {}", path.display()), None);
        let mut file = TableFile::new(path);
        if let Some(day_first) = load.config.keys.day_first {
            file = file.with_day_first(day_first);
        }
        if let Some(decimal_comma) = load.config.keys.decimal_comma {
            file = file.with_decimal_comma(decimal_comma);
        }
        self.database.reload(file).await.map(drop).map_err(failure)
    }
}

async fn open(load: &Load<'_>) -> Result<Database> {
    let config = load.config;
    if let Some(setting) = &config.keys.database {
        let database = Database::open(&config.location(setting)?).await;
        return database
            .map_err(|cause| config.error_of(setting.span(), ErrorKind::Unavailable, cause));
    }
    match database_of(&load.context.own) {
        Some(own) => Ok(own),
        None => Database::temporary().map_err(failure),
    }
}

/// The database that the registry shares.
pub(crate) fn database_of(registry: &Registry) -> Option<Database> {
    registry
        .session()
        .get::<Database>(Database::KEY)
        .as_deref()
        .cloned()
}

fn failure(cause: toolwright_sql::Error) -> Error {
    use toolwright_sql::ErrorKind::{Connection, Timeout};
    let kind = if matches!(cause.kind(), Connection | Timeout) {
        ErrorKind::Unavailable
    } else {
        ErrorKind::File
    };
    Error::of(kind, cause)
}

/// A warning for each tool that takes the database and is not read-only, since a table from a file forgets what it writes.
pub(crate) async fn lost_writes(registry: &Registry) -> Result<Vec<String>> {
    let Some(database) = database_of(registry) else {
        return Ok(Vec::new());
    };
    let tables = database.tables().await.map_err(failure)?;
    let from_files = tables.iter().filter(|table| table.is_from_file());
    let names: Vec<_> = from_files
        .map(|table| format!("`{}`", table.name()))
        .collect();
    let mut warnings = Vec::new();
    for spec in registry.tools().map(|tool| tool.spec()) {
        let takes_database = spec
            .requires()
            .iter()
            .any(|key| key.name() == Database::KEY);
        if takes_database && !spec.is_read_only() && !names.is_empty() {
            warnings.push(format!(
                "`{}`: it may write to {}, and a write to a table from a file lasts only for that process; use a table of `database`, or mark the tool `read_only`",
                spec.name(), names.join(", ")
            ));
        }
    }
    Ok(warnings)
}
