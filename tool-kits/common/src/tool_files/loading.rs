//! Keeping tools in step with their files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use futures_util::{StreamExt, TryStreamExt, stream};
use toolwright::{Registry, Tool};

use super::{read, replace_tool};
use crate::file::is_system_failure;

const MOST_LOADS_AT_ONCE: usize = 8;

/// What one file gives: its tool unless it is disabled or broken, and its problems of type `P`. It can have both.
#[derive(Clone, Debug)]
pub struct Loaded<P> {
    /// The tool, whose source is the file's path.
    pub tool: Option<Tool>,
    /// What is wrong with the file.
    pub problems: Vec<P>,
}

impl<P> Loaded<P> {
    /// A file with no problem.
    pub fn tool(tool: Option<Tool>) -> Self {
        Self {
            tool,
            problems: Vec::new(),
        }
    }

    /// A file that cannot be a tool.
    pub fn problem(problem: P) -> Self {
        Self {
            tool: None,
            problems: vec![problem],
        }
    }
}

/// Some files, each with what it gave when it was last loaded.
#[derive(Clone, Debug)]
pub struct ToolFiles<P>(BTreeMap<PathBuf, Entry<P>>);

#[derive(Clone, Debug)]
struct Entry<P> {
    /// `None` if the file could not be read.
    version: Option<String>,
    loaded: Loaded<P>,
}

impl<P> Default for ToolFiles<P> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<P: Clone> ToolFiles<P> {
    /// These files as they are now. Only those whose bytes have changed are loaded again.
    ///
    /// It fails as a whole if `load` does, or if the system cannot read files just now.
    pub async fn reload<E, F>(
        &self,
        paths: Vec<PathBuf>,
        load: impl Fn(PathBuf) -> F,
        unreadable: impl Fn(&Path, io::Error) -> E,
    ) -> Result<Self, E>
    where
        F: Future<Output = Result<Loaded<P>, E>>,
    {
        let mut files = BTreeMap::new();
        let mut loads = Vec::new();
        for path in paths {
            let version = version(path.clone())
                .await
                .map_err(|cause| unreadable(&path, cause))?;
            match self.0.get(&path) {
                Some(known) if version.is_some() && known.version == version => {
                    files.insert(path, known.clone());
                }
                _ => {
                    let loading = load(path.clone());
                    loads.push(async move {
                        Ok((
                            path,
                            Entry {
                                version,
                                loaded: loading.await?,
                            },
                        ))
                    });
                }
            }
        }
        let changed: Vec<_> = stream::iter(loads)
            .buffer_unordered(MOST_LOADS_AT_ONCE)
            .try_collect()
            .await?;
        files.extend(changed);
        Ok(Self(files))
    }

    /// Brings a registry that has the tools of `previous` up to date. If no file differs, it is the same registry.
    ///
    /// Each new tool goes through `prepare`. One that cannot be added becomes a problem of its file.
    pub fn apply(
        &mut self,
        previous: &Self,
        registry: &Registry,
        prepare: impl Fn(Tool) -> Result<Tool, String>,
        problem: impl Fn(&Path, String) -> P,
    ) -> Registry {
        let mut registry = registry.clone();
        for path in previous.0.keys().filter(|path| !self.0.contains_key(*path)) {
            registry = replace_tool(&registry, path, None).unwrap_or(registry);
        }
        for (path, entry) in &mut self.0 {
            if previous
                .0
                .get(path)
                .is_some_and(|known| known.version == entry.version)
            {
                continue;
            }
            let tool = entry.loaded.tool.clone().map(&prepare).transpose();
            match tool.and_then(|tool| replace_tool(&registry, path, tool)) {
                Ok(next) => registry = next,
                Err(message) => {
                    registry = replace_tool(&registry, path, None).unwrap_or(registry);
                    entry.loaded.problems.push(problem(path, message));
                }
            }
        }
        registry
    }

    /// Every file, by name, whether or not it gave a tool.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// The problems of every file.
    pub fn problems(&self) -> impl Iterator<Item = &P> {
        self.0.values().flat_map(|entry| &entry.loaded.problems)
    }

    /// Has the files for which this holds loaded again, as when their language's settings have changed.
    pub fn forget(&mut self, is_stale: impl Fn(&Path) -> bool) {
        self.0.retain(|path, _| !is_stale(path));
    }
}

/// What is wrong with the file itself is for its language to say.
async fn version(path: PathBuf) -> io::Result<Option<String>> {
    match tokio::task::spawn_blocking(move || read(&path)).await? {
        Ok(stored) => Ok(stored.map(|stored| stored.version)),
        Err(cause) if is_system_failure(&cause) => Err(cause),
        Err(_) => Ok(None),
    }
}
