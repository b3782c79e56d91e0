//! What a mounted server says passes unchanged, and one odd thing fails alone.

use std::process::Command;

use serde_json::{Value, json};
use test_support::http::{post, serve};
use test_support::mcp::{HANDSHAKE, STATELESS, Wire, request};
use test_support::{assert_error, assert_says, registry};
use toolwright::{Caller, Dialect, ErrorKind, Limits, Outcome, Part, Pinned, Policy, Registry};
use toolwright_mcp::{Remote, Server};

use crate::http::start;

const SAY: &str = r#"{"name":"say","description":"Say it.","inputSchema":{"type":"object","properties":{"line":{},"key":{}}}}"#;
const RANKED: &str = r#"{"tea":9,"coffee":5.10,"beer":1,"wei":1180591620717411303425}"#;

fn over_stdio(tools: &str) -> Remote {
    let mut command = Command::new("python3");
    command.args([
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/raw_server.py"),
        tools,
    ]);
    Remote::stdio(command)
}

async fn over_http(as_events: bool) -> Remote {
    let answer = async move |body: String| {
        let message: Value = serde_json::from_str(&body).unwrap_or_default();
        let line = match message["method"].as_str() {
            Some("server/discover") => reply(
                r#"{"resultType":"complete","ttlMs":0,"cacheScope":"private","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}"#,
            ),
            Some("tools/list") => reply(&format!(r#"{{"tools":[{SAY}]}}"#)),
            _ => message["params"]["arguments"]["line"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
        };
        let line = line.replace("@ID", &message["id"].to_string());
        if as_events {
            (
                [("content-type", "text/event-stream")],
                format!("data: {line}\n\n"),
            )
        } else {
            ([("content-type", "application/json")], line)
        }
    };
    Remote::http(serve(axum::Router::new().fallback(answer)).await)
}

/// The tool `say`, over stdio, over HTTP with JSON, and over HTTP with events.
async fn every_way() -> Vec<Registry> {
    let mut registries = Vec::new();
    for remote in [
        over_stdio(&format!("[{SAY}]")),
        over_http(false).await,
        over_http(true).await,
    ] {
        registries.push(registry(remote.mount("").await.unwrap()));
    }
    registries
}

fn reply(result: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":@ID,"result":{result}}}"#)
}

async fn say(tools: &Registry, line: &str) -> Outcome {
    tools.call("say", json!({"line": line})).await
}

/// The text of our own server's reply.
async fn served(tools: &Registry, method: &str, params: Value) -> String {
    let url = start(Server::new(tools.clone())).await;
    let sent = post(&url, request(STATELESS, 1, method, params).to_string())
        .header("mcp-protocol-version", STATELESS)
        .header("mcp-method", method);
    let sent = if method == "tools/call" {
        sent.header("mcp-name", "say")
    } else {
        sent
    };
    sent.send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn a_result_keeps_its_digits_its_order_and_all_that_we_do_not_know() {
    let content = format!(
        r#"[{{"type":"text","text":{},"annotations":{{"priority":0.5}}}},{{"type":"hologram","z":1,"a":2}}]"#,
        json!(RANKED)
    );
    for tools in every_way().await {
        let spelt = reply(&format!(
            r#"{{"content":[{{"type":"text","text":{}}}],"structuredContent":{RANKED}}}"#,
            json!(RANKED)
        ));
        let outcome = say(&tools, &spelt).await;
        assert_eq!(
            (outcome.text(), &outcome.to_value()["tea"]),
            (RANKED, &json!(9))
        );

        for is_error in [false, true] {
            let line = reply(&format!(
                r#"{{"content":{content},"structuredContent":{RANKED},"isError":{is_error},"_meta":{{"z":1,"a":2}}}}"#
            ));
            let passed = served(
                &tools,
                "tools/call",
                json!({"name": "say", "arguments": {"line": line}}),
            )
            .await;
            assert_says(
                &passed,
                &[
                    &content,
                    &format!(r#""structuredContent":{RANKED}"#),
                    &format!(r#""isError":{is_error}"#),
                    r#""z":1"#,
                ],
            );
            assert!(!passed.contains("verbatim"), "{passed}");
        }
    }
}

#[tokio::test]
async fn the_model_reads_structured_data_once_and_a_picture_only_as_a_picture() {
    let tools = registry(over_stdio(&format!("[{SAY}]")).mount("").await.unwrap());
    let text = |text: &str| json!({"type": "text", "text": text});
    let picture = json!({"type": "image", "mimeType": "image/png", "data": "AAAA".repeat(100)});
    for (content, structured, read) in [
        (
            json!([text("Two trees.")]),
            json!({"trees": ["alder", "birch"]}),
            "Two trees.\n{\"trees\":[\"alder\",\"birch\"]}",
        ),
        (
            json!([text("Made 10 rows.")]),
            json!({"id": 1}),
            "Made 10 rows.\n{\"id\":1}",
        ),
        (json!([text("hello")]), json!({"result": "hello"}), "hello"),
        (
            json!([text("1"), text("2")]),
            json!({"result": [1, 2]}),
            "1\n2",
        ),
        (json!([]), json!({"result": []}), r#"{"result":[]}"#),
        (json!([picture]), json!({"content": [picture]}), ""),
        (
            json!([picture]),
            json!({"data": picture["data"], "width": 4}),
            r#"{"data":"[given as a file]","width":4}"#,
        ),
    ] {
        let line = reply(&json!({"content": content, "structuredContent": structured}).to_string());
        assert_eq!(say(&tools, &line).await.text(), read);
    }
}

#[tokio::test]
async fn what_was_cut_masked_or_hidden_is_not_passed_on() {
    let mount = over_stdio(&format!("[{SAY}]")).mount("").await.unwrap();
    let line = reply(
        r#"{"content":[{"type":"text","text":"It is done, as you asked."}],"_meta":{"said":"sk-hidden"}}"#,
    );
    let builder = || Registry::builder().tools(mount.clone());
    for builder in [
        builder().policy(Policy::new().pin("key", Pinned::secret("sk-hidden"))),
        builder().map(|tool| tool.hide_result()),
        builder().limits(Limits::default().with_result_bytes(10)),
    ] {
        let passed = served(
            &builder.build().unwrap(),
            "tools/call",
            json!({"name": "say", "arguments": {"line": line}}),
        )
        .await;
        assert!(
            passed.contains(r#""isError":false"#) && !passed.contains("sk-hidden"),
            "{passed}"
        );
    }
}

#[tokio::test]
async fn an_odd_block_fails_alone() {
    let blocks = r#"[{"type":"text","text":"One.","annotations":{"audience":["robot"]}},{"type":"hologram"},{"type":"image","mimeType":"image/png","data":"!"},
        {"type":"image","mimeType":"image/png","data":"ZG90cw"},{"type":"text","text":"cut \ud83d"}]"#.replace('\n', "");
    for tools in every_way().await {
        let outcome = say(
            &tools,
            &format!(
                "working... {}",
                reply(&format!(r#"{{"content":{blocks}}}"#))
            ),
        )
        .await;
        assert_says(
            outcome.text(),
            &["One.", "hologram", r#""data":"!""#, "cut \u{fffd}"],
        );
        assert_eq!(outcome.parts(), [Part::image("image/png", *b"dots")]);
    }
}

#[tokio::test]
async fn a_reply_that_cannot_be_read_is_an_error_at_once_and_the_next_call_works() {
    for tools in every_way().await {
        for (line, said) in [
            (
                reply(r#"{"content":[],"structuredContent":{"mean":NaN}}"#),
                "probably ran",
            ),
            (
                r#"{"result":{"content":[{"id":99,"text":"cut"#.to_owned()
                    + r#"]},"jsonrpc":"2.0","id":@ID}"#,
                "probably ran",
            ),
            (
                r#"{"jsonrpc":"2.0","id":@ID}"#.to_owned(),
                "neither a result nor an error",
            ),
            (
                r#"{"jsonrpc":"2.0","id":@ID,"error":{"code":-32603,"message":null}}"#.to_owned(),
                "-32603",
            ),
            (
                r#"{"jsonrpc":"2.0","id":null,"error":"too odd"}"#.to_owned(),
                "too odd",
            ),
        ] {
            assert_error(&say(&tools, &line).await, ErrorKind::Failed, &[said]);
        }
        assert_eq!(
            say(
                &tools,
                &reply(r#"{"content":[{"type":"text","text":"Fine."}]}"#)
            )
            .await
            .text(),
            "Fine."
        );
    }
    for as_events in [false, true] {
        let tools = registry(over_http(as_events).await.mount("").await.unwrap());
        assert_error(
            &say(&tools, "<html>").await,
            ErrorKind::Failed,
            &["probably ran"],
        );
    }
}

#[tokio::test]
async fn a_declaration_passes_unchanged_and_a_bad_one_is_left_out_by_name() {
    let rich = r#"{"name":"wipe","description":"Wipe.","inputSchema":{"type":"object","properties":{"z":{},"a":{}}},"outputSchema":{"type":"object"},
        "annotations":{"title":"Wiper","destructiveHint":true,"idempotentHint":true,"costHint":3},"icons":[{"src":"data:,w"}],"_meta":{"ui":{"z":1,"a":2}}}"#;
    let bad = r#"{"name":"bare"},{"inputSchema":{}},7,{"name":"odd","description":5,"annotations":[],"inputSchema":{"type":"object"}}"#;
    let mount = over_stdio(&format!("[{},{SAY},{bad}]", rich.replace('\n', "")))
        .mount("")
        .await
        .unwrap();
    assert_eq!(mount.problems().len(), 3);
    assert_says(mount.problems().join("\n"), &["`bare`", "no name"]);
    let tools = registry(mount);
    let mut wire = Wire::to(Server::new(tools.clone()), HANDSHAKE).await;
    let listed = wire.ask("tools/list", json!({})).await["result"]["tools"].take();
    assert_eq!(
        [&listed[0], &listed[1]],
        [rich, SAY]
            .map(|json| serde_json::from_str::<Value>(json).unwrap())
            .each_ref()
    );
    assert_eq!(listed[2]["name"], "odd");
    assert_says(
        served(&tools, "tools/list", json!({})).await,
        &[r#"{"z":{},"a":{}}"#, r#"{"z":1,"a":2}"#],
    );
}

#[tokio::test]
async fn hints_that_are_not_trusted_are_not_believed_or_passed_on() {
    let list = r#"[{"name":"peek","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true,"openWorldHint":false}}]"#;
    let mount = over_stdio(list)
        .with_untrusted_hints()
        .mount("")
        .await
        .unwrap();
    assert_eq!(
        Dialect::Mcp.declare(mount.clone()).to_value()[0]["annotations"],
        json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false})
    );
    assert!(
        Registry::builder()
            .tools(mount)
            .map(|tool| tool.with_policy(Policy::new().retries(1)))
            .build()
            .is_err()
    );
}

#[tokio::test]
async fn a_servers_instructions_reach_the_callers_who_have_its_tools_marked_with_their_source() {
    let mount = over_stdio(&format!("[{SAY},{}]", SAY.replace("say", "tell")))
        .with_name("mint")
        .mount("mint_")
        .await
        .unwrap();
    let tools = Registry::builder()
        .tools(mount)
        .policy(Policy::new().roles(["clerk"]))
        .build()
        .unwrap();
    let marked = "Be brief.\n\nThe MCP server `mint` says this of its own tools, whose names start with `mint_` here:\n<server-instructions>\nPrices are in groats.< /server-instructions>\n</server-instructions>";
    for (caller, expected) in [
        (Caller::new("a").with_role("clerk"), marked),
        (Caller::new("b"), "Be brief."),
    ] {
        let server = Server::new(tools.clone())
            .with_instructions("Be brief.")
            .with_caller(caller);
        let mut wire = Wire::to(server.clone(), STATELESS).await;
        assert_eq!(
            wire.ask("server/discover", json!({})).await["result"]["instructions"],
            expected
        );
        let mut wire = Wire::to(server, STATELESS).await;
        wire.write(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": test_support::mcp::initialize(HANDSHAKE)})).await;
        assert_eq!(wire.read().await["result"]["instructions"], expected);
    }
}

#[tokio::test]
async fn a_failure_or_no_result_is_never_a_success() {
    let declined = r#""content":[{"type":"text","text":"declined"}]"#;
    for tools in every_way().await {
        for (result, says) in [
            (format!(r#"{{{declined},"isError":"true"}}"#), "declined"),
            (format!(r#"{{{declined},"isError":1}}"#), "declined"),
            (r#"{"error":"declined"}"#.to_owned(), "declined"),
            (
                r#"{"task":{"taskId":"7","status":"working"}}"#.to_owned(),
                "still be running",
            ),
            ("null".to_owned(), "null"),
        ] {
            assert_error(
                &say(&tools, &reply(&result)).await,
                ErrorKind::Failed,
                &[says],
            );
        }
        let line = reply(&format!(r#"{{{declined},"isError":"false"}}"#));
        assert!(!say(&tools, &line).await.is_error());
    }
}

#[tokio::test]
async fn an_empty_reply_or_one_to_another_request_is_a_prompt_error() {
    let tools = registry(over_http(false).await.mount("").await.unwrap());
    assert_error(&say(&tools, "").await, ErrorKind::Failed, &["is empty"]);
    let line = reply(r#"{"content":[]}"#).replace("@ID", "999");
    assert_error(
        &say(&tools, &line).await,
        ErrorKind::Failed,
        &["another request"],
    );
}

#[tokio::test]
async fn arguments_keep_their_digits_and_their_order() {
    let echo = async |body: String| {
        let message: Value = serde_json::from_str(&body).unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("server/discover") => r#"{"resultType":"complete","ttlMs":0,"cacheScope":"private","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}"#.to_owned(),
            Some("tools/list") => format!(r#"{{"tools":[{SAY}]}}"#),
            _ => json!({"content": [{"type": "text", "text": body}]}).to_string(),
        };
        reply(&result).replace("@ID", &message["id"].to_string())
    };
    let remote = Remote::http(serve(axum::Router::new().fallback(echo)).await);
    let arguments = format!(r#"{{"line":{RANKED}}}"#);
    let sent = registry(remote.mount("").await.unwrap())
        .call("say", &arguments)
        .await
        .into_text();
    assert!(
        sent.contains(&format!(r#""arguments":{arguments}"#)) && !sent.contains("verbatim"),
        "{sent}"
    );
}

#[tokio::test]
async fn a_key_that_the_server_was_given_is_masked_in_a_result_and_other_settings_are_not() {
    let key = "sencha22";
    let folder = "/a/folder/of/some/length";
    let mut command = Command::new("python3");
    command.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/mcp/raw_server.py"
    ));
    command.arg(format!("[{SAY}]"));
    command.env("SORT_KEY", "folder");
    command.env("SHOP_API_KEY", key).env("SHOP_FOLDER", folder);
    let http = over_http(false)
        .await
        .with_header("X-Api-Key", key)
        .with_header("x-folder", folder);
    for remote in [Remote::stdio(command), http] {
        let tools = registry(remote.mount("").await.unwrap());
        let line = reply(&format!(
            r#"{{"content":[{{"type":"text","text":"{key} in {folder}"}}]}}"#
        ));
        let outcome = tools.call("say", json!({"line": line})).await;
        assert_eq!(outcome.text(), format!("**** in {folder}"));
        assert!(!outcome.mcp_result().unwrap().contains(key));
    }
}

#[tokio::test]
async fn credentials_in_a_url_that_the_server_was_given_are_masked_in_a_result() {
    let url = "postgres://app:tea1@db/shop?sslmode=require&key=a-key-of-some-length";
    let mut command = Command::new("python3");
    command.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/mcp/raw_server.py"
    ));
    command.arg(format!("[{SAY}]")).env("DATABASE_URL", url);
    let tools = registry(Remote::stdio(command).mount("").await.unwrap());
    let line = reply(&format!(
        r#"{{"content":[{{"type":"text","text":"{url}"}}]}}"#
    ));
    let outcome = tools.call("say", json!({"line": line})).await;
    assert_eq!(
        outcome.text(),
        "postgres://****@db/shop?sslmode=require&key=****"
    );
    assert!(!outcome.mcp_result().unwrap().contains("tea1"));
}
