//! Asks the client's user to approve a call. The handshake revisions ask while the call waits. In
//! 2026-07-28 the result is the question, and the client makes the call again with the answer.

use std::time::Duration;

use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema,
    InputRequest, InputRequiredResult, InputResponses,
};
use serde::Deserialize;
use toolwright::{Approval, Decision, Session};

use super::call::{Context, is_stateless};

const QUESTION_KEY: &str = "approval";
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);
const CANNOT_ASK: &str = "it needs a person's approval, and this MCP client cannot ask for one (it has no elicitation). \
    Tell the user to make the call from a client that can.";

/// `None` leaves the approval pending, for [`question`].
pub(super) async fn ask(context: Context, approval: Approval) -> Option<Decision> {
    let elicitation = context
        .client_capabilities()
        .and_then(|capabilities| capabilities.elicitation);
    // An empty capability means forms.
    if !elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()) {
        return Some(Decision::Deny(CANNOT_ASK.to_owned()));
    }
    if is_stateless(&context) {
        return None;
    }
    let answer = context
        .peer
        .create_elicitation_with_timeout(form(&approval), Some(LONGEST_WAIT))
        .await;
    Some(answer.map_or_else(
        |_| Decision::Deny("the user was asked, and no answer came.".to_owned()),
        |answer| decision(answer, &approval),
    ))
}

pub(super) async fn question(session: &Session, id: &str) -> Option<InputRequiredResult> {
    let request =
        InputRequest::Elicitation(ElicitRequest::new(form(&own_approval(session, id).await?)));
    Some(InputRequiredResult::new(
        Some([(QUESTION_KEY.to_owned(), request)].into()),
        Some(id.to_owned()),
    ))
}

/// A decision covers only the call that was asked about. If it cannot be recorded, the user is asked again.
pub(super) async fn take_answer(session: &Session, id: &str, responses: &InputResponses) {
    let answer = responses
        .get(QUESTION_KEY)
        .and_then(|answer| ElicitResult::deserialize(answer).ok());
    if let (Some(answer), Some(approval)) = (answer, own_approval(session, id).await) {
        drop(
            session
                .registry()
                .approvals()
                .decide(id, decision(answer, &approval))
                .await,
        );
    }
}

async fn own_approval(session: &Session, id: &str) -> Option<Approval> {
    let approval = session.registry().approvals().get(id).await.ok()??;
    approval.is_for(session.caller()).then_some(approval)
}

fn form(approval: &Approval) -> ElicitRequestParams {
    let message = match approval.question() {
        Some(question) => question.to_owned(),
        None => format!(
            "Allow `{}` to run with these arguments?\n\n{}",
            approval.tool(),
            approval.arguments()
        ),
    };
    let requested_schema = ElicitationSchema::new(Default::default());
    ElicitRequestParams::FormElicitationParams {
        meta: None,
        message,
        requested_schema,
    }
}

/// The client's user is the caller.
fn decision(answer: ElicitResult, approval: &Approval) -> Decision {
    let decision = match answer.action {
        ElicitationAction::Accept => Decision::Approve,
        _ => Decision::Deny("the user declined.".to_owned()),
    };
    decision.by(approval.caller_id())
}
