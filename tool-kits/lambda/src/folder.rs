//! A folder of `NAME.py` files, and the tools that follow it.

use std::io;
use std::path::{Path, PathBuf};

use toolwright::Registry;
use toolwright_common::tool_files::{self, Loaded, Stored, ToolFiles, WriteError};

use crate::lambda::{check_name, read_code, with_enabled};
use crate::{Error, ErrorKind, Lambda, Lambdas};

/// Creates, changes and loads the lambdas in one folder. A file is replaced whole or not at all.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    lambdas: Lambdas,
    /// What [`sync`](Self::sync) last found.
    files: ToolFiles<Error>,
    /// The versions of its files that start with `_`, at that time.
    helpers: Vec<(PathBuf, Option<String>)>,
}

impl Folder {
    /// The folder is made when the first lambda is created in it.
    pub fn new(lambdas: &Lambdas, path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            lambdas: lambdas.clone(),
            files: ToolFiles::default(),
            helpers: Vec::new(),
        }
    }

    /// The names of all files, including disabled and broken ones, apart from those that start with `_` or `.`.
    ///
    /// # Errors
    ///
    /// The folder cannot be listed.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        Ok(self
            .paths()?
            .iter()
            .map(|path| tool_files::tool_name(path))
            .collect())
    }

    /// A file's code, whatever is wrong with it.
    ///
    /// # Errors
    ///
    /// The name is invalid, or the file cannot be read.
    pub fn read(&self, name: &str) -> Result<String, Error> {
        read_code(&self.file(name)?)
    }

    /// Adds a lambda.
    ///
    /// # Errors
    ///
    /// The code is not a valid tool, the name is invalid or taken, or the file cannot be written.
    pub async fn create(&self, name: &str, code: &str) -> Result<(), Error> {
        self.lambdas
            .tool(&Lambda::new(name, code)?.with_helpers_in(&self.path)?)
            .await
            .map(drop)?;
        let path = self.file(name)?;
        match tool_files::write(&path, code, None) {
            Ok(_) => Ok(()),
            Err(WriteError::Changed) => Err(Error::new(
                ErrorKind::Conflict,
                format!("there is a lambda `{name}` already; update it, or choose another name"),
            )),
            Err(other) => Err(not_written(&path, other)),
        }
    }

    /// Replaces a lambda's code.
    ///
    /// # Errors
    ///
    /// The new code is not a valid tool, the file no longer holds the old code, or it cannot be written.
    pub async fn update(&self, name: &str, old_code: &str, code: &str) -> Result<(), Error> {
        self.lambdas
            .tool(&Lambda::new(name, code)?.with_helpers_in(&self.path)?)
            .await
            .map(drop)?;
        let path = self.file(name)?;
        let old = stored(&path)?;
        if old.code != old_code {
            return Err(not_written(&path, WriteError::Changed));
        }
        replace(&path, &old, code)
    }

    /// Disables a lambda with the line `# enabled: false`, or takes that line away.
    ///
    /// # Errors
    ///
    /// The file cannot be read or written.
    pub fn set_enabled(&self, name: &str, is_enabled: bool) -> Result<(), Error> {
        let path = self.file(name)?;
        let old = stored(&path)?;
        replace(&path, &old, &with_enabled(&old.code, is_enabled))
    }

    /// Deletes a lambda's file.
    ///
    /// # Errors
    ///
    /// The name is invalid, or the file cannot be deleted.
    pub fn delete(&self, name: &str) -> Result<(), Error> {
        let path = self.file(name)?;
        tool_files::delete(&path, None).map_err(|cause| not_written(&path, cause))
    }

    /// The registry with the folder's tools as they are now, or the same one if no file has changed.
    ///
    /// Give it what the last call gave. A file that cannot be a tool is left out, and is among the [problems](Self::problems).
    ///
    /// # Errors
    ///
    /// The folder cannot be listed, or the sandbox cannot start. Keep the registry that you have, and try again.
    pub async fn sync(&mut self, registry: &Registry) -> Result<Registry, Error> {
        let problem = |path: &Path, message| Error::of_code(&path.to_string_lossy(), None, message);
        let helpers =
            tool_files::helpers(&self.path).map_err(|cause| Error::of_file(&self.path, cause))?;
        let helpers: Vec<_> = helpers
            .into_iter()
            .map(|path| {
                let version = stored(&path).ok().map(|stored| stored.version);
                (path, version)
            })
            .collect();
        let mut known = self.files.clone();
        let mut registry = registry.clone();
        if helpers != self.helpers {
            known = ToolFiles::default();
            registry = known.apply(&self.files, &registry, Ok, problem);
        }
        let mut files = known
            .reload(self.paths()?, |path| self.load(path), Error::of_file)
            .await?;
        let registry = files.apply(&known, &registry, Ok, problem);
        // Nothing is remembered until here, so that a call which is dropped loses no change.
        self.files = files;
        self.helpers = helpers;
        Ok(registry)
    }

    /// Why each file that [`sync`](Self::sync) left out cannot be a tool.
    pub fn problems(&self) -> impl Iterator<Item = &Error> {
        self.files.problems()
    }

    async fn load(&self, path: PathBuf) -> Result<Loaded<Error>, Error> {
        let tool = match Lambda::read(path) {
            Ok(lambda) if lambda.is_enabled() => self.lambdas.tool(&lambda).await.map(Some),
            Ok(_) => Ok(None),
            Err(error) => Err(error),
        };
        match tool {
            Ok(tool) => Ok(Loaded::tool(tool)),
            // The file may be fine, so its last good tool stays.
            Err(error) if error.kind() == ErrorKind::Setup => Err(error),
            Err(error) => Ok(Loaded::problem(error)),
        }
    }

    fn paths(&self) -> Result<Vec<PathBuf>, Error> {
        tool_files::list(&self.path, &["py"]).map_err(|cause| Error::of_file(&self.path, cause))
    }

    fn file(&self, name: &str) -> Result<PathBuf, Error> {
        let file = format!("{name}.py");
        check_name(&file, name)?;
        if name.starts_with('_') {
            return Err(Error::of_code(
                &file,
                None,
                "a file that starts with `_` is no tool; rename it",
            ));
        }
        Ok(self.path.join(file))
    }
}

fn stored(path: &Path) -> Result<Stored, Error> {
    let stored =
        tool_files::read(path).and_then(|stored| stored.ok_or(io::ErrorKind::NotFound.into()));
    stored.map_err(|cause| Error::of_file(path, cause))
}

fn replace(path: &Path, old: &Stored, code: &str) -> Result<(), Error> {
    tool_files::write(path, code, Some(&old.version))
        .map(drop)
        .map_err(|cause| not_written(path, cause))
}

fn not_written(path: &Path, cause: WriteError) -> Error {
    match cause {
        WriteError::Changed => {
            let name = tool_files::tool_name(path);
            Error::new(
                ErrorKind::Conflict,
                format!("`{name}` has changed since it was read; read it again"),
            )
        }
        WriteError::Io(cause) => Error::of_file(path, cause),
    }
}
