use std::fmt;

use toolwright_common::Details;

/// Why a description gives no tools. It names the cause and the fix, and holds no secret.
#[derive(Clone)]
pub struct Error(Details<ErrorKind>);

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file or the URL cannot be read.
    Unreadable,
    /// It is not a description that can be used, or passes a limit.
    Description,
    /// A setting does not fit the description.
    Settings,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Details::new(kind, message))
    }

    pub(crate) fn settings(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Settings, message)
    }

    pub(crate) fn description(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Description, message)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

toolwright_common::impl_error!(Error.0);
