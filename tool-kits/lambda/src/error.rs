use std::fmt;
use std::path::Path;

use serde::Serialize;

/// Why a lambda, its file or the sandbox cannot be used.
#[derive(Clone, Serialize)]
pub struct Error {
    kind: ErrorKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    message: String,
    #[serde(skip)]
    source: toolwright_common::Source,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The sandbox or the Python environment is missing, or does not start.
    Setup,
    /// The name, the header or the code is wrong.
    Code,
    /// A file cannot be read or written.
    File,
    /// The file exists already, or has changed since it was read.
    Conflict,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            line: None,
            message: message.to_string(),
            source: None,
        }
    }

    pub(crate) fn setup(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Setup, message)
    }

    pub(crate) fn of_code(file: &str, line: Option<usize>, message: impl fmt::Display) -> Self {
        let place = line.map(|line| format!(":{line}")).unwrap_or_default();
        Self {
            kind: ErrorKind::Code,
            line,
            message: format!("{file}{place}: {message}"),
            source: None,
        }
    }

    pub(crate) fn of_file(path: &Path, cause: std::io::Error) -> Self {
        Self::new(ErrorKind::File, format!("{}: {cause}", path.display())).with_source(cause)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line of the code that is at fault, from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

toolwright_common::impl_error!(Error);
