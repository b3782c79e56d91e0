use std::fmt;

use toolwright_common::Details;

/// Why the console cannot be served.
#[derive(Clone)]
pub struct Error(Details<ErrorKind>);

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
        Self(Details::new(kind, message))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

toolwright_common::impl_error!(Error.0);
