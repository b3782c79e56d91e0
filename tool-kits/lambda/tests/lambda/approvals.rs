//! A call inside code that needs approval.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::{Map, Value, json};
use test_support::{assert_error, assert_says};
use toolwright::{
    Caller, Decision, ErrorKind, KeyStore, Outcome, Policy, Registry, RegistryBuilder, Request,
    StoreFuture, Tool,
};

use crate::{arguments, builder, tool};

type Ledger = Arc<Mutex<Vec<String>>>;

/// `note` and `pay` write to the ledger, and `pay` needs approval. The lambda `settle` calls both.
async fn bank(settings: RegistryBuilder) -> (Registry, Ledger) {
    let ledger = Ledger::default();
    let writer = |name: &'static str| {
        let ledger = ledger.clone();
        Tool::from_fn(name, "", move |given: Map<String, Value>, _| {
            let mut ledger = ledger.lock().unwrap();
            ledger.push(format!("{name} {}", given["n"]));
            std::future::ready(Ok(ledger.len()))
        })
    };
    let lambdas = builder()
        .grant("run_python", ["*"])
        .grant("settle", ["note", "pay"])
        .start()
        .await
        .unwrap();
    let settle = tool(
        &lambdas,
        "settle",
        "def process(): return [tool.note(n=0), tool.pay(n=0)]",
    )
    .await;
    let tools = settings
        .tools([
            writer("note"),
            writer("pay").with_policy(Policy::new().needs_approval()),
            settle,
        ])
        .build()
        .unwrap();
    (tools.with_tool(lambdas.run_python(&tools)).unwrap(), ledger)
}

