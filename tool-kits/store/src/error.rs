use std::fmt;

use toolwright_common::{BoxError, Details, with_causes};

/// Why the store could not do something. It never holds a password.
#[derive(Clone)]
pub struct Error(Details<ErrorKind>);

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The location names no file and no server.
    Location,
    /// The database cannot be opened or reached, or refused a statement.
    Database,
    /// The database did not answer in time.
    Timeout,
    /// Too much is waiting for the database already.
    QueueFull,
    /// The store is of a newer format, or holds a value that it did not write.
    Format,
    /// A filter's cursor did not come from a page.
    Cursor,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Details::new(kind, message))
    }

    pub(crate) fn of_database(cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::new(ErrorKind::Database, with_causes(&*cause)).with_source(cause)
    }

    pub(crate) fn damaged(cause: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::Format,
            format!("the store holds a value that it did not write: {cause}"),
        )
    }

    /// Puts what was being done before the message.
    pub(crate) fn during(mut self, what: impl fmt::Display) -> Self {
        self.0.message = format!("{what}: {}", self.0.message);
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

toolwright_common::impl_error!(Error.0);

/// Sources cannot be compared, so they are left out.
impl PartialEq for Error {
    fn eq(&self, other: &Error) -> bool {
        self.0.kind == other.0.kind && self.0.message == other.0.message
    }
}

impl Eq for Error {}
