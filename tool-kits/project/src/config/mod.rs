//! `toolwright.toml`.

#[cfg(feature = "agent")]
mod agent;
mod deserializer;
#[cfg(feature = "lookup")]
mod files;
pub(crate) mod keys;
mod limits;
#[cfg(feature = "mcp")]
mod mounts;
pub(crate) mod policy;
#[cfg(feature = "store")]
mod store;
#[cfg(feature = "temporal")]
mod temporal;
pub(crate) mod values;

use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::Spanned;
use toolwright::{Caller, nearest};
use toolwright_common::location::Location;
use toolwright_common::{BoxError, text};

use crate::error::{Error, ErrorKind, Result};
use keys::Keys;
use values::{Setting, StoreChoice};

pub(crate) const FILE: &str = "toolwright.toml";
const MOST_BYTES: usize = 1 << 20;

/// A `toolwright.toml` that has been read, with nothing in it started. Its paths are relative to its folder.
///
/// Use it by itself to apply a file's policies to a registry of your own:
///
/// ```
/// use toolwright::Registry;
/// use toolwright_project::Config;
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("policies.toml");
/// # std::fs::write(&path, "defaults.rate_per_caller = '60/minute'")?;
/// let tools = Config::read(path)?.apply_policies(Registry::builder().discover())?.build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Config {
    pub(crate) keys: Arc<Keys>,
    pub(crate) file: PathBuf,
    /// `None` if there is no file.
    text: Option<Arc<str>>,
}

