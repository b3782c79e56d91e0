//! Progress, cancellation, handles and conversations.

use std::time::Duration;

use serde_json::json;
use test_support::assert_error;
use test_support::mcp::{HANDSHAKE, Wire};
use toolwright::{Caller, Cancellation, ErrorKind, Event, Progress, Registry, Request, TaskState};
use toolwright_agent::Protocol;
use toolwright_store::Filter;

use crate::site::{Site, labelled, until};
use test_support::mock::{Mock, Said};

fn half_way() -> Progress {
    Progress::new(1).with_total(2).with_message("half way")
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn progress_comes_back_and_cancellation_reaches_the_tool() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let session = site.caller().await.session();
    let cancellation = Cancellation::new();
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let request = Request::new("rebuild", labelled("held"))
        .with_cancellation(cancellation.clone())
        .with_events(move |event| drop(sender.send(event)));
    let cancel = async {
        assert!(
            matches!(events.recv().await, Some(Event::Progress { progress, .. }) if progress == half_way())
        );
        cancellation.cancel();
    };
    assert_error(
        &tokio::join!(session.send(request), cancel).0,
        ErrorKind::Cancelled,
        &["was cancelled"],
    );
    site.until_noted("left", "held").await;

    let deadline = tokio::time::Instant::now() + Duration::from_secs(3);
    let late = session
        .send(Request::new("charge", labelled("held-late")).with_deadline(deadline))
        .await;
    assert_error(&late, ErrorKind::Timeout, &["deadline"]);
    until("it has stopped", async || {
        site.runs("held-late") == site.journal("left", "held-late").len()
    })
    .await;
    assert_eq!(
        (site.runs("held"), site.journal("finished", "held")),
        (1, vec![])
    );
}

/// `other` is where the handles are used.
async fn follow_handles(site: &Site, starter: Registry, other: Registry) {
    let starter = starter.session_for(Caller::new("clerk"));
    let session = other.session_for(Caller::new("clerk"));
    let start = async |label| {
        starter
            .start(Request::new("charge", labelled(label)))
            .await
            .unwrap()
            .id()
            .to_owned()
    };
    let kept = session.task(start("held-kept").await);
    let stopped = session.task(start("held-stopped").await);
    for task in [&kept, &stopped] {
        until("it reports", async || {
            task.state().await.unwrap() == TaskState::Running(Some(half_way()))
        })
        .await;
    }
    let stranger = other.session_for(Caller::new("stranger")).task(kept.id());
    assert!(
        stranger
            .cancel()
            .await
            .unwrap_err()
            .message()
            .contains("There is no task")
    );
    assert_error(
        &stranger.wait().await,
        ErrorKind::InvalidArguments,
        &["There is no task"],
    );

    stopped.cancel().await.unwrap();
    assert_error(&stopped.wait().await, ErrorKind::Cancelled, &[]);
    site.until_noted("left", "held-stopped").await;
    site.release("held-kept");
    assert_eq!(kept.wait().await.text(), "charged held-kept");
    kept.cancel().await.unwrap();
    assert_eq!(
        (kept.state().await.unwrap(), kept.wait().await.text()),
        (TaskState::Ended, "charged held-kept")
    );

    let page = site
        .store()
        .await
        .history(&Filter::new().caller("clerk"))
        .await
        .unwrap();
    let ends: Vec<_> = page
        .records()
        .iter()
        .map(|record| (record.status().is_some(), record.error_kind()))
        .collect();
    assert_eq!(ends, [(true, Some(ErrorKind::Cancelled)), (true, None)]);
    let refused = starter
        .start(Request::new("charge", "{}"))
        .await
        .unwrap_err();
    assert_error(&refused, ErrorKind::InvalidArguments, &["label"]);
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_handle_works_in_any_registry_of_the_server() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    follow_handles(&site, site.caller().await, site.caller().await).await;
}

