//! Real providers' replies, each with the request that the provider accepted after it.
//!
//! `RECORDINGS` names a JSON Lines file whose rows have `source`, `protocol`, `streamed`, `reply` and `next_request`.

use std::collections::BTreeSet;

use serde_json::Value;
use test_support::mock::{EVENTS, Mock, Reply};
use toolwright_agent::{Agent, Protocol};

const OPAQUE_KEYS: [&str; 14] = [
    "id",
    "call_id",
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
    "data",
    "thinking",
    "reasoning",
    "reasoning_content",
    "reasoning_text",
    "reasoning_opaque",
    "namespace",
    "phase",
];

/// Each opaque text with its key. A text within reasoning counts, and a call's arguments do not.
fn opaque(key: &str, value: &Value, is_reasoning: bool, found: &mut BTreeSet<(String, String)>) {
    match value {
        Value::String(text)
            if OPAQUE_KEYS.contains(&key)
                || (is_reasoning && matches!(key, "text" | "summary")) =>
        {
            // Some recorded clients renamed the reasoning that they were sent. We keep the server's name for it.
            let key = if key == "reasoning_content" {
                "reasoning"
            } else {
                key
            };
            found.insert((key.to_owned(), text.clone()));
        }
        Value::Array(items) => items
            .iter()
            .for_each(|item| opaque(key, item, is_reasoning, found)),
        Value::Object(members) if !matches!(key, "input" | "args" | "arguments") => {
            let is_reasoning = is_reasoning
                || value["type"]
                    .as_str()
                    .is_some_and(|kind| kind.starts_with("reasoning"));
            members
                .iter()
                .for_each(|(key, member)| opaque(key, member, is_reasoning, found));
        }
        _ => {}
    }
}

/// Those of the model's last turn in a request.
fn of_last_turn(request: &Value) -> BTreeSet<(String, String)> {
    let history = ["messages", "input", "contents"]
        .iter()
        .find_map(|key| request[key].as_array())
        .unwrap();
    let is_models = |item: &&Value| match item["role"].as_str() {
        Some(role) => role == "assistant" || role == "model",
        None => item["type"] != "function_call_output",
    };
    let mut found = BTreeSet::new();
    for item in history
        .iter()
        .rev()
        .skip_while(|item| !is_models(item))
        .take_while(is_models)
    {
        opaque("", item, false, &mut found);
    }
    found
}

#[tokio::test]
#[ignore = "needs recorded replies: scripts/test recordings"]
async fn every_opaque_field_that_a_provider_took_back_is_sent_back() {
    let rows = std::fs::read_to_string(std::env::var("RECORDINGS").unwrap()).unwrap();
    let mut requests = 0;
    let mut fields = 0;
    let mut lost = Vec::new();
    for row in rows
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let Some(accepted) = row["next_request"].as_str() else {
            continue;
        };
        let protocol = match row["protocol"].as_str().unwrap() {
            "openai" => Protocol::Responses,
            "openai-chat" => Protocol::Chat,
            "anthropic" => Protocol::Messages,
            _ => Protocol::Gemini,
        };
        let reply = Reply::new(200, row["reply"].as_str().unwrap());
        let mock = Mock::new(protocol).reply(if row["streamed"] == true {
            reply.with(EVENTS)
        } else {
            reply
        });
        // The mock has no second turn, and only the request for it matters.
        Agent::new(mock.in_memory())
            .run("Go on.", [])
            .await
            .unwrap_err();
        let sent = of_last_turn(&mock.bodies()[1]);
        let wanted = of_last_turn(&serde_json::from_str(accepted).unwrap());
        requests += 1;
        fields += wanted.len();
        lost.extend(
            wanted
                .difference(&sent)
                .map(|(key, text)| format!("{}: {key} = {text:.60}", row["source"])),
        );
    }
    println!("{fields} opaque fields in {requests} requests");
    assert!(
        fields > 0 && lost.is_empty(),
        "{} lost:\n{}",
        lost.len(),
        lost.join("\n")
    );
}
