//! A folder of `NAME.py` files, and the tools that follow it.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use toolwright::Registry;

use crate::lambda::{check_name, read_code, with_enabled};
use crate::{Error, ErrorKind, Lambda, Lambdas};

/// Creates, changes and loads the lambdas in one folder. A file is replaced whole or not at all.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    lambdas: Lambdas,
    /// What [`sync`](Self::sync) last found under each name.
    loaded: BTreeMap<String, Loaded>,
}

#[derive(Debug)]
struct Loaded {
    code: Option<String>,
    has_tool: bool,
    problem: Option<Error>,
}

impl Folder {
    /// The folder is made when the first lambda is created in it.
    pub fn new(lambdas: &Lambdas, path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            lambdas: lambdas.clone(),
            loaded: BTreeMap::new(),
        }
    }

    /// Of every file, disabled and broken ones too, but those that start with `_` or `.`.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        let entries = match fs::read_dir(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| Error::of_file(&self.path, cause))?,
        };
        let files = entries.flatten().filter(|entry| entry.path().is_file());
        let names = files
            .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".py")?.to_owned()));
        let mut names: Vec<_> = names.filter(|name| !name.starts_with(['_', '.'])).collect();
        names.sort();
        Ok(names)
    }

    /// A file's code, whatever is wrong with it.
    pub fn read(&self, name: &str) -> Result<String, Error> {
        read_code(&self.file(name)?)
    }

    /// Adds a lambda, unless its code cannot be a tool or its name is taken.
    pub async fn create(&self, name: &str, code: &str) -> Result<(), Error> {
        self.lambdas
            .tool(&Lambda::new(name, code)?)
            .await
            .map(drop)?;
        fs::create_dir_all(&self.path).map_err(|cause| Error::of_file(&self.path, cause))?;
        self.change(name, |path| match path.exists() {
            true => Err(Error::new(
                ErrorKind::Conflict,
                format!("there is a lambda `{name}` already; update it, or choose another name"),
            )),
            false => write(path, code),
        })
    }

    /// Replaces a lambda's code, unless the new code cannot be a tool, or the file no longer holds the old.
    pub async fn update(&self, name: &str, old_code: &str, code: &str) -> Result<(), Error> {
        self.lambdas
            .tool(&Lambda::new(name, code)?)
            .await
            .map(drop)?;
        self.change(name, |path| match read_code(path)? == old_code {
            true => write(path, code),
            false => Err(Error::new(
                ErrorKind::Conflict,
                format!("`{name}` has changed since it was read; read it again"),
            )),
        })
    }

    /// Disables a lambda with the line `# enabled: false`, or takes that line away.
    pub fn set_enabled(&self, name: &str, is_enabled: bool) -> Result<(), Error> {
        self.change(name, |path| {
            write(path, &with_enabled(&read_code(path)?, is_enabled))
        })
    }

    /// Deletes a lambda's file.
    pub fn delete(&self, name: &str) -> Result<(), Error> {
        self.change(name, |path| {
            fs::remove_file(path).map_err(|cause| Error::of_file(path, cause))
        })
    }

    /// The registry with the folder's tools as they are now, or the same one if no file has changed.
    ///
    /// Give it what the last call gave. A file that cannot be a tool is left out, and is among the [problems](Self::problems).
    pub async fn sync(&mut self, registry: &Registry) -> Result<Registry, Error> {
        let names = self.names()?;
        let mut registry = registry.clone();
        let mut found = BTreeMap::new();
        for name in &names {
            let path = self.path.join(format!("{name}.py"));
            let code = read_code(&path).ok();
            let known = self.loaded.get(name);
            if known.is_some_and(|known| known.code == code) {
                continue;
            }
            if known.is_some_and(|known| known.has_tool) {
                registry = registry.without_tool(name);
            }
            let added = self.add(&path, &registry).await;
            found.insert(
                name.clone(),
                Loaded {
                    code,
                    has_tool: matches!(added, Ok(Some(_))),
                    problem: added.clone().err(),
                },
            );
            registry = added.ok().flatten().unwrap_or(registry);
        }
        // Nothing is remembered until here, so that a call which is dropped loses no change.
        let gone = self
            .loaded
            .extract_if(.., |name, _| !names.contains(name))
            .filter(|(_, loaded)| loaded.has_tool);
        let registry = gone.fold(registry, |registry, (name, _)| registry.without_tool(&name));
        self.loaded.extend(found);
        Ok(registry)
    }

    /// Why each file that [`sync`](Self::sync) left out cannot be a tool.
    pub fn problems(&self) -> impl Iterator<Item = &Error> {
        self.loaded
            .values()
            .filter_map(|loaded| loaded.problem.as_ref())
    }

    async fn add(&self, path: &Path, registry: &Registry) -> Result<Option<Registry>, Error> {
        let Some(lambda) = Some(Lambda::read(path)?).filter(Lambda::is_enabled) else {
            return Ok(None);
        };
        registry
            .with_tool(self.lambdas.tool(&lambda).await?)
            .map(Some)
            .map_err(|cause| Error::of_code(&lambda.file, None, cause))
    }

    fn file(&self, name: &str) -> Result<PathBuf, Error> {
        check_name(&format!("{name}.py"), name)?;
        if name.starts_with('_') {
            return Err(Error::of_code(
                &format!("{name}.py"),
                None,
                "a file that starts with `_` is no tool; rename it",
            ));
        }
        Ok(self.path.join(format!("{name}.py")))
    }

    /// The folder is locked, so that no two changes, of any process, start from the same code.
    fn change(
        &self,
        name: &str,
        change: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let _lock = File::open(&self.path)
            .and_then(|folder| folder.lock().map(|()| folder))
            .map_err(|cause| Error::of_file(&self.path, cause))?;
        change(&self.file(name)?)
    }
}

fn write(path: &Path, code: &str) -> Result<(), Error> {
    let written = || {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(code.as_bytes())?;
        file.as_file().set_permissions(
            fs::metadata(path).map_or(Permissions::from_mode(0o644), |old| old.permissions()),
        )?;
        file.as_file().sync_all()?;
        Ok::<_, io::Error>(file.persist(path).map(drop)?)
    };
    written().map_err(|cause| Error::of_file(path, cause))
}
