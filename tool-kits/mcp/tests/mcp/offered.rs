//! Prompts, resources and their completion.

use serde_json::{Value, json};
use test_support::mcp::*;
use toolwright::{Caller, Limits, Policy, Registry, Session, data, prompt, resource};
use toolwright_mcp::Server;
use toolwright_store::{Filter, Store};

#[data]
enum Tone {
    Formal,
    Friendly,
    Terse,
}

/// Draft a reply.
#[prompt(manual, title = "Reply", complete(ticket = tickets))]
async fn reply(
    /// The ticket's number.
    ticket: u32,
    tone: Option<Tone>,
) -> Value {
    json!([{"role": "user", "content": format!("Reply to {ticket}, {}.", json!(tone))}, {"role": "assistant", "content": "Dear"}])
}

async fn tickets(typed: String, session: Session) -> Vec<String> {
    assert_ne!(typed, "panic");
    (0..150)
        .map(|number| format!("{}-{typed}{number}", session.caller().id()))
        .collect()
}

/// A page.
#[resource(manual, uri = "wiki://{+path}{?copies}", media_type = "text/markdown")]
async fn page(path: &str, #[arg(default = 1)] copies: usize) -> Option<String> {
    (path != "none").then(|| path.repeat(copies))
}

/// The index.
#[resource(manual, uri = "wiki://index")]
async fn index() -> Vec<&'static str> {
    vec!["a/b"]
}

fn tools() -> Registry {
    let guarded = [reply_prompt(), page_resource()]
        .map(|tool| tool.with_policy(Policy::new().roles(["staff"])));
    Registry::builder()
        .tools(guarded)
        .tool(index_resource())
        .limits(Limits::default().with_result_bytes(1000))
        .build()
        .unwrap()
}

fn for_staff(tools: Registry) -> Server {
    Server::new(tools).with_caller(Caller::new("s").with_role("staff"))
}

#[tokio::test]
async fn a_prompt_is_listed_filled_in_and_completed() {
    for version in [HANDSHAKE, STATELESS] {
        let mut wire = Wire::to(for_staff(tools()), version).await;
        let arguments = json!([{"name": "ticket", "description": "The ticket's number.", "required": true}, {"name": "tone", "required": false}]);
        assert_eq!(
            wire.ask("prompts/list", json!({})).await["result"]["prompts"],
            json!([{"name": "reply", "title": "Reply", "description": "Draft a reply.", "arguments": arguments}])
        );
        let messages = wire
            .ask(
                "prompts/get",
                json!({"name": "reply", "arguments": {"ticket": "7", "tone": ""}}),
            )
            .await["result"]["messages"]
            .take();
        assert_eq!(
            (&messages[0]["content"]["text"], &messages[1]["role"]),
            (&json!("Reply to 7, null."), &json!("assistant"))
        );
        assert_eq!(
            wire.ask("prompts/get", json!({"name": "reply"})).await["error"]["code"],
            -32602
        );

        let typing = |name, value| json!({"ref": {"type": "ref/prompt", "name": "reply"}, "argument": {"name": name, "value": value}});
        assert_eq!(
            wire.ask("completion/complete", typing("tone", "f")).await["result"]["completion"]["values"],
            json!(["Formal", "Friendly"])
        );
        let many =
            wire.ask("completion/complete", typing("ticket", "4")).await["result"]["completion"]
                .take();
        assert_eq!(
            json!([many["values"][99], many["values"][100], many["hasMore"]]),
            json!(["s-499", null, true])
        );
        assert_eq!(
            wire.ask("completion/complete", typing("ticket", "panic"))
                .await["error"]["code"],
            -32603
        );
    }
}

#[tokio::test]
async fn a_resource_is_found_by_its_uri_and_is_never_cut() {
    let mut wire = Wire::to(for_staff(tools()), HANDSHAKE).await;
    assert_eq!(
        wire.ask("resources/list", json!({})).await["result"]["resources"][0]["uri"],
        "wiki://index"
    );
    assert_eq!(
        wire.ask("resources/templates/list", json!({})).await["result"]["resourceTemplates"][0]["name"],
        "page"
    );
    for (uri, media_type, text) in [
        ("wiki://index", "application/json", r#"["a/b"]"#),
        ("wiki://a/b%20?copies=2", "text/markdown", "a/b a/b "),
    ] {
        assert_eq!(
            wire.ask("resources/read", json!({"uri": uri})).await["result"]["contents"],
            json!([{"uri": uri, "mimeType": media_type, "text": text}])
        );
    }
    for (uri, code) in [
        ("wiki://none", -32002),
        ("wiki://a/../../key", -32002),
        ("wiki://a?copies=x", -32602),
        ("wiki://a?copies=2000", -32603),
    ] {
        assert_eq!(
            wire.ask("resources/read", json!({"uri": uri})).await["error"]["code"],
            code,
            "{uri}"
        );
    }
}

#[tokio::test]
async fn they_have_the_roles_and_the_audit_trail_of_tools() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("store.db").to_str().unwrap())
        .await
        .unwrap();
    let mut guest = Wire::to(
        Server::new(store.attach(tools().to_builder()).build().unwrap()),
        STATELESS,
    )
    .await;
    assert_eq!(
        guest.ask("prompts/list", json!({})).await["result"]["prompts"],
        json!([])
    );
    for (method, params) in [
        (
            "prompts/get",
            json!({"name": "reply", "arguments": {"ticket": "7"}}),
        ),
        ("resources/read", json!({"uri": "wiki://a"})),
        (
            "completion/complete",
            json!({"ref": {"name": "reply"}, "argument": {"name": "ticket"}}),
        ),
        ("tools/call", json!({"name": "index"})),
    ] {
        assert_eq!(
            guest.ask(method, params).await["error"]["code"],
            -32602,
            "{method}"
        );
    }
    guest
        .ask("resources/read", json!({"uri": "wiki://index"}))
        .await;
    let history = store.history(&Filter::new()).await.unwrap();
    assert!(
        history
            .records()
            .iter()
            .any(|record| record.tool() == "index" && record.text() == Some(r#"["a/b"]"#))
    );
}

#[tokio::test]
async fn a_subscriber_hears_only_of_what_it_may_read() {
    for version in [HANDSHAKE, STATELESS] {
        let server = Server::new(tools());
        let mut guest = Wire::to(server.clone(), version).await;
        let uris = ["wiki://secret", "wiki://index"];
        if version == STATELESS {
            guest
                .send(
                    "subscriptions/listen",
                    json!({"notifications": {"resourceSubscriptions": uris}}),
                )
                .await;
            guest.read().await;
        } else {
            for uri in uris {
                guest.ask("resources/subscribe", json!({"uri": uri})).await;
            }
        }
        uris.iter().for_each(|uri| server.resource_changed(uri));
        assert_eq!(guest.read().await["params"]["uri"], "wiki://index");
    }
}
