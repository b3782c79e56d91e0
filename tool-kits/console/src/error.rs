use std::fmt;

use toolwright_common::Source;

/// Why the console cannot be served.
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
    /// It cannot listen at the address.
    Address,
    /// Its socket failed while it was serving.
    Connection,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            source: None,
        }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

toolwright_common::impl_error!(Error);
