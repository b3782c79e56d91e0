//! What is stored comes back.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use test_support::assert_error;
use toolwright::testing::Fixture;
use toolwright::{
    AuditSink, Call, Caller, Decision, ErrorKind, Policy, Registry, Request, Status, Tool,
};
use toolwright_store::{Filter, Store};

use crate::database::{Database, history};

pub(crate) fn echo() -> Tool {
    Tool::from_fn("echo", "Echo.", |arguments: Value, _| async {
        Ok(arguments)
    })
}

pub(crate) async fn a_record_comes_back_whole_and_is_there_before_its_tool_runs(
    database: Database,
) {
    let store = database.open().await;
    let run = Fixture::new(echo()).call("{'a': 1.10,}").await;
    store.end(run.records()[0].clone()).await.unwrap();
    assert_eq!(
        store
            .record(run.outcome().record_id().unwrap())
            .await
            .unwrap()
            .as_ref(),
        run.records().first()
    );

    let other = database.open().await;
    let look = Tool::from_fn(
        "look",
        "Find its own record.",
        move |_: Value, call: Call| {
            let other = other.clone();
            async move {
                Ok(history(&other, Filter::new().status(None))
                    .await
                    .iter()
                    .map(|record| record.id() == call.id())
                    .collect::<Vec<_>>())
            }
        },
    );
    assert_eq!(
        store
            .attach(Registry::builder().tool(look))
            .build()
            .unwrap()
            .call("look", "{}")
            .await
            .text(),
        "[true]"
    );
    assert!(history(&store, Filter::new().status(None)).await.is_empty());
}

