use std::time::Duration;

use serde_json::json;
use test_support::{assert_error, registry};
use tokio::time::{Instant, sleep};
use toolwright::testing::{AuditLog, Fixture};
use toolwright::{
    Approval, Caller, Channel, Decision, ErrorKind, Origin, Pinned, Policy, Registry, Request,
    Session, Tool, tool,
};

use crate::support::{Runs, SECOND};

fn guarded(runs: &Runs) -> Tool {
    runs.tool("pay").with_policy(Policy::new().needs_approval())
}

async fn ask(session: &Session, arguments: &str) -> String {
    let outcome = session.call("pay", arguments).await;
    assert_error(
        &outcome,
        ErrorKind::ApprovalRequired,
        &["`pay` has not run"],
    );
    assert_eq!(
        outcome.to_value()["metadata"]["approval_id"],
        outcome.approval_id().unwrap()
    );
    outcome.approval_id().unwrap().to_owned()
}

async fn approved(session: &Session, arguments: &str) -> String {
    let id = ask(session, arguments).await;
    session
        .registry()
        .approvals()
        .decide(&id, Decision::Approve)
        .await
        .unwrap();
    id
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_its_handler_past_the_tools_timeout() {
    let runs = Runs::default();
    let decide = async |approval: Approval| {
        sleep(600 * SECOND).await;
        if approval.arguments() == r#"{"cents":5}"# {
            Decision::Approve
        } else {
            Decision::Deny("Too much.".into())
        }
    };
    let tools = Registry::builder()
        .tool(guarded(&runs))
        .approver(decide)
        .build()
        .unwrap();
    assert_eq!(tools.call("pay", "{'cents': 5}").await.text(), "1");
    assert_error(
        &tools.call("pay", "{'cents': 500}").await,
        ErrorKind::Denied,
        &["Too much."],
    );
    let hurried = Request::new("pay", "{'cents': 5}").with_deadline(Instant::now() + SECOND);
    assert_error(
        &tools.session().send(hurried).await,
        ErrorKind::Timeout,
        &[],
    );
    let deferring = Request::new("pay", "{'cents': 5}").with_approver(async |_| None);
    assert_error(
        &tools.session().send(deferring).await,
        ErrorKind::ApprovalRequired,
        &[],
    );
    assert_eq!(runs.count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_pending_call_is_resumed_once_it_is_decided() {
    let tools = registry([guarded(&Runs::default())]);
    let session = tools.session_for(Caller::new("u1"));
    let id = ask(&session, r#"{"a": 1, "b": 2}"#).await;
    assert_eq!(ask(&session, r#"{"b": 2, "a": 1}"#).await, id);
    assert_eq!(session.resume(&id).await.approval_id(), Some(&*id));
    let [pending] = &tools.approvals().pending().await.unwrap()[..] else {
        panic!()
    };
    assert_eq!(
        (
            pending.id(),
            pending.tool(),
            pending.caller_id(),
            pending.session_id()
        ),
        (&*id, "pay", "u1", session.id())
    );

    tools
        .approvals()
        .decide(&id, Decision::Approve)
        .await
        .unwrap();
    assert!(
        !tools
            .approvals()
            .decide(&id, Decision::Deny(String::new()))
            .await
            .unwrap_err()
            .is_transient()
    );
    assert_error(
        &tools.session().resume(&id).await,
        ErrorKind::Denied,
        &["no such approval"],
    );
    assert_eq!(
        tools
            .session_for(Caller::new("u1"))
            .resume(&id)
            .await
            .text(),
        "1"
    );
    assert_error(
        &session.resume(&id).await,
        ErrorKind::Denied,
        &["no such approval"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_denial_is_told_once() {
    let session = registry([guarded(&Runs::default())]).session();
    let id = ask(&session, "{}").await;
    session
        .registry()
        .approvals()
        .decide(&id, Decision::Deny("Not today.".into()))
        .await
        .unwrap();
    assert_error(
        &session.call("pay", "{}").await,
        ErrorKind::Denied,
        &["Not today."],
    );
    assert_ne!(ask(&session, "{}").await, id);
}

#[tokio::test(start_paused = true)]
async fn a_decision_covers_one_run_of_exactly_that_call() {
    let runs = Runs::default();
    let session = registry([guarded(&runs)]).session();
    approved(&session, r#"{"cents": 5}"#).await;
    ask(&session, r#"{"cents": 6}"#).await;
    ask(&session.registry().session(), r#"{"cents": 5}"#).await;
    let outcomes = session
        .send_all(vec![Request::new("pay", r#"{"cents": 5}"#); 5])
        .await;
    assert_eq!(
        (
            outcomes
                .iter()
                .filter(|outcome| !outcome.is_error())
                .count(),
            runs.count()
        ),
        (1, 1)
    );
}

#[tokio::test]
async fn a_decision_covers_the_context_and_the_pinned_arguments() {
    /// Pay.
    #[tool(manual, needs_approval, requires(account))]
    async fn pay(account: &str, branch: u8) -> String {
        format!("{account}/{branch}")
    }
    let tools = registry([
        pay_tool().with_policy(Policy::new().pin("branch", Pinned::caller_metadata("branch")))
    ]);
    let [first, moved] =
        [1, 2].map(|branch| tools.session_for(Caller::new("u1").with_metadata("branch", branch)));
    first.insert("account", String::from("savings"));
    let id = approved(&first, "{}").await;
    first.insert("account", String::from("pension"));
    assert_error(&first.resume(&id).await, ErrorKind::ApprovalRequired, &[]);

    let tools = Registry::builder()
        .tools(tools.tools().cloned())
        .shared("account", String::from("main"))
        .build()
        .unwrap();
    let [first, moved] = [first, moved].map(|session| tools.session_for(session.caller().clone()));
    let id = approved(&first, "{}").await;
    assert_error(&moved.resume(&id).await, ErrorKind::ApprovalRequired, &[]);
    assert_eq!(first.resume(&id).await.text(), "main/1");
}

#[tokio::test]
async fn a_stored_approval_holds_a_secret_by_reference_or_is_refused() {
    /// Pay.
    #[tool(manual, needs_approval)]
    async fn pay(#[arg(secret)] card: String) -> usize {
        card.len()
    }
    let arguments = json!({"card": "hunter2"});
    let tools = registry([pay_tool()]);
    assert_error(
        &tools.call("pay", &arguments).await,
        ErrorKind::Denied,
        &["secret"],
    );
    assert!(tools.approvals().pending().await.unwrap().is_empty());
    assert_eq!(
        Fixture::new(pay_tool())
            .with_decision(Decision::Approve)
            .call(arguments)
            .await
            .outcome()
            .text(),
        "7"
    );

    let session =
        registry([pay_tool().with_policy(Policy::new().pin("card", Pinned::secret("hunter2")))])
            .session();
    let id = approved(&session, "{}").await;
    let stored = session
        .registry()
        .approvals()
        .get(&id)
        .await
        .unwrap()
        .unwrap();
    assert!(
        stored.arguments() == r#"{"card":"****"}"#
            && !json!(stored).to_string().contains("hunter2")
    );
    assert_eq!(session.resume(&id).await.text(), "7");
}

#[tokio::test]
async fn approvals_expire_and_a_caller_cannot_pile_them_up() {
    let brief = Registry::builder()
        .tool(guarded(&Runs::default()))
        .approval_lifetime(Duration::ZERO)
        .build()
        .unwrap();
    let id = ask(&brief.session(), "{}").await;
    assert!(
        brief
            .approvals()
            .decide(&id, Decision::Approve)
            .await
            .is_err()
    );

    let session = registry([guarded(&Runs::default())]).session();
    for number in 0..100 {
        ask(&session, &json!({"number": number}).to_string()).await;
    }
    assert_error(
        &session.call("pay", "{}").await,
        ErrorKind::Denied,
        &["100 calls wait"],
    );
    ask(&session.registry().session(), "{}").await;
}

#[tokio::test(start_paused = true)]
async fn the_record_says_who_decided_and_a_resumed_call_keeps_its_origin_and_key() {
    let runs = Runs::default();
    let log = AuditLog::default();
    let tools = Registry::builder()
        .tool(guarded(&runs))
        .audit(log.clone())
        .build()
        .unwrap();
    let session = tools.session();
    let request = || {
        Request::new("pay", "{}")
            .with_origin(Origin::new(Channel::Chat))
            .with_idempotency_key("k")
    };
    let asked = session.send(request()).await;
    let id = asked.approval_id().unwrap();
    tools
        .approvals()
        .decide(id, Decision::Approve.by("supervisor").because("it is due"))
        .await
        .unwrap();
    assert_eq!(session.resume(id).await.text(), "1");

    let record = log.records().pop().unwrap();
    let decision = record.decision().unwrap();
    assert_eq!(
        (decision.decided_by(), decision.reason()),
        (Some("supervisor"), Some("it is due"))
    );
    assert!(decision.is_approval() && decision.decided_at().is_some());
    assert_eq!(
        (record.approval_id(), record.origin().channel()),
        (Some(id), Channel::Chat)
    );
    assert_eq!(
        (session.send(request()).await.text(), runs.count()),
        ("1", 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_rate_does_not_use_an_approval_up() {
    let limited = guarded(&Runs::default()).with_policy(Policy::new().rate(1, 60 * SECOND));
    let session = registry([limited]).session();
    let first = approved(&session, r#"{"cents":1}"#).await;
    let second = approved(&session, r#"{"cents":2}"#).await;
    assert_eq!(session.resume(&first).await.text(), "1");
    assert_error(
        &session.resume(&second).await,
        ErrorKind::Denied,
        &["used up"],
    );
    sleep(60 * SECOND).await;
    assert_eq!(session.resume(&second).await.text(), "2");
}

#[tokio::test]
async fn a_tool_words_its_own_question() {
    /// Refund an order.
    #[tool(manual, needs_approval = "Refund {cents} cents to {name}?")]
    async fn give_back(cents: u32, name: &str) -> String {
        format!("{cents} to {name}")
    }
    let tools = registry([give_back_tool()]);
    let asked = tools
        .call("give_back", json!({"cents": 5, "name": "a\n{cents}"}))
        .await;
    let approval = tools
        .approvals()
        .get(asked.approval_id().unwrap())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        approval.question(),
        Some(r#"Refund 5 cents to "a\n{cents}"?"#)
    );

    let misspelt = give_back_tool().with_policy(Policy::new().question("Refund {cent}?"));
    test_support::assert_says(
        Registry::builder().tool(misspelt).build().unwrap_err(),
        &["`cent`"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_while_it_waits_leaves_a_record() {
    let log = AuditLog::default();
    let never = async |_| std::future::pending::<Decision>().await;
    let tools = Registry::builder()
        .tool(guarded(&Runs::default()))
        .audit(log.clone())
        .approver(never)
        .build()
        .unwrap();
    assert!(
        tokio::time::timeout(SECOND, tools.call("pay", "{}"))
            .await
            .is_err()
    );
    let [record] = &log.records()[..] else {
        panic!()
    };
    assert_eq!(
        (record.error_kind(), record.attempts()),
        (Some(ErrorKind::Cancelled), 0)
    );
}
