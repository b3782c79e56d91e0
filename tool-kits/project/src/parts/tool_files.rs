//! `tools`: the files that are each a tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolwright::{Registry, Tool};
use toolwright_common::tool_files::{Loaded, ToolFiles, has_ending, tool_name};

use super::Load;
use super::lambdas::{LazyLambdas, Python};
use crate::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::scan::Files;

#[derive(Clone, Default)]
pub(crate) struct FileTools {
    files: ToolFiles<Error>,
    helpers: Files,
    pub(crate) lambdas: Arc<LazyLambdas>,
    /// Why there is no `run_python`, though it is switched on.
    no_run_python: Option<Error>,
}

impl FileTools {
    /// `shared` has the database, if there is one.
    pub(super) async fn update(
        &mut self,
        load: &Load<'_>,
        shared: &Registry,
        tables_changed: bool,
    ) -> Result<()> {
        if !load.keeps(|keys| &keys.lambda) {
            self.lambdas = Arc::default();
        }
        if !self.lambdas.has_started() || self.helpers != load.scan.helpers {
            self.files.forget(|path| !is_lava(path));
        }
        self.helpers = load.scan.helpers.clone();
        self.files.forget(|path| self.lambdas.was_late(path));
        // A Lava tool knows the columns that there were when it was loaded.
        if tables_changed || !load.keeps(|keys| &keys.lava) {
            self.files.forget(is_lava);
        }
        let paths = load
            .scan
            .tools
            .keys()
            .map(|path| load.config.path(path))
            .collect();
        let python = Python::new(&self.lambdas, load);
        let read = |path| read(load.config, shared, &python, path);
        let unreadable =
            |path: &Path, cause| Error::unreadable(ErrorKind::Unavailable, path, cause);
        self.files = self.files.reload(paths, read, unreadable).await?;
        self.no_run_python = if load.config.keys.lambda.run_python {
            python.start().await?
        } else {
            None
        };
        Ok(())
    }

    /// The registry with the files' tools, and the problems of those that are left out.
    pub(crate) fn add_to(&self, registry: &Registry, config: &Config) -> (Registry, Vec<Error>) {
        let mut files = self.files.clone();
        let problem = |path: &Path, message| {
            Error::new(ErrorKind::File, format!("{}: {message}", path.display()))
        };
        let mut registry = files.apply(
            &ToolFiles::default(),
            registry,
            |tool| config.prepare_file_tool(tool),
            problem,
        );
        let mut problems: Vec<_> = files
            .problems()
            .chain(&self.no_run_python)
            .cloned()
            .collect();
        if let Some(tool) = config
            .keys
            .lambda
            .run_python
            .then(|| self.lambdas.run_python(&registry))
            .flatten()
        {
            match config
                .with_policies(tool)
                .map_err(|error| error.to_string())
                .and_then(|tool| registry.with_tool(tool).map_err(|error| error.to_string()))
            {
                Ok(with_it) => registry = with_it,
                Err(message) => problems.push(Error::new(ErrorKind::Config, message)),
            }
        }
        (registry, problems)
    }

    pub(super) fn problem_count(&self) -> usize {
        self.files.problems().chain(&self.no_run_python).count()
    }

    /// Whether or not each file gives a tool.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.files.paths().map(tool_name)
    }
}

impl Config {
    pub(crate) fn prepare_file_tool(&self, tool: Tool) -> std::result::Result<Tool, String> {
        self.with_policies(self.deferred_if_searched(tool))
            .map_err(|error| error.to_string())
    }
}

fn is_lava(path: &Path) -> bool {
    has_ending(path, "lava")
}

async fn read(
    config: &Config,
    shared: &Registry,
    python: &Python<'_>,
    path: PathBuf,
) -> Result<Loaded<Error>> {
    if !is_lava(&path) {
        return python.read(&path).await;
    }
    #[cfg(feature = "lava")]
    return super::lava::read(config, shared, &path).await;
    #[cfg(not(feature = "lava"))]
    {
        let message = format!(
            "{}: this needs {}",
            path.display(),
            crate::config::built_with("lava")
        );
        Ok(Loaded::problem(Error::new(ErrorKind::File, message)))
    }
}
