//! Who made a decision, when and why.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Approval, Decision};

/// What is known about a [`Decision`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    decision: Decision,
    by: Option<String>,
    reason: Option<String>,
    at: Option<SystemTime>,
    /// The id and the expiry of the approval that it answers.
    approval: Option<(String, SystemTime)>,
}

impl Decision {
    /// Says who decided, for the audit record.
    #[must_use]
    pub fn by(self, who: impl Into<String>) -> Self {
        self.signed(|signature| signature.by = Some(who.into()))
    }

    /// Says why, for the audit record. The model reads the reason of a denial.
    #[must_use]
    pub fn because(self, reason: impl Into<String>) -> Self {
        self.signed(|signature| signature.reason = Some(reason.into()))
    }

    /// Whether it lets the call run.
    pub fn is_approval(&self) -> bool {
        *self.unsigned() == Self::Approve
    }

    /// Who decided, if they said so.
    pub fn decided_by(&self) -> Option<&str> {
        self.signature()?.by.as_deref()
    }

    /// When the registry was given it.
    pub fn decided_at(&self) -> Option<SystemTime> {
        self.signature()?.at
    }

    /// Why, if they said so.
    pub fn reason(&self) -> Option<&str> {
        let given = self
            .signature()
            .and_then(|signature| signature.reason.as_deref());
        match self.unsigned() {
            Self::Deny(reason) => given.or(Some(reason)),
            _ => given,
        }
    }

    /// `Approve` or `Deny`.
    pub(crate) fn unsigned(&self) -> &Self {
        self.signature()
            .map_or(self, |signature| signature.decision.unsigned())
    }

    pub(crate) fn dated(self, approval: &Approval) -> Self {
        self.signed(|signature| {
            signature.at = Some(SystemTime::now());
            signature.approval = Some((approval.id.clone(), approval.expires_at));
        })
    }

    pub(crate) fn approval(&self) -> Option<(&str, SystemTime)> {
        let (id, expires_at) = self.signature()?.approval.as_ref()?;
        Some((id, *expires_at))
    }

    fn signature(&self) -> Option<&Signature> {
        match self {
            Self::Signed(signature) => Some(signature),
            _ => None,
        }
    }

    fn signed(self, change: impl FnOnce(&mut Signature)) -> Self {
        let mut signature = match self {
            Self::Signed(signature) => signature,
            decision => Box::new(Signature {
                decision,
                by: None,
                reason: None,
                at: None,
                approval: None,
            }),
        };
        change(&mut signature);
        Self::Signed(signature)
    }
}
