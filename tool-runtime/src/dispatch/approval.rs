//! Runs no call until someone has approved it.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;
use toolwright_core::__private::{Canonical, extra};

use super::pipeline::{Configured, Finished, Rest, Stage};
use super::state::Phase;
use super::{record, run};
use crate::approval::unavailable;
use crate::registry::Entry;
use crate::{Approval, BoxFuture, Call, Decision, ErrorKind, Outcome, ToolError, id};

/// A model that keeps asking must not bury the person who decides.
const MOST_PENDING_PER_CALLER: usize = 100;

pub(super) fn stage(entry: &Entry) -> Configured {
    entry
        .policy
        .needs_approval
        .then(|| Arc::new(NeedsApproval) as _)
}

struct NeedsApproval;

impl Stage for NeedsApproval {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        Box::pin(async move {
            // Only an approved call can have started what this one repeats.
            match run::runner(call).is_repeat(call).await {
                Ok(true) => return rest.run(call).await,
                Ok(false) => {}
                Err(error) => return error.into(),
            }
            let mut approval = approval_of(call);
            call.state.set_phase(Phase::AwaitingApproval);
            let decided = decide(call, &mut approval).await;
            call.state.set_phase(Phase::NotStarted);
            let decision = match decided {
                Ok(decision) => decision,
                Err(refusal) => return refusal.into(),
            };
            let finished = rest.run(call).await;
            let was_refused = matches!(
                finished.outcome.error_kind(),
                Some(ErrorKind::Denied | ErrorKind::Timeout)
            );
            let has_paused = call.state.paused_for().is_some();
            if has_paused || (was_refused && call.state.phase() == Phase::NotStarted) {
                give_back(call, approval, decision).await;
            }
            finished
        })
    }

    fn reads_arguments(&self) -> bool {
        true
    }
}

/// The decision that lets the call go on.
async fn decide(call: &Call, approval: &mut Approval) -> Result<Decision, Outcome> {
    let name = call.spec().name();
    let state = &call.state;
    let settings = state.settings();
    let denied = |message: String| Err(ToolError::new(ErrorKind::Denied, message).into());
    let mut decision = None;
    if approval.can_be_kept() {
        decision = settings
            .approvals
            .take(&approval.fingerprint)
            .await
            .map_err(unavailable)?;
    }
    if let (None, Some(approver)) = (
        &decision,
        state
            .options
            .approver
            .as_ref()
            .or(settings.approver.as_ref()),
    ) {
        state.note_approval(&approval.id, None);
        record::waiting(state).await;
        let pauses = call.pause_timeouts();
        let answer = approver.ask(approval.clone()).await;
        drop(pauses);
        decision = answer.map(|decision| decision.dated(approval));
    }
    let Some(decision) = decision else {
        if approval.can_be_kept() {
            return Err(defer(call, approval.clone()).await?);
        }
        return denied(format!(
            "`{name}` needs approval, and a call with a secret argument cannot be kept to wait for it. The application must answer at once, through an approver."
        ));
    };
    if let Some((id, expires_at)) = decision.approval() {
        approval.id = id.to_owned();
        approval.expires_at = expires_at;
    }
    state.note_approval(&approval.id, Some(decision.clone()));
    match decision.reason().filter(|reason| !reason.is_empty()) {
        _ if decision.is_approval() => Ok(decision),
        Some(reason) => denied(format!("`{name}` was not approved: {reason}")),
        None => denied(format!("`{name}` was not approved.")),
    }
}

/// A call that a rate then denies, or that pauses, has not used up its approval. If the store fails, the person is only asked again.
async fn give_back(call: &Call, approval: Approval, decision: Decision) {
    let store = &call.state.settings().approvals;
    let id = approval.id.clone();
    if approval.can_be_kept() && store.insert(approval).await.is_ok() {
        let _ = store.decide_signed(&id, decision).await;
    }
}

