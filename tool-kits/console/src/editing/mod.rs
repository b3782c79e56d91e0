//! Writing tools in the console.

mod folder;
mod language;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use toolwright::{Registry, Tool};

pub(crate) use folder::{File, FileError, MOST_FILE_BYTES};
pub(crate) use language::Mistake;
pub use language::{Draft, Language};

/// The one folder that the console may change, and the languages of its files. `NAME.py` is the tool `NAME`.
#[derive(Clone)]
#[must_use]
pub struct Editing {
    pub(crate) folder: PathBuf,
    pub(crate) languages: Vec<Arc<dyn Language>>,
    /// Held from a file's change until the registry has it.
    pub(crate) turn: Arc<Mutex<()>>,
}

impl Editing {
    /// The folder is made when the first tool is saved in it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            languages: Vec::new(),
            turn: Arc::default(),
        }
    }

    /// Adds a language: a `Lambdas` with the feature `lambda`, a `Lava` with the feature `lava`, or your own.
    pub fn with_language(mut self, language: impl Language) -> Self {
        self.languages.push(Arc::new(language));
        self
    }

    /// The registry with the tools that were saved earlier, and why each file that is left out cannot be one.
    pub async fn load(&self, registry: &Registry) -> (Registry, Vec<String>) {
        let mut registry = registry.clone();
        let mut problems = Vec::new();
        for file in self
            .files()
            .map_err(|cause| problems.push(cause.to_string()))
            .unwrap_or_default()
        {
            let draft = match file.read() {
                Ok(Some(stored)) => file.load(&stored.code).await,
                Ok(None) => continue,
                Err(cause) => Draft::refused(cause, None),
            };
            match draft
                .live_tool()
                .and_then(|tool| file.registry_with(&registry, tool))
            {
                Ok(next) => registry = next,
                Err(mistake) => problems.push(mistake.message),
            }
        }
        (registry, problems)
    }
}

impl File {
    pub(crate) async fn load(&self, code: &str) -> Draft {
        if code.len() > MOST_FILE_BYTES {
            return Draft::refused(FileError::TooLarge(self.name.clone()), None);
        }
        self.language
            .load(self.tool_name(), code)
            .await
            .and_then(|tool| Ok(tool.with_source(self.path.to_string_lossy())))
    }

    /// Whether the registry's tool of this name comes from this file.
    pub(crate) fn is_live_in(&self, registry: &Registry) -> bool {
        let absolute = |path: &Path| std::path::absolute(path).ok();
        registry
            .get(self.tool_name())
            .is_some_and(|tool| absolute(tool.spec().source().as_ref()) == absolute(&self.path))
    }

    /// With this file's tool replaced or removed. A tool from elsewhere is never touched.
    pub(crate) fn registry_with(
        &self,
        registry: &Registry,
        tool: Option<Tool>,
    ) -> Result<Registry, Mistake> {
        let name = self.tool_name();
        let rest = if self.is_live_in(registry) {
            registry.without_tool(name)
        } else {
            registry.clone()
        };
        match (tool, rest.get(name)) {
            (None, _) => Ok(rest),
            (Some(_), Some(other)) => Err(Mistake::new(format!(
                "{}: there is a tool `{name}` already, from {}; choose another name",
                self.name,
                other.spec().source()
            ))),
            (Some(tool), None) => rest.with_tool(tool).map_err(Mistake::new),
        }
    }
}

impl fmt::Debug for Editing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editing")
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}
