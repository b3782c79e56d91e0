use std::fmt;

use toolwright::ToolError;
use toolwright_common::{BoxError, Source, with_causes};

const QUOTED_BYTES: usize = 2000;

/// Why a database or a file could not be used. It never holds the database's URL.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Source,
    pub(crate) missing_table: Option<String>,
    pub(crate) position: Option<usize>,
    /// Nothing was run, and another connection may do better.
    pub(crate) is_stale_connection: bool,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The database cannot be opened or reached, or is busy.
    Connection,
    /// The database refused the statement.
    Statement,
    /// A query tried to do more than read, or a statement tried to change what cannot be written.
    ReadOnly,
    /// The statement did not end in time, and was stopped.
    Timeout,
    /// A file is no table or has two readings, or a statement takes its text for numbers. The message names the file and the line.
    File,
    /// The database's user has rights that SQL from a tool must not have.
    Privileges,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(QUOTED_BYTES));
        Self {
            kind,
            message,
            source: None,
            missing_table: None,
            position: None,
            is_stale_connection: false,
        }
    }

    pub(crate) fn connection(cause: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::Connection,
            format!("the database cannot be used: {cause}"),
        )
    }

    pub(crate) fn of_connection(cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::connection(with_causes(&*cause)).with_source(cause)
    }

    pub(crate) fn read_only() -> Self {
        Self::new(
            ErrorKind::ReadOnly,
            "the connection is read-only; send one statement that only reads, such as a SELECT",
        )
    }

    pub(crate) fn file_table_is_read_only() -> Self {
        Self::new(
            ErrorKind::ReadOnly,
            "a table from a file is read-only; to write to it, set `database` and copy the file there with `toolwright import FILE`",
        )
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Where in the statement the database found the fault, in bytes from 0, if it said so.
    pub fn position(&self) -> Option<usize> {
        self.position
    }

    /// The error as a tool that takes SQL from a model should give it: a wrong statement is the model's to fix.
    pub fn into_tool_error(self) -> ToolError {
        let kind = match self.kind {
            ErrorKind::Statement | ErrorKind::ReadOnly => toolwright::ErrorKind::InvalidArguments,
            ErrorKind::Timeout => toolwright::ErrorKind::Timeout,
            ErrorKind::File | ErrorKind::Privileges => {
                return ToolError::failed(self.message).permanent();
            }
            ErrorKind::Connection => {
                return ToolError::failed("The database is not available. Try again later.")
                    .with_source(self);
            }
        };
        ToolError::new(kind, self.message)
    }
}

toolwright_common::impl_error!(Error);
