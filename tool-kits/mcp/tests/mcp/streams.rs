//! The server, over lines.

use std::time::Duration;

use serde_json::{Value, json};
use test_support::desk;
use toolwright::{Decision, ErrorKind, Limits, Registry, Tool};
use toolwright_mcp::Server;
use toolwright_store::{Filter, Store};

use test_support::mcp::*;

#[tokio::test]
async fn every_revision_lists_and_calls() {
    for version in [
        "2024-11-05",
        "2025-03-26",
        "2025-06-18",
        HANDSHAKE,
        STATELESS,
    ] {
        let mut wire = Wire::to(Server::new(desk::registry()), version).await;
        let mut listed = wire.ask("tools/list", json!({})).await["result"]["tools"].take();
        let mut declared = toolwright::Dialect::Mcp
            .declare(desk::registry().session().tools())
            .to_value();
        for tools in [&mut listed, &mut declared]
            .into_iter()
            .filter(|_| version == STATELESS)
        {
            // These two take a handle too.
            tools
                .as_array_mut()
                .unwrap()
                .retain(|tool| tool["name"] != "remember" && tool["name"] != "recall");
        }
        assert_eq!(listed, declared);
        assert_eq!(
            text(&wire.call("add", json!({"a": "2", "b": 3})).await),
            "5"
        );
        assert_eq!(text(&wire.call("whoami", json!({})).await), "local by Mcp");
        assert_eq!(
            wire.call("weigh", json!({})).await["result"]["structuredContent"],
            json!({"grams": 250})
        );
    }
}

#[tokio::test]
async fn bad_arguments_and_failures_are_results_that_the_model_reads() {
    let mut wire = Wire::to(Server::new(desk::registry()), HANDSHAKE).await;
    for (arguments, says) in [
        (json!({}), "`a`: missing"),
        (json!({"a": i64::MAX, "b": 1}), "the sum is too large"),
    ] {
        let reply = wire.call("add", arguments).await;
        assert!(
            reply["result"]["isError"] == true && text(&reply).contains(says),
            "{reply}"
        );
    }
    let hidden = wire.call("ledger", json!({"a": 1})).await;
    assert!(
        hidden["error"]["code"] == -32602 && hidden.to_string().contains("no tool named"),
        "{hidden}"
    );
}

#[tokio::test]
async fn parts_say_whom_they_are_for() {
    let content = Wire::to(Server::new(desk::registry()), STATELESS)
        .await
        .call("chart", json!({}))
        .await["result"]["content"]
        .take();
    let for_both = json!({"audience": ["user", "assistant"]});
    let table = "| drink | cups |\n| --- | --- |\n| tea \\| green | 12 |\n| coffee | 7 |";
    let file = json!({"uri": "toolwright://files/..%2Fsales%201.csv", "mimeType": "text/csv", "text": "tea,12"});
    let want = json!([
        {"type": "text", "text": "Tea leads."},
        {"type": "text", "text": table, "annotations": {"audience": ["user"]}},
        {"type": "image", "data": "cGljdHVyZQ==", "mimeType": "image/png", "annotations": for_both},
        {"type": "audio", "data": "c291bmQ=", "mimeType": "audio/wav", "annotations": {"audience": ["assistant"]}},
        {"type": "resource", "resource": file, "annotations": for_both},
        {"type": "resource_link", "uri": "https://example.com/sales", "name": "Source", "annotations": for_both},
    ]);
    assert_eq!(content, want);
}

#[tokio::test]
async fn a_callers_artifacts_are_their_resources_and_nobody_elses() {
    let tools = desk::registry();
    tools
        .session_for(toolwright::Caller::local())
        .artifacts()
        .save("a.txt", "text/plain", "tea")
        .await
        .unwrap();
    let mut owner = Wire::to(Server::new(tools.clone()), HANDSHAKE).await;
    let mut other = Wire::to(
        Server::new(tools).with_caller(toolwright::Caller::new("other")),
        HANDSHAKE,
    )
    .await;
    let read = json!({"uri": owner.ask("resources/list", json!({})).await["result"]["resources"][0]["uri"]});
    assert_eq!(
        owner.ask("resources/read", read.clone()).await["result"]["contents"][0]["text"],
        "tea"
    );
    assert_eq!(
        other.ask("resources/list", json!({})).await["result"]["resources"],
        json!([])
    );
    assert_eq!(
        other.ask("resources/read", read).await["error"]["code"],
        -32002
    );
}

