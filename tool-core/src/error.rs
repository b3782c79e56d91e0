use std::error::Error;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Fault;
use crate::notes::Notes;

/// Why a call did not succeed. The list may grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// No tool has that name.
    UnknownTool,
    /// The arguments do not fit, and no lossless repair makes them fit.
    InvalidArguments,
    /// The tool requires a context value that is not there.
    MissingContext,
    /// The call waits for someone's approval.
    ApprovalRequired,
    /// A policy or a person refused the call.
    Denied,
    /// The tool did not finish in time.
    Timeout,
    /// The call was cancelled.
    Cancelled,
    /// The tool panicked.
    Panicked,
    /// The tool returned an error.
    Failed,
}

impl ErrorKind {
    /// The name that the model reads, such as `invalid_arguments`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnknownTool => "unknown_tool",
            Self::InvalidArguments => "invalid_arguments",
            Self::MissingContext => "missing_context",
            Self::ApprovalRequired => "approval_required",
            Self::Denied => "denied",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
            Self::Panicked => "panicked",
            Self::Failed => "failed",
        }
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// An error written for the model: what is wrong, and how to fix it.
///
/// `?` turns any [`Error`] into one, which is why it is not an `Error` itself. A registry that
/// masks errors hides the text of those converted ones, and shows only what was written with
/// [`new`](Self::new), [`failed`](Self::failed) or [`invalid_arguments`](Self::invalid_arguments).
#[derive(Clone, Debug)]
pub struct ToolError(pub(crate) Box<Details>);

#[derive(Clone, Debug)]
pub(crate) struct Details {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) notes: Notes,
    pub(crate) faults: Vec<Fault>,
    pub(crate) source: Option<Arc<dyn Error + Send + Sync>>,
    /// The message is another error's text, which nobody wrote for a model.
    pub(crate) foreign: bool,
    pub(crate) permanent: bool,
}

impl ToolError {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            notes: Notes::default(),
            faults: Vec::new(),
            source: None,
            foreign: false,
            permanent: false,
        }))
    }

    /// The tool could not do what was asked.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// The arguments fit the schema but are wrong, and the model should send others.
    pub fn invalid_arguments(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArguments, message)
    }

    /// Adds a fact that the model reads under `metadata`.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.notes.set(key.into(), value.into());
        self
    }

    /// Adds a line that the model reads under `instructions`.
    #[must_use]
    pub fn with_instruction(mut self, instruction: impl Into<String>) -> Self {
        self.0.notes.instructions.push(instruction.into());
        self
    }

    /// Keeps the cause for the host. The model does not read it.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// Says that trying again cannot help, which ends any retries.
    #[must_use]
    pub fn permanent(mut self) -> Self {
        self.0.permanent = true;
        self
    }

    /// Whether a retry may help: it is a failure or a timeout, and not [`permanent`](Self::permanent).
    pub fn is_transient(&self) -> bool {
        matches!(self.0.kind, ErrorKind::Failed | ErrorKind::Timeout) && !self.0.permanent
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What the model reads under `error`.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// A fact added with [`with_metadata`](Self::with_metadata).
    pub fn metadata(&self, key: &str) -> Option<&Value> {
        self.all_metadata()
            .find_map(|(name, value)| (name == key).then_some(value))
    }

    /// All of them, in order.
    pub fn all_metadata(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0
            .notes
            .metadata
            .iter()
            .map(|(key, value)| (key.as_str(), value))
    }

    /// The lines added with [`with_instruction`](Self::with_instruction).
    pub fn instructions(&self) -> &[String] {
        &self.0.notes.instructions
    }

    /// What was wrong with which argument, when decoding refused the call.
    pub fn faults(&self) -> &[Fault] {
        &self.0.faults
    }

    /// The tool's own error or the text of its panic, also when the model was not shown it.
    pub fn source(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.0.source.as_deref()
    }

    pub(crate) fn with_faults(mut self, faults: Vec<Fault>) -> Self {
        self.0.faults = faults;
        self
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl<E: Error + Send + Sync + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        foreign(format!("{error:#}"), Box::new(error))
    }
}

/// Lets `?` pass a `ToolError` out of a `main` that returns a boxed error.
impl From<ToolError> for Box<dyn Error> {
    fn from(error: ToolError) -> Self {
        error.0.message.into()
    }
}

/// An error that a tool passed on rather than wrote for the model.
pub fn foreign(message: String, source: Box<dyn Error + Send + Sync>) -> ToolError {
    let mut error = ToolError::failed(message).with_source(source);
    error.0.foreign = true;
    error
}
