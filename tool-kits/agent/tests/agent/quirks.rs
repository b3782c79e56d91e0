//! Requests that particular servers and models take.

use std::time::Duration;

use serde_json::{Value, json};
use test_support::mock::wire::chat_chunk;
use test_support::mock::{Mock, Reply, Said, Then};
use tokio::time::Instant;
use toolwright_agent::{Agent, ErrorKind, Protocol, Provider, ToolChoice};

use crate::support::*;

fn named(mock: &Mock, protocol: Protocol, model: &str) -> Provider {
    Provider::new(protocol, "http://127.0.0.1", model).with_transport(mock.clone())
}

fn one_call() -> Said {
    Said::call("a", "add", r#"{"a":1}"#)
}

async fn sent_back(deltas: Value) -> Value {
    let call =
        json!({"tool_calls": [{"id": "a", "function": {"name": "add", "arguments": "{\"a\":1}"}}]});
    let mut events: Vec<_> = deltas
        .as_array()
        .unwrap()
        .iter()
        .map(|delta| chat_chunk(delta.clone(), &Value::Null))
        .collect();
    events.push(chat_chunk(call, &json!("tool_calls")));
    let mock = Mock::new(Protocol::Chat)
        .reply(Reply::stream(&events))
        .say("Done.");
    // The official SDK's types have no reasoning, so under them the second request is refused.
    let _ = Agent::new(mock.in_memory()).run("Add.", [add_tool()]).await;
    mock.last_body()["messages"][1].take()
}

#[tokio::test]
async fn reasoning_goes_back_even_when_empty_and_with_its_fragments_merged() {
    assert_eq!(
        sent_back(json!([{"reasoning_content": ""}])).await["reasoning_content"],
        ""
    );

    let details = |entry: Value| json!({"reasoning_details": [entry]});
    let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "sealed"});
    let message = sent_back(json!([
        details(json!({"type": "reasoning.text", "index": 0, "text": "One, ", "signature": ""})),
        details(json!({"type": "reasoning.text", "index": 0, "text": "two."})),
        details(json!({"type": "reasoning.text", "index": 0, "signature": "signed"})),
        details(sealed.clone()),
        details(sealed.clone()),
    ]))
    .await;
    let merged =
        json!({"type": "reasoning.text", "index": 0, "text": "One, two.", "signature": "signed"});
    assert_eq!(
        message["reasoning_details"],
        json!([merged, sealed, sealed])
    );
}

