//! What settings put into a request.

use serde_json::{Value, json};
use toolwright_agent::{Agent, ErrorKind, Protocol, Provider, ToolChoice};

use crate::support::*;
use test_support::mock::{Mock, PROTOCOLS, Reply, Said};

async fn body(protocol: Protocol, set: impl FnOnce(Provider) -> Provider) -> Value {
    let mock = Mock::new(protocol).say("Done.");
    Agent::new(set(mock.in_memory()))
        .run("Add.", [add_tool()])
        .await
        .unwrap();
    mock.last_body()
}

#[tokio::test]
async fn each_protocol_has_its_path_and_its_header_for_the_key() {
    for (protocol, base, path, header, value) in [
        (
            Protocol::Responses,
            "/v1/",
            "/v1/responses",
            "authorization",
            "Bearer key",
        ),
        (
            Protocol::Chat,
            "/v1?api-version=2",
            "/v1/chat/completions?api-version=2",
            "authorization",
            "Bearer key",
        ),
        (Protocol::Messages, "", "/v1/messages", "x-api-key", "key"),
        (
            Protocol::Messages,
            "/v1",
            "/v1/messages",
            "anthropic-version",
            "2026-10-21",
        ),
        (
            Protocol::Gemini,
            "",
            "/v1beta/models/model:streamGenerateContent?alt=sse",
            "x-goog-api-key",
            "key",
        ),
    ] {
        let mock = Mock::new(protocol).say("Done.");
        let provider = Provider::new(protocol, mock.listen().await + base, "model")
            .with_api_key("key\n")
            .with_header("x-team", "7");
        Agent::new(provider).run("Hello.", []).await.unwrap();
        let head = mock.last_head();
        assert_eq!(
            (head.uri.to_string(), &head.headers[header]),
            (path.to_owned(), &value.parse().unwrap())
        );
        assert_eq!(head.headers["x-team"], "7");
    }
}

