use std::fmt;

use toolwright_common::{BoxError, Details, with_causes};

/// Why the settings cannot be used, or a worker cannot go on. A call's own trouble comes back in its outcome.
#[derive(Clone)]
pub struct Error(Details<ErrorKind>);

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Temporal's settings cannot be read or used.
    Settings,
    /// The server cannot be reached.
    Connection,
    /// The worker cannot start, or has failed.
    Worker,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Details::new(kind, message))
    }

    /// Its message has every cause, since the outermost often says only "transport error".
    pub(crate) fn of(kind: ErrorKind, what: impl fmt::Display, cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::new(kind, format!("{what}: {}", with_causes(&*cause))).with_source(cause)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

toolwright_common::impl_error!(Error.0);
