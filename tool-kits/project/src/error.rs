use std::fmt;
use std::io;
use std::path::Path;

use toolwright_common::file::is_system_failure;
use toolwright_common::{BoxError, Source};

/// Why a project cannot be opened or reloaded, or why a part of it is left out. It names the file and, where it
/// can, the line. It quotes no value of `toolwright.toml`, since one may be a secret.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Source,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// `toolwright.toml` is wrong, or a variable that it names is not set.
    Config,
    /// A tool's file, a table, a document or a definition of metrics is wrong.
    File,
    /// A database or a server cannot be reached, or the system cannot read files just now.
    Unavailable,
    /// Python or its sandbox cannot be set up.
    Sandbox,
    /// The documents cannot be indexed, as when the embedder fails.
    Index,
    /// A key has changed that is read only when the project is opened.
    NeedsRestart,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            source: None,
        }
    }

    /// Another kit's error, in its own words. It is `Unavailable` if the system, and no file, is at fault.
    pub(crate) fn of(kind: ErrorKind, cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        let kind = if is_system_failure(&*cause) {
            ErrorKind::Unavailable
        } else {
            kind
        };
        Self::new(kind, &cause).with_source(cause)
    }

    pub(crate) fn unreadable(kind: ErrorKind, path: &Path, cause: io::Error) -> Self {
        Self::of(kind, cause)
            .reworded(|cause| format!("{} cannot be read: {cause}", path.display()))
    }

    pub(crate) fn reworded(mut self, message: impl FnOnce(&str) -> String) -> Self {
        self.message = message(&self.message);
        self
    }

    /// Whether it may go away with no change to any file.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::Index)
    }

    pub(crate) fn says_same_as(&self, other: &Self) -> bool {
        self.message == other.message
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

toolwright_common::impl_error!(Error);

/// Runs work that reads files, off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.map_err(|cause| Error::of(ErrorKind::Unavailable, cause))?
}
