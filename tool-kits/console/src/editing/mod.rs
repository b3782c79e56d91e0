//! Writing tools in the console.

mod folder;
mod language;
mod policies;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use toolwright::{Registry, Tool};
use toolwright_common::tool_files::{self, Loaded, ToolFiles};

pub(crate) use folder::{File, FileError, MOST_FILE_BYTES};
pub(crate) use language::Mistake;
pub use language::{Draft, Language};

type RemovalCheck = dyn Fn(&str, &Registry) -> Result<(), String> + Send + Sync;

/// The one folder that the console may change, and the languages of its files. `NAME.py` is the tool `NAME`.
#[derive(Clone)]
#[must_use]
pub struct Editing {
    pub(crate) folder: PathBuf,
    pub(crate) languages: Vec<Arc<dyn Language>>,
    /// Held from a file's change until the registry has it.
    pub(crate) turn: Arc<Mutex<()>>,
    removal_check: Option<Arc<RemovalCheck>>,
}

impl Editing {
    /// The folder is made when the first tool is saved in it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            languages: Vec::new(),
            turn: Arc::default(),
            removal_check: None,
        }
    }

    /// Adds a language: a `Lambdas` with the feature `lambda`, a `Lava` with the feature `lava`, or your own.
    pub fn with_language(mut self, language: impl Language) -> Self {
        self.languages.push(Arc::new(language));
        self
    }

    /// Asks this function before a tool is deleted or renamed, with its name and the registry as it would then be.
    /// An error is shown to the person, and nothing changes.
    pub fn with_removal_check(
        self,
        check: impl Fn(&str, &Registry) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            removal_check: Some(Arc::new(check)),
            ..self
        }
    }

    /// The registry with the tools that were saved earlier, and why each file that is left out cannot be one.
    pub async fn load(&self, registry: &Registry) -> (Registry, Vec<String>) {
        let mut files = match self.load_files().await {
            Ok(files) => files,
            Err(cause) => return (registry.clone(), vec![cause.to_string()]),
        };
        let problem = |path: &Path, message| format!("{}: {message}", path.display());
        let registry = files.apply(&ToolFiles::default(), registry, Ok, problem);
        (registry, files.problems().cloned().collect())
    }

    async fn load_files(&self) -> Result<ToolFiles<String>, FileError> {
        let paths = self.files()?.into_iter().map(|file| file.path).collect();
        let load = |path: PathBuf| async move {
            let file = self.file(&path.file_name().unwrap_or_default().to_string_lossy())?;
            let draft = match file.read() {
                Ok(Some(stored)) => file.load(&stored.code).await,
                Ok(None) => return Ok(Loaded::tool(None)),
                Err(cause) => Draft::refused(cause, None),
            };
            Ok(match draft.live_tool() {
                Ok(tool) => Loaded::tool(tool),
                Err(mistake) => Loaded::problem(mistake.message),
            })
        };
        let unreadable = |path: &Path, cause| FileError::Io(path.to_owned(), cause);
        ToolFiles::default().reload(paths, load, unreadable).await
    }
}

impl File {
    pub(crate) async fn load(&self, code: &str) -> Draft {
        if code.len() > MOST_FILE_BYTES {
            return Draft::refused(FileError::TooLarge(self.name.clone()), None);
        }
        self.language
            .load_in(
                self.path.parent().unwrap_or(&self.path),
                self.tool_name(),
                code,
            )
            .await
            .and_then(|tool| Ok(tool.with_source(self.path.to_string_lossy())))
    }

    pub(crate) fn is_live_in(&self, registry: &Registry) -> bool {
        tool_files::is_live(registry, &self.path)
    }

    /// With this file's tool replaced or removed. A tool from elsewhere is never touched.
    pub(crate) fn registry_with(
        &self,
        registry: &Registry,
        tool: Option<Tool>,
    ) -> Result<Registry, Mistake> {
        tool_files::replace_tool(registry, &self.path, tool)
            .map_err(|message| Mistake::new(format!("{}: {message}", self.name)))
    }
}

impl fmt::Debug for Editing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editing")
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}
