//! What the processes of one store share: keys, rates and history.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use test_support::assert_error;
use tokio::task::JoinSet;
use toolwright::{Caller, Decision, ErrorKind, Policy, Registry, Request, Tool};
use toolwright_store::{Filter, Store};

use crate::database::{Database, history};
use crate::keeping::echo;

fn counting(name: &str, runs: &Arc<AtomicU32>) -> Tool {
    let runs = runs.clone();
    Tool::from_blocking_fn(name, "Count.", move |_: Value, _| {
        Ok(runs.fetch_add(1, SeqCst) + 1)
    })
}

fn keyed(tool: &str) -> Request {
    Request::new(tool, "{}").with_idempotency_key("k")
}

/// With connections of its own, as another process has.
async fn replica(database: &Database, tools: impl IntoIterator<Item = Tool>) -> Registry {
    database
        .open()
        .await
        .attach(Registry::builder().tools(tools))
        .build()
        .unwrap()
}

pub(crate) async fn a_key_holds_in_another_registry(database: Database) {
    let runs = Arc::default();
    let clerk = async || {
        replica(&database, [counting("charge", &runs)])
            .await
            .session_for(Caller::new("clerk"))
    };
    let first = clerk().await;
    let second = clerk().await;
    let (one, other) = tokio::join!(first.send(keyed("charge")), second.send(keyed("charge")));
    assert_eq!((one.text(), other.text()), ("1", "1"));

    let restarted = clerk().await;
    let changed = Request::new("charge", json!({"cents": 2})).with_idempotency_key("k");
    assert_error(
        &restarted.send(changed).await,
        ErrorKind::InvalidArguments,
        &["other arguments"],
    );
    let repeat = restarted.send(keyed("charge")).await;
    assert_eq!(
        (repeat.text(), repeat.is_cached(), runs.load(SeqCst)),
        ("1", true, 1)
    );
}

/// In a child: starts two keyed calls that never end.
pub(crate) async fn hang(store: &Store) {
    let hanging = |name| {
        Tool::from_fn(name, "Hang.", async |_: Value, _| {
            println!("started");
            std::future::pending::<()>().await;
            Ok(())
        })
    };
    let tools = Registry::builder().tools([hanging("charge"), hanging("rebuild")]);
    let session = store
        .attach(tools)
        .build()
        .unwrap()
        .session_for(Caller::new("clerk"));
    let _ = tokio::join!(
        session.send(keyed("charge")),
        session.send(keyed("rebuild"))
    );
}

pub(crate) async fn after_a_kill_only_an_idempotent_tool_runs_again(database: Database) {
    let mut child = crate::child::command("hang", &database.location)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(
        lines
            .map(Result::unwrap)
            .filter(|line| line.ends_with("started"))
            .take(2)
            .count(),
        2
    );
    child.kill().unwrap();
    child.wait().unwrap();

    let runs = Arc::default();
    let tools = replica(
        &database,
        [
            counting("charge", &runs),
            counting("rebuild", &runs).idempotent(),
        ],
    )
    .await;
    let session = tools.session_for(Caller::new("clerk"));
    assert_error(
        &session.send(keyed("charge")).await,
        ErrorKind::Failed,
        &["has died", "effect is unknown"],
    );
    assert_eq!(session.send(keyed("rebuild")).await.text(), "1");
}

pub(crate) async fn a_rate_is_shared_exactly(database: Database) {
    let hour = Duration::from_secs(3600);
    let runs = Arc::default();
    let limited =
        counting("hi", &runs).with_policy(Policy::new().rate_per_caller(5, hour).rate(8, hour));
    let replicas = [
        replica(&database, [limited.clone()]).await,
        replica(&database, [limited]).await,
    ];
    for (caller, total) in [("first", 5), ("second", 8)] {
        let mut calls = JoinSet::new();
        for tools in replicas.iter().cycle().take(20) {
            let session = tools.session_for(Caller::new(caller));
            calls.spawn(async move { session.call("hi", "{}").await });
        }
        let outcomes = calls.join_all().await;
        assert_eq!(runs.load(SeqCst), total);
        for denied in outcomes.iter().filter(|outcome| outcome.is_error()) {
            assert_error(denied, ErrorKind::Denied, &["used up"]);
            assert!(
                denied.to_value()["metadata"]["retry_after_seconds"]
                    .as_u64()
                    .unwrap()
                    > 3000
            );
        }
    }

    let period = Duration::from_millis(50);
    let tools = replica(
        &database,
        [echo().with_policy(Policy::new().rate(1, period))],
    )
    .await;
    for _ in 0..3 {
        assert!(!tools.call("echo", "{}").await.is_error());
        tokio::time::sleep(2 * period).await;
    }
}

pub(crate) async fn history_goes_by_tenant_and_tells_waiting_from_running(database: Database) {
    let store = database.open().await;
    let reader = store.clone();
    let approver = move |_| {
        let store = reader.clone();
        async move {
            let unfinished = history(&store, Filter::new().status(None)).await;
            assert!(matches!(&unfinished[..], [record] if record.is_waiting_for_approval()));
            Decision::Approve.by("supervisor")
        }
    };
    let tools = Registry::builder()
        .tool(echo().with_policy(Policy::new().needs_approval()))
        .approver(approver);
    let tools = store.attach(tools).build().unwrap();
    let plain = Caller::new("user-7");
    for caller in [
        plain.clone().with_tenant("north"),
        plain.clone().with_tenant("south"),
        plain,
    ] {
        assert!(
            !tools
                .session_for(caller.clone())
                .call("echo", "{}")
                .await
                .is_error()
        );
        let [record] = &history(&store, Filter::new().of(&caller)).await[..] else {
            panic!()
        };
        assert_eq!(
            (record.tenant(), record.decision().unwrap().decided_by()),
            (caller.tenant(), Some("supervisor"))
        );
    }
    let by_id = Filter::new().caller("user-7");
    for (filter, count) in [
        (by_id.clone(), 1),
        (by_id.clone().tenant("north"), 1),
        (by_id.any_tenant(), 3),
    ] {
        assert_eq!(history(&store, filter).await.len(), count);
    }
}