fn approval_of(call: &Call) -> Approval {
    let state = &call.state;
    let secrets = state.secrets();
    let resend = state.resendable_arguments();
    let outer = state.outermost_pausing_call();
    let arguments_digest = state.arguments_digest();
    let context_digest = state.context_digest();
    let mut covered = vec![
        call.spec().name().as_bytes(),
        &arguments_digest,
        &context_digest,
    ];
    // What was approved inside one paused call is not approved for any other.
    covered.extend(outer.iter().flat_map(|outer| outer.identity()));
    let created_at = SystemTime::now();
    let fingerprint = resend
        .as_ref()
        .map(|_| id::hex(&id::digest_for(call.caller(), &covered)));
    let arguments = state
        .arguments()
        .map(Canonical::masked_value)
        .unwrap_or_default();

    Approval {
        id: id::mint("approval"),
        fingerprint: fingerprint.unwrap_or_default(),
        caller_id: call.caller().id().to_owned(),
        tenant: call.caller().tenant().map(str::to_owned),
        session_id: call.session_id().to_owned(),
        tool: call.spec().name().to_owned(),
        question: call
            .entry
            .policy
            .question
            .as_ref()
            .map(|template| secrets.mask(fill(template, &arguments))),
        arguments: secrets.mask(
            state
                .arguments()
                .map(Canonical::masked_text)
                .unwrap_or_default(),
        ),
        resend: resend.unwrap_or_default(),
        origin: Some(call.origin().clone()),
        idempotency_key: state.options.idempotency_key.clone(),
        outer,
        created_at,
        expires_at: state.settings().approval_expiry(created_at),
        decision: None,
    }
}

/// The template in pieces, each with the name of the argument that comes after it.
fn pieces(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || c == '_' || c == '-')
    };
    template.split_inclusive('}').map(move |piece| {
        match piece
            .strip_suffix('}')
            .and_then(|open| open.rsplit_once('{'))
        {
            Some((text, name)) if is_name(name) => (text, Some(name)),
            _ => (piece, None),
        }
    })
}

/// Values are written as JSON, so that a model's text cannot pass for a part of the question.
fn fill(template: &str, arguments: &Value) -> String {
    let mut question = String::new();
    for (text, name) in pieces(template) {
        question.push_str(text);
        if let Some(name) = name {
            question.push_str(
                &arguments
                    .get(name)
                    .map_or("(not given)".to_owned(), Value::to_string),
            );
        }
    }
    question
}

pub(crate) fn question_flaw(template: &str, is_argument: impl Fn(&str) -> bool) -> Option<String> {
    let unknown = pieces(template)
        .filter_map(|(_, name)| name)
        .find(|name| !is_argument(name))?;
    Some(format!(
        "its question names `{unknown}`, which is not one of its arguments; spell it as the schema does, after any renaming"
    ))
}

async fn defer(call: &Call, approval: Approval) -> Result<Outcome, ToolError> {
    let name = call.spec().name();
    let store = &call.state.settings().approvals;
    let mut pending = store
        .pending(Some(call.caller().id()))
        .await
        .map_err(unavailable)?;
    pending.retain(|other| other.is_for(call.caller()));
    let same = pending
        .iter()
        .find(|other| other.fingerprint == approval.fingerprint);
    let id = same.unwrap_or(&approval).id.clone();
    if same.is_none() {
        if pending.len() >= MOST_PENDING_PER_CALLER {
            let message = format!(
                "`{name}` was not run: {MOST_PENDING_PER_CALLER} calls wait for approval already. Wait for those first."
            );
            return Err(ToolError::new(ErrorKind::Denied, message));
        }
        store.insert(approval).await.map_err(unavailable)?;
    }
    call.state.note_approval(&id, None);
    let message = format!(
        "`{name}` has not run: it waits for a person's approval. Tell the user, and make the same call once they have decided."
    );
    let mut outcome = ToolError::new(ErrorKind::ApprovalRequired, message)
        .with_metadata("approval_id", &*id)
        .into();
    extra(&mut outcome).approval_id = Some(id);
    Ok(outcome)
}
