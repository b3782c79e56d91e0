//! The providers' own tool search.

use serde_json::{Value, json};
use test_support::mock::{Mock, Said};
use toolwright::{ContextKey, Tool};
use toolwright_agent::{Agent, Protocol, Provider, Script};

use crate::support::*;

fn tools() -> [Tool; 3] {
    let search = Tool::from_fn("search_tools", "Find tools.", |_: Value, _| async {
        Ok(())
    });
    [
        add_tool().deferred(),
        wait_tool(),
        search.provides(ContextKey::new::<Vec<Tool>>("found_tools")),
    ]
}

fn named(mock: &Mock, protocol: Protocol, model: &str) -> Provider {
    Provider::new(protocol, "http://127.0.0.1", model).with_transport(mock.clone())
}

/// Each tool's name or type, with a star if it is deferred.
fn declared(body: &Value) -> String {
    let label = |tool: &Value| {
        format!(
            "{}{}",
            tool["name"].as_str().or(tool["type"].as_str()).unwrap(),
            if tool["defer_loading"] == true {
                "*"
            } else {
                ""
            }
        )
    };
    let mut labels: Vec<_> = body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(label)
        .collect();
    labels.sort();
    labels.join(" ")
}

#[tokio::test]
async fn a_model_with_a_search_of_its_own_is_given_deferred_declarations() {
    for (protocol, model, expected) in [
        (Protocol::Responses, "gpt-6.2-sol", "add* tool_search wait"),
        (
            Protocol::Messages,
            "claude-sonnet-5-6",
            "add* tool_search_tool_bm25 wait",
        ),
        (
            Protocol::Responses,
            "gpt-5.2",
            "call_tool search_tools wait",
        ),
        (Protocol::Messages, "qwen3", "call_tool search_tools wait"),
    ] {
        let mock = Mock::new(protocol)
            .say(Said::call("a", "add", r#"{"a":1}"#))
            .say("Done.");
        let answer = Agent::new(named(&mock, protocol, model))
            .run("Add.", tools())
            .await
            .unwrap();
        assert_eq!(
            (texts(&answer), &*declared(&mock.last_body())),
            (vec!["1"], expected)
        );
    }
}

#[tokio::test]
async fn the_registrys_search_is_used_on_request_or_where_a_gateway_refuses_the_other() {
    let mock = Mock::new(Protocol::Messages)
        .say("One.")
        .reply(refuses(
            "tools.1.defer_loading: Extra inputs are not permitted",
        ))
        .say("Two.");
    let provider = named(&mock, Protocol::Messages, "claude-sonnet-5-6");
    for provider in [provider.clone().without_deferred_loading(), provider] {
        Agent::new(provider).run("Hi.", tools()).await.unwrap();
        assert_eq!(declared(&mock.last_body()), "call_tool search_tools wait");
    }
}

#[tokio::test]
async fn another_models_call_of_a_deferred_tool_gets_openais_namespace() {
    let earlier = Agent::new(Script::new().call("add", r#"{"a":1}"#).say("It is 1."))
        .run("Add.", tools())
        .await
        .unwrap();
    let mock = Mock::new(Protocol::Responses).say("Yes.");
    let agent = Agent::new(named(&mock, Protocol::Responses, "gpt-6.2-sol"));
    agent
        .load(earlier.transcript().clone(), tools())
        .unwrap()
        .send("Sure?")
        .await
        .unwrap();
    assert_eq!(mock.last_body()["input"][1]["namespace"], json!("add"));
}
