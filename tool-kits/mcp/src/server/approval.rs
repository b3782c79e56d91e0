//! In the stateless revision, a call that has not begun waits for its approval in the approval store.

use toolwright::{Approval, ErrorKind, Session, ToolError};

use super::forms::{self, APPROVAL, Answer};
use super::jobs::{another_calls_state, digest};
use super::message::{Failure, Reply};
use super::run::Run;
use super::service::Exchange;
use crate::present;

fn used() -> ToolError {
    ToolError::new(
        ErrorKind::Denied,
        "Nothing was run now: this approval has expired, or has been used, and then the call has run already. Check before you make the call again.",
    )
}

async fn own_approval(session: &Session, id: &str) -> Result<Option<Approval>, Failure> {
    let approval = session.registry().approvals().get(id).await;
    let approval = approval.map_err(|_| {
        Failure::unavailable(
            "the call was not run, because approvals cannot be read just now; try again later",
        )
    })?;
    Ok(approval.filter(|approval| approval.is_for(session.caller())))
}

/// Records the request's answer. It gives a refusal if the call must not go on.
pub(super) async fn take(
    exchange: &Exchange,
    session: &Session,
) -> Result<Option<ToolError>, Failure> {
    let params = &exchange.request.params;
    let state = params
        .request_state
        .as_deref()
        .and_then(|state| state.split_once('.'));
    let (id, _) = state
        .filter(|(id, request)| *request == digest(id, &exchange.request))
        .ok_or_else(another_calls_state)?;
    let Some(approval) = own_approval(session, id).await? else {
        return Ok(Some(used()));
    };
    let answer = params
        .input_responses
        .as_ref()
        .and_then(|all| Answer::read(all.get(APPROVAL)?.get()));
    if let Some(answer) = answer.filter(|_| !session.registry().has_approver()) {
        // If it is not recorded, the user is asked again.
        drop(
            session
                .registry()
                .approvals()
                .decide(id, answer.decision(&approval))
                .await,
        );
    }
    Ok(None)
}

/// The form for the approval that the call has ended to wait for, or else its own reply.
pub(super) async fn ask_if_deferred(exchange: &Exchange, run: &Run, reply: Reply) -> Reply {
    let Some(id) = run.stored_approval.get() else {
        return reply;
    };
    let session = exchange.service.session_for(&exchange.caller);
    let state = format!("{id}.{}", digest(id, &exchange.request));
    // Another request with the same answer has just used the approval that this one came with.
    if exchange
        .request
        .params
        .request_state
        .as_ref()
        .is_some_and(|sent| *sent != state)
    {
        return Ok(present::result(
            None,
            &used().into(),
            session.registry().limits(),
            true,
            None,
        ));
    }
    match Box::pin(own_approval(&session, id)).await? {
        Some(approval) => Ok(forms::input_required(
            &[(APPROVAL.to_owned(), forms::of_approval(&approval))].into(),
            &state,
        )),
        None => reply,
    }
}
