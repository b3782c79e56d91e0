//! Calls that wait for someone's decision.

mod error;
mod memory;
mod obtain;

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{BoxFuture, Caller, ErrorKind, Request, StoreError, StoreFuture, ToolError};

pub use error::ApprovalError;
pub(crate) use memory::MemoryApprovals;
pub(crate) use obtain::obtain;

/// Someone's answer to an [`Approval`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// The call may run, once.
    Approve,
    /// The call may not run. The model reads the reason.
    Deny(String),
}

/// The question whether one call may run. It covers exactly that caller, that tool, those
/// arguments and that context. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    id: String,
    fingerprint: String,
    caller_id: String,
    session_id: String,
    tool: String,
    arguments: String,
    /// The arguments without the pinned ones, which make the same call again.
    resend: String,
    created_at: SystemTime,
    expires_at: SystemTime,
    decision: Option<Decision>,
}

impl Approval {
    /// What [`Approvals::decide`] and [`Session::resume`](crate::Session::resume) take.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A digest of all that it covers, by which a store finds it for a call.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whom the call is for.
    pub fn caller_id(&self) -> &str {
        &self.caller_id
    }

    /// The session that asked.
    pub fn session_id(&self) -> &str {
        &self.session_id
    }

    /// The tool that would run.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments that it would get, as JSON: repaired, with pinned ones, and with secrets masked.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// When it was asked for.
    pub fn created_at(&self) -> SystemTime {
        self.created_at
    }

    /// From when it can be neither decided nor used.
    pub fn expires_at(&self) -> SystemTime {
        self.expires_at
    }

    /// The answer, once there is one.
    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }

    /// The same with its answer, for a store that keeps the two apart.
    #[must_use]
    pub fn with_decision(self, decision: Decision) -> Self {
        Self {
            decision: Some(decision),
            ..self
        }
    }
}

/// Keeps approvals between the question and the use of its answer. Every method treats one that
/// has expired as absent.
pub trait ApprovalStore: Send + Sync + 'static {
    /// Adds an undecided approval.
    fn insert(&self, approval: Approval) -> StoreFuture<'_, ()>;

    /// The approval with this id, decided or not.
    fn get<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<Approval>>;

    /// The undecided approvals, of one caller or of all, oldest first.
    fn pending<'a>(&'a self, caller_id: Option<&'a str>) -> StoreFuture<'a, Vec<Approval>>;

    /// Sets the decision unless there is one, and says whether it did.
    fn decide<'a>(&'a self, id: &'a str, decision: Decision) -> StoreFuture<'a, bool>;

    /// Removes one decided approval with this fingerprint, and gives its decision. Of two that ask
    /// at once, only one may get it.
    fn take<'a>(&'a self, fingerprint: &'a str) -> StoreFuture<'a, Option<Decision>>;
}

/// The host's view of the calls that wait, from [`Registry::approvals`](crate::Registry::approvals).
///
/// Where no [`approver`](crate::RegistryBuilder::approver) answers, a call that needs approval
/// ends as `approval_required`. Once it is decided here, [`Session::resume`](crate::Session::resume)
/// or the same call made again uses up the decision.
#[derive(Clone)]
pub struct Approvals(Arc<dyn ApprovalStore>);

impl Approvals {
    pub(crate) fn new(store: Arc<dyn ApprovalStore>) -> Self {
        Self(store)
    }

    /// Those that nobody has decided, of every caller, oldest first.
    pub async fn pending(&self) -> Result<Vec<Approval>, ApprovalError> {
        self.0.pending(None).await.map_err(ApprovalError::of_store)
    }

    /// The one with this id, until it is used or expires.
    pub async fn get(&self, id: &str) -> Result<Option<Approval>, ApprovalError> {
        self.0.get(id).await.map_err(ApprovalError::of_store)
    }

    /// Answers one. The first answer stands, so this fails if it is decided already, or has expired.
    pub async fn decide(&self, id: &str, decision: Decision) -> Result<(), ApprovalError> {
        let was_pending = self
            .0
            .decide(id, decision)
            .await
            .map_err(ApprovalError::of_store)?;
        if was_pending {
            Ok(())
        } else {
            Err(ApprovalError::not_pending(id))
        }
    }

    pub(crate) async fn request_for(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<Request, ToolError> {
        match self.0.get(id).await.map_err(unavailable)? {
            Some(approval) if approval.caller_id == caller.id() => {
                Ok(Request::new(approval.tool, approval.resend))
            }
            _ => Err(ToolError::new(
                ErrorKind::Denied,
                "There is no such approval: it is used or has expired. Make the call again.",
            )),
        }
    }
}

impl fmt::Debug for Approvals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approvals").finish_non_exhaustive()
    }
}

fn unavailable(cause: StoreError) -> ToolError {
    ToolError::new(
        ErrorKind::Denied,
        "The call was not run, because approvals cannot be kept just now. Try again later.",
    )
    .with_source(cause)
}

#[derive(Clone)]
pub(crate) struct Approver(
    Arc<dyn Fn(Approval) -> BoxFuture<'static, Option<Decision>> + Send + Sync>,
);

impl Approver {
    pub(crate) fn new<F>(ask: impl Fn(Approval) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Into<Option<Decision>>> + Send + 'static,
    {
        Self(Arc::new(move |approval| {
            let answer = ask(approval);
            Box::pin(async move { answer.await.into() })
        }))
    }
}