impl Config {
    /// Reads this file, which may have any name.
    ///
    /// # Errors
    ///
    /// The file cannot be read, or has an invalid key or value. The error has its line.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        let file = file.strip_prefix(".").unwrap_or(file);
        let text = text::read_file(file, MOST_BYTES)
            .map_err(|cause| Error::unreadable(ErrorKind::Config, file, cause))?;
        let keys = deserializer::from_str(&text);
        let config = Self {
            keys: Arc::default(),
            file: file.to_owned(),
            text: Some(text.into()),
        };
        match keys {
            Ok(keys) => Ok(Self {
                keys: Arc::new(keys),
                ..config
            }),
            Err(mistake) => Err(config.error(mistake.place.unwrap_or_default(), mistake.message)),
        }
    }

    /// Reads the `toolwright.toml` of this folder. A folder without one has the defaults.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    pub fn in_folder(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let folder = folder.strip_prefix(".").unwrap_or(folder);
        let file = folder.join(FILE);
        match file.symlink_metadata() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                // A misspelt folder must not pass for one that sets no policy.
                let unreadable = |cause| Error::unreadable(ErrorKind::Config, folder, cause);
                Path::new(".").join(folder).metadata().map_err(unreadable)?;
                Ok(Self {
                    keys: Arc::default(),
                    file,
                    text: None,
                })
            }
            _ => Self::read(file),
        }
    }

    /// The caller of `[callers.ID]`, with their roles, metadata and secrets. `local` needs no entry.
    ///
    /// # Errors
    ///
    /// There is no such caller, or the environment variable of one of their secrets is not set.
    pub fn caller(&self, id: &str) -> Result<Caller> {
        let Some(entry) = self.keys.callers.get(id) else {
            if id == Caller::local().id() {
                return Ok(Caller::local());
            }
            let advice = suggestion(id, self.keys.callers.keys().map(String::as_str));
            let message = format!("{} has no [callers.{id}]{advice}", self.file.display());
            return Err(Error::new(ErrorKind::Config, message));
        };
        let mut caller = Caller::new(id);
        for role in &entry.roles {
            caller = caller.with_role(role);
        }
        for (key, value) in &entry.metadata {
            caller = caller.with_metadata(key, value.clone());
        }
        for (key, setting) in &entry.secrets {
            caller = caller.with_secret(key, self.value(setting)?);
        }
        Ok(caller)
    }

    /// Whether it has `[serve.oauth]`.
    pub fn has_oauth(&self) -> bool {
        self.keys.serve.oauth.is_some()
    }

    /// The names of `allowed_hosts`, under `[serve]`.
    pub fn allowed_hosts(&self) -> &[String] {
        &self.keys.serve.allowed_hosts
    }

    /// The folder `.toolwright` beside the file, which is made if need be. Only its owner can read it, and git ignores it.
    ///
    /// # Errors
    ///
    /// The folder cannot be created.
    pub fn private_folder(&self) -> io::Result<PathBuf> {
        crate::own_folder::make(self.folder())
    }

    /// It is empty for the working directory.
    pub(crate) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    pub(crate) fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder().join(relative)
    }

    /// Whether the file is absent or has nothing in it, not even a comment.
    pub(crate) fn is_blank(&self) -> bool {
        self.text.as_ref().is_none_or(|text| text.trim().is_empty())
    }

    pub(crate) fn has_text_of(&self, other: &Self) -> bool {
        self.text == other.text
    }

    /// The console needs a folder to write tools in. The pattern has no place in the file.
    pub(crate) fn assuming_tools(mut self) -> Self {
        if self.keys.tools.is_empty() {
            Arc::make_mut(&mut self.keys)
                .tools
                .push(Spanned::new(0..0, "tools/*".to_owned()));
        }
        self
    }

    pub(crate) fn assumes_tools(&self) -> bool {
        self.keys
            .tools
            .iter()
            .any(|pattern| pattern.span().is_empty())
    }

    /// It names the line and does not quote it, since someone may have put a secret there.
    pub(crate) fn error(&self, place: Range<usize>, message: impl Display) -> Error {
        Error::new(
            ErrorKind::Config,
            format!("{}: {message}", self.line_of(place)),
        )
    }

    /// Another kit's error about the value at this place.
    pub(crate) fn error_of(
        &self,
        place: Range<usize>,
        kind: ErrorKind,
        cause: impl Into<BoxError>,
    ) -> Error {
        Error::of(kind, cause).reworded(|cause| format!("{}: {cause}", self.line_of(place)))
    }

    pub(crate) fn line_of(&self, place: Range<usize>) -> String {
        let before = self
            .text
            .as_deref()
            .unwrap_or_default()
            .bytes()
            .take(place.start);
        let line = before.filter(|byte| *byte == b'\n').count() + 1;
        format!("{}:{line}", self.file.display())
    }

    /// A variable is read only when its value is needed.
    pub(crate) fn value(&self, setting: &Spanned<impl AsRef<Setting>>) -> Result<String> {
        setting
            .get_ref()
            .as_ref()
            .value()
            .map_err(|message| self.error(setting.span(), message))
    }

    /// A database's location, with a file's path taken from the folder.
    pub(crate) fn location(&self, setting: &Spanned<impl AsRef<Setting>>) -> Result<String> {
        let text = self.value(setting)?;
        match Location::parse(&text).map_err(|forms| self.error(setting.span(), forms))? {
            Location::Sqlite(path) if path != "" && path != ":memory:" => {
                Ok(format!("sqlite:{}", self.path(path).display()))
            }
            Location::DuckDb(path) => Ok(format!("duckdb:{}", self.path(path).display())),
            _ => Ok(text),
        }
    }

    pub(crate) fn refuse_absent_kits(&self) -> Result<()> {
        let keys = &*self.keys;
        let store = keys
            .store
            .as_ref()
            .filter(|store| *store.get_ref() != StoreChoice::Off);
        let places = [
            (
                "lookup",
                cfg!(feature = "lookup"),
                place(&keys.tables)
                    .or(place(&keys.documents))
                    .or(place(&keys.database)),
            ),
            (
                "mcp",
                cfg!(feature = "mcp"),
                keys.mcp.keys().next().map(Spanned::span),
            ),
            (
                "openapi",
                cfg!(feature = "openapi"),
                keys.openapi.keys().next().map(Spanned::span),
            ),
            (
                "semantic",
                cfg!(feature = "semantic"),
                place(&keys.metrics).or(place(&keys.semantic.environment_id)),
            ),
            ("store", cfg!(feature = "store"), store.map(Spanned::span)),
            (
                "temporal",
                cfg!(feature = "temporal"),
                place(&keys.temporal),
            ),
        ];
        for (feature, is_built, place) in places {
            if let Some(place) = place
                && !is_built
            {
                return Err(self.error(place, format!("this needs {}", built_with(feature))));
            }
        }
        Ok(())
    }
}

/// Its values may be secrets.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("file", &self.file)
            .finish_non_exhaustive()
    }
}

/// Where a key's value is, if it is set.
pub(crate) fn place<T>(value: &Option<Spanned<T>>) -> Option<Range<usize>> {
    value.as_ref().map(Spanned::span)
}

pub(crate) fn built_with(feature: &str) -> String {
    format!("a program built with the feature `{feature}` of toolwright-cli or toolwright-project")
}

pub(crate) fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(given, known, 1)
        .first()
        .map(|near| format!("; did you mean `{near}`?"))
        .unwrap_or_default()
}
