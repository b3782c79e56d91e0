//! The files of the tools folder. No name leads out of it, and no change starts from a stale version.

use std::fmt;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use toolwright_common::text::with_plain_lines;
use toolwright_common::tool_files::{self, WriteError};

use super::{Editing, Language};

pub(crate) const MOST_FILE_BYTES: usize = tool_files::MOST_BYTES;
const LONGEST_NAME: usize = 64;

/// A file that the console may change. It need not exist.
#[derive(Clone)]
pub(crate) struct File {
    pub(crate) name: String,
    pub(super) path: PathBuf,
    pub(super) language: Arc<dyn Language>,
}

pub(crate) struct Stored {
    /// With `\n` for every line's end.
    pub(crate) code: String,
    /// The SHA-256 of its bytes.
    pub(crate) version: String,
    has_crlf: bool,
}

pub(crate) enum FileError {
    Name(String),
    TooLarge(String),
    NotText(String),
    NotPlain(String),
    /// It is not at the version that the change started from.
    Changed(String),
    Io(PathBuf, io::Error),
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(endings) => write!(
                f,
                "A tool's name is a letter, then letters, digits, `_` or `-`, {LONGEST_NAME} at most, and its file ends in {endings}."
            ),
            Self::TooLarge(name) => write!(
                f,
                "{name} is over the editor's limit of 1 MiB; use another editor."
            ),
            Self::NotText(name) => write!(f, "{name} is not UTF-8 text; save it as that."),
            Self::NotPlain(name) => {
                write!(
                    f,
                    "{name} is a link or a folder, and the console touches only plain files."
                )
            }
            Self::Changed(name) => write!(
                f,
                "{name} was made, changed or deleted elsewhere; read it again."
            ),
            Self::Io(path, cause) => write!(f, "{}: {cause}", path.display()),
        }
    }
}

impl Editing {
    pub(crate) fn file(&self, name: &str) -> Result<File, FileError> {
        let (stem, ending) = name.rsplit_once('.').unwrap_or_default();
        let is_plain = stem.starts_with(|c: char| c.is_ascii_alphabetic())
            && stem.len() <= LONGEST_NAME
            && stem
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        match self
            .languages
            .iter()
            .find(|language| language.ending().eq_ignore_ascii_case(ending))
        {
            Some(language) if is_plain => Ok(File {
                name: name.to_owned(),
                path: self.folder.join(name),
                language: language.clone(),
            }),
            _ => {
                let endings: Vec<_> = self
                    .languages
                    .iter()
                    .map(|language| format!(".{}", language.ending()))
                    .collect();
                Err(FileError::Name(endings.join(" or ")))
            }
        }
    }

    pub(crate) fn files(&self) -> Result<Vec<File>, FileError> {
        let endings: Vec<_> = self
            .languages
            .iter()
            .map(|language| language.ending())
            .collect();
        let paths = tool_files::list(&self.folder, &endings)
            .map_err(|cause| FileError::Io(self.folder.clone(), cause))?;
        let names = paths.iter().filter_map(|path| path.file_name()?.to_str());
        Ok(names.filter_map(|name| self.file(name).ok()).collect())
    }
}

impl File {
    pub(crate) fn tool_name(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub(crate) fn read(&self) -> Result<Option<Stored>, FileError> {
        if fs::symlink_metadata(&self.path).is_ok_and(|facts| !facts.is_file()) {
            return Err(FileError::NotPlain(self.name.clone()));
        }
        let stored = tool_files::read(&self.path).map_err(|cause| self.error(cause.into()))?;
        Ok(stored.map(|stored| Stored {
            code: with_plain_lines(&stored.code),
            has_crlf: stored.code.contains("\r\n"),
            version: stored.version,
        }))
    }

    /// Replaces the file whole, if it is at this version, or makes it if that is `None`. It gives the new version.
    pub(crate) fn write(&self, code: &str, from: Option<&str>) -> Result<String, FileError> {
        let code = match self.read()? {
            Some(old) if old.has_crlf => code.replace("\r\n", "\n").replace('\n', "\r\n"),
            _ => code.to_owned(),
        };
        tool_files::write(&self.path, &code, from).map_err(|cause| self.error(cause))
    }

    pub(crate) fn delete(&self, from: &str) -> Result<(), FileError> {
        // This refuses a link.
        self.read()?;
        tool_files::delete(&self.path, Some(from)).map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: WriteError) -> FileError {
        let name = self.name.clone();
        match cause {
            WriteError::Changed => FileError::Changed(name),
            WriteError::Io(cause) => match cause.kind() {
                io::ErrorKind::FileTooLarge => FileError::TooLarge(name),
                io::ErrorKind::InvalidData => FileError::NotText(name),
                _ => FileError::Io(self.path.clone(), cause),
            },
        }
    }
}
