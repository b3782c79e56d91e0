use std::fmt::{self, Display};
use std::io;
use std::process::ExitCode;

use crate::screen;

/// Why a command could not do its work.
pub(crate) enum Failure {
    /// The command line, the configuration or a file is wrong.
    Usage(String),
    /// Something that it depends on has failed.
    Trouble(String),
    /// Whoever read the output has had enough, as `head` does.
    OutputClosed,
}

pub(crate) type Result<T = ExitCode> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    pub(crate) fn trouble(message: impl Display) -> Self {
        Self::Trouble(message.to_string())
    }

    pub(crate) fn of_output(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::Trouble(format!("the output cannot be written: {cause}")),
        }
    }

    pub(crate) fn report(self) -> ExitCode {
        let status = match self {
            Self::Usage(_) => 2,
            Self::Trouble(_) => 1,
            Self::OutputClosed => return ExitCode::SUCCESS,
        };
        screen::remark(format!("error: {self}"));
        ExitCode::from(status)
    }
}

impl From<toolwright_project::Error> for Failure {
    fn from(error: toolwright_project::Error) -> Self {
        match error.kind() {
            toolwright_project::ErrorKind::Index => Self::trouble(error),
            _ => Self::usage(error),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(message) | Self::Trouble(message) => f.write_str(message),
            Self::OutputClosed => f.write_str("the output is closed"),
        }
    }
}

pub(crate) fn status(is_success: bool) -> ExitCode {
    if is_success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
