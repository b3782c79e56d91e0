//! A tool's questions and approvals, through our server and through a mount.

use std::path::PathBuf;

use serde_json::{Value, json};
use test_support::mcp::*;
use test_support::{desk, registry};
use toolwright::{Caller, Decision, Registry, Request, Tool};
use toolwright_mcp::{Remote, Server};

use crate::http::start;

pub(crate) struct Ledger(tempfile::TempDir);

impl Ledger {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn tools(&self) -> Registry {
        desk::with_ledger(self.path("ledger"))
    }

    pub(crate) fn text(&self) -> String {
        std::fs::read_to_string(self.path("ledger")).unwrap_or_default()
    }
}

pub(crate) fn accepted(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

pub(crate) fn yes() -> Value {
    accepted(json!({"approve": true}))
}

pub(crate) fn payee() -> Value {
    accepted(json!({"payee": "the baker", "is_urgent": false}))
}

/// The call again, with the answer to the one question of its reply.
pub(crate) fn again(call: &Value, reply: &Value, answer: Value) -> Value {
    let asked = reply["result"]["inputRequests"]
        .as_object()
        .unwrap_or_else(|| panic!("{reply}"));
    let mut call = call.clone();
    call["requestState"] = reply["result"]["requestState"].clone();
    call["inputResponses"] = json!({asked.keys().next().unwrap(): answer});
    call
}

pub(crate) fn pay() -> Value {
    json!({"name": "pay", "arguments": {"invoice": 7}})
}

#[tokio::test]
async fn in_a_session_the_call_waits_for_its_answers() {
    let ledger = Ledger::new();
    let mut wire = Wire::to(Server::new(ledger.tools()), HANDSHAKE).await;
    wire.send("tools/call", pay()).await;
    for (field, answer) in [
        ("approve", yes()),
        ("payee", accepted(json!({}))),
        ("payee", payee()),
    ] {
        let question = wire.read().await;
        assert_eq!(question["params"]["requestedSchema"]["required"][0], field);
        wire.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": answer}))
            .await;
    }
    assert_eq!(text(&wire.read().await), "paid 7 to the baker");
    assert_eq!(ledger.text(), "reserved 7\npaid 7 to the baker\n");
}

#[tokio::test]
async fn a_request_that_is_made_again_repeats_no_effect() {
    let ledger = Ledger::new();
    let mut wire = Wire::to(Server::new(ledger.tools()), STATELESS).await;
    let approval = wire.ask("tools/call", pay()).await;
    let question = wire
        .ask("tools/call", again(&pay(), &approval, yes()))
        .await;
    assert_eq!(
        wire.ask("tools/call", again(&pay(), &question, json!(7)))
            .await["result"],
        question["result"]
    );
    let other_call = json!({"name": "pay", "arguments": {"invoice": 8}});
    assert_eq!(
        wire.ask("tools/call", again(&other_call, &question, payee()))
            .await["error"]["code"],
        -32602
    );
    for _ in 0..2 {
        assert_eq!(
            text(
                &wire
                    .ask("tools/call", again(&pay(), &question, payee()))
                    .await
            ),
            "paid 7 to the baker"
        );
    }
    assert_eq!(ledger.text(), "reserved 7\npaid 7 to the baker\n");
}

#[tokio::test]
async fn only_an_explicit_yes_approves() {
    let ledger = Ledger::new();
    let mut wire = Wire::to(Server::new(ledger.tools()), STATELESS).await;
    for answer in [
        json!({"action": "accept"}),
        accepted(json!({})),
        accepted(json!({"approve": false})),
        json!({"action": "cancel", "content": {"approve": true}}),
    ] {
        let approval = wire.ask("tools/call", pay()).await;
        assert!(
            text(
                &wire
                    .ask("tools/call", again(&pay(), &approval, answer))
                    .await
            )
            .contains("not approved")
        );
    }
    let mut unasked = pay();
    unasked["inputResponses"] = json!({"approval": yes()});
    assert_eq!(
        wire.ask("tools/call", unasked).await["result"]["resultType"],
        "input_required"
    );
    assert_eq!(ledger.text(), "");
}

#[tokio::test(start_paused = true)]
async fn a_nested_approval_reaches_the_user_who_has_ten_minutes() {
    let outer = Tool::from_fn("settle", "Settle.", |_: Value, call| async move {
        call.call("refund", r#"{"order":3}"#).await.into_result()
    });
    let mut wire = Wire::to(
        Server::new(desk::registry().with_tool(outer).unwrap()),
        STATELESS,
    )
    .await;
    let call = json!({"name": "settle"});
    for (seconds, says) in [(590, "refunded 3"), (610, "no answer came")] {
        let approval = wire.ask("tools/call", call.clone()).await;
        tokio::time::sleep(std::time::Duration::from_secs(seconds)).await;
        assert!(text(&wire.ask("tools/call", again(&call, &approval, yes())).await).contains(says));
    }
}

#[tokio::test]
async fn another_caller_cannot_answer() {
    let ledger = Ledger::new();
    let url = start(
        Server::new(ledger.tools())
            .with_token("a", Caller::new("a"))
            .with_token("b", Caller::new("b")),
    )
    .await;
    let [owner, other] = ["a", "b"].map(|token| crate::visitor::Visitor::new(&url, token));
    let approval = owner.ask("tools/call", pay()).await;
    let question = owner
        .ask("tools/call", again(&pay(), &approval, yes()))
        .await;
    assert_eq!(
        other
            .ask("tools/call", again(&pay(), &question, payee()))
            .await["error"]["code"],
        -32602
    );
    assert_eq!(ledger.text(), "reserved 7\n");
}

/// Our server, behind a proxy that knows only the handshake.
async fn with_handshake_only(server: Server) -> String {
    let refuse_discovery = async |request: axum::extract::Request, next: axum::middleware::Next| {
        if request
            .headers()
            .get("mcp-protocol-version")
            .is_some_and(|version| version == STATELESS)
        {
            return axum::response::IntoResponse::into_response(
                axum::http::StatusCode::BAD_REQUEST,
            );
        }
        next.run(request).await
    };
    let service = server.with_caller(Caller::local()).http_service();
    test_support::http::serve(
        axum::Router::new()
            .fallback_service(service)
            .layer(axum::middleware::from_fn(refuse_discovery)),
    )
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mounted_servers_questions_reach_the_user_of_their_own_call() {
    let ledger = Ledger::new();
    let unguarded = ledger
        .tools()
        .to_builder()
        .approver(|_| async { Decision::Approve })
        .build()
        .unwrap();
    let server = Server::new(unguarded);
    for url in [
        start(server.clone()).await,
        with_handshake_only(server).await,
    ] {
        let tools = registry(Remote::http(url).with_name("bank").mount("").await.unwrap());
        let paying = (0..20).map(|invoice| {
            Request::new("pay", json!({"invoice": invoice})).with_asker(
                move |question| async move {
                    assert_eq!(
                        question.message(),
                        format!("The MCP server `bank` asks: Whom is invoice {invoice} for?")
                    );
                    Ok(Some(
                        json!({"payee": format!("payee {invoice}"), "is_urgent": "false"}),
                    ))
                },
            )
        });
        for (invoice, outcome) in tools.session().send_all(paying).await.iter().enumerate() {
            assert_eq!(outcome.text(), format!("paid {invoice} to payee {invoice}"));
        }
        assert!(tools.call("pay", r#"{"invoice":99}"#).await.is_error());
    }
    assert_eq!(ledger.text().matches("reserved 1\n").count(), 2);
}

#[tokio::test]
async fn an_answer_that_has_lost_its_state_starts_no_new_run() {
    let ledger = Ledger::new();
    let unguarded = ledger
        .tools()
        .to_builder()
        .approver(|_| async { Decision::Approve })
        .build()
        .unwrap();
    let mut wire = Wire::to(Server::new(unguarded), STATELESS).await;
    wire.ask("tools/call", pay()).await;
    let mut answering = again(&pay(), &wire.ask("tools/call", pay()).await, payee());
    answering["requestState"].take();
    assert_eq!(
        text(&wire.ask("tools/call", answering).await),
        "paid 7 to the baker"
    );
    assert_eq!(ledger.text().matches("reserved").count(), 2);
}

#[tokio::test]
async fn a_mounted_tool_whose_server_goes_after_its_question_may_have_run() {
    let ledger = Ledger::new();
    let server = Server::new(ledger.tools()).with_grace(std::time::Duration::ZERO);
    let tools = registry(
        Remote::http(start(server.clone()).await)
            .mount("")
            .await
            .unwrap(),
    );
    let request = Request::new("pay", r#"{"invoice":7}"#).with_asker(move |question| {
        let server = server.clone();
        async move {
            if question.message().contains("Allow") {
                return Ok(Some(json!({"approve": true})));
            }
            server.shutdown().await;
            Ok(Some(payee()["content"].take()))
        }
    });
    test_support::assert_error(
        &tools.session().send(request).await,
        toolwright::ErrorKind::Failed,
        &["part of its work"],
    );
}
