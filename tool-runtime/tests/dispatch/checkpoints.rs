//! A call that pauses while a call inside it waits for approval.

use std::sync::{Arc, Mutex};

use serde_json::json;
use test_support::assert_error;
use toolwright::{Caller, Decision, ErrorKind, Outcome, Policy, Registry, Session, Tool, tool};

type Ledger = Mutex<Vec<String>>;

/// Reserve the room.
#[tool(requires(room, ledger))]
async fn reserve_room(room: &u32, ledger: &Ledger) {
    ledger.lock().unwrap().push(format!("reserved {room}"));
}

/// Pay for the stay.
#[tool(requires(ledger))]
async fn pay_for_stay(ledger: &Ledger) {
    ledger.lock().unwrap().push("paid".to_owned());
}

/// `book` reserves the session's room and then pays, which needs approval.
fn hotel(policy: Policy) -> (Registry, Arc<Ledger>) {
    let book = Tool::from_schema("book", "", json!({"type": "object"}), async |_, call| {
        let checkpoint = call.checkpoint().await?;
        if checkpoint.saved().is_none() {
            call.call("reserve_room", "{}").await.into_result()?;
        }
        let paid = call.call("pay_for_stay", "{}").await;
        if paid.approval_id().is_some() {
            return Ok(checkpoint.pause(&paid, "reserved".to_owned()).await);
        }
        checkpoint.finish().await;
        Ok(paid)
    });
    let ledger = Arc::<Ledger>::default();
    let pay = pay_for_stay_tool().with_policy(Policy::new().needs_approval());
    let tools = Registry::builder()
        .tools([book.with_policy(policy), reserve_room_tool(), pay])
        .shared("ledger", ledger.clone());
    (tools.build().unwrap(), ledger)
}

fn guest_in(tools: &Registry, room: u32) -> Session {
    let session = tools.session_for(Caller::new("guest"));
    session.insert("room", room);
    session
}

async fn approve<'a>(tools: &Registry, waiting: &'a Outcome) -> &'a str {
    let id = waiting.approval_id().unwrap();
    tools
        .approvals()
        .decide(id, Decision::Approve)
        .await
        .unwrap();
    id
}

#[tokio::test]
async fn a_paused_call_does_not_go_on_with_other_context() {
    let (tools, ledger) = hotel(Policy::new());
    let first = guest_in(&tools, 1);
    let second = guest_in(&tools, 2);
    let paused = first.call("book", "{}").await;
    let id = approve(&tools, &paused).await;
    assert_error(
        &second.call("book", "{}").await,
        ErrorKind::Failed,
        &["another `room`"],
    );
    assert_error(
        &second.resume(id).await,
        ErrorKind::Failed,
        &["another `room`"],
    );

    first.insert("unrelated", 7);
    first.resume(id).await.into_result().unwrap();
    let paused = second.call("book", "{}").await;
    second
        .resume(approve(&tools, &paused).await)
        .await
        .into_result()
        .unwrap();
    assert_eq!(
        *ledger.lock().unwrap(),
        ["reserved 1", "paid", "reserved 2", "paid"]
    );
}

#[tokio::test]
async fn a_calls_own_approval_lasts_until_it_ends() {
    let (tools, ledger) = hotel(Policy::new().needs_approval());
    let session = guest_in(&tools, 1);
    let waiting = session.call("book", "{}").await;
    let paused = session.resume(approve(&tools, &waiting).await).await;
    assert_error(&paused, ErrorKind::ApprovalRequired, &["has paused"]);
    session
        .resume(approve(&tools, &paused).await)
        .await
        .into_result()
        .unwrap();

    assert_error(
        &session.call("book", "{}").await,
        ErrorKind::ApprovalRequired,
        &["has not run"],
    );
    assert_eq!(*ledger.lock().unwrap(), ["reserved 1", "paid"]);
}
