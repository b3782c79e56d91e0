use std::time::Duration;

use axum::Router;
use serde_json::json;
use test_support::{assert_error, assert_says};
use toolwright::{ErrorKind, Policy, Registry};
use toolwright_openapi::OpenApi;

use crate::{JSON, Server, api, one};

fn orders() -> OpenApi {
    let page = json!({"name": "page", "in": "query", "schema": {"type": "integer"}});
    let responses = json!({"200": {"content": {"application/json": {}}}});
    api(json!({"paths": {"/orders": {
        "get": {"operationId": "list", "parameters": [page], "responses": responses},
        "post": {"operationId": "create"},
        "put": {"operationId": "replace"},
    }}}))
}

#[tokio::test]
async fn json_keeps_its_digits_and_its_order() {
    let server = Server::start().await;
    server.answer(
        200,
        &[JSON],
        "{\n  \"z\": 1180591620717411303425,\n  \"a\": [0.10, \"a b\"]\n}",
    );
    assert_eq!(
        server.tools(orders()).call("list", "{}").await.text(),
        r#"{"z":1180591620717411303425,"a":[0.10,"a b"]}"#
    );
}

#[tokio::test]
async fn an_error_status_has_its_kind_and_the_servers_words() {
    let server = Server::start().await;
    let tools = server.tools(orders());
    for (status, kind) in [
        (400, ErrorKind::InvalidArguments),
        (422, ErrorKind::InvalidArguments),
        (401, ErrorKind::Denied),
        (403, ErrorKind::Denied),
        (404, ErrorKind::Failed),
        (500, ErrorKind::Failed),
        (504, ErrorKind::Timeout),
    ] {
        server.answer(status, &[JSON], r#"{"detail": "out of stock"}"#);
        let outcome = tools.call("create", "{}").await;
        assert_error(&outcome, kind, &[&status.to_string(), "out of stock"]);
        assert_eq!(
            outcome.text().contains("may have had its effect"),
            status >= 500
        );
    }
}

#[tokio::test]
async fn what_only_looks_like_success_is_not_one() {
    let server = Server::start().await;
    let tools = server.tools(orders());
    server.answer(200, &[("content-type", "text/html")], "<h1>Sign in</h1>");
    assert_error(
        &tools.call("list", "{}").await,
        ErrorKind::Failed,
        &["not the JSON", "Sign in"],
    );
    server.answer(301, &[("location", "/orders/")], "");
    assert_error(
        &tools.call("create", "{}").await,
        ErrorKind::Failed,
        &["301"],
    );
    server.answer(202, &[("location", "/jobs/1")], "");
    assert_says(
        tools.call("create", "{}").await.text(),
        &["may not be done yet", "/jobs/1"],
    );
    assert_eq!(
        server.lines(),
        ["GET /orders", "POST /orders", "POST /orders"]
    );
}

#[tokio::test(start_paused = true)]
async fn only_what_is_idempotent_is_retried_and_after_the_time_that_the_server_asks() {
    let server = Server::default();
    let operations = orders()
        .with_service(server.router())
        .include(["*"])
        .operations("")
        .unwrap();
    let tools = Registry::builder()
        .tools(operations)
        .policy(Policy::new().retries(3))
        .build()
        .unwrap();
    let start = tokio::time::Instant::now();
    server.answer(429, &[("retry-after", "7")], "");
    assert!(!tools.call("replace", "{}").await.is_error());
    assert_eq!((server.take().len(), start.elapsed().as_secs()), (2, 7));

    server.answer(503, &[("retry-after", "1")], "");
    assert!(tools.call("create", "{}").await.is_error());
    server.answer(429, &[("retry-after", "3600")], "");
    assert_says(
        tools.call("list", "{}").await.text(),
        &["retry_after_seconds", "3600"],
    );
    assert_eq!(server.lines(), ["POST /orders", "GET /orders"]);

    for _ in 0..9 {
        server.answer(503, &[], "");
    }
    assert!(tools.call("list", "{}").await.is_error());
    assert_eq!(server.take().len(), 3);
}

#[tokio::test]
async fn a_file_becomes_an_artifact_or_a_picture_and_text_is_decoded() {
    let server = Server::start().await;
    let session = server.tools(one("get", "/export", json!({}))).session();
    server.answer(
        200,
        &[
            ("content-type", "text/csv"),
            ("content-disposition", "attachment; filename=\"../q1.csv\""),
        ],
        "a\n1\n",
    );
    let outcome = session.call("it", "{}").await;
    let (artifact, bytes) = session
        .artifacts()
        .read(outcome.artifacts()[0].id())
        .await
        .unwrap();
    assert_eq!((artifact.name(), &bytes[..]), ("q1.csv", &b"a\n1\n"[..]));

    let png = b"\x89PNG\r\n\x1a\n";
    server.answer(200, &[("content-type", "image/png")], &png[..]);
    assert_eq!(
        Vec::from_iter(session.call("it", "{}").await.images()),
        [("image/png", &png[..])]
    );
    server.answer(
        200,
        &[("content-type", "text/plain; charset=iso-8859-1")],
        &b"caf\xe9"[..],
    );
    assert_eq!(session.call("it", "{}").await.text(), "café");
}

#[tokio::test]
async fn the_next_page_is_given_as_arguments() {
    let server = Server::start().await;
    let tools = server.tools(orders());
    server.answer(
        200,
        &[
            JSON,
            (
                "link",
                r#"</orders?page=1>; rel="prev", </orders?page=3>; rel="next""#,
            ),
        ],
        "[1]",
    );
    let reply = tools.call("list", json!({"page": 2})).await.to_value();
    assert_eq!(reply["content"], json!([1]));
    assert_eq!(reply["metadata"]["next_page"], json!({"page": 3}));
    tools
        .call("list", &reply["metadata"]["next_page"])
        .await
        .into_result()
        .unwrap();
    assert_eq!(server.lines(), ["GET /orders?page=2", "GET /orders?page=3"]);
}

#[tokio::test]
async fn the_author_or_the_model_chooses_fields() {
    let server = Server::start().await;
    let tools = server.tools(orders().with_fields("list", ["id"]));
    let call = async |arguments| {
        server.answer(
            200,
            &[JSON],
            r#"[{"id":1,"owner":{"name":"a","age":3},"lines":[{"sku":"x","count":2}]}]"#,
        );
        tools.call("list", arguments).await.to_value()
    };
    let reply = call(json!({})).await;
    assert_eq!(
        (&reply["content"], &reply["metadata"]["only_fields"]),
        (&json!([{"id": 1}]), &json!(["id"]))
    );
    assert_eq!(
        call(json!({"response_fields": ["owner.name", "lines[].sku"]})).await,
        json!([{"owner": {"name": "a"}, "lines": [{"sku": "x"}]}])
    );
    assert_eq!(
        call(json!({"response_fields": ["title"]})).await["metadata"],
        json!({"absent_fields": ["title"], "top_fields": ["id", "owner", "lines"]})
    );
    assert_eq!(server.lines(), ["GET /orders"; 3]);
}

#[tokio::test]
async fn a_reply_has_limits_on_size_and_time() {
    let server = Server::start().await;
    server.answer(200, &[JSON], "1".repeat(1001));
    assert_error(
        &server
            .tools(orders().with_reply_bytes(1000))
            .call("create", "{}")
            .await,
        ErrorKind::Failed,
        &["over 1000 bytes", "may have had its effect"],
    );

    tokio::time::pause();
    let silent = orders()
        .with_service(Router::new().fallback(std::future::pending::<()>))
        .operations("")
        .unwrap();
    let start = tokio::time::Instant::now();
    assert_error(
        &test_support::registry(silent).call("list", "{}").await,
        ErrorKind::Timeout,
        &[],
    );
    assert!(start.elapsed() < Duration::from_secs(300));
}

#[tokio::test]
async fn a_write_that_is_sent_on_succeeds_only_with_a_result() {
    let server = Server::start().await;
    let tools = server.tools(orders());
    for (status, media_type, is_error) in [
        (200, "application/json", false),
        (200, "text/html", true),
        (404, "application/json", true),
    ] {
        server.answer(303, &[("location", "/next")], "");
        server.answer(status, &[("content-type", media_type)], "1");
        let outcome = tools.call("create", "{}").await;
        assert_eq!(
            (
                outcome.is_error(),
                outcome.text().contains("may have had its effect")
            ),
            (is_error, is_error)
        );
    }
    server.answer(
        200,
        &[("content-type", "text/csv"), ("content-encoding", "gzip")],
        "noise",
    );
    assert_error(
        &tools.call("replace", "{}").await,
        ErrorKind::Failed,
        &["gzip"],
    );
    assert_eq!(server.take()[0].header("accept-encoding"), Some("identity"));
}