async fn decide(tools: &Registry, paused: &Outcome, decision: Decision) -> String {
    assert_error(paused, ErrorKind::ApprovalRequired, &["has paused"]);
    let id = paused.approval_id().unwrap();
    tools.approvals().decide(id, decision).await.unwrap();
    id.to_owned()
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn the_wait_for_an_approver_is_not_the_codes_time() {
    let time = Duration::from_secs(if crate::is_gvisor() { 10 } else { 3 });
    let slow = Registry::builder()
        .policy(Policy::new().timeout(time))
        .approver(move |_| async move {
            tokio::time::sleep(time).await;
            Decision::Approve
        });
    let (tools, _) = bank(slow).await;
    assert_eq!(
        tools
            .call("run_python", arguments("tool.pay(n=1)"))
            .await
            .text(),
        r#"{"value":1}"#
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_run_goes_on_from_each_pause_and_repeats_nothing() {
    let (tools, ledger) = bank(Registry::builder()).await;
    let session = tools.session_for(Caller::new("clerk"));
    let code = "import random
first = [tool.note.submit(n=len(word)) for word in {'a', 'bb', 'ccc'}]
file = artifacts.save('a.txt', 'a')
tool.note(n=random.randrange(10**9) // 10**9 + sum(call.result() for call in first), salt=random.random(), file=file)
paid = tool.settle()
try: tool.pay(n=2)
except tool.ToolError as error: paid.append(error.kind)
paid";
    let request = || Request::new("run_python", arguments(code)).with_idempotency_key("once");
    let paused = session.send(request()).await;
    assert_eq!(
        session.send(request()).await.approval_id(),
        paused.approval_id()
    );
    let id = decide(&tools, &paused, Decision::Approve).await;
    assert_error(
        &tools.session_for(Caller::new("other")).resume(&id).await,
        ErrorKind::Denied,
        &[],
    );

    let (first, second) = tokio::join!(session.resume(&id), session.resume(&id));
    let paused = if first.approval_id().is_some() {
        first
    } else {
        second
    };
    let id = decide(&tools, &paused, Decision::Deny("no".into())).await;
    assert_eq!(
        session.resume(&id).await.to_value(),
        json!({"value": [5, 6, "denied"]})
    );
    assert_eq!(
        session.send(request()).await.to_value(),
        json!({"value": [5, 6, "denied"]})
    );
    assert_eq!(ledger.lock().unwrap()[3..], ["note 6", "note 0", "pay 0"]);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_run_that_takes_another_path_is_stopped() {
    let (tools, ledger) = bank(Registry::builder()).await;
    let session = tools.session();
    let paused = session
        .call(
            "run_python",
            arguments("import time\ntool.note(n=1)\ntool.pay(n=time.time_ns())\ntool.note(n=2)"),
        )
        .await;
    let id = decide(&tools, &paused, Decision::Approve).await;
    let stopped = session.resume(&id).await;
    assert_error(
        &stopped,
        ErrorKind::Failed,
        &["another path", "call number 2 was `pay`"],
    );
    assert_says(stopped.text(), &["1 of `note`"]);
    assert_error(
        &session.resume(&id).await,
        ErrorKind::Failed,
        &["no longer paused"],
    );
    assert_eq!(*ledger.lock().unwrap(), ["note 1"]);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn an_approval_is_for_one_paused_run_alone() {
    let (tools, ledger) = bank(Registry::builder()).await;
    let session = tools.session();
    let first = session.call("run_python", arguments("tool.pay(n=1)")).await;
    let second = session
        .call("run_python", arguments("tool.pay(n=1); tool.note(n=2)"))
        .await;
    let approved = decide(&tools, &first, Decision::Approve).await;
    let denied = decide(&tools, &second, Decision::Deny("no".into())).await;
    assert_error(
        &session.call("pay", json!({"n": 1})).await,
        ErrorKind::ApprovalRequired,
        &[],
    );
    assert_error(
        &session.resume(&denied).await,
        ErrorKind::Failed,
        &["not approved"],
    );
    assert_eq!(session.resume(&approved).await.text(), r#"{"value":1}"#);
    assert_eq!(*ledger.lock().unwrap(), ["pay 1"]);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_second_identical_call_does_not_take_the_place_of_the_first_ones_pause() {
    let (tools, ledger) = bank(Registry::builder()).await;
    let (first, second) = tokio::join!(tools.call("settle", "{}"), tools.call("settle", "{}"));
    // Where a sandbox is slow to start, one call may begin after the other has paused. It is then that same call.
    if first.approval_id() == second.approval_id() {
        assert!(first.approval_id().is_some(), "{}", first.text());
        assert_eq!(ledger.lock().unwrap().len(), 1);
        return;
    }
    let refused = if first.approval_id().is_some() {
        second
    } else {
        first
    };
    assert_error(&refused, ErrorKind::Denied, &["has paused already"]);
    assert_says(refused.text(), &["1 of `note`"]);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_resumed_run_that_is_cut_off_says_what_it_did_and_does_not_start_again_unannounced() {
    let time = Duration::from_secs(if crate::is_gvisor() { 15 } else { 5 });
    let (tools, ledger) = bank(Registry::builder().policy(Policy::new().timeout(time))).await;
    let run = || {
        tools.call(
            "run_python",
            arguments("import time\ntool.note(n=1); tool.pay(n=1); time.sleep(600)"),
        )
    };
    decide(&tools, &run().await, Decision::Approve).await;
    let late = run().await;
    assert_error(&late, ErrorKind::Timeout, &[]);
    assert_says(late.text(), &["1 of `note`, 1 of `pay`"]);
    assert_error(&run().await, ErrorKind::Failed, &["had paused"]);
    assert_eq!(*ledger.lock().unwrap(), ["note 1", "pay 1"]);
}

/// Holds the sample, as the release that wrote it would have left it.
struct Stored(Value);

impl KeyStore for Stored {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<String>> {
        Box::pin(async move { Ok((self.0["key"] == key).then(|| self.0["value"].to_string())) })
    }

    fn set<'a>(
        &'a self,
        _: &'a str,
        _: &'a str,
        _: String,
        _: SystemTime,
    ) -> StoreFuture<'a, bool> {
        Box::pin(async { Ok(true) })
    }

    fn remove<'a>(&'a self, _: &'a str, _: &'a str) -> StoreFuture<'a, ()> {
        Box::pin(async { Ok(()) })
    }
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_run_that_was_paused_in_version_1_goes_on() {
    let sample =
        std::fs::read_to_string(test_support::frozen::sample("v1/paused-run.json")).unwrap();
    let settings = Registry::builder()
        .key_store(Stored(sample.parse().unwrap()))
        .approver(async |_| Decision::Approve);
    let (tools, ledger) = bank(settings).await;
    let code = "import random\nfirst = tool.note(n=random.random())\n[first, tool.pay(n=1)]";
    assert_eq!(
        tools.call("run_python", arguments(code)).await.to_value(),
        json!({"value": [1, 1]})
    );
    assert_eq!(*ledger.lock().unwrap(), ["pay 1"]);
}
