//! Two servers on one store. `tests/mcp-clients/test_replicas.py` has real processes behind a proxy.

use std::time::Duration;

use serde_json::{Value, json};
use test_support::mcp::*;
use toolwright::Caller;
use toolwright_mcp::Server;
use toolwright_store::Store;

use crate::asking::{Ledger, again, pay, payee, yes};
use crate::http::start;
use crate::visitor::Visitor;

async fn replicas(ledger: &Ledger) -> [String; 2] {
    let mut urls = Vec::new();
    for _ in 0..2 {
        let store = Store::open(ledger.path("store.db").to_str().unwrap())
            .await
            .unwrap();
        let server = Server::new(store.attach(ledger.tools().to_builder()).build().unwrap())
            .with_token("a", Caller::new("a"))
            .with_token("b", Caller::new("b"))
            .with_task_after(Duration::from_millis(200));
        urls.push(start(server).await);
    }
    urls.try_into().unwrap()
}

async fn until(client: &Visitor, task: &Value, status: &str) -> Value {
    for _ in 0..600 {
        let state = client.with_tasks("tasks/get", task.clone()).await;
        if state["status"] == status {
            return state;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("the task is never {status}");
}

#[tokio::test]
async fn a_session_is_answered_by_either_and_its_context_is_never_stale() {
    let ledger = Ledger::new();
    let [first_url, second_url] = replicas(&ledger).await;
    let first = Visitor::new(&first_url, "a").shake_hands().await;
    let second = first.at(&second_url);
    assert_eq!(text(&second.call("add", json!({"a": 1})).await), "1");
    assert_eq!(
        Visitor {
            token: "b".into(),
            ..second.clone()
        }
        .status(|post| post)
        .await,
        404
    );

    for (holder, other, note) in [(&first, &second, "old"), (&second, &first, "new")] {
        holder
            .call("functions.remember", json!({"text": note}))
            .await;
        assert!(text(&other.call("recall", json!({})).await).contains("context cannot travel"));
        assert_eq!(text(&holder.call("recall", json!({})).await), note);
    }
    let asking = first.asking("tools/call", pay()).send().await.unwrap();
    let ending = second
        .client
        .delete(&second_url)
        .bearer_auth("a")
        .header("mcp-session-id", first.session.clone().unwrap());
    assert_eq!(ending.send().await.unwrap().status(), 204);
    assert!(!asking.text().await.unwrap().contains("result"));
    assert_eq!(first.status(|post| post).await, 404);
}

#[tokio::test]
async fn an_answer_or_a_cancellation_reaches_its_call_from_the_other() {
    let ledger = Ledger::new();
    let [first_url, second_url] = replicas(&ledger).await;
    let first = Visitor::new(&first_url, "a");
    let second = first.at(&second_url);
    let approval = second.ask("tools/call", pay()).await;
    let question = first
        .ask("tools/call", again(&pay(), &approval, yes()))
        .await;
    for client in [&second, &first] {
        assert_eq!(
            text(
                &client
                    .ask("tools/call", again(&pay(), &question, payee()))
                    .await
            ),
            "paid 7 to the baker"
        );
    }
    assert_eq!(ledger.text(), "reserved 7\npaid 7 to the baker\n");

    let first = first.shake_hands().await;
    let asking = first.asking("tools/call", pay()).send().await.unwrap();
    let cancellation =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    first
        .at(&second_url)
        .post(&cancellation)
        .send()
        .await
        .unwrap();
    assert!(!asking.text().await.unwrap().contains("result"));
}

#[tokio::test]
async fn a_long_call_is_a_task_that_either_polls_and_cancels() {
    let ledger = Ledger::new();
    let [first_url, second_url] = replicas(&ledger).await;
    let first = Visitor::new(&first_url, "a");
    let second = first.at(&second_url);
    let start_sleeping = async |seconds| {
        let created = first
            .with_tasks(
                "tools/call",
                json!({"name": "sleep", "arguments": {"seconds": seconds}}),
            )
            .await;
        assert_eq!(created["resultType"], "task");
        json!({"taskId": created["taskId"]})
    };
    let short = start_sleeping(2).await;
    let long = start_sleeping(600).await;
    assert!(
        until(&second, &long, "working").await["statusMessage"]
            .as_str()
            .unwrap()
            .contains("of 600: asleep")
    );
    for method in ["tasks/get", "tasks/cancel", "tasks/update"] {
        assert_eq!(
            Visitor::new(&first_url, "b")
                .with_tasks(method, long.clone())
                .await["code"],
            -32602
        );
    }
    second.with_tasks("tasks/cancel", long.clone()).await;
    until(&first, &long, "cancelled").await;
    assert_eq!(
        until(&second, &short, "completed").await["result"]["content"][0]["text"],
        "awake"
    );
    assert_eq!(text(&first.call("sleepers", json!({})).await), "0");
}

#[tokio::test]
async fn subscriptions_made_at_once_through_one_are_all_told_by_the_other() {
    let ledger = Ledger::new();
    let page = toolwright::Tool::from_fn("page", "A page.", |_: Value, _| async { Ok("text") })
        .with_input_schema(json!({"type": "object", "properties": {"name": {}}}))
        .into_resource("wiki://{name}");
    let store = Store::open(ledger.path("store.db").to_str().unwrap())
        .await
        .unwrap();
    let tools = store
        .attach(toolwright::Registry::builder().tool(page))
        .build()
        .unwrap();
    let telling = Server::new(tools.clone());
    let client = Visitor::new(&start(Server::new(tools)).await, "")
        .shake_hands()
        .await;
    let uris: Vec<_> = (0..20).map(|number| format!("wiki://{number}")).collect();
    futures_util::future::join_all(
        uris.iter()
            .map(|uri| client.ask("resources/subscribe", json!({"uri": uri}))),
    )
    .await;
    let stream = client
        .client
        .get(start(telling.clone()).await)
        .header("mcp-session-id", client.session.unwrap());
    let mut stream = stream.send().await.unwrap();
    for uri in uris {
        telling.resource_changed(&uri);
        while !String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap()).contains(&uri) {}
    }
}