#[tokio::test]
async fn without_an_executor_a_handle_works_in_its_own_registry() {
    let site = Site::at(String::new());
    let tools = site.local().await.build().unwrap();
    follow_handles(&site, tools.clone(), tools).await;
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_conversation_whose_process_was_killed_picks_its_tasks_up() {
    let site = Site::new();
    let calls =
        Said::call("a", "charge", &labelled("held")).and_call("b", "refund", r#"{"order":7}"#);
    let mock = Mock::new(Protocol::Chat).say(calls).say("It is done.");
    site.configure(
        &format!(
            "model = 'openai-chat:small'\n[agent]\nbase_url = '{}'",
            mock.listen().await
        ),
        "",
    );
    let _worker = site.worker(&[]).await;
    let store = site.store().await;
    let mut agent = site
        .depot(&["agent", "Go.", "--yes", "--conversation", "talk.json"])
        .spawn()
        .unwrap();
    site.until_noted("began", "held").await;
    let refunds = Filter::new()
        .tool("refund")
        .status(toolwright::Status::Success);
    until("it is refunded", async || {
        !store.history(&refunds).await.unwrap().records().is_empty()
    })
    .await;
    agent.kill().await.unwrap();
    site.release("held");

    // Nobody is asked to approve the refund a second time.
    let printed = site.run(&["agent", "--conversation", "talk.json"]).await;
    assert!(
        printed.starts_with("It is done.") && !printed.contains("[exit"),
        "{printed}"
    );
    let messages = mock.last_body()["messages"].clone();
    assert_eq!(
        [&messages[2]["content"], &messages[3]["content"]],
        ["charged held", "refunded 7"]
    );
    assert_eq!(site.runs("held"), 1);
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn one_who_joins_a_task_and_gives_up_does_not_cancel_it() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let clerk = async || site.caller().await.session_for(Caller::new("clerk"));
    let request = || Request::new("charge", labelled("held")).with_idempotency_key("k");
    let first = clerk().await;
    let join = async {
        site.until_noted("began", "held").await;
        let deadline = tokio::time::Instant::now() + Duration::from_secs(3);
        assert_error(
            &clerk().await.send(request().with_deadline(deadline)).await,
            ErrorKind::Timeout,
            &["goes on"],
        );
        // Past the heartbeat that would bring a cancellation.
        tokio::time::sleep(Duration::from_secs(6)).await;
        site.release("held");
    };
    assert_eq!(
        tokio::join!(first.send(request()), join).0.text(),
        "charged held"
    );
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn cancelling_over_mcp_stops_the_task_and_closes_its_record() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let mut wire = Wire::to(toolwright_mcp::Server::new(site.caller().await), HANDSHAKE).await;
    let id = wire
        .send(
            "tools/call",
            json!({"name": "charge", "arguments": {"label": "held"}}),
        )
        .await;
    site.until_noted("began", "held").await;
    wire.notify("notifications/cancelled", json!({"requestId": id}))
        .await;
    site.until_noted("left", "held").await;
    let store = site.store().await;
    let cancelled = Filter::new().error_kind(ErrorKind::Cancelled);
    until("its record is closed", async || {
        store.history(&cancelled).await.unwrap().records().len() == 1
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn an_mcp_task_outlives_its_server_and_is_polled_and_cancelled_through_another() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let connect = async || {
        Wire::to(
            toolwright_mcp::Server::new(site.caller().await),
            test_support::mcp::STATELESS,
        )
        .await
        .with_tasks()
    };
    let mut starter = connect().await;
    let mut tasks = Vec::new();
    for label in ["quick", "held"] {
        let created = starter.call("charge", json!({"label": label})).await["result"].take();
        assert_eq!(created["resultType"], "task");
        tasks.push(json!({"taskId": created["taskId"]}));
    }
    drop(starter);
    site.until_noted("began", "held").await;
    let mut other = connect().await;
    other.ask("tasks/cancel", tasks[1].clone()).await;
    for (task, status) in tasks.iter().zip(["completed", "cancelled"]) {
        until(status, async || {
            other.ask("tasks/get", task.clone()).await["result"]["status"] == status
        })
        .await;
    }
    assert_eq!(
        other.ask("tasks/get", tasks[0].clone()).await["result"]["result"]["isError"],
        false
    );
}
