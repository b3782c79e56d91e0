//! A task goes through the stages of any other call.

use std::collections::HashSet;

use serde_json::{Value, json};
use test_support::{assert_error, depot};
use toolwright::{
    Caller, Channel, Decision, ErrorKind, Origin, Outcome, Registry, Request, Status,
};
use toolwright_store::{Filter, Store};

use crate::site::{Site, labelled};

const CASES: [(&str, &str); 23] = [
    ("add", r#"{"a": 1, "b": 2}"#),
    ("functions.add", "{'a': '40', 'b': 2,}"),
    ("add", r#"{"a": 9223372036854775807, "b": 1}"#),
    ("add", r#"{"aa": 1}"#),
    ("ad", "{}"),
    ("weigh", ""),
    ("chart", "{}"),
    ("ledger", r#"{"a": 5}"#),
    ("introduce", "{}"),
    ("give", r#"{"kind": "nothing"}"#),
    ("give", r#"{"kind": "numbers"}"#),
    ("give", r#"{"kind": "panic"}"#),
    ("give", r#"{"kind": "other"}"#),
    ("give", r#"{"kind": "text", "bytes": 400000}"#),
    // Neither of these two fits in one of Temporal's payloads.
    ("give", r#"{"kind": "text", "bytes": 3000000}"#),
    ("give", r#"{"kind": "picture", "bytes": 3000000}"#),
    ("flaky", r#"{"failures": 2}"#),
    ("flaky", r#"{"failures": 3}"#),
    ("flaky", r#"{"failures": 3, "for_good": true}"#),
    ("stall", "{}"),
    ("relay", r#"{"tool": "add", "arguments": "{\"a\": 3}"}"#),
    ("invoices", r#"{"year": 2024}"#),
    ("invoices", r#"{"year": 1999}"#),
];

/// All that a host can see of a call, but for its ids and times.
async fn observe(tools: &Registry, store: &Store, (tool, arguments): (&str, &str)) -> Value {
    let session = tools.session_for(
        Caller::new("user-7")
            .with_role("accounts")
            .with_metadata("tenant", 42),
    );
    let outcome = session
        .send(Request::new(tool, arguments).with_origin(Origin::new(Channel::Chat)))
        .await;
    let record = store
        .record(outcome.record_id().unwrap())
        .await
        .unwrap()
        .unwrap();
    let nested = store
        .history(&Filter::new().parent(record.id()))
        .await
        .unwrap();
    json!({
        "outcome": [outcome.text(), outcome.status(), outcome.is_cut(), outcome.is_cached(), outcome.history_text()],
        "extras": [outcome.repairs(), format!("{:?}", outcome.parts()), outcome.notes().collect::<Vec<_>>()],
        "is_transient": outcome.error().map(|error| error.is_transient()),
        "record": [record.tool(), record.arguments(), record.text(), record.attempts(), record.status()],
        "nested": nested.records().iter().map(|record| [Some(record.caller_id()), record.text()]).collect::<Vec<_>>(),
    })
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn the_same_cases_give_the_same_outcomes_here_and_on_a_worker() {
    let site = Site::new();
    let worker = site.worker(&[]).await;
    let here = site.local().await.build().unwrap();
    let there = site.caller().await;
    let store = site.store().await;
    for case in CASES {
        let local = observe(&here, &store, case).await;
        let remote = observe(&there, &store, case).await;
        assert!(
            local == remote,
            "{case:?}:\n{:.2000}\n{:.2000}",
            local.to_string(),
            remote.to_string()
        );
    }
    // Retries and timeouts are applied once.
    for (label, runs) in [("flaky", 3 + 3 + 1), ("stall", 2)] {
        let by = |process| {
            site.journal("began", label)
                .into_iter()
                .filter(|id| *id == process)
                .count()
        };
        assert_eq!(
            (by(std::process::id()), by(worker.id().unwrap())),
            (runs, runs),
            "{label}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn calls_spread_over_three_workers_with_one_outcome_and_one_record_each() {
    let site = Site::new();
    let options = ["--concurrency", "4"];
    let workers = [
        site.worker(&options).await,
        site.worker(&options).await,
        site.worker(&options).await,
    ];
    let labels: Vec<_> = (0..200).map(|number| format!("order-{number}")).collect();
    let requests = labels
        .iter()
        .map(|label| Request::new("charge", labelled(label)));
    let outcomes = site.caller().await.session().send_all(requests).await;

    let page = site
        .store()
        .await
        .history(&Filter::new().limit(1000))
        .await
        .unwrap();
    assert_eq!((outcomes.len(), page.records().len()), (200, 200));
    for (label, outcome) in labels.iter().zip(&outcomes) {
        assert_eq!(
            (outcome.text(), site.runs(label)),
            (&*format!("charged {label}"), 1)
        );
        let record = page
            .records()
            .iter()
            .find(|record| Some(record.id()) == outcome.record_id())
            .unwrap();
        assert_eq!(
            (record.status(), record.text(), record.attempts()),
            (Some(Status::Success), Some(outcome.text()), 1)
        );
    }
    let busy: HashSet<_> = labels
        .iter()
        .flat_map(|label| site.journal("began", label))
        .collect();
    assert_eq!(
        busy,
        workers.iter().map(|worker| worker.id().unwrap()).collect()
    );
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_key_joins_the_first_run_or_gives_its_result() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let send = async |caller: &str, label: &str| {
        let request = Request::new("charge", labelled(label)).with_idempotency_key("order-7");
        site.caller()
            .await
            .session_for(Caller::new(caller))
            .send(request)
            .await
    };
    let second = async {
        site.until_noted("began", "held").await;
        let release = async {
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            site.release("held");
        };
        tokio::join!(send("clerk", "held"), release).0
    };
    let (first, second) = tokio::join!(send("clerk", "held"), second);
    let outcomes = [first, second, send("clerk", "held").await];
    assert_eq!(outcomes.each_ref().map(Outcome::text), ["charged held"; 3]);
    assert_eq!(
        (
            outcomes.each_ref().map(Outcome::is_cached),
            site.runs("held")
        ),
        ([false, true, true], 1)
    );

    assert_error(
        &send("clerk", "other").await,
        ErrorKind::InvalidArguments,
        &["used before with other arguments"],
    );
    assert_eq!(send("another", "other").await.text(), "charged other");
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn nothing_is_submitted_before_it_is_authorised_and_approved() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let tools = site.caller().await;
    let session = tools.session();
    assert_error(
        &session.call("ledger", r#"{"a": 1}"#).await,
        ErrorKind::UnknownTool,
        &[],
    );
    let waiting = session
        .start(Request::new("refund", r#"{"order": 7}"#))
        .await
        .unwrap_err();
    let id = waiting.approval_id().unwrap();
    tools
        .approvals()
        .decide(id, Decision::Approve)
        .await
        .unwrap();
    assert_eq!(session.resume(id).await.text(), "refunded 7");

    let count = [
        "workflow",
        "count",
        "--query",
        &format!("TaskQueue = '{}'", site.queue),
    ];
    crate::site::until("it is listed", async || {
        site.ask_server(&count).await.trim() != "Total: 0"
    })
    .await;
    assert_eq!(site.ask_server(&count).await.trim(), "Total: 1");
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_pinned_secret_reaches_the_tool_and_not_the_history() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let session = site.caller().await.session_for(Caller::new("user-7"));
    for year in [2024, 1999] {
        let task = session
            .start(Request::new("invoices", json!({"year": year})))
            .await
            .unwrap();
        let text = task.wait().await.into_text();
        assert!(
            text.contains(&format!("key=**** ({} bytes)", depot::SECRET.len())),
            "{text}"
        );

        let show = [
            "workflow",
            "show",
            "--detailed",
            "--workflow-id",
            &format!("toolwright-{}", task.id()),
        ];
        let history = site.ask_server(&show).await;
        assert!(
            history.contains("user-7") && history.contains("key=****"),
            "{history}"
        );
        assert!(!history.contains(depot::SECRET), "{history}");
    }
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_tool_names_its_queue_and_a_full_worker_runs_its_own_nested_tasks() {
    let site = Site::new();
    let _usual = site.worker(&["--concurrency", "1"]).await;
    let gpu = site.worker(&["--queue", "gpu"]).await;
    let tools = site.caller().await;
    let id = gpu.id().unwrap().to_string();
    assert_eq!(tools.call("render", "{}").await.text(), id);
    assert_eq!(
        tools
            .call("relay", json!({"tool": "render", "arguments": "{}"}))
            .await
            .text(),
        id
    );
    assert_eq!(
        tools
            .call("relay", json!({"tool": "add", "arguments": r#"{"a": 3}"#}))
            .await
            .text(),
        "3"
    );
}
