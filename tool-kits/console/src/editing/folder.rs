//! The files of the tools folder. No name leads out of it, and no change starts from a stale version.

use std::fmt;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolwright_common::text::{decode, read_bytes, with_plain_lines};

use super::{Editing, Language};
use crate::hex;

pub(crate) const MOST_FILE_BYTES: usize = 1 << 20;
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
        let entries = match fs::read_dir(Path::new(".").join(&self.folder)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| FileError::Io(self.folder.clone(), cause))?,
        };
        let mut files: Vec<_> = entries
            .flatten()
            .filter_map(|entry| self.file(entry.file_name().to_str()?).ok())
            .collect();
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(files)
    }
}

impl File {
    pub(crate) fn tool_name(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub(crate) fn read(&self) -> Result<Option<Stored>, FileError> {
        match fs::symlink_metadata(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Ok(facts) if !facts.is_file() => return Err(FileError::NotPlain(self.name.clone())),
            Err(cause) => return Err(self.error(cause)),
            Ok(_) => {}
        }
        let read = fs::File::open(&self.path).and_then(|file| read_bytes(file, MOST_FILE_BYTES));
        let bytes = read.map_err(|cause| match cause.kind() {
            io::ErrorKind::FileTooLarge => FileError::TooLarge(self.name.clone()),
            _ => self.error(cause),
        })?;
        let text = decode(&bytes).map_err(|_| FileError::NotText(self.name.clone()))?;
        Ok(Some(Stored {
            code: with_plain_lines(&text),
            version: version(&bytes),
            has_crlf: text.contains("\r\n"),
        }))
    }

    /// Replaces the file whole, if it is at this version, or makes it if that is `None`. It gives the new version.
    pub(crate) fn write(&self, code: &str, from: Option<&str>) -> Result<String, FileError> {
        fs::create_dir_all(self.folder()).map_err(|cause| self.error(cause))?;
        let (_lock, old) = self.lock_at(from)?;
        let has_crlf = old.as_ref().is_some_and(|old| old.has_crlf);
        let code = if has_crlf {
            code.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            code.to_owned()
        };
        let written = || {
            // Made as any file is, and not for its owner alone as a temporary one would be.
            let mut new = tempfile::Builder::new()
                .make_in(self.folder(), |path| fs::File::create_new(path))?;
            new.write_all(code.as_bytes())?;
            if old.is_some() {
                new.as_file()
                    .set_permissions(fs::metadata(&self.path)?.permissions())?;
            }
            new.as_file().sync_all().map(|()| new)
        };
        let new = written().map_err(|cause| self.error(cause))?;
        // Other editors take no lock, and syncing took time.
        self.read_at(from)?;
        new.persist(&self.path)
            .map_err(|failure| self.error(failure.error))?;
        Ok(version(code.as_bytes()))
    }

    pub(crate) fn delete(&self, from: &str) -> Result<(), FileError> {
        let _lock = self.lock_at(Some(from))?;
        fs::remove_file(&self.path).map_err(|cause| self.error(cause))
    }

    /// The lock on the folder keeps other consoles out, and the lambda kit's `Folder`.
    fn lock_at(&self, from: Option<&str>) -> Result<(Option<fs::File>, Option<Stored>), FileError> {
        let lock = cfg!(unix).then(|| {
            fs::File::open(self.folder()).and_then(|folder| folder.lock().map(|()| folder))
        });
        Ok((
            lock.transpose().map_err(|cause| self.error(cause))?,
            self.read_at(from)?,
        ))
    }

    fn read_at(&self, version: Option<&str>) -> Result<Option<Stored>, FileError> {
        let stored = self.read()?;
        let is_there = stored.as_ref().map(|stored| stored.version.as_str()) == version;
        if is_there {
            Ok(stored)
        } else {
            Err(FileError::Changed(self.name.clone()))
        }
    }

    fn folder(&self) -> &Path {
        self.path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."))
    }

    fn error(&self, cause: io::Error) -> FileError {
        FileError::Io(self.path.clone(), cause)
    }
}

fn version(bytes: &[u8]) -> String {
    hex(&hmac_sha256::Hash::hash(bytes))
}
