use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Transcript;

/// Why a run could not go on. A tool's failure is not one: that goes back to the model.
pub struct Error(pub(crate) Box<Details>);

pub(crate) struct Details {
    pub(crate) kind: ErrorKind,
    pub(crate) refused: Option<Refused>,
    pub(crate) message: String,
    pub(crate) status: Option<u16>,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) is_transient: bool,
    pub(crate) transcript: Option<Transcript>,
    pub(crate) source: Option<Box<dyn std::error::Error + Send + Sync>>,
}

/// What could not be taken, where a run can do without it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Refused {
    ModelsCall,
    ForcedCall,
    PerhapsMedia,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A key, a setting, a tool or an upload is wrong or missing. No request was sent.
    Setup,
    /// The provider could not be reached, or its reply broke off.
    Connection,
    /// The provider answered with an error.
    Provider,
    /// The provider was silent for too long, or its reply never ended.
    Timeout,
    /// The provider's reply cannot be read, or is too large.
    BadReply,
    /// A saved transcript is damaged, is of a newer version, or is another caller's.
    Transcript,
    /// The handler of [`Run::with_checkpoint`](crate::Run::with_checkpoint) failed.
    Checkpoint,
    /// The run ended without the typed answer, or the call, that was demanded.
    NoAnswer,
    /// The conversation does not fit the model's context. When a [`Model`](crate::Model) says so, the run shortens it and asks again.
    TooLong,
    /// The run departs from the recording that a [`Replay`](crate::Replay) plays.
    Replay,
}

impl Error {
    /// An error of a [`Model`](crate::Model) of your own.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        let is_transient = kind == ErrorKind::Connection;
        Self(Box::new(Details {
            kind,
            refused: None,
            message,
            status: None,
            retry_after: None,
            is_transient,
            transcript: None,
            source: None,
        }))
    }

    /// Gives it the error that caused it, for [`source`](std::error::Error::source).
    #[must_use]
    pub fn with_source(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(source.into());
        self
    }

    pub(crate) fn setup(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Setup, message)
    }

    pub(crate) fn bad_reply(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadReply, message)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The HTTP status that the provider answered with.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// Whether the same request may work later. It has been retried already.
    pub fn is_transient(&self) -> bool {
        self.0.is_transient
    }

    /// How long the provider asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The conversation up to the error, with every tool result. It can be [loaded](crate::Agent::load) and resumed.
    pub fn transcript(&self) -> Option<&Transcript> {
        self.0.transcript.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// This is what `unwrap` and a failing `main` print, so it is readable, and leaves the transcript out.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