#[tokio::test]
async fn structured_content_always_fits_the_listed_schema() {
    let echo = Tool::from_fn("echo", "Echo.", |arguments: Value, _| async move {
        Ok(arguments["text"].clone())
    });
    let tools = Registry::builder().tool(echo.with_output_schema(json!({"type": "string"})));
    let server = Server::new(
        tools
            .limits(Limits::default().with_result_bytes(200))
            .build()
            .unwrap(),
    );
    let mut old = Wire::to(server.clone(), HANDSHAKE).await;
    let mut new = Wire::to(server, STATELESS).await;
    assert_eq!(
        old.ask("tools/list", json!({})).await["result"]["tools"][0].get("outputSchema"),
        None
    );
    assert_eq!(
        old.call("echo", json!({"text": "hi"})).await["result"],
        json!({"content": [{"type": "text", "text": "hi"}], "isError": false})
    );
    assert_eq!(
        new.call("echo", json!({"text": "hi"})).await["result"]["structuredContent"],
        "hi"
    );
    let cut = new.call("echo", json!({"text": "x".repeat(300)})).await;
    assert_eq!(
        (
            &cut["result"]["isError"],
            cut["result"].get("structuredContent")
        ),
        (&json!(true), None)
    );
}

#[tokio::test(start_paused = true)]
async fn progress_comes_in_order_before_the_result() {
    let mut wire = Wire::to(Server::new(desk::registry()), HANDSHAKE).await;
    wire.send(
        "tools/call",
        json!({"name": "sleep", "arguments": {"seconds": 3}, "_meta": {"progressToken": "p"}}),
    )
    .await;
    for done in [0.0, 1.0, 2.0] {
        assert_eq!(
            wire.read().await["params"],
            json!({"progressToken": "p", "progress": done, "total": 3.0, "message": "asleep"})
        );
    }
    assert_eq!(text(&wire.read().await), "awake");
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_is_dropped_gets_no_reply_and_the_server_goes_on() {
    for version in [HANDSHAKE, STATELESS] {
        let mut wire = Wire::to(Server::new(desk::registry()), version).await;
        let id = wire
            .send(
                "tools/call",
                json!({"name": "sleep", "arguments": {"seconds": 30}}),
            )
            .await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(text(&wire.call("sleepers", json!({})).await), "1");
        for _ in 0..2 {
            wire.notify("notifications/cancelled", json!({"requestId": id}))
                .await;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(text(&wire.call("sleepers", json!({})).await), "0");
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_eq!(text(&wire.call("add", json!({"a": 1})).await), "1");
    }
}

#[tokio::test]
async fn a_cancelled_call_is_recorded_so() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("store.db").to_str().unwrap())
        .await
        .unwrap();
    let mut wire = Wire::to(
        Server::new(store.attach(desk::registry().to_builder()).build().unwrap()),
        HANDSHAKE,
    )
    .await;
    let id = wire
        .send(
            "tools/call",
            json!({"name": "sleep", "arguments": {"seconds": 300}, "_meta": {"progressToken": 1}}),
        )
        .await;
    wire.read().await;
    wire.notify("notifications/cancelled", json!({"requestId": id}))
        .await;
    let cancelled = async {
        while store
            .history(&Filter::new().error_kind(ErrorKind::Cancelled))
            .await
            .unwrap()
            .records()
            .is_empty()
        {}
    };
    assert!(
        tokio::time::timeout(Duration::from_secs(30), cancelled)
            .await
            .is_ok()
    );
}

