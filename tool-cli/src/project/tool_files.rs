//! `tools`: the files that are each a tool, and that a server follows as they change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::try_join_all;
use tokio::sync::Mutex;
use toolwright::{Registry, Tool};

use super::lambdas::{self, Starter};
use super::{Purpose, patterns};
use crate::config::Config;
use crate::failure::Result;

pub(crate) struct ToolFiles {
    pub(crate) lambdas: Arc<Starter>,
    loaded: Mutex<BTreeMap<PathBuf, Loaded>>,
}

struct Loaded {
    stamp: Option<(SystemTime, u64)>,
    has_tool: bool,
}

/// What a file gives, and what is wrong with it. It can have both.
pub(super) type Reading = (Option<Tool>, Vec<String>);

impl ToolFiles {
    pub(super) fn new(purpose: Purpose) -> Self {
        Self {
            lambdas: Arc::new(Starter::new(matches!(
                purpose,
                Purpose::Serve | Purpose::Console
            ))),
            loaded: Mutex::default(),
        }
    }

    /// Whether or not each turns out to be usable.
    pub(super) fn names(config: &Config) -> Result<Vec<String>> {
        Ok(paths(config, &mut Vec::new())?
            .iter()
            .map(|path| name(path))
            .collect())
    }

    /// The registry with the files' tools as they are now, and the problems of those that have changed.
    pub(super) async fn load(
        &self,
        config: &Config,
        registry: &Registry,
        problems: &mut Vec<String>,
    ) -> Result<Registry> {
        let mut loaded = self.loaded.lock().await;
        let mut registry = registry.clone();
        let mut of_patterns = Vec::new();
        let stamp = |path: &Path| {
            path.metadata()
                .and_then(|file| Ok((file.modified()?, file.len())))
                .ok()
        };
        let found: BTreeMap<_, _> = paths(config, &mut of_patterns)?
            .into_iter()
            .map(|path| (stamp(&path), path))
            .map(|(stamp, path)| (path, stamp))
            .collect();
        let is_current = |path: &PathBuf, known: &Loaded| found.get(path) == Some(&known.stamp);
        let changed: Vec<_> = found
            .keys()
            .filter(|path| {
                loaded
                    .get(*path)
                    .is_none_or(|known| !is_current(path, known))
            })
            .collect();
        let readings = try_join_all(
            changed
                .iter()
                .map(|path| self.read(config, &registry, path)),
        )
        .await?;
        crate::screen::stop_spinner();
        for (path, _) in loaded
            .extract_if(.., |path, known| !is_current(path, known))
            .filter(|(_, known)| known.has_tool)
        {
            registry = registry.without_tool(&name(&path));
        }
        for (path, (tool, mut faults)) in changed.into_iter().zip(readings) {
            let added = tool.map(|tool| {
                add(config, &registry, tool).map_err(|cause| format!("{}: {cause}", path.display()))
            });
            let added = added.and_then(|added| added.map_err(|fault| faults.push(fault)).ok());
            loaded.insert(
                path.clone(),
                Loaded {
                    stamp: found[path],
                    has_tool: added.is_some(),
                },
            );
            registry = added.unwrap_or(registry);
            problems.append(&mut faults);
        }
        problems.extend(of_patterns.into_iter().chain(lambdas::idle_grants(
            config,
            &registry,
            &found.keys().map(|path| name(path)).collect::<Vec<_>>(),
        )));
        Ok(registry)
    }

    #[cfg(feature = "lookup")]
    pub(super) fn has_lava(config: &Config) -> Result<bool> {
        Ok(paths(config, &mut Vec::new())?
            .iter()
            .any(|path| ends_in(path, "lava")))
    }

    #[cfg_attr(not(feature = "lava"), allow(unused_variables))]
    async fn read(&self, config: &Config, registry: &Registry, path: &Path) -> Result<Reading> {
        if !ends_in(path, "lava") {
            return self.lambdas.read(config, path).await;
        }
        #[cfg(feature = "lava")]
        return super::lava::read(config, registry, path).await;
        #[cfg(not(feature = "lava"))]
        Ok((
            None,
            vec![format!(
                "{}: this needs a program built with toolwright-cli's feature `lava`",
                path.display()
            )],
        ))
    }

    pub(crate) async fn close(&self) {
        self.lambdas.close().await;
    }
}

impl super::Project {
    /// Hands over a new registry whenever a tool's file has changed, for ever.
    pub(crate) async fn follow(&self, mut hand_over: impl FnMut(Registry)) {
        let mut registry = self.session.registry().clone();
        let mut shown = self.problems.clone();
        loop {
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            let mut problems = Vec::new();
            match self
                .tool_files
                .load(&self.config, &registry, &mut problems)
                .await
            {
                Ok(next) if next == registry => {}
                Ok(next) => {
                    hand_over(next.clone());
                    registry = next;
                }
                Err(failure) => problems.push(failure.to_string()),
            }
            // Those that are not of one file are found in every look.
            let new = problems.iter().filter(|problem| !shown.contains(problem));
            new.for_each(|problem| crate::screen::remark(format!("warning: {problem}")));
            shown = problems;
        }
    }
}

fn add(config: &Config, registry: &Registry, tool: Tool) -> std::result::Result<Registry, String> {
    let name = tool.spec().name();
    if registry.get(name).is_some() {
        return Err(format!("there is a tool `{name}` already; rename the file"));
    }
    registry
        .with_tool(configure(config, tool)?)
        .map_err(|flaw| flaw.to_string())
}

pub(super) fn configure(config: &Config, tool: Tool) -> std::result::Result<Tool, String> {
    let is_declared = config
        .lookup
        .always_declared
        .iter()
        .any(|name| name == tool.spec().name());
    let tool = if config.lookup.search_tools && !is_declared {
        tool.deferred()
    } else {
        tool
    };
    config
        .with_policies(tool)
        .map_err(|failure| failure.to_string())
}

/// A file such as `__init__.py` is no tool.
fn paths(config: &Config, problems: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let is_tool = |path: &Path| {
        (ends_in(path, "py") || ends_in(path, "lava")) && !name(path).starts_with('_')
    };
    patterns::expand(config, &config.tools, is_tool, problems)
}

fn name(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(ending))
}
