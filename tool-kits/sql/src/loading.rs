//! Tables from files in a [`Database`].

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use toolwright_common::random_hex;

use crate::cache::{self, Cache};
use crate::engine::{Change, Pool, Source};
use crate::files::{self, Plan};
use crate::loaded::{Loaded, LoadedFile};
use crate::{Database, Error, ErrorKind, TableFile};

/// SQLite and the store keep these starts of names for themselves.
const RESERVED: [&str; 2] = ["sqlite_", "toolwright_"];

impl Database {
    /// Loads a file, and gives the names of its tables: one, or one for each sheet of a workbook.
    ///
    /// They live apart from the database's own, and are read-only except in a [temporary](Self::temporary) database.
    ///
    /// # Errors
    ///
    /// The file cannot be read as a table, or a table's name is taken. A query of the file's table then gives that error too.
    pub async fn load(&self, file: impl Into<TableFile>) -> Result<Vec<String>, Error> {
        let _changing = self.changing.lock().await;
        self.put(file.into(), false).await
    }

    /// Like [`load`](Self::load), in place of the tables that were loaded from the same path.
    ///
    /// A query sees the old tables or the new, and after an error the old ones stay.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub async fn reload(&self, file: impl Into<TableFile>) -> Result<Vec<String>, Error> {
        let _changing = self.changing.lock().await;
        self.put(file.into(), true).await
    }

    /// Drops the tables that were loaded from this path, if there are any.
    ///
    /// # Errors
    ///
    /// The database cannot be reached.
    pub async fn unload(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let _changing = self.changing.lock().await;
        if let Some(old) = self.pool.loaded.get(path) {
            let change = Change {
                path: path.to_owned(),
                version: String::new(),
                old: old.names(),
                plans: Vec::new(),
            };
            self.pool.source.apply(change).await?;
        }
        self.pool.loaded.remove(path);
        Ok(())
    }

    /// Copies a file into tables of the database's own, which can be written to, and gives their names.
    ///
    /// `table` takes the place of the file's stem.
    ///
    /// # Errors
    ///
    /// The file cannot be read as a table, a table's name is taken, or the database cannot be written to.
    pub async fn import(
        &self,
        file: impl Into<TableFile>,
        table: Option<&str>,
    ) -> Result<Vec<String>, Error> {
        let file = file.into();
        let _changing = self.changing.lock().await;
        let plans = files::plan(&file, table).await?;
        // A table of the database's own has no check that keeps such text from being added up.
        let mixed = plans
            .iter()
            .flat_map(|plan| &plan.facts.columns)
            .filter_map(|column| column.mixed.as_ref())
            .find(|mixed| mixed.order_width.is_none());
        if let Some(mixed) = mixed {
            return Err(Error::new(
                ErrorKind::File,
                format!("{}. {}", mixed.cause, mixed.advice),
            ));
        }
        let names = names_of(&plans);
        let taken = self.pool.own_table_names().await?;
        if let Some(name) = names
            .iter()
            .find(|name| is_among(name, &taken) || is_reserved(name))
        {
            return Err(file.error(None, format!("the database has a table `{name}` already, or keeps that name for itself; give the table another name")));
        }
        self.pool.source.import(plans).await?;
        Ok(names)
    }

    /// Keeps loaded tables for the next start, so that loading a file which has not changed reads nothing.
    ///
    /// Call it first, with the files that you are about to load: what is kept of any other is dropped. SQLite keeps the tables
    /// in this folder, and PostgreSQL in the database. If the folder cannot be used, or this is a [temporary](Self::temporary)
    /// database, nothing is kept.
    ///
    /// # Errors
    ///
    /// The database cannot be reached.
    pub async fn with_cache(
        mut self,
        folder: impl AsRef<Path>,
        files: &[TableFile],
    ) -> Result<Self, Error> {
        let is_writable =
            matches!(&self.pool.source, Source::Sqlite(files) if files.are_writable());
        let Some(cache) = (!is_writable)
            .then(|| Cache::open(folder.as_ref()).ok())
            .flatten()
            .flatten()
        else {
            return Ok(self);
        };
        let mut versions = HashMap::new();
        for file in files {
            versions.extend(
                cache::version(file)
                    .await
                    .map(|version| (file.path.clone(), version)),
            );
        }
        let (source, mut found) = self.pool.source.restored(cache, versions.clone()).await?;
        self.pool = Arc::new(Pool::new(source, Loaded::default()));
        self.is_cached = true;
        let taken = self.pool.own_table_names().await?;
        for file in files {
            let Some((tables, version)) = found.remove(&file.path).zip(versions.remove(&file.path))
            else {
                continue;
            };
            let loaded = LoadedFile {
                file: file.clone(),
                version,
                tables: tables.into_iter().map(Arc::new).collect(),
            };
            let is_refused = self
                .refuse_taken_names(file, &loaded.names(), &taken)
                .is_err();
            self.pool.loaded.insert(loaded);
            if is_refused {
                self.unload(&file.path).await?;
            }
        }
        Ok(self)
    }

    /// Why each file that has no tables could not be loaded.
    pub fn load_errors(&self) -> Vec<Error> {
        self.pool.loaded.own_failures()
    }

    /// Why the file that would have given this table could not be loaded.
    pub fn load_error(&self, table: &str) -> Option<Error> {
        self.pool.loaded.failure_of(table)
    }

    pub(crate) async fn check_files_if_due(&self) -> Result<(), Error> {
        if self.pool.source.is_due_for_check() {
            self.reload_lost_files().await
        } else {
            Ok(())
        }
    }

    /// A file that can no longer be read is left out, with its error.
    pub(crate) async fn reload_lost_files(&self) -> Result<(), Error> {
        let _changing = self.changing.lock().await;
        for path in self.pool.source.lost_files().await? {
            let Some(lost) = self.pool.loaded.get(&path) else {
                continue;
            };
            self.pool.loaded.insert(LoadedFile {
                version: String::new(),
                ..lost.clone()
            });
            match self.put(lost.file, true).await {
                Err(error) if error.kind() == ErrorKind::File => {
                    self.pool.loaded.remove(&path);
                    self.pool.loaded.record_failure(&path, &error);
                }
                ended => drop(ended?),
            }
        }
        Ok(())
    }

    async fn put(&self, file: TableFile, may_replace: bool) -> Result<Vec<String>, Error> {
        let path = file.path.clone();
        self.try_put(file, may_replace)
            .await
            .inspect_err(|error| self.pool.loaded.record_failure(&path, error))
    }

    async fn try_put(&self, file: TableFile, may_replace: bool) -> Result<Vec<String>, Error> {
        let version = if self.is_cached {
            cache::version(&file).await
        } else {
            None
        };
        let version = version.unwrap_or_else(|| random_hex(16));
        let old = match self.pool.loaded.get(&file.path) {
            Some(old) if old.version == version => return Ok(old.names()),
            Some(old) if !may_replace => return Err(name_is_taken(&file, &old.names()[0])),
            old => old.map(|old| old.names()).unwrap_or_default(),
        };
        let plans = files::plan(&file, None).await?;
        let names = names_of(&plans);
        let taken = if self.pool.source.has_uploads() {
            Vec::new()
        } else {
            self.pool.own_table_names().await?
        };
        self.refuse_taken_names(&file, &names, &taken)?;
        let tables = plans
            .iter()
            .map(|plan| Arc::new(plan.facts.clone()))
            .collect();
        self.pool
            .source
            .apply(Change {
                path: file.path.clone(),
                version: version.clone(),
                old,
                plans,
            })
            .await?;
        self.pool.loaded.insert(LoadedFile {
            file,
            version,
            tables,
        });
        Ok(names)
    }

    fn refuse_taken_names(
        &self,
        file: &TableFile,
        names: &[String],
        own_tables: &[String],
    ) -> Result<(), Error> {
        for name in names {
            if is_among(name, own_tables) {
                return Err(file.error(None, format!("there is a table `{name}` already; rename the file or, if it has been imported, take it out of `tables`")));
            }
            if is_reserved(name) {
                return Err(file.error(
                    None,
                    format!("a table cannot be called `{name}`; rename the file"),
                ));
            }
            if self
                .pool
                .loaded
                .own_table(name)
                .is_some_and(|(path, _)| path != file.path)
            {
                return Err(name_is_taken(file, name));
            }
        }
        Ok(())
    }
}

fn name_is_taken(file: &TableFile, name: &str) -> Error {
    file.error(
        None,
        format!("there is a table `{name}` already; rename the file"),
    )
}

fn names_of(plans: &[Plan]) -> Vec<String> {
    plans.iter().map(|plan| plan.name().to_owned()).collect()
}

fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|other| other.eq_ignore_ascii_case(name))
}

fn is_reserved(name: &str) -> bool {
    RESERVED
        .iter()
        .any(|start| name.to_lowercase().starts_with(start))
}
