//! The server, over HTTP.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;
use test_support::desk;
use toolwright::Caller;
use toolwright_mcp::Server;

use crate::visitor::Visitor;
use test_support::mcp::*;

pub(crate) async fn start(server: Server) -> String {
    let listener = server.bind("127.0.0.1:0").await.unwrap();
    let url = listener.url();
    tokio::spawn(listener.serve());
    url
}

pub(crate) async fn start_app(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_clients_at_once_see_only_their_own() {
    let caller = |number: u32| {
        Caller::new(format!("user-{number}")).with_role(if number.is_multiple_of(3) {
            "accounts"
        } else {
            "sales"
        })
    };
    let with_caller =
        |server: Server, number| server.with_token(format!("token-{number}"), caller(number));
    let first = Visitor::new(
        &start((0..200).fold(Server::new(desk::registry()), with_caller)).await,
        "",
    );
    let all_have_written = Arc::new(tokio::sync::Barrier::new(200));
    let visit = |number: u32| {
        let visitor = Visitor {
            token: format!("token-{number}"),
            ..first.clone()
        };
        let all_have_written = all_have_written.clone();
        async move {
            let visitor = if number.is_multiple_of(2) {
                visitor.shake_hands().await
            } else {
                visitor
            };
            assert!(text(&visitor.call("recall", json!({})).await).contains("missing_context"));
            let remembered = visitor
                .call("remember", json!({"text": format!("note {number}")}))
                .await;
            all_have_written.wait().await;
            assert_eq!(
                text(&visitor.call("recall", context_of(&remembered)).await),
                format!("note {number}")
            );
            assert_eq!(
                text(&visitor.call("whoami", json!({})).await),
                format!("user-{number} by Mcp")
            );
            assert_eq!(
                text(&visitor.call("add", json!({"a": number, "b": 1})).await),
                (number + 1).to_string()
            );
            assert_eq!(
                visitor
                    .ask("tools/list", json!({}))
                    .await
                    .to_string()
                    .contains("ledger"),
                number.is_multiple_of(3)
            );
            assert_eq!(
                visitor.call("ledger", json!({"a": 1})).await["error"].is_null(),
                number.is_multiple_of(3)
            );
        }
    };
    assert_eq!(
        (0..200)
            .map(visit)
            .collect::<tokio::task::JoinSet<_>>()
            .join_all()
            .await
            .len(),
        200
    );
}

#[tokio::test]
async fn a_session_is_of_no_use_to_another_caller() {
    let url = start(
        Server::new(desk::registry())
            .with_token("a", Caller::new("a"))
            .with_token("b", Caller::new("b")),
    )
    .await;
    let owner = Visitor::new(&url, "a").shake_hands().await;
    owner.call("remember", json!({"text": "mine"})).await;
    let other = Visitor {
        token: "b".to_owned(),
        ..owner.clone()
    };
    assert_eq!(other.status(|post| post).await, 404);
    for request in [other.client.get(&url), other.client.delete(&url)] {
        let request = request
            .bearer_auth("b")
            .header("accept", "text/event-stream")
            .header("mcp-session-id", other.session.clone().unwrap());
        assert_eq!(request.send().await.unwrap().status(), 404);
    }
    assert_eq!(text(&owner.call("recall", json!({})).await), "mine");
    let second = Visitor::new(&url, "a").shake_hands().await;
    assert!(text(&second.call("recall", json!({})).await).contains("missing_context"));
}

#[tokio::test]
async fn one_id_in_two_tenants_shares_no_session() {
    let user = |tenant: &str| Caller::new("user-7").with_tenant(tenant);
    let url = start(
        Server::new(desk::registry())
            .with_token("north", user("north"))
            .with_token("south", user("south")),
    )
    .await;
    let owner = Visitor::new(&url, "north").shake_hands().await;
    let other = Visitor {
        token: "south".to_owned(),
        ..owner
    };
    assert_eq!(other.status(|post| post).await, 404);

    let north = Visitor::new(&url, "north");
    let handle = context_of(&north.call("remember", json!({"text": "mine"})).await);
    assert_eq!(text(&north.call("recall", handle.clone()).await), "mine");
    assert!(
        text(&Visitor::new(&url, "south").call("recall", handle).await).contains("missing_context")
    );
}

#[tokio::test]
async fn a_role_that_is_taken_away_is_gone_at_once() {
    let is_accountant = Arc::new(AtomicBool::new(true));
    let directory = is_accountant.clone();
    let server = Server::new(desk::registry()).with_authenticator(move |token| {
        let caller = Caller::new("a").with_role(if directory.load(SeqCst) {
            "accounts"
        } else {
            "none"
        });
        async move {
            if token == "lost" {
                Err("no directory".into())
            } else {
                Ok((token == "good").then_some(caller))
            }
        }
    });
    let url = start(server).await;
    let visitor = Visitor::new(&url, "good").shake_hands().await;
    assert_eq!(text(&visitor.call("ledger", json!({"a": 1})).await), "1");
    is_accountant.store(false, SeqCst);
    assert_eq!(
        visitor.call("ledger", json!({"a": 1})).await["error"]["code"],
        -32602
    );
    for (token, status) in [("bad", 401), ("", 401), ("lost", 503)] {
        assert_eq!(Visitor::new(&url, token).status(|post| post).await, status);
    }
}

#[tokio::test]
async fn host_origin_and_size_are_checked() {
    let server = Server::new(desk::registry())
        .with_allowed_host("tools.example")
        .with_allowed_origin("https://app.example/");
    let visitor = Visitor::new(&start(server).await, "");
    for (header, value, status) in [
        ("host", "localhost", 200),
        ("host", "tools.example", 200),
        ("host", "rebound.example", 403),
        ("origin", "http://localhost:3000", 200),
        ("origin", "https://app.example", 200),
        ("origin", "https://app.example:8443", 403),
        ("origin", "https://other.example", 403),
        ("origin", "null", 403),
    ] {
        assert_eq!(
            visitor.status(|post| post.header(header, value)).await,
            status,
            "{value}"
        );
    }
    let small = desk::registry()
        .to_builder()
        .limits(toolwright::Limits::default().with_argument_bytes(10))
        .build()
        .unwrap();
    assert_eq!(
        Visitor::new(&start(Server::new(small)).await, "")
            .status(|post| post.body(" ".repeat(70_000)))
            .await,
        413
    );
}

#[tokio::test]
async fn an_open_address_needs_tokens() {
    let server = Server::new(desk::registry()).with_caller(Caller::new("anyone"));
    assert!(
        server
            .bind("0.0.0.0:0")
            .await
            .unwrap_err()
            .to_string()
            .contains("give each caller a token")
    );
}

#[tokio::test]
async fn the_service_mounts_into_an_app_and_takes_its_callers() {
    let service = || Server::new(desk::registry()).http_service();
    let signed_in = axum::Router::new()
        .nest_service("/mcp", service())
        .layer(axum::Extension(Caller::new("member")));
    let url = start_app(
        axum::Router::new()
            .nest("/members", signed_in)
            .nest_service("/forgotten", service()),
    )
    .await;
    assert_eq!(
        text(
            &Visitor::new(&format!("{url}/members/mcp"), "")
                .call("whoami", json!({}))
                .await
        ),
        "member by Mcp"
    );
    assert_eq!(
        Visitor::new(&format!("{url}/forgotten"), "")
            .status(|post| post)
            .await,
        401
    );
}
