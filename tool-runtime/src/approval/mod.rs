//! Calls that wait for someone's decision.

mod decision;
mod error;
mod memory;

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::checkpoint::OuterCall;
use crate::{BoxFuture, Caller, ErrorKind, Origin, Request, StoreError, StoreFuture, ToolError};

pub use decision::Signature;
pub use error::ApprovalError;
pub(crate) use memory::MemoryApprovals;

/// The question whether one call may run. It covers exactly that caller, that tool, those
/// arguments and that context. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub(crate) id: String,
    pub(crate) fingerprint: String,
    pub(crate) caller_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tenant: Option<String>,
    pub(crate) session_id: String,
    pub(crate) tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) question: Option<String>,
    pub(crate) arguments: String,
    /// The arguments without the pinned ones, which make the same call again.
    pub(crate) resend: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) idempotency_key: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) outer: Option<Box<OuterCall>>,
    pub(crate) created_at: SystemTime,
    pub(crate) expires_at: SystemTime,
    pub(crate) decision: Option<Decision>,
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

    /// That caller's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// Whether the call is this caller's, in their tenant.
    pub fn is_for(&self, caller: &Caller) -> bool {
        caller.owns(&self.caller_id, self.tenant())
    }

    /// The tool's own [wording](crate::Policy::question), to show in place of its name and arguments.
    pub fn question(&self) -> Option<&str> {
        self.question.as_deref()
    }

    /// A call with a secret argument cannot be stored, and has no fingerprint.
    pub(crate) fn can_be_kept(&self) -> bool {
        !self.fingerprint.is_empty()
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
        self.decision.as_ref().map(Decision::unsigned)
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

/// Someone's answer to an [`Approval`].
///
/// ```
/// # use toolwright::Decision;
/// let decision = Decision::Approve.by("supervisor-3").because("the photos show the damage");
/// assert!(decision.is_approval());
/// assert_eq!(decision.decided_by(), Some("supervisor-3"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// The call may run, once.
    Approve,
    /// The call may not run. The model reads the reason.
    Deny(String),
    /// One of those, with what the audit record says about it. Read it through the methods.
    Signed(Box<Signature>),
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

    /// Like `decide`, for a decision that may be [`Signed`](Decision::Signed). By default who made it is not kept. A store that
    /// keeps a decision as serde writes it can pass it to `decide` as it is.
    fn decide_signed<'a>(&'a self, id: &'a str, decision: Decision) -> StoreFuture<'a, bool> {
        self.decide(id, decision.unsigned().clone())
    }

    /// Removes one decided approval with this fingerprint, and gives its decision. Of two that ask
    /// at once, only one may get it.
    fn take<'a>(&'a self, fingerprint: &'a str) -> StoreFuture<'a, Option<Decision>>;
}

/// The application's view of the calls that wait, from [`Registry::approvals`](crate::Registry::approvals).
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
    ///
    /// # Errors
    ///
    /// The approval store cannot be reached.
    pub async fn pending(&self) -> Result<Vec<Approval>, ApprovalError> {
        self.0.pending(None).await.map_err(ApprovalError::of_store)
    }

    /// The one with this id, until it is used or expires.
    ///
    /// # Errors
    ///
    /// The approval store cannot be reached.
    pub async fn get(&self, id: &str) -> Result<Option<Approval>, ApprovalError> {
        self.0.get(id).await.map_err(ApprovalError::of_store)
    }

    /// Answers one. The first answer stands.
    ///
    /// # Errors
    ///
    /// It is already decided or has expired, or the approval store cannot be reached.
    pub async fn decide(&self, id: &str, decision: Decision) -> Result<(), ApprovalError> {
        let approval = self
            .get(id)
            .await?
            .ok_or_else(|| ApprovalError::not_pending(id))?;
        let was_pending = self
            .0
            .decide_signed(id, decision.dated(&approval))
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
            Some(approval) if approval.is_for(caller) => {
                let is_resumed = approval.outer.is_some();
                let own = OuterCall {
                    tool: approval.tool,
                    resend: approval.resend,
                    idempotency_key: approval.idempotency_key,
                };
                let call = approval.outer.map_or(own, |outer| *outer);
                let mut request = Request::new(call.tool, call.resend);
                request.options.origin = approval.origin;
                request.options.idempotency_key = call.idempotency_key;
                request.options.is_resumed = is_resumed;
                Ok(request)
            }
            _ => Err(ToolError::new(
                ErrorKind::Denied,
                "There is no such approval: it is used, has expired or is another caller's. Make the call again.",
            )),
        }
    }
}

impl fmt::Debug for Approvals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approvals").finish_non_exhaustive()
    }
}

pub(crate) fn unavailable(cause: StoreError) -> ToolError {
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
    pub(crate) fn ask(&self, approval: Approval) -> BoxFuture<'static, Option<Decision>> {
        self.0(approval)
    }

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