#[tokio::test(start_paused = true)]
async fn replacing_the_registry_tells_the_client_and_keeps_its_context() {
    for version in [HANDSHAKE, STATELESS] {
        let server = Server::new(desk::registry());
        let mut wire = Wire::to(server.clone(), version).await;
        let remembered = wire.call("remember", json!({"text": "tea"})).await;
        if version == STATELESS {
            wire.send(
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true}}),
            )
            .await;
            assert_eq!(
                wire.read().await["method"],
                "notifications/subscriptions/acknowledged"
            );
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        server.replace_registry(server.registry().without_tool("add"));
        assert_eq!(
            wire.read().await["method"],
            "notifications/tools/list_changed"
        );
        assert_eq!(
            wire.call("add", json!({"a": 1})).await["error"]["code"],
            -32602
        );
        assert_eq!(
            text(&wire.call("recall", context_of(&remembered)).await),
            "tea"
        );
    }
}

#[tokio::test]
async fn an_answer_approves_only_the_call_that_was_asked_about() {
    let tools = desk::registry();
    let mut wire = Wire::to(Server::new(tools.clone()), STATELESS).await;
    let mut other = Wire::to(
        Server::new(tools).with_caller(toolwright::Caller::new("other")),
        STATELESS,
    )
    .await;
    let asked = wire.call("refund", json!({"order": 7})).await["result"].take();
    let again = |order| json!({"name": "refund", "arguments": {"order": order}, "requestState": asked["requestState"], "inputResponses": {"approval": {"action": "accept", "content": {"approve": true}}}});
    assert!(text(&other.ask("tools/call", again(7)).await).contains("Nothing was run"));
    assert_eq!(
        wire.call("refund", json!({"order": 7})).await["result"],
        asked
    );
    assert_eq!(
        wire.ask("tools/call", again(8)).await["error"]["code"],
        -32602
    );
    assert_eq!(
        wire.call("refund", json!({"order": 7})).await["result"],
        asked
    );
    assert_eq!(text(&wire.ask("tools/call", again(7)).await), "refunded 7");
    assert!(text(&wire.ask("tools/call", again(7)).await).contains("has run already"));
}

#[tokio::test]
async fn a_registrys_own_approver_is_not_overruled_by_the_client() {
    let tools = desk::registry()
        .to_builder()
        .approver(|_| async { None::<Decision> })
        .build()
        .unwrap();
    let mut wire = Wire::to(Server::new(tools.clone()), STATELESS).await;
    assert!(text(&wire.call("refund", json!({"order": 7})).await).contains("approval_required"));
    let id = tools.approvals().pending().await.unwrap()[0]
        .id()
        .to_owned();
    let forged = json!({"name": "refund", "arguments": {"order": 7}, "requestState": id, "inputResponses": {"approval": {"action": "accept", "content": {"approve": true}}}});
    assert_eq!(
        wire.ask("tools/call", forged).await["error"]["code"],
        -32602
    );
    assert_eq!(tools.approvals().pending().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_line_that_is_broken_or_too_long_does_not_end_the_server() {
    let tools = desk::registry()
        .to_builder()
        .limits(Limits::default().with_argument_bytes(1000))
        .build()
        .unwrap();
    let mut wire = Wire::to(Server::new(tools), HANDSHAKE).await;
    let padding = "x".repeat(200_000);
    wire.write(format!(
        r#"{{"jsonrpc":"2.0","id":"long","method":"tools/call","params":{{"name":"{padding}"}}}}"#
    ))
    .await;
    let refusal = wire.read().await;
    assert_eq!(
        (&refusal["id"], &refusal["error"]["code"]),
        (&json!("long"), &json!(-32600))
    );
    for (line, code) in [
        ("not JSON", -32700),
        (&"[".repeat(10_000), -32700),
        ("[]", -32600),
        (r#"{"id":1,"method":"ping","params":7}"#, -32602),
    ] {
        wire.write(line).await;
        assert_eq!(wire.read().await["error"]["code"], code, "{line:.20}");
    }
    for odd in ["1e999", r#""\ud83d""#] {
        wire.write(format!(r#"{{"id":1,"method":"tools/call","params":{{"name":"add","arguments":{{"a":{odd}}}}}}}"#)).await;
        assert!(text(&wire.read().await).contains("invalid_arguments"));
    }
    assert_eq!(text(&wire.call("add", json!({"a": 1})).await), "1");
}