#[tokio::test]
async fn a_field_that_is_refused_is_left_out_from_then_on() {
    let mock = Mock::new(Protocol::Chat)
        .reply(Reply::new(422, r#"{"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]}"#))
        .reply(refuses("Use 'max_completion_tokens' instead of 'max_tokens'."))
        .reply(refuses("To use function tools, set reasoning_effort to 'none'."))
        .say("One.")
        .say("Two.");
    let agent = Agent::new(mock.in_memory().with_max_output_tokens(99));
    for text in ["One.", "Two."] {
        assert_eq!(agent.run("Add.", [add_tool()]).await.unwrap().text(), text);
    }
    let body = mock.last_body();
    assert_eq!(
        json!([
            body["stream_options"],
            body["max_tokens"],
            body["max_completion_tokens"],
            body["reasoning_effort"]
        ]),
        json!([null, null, 99, "none"])
    );
}

#[tokio::test]
async fn a_change_that_does_not_help_is_not_kept() {
    let mock = Mock::new(Protocol::Chat)
        .reply(refuses("stream_options"))
        .reply(refuses("stream_options"))
        .say("Hello.");
    let agent = Agent::new(mock.in_memory());
    assert_eq!(agent.run("Hi.", []).await.unwrap_err().status(), Some(400));
    agent.run("Hi.", []).await.unwrap();
    assert_eq!(mock.last_body()["stream_options"]["include_usage"], true);
}

#[tokio::test]
async fn a_user_message_is_parted_from_a_tools_where_the_server_demands_it() {
    let mock = Mock::new(Protocol::Chat)
        .say(one_call())
        .reply(refuses(
            "Expected last role User or Tool; unexpected role 'user' after role 'tool'",
        ))
        .say("Hello.");
    let mut conversation = Agent::new(mock.in_memory())
        .with_turn_limit(1)
        .conversation([add_tool()])
        .unwrap();
    conversation.send("Add.").await.unwrap();
    assert_eq!(
        conversation.send("Greet me.").await.unwrap().text(),
        "Hello."
    );
    let body = mock.last_body();
    let roles: Vec<_> = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["role"])
        .collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant", "user"]);
}

#[tokio::test]
async fn the_default_model_of_chat_completions_can_call_tools() {
    let mock = Mock::new(Protocol::Chat).say("Hello.");
    let default: Provider = "openai-chat".parse().unwrap();
    Agent::new(named(&mock, Protocol::Chat, default.model()))
        .run("Hi.", [add_tool()])
        .await
        .unwrap();
    for model in ["gpt-6.2-sol", "gpt-6-astra"] {
        let error = Agent::new(named(&mock, Protocol::Chat, model))
            .run("Hi.", [add_tool()])
            .await
            .unwrap_err();
        assert_says(error, &["use Responses"]);
    }
    assert_eq!(mock.bodies().len(), 1);
}

#[tokio::test]
async fn a_model_that_cannot_be_forced_is_told_to_call_and_held_to_it() {
    let demanding =
        |provider| Agent::new(provider).with_tool_choice(ToolChoice::Tool("add".into()));
    let mock = Mock::new(Protocol::Messages)
        .say(Said::from("No need.").thinking())
        .say(one_call().thinking())
        .say("It is 1.");
    let answer = demanding(named(&mock, Protocol::Messages, "claude-sonnet-5-6"))
        .run("Add.", [add_tool()])
        .await
        .unwrap();
    assert_eq!(texts(&answer), ["1"]);
    assert!(
        mock.bodies()
            .iter()
            .all(|body| body["tool_choice"].is_null())
    );
    assert_says(&mock.bodies()[0], &["You must call `add`"]);

    let mock = Mock::new(Protocol::Chat)
        .reply(refuses("tool_choice is not supported"))
        .say("No.")
        .say("No.")
        .say("No.");
    let error = demanding(mock.in_memory())
        .run("Add.", [add_tool()])
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoAnswer);
}

#[tokio::test]
async fn current_claude_models_may_write_64000_tokens() {
    for (model, tokens) in [
        ("claude-sonnet-5-6", 64_000),
        ("claude-haiku-4-5-20251001", 64_000),
        ("claude-opus-4-20250514", 16_000),
        ("other", 16_000),
    ] {
        let mock = Mock::new(Protocol::Messages).say("Hello.");
        Agent::new(named(&mock, Protocol::Messages, model))
            .run("Hi.", [])
            .await
            .unwrap();
        assert_eq!(mock.last_body()["max_tokens"], tokens, "{model}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_stream_is_asked_for_again_after_five_minutes() {
    let silent = Reply {
        then: Then::Repeat(b": late\n\n".to_vec(), Duration::from_secs(3600)),
        ..Reply::stream(&[])
    };
    let mock = Mock::new(Protocol::Chat).reply(silent).say("Hello.");
    let start = Instant::now();
    assert_eq!(
        Agent::new(mock.in_memory())
            .run("Hi.", [])
            .await
            .unwrap()
            .text(),
        "Hello."
    );
    assert_eq!(start.elapsed().as_secs(), 300);
}

#[tokio::test]
async fn cache_reads_and_writes_are_counted() {
    let usage = json!({"input_tokens": 5, "cache_creation_input_tokens": 70, "cache_read_input_tokens": 25, "output_tokens": 1});
    let reply = json!({"content": [{"type": "text", "text": "Hello."}], "stop_reason": "end_turn", "usage": usage});
    let mock = Mock::new(Protocol::Messages).reply(Reply::new(200, reply));
    let usage = Agent::new(mock.in_memory())
        .run("Hi.", [])
        .await
        .unwrap()
        .transcript()
        .usage();
    assert_eq!(
        (usage.input(), usage.cached_input(), usage.cache_write()),
        (100, 25, 70)
    );
}