pub(crate) async fn history_is_filtered_paged_and_pruned(database: Database) {
    let store = database.open().await;
    let relay = Tool::from_fn(
        "relay",
        "Call on.",
        |arguments: Value, call: Call| async move { call.call("echo", arguments).await.into_result() },
    );
    let tools = store
        .attach(Registry::builder().tools([echo(), relay]))
        .build()
        .unwrap();
    let [first, later, other] = ["u1", "u1", "u2"].map(|id| tools.session_for(Caller::new(id)));
    let mut relayed = String::new();
    for (number, (session, tool)) in [
        (&first, "echo"),
        (&other, "echo"),
        (&later, "ecko"),
        (&first, "relay"),
        (&later, "echo"),
    ]
    .into_iter()
    .enumerate()
    {
        let outcome = session.call(tool, json!({"n": number})).await;
        if tool == "relay" {
            relayed = outcome.record_id().unwrap().to_owned();
        }
    }
    let listed = async |filter: Filter| {
        let records = history(&store, filter.limit(2)).await;
        records
            .iter()
            .map(|record| format!("{}{}", record.tool(), &record.arguments().unwrap()[5..6]))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let middle = store.record(&relayed).await.unwrap().unwrap().started_at();
    assert_eq!(
        listed(Filter::new()).await,
        "echo4 echo3 relay3 ecko2 echo1 echo0"
    );
    assert_eq!(
        listed(Filter::new().caller("u1").tool("echo")).await,
        "echo4 echo3 echo0"
    );
    assert_eq!(
        listed(Filter::new().session(later.id()).status(Status::Success)).await,
        "echo4"
    );
    assert_eq!(
        listed(Filter::new().error_kind(ErrorKind::UnknownTool)).await,
        "ecko2"
    );
    assert_eq!(listed(Filter::new().parent(&relayed)).await, "echo3");
    assert_eq!(
        listed(Filter::new().before(middle)).await,
        "ecko2 echo1 echo0"
    );
    assert_eq!(
        listed(Filter::new().since(middle)).await,
        "echo4 echo3 relay3"
    );
    assert_eq!(
        listed(Filter::new().top_level()).await,
        "echo4 relay3 ecko2 echo1 echo0"
    );
    let tallies = store.tally(&Filter::new().caller("u1")).await.unwrap();
    let counts: Vec<_> = tallies
        .iter()
        .map(|tally| (tally.tool(), tally.calls(), tally.errors()))
        .collect();
    assert_eq!(counts, [("echo", 3, 0), ("ecko", 1, 1), ("relay", 1, 0)]);
    assert!(
        store
            .history(&Filter::new().cursor("1; --"))
            .await
            .unwrap_err()
            .to_string()
            .contains("not a cursor")
    );

    assert_eq!(store.prune_history(middle).await.unwrap(), 3);
    assert_eq!(listed(Filter::new()).await, "echo4 echo3 relay3");
}

pub(crate) async fn any_text_stays_text(database: Database) {
    let store = database.open().await;
    let tools = store
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    let long: String = (0..5000).map(|number| format!("{number:x}")).collect();
    for text in [
        "'); DROP TABLE toolwright_records; -- $1 ?",
        "a\0b",
        "a\0c",
        "😀\\",
        &long,
    ] {
        let session = tools.session_for(Caller::new(text));
        let outcome = session.call(text, text).await;
        assert!(outcome.audit_error().is_none(), "{outcome:?}");
        let [record] = &history(&store, Filter::new().caller(text)).await[..] else {
            panic!("not one record for {text:?}")
        };
        assert_eq!(
            (record.caller_id(), record.arguments(), record.text()),
            (text, Some(text), Some(outcome.text()))
        );
        assert_eq!(
            session.artifacts().read(text).await.unwrap_err().kind(),
            ErrorKind::InvalidArguments
        );
    }
}

pub(crate) async fn artifacts_outlive_the_store_and_stay_their_callers(database: Database) {
    let files = |store: &Store, id| {
        store
            .attach(Registry::builder())
            .build()
            .unwrap()
            .session_for(Caller::new(id))
            .artifacts()
    };
    let bytes: Vec<u8> = (0..=255).cycle().take(3 << 20).collect();
    let first = files(&database.open().await, "u1");
    let large = first
        .save("a.bin", "application/octet-stream", bytes.clone())
        .await
        .unwrap();
    let empty = first.save("b.txt", "text/plain", "").await.unwrap();
    drop(first);

    let store = database.open().await;
    let own = files(&store, "u1");
    let other = files(&store, "u2");
    assert!(own.read(large.id()).await.unwrap() == (large.clone(), bytes));
    assert_eq!(own.read(empty.id()).await.unwrap().1, b"");
    assert!(
        other.read(large.id()).await.is_err()
            && !other.remove(large.id()).await.unwrap()
            && other.list().await.unwrap().is_empty()
    );
    assert_eq!(own.list().await.unwrap(), [large, empty.clone()]);
    assert_eq!(store.prune_artifacts(empty.created_at()).await.unwrap(), 1);
    assert!(own.remove(empty.id()).await.unwrap());
    assert_eq!(store.prune_artifacts(SystemTime::now()).await.unwrap(), 0);
}

pub(crate) async fn an_approval_is_used_once_among_several_stores(database: Database) {
    let open = async |lifetime| {
        let builder = Registry::builder()
            .tool(echo())
            .policy(Policy::new().needs_approval())
            .approval_lifetime(lifetime);
        database
            .open()
            .await
            .attach(builder)
            .build()
            .unwrap()
            .session_for(Caller::new("u1"))
    };
    let first = open(Duration::MAX).await;
    let second = open(Duration::MAX).await;
    let id = first
        .call("echo", r#"{"a": 1}"#)
        .await
        .approval_id()
        .unwrap()
        .to_owned();
    let approvals = second.registry().approvals();
    assert_eq!(second.resume(&id).await.approval_id(), Some(&*id));
    assert_eq!(
        approvals
            .pending()
            .await
            .unwrap()
            .iter()
            .map(|approval| approval.id())
            .collect::<Vec<_>>(),
        [&id]
    );
    approvals.decide(&id, Decision::Approve).await.unwrap();
    assert!(
        approvals.decide(&id, Decision::Approve).await.is_err()
            && approvals.pending().await.unwrap().is_empty()
    );
    assert_eq!(
        approvals.get(&id).await.unwrap().unwrap().decision(),
        Some(&Decision::Approve)
    );

    let requests = || vec![Request::new("echo", r#"{"a": 1}"#); 8];
    let (here, there) = tokio::join!(first.send_all(requests()), second.send_all(requests()));
    let (ran, waiting): (Vec<_>, Vec<_>) = here
        .iter()
        .chain(&there)
        .partition(|outcome| !outcome.is_error());
    assert_eq!(ran.len(), 1);
    waiting
        .iter()
        .for_each(|outcome| assert_error(outcome, ErrorKind::ApprovalRequired, &[]));

    let expired = open(Duration::ZERO).await.call("echo", "{}").await;
    assert!(
        approvals
            .decide(expired.approval_id().unwrap(), Decision::Approve)
            .await
            .is_err()
    );
}
