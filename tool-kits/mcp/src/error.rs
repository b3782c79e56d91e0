use std::fmt;

use toolwright_common::Details;

/// Why a server could not be started or reached. It names the cause and the fix, and holds no secret.
#[derive(Clone)]
pub struct Error(Details<ErrorKind>);

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Our server cannot listen at the address, or would be open to anyone there.
    Address,
    /// The other side cannot be reached, or the connection failed.
    Connection,
    /// The other side does not speak MCP as it should, or passes a limit.
    Protocol,
    /// A mounted server did not answer in time.
    Timeout,
    /// A mounted server wants another token, or signing in to it failed.
    Authorization,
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
