//! `kill -9` in the middle of a run, and a stop that is asked for.

use std::time::Duration;

use test_support::assert_error;
use toolwright::{
    Caller, ErrorKind, Outcome, Policy, Request, Session, Status, TaskHandle, TaskState,
};
use toolwright_store::Filter;

use crate::site::{Site, free_address, labelled, start_server, terminate, until};

async fn start(session: &Session, tool: &str, label: &str) -> TaskHandle {
    session
        .start(Request::new(tool, labelled(label)))
        .await
        .unwrap()
}

/// One that must not be repeated and one that may, both running.
async fn start_both(site: &Site, session: &Session) -> (TaskHandle, TaskHandle) {
    let tasks = (
        start(session, "charge", "held-card").await,
        start(session, "rebuild", "held-index").await,
    );
    site.until_noted("began", "held-card").await;
    site.until_noted("began", "held-index").await;
    tasks
}

fn assert_unknown_effect(outcome: &Outcome) {
    assert_error(
        outcome,
        ErrorKind::Failed,
        &["effect is unknown", "It was not run again."],
    );
    assert_eq!(outcome.to_value()["metadata"]["effect"], "unknown");
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn of_a_worker() {
    let site = Site::new().noticing_deaths_in(8);
    let mut first = site.worker(&["--concurrency", "2"]).await;
    let session = site.caller().await.session();
    let (charge, rebuild) = start_both(&site, &session).await;
    let queued = start(&session, "charge", "queued").await;
    first.kill().await.unwrap();
    site.release("held-card");
    site.release("held-index");

    let second = site.worker(&[]).await;
    assert_unknown_effect(&charge.wait().await);
    assert_eq!(rebuild.wait().await.text(), "rebuilt held-index");
    assert_eq!(queued.wait().await.text(), "charged queued");
    assert_eq!(
        ["held-card", "held-index", "queued"].map(|label| site.runs(label)),
        [1, 2, 1]
    );
    assert_eq!(
        site.journal("finished", "held-index"),
        [second.id().unwrap()]
    );
}

/// With no worker left to wind them up, the server goes on listing their activities as started.
#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_task_that_is_cancelled_or_terminated_has_ended_at_once() {
    let site = Site::new();
    let clerk = async || site.caller().await.session_for(Caller::new("clerk"));
    let mut worker = site.worker(&[]).await;
    let (cancelled, terminated) = start_both(&site, &clerk().await).await;
    worker.kill().await.unwrap();
    cancelled.cancel().await.unwrap();
    site.ask_server(&[
        "workflow",
        "terminate",
        "--workflow-id",
        &format!("toolwright-{}", terminated.id()),
    ])
    .await;

    // The registry that started them would answer from its own memory.
    let elsewhere = clerk().await;
    for task in [&cancelled, &terminated].map(|task| elsewhere.task(task.id())) {
        assert_eq!(task.state().await.unwrap(), TaskState::Ended);
        assert_error(
            &task.wait().await,
            ErrorKind::Cancelled,
            &["may have done part of its work"],
        );
    }
}

/// The server still lists the dead worker, and only a worker would apply the limit in the workflow.
#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn of_the_last_worker_ends_a_later_call_at_the_wait_limit() {
    let site = Site::new();
    site.worker(&[]).await.kill().await.unwrap();
    let temporal = site.temporal().with_wait_limit(Duration::from_secs(3));
    let an_hour = Policy::new().timeout(Duration::from_secs(3600));
    let builder = site
        .local()
        .await
        .map(|tool| tool.with_policy(an_hour.clone()));
    let session = builder.executor(temporal).build().unwrap().session();
    let charge =
        || session.send(Request::new("charge", labelled("card")).with_idempotency_key("7"));
    let waited = tokio::time::timeout(Duration::from_secs(60), charge());
    assert_error(
        &waited.await.unwrap(),
        ErrorKind::Timeout,
        &["was not run", "was free in time"],
    );

    let _worker = site.worker(&[]).await;
    assert_eq!(charge().await.text(), "charged card");
    assert_eq!(site.runs("card"), 1);
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn of_the_caller() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let store = site.store().await;
    for (tool, label, text) in [
        ("charge", "held-card", "charged held-card"),
        ("rebuild", "held-index", "rebuilt held-index"),
    ] {
        let arguments = labelled(label);
        let records = Filter::new().tool(tool);
        let command = ["call", tool, &arguments, "--idempotency-key", "order-7"];
        let mut caller = site.depot(&command).spawn().unwrap();
        site.until_noted("began", label).await;
        caller.kill().await.unwrap();
        site.release(label);
        site.until_noted("finished", label).await;
        let open = store.history(&records).await.unwrap().records()[0].clone();
        assert_eq!(open.status(), None);

        // The same key gives the result, and the first call's record is completed.
        assert_eq!(site.run(&command).await.lines().next(), Some(text));
        let completed = store.record(open.id()).await.unwrap().unwrap();
        assert_eq!(
            (completed.status(), completed.text()),
            (Some(Status::Success), Some(text))
        );
        assert_eq!((site.runs(label), completed.attempts()), (1, 1));
    }
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn of_the_server() {
    let site = Site::at(free_address()).noticing_deaths_in(15);
    let restart = || start_server(&site.address, &site.path("temporal.db"));
    let mut server = restart();
    let is_up = async || {
        site.ask_server(&["task-queue", "describe", "--task-queue", "any"])
            .await
            .contains("Pollers")
    };
    until("the server is up", is_up).await;
    let _worker = site.worker(&["--concurrency", "2"]).await;
    let session = site.caller().await.session();
    let (charge, rebuild) = start_both(&site, &session).await;
    let queued = start(&session, "charge", "queued").await;

    server.kill().await.unwrap();
    site.release("held-card");
    site.until_noted("finished", "held-card").await;
    let _server = restart();
    until("the server is back", is_up).await;
    site.release("held-index");

    assert_eq!(rebuild.wait().await.text(), "rebuilt held-index");
    assert_eq!(queued.wait().await.text(), "charged queued");
    // After an outage longer than the heartbeat timeout, the server takes no answer from the worker.
    let charged = charge.wait().await;
    if charged.text() != "charged held-card" {
        assert_unknown_effect(&charged);
    }
    assert_eq!([site.runs("held-card"), site.runs("queued")], [1, 1]);
    assert_eq!(session.call("add", r#"{"a": 1}"#).await.text(), "1");
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_worker_that_is_told_to_stop_finishes_what_it_can_and_hands_on_what_it_may() {
    let site = Site::new();
    site.configure("", "grace = '4s'\nconcurrency = 3");
    let mut first = site.worker(&[]).await;
    let session = site.caller().await.session();
    let (charge, rebuild) = start_both(&site, &session).await;
    let brief = start(&session, "charge", "held-brief").await;
    site.until_noted("began", "held-brief").await;
    terminate(&first).await;
    tokio::time::sleep(Duration::from_millis(300)).await;
    site.release("held-brief");
    assert_eq!(brief.wait().await.text(), "charged held-brief");
    assert!(first.wait().await.unwrap().success());
    assert_unknown_effect(&charge.wait().await);

    site.release("held-index");
    let _second = site.worker(&[]).await;
    assert_eq!(rebuild.wait().await.text(), "rebuilt held-index");
    assert_eq!([site.runs("held-card"), site.runs("held-index")], [1, 2]);
}
