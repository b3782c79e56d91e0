//! Stopping, probes, metrics, CORS, and what one caller may take.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use test_support::desk;
use test_support::mcp::*;
use tokio::io::AsyncReadExt;
use toolwright::Caller;
use toolwright_mcp::Server;

use crate::http::start;
use crate::visitor::Visitor;

#[tokio::test(start_paused = true)]
async fn a_shutdown_answers_running_calls_and_takes_no_more() {
    let server = Server::new(desk::registry());
    let mut wire = Wire::to(server.clone(), HANDSHAKE).await;
    for seconds in [20, 30] {
        wire.send(
            "tools/call",
            json!({"name": "sleep", "arguments": {"seconds": seconds}}),
        )
        .await;
    }
    tokio::spawn(async move { server.shutdown().await });
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(
        wire.call("add", json!({"a": 1})).await["error"]["message"]
            .as_str()
            .unwrap()
            .contains("not run")
    );
    assert_eq!(text(&wire.read().await), "awake");
    assert!(text(&wire.read().await).contains("was cancelled, and may have done part"));
}

#[tokio::test]
async fn calls_that_came_before_the_end_of_the_input_are_answered() {
    let call = request(
        STATELESS,
        1,
        "tools/call",
        json!({"name": "add", "arguments": {"a": 1}}),
    );
    let (mut output, server_output) = tokio::io::duplex(1 << 16);
    let input = std::io::Cursor::new(format!("{call}\n{call}"));
    Server::new(desk::registry())
        .serve_streams(input, server_output)
        .await
        .unwrap();
    let mut replies = String::new();
    output.read_to_string(&mut replies).await.unwrap();
    assert_eq!(replies.matches(r#""text":"1""#).count(), 2, "{replies}");
}

#[tokio::test]
async fn an_app_shuts_down_with_idle_clients_connected() {
    let server = Server::new(desk::registry()).with_caller(Caller::local());
    let app = axum::Router::new().nest_service("/mcp", server.clone().http_service());
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    let (stop, stopped) = tokio::sync::oneshot::channel();
    let serving = tokio::spawn(
        axum::serve(socket, app)
            .with_graceful_shutdown(async move {
                stopped.await.unwrap();
                server.shutdown().await;
            })
            .into_future(),
    );
    let stateless = Visitor::new(&url, "");
    let session = stateless.clone().shake_hands().await.session.unwrap();
    let streams = [
        stateless
            .client
            .get(&url)
            .header("mcp-session-id", session)
            .send()
            .await
            .unwrap(),
        stateless
            .asking("subscriptions/listen", json!({"notifications": {}}))
            .send()
            .await
            .unwrap(),
    ];
    assert!(
        streams
            .iter()
            .all(|stream| stream.headers()["content-type"] == "text/event-stream")
    );
    assert_eq!(
        reqwest::get(format!("{url}/ready")).await.unwrap().status(),
        200
    );
    stop.send(()).unwrap();
    tokio::time::timeout(Duration::from_secs(20), serving)
        .await
        .unwrap()
        .unwrap()
        .unwrap();
}

#[tokio::test]
async fn without_a_token_for_them_metrics_are_only_for_a_sole_caller() {
    let server = Server::new(desk::registry()).with_caller(Caller::new("sole"));
    for (server, status) in [
        (server.clone(), 200),
        (server.with_token("a", Caller::new("a")), 401),
    ] {
        let url = start(server).await;
        let request = Visitor::new(&url, "a")
            .client
            .get(url.replace("/mcp", "/metrics"));
        assert_eq!(
            request.bearer_auth("a").send().await.unwrap().status(),
            status
        );
    }
}

#[tokio::test]
async fn probes_are_open_and_metrics_need_a_token_of_their_own() {
    let server = Server::new(desk::registry()).with_token("a", Caller::new("a"));
    let url = start(server.with_metrics_token("m")).await;
    let visitor = Visitor::new(&url, "a");
    for (tool, arguments) in [
        ("add", json!({"a": 1})),
        ("add", json!({})),
        ("made_up", json!({})),
    ] {
        visitor.call(tool, arguments).await;
    }
    let get = |path| {
        visitor
            .client
            .get(url.replace("/mcp", path))
            .header("host", "pod")
    };
    for (path, status) in [("/health", 200), ("/ready", 200), ("/metrics", 401)] {
        assert_eq!(get(path).send().await.unwrap().status(), status, "{path}");
    }
    for request in [
        get("/metrics").bearer_auth("a"),
        get("/metrics/").bearer_auth("a"),
        visitor.client.post(&url).bearer_auth("m"),
    ] {
        assert_eq!(request.send().await.unwrap().status(), 401);
    }
    let metrics = get("/metrics")
        .bearer_auth("m")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    for line in [
        r#"toolwright_calls_total{tool="add",outcome="success"} 1"#,
        r#"toolwright_calls_total{tool="",outcome="unknown_tool"} 1"#,
        r#"toolwright_call_duration_seconds_count{tool="add"} 2"#,
        r#"toolwright_http_responses_total{status="401"} 4"#,
    ] {
        assert!(metrics.contains(line), "no {line} in {metrics}");
    }
}

#[tokio::test]
async fn only_a_listed_origin_gets_the_headers_of_cors() {
    let url = start(
        Server::new(desk::registry())
            .with_token("a", Caller::new("a"))
            .with_allowed_origin("https://app.example"),
    )
    .await;
    for (origin, is_allowed) in [
        ("https://app.example", true),
        ("https://other.example", false),
        ("http://localhost:3000", false),
    ] {
        for (method, status) in [(Method::OPTIONS, 204), (Method::POST, 401)] {
            let response = reqwest::Client::new()
                .request(method, &url)
                .header("origin", origin)
                .send()
                .await
                .unwrap();
            assert_eq!(
                response
                    .headers()
                    .get("access-control-allow-origin")
                    .is_some_and(|own| own == origin),
                is_allowed
            );
            assert!(!is_allowed || response.status() == status);
        }
    }
}

#[tokio::test]
async fn a_caller_with_too_many_sessions_loses_only_their_own() {
    let url = start(
        Server::new(desk::registry())
            .with_token("a", Caller::new("a"))
            .with_token("b", Caller::new("b")),
    )
    .await;
    let modest = Visitor::new(&url, "b").shake_hands().await;
    let greedy = Visitor::new(&url, "a");
    let oldest = greedy.clone().shake_hands().await;
    for _ in 0..1000 {
        greedy
            .post(&request(HANDSHAKE, 0, "initialize", initialize(HANDSHAKE)))
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap();
    }
    assert_eq!(oldest.status(|post| post).await, 404);
    assert_eq!(modest.status(|post| post).await, 200);
}

#[tokio::test(start_paused = true)]
async fn a_silent_connection_is_closed() {
    let url = start(Server::new(desk::registry())).await;
    let mut silent = tokio::net::TcpStream::connect(url.split('/').nth(2).unwrap())
        .await
        .unwrap();
    let started = tokio::time::Instant::now();
    silent.read_to_end(&mut Vec::new()).await.unwrap();
    assert!(started.elapsed() >= Duration::from_secs(30));
}

#[tokio::test(start_paused = true)]
async fn past_a_callers_quota_calls_are_refused_and_cancellations_still_read() {
    let mut wire = Wire::to(Server::new(desk::registry()), HANDSHAKE).await;
    let mut id = 0;
    for _ in 0..5000 {
        id = wire
            .send(
                "tools/call",
                json!({"name": "sleep", "arguments": {"seconds": 100}}),
            )
            .await;
    }
    tokio::time::sleep(Duration::from_millis(1)).await;
    assert!(
        wire.call("add", json!({"a": 1})).await["error"]["message"]
            .as_str()
            .unwrap()
            .contains("too many")
    );
    wire.notify("notifications/cancelled", json!({"requestId": id}))
        .await;
    tokio::time::sleep(Duration::from_millis(1)).await;
    assert_eq!(text(&wire.call("add", json!({"a": 1})).await), "1");
}
