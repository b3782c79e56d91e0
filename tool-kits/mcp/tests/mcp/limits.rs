//! MCP's server and client.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use toolwright::{Limits, Registry};
use toolwright_mcp::{Remote, Server};

use test_support::http::{initialize, post, serve};
use test_support::limits::{MIB, assert_limit, assert_limit_between, padded, succeeded};

/// A server of the handshake revisions, with this many pages of this many tools.
async fn listing(pages: usize, tools: usize) -> Remote {
    let handler = async move |body: String| {
        let message: Value = serde_json::from_str(&body).unwrap();
        let result = match message["method"].as_str().unwrap() {
            "initialize" => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}})
            }
            "tools/list" => {
                let page: usize = message["params"]["cursor"]
                    .as_str()
                    .unwrap_or("1")
                    .parse()
                    .unwrap();
                let tool =
                    |n| json!({"name": format!("t{page}_{n}"), "inputSchema": {"type": "object"}});
                let next = (page < pages).then(|| (page + 1).to_string());
                json!({"tools": Vec::from_iter((0..tools).map(tool)), "nextCursor": next})
            }
            _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
            _ => return StatusCode::BAD_REQUEST.into_response(),
        };
        let reply = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
        ([("content-type", "application/json")], reply.to_string()).into_response()
    };
    Remote::http(serve(axum::Router::new().route("/", axum::routing::post(handler))).await)
}

#[tokio::test]
async fn a_message_to_the_server() {
    let tools = Registry::builder()
        .limits(Limits::default().with_argument_bytes(1_000))
        .build()
        .unwrap();
    let listener = Server::new(tools).bind("127.0.0.1:0").await.unwrap();
    let url = listener.url();
    tokio::spawn(listener.serve());
    assert_limit(3 * 1_000 + (64 << 10), "413", async |bytes| {
        post(&url, padded(&initialize(), bytes))
            .send()
            .await
            .unwrap()
            .error_for_status()
    })
    .await;
}

#[tokio::test]
async fn tools_of_a_mounted_server() {
    assert_limit(10_000, "10000 tools", async |tools| {
        listing(1, tools)
            .await
            .mount("")
            .await
            .map(|mount| assert_eq!(mount.into_iter().count(), tools))
    })
    .await;
}

#[tokio::test]
async fn pages_of_a_mounted_server() {
    assert_limit(1_000, "1000 pages", async |pages| {
        listing(pages, 0).await.mount("").await
    })
    .await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_line_from_a_mounted_server() {
    assert_limit(16 * MIB, "over 16 MiB", async |bytes| {
        let script = format!(
            "{FILLING_SERVER}\nfill = {bytes}\nfor line in sys.stdin: answer(json.loads(line))"
        );
        let mut command = std::process::Command::new("python3");
        command.args(["-c", &script]);
        let tools = Registry::builder()
            .tools(Remote::stdio(command).mount("").await.unwrap())
            .build()
            .unwrap();
        succeeded(tools.call("long", "{}").await)
    })
    .await;
}

/// It fills the result of a call with spaces, up to `fill` bytes with the line's end.
#[cfg(unix)]
const FILLING_SERVER: &str = r#"
import json, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}},
    "tools/list": {"tools": [{"name": "long", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": []},
}
def answer(message):
    method = message["method"]
    body = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in message:
        line = json.dumps({"jsonrpc": "2.0", "id": message["id"], **body})
        print(line.ljust(fill - 1 if method == "tools/call" else 0), flush=True)
"#;

#[tokio::test(start_paused = true)]
async fn the_start_of_a_mounted_server() {
    let silent = serve(axum::Router::new().fallback(std::future::pending::<()>)).await;
    let start = tokio::time::Instant::now();
    let said = Remote::http(silent)
        .mount("")
        .await
        .unwrap_err()
        .to_string();
    assert!(
        said.contains("60s") && start.elapsed().as_secs() == 60,
        "{said} after {:?}",
        start.elapsed()
    );
}

#[tokio::test]
async fn an_idle_session() {
    let listener = Server::new(Registry::builder().build().unwrap())
        .bind("127.0.0.1:0")
        .await
        .unwrap();
    let url = listener.url();
    tokio::spawn(listener.serve());
    assert_limit_between(3_590, 3_601, "404", async |seconds| {
        let session =
            post(&url, initialize()).send().await.unwrap().headers()["mcp-session-id"].clone();
        let send = |message: Value| {
            post(&url, message.to_string())
                .header("mcp-session-id", &session)
                .send()
        };
        send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            .await
            .unwrap();
        let ping = json!({"jsonrpc": "2.0", "id": 2, "method": "ping"});
        send(ping.clone()).await.unwrap().bytes().await.unwrap();
        tokio::time::pause();
        tokio::time::sleep(Duration::from_secs(seconds as u64)).await;
        tokio::time::resume();
        send(ping).await.unwrap().error_for_status()
    })
    .await;
}
