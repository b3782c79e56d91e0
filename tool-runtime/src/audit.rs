use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{Decision, ErrorKind, Fault, Origin, Repair, Status, StoreFuture};

/// Hears of every call, refused and nested ones too. The `toolwright-store` crate keeps them in a
/// database.
///
/// Each method must take the record before it returns, without blocking. Its future only says when
/// the record is safe, and is dropped unpolled when the call itself was dropped.
pub trait AuditSink: Send + Sync + 'static {
    /// A tool is about to run; the record has no outcome yet. The tool waits for the future, and
    /// does not run if it fails.
    fn begin(&self, record: &Record) -> StoreFuture<'static, ()> {
        let _ = record;
        Box::pin(async { Ok(()) })
    }

    /// A call is about to wait for an approver. `begin` or `end` follows, and replaces this record.
    fn waiting(&self, record: &Record) -> StoreFuture<'static, ()> {
        let _ = record;
        Box::pin(async { Ok(()) })
    }

    /// A call has ended. This comes exactly once for each call, and replaces any record of the same
    /// id. A task's comes again from each who [waits](crate::TaskHandle::wait) for it or repeats its key, since its
    /// caller may have died. The call waits for the future, and a failure shows as
    /// [`Outcome::audit_error`](crate::Outcome::audit_error).
    fn end(&self, record: Record) -> StoreFuture<'static, ()>;
}

/// What an audit trail knows of one call. It holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub(crate) id: String,
    pub(crate) parent_id: Option<String>,
    pub(crate) provider_call_id: Option<String>,
    pub(crate) caller_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tenant: Option<String>,
    pub(crate) session_id: String,
    pub(crate) origin: Origin,
    pub(crate) tool: String,
    pub(crate) arguments: Option<String>,
    pub(crate) repairs: Vec<Repair>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) faults: Vec<Fault>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) approval_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) decision: Option<Decision>,
    pub(crate) status: Option<Status>,
    pub(crate) error_kind: Option<ErrorKind>,
    pub(crate) text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) notes: BTreeMap<String, String>,
    pub(crate) attempts: u32,
    pub(crate) cached: bool,
    pub(crate) started_at: SystemTime,
    pub(crate) duration: Option<Duration>,
}

impl Record {
    /// The call's own id, as in [`Call::id`](crate::Call::id).
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id of the tool call that made this one.
    pub fn parent_id(&self) -> Option<&str> {
        self.parent_id.as_deref()
    }

    /// The id that the model's provider gave the call.
    pub fn provider_call_id(&self) -> Option<&str> {
        self.provider_call_id.as_deref()
    }

    /// Whom the call was for.
    pub fn caller_id(&self) -> &str {
        &self.caller_id
    }

    /// That caller's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// The session that it was made in.
    pub fn session_id(&self) -> &str {
        &self.session_id
    }

    /// Where it came from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The tool's name, or the name that was asked for if there is no such tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments as JSON, repaired, with pinned ones and with secrets masked.
    ///
    /// Where they could not be decoded it is the text as sent, or `None` if that may hold a secret.
    /// It is cut at [`Limits::result_bytes`](crate::Limits::result_bytes).
    pub fn arguments(&self) -> Option<&str> {
        self.arguments.as_deref()
    }

    /// What was fixed in the call.
    pub fn repairs(&self) -> &[Repair] {
        &self.repairs
    }

    /// What was wrong with its arguments, if they were refused.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The approval that it asked for or used.
    pub fn approval_id(&self) -> Option<&str> {
        self.approval_id.as_deref()
    }

    /// The answer to that approval, with [who](Decision::decided_by) gave it, when and why.
    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }

    /// Whether it has not ended because nobody has decided yet. Its tool has not run.
    pub fn is_waiting_for_approval(&self) -> bool {
        self.status.is_none() && self.approval_id.is_some() && self.decision.is_none()
    }

    /// How it ended. `None` means that it is running or waiting for approval, or that its process died meanwhile.
    pub fn status(&self) -> Option<Status> {
        self.status
    }

    /// The kind of its error.
    pub fn error_kind(&self) -> Option<ErrorKind> {
        self.error_kind
    }

    /// The text of its outcome.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// What the model was not shown of its error: the [causes](crate::ToolError::cause), or the text of a panic.
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// What the tool [noted](crate::Call::note), by key.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.notes
            .iter()
            .map(|(key, text)| (key.as_str(), text.as_str()))
    }

    /// How many times the tool was started. It is 0 for a call that was refused or cached.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// Whether it was answered with the result of an earlier run.
    pub fn is_cached(&self) -> bool {
        self.cached
    }

    /// When it came in.
    pub fn started_at(&self) -> SystemTime {
        self.started_at
    }

    /// How long it took, waits included.
    pub fn duration(&self) -> Option<Duration> {
        self.duration
    }
}
