use std::fmt;

use toolwright_common::{BoxError, Details};

/// Why an index, a document or an embedder could not be used.
#[derive(Clone)]
pub struct Error(Details<ErrorKind>);

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The index cannot be opened, read or written.
    Index,
    /// The index is of a newer version, or has another embedder's vectors.
    Incompatible,
    /// A document cannot be read.
    Document,
    /// The embedder failed.
    Embedder,
}

impl Error {
    pub(crate) fn of_kind(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Details::new(kind, message))
    }

    /// An error of an [`Embedder`](crate::Embedder) of your own. A model may read it.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::of_kind(ErrorKind::Embedder, message)
    }

    pub(crate) fn document(message: impl fmt::Display) -> Self {
        Self::of_kind(ErrorKind::Document, message)
    }

    pub(crate) fn of_file(cause: std::io::Error) -> Self {
        Self::document(&cause).with_source(cause)
    }

    pub(crate) fn of_index(cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::of_kind(
            ErrorKind::Index,
            format!("the index cannot be used: {cause}"),
        )
        .with_source(cause)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

toolwright_common::impl_error!(Error.0);
