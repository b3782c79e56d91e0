//! The files that a database has loaded, and those that it could not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use toolwright_common::lock;

use crate::files::{self, TableFacts};
use crate::{Error, TableFile};

#[derive(Clone)]
pub(crate) struct LoadedFile {
    pub(crate) file: TableFile,
    /// It changes with the file and its settings.
    pub(crate) version: String,
    pub(crate) tables: Vec<Arc<TableFacts>>,
}

impl LoadedFile {
    pub(crate) fn names(&self) -> Vec<String> {
        self.tables.iter().map(|table| table.name.clone()).collect()
    }
}

#[derive(Default)]
pub(crate) struct Loaded {
    files: Mutex<BTreeMap<PathBuf, LoadedFile>>,
    /// Of the files that have no tables.
    failures: Mutex<BTreeMap<PathBuf, Error>>,
    /// For a handle of uploads, the files that it sees beside its own.
    parent: Option<Arc<Self>>,
}

impl Loaded {
    pub(crate) fn beside(parent: Arc<Self>) -> Self {
        Self {
            parent: Some(parent),
            ..Self::default()
        }
    }

    pub(crate) fn get(&self, path: &Path) -> Option<LoadedFile> {
        lock(&self.files).get(path).cloned()
    }

    pub(crate) fn insert(&self, loaded: LoadedFile) {
        lock(&self.failures).remove(&loaded.file.path);
        lock(&self.files).insert(loaded.file.path.clone(), loaded);
    }

    pub(crate) fn remove(&self, path: &Path) -> Option<LoadedFile> {
        lock(&self.failures).remove(path);
        lock(&self.files).remove(path)
    }

    pub(crate) fn record_failure(&self, path: &Path, error: &Error) {
        if !lock(&self.files).contains_key(path) {
            lock(&self.failures).insert(path.to_owned(), error.clone());
        }
    }

    pub(crate) fn own_failures(&self) -> Vec<Error> {
        lock(&self.failures).values().cloned().collect()
    }

    /// Why the file that would give this table could not be loaded.
    pub(crate) fn failure_of(&self, table: &str) -> Option<Error> {
        self.own_failure_of(table)
            .or_else(|| self.parent.as_ref()?.failure_of(table))
    }

    /// The tables of a workbook whose name SQL took for a table's.
    pub(crate) fn sheets_of(&self, table: &str) -> Option<Vec<String>> {
        let own = lock(&self.files)
            .iter()
            .find(|(path, file)| file.tables.len() > 1 && files::may_give(path, table))
            .map(|(_, file)| file.names());
        own.or_else(|| self.parent.as_ref()?.sheets_of(table))
    }

    pub(crate) fn own_failure_of(&self, table: &str) -> Option<Error> {
        lock(&self.failures)
            .iter()
            .find(|(path, _)| files::may_give(path, table))
            .map(|(_, error)| error.clone())
    }

    /// The file that gave this table, with what is known of the table.
    pub(crate) fn own_table(&self, name: &str) -> Option<(PathBuf, Arc<TableFacts>)> {
        let of_file = |(path, file): (&PathBuf, &LoadedFile)| {
            let table = file
                .tables
                .iter()
                .find(|table| table.name.eq_ignore_ascii_case(name))?;
            Some((path.clone(), table.clone()))
        };
        lock(&self.files).iter().find_map(of_file)
    }

    pub(crate) fn facts(&self, is_upload: bool, name: &str) -> Option<Arc<TableFacts>> {
        match &self.parent {
            Some(parent) if !is_upload => parent.facts(false, name),
            _ => self.own_table(name).map(|(_, table)| table),
        }
    }

    /// The tables that `is_wanted` takes, in the order in which SQL finds them, each with whether it is a handle's own.
    pub(crate) fn tables(
        &self,
        is_wanted: &dyn Fn(&TableFacts) -> bool,
    ) -> Vec<(bool, Arc<TableFacts>)> {
        let others = self
            .parent
            .iter()
            .flat_map(|parent| parent.tables(is_wanted));
        let mut tables: Vec<_> = others.map(|(_, table)| (false, table)).collect();
        let files = lock(&self.files);
        let own = files
            .values()
            .flat_map(|file| &file.tables)
            .filter(|table| is_wanted(table));
        tables.extend(own.map(|table| (true, table.clone())));
        tables
    }
}
