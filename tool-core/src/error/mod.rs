pub(crate) mod convert;
pub(crate) mod credentials;
pub(crate) mod source;

use std::error::Error;
use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Fault;
use crate::notes::Notes;
use source::Source;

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
/// `?` turns any [`Error`] into one, which is why it is not an `Error` itself. The model then reads that error's own
/// message, and its causes go to the audit record. `?` also turns a `ToolError` into an `anyhow::Error` or a boxed
/// error, and thiserror takes it as a source. Wrapped in any of these, it keeps its kind and instructions.
///
/// ```
/// # use toolwright_core::{ErrorKind, ToolError};
/// fn book() -> anyhow::Result<()> {
///     Err(ToolError::invalid_arguments("That day is full.").with_fault("day", "choose a later one"))?
/// }
///
/// let error = book().map_err(ToolError::from_error).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidArguments);
/// assert_eq!(error.message(), "That day is full.\n- `day`: choose a later one");
/// ```
#[derive(Clone)]
pub struct ToolError(pub(crate) Box<AsError>);

/// A [`ToolError`] as a link in a chain of errors. Its source is its [`Details`], so that they are found even behind a
/// transparent wrapper, which takes this link's place.
#[derive(Clone)]
pub(crate) struct AsError(pub(crate) Details);

impl Deref for AsError {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for AsError {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Details {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) notes: Notes,
    pub(crate) faults: Vec<Fault>,
    pub(crate) source: Option<Source>,
    /// The message is another error's text, which nobody wrote for a model.
    pub(crate) foreign: bool,
    pub(crate) permanent: bool,
}

impl ToolError {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(AsError(Details {
            kind,
            message: message.into(),
            notes: Notes::default(),
            faults: Vec::new(),
            source: None,
            foreign: false,
            permanent: false,
        })))
    }

    /// The tool could not do what was asked.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// The arguments fit the schema but are wrong, and the model should send others.
    pub fn invalid_arguments(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArguments, message)
    }

    /// Says what is wrong with the argument at this path, such as `items[0].count`. The model reads it below the message.
    #[must_use]
    pub fn with_fault(mut self, path: impl Into<String>, message: impl Into<String>) -> Self {
        let fault = Fault::new(path, message);
        self.0.message.push_str(&format!("\n- {fault}"));
        self.0.faults.push(fault);
        self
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

    /// Keeps the cause for the application, its audit trail and its log. The model does not read it.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.source = Some(Source::Boxed(source.into().into()));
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

    /// What was wrong with which argument.
    pub fn faults(&self) -> &[Fault] {
        &self.0.faults
    }

    /// The tool's own error or the text of its panic, also when the model was not shown it.
    pub fn source(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.0.source.as_ref().map(Source::as_error)
    }

    /// What its [`source`](Self::source) and the causes of that say beyond its message, with credentials masked. This is
    /// what the audit record and the log get.
    pub fn cause(&self) -> Option<String> {
        Some(source::chain_text(self.source()?, self.message())).filter(|text| !text.is_empty())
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

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ToolError").field(&self.0.0).finish()
    }
}
