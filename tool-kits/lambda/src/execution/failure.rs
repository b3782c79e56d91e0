//! How an execution can fail, in words for the model.

use toolwright::ToolError;

use super::frames::Raised;
use crate::Sandbox;
use crate::sandbox::MOST_FILES;
use crate::settings::Settings;

const MOST_MESSAGE_CHARACTERS: usize = 4_000;

pub(crate) enum Failure {
    Raised(Raised),
    /// With the worker's status, if that is known.
    Ended(Option<i32>),
    /// The code wrote to the channel itself.
    Garbled,
    /// Its journal says why.
    Stopped,
    Memory,
    Files,
    Printed,
    Result,
}

pub(crate) fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter();
    let (shift, unit) = units
        .into_iter()
        .find(|(shift, _)| bytes.is_multiple_of(1 << shift))
        .unwrap_or((0, "bytes"));
    format!("{} {unit}", bytes >> shift)
}

impl Failure {
    pub(crate) fn message(&self, settings: &Settings) -> String {
        let memory = || {
            format!(
                "The code passed its memory limit of {}. Give it less data at once.",
                size(settings.memory)
            )
        };
        let output = size(settings.output as u64);
        match self {
            Self::Raised(Raised { cause, message, .. }) => {
                let message = format!("{message:.MOST_MESSAGE_CHARACTERS$}");
                match (cause.as_str(), settings.sandbox) {
                    ("memory", _) => format!("{} ({message})", memory()),
                    ("disk", _) => format!(
                        "The code passed its disk limit of {}. ({message})",
                        size(settings.disk)
                    ),
                    ("processes", Sandbox::Gvisor) => format!(
                        "The code passed its limit on processes: gVisor allows no new process or thread. ({message})"
                    ),
                    ("processes", _) => format!(
                        "The code passed its limit of {} processes and threads. ({message})",
                        settings.processes
                    ),
                    ("network", _) => {
                        format!(
                            "The code has no network; it can only call the tools that it is granted. ({message})"
                        )
                    }
                    ("exit", _) => {
                        format!("The code exited before it gave a result. (SystemExit: {message})")
                    }
                    ("result", _) => format!("A value cannot be written as JSON: {message}."),
                    _ => message,
                }
            }
            Self::Ended(Some(status @ 129..=192)) => format!(
                "The code crashed with signal {}. One cause is its memory limit of {}.",
                status - 128,
                size(settings.memory)
            ),
            Self::Ended(Some(status)) => {
                format!("The code exited with status {status} before it gave a result.")
            }
            Self::Ended(None) | Self::Garbled => {
                "The code broke its channel to the application, and was stopped.".to_owned()
            }
            Self::Stopped => "The code was stopped.".to_owned(),
            Self::Memory => memory(),
            Self::Files => format!("The code passed its disk limit of {MOST_FILES} files."),
            Self::Printed => format!("The code printed more than its output limit of {output}."),
            Self::Result => format!(
                "The result is over the output limit of {output}. Return less, and keep the rest with `artifacts.save`."
            ),
        }
    }

    /// The line of the code's own file at which it failed.
    pub(crate) fn line(&self) -> Option<usize> {
        if let Self::Raised(raised) = self {
            raised.line
        } else {
            None
        }
    }

    /// Only an exception may not come again.
    pub(crate) fn for_model(&self, settings: &Settings) -> ToolError {
        match self {
            Self::Raised(raised) if raised.cause == "argument" => {
                ToolError::invalid_arguments(self.message(settings))
            }
            Self::Raised(raised) if raised.cause == "exception" => {
                ToolError::failed(self.message(settings))
            }
            _ => ToolError::failed(self.message(settings)).permanent(),
        }
    }
}
