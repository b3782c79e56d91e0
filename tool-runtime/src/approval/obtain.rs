//! The approval step of a call.

use std::time::{Duration, SystemTime};

use toolwright_core::__private::{Canonical, extra};

use super::{Approval, Decision, unavailable};
use crate::{Call, ErrorKind, Outcome, ToolError, id};

/// A model that keeps asking must not bury the person who decides.
const MOST_PENDING_PER_CALLER: usize = 100;
/// Far enough to mean "never", and near enough for any clock or database to hold.
const LONGEST_LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// `Ok` lets the call go on.
pub(crate) async fn obtain(call: &Call) -> Result<(), Outcome> {
    let name = call.spec().name();
    let settings = call.passage.settings();
    let (approval, can_be_kept) = question(call);
    let mut decision = None;
    if can_be_kept {
        decision = settings
            .approvals
            .take(&approval.fingerprint)
            .await
            .map_err(unavailable)?;
    }
    if let (None, Some(approver)) = (
        &decision,
        call.passage
            .options
            .approver
            .as_ref()
            .or(settings.approver.as_ref()),
    ) {
        decision = approver.0(approval.clone()).await;
    }
    let denied = |message: String| Err(ToolError::new(ErrorKind::Denied, message).into());
    match decision {
        Some(Decision::Approve) => Ok(()),
        Some(Decision::Deny(reason)) if reason.is_empty() => {
            denied(format!("`{name}` was not approved."))
        }
        Some(Decision::Deny(reason)) => denied(format!("`{name}` was not approved: {reason}")),
        None if can_be_kept => Err(defer(call, approval).await?),
        None => denied(format!(
            "`{name}` needs approval, and a call with a secret argument cannot be kept to wait for it. The host must answer at once, through an approver."
        )),
    }
}

/// The approval to ask for, and whether it can be stored without a secret.
fn question(call: &Call) -> (Approval, bool) {
    let passage = &call.passage;
    let masked = |mut text: String| {
        passage.secrets().scrub(&mut text);
        text
    };
    // An outer call may have passed its secret on as an ordinary argument.
    let resend = passage
        .arguments()
        .and_then(Canonical::resendable_text)
        .filter(|text| masked(text.clone()) == *text);
    let covered: [&[u8]; 4] = [
        call.caller().id().as_bytes(),
        call.spec().name().as_bytes(),
        &passage.arguments_digest(),
        &passage.context_digest(),
    ];
    let can_be_kept = resend.is_some();
    let created_at = SystemTime::now();
    let approval = Approval {
        id: id::mint("approval"),
        fingerprint: if can_be_kept {
            id::hex(&id::digest(&covered))
        } else {
            String::new()
        },
        caller_id: call.caller().id().to_owned(),
        session_id: call.session_id().to_owned(),
        tool: call.spec().name().to_owned(),
        arguments: masked(
            passage
                .arguments()
                .map(Canonical::masked_text)
                .unwrap_or_default(),
        ),
        resend: resend.unwrap_or_default(),
        created_at,
        expires_at: created_at + passage.settings().approval_lifetime.min(LONGEST_LIFETIME),
        decision: None,
    };
    (approval, can_be_kept)
}

async fn defer(call: &Call, approval: Approval) -> Result<Outcome, ToolError> {
    let name = call.spec().name();
    let store = &call.passage.settings().approvals;
    let pending = store
        .pending(Some(call.caller().id()))
        .await
        .map_err(unavailable)?;
    let id = pending
        .iter()
        .find(|other| other.fingerprint == approval.fingerprint)
        .unwrap_or(&approval)
        .id
        .clone();
    if id == approval.id {
        if pending.len() >= MOST_PENDING_PER_CALLER {
            let message = format!(
                "`{name}` was not run: {MOST_PENDING_PER_CALLER} calls wait for approval already. Wait for those first."
            );
            return Err(ToolError::new(ErrorKind::Denied, message));
        }
        store.insert(approval).await.map_err(unavailable)?;
    }
    let message = format!(
        "`{name}` has not run: it waits for a person's approval. Tell the user, and make the same call once they have decided."
    );
    let mut outcome = ToolError::new(ErrorKind::ApprovalRequired, message)
        .with_metadata("approval_id", &*id)
        .into();
    extra(&mut outcome).approval_id = Some(id);
    Ok(outcome)
}
