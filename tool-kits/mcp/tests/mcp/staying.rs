//! A mount stays alive, and follows its server's list.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use test_support::http::serve;
use test_support::{assert_error, assert_says, registry};
use toolwright::{Caller, ErrorKind, Tool};
use toolwright_mcp::{Mount, Remote, Server};

use crate::client::{listed, scripted};
use crate::http::start;

fn names(mount: &Mount) -> Vec<String> {
    mount
        .clone()
        .into_iter()
        .map(|tool| tool.spec().name().to_owned())
        .collect()
}

fn regional(name: &str) -> Tool {
    let schema = json!({"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    Tool::from_fn(name, "Work.", |arguments: Value, _| async move {
        Ok(arguments["region"].clone())
    })
    .with_input_schema(schema)
}

#[tokio::test]
async fn an_empty_cursor_is_followed_and_one_that_never_advances_gives_what_there_is() {
    for (second_cursor, problems) in [(json!(null), 0), (json!(""), 0), (json!("again"), 1)] {
        let (url, _) = scripted(move |_, params| {
            Some(match params["cursor"].as_str() {
                None => json!({"tools": [listed("one")], "nextCursor": ""}),
                Some(_) => json!({"tools": [listed("two")], "nextCursor": second_cursor}),
            })
        })
        .await;
        let mount = Remote::http(url).mount("").await.unwrap();
        assert_eq!(
            (names(&mount), mount.problems().len()),
            (vec!["one".into(), "two".into()], problems)
        );
    }
}

#[tokio::test]
async fn a_changed_list_is_heard_of() {
    let server = Server::new(registry([regional("one")]));
    let mount = Remote::http(start(server.clone()).await)
        .mount("")
        .await
        .unwrap();
    let changing = tokio::spawn(async move { mount.changed().await });
    tokio::time::sleep(Duration::from_millis(500)).await;
    assert!(!changing.is_finished());
    server.replace_registry(registry([regional("one"), regional("two")]));
    let changed = tokio::time::timeout(Duration::from_secs(30), changing)
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        registry(changed)
            .call("two", r#"{"region": "north"}"#)
            .await
            .text(),
        "north"
    );
}

#[tokio::test]
async fn headers_are_learnt_again_after_an_outage_and_a_401_keeps_the_connection() {
    let status = Arc::new(AtomicU16::new(200));
    let handshakes = Arc::new(AtomicU32::new(0));
    let gate = {
        let (status, handshakes) = (status.clone(), handshakes.clone());
        move |request: Request, next: Next| {
            let status = StatusCode::from_u16(status.load(SeqCst)).unwrap();
            let header = |name| {
                request
                    .headers()
                    .get(name)
                    .map_or("", |value| value.to_str().unwrap())
            };
            handshakes.fetch_add((header("mcp-method") == "server/discover").into(), SeqCst);
            let has_headers =
                header("mcp-method") != "tools/call" || header("mcp-param-region") == "north";
            async move {
                assert!(has_headers);
                if status.is_success() {
                    next.run(request).await
                } else {
                    status.into_response()
                }
            }
        }
    };
    let service = Server::new(registry([regional("work")]))
        .with_caller(Caller::local())
        .http_service();
    let url = serve(
        axum::Router::new()
            .fallback_service(service)
            .layer(from_fn(gate)),
    )
    .await;
    let tools = registry(
        Remote::http(url)
            .with_token("t-0451")
            .mount("")
            .await
            .unwrap(),
    );
    let work = async |answer| {
        status.store(answer, SeqCst);
        tools.call("work", r#"{"region": "north"}"#).await
    };
    for _ in 0..2 {
        assert_error(
            &work(401).await,
            ErrorKind::Denied,
            &["was not run", "check the token"],
        );
    }
    assert_eq!(
        (work(200).await.text(), handshakes.load(SeqCst)),
        ("north", 1)
    );

    assert_error(
        &work(503).await,
        ErrorKind::Failed,
        &["503", "may or may not"],
    );
    assert_error(&work(503).await, ErrorKind::Failed, &["was not run"]);
    assert_eq!(work(200).await.text(), "north");
}

#[tokio::test]
async fn a_server_with_only_the_old_transport_is_named_as_such() {
    let stream = async || {
        (
            [("content-type", "text/event-stream")],
            "event: endpoint\ndata: /messages\n\n",
        )
    };
    let url = serve(axum::Router::new().route("/", axum::routing::get(stream))).await;
    assert_says(
        Remote::http(url).mount("").await.unwrap_err(),
        &["old HTTP+SSE transport"],
    );
}

#[tokio::test]
async fn a_cursor_that_is_no_string_is_reported() {
    let (url, _) = scripted(|_, _| Some(json!({"tools": [listed("one")], "nextCursor": 2}))).await;
    let mount = Remote::http(url).mount("").await.unwrap();
    assert_eq!(names(&mount), ["one"]);
    assert!(mount.problems()[0].contains("not a string"));
}

#[tokio::test]
async fn a_lost_session_is_opened_again_and_its_list_is_read() {
    use axum::http::{HeaderMap, StatusCode};
    use axum::response::IntoResponse;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    for refusal in [StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST] {
        let boots = std::sync::Arc::new(AtomicUsize::new(1));
        let counted = boots.clone();
        let answer = move |boot: String, headers: HeaderMap, body: String| async move {
            let message: serde_json::Value = serde_json::from_str(&body).unwrap_or_default();
            let is_known = headers.get("mcp-session-id").is_some_and(|id| *id == boot);
            let result = match message["method"].as_str() {
                Some("initialize") => {
                    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}})
                }
                None => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
                _ if !is_known => return (refusal, "No valid session ID provided").into_response(),
                Some("tools/list") => {
                    json!({"tools": [listed("one"), listed(&format!("boot{boot}"))]})
                }
                Some("tools/call") => json!({"content": [{"type": "text", "text": boot}]}),
                _ => return StatusCode::ACCEPTED.into_response(),
            };
            let reply = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
            ([("mcp-session-id", boot)], reply.to_string()).into_response()
        };
        let url = test_support::http::serve(axum::Router::new().fallback(move |headers, body| {
            answer(counted.load(SeqCst).to_string(), headers, body)
        }))
        .await;
        let mount = Remote::http(url).mount("").await.unwrap();
        let tools = registry(mount.clone());
        let restart = async {
            tokio::time::sleep(Duration::from_millis(100)).await;
            boots.store(2, SeqCst);
            tools.call("one", "{}").await
        };
        let (changed, outcome) = tokio::join!(mount.changed(), restart);
        assert_eq!(outcome.text(), "2");
        assert_eq!(names(&changed), ["one", "boot2"]);
    }
}
