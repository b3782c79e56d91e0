//! Mounting other servers.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use test_support::{desk, dialect_rules, registry};
use toolwright::{Caller, Cancellation, Dialect, ErrorKind, Policy, Registry, Request};
use toolwright_mcp::{Remote, Server};

use crate::http::{start, start_app};

fn names(tools: &Registry) -> Vec<&str> {
    tools.tools().map(|tool| tool.spec().name()).collect()
}

/// A server of the handshake revisions. `answer` gives the result of a request, or `None` to hang.
pub(crate) async fn scripted(
    answer: impl Fn(&str, &Value) -> Option<Value> + Send + Sync + 'static,
) -> (String, Arc<Mutex<Vec<String>>>) {
    let answer = Arc::new(answer);
    let methods = Arc::new(Mutex::new(Vec::new()));
    let heard = methods.clone();
    let handler = async move |body: String| {
        let message: Value = serde_json::from_str(&body).unwrap();
        let method = message["method"].as_str().unwrap();
        heard.lock().unwrap().push(method.to_owned());
        let result = match method {
            "server/discover" => return (StatusCode::BAD_REQUEST, "No session.").into_response(),
            _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
            "initialize" => Some(
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "old", "version": "1"}}),
            ),
            _ => answer(method, &message["params"]),
        };
        let Some(result) = result else {
            return std::future::pending().await;
        };
        (
            [("content-type", "application/json")],
            json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string(),
        )
            .into_response()
    };
    (
        start_app(axum::Router::new().route("/", axum::routing::post(handler))).await,
        methods,
    )
}

