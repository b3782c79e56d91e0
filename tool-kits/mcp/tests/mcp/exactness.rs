//! What reaches a tool is what was sent, and what leaves it has a bounded size.

use serde_json::{Value, json};
use test_support::mcp::*;
use test_support::{desk, registry};
use toolwright::{Limits, Part, Registry, Rich, Tool};
use toolwright_mcp::Server;

use crate::http::start;
use crate::visitor::Visitor;

fn echo(schema: &str) -> Tool {
    let schema: toolwright::Schema = schema.parse().unwrap();
    Tool::from_schema("echo", "Echo.", schema, |arguments, _| async {
        Ok(arguments)
    })
}

#[tokio::test]
async fn arguments_keep_their_digits_and_schemas_their_order() {
    let schema = r#"{"type":"object","properties":{"z":{"type":"number"},"a":{"type":"number"}}}"#;
    let visitor = Visitor::new(&start(Server::new(registry([echo(schema)]))).await, "");
    assert!(
        visitor
            .asking("tools/list", json!({}))
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
            .contains(schema)
    );
    let arguments = r#"{"z":1234567890.123456789,"a":5.10}"#;
    let call = json!({"name": "echo", "arguments": "HERE"});
    let body = request(STATELESS, 1, "tools/call", call.clone())
        .to_string()
        .replace(r#""HERE""#, arguments);
    let reply = visitor
        .asking("tools/call", call)
        .body(body)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert_eq!(text(&serde_json::from_str(&reply).unwrap()), arguments);
    assert_eq!(text(&visitor.call("echo", Value::Null).await), "{}");
}

#[tokio::test]
async fn a_header_must_say_what_its_argument_says() {
    let schema =
        r#"{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}"#;
    let visitor = Visitor::new(&start(Server::new(registry([echo(schema)]))).await, "");
    for (header, arguments, status) in [
        (Some("eu"), json!({"region": "eu"}), 200),
        (Some("=?base64?w6l1?="), json!({"region": "éu"}), 200),
        (None, json!({}), 200),
        (Some("us"), json!({"region": "eu"}), 400),
        (Some("eu"), json!({}), 400),
        (None, json!({"region": "eu"}), 400),
        (None, json!({"Region": "eu"}), 400),
        (None, json!(r#"{"region":"eu"}"#), 400),
    ] {
        let mut post = visitor.asking(
            "tools/call",
            json!({"name": "echo", "arguments": arguments}),
        );
        if let Some(header) = header {
            post = post.header("mcp-param-region", header);
        }
        assert_eq!(
            post.send().await.unwrap().status(),
            status,
            "{header:?} {arguments}"
        );
    }
}

#[tokio::test]
async fn parts_are_held_to_the_limit_and_say_so() {
    let report = Tool::from_fn("report", "Report.", |_: Value, _| async {
        Ok(Rich::new("Done.")
            .with_part(Part::table(["word"], vec![["tea"]; 1000]))
            .with_part(Part::file("all.csv", "text/csv", vec![b'a'; 3000]))
            .with_part(Part::markdown("More."))
            .with_part(Part::image("image/png", vec![0; 11 << 20])))
    });
    let tools = Registry::builder()
        .tool(report)
        .limits(Limits::default().with_result_bytes(1000))
        .build()
        .unwrap();
    let content = Wire::to(Server::new(tools), HANDSHAKE)
        .await
        .call("report", json!({}))
        .await["result"]["content"]
        .take();
    let table = content[1]["text"].as_str().unwrap();
    assert!(
        table.len() < 1100 && table.contains("| tea |\n\n[cut: "),
        "{table}"
    );
    assert_eq!(content[2]["resource"]["blob"].as_str().unwrap().len(), 4000);
    assert!(
        content[3]["text"]
            .as_str()
            .unwrap()
            .starts_with("[cut: 2 of the result's 4 parts")
    );
}

#[tokio::test]
async fn with_tool_search_the_list_is_short_and_every_tool_can_be_called() {
    let defer = |tool: Tool| {
        if tool.spec().name() == "weigh" {
            tool
        } else {
            tool.deferred()
        }
    };
    let mut wire = Wire::to(
        Server::new(desk::registry().to_builder().map(defer).build().unwrap()),
        HANDSHAKE,
    )
    .await;
    let listed = wire.ask("tools/list", json!({})).await["result"]["tools"].take();
    assert_eq!(
        json!([listed[0]["name"], listed[1]["name"], listed[2]]),
        json!(["weigh", "call_tool", null])
    );
    assert_eq!(
        text(
            &wire
                .call("call_tool", json!({"name": "add", "arguments": {"a": 2}}))
                .await
        ),
        "2"
    );
    assert!(
        text(&wire.call("call_tool", json!({"name": "add", "a": 2})).await)
            .contains("Nothing was run")
    );
    assert_eq!(
        wire.call(
            "call_tool",
            json!({"name": "ledger", "arguments": {"a": 2}})
        )
        .await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn two_stateless_conversations_of_one_caller_share_no_context() {
    let mut wire = Wire::to(Server::new(desk::registry()), STATELESS).await;
    let listed = wire.ask("tools/list", json!({})).await["result"]["tools"].take();
    let recall = listed
        .as_array()
        .unwrap()
        .iter()
        .find(|tool| tool["name"] == "recall")
        .unwrap();
    assert_eq!(recall["inputSchema"]["required"], json!(["context_handle"]));

    let mut first = context_of(&wire.call("remember", json!({"text": "tea"})).await);
    let second = context_of(&wire.call("remember", json!({"text": "coffee"})).await);
    assert_eq!(text(&wire.call("recall", first.clone()).await), "tea");
    for arguments in [json!({}), json!({"context_handle": "made up"})] {
        assert!(text(&wire.call("recall", arguments).await).contains("missing_context"));
    }
    let handle = first.clone();
    first["text"] = json!("milk");
    wire.call("remember", first).await;
    assert_eq!(text(&wire.call("recall", handle).await), "milk");
    assert_eq!(text(&wire.call("recall", second).await), "coffee");
}

#[tokio::test]
async fn a_tool_reads_meta_and_the_chosen_headers_but_never_the_token() {
    let look = Tool::from_fn("look", "Look.", |_: Value, call| async move {
        Ok(json!([
            call.meta("locale"),
            call.header("X-Request-Id"),
            call.header("cookie"),
            call.header("authorization")
        ]))
    });
    let server = Server::new(registry([look]))
        .with_visible_header("x-request-id")
        .with_visible_header("Authorization");
    let post = Visitor::new(&start(server).await, "secret").asking(
        "tools/call",
        json!({"name": "look", "_meta": {"locale": "nl"}}),
    );
    let reply = post
        .header("x-request-id", "r1")
        .header("cookie", "c")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert_eq!(
        text(&serde_json::from_str(&reply).unwrap()),
        r#"["nl","r1",null,null]"#
    );
}

#[tokio::test]
async fn a_repaired_name_is_treated_as_the_tools_own() {
    let mut wire = Wire::to(
        Server::new(desk::registry()).with_task_only("sleep"),
        STATELESS,
    )
    .await;
    assert_eq!(
        wire.call("functions.weigh", json!({})).await["result"]["structuredContent"],
        json!({"grams": 250})
    );
    assert_eq!(
        wire.call("functions.sleep", json!({"seconds": 0})).await["error"]["code"],
        -32021
    );
}

#[tokio::test]
async fn only_arguments_may_be_long() {
    let mut wire = Wire::to(Server::new(desk::registry()), HANDSHAKE).await;
    let long = "x".repeat(70_000);
    assert_eq!(
        text(&wire.call("remember", json!({"text": long})).await),
        long
    );
    assert_eq!(
        wire.ask(
            "tools/call",
            json!({"name": "add", "arguments": {"a": 1}, "ref": long})
        )
        .await["error"]["code"],
        -32602
    );
}