#[tokio::test]
async fn a_demand_for_a_call_holds_for_the_first_turn_alone() {
    for protocol in PROTOCOLS {
        for (choice, holds) in [
            (ToolChoice::Auto, [false, false]),
            (ToolChoice::None, [true, true]),
            (ToolChoice::Required, [true, false]),
            (ToolChoice::Tool("add".into()), [true, false]),
        ] {
            let mock = Mock::new(protocol)
                .say(Said::call("a", "add", r#"{"a":1}"#))
                .say("Done.");
            Agent::new(mock.in_memory())
                .with_tool_choice(choice)
                .run("Add.", [add_tool()])
                .await
                .unwrap();
            let has_choice =
                |body: &Value| body.get("tool_choice").or(body.get("toolConfig")).is_some();
            assert_eq!(
                mock.bodies().iter().map(has_choice).collect::<Vec<_>>(),
                holds
            );
        }
    }
}

#[tokio::test]
async fn sampling_output_limits_caching_and_strictness_are_spelt_as_each_provider_does() {
    let sampled = |provider: Provider| {
        provider
            .with_temperature(0.5)
            .with_top_p(0.9)
            .with_max_output_tokens(300)
    };
    let older = |provider| sampled(provider).with_header("anthropic-version", "2023-06-01");
    let cached = Provider::with_prompt_caching;
    for (body, path, want) in [
        (
            body(Protocol::Responses, sampled).await,
            "/max_output_tokens",
            json!(300),
        ),
        (
            body(Protocol::Responses, sampled).await,
            "/store",
            json!(false),
        ),
        (
            body(Protocol::Chat, sampled).await,
            "/max_tokens",
            json!(300),
        ),
        (body(Protocol::Chat, sampled).await, "/top_p", json!(0.9)),
        (
            body(Protocol::Messages, older).await,
            "/temperature",
            json!(0.5),
        ),
        (
            body(Protocol::Gemini, sampled).await,
            "/generationConfig",
            json!({"maxOutputTokens": 300, "temperature": 0.5, "topP": 0.9}),
        ),
        (
            body(Protocol::Messages, cached).await,
            "/cache_control/type",
            json!("ephemeral"),
        ),
        (
            body(Protocol::Responses, cached).await,
            "/prompt_cache_key",
            body(Protocol::Responses, cached).await["prompt_cache_key"].take(),
        ),
        (
            body(Protocol::Responses, Provider::with_strict_tools).await,
            "/tools/0/strict",
            json!(true),
        ),
        (
            body(Protocol::Messages, Provider::with_strict_tools).await,
            "/tools/0/strict",
            json!(true),
        ),
        (
            body(Protocol::Gemini, Provider::with_strict_tools).await,
            "/toolConfig/functionCallingConfig/mode",
            json!("VALIDATED"),
        ),
    ] {
        assert_eq!(body.pointer(path), Some(&want), "{body}");
    }
}

#[tokio::test]
async fn openais_newest_models_take_tools_over_chat_only_without_reasoning() {
    let mock = Mock::new(Protocol::Chat).say("Done.");
    let provider = Provider::new(Protocol::Chat, mock.listen().await, "gpt-6.1-terra")
        .with_max_output_tokens(300);
    Agent::new(provider)
        .run("Add.", [add_tool()])
        .await
        .unwrap();
    let body = mock.last_body();
    assert_eq!(
        (&body["reasoning_effort"], &body["max_completion_tokens"]),
        (&json!("none"), &json!(300))
    );
}

#[tokio::test]
async fn an_extra_field_is_added_merged_or_removed() {
    let thinking = json!({"thinkingConfig": {"includeThoughts": true}});
    let merged = body(Protocol::Gemini, |provider| {
        provider
            .with_top_p(0.5)
            .with_field("generationConfig", thinking)
            .with_field("tools", json!([{"googleSearch": {}}]))
    });
    let merged = merged.await;
    assert_eq!(
        merged["generationConfig"],
        json!({"topP": 0.5, "thinkingConfig": {"includeThoughts": true}})
    );
    assert_eq!(merged["tools"][1], json!({"googleSearch": {}}));
    let changed = body(Protocol::Chat, |provider| {
        provider
            .with_field("stream_options", Value::Null)
            .with_field("seed", 7)
    })
    .await;
    assert_eq!(
        (changed.get("stream_options"), &changed["seed"]),
        (None, &json!(7))
    );
}

#[tokio::test]
async fn a_wrong_setting_is_an_error_before_any_request() {
    let mock = Mock::new(Protocol::Messages);
    let agent = || Agent::new(mock.in_memory());
    for (run, fix) in [
        (
            Agent::new(mock.in_memory().with_temperature(0.5)).run("Hi.", []),
            "2023-06-01",
        ),
        (
            Agent::new(mock.in_memory().with_base_url("localhost:11434")).run("Hi.", []),
            "write it in full",
        ),
        (
            Agent::new(mock.in_memory().with_header("x-team", "a\r\nb: c")).run("Hi.", []),
            "line break",
        ),
        (
            agent()
                .with_tool_choice(ToolChoice::Tool("sum".into()))
                .run("Hi.", [add_tool()]),
            "no tool of that name",
        ),
        (agent().run("Hi.", [add_tool(), add_tool()]), "`add`"),
        (agent().run(" ", []), "the prompt is empty"),
    ] {
        let error = run.await.unwrap_err();
        assert_eq!((error.kind(), mock.bodies().len()), (ErrorKind::Setup, 0));
        assert_says(error, &[fix]);
    }
}

#[tokio::test]
async fn opaque_fields_go_back_unchanged() {
    for (protocol, history, turn) in [
        (Protocol::Responses, "/input/1", "/output/0"),
        (Protocol::Messages, "/messages/1/content", "/content"),
        (Protocol::Gemini, "/contents/1", "/candidates/0/content"),
    ] {
        let said = Said::from("Adding.")
            .and_call("a", "add", r#"{"a":1}"#)
            .thinking();
        let mock = Mock::new(protocol).say(said.clone()).say("Done.");
        Agent::new(mock.over_http().await)
            .run("Add.", [add_tool()])
            .await
            .unwrap();
        let sent = test_support::mock::wire::whole(protocol, &said, &mock.bodies()[0]);
        assert_eq!(
            mock.last_body().pointer(history).unwrap(),
            sent.pointer(turn).unwrap()
        );
    }
}

/// Such fields are no part of OpenAI's own types, so this goes round the mock's checks.
#[tokio::test]
async fn a_gateways_own_fields_go_back_unchanged() {
    let call = json!({"id": "a", "type": "function", "function": {"name": "add", "arguments": "{\"a\": 1}"}, "extra_content": {"signature": "x"}});
    let message = json!({"role": "assistant", "content": "Adding.", "reasoning_content": "Hm.", "tool_calls": [call]});
    let mock = Mock::new(Protocol::Chat).reply(Reply::new(
        200,
        json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
    ));
    Agent::new(mock.in_memory())
        .run("Add.", [add_tool()])
        .await
        .unwrap_err();
    assert_eq!(mock.last_body()["messages"][1], message);
}

#[tokio::test]
async fn a_demand_is_not_made_again_on_resuming_and_a_ban_is_enforced() {
    let mock = Mock::new(Protocol::Chat)
        .say(Said::call("a", "add", r#"{"a":1}"#))
        .say("Done.");
    let agent = Agent::new(mock.in_memory())
        .with_tool_choice(ToolChoice::Required)
        .with_turn_limit(1);
    let mut conversation = agent.conversation([add_tool()]).unwrap();
    conversation.send("Add.").await.unwrap();
    conversation.resume().await.unwrap();
    assert_eq!(mock.last_body().get("tool_choice"), None);

    let agent = Agent::new(
        mock.say(Said::call("a", "add", r#"{"a":1}"#))
            .say("Done.")
            .in_memory(),
    );
    assert_says(
        texts(
            &agent
                .with_tool_choice(ToolChoice::None)
                .run("Add.", [add_tool()])
                .await
                .unwrap(),
        )[0],
        &["denied"],
    );
}

#[tokio::test]
async fn the_tools_instructions_follow_the_agents_once() {
    let mock = Mock::new(Protocol::Messages).say("Yes.");
    let tools = [add_tool(), wait_tool()].map(|tool| tool.with_instructions("Count in groats."));
    Agent::new(mock.in_memory())
        .with_instructions("Be brief.")
        .run("Hi.", tools)
        .await
        .unwrap();
    assert_eq!(mock.last_body()["system"], "Be brief.\n\nCount in groats.");
}