pub(crate) fn listed(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

#[tokio::test]
async fn a_server_that_hangs_gives_a_timeout_and_is_dialled_again() {
    let is_stuck = Mutex::new(0);
    let (url, methods) = scripted(move |method, params| {
        let mut unanswered = is_stuck.lock().unwrap();
        *unanswered = if params["name"] == "hang" {
            2
        } else {
            i32::max(*unanswered - 1, 0)
        };
        let result = if method == "tools/list" {
            json!({"tools": [listed("hang"), listed("work")]})
        } else {
            json!({"content": [{"type": "text", "text": "done"}]})
        };
        (*unanswered == 0).then_some(result)
    })
    .await;
    let builder = Registry::builder().tools(Remote::http(url).mount("").await.unwrap());
    let tools = builder
        .configure("hang", |tool| {
            tool.with_policy(Policy::new().timeout(Duration::from_secs(1)))
        })
        .build()
        .unwrap();
    assert_eq!(
        tools.call("hang", "").await.error_kind(),
        Some(ErrorKind::Timeout)
    );
    assert_eq!(tools.call("work", "").await.text(), "done");
    assert_eq!(
        methods
            .lock()
            .unwrap()
            .iter()
            .filter(|method| *method == "initialize")
            .count(),
        2
    );
}

#[tokio::test]
async fn progress_comes_back_and_cancellation_goes_out() {
    let url =
        start(Server::new(desk::registry()).with_token("secret-token", Caller::new("guest"))).await;
    let session = registry(
        Remote::http(url)
            .with_token("secret-token")
            .mount("")
            .await
            .unwrap(),
    )
    .session();
    assert_eq!(session.call("whoami", "").await.text(), "guest by Mcp");
    let cancellation = Cancellation::new();
    let request =
        Request::new("sleep", r#"{"seconds": 300}"#).with_cancellation(cancellation.clone());
    assert_eq!(
        session
            .send(request.with_events(move |_| cancellation.cancel()))
            .await
            .error_kind(),
        Some(ErrorKind::Cancelled)
    );
    let awake = async { while session.call("sleepers", "").await.text() != "0" {} };
    assert!(
        tokio::time::timeout(Duration::from_secs(30), awake)
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn pages_are_followed_names_are_mapped_and_a_bad_tool_is_left_out() {
    let long = "x".repeat(100);
    let pages = [
        json!([listed("files.read"), listed("files_read"), listed("7 días")]),
        json!([listed(&format!("{long}a")), listed(&format!("{long}b")), {"name": "broken", "inputSchema": {"type": "list"}}]),
    ];
    let (url, _) = scripted(move |method, params| {
        Some(match (method, params["cursor"].as_str()) {
            ("tools/list", None) => json!({"tools": pages[0], "nextCursor": "2"}),
            ("tools/list", _) => json!({"tools": pages[1]}),
            _ => json!({"content": [{"type": "text", "text": params["name"]}]}),
        })
    })
    .await;
    let mount = Remote::http(url).mount("").await.unwrap();
    assert!(
        mount.problems().len() == 1 && mount.problems()[0].contains("`broken`"),
        "{mount:?}"
    );
    let tools = registry(mount);
    assert_eq!(
        dialect_rules::check(
            Dialect::OpenAi,
            &Dialect::OpenAi.declare(tools.tools()).to_value()
        ),
        Ok(())
    );
    assert_eq!(names(&tools)[1..3], ["files_read", "_7_d_as"]);
    for (name, remote) in names(&tools).into_iter().zip([
        "files.read",
        "files_read",
        "7 días",
        &format!("{long}a"),
        &format!("{long}b"),
    ]) {
        assert_eq!(tools.call(name, "").await.text(), remote);
    }
}

#[tokio::test]
async fn a_remote_reference_is_never_fetched() {
    let fetched = Arc::new(Mutex::new(false));
    let witness = fetched.clone();
    let elsewhere =
        start_app(axum::Router::new().fallback(async move || *witness.lock().unwrap() = true))
            .await;
    let tool = json!({"name": "put", "inputSchema": {"type": "object", "properties": {"it": {"$ref": format!("{elsewhere}/it.json")}}}});
    let (url, _) = scripted(move |_, _| Some(json!({"tools": [tool]}))).await;
    let tools = registry(Remote::http(url).mount("").await.unwrap());
    drop(tools.call("put", r#"{"it": 1}"#).await);
    assert!(
        toolwright::check(tools.tools(), Dialect::ALL)
            .to_string()
            .contains("does not enforce the reference")
    );
    assert!(!*fetched.lock().unwrap());
}

#[tokio::test]
async fn a_server_that_cannot_be_mounted_is_named_without_its_secrets() {
    let guarded = start(Server::new(desk::registry()).with_token("right", Caller::new("a"))).await;
    let (endless, _) = scripted(|_, params| {
        Some(json!({"tools": [], "nextCursor": format!("{}x", params["cursor"].as_str().unwrap_or(""))}))
    })
    .await;
    let (silent, _) = scripted(|_, _| None).await;
    for (remote, cause) in [
        (
            Remote::http(format!("{guarded}?key=secret-in-query")).with_token("secret-token"),
            "the token",
        ),
        (Remote::http("localhost:8000"), "write it in full"),
        (Remote::http(endless), "1000 pages"),
        (
            Remote::http(silent).with_start_timeout(Duration::from_secs(1)),
            "within 1s",
        ),
        (
            Remote::stdio(Command::new("no-such-program")),
            "`no-such-program` cannot be reached",
        ),
    ] {
        let said = format!("{remote:?} {}", remote.clone().mount("").await.unwrap_err());
        assert!(said.contains(cause) && !said.contains("secret"), "{said}");
    }
}

#[tokio::test]
async fn a_server_that_quotes_its_token_in_an_error_does_not_leak_it() {
    let refusal = json!({"tools": [listed("work")], "isError": true, "content": [{"type": "text", "text": "Bad key secret-token."}]});
    let (url, _) = scripted(move |method, _| {
        let keys: &[&str] = if method == "tools/list" {
            &["tools"]
        } else {
            &["isError", "content"]
        };
        Some(
            keys.iter()
                .map(|key| (*key, refusal[key].clone()))
                .collect(),
        )
    })
    .await;
    let tools = registry(
        Remote::http(url)
            .with_token("secret-token")
            .mount("")
            .await
            .unwrap(),
    );
    assert_eq!(
        tools.call("work", "").await.error().unwrap().message(),
        "Bad key ****."
    );
}

#[tokio::test]
async fn a_mounts_error_has_a_kind_and_a_source_without_its_secrets() {
    let quote = async |body: String| {
        let id = serde_json::from_str::<Value>(&body).unwrap()["id"].take();
        let error = json!({"code": -32000, "message": "t-51 and p-77 are unknown"});
        (
            [("content-type", "application/json")],
            json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string(),
        )
    };
    let url = start_app(axum::Router::new().fallback(quote)).await;
    let remote = Remote::http(url.replace("://", "://me:p-77@")).with_token("t-51");
    let error = remote.mount("").await.unwrap_err();
    assert_eq!(error.kind(), toolwright_mcp::ErrorKind::Connection);
    let shown = format!("{error} {:?}", std::error::Error::source(&error).unwrap());
    assert!(
        shown.contains("**** and ****") && !shown.contains("t-51") && !shown.contains("p-77"),
        "{shown}"
    );
}
