//! The checks that the mocks make can fail, and the mocks speak as the SDKs expect.

use serde_json::{Value, json};
use toolwright_agent::{Agent, Protocol};

use crate::support::*;
use test_support::mock::{Ending, Mock, PROTOCOLS, Said, rules, sdk, wire};

fn turn() -> Said {
    Said::from("Adding.")
        .and_call("a", "add", r#"{"a":1}"#)
        .and_call("b", "add", r#"{"a":2}"#)
        .thinking()
}

/// The second request of a run, with the value at this path replaced, or removed by `null`.
async fn broken(protocol: Protocol, path: &str, value: Value) -> Value {
    let mock = Mock::new(protocol).say(turn()).say("Done.");
    Agent::new(mock.in_memory())
        .with_instructions("Be brief.")
        .run("Add.", [add_tool()])
        .await
        .unwrap();
    let mut body = mock.last_body();
    let (parent, key) = path.rsplit_once('/').unwrap();
    match (body.pointer_mut(parent).unwrap(), value) {
        (Value::Array(items), Value::Null) => drop(items.remove(key.parse().unwrap())),
        (Value::Array(items), value) => items.insert(key.parse().unwrap(), value),
        (Value::Object(members), Value::Null) => drop(members.remove(key).unwrap()),
        (parent, value) => parent[key] = value,
    }
    body
}

#[tokio::test]
async fn each_rule_refuses_a_body_that_breaks_it() {
    use Protocol::{Chat, Gemini, Messages, Responses};
    let user = json!({"role": "user", "content": "Hello."});
    for (protocol, path, value, rule) in [
        (Responses, "/tools", json!([]), "the list of tools is empty"),
        (
            Responses,
            "/tools/0/name",
            json!("fs.read"),
            "not a tool's name",
        ),
        (Responses, "/input/1", json!(null), "lost its reasoning"),
        (
            Responses,
            "/input/1/encrypted_content",
            json!(null),
            "lost its encrypted content",
        ),
        (Responses, "/input/2", user.clone(), "lost what followed it"),
        (Responses, "/input/4/call_id", json!("a"), "used twice"),
        (
            Responses,
            "/input/5",
            user.clone(),
            "no result straight after it",
        ),
        (
            Responses,
            "/input/6",
            json!(null),
            "no result straight after it",
        ),
        (
            Chat,
            "/messages/1",
            json!({"role": "system", "content": "Late."}),
            "not the first",
        ),
        (
            Chat,
            "/messages/1/content",
            json!(null),
            "a message is empty",
        ),
        (
            Chat,
            "/messages/2/tool_calls",
            json!([]),
            "a list of calls is empty",
        ),
        (
            Chat,
            "/messages/2/tool_calls/0/id",
            json!(""),
            "id is empty",
        ),
        (
            Chat,
            "/messages/2/tool_calls/0/function/name",
            json!("maths.add"),
            "name is not",
        ),
        (
            Chat,
            "/messages/2/tool_calls/0/function/arguments",
            json!(r#"{"a":"x"#),
            "not a JSON object",
        ),
        (Chat, "/messages/3", json!(null), "out of order"),
        (Chat, "/messages/4", user, "no result straight after it"),
        (Messages, "/system", json!("Be long."), "has been changed"),
        (Messages, "/messages/0", json!(null), "not the user's"),
        (
            Messages,
            "/messages/0/content",
            json!("Subtract."),
            "has been changed",
        ),
        (
            Messages,
            "/messages/1/content/0/thinking",
            json!("Other."),
            "has been changed",
        ),
        (
            Messages,
            "/messages/1/content/2/text",
            json!(""),
            "a text is empty",
        ),
        (
            Messages,
            "/messages/2/content/0",
            json!({"type": "text", "text": "First."}),
            "no result straight after it",
        ),
        (
            Gemini,
            "/contents/1/parts/2/thoughtSignature",
            json!(null),
            "lost its signature",
        ),
        (
            Gemini,
            "/contents/2",
            json!(null),
            "no result straight after it",
        ),
        (
            Gemini,
            "/contents/2/parts/1",
            json!(null),
            "not those of the calls",
        ),
        (
            Gemini,
            "/contents/2/parts/0/functionResponse/response",
            json!({"$ref": "#"}),
            "points to no part",
        ),
    ] {
        assert_says(
            rules::check(protocol, &broken(protocol, path, value).await).expect_err(path),
            &[rule],
        );
    }
}

#[tokio::test]
#[ignore = "needs the SDKs: scripts/test sdk"]
async fn each_sdk_type_refuses_a_body_that_breaks_it() {
    use Protocol::{Chat, Gemini, Messages, Responses};
    for (protocol, path, value) in [
        (Responses, "/tools/0/strict", json!(null)),
        (Responses, "/input/3/arguments", json!({"a": 1})),
        (Responses, "/input/3/call_id", json!(null)),
        (Responses, "/max_tokens", json!(5)),
        (
            Chat,
            "/messages/2/tool_calls/0/function/arguments",
            json!({"a": 1}),
        ),
        (Chat, "/messages/2/tool_calls/0/index", json!(0)),
        (Chat, "/messages/3/tool_call_id", json!(null)),
        (Messages, "/max_tokens", json!(null)),
        (Messages, "/temperature", json!(0.5)),
        (Messages, "/messages/1/content/3/input", json!("{}")),
        (Messages, "/messages/2/content/0/tool_use_id", json!(null)),
        (Gemini, "/contents/1/parts/2/functionCall/args", json!("{}")),
        (
            Gemini,
            "/tools/0/functionDeclarations/0/input_schema",
            json!({}),
        ),
        (Gemini, "/messages", json!([])),
    ] {
        assert!(
            sdk::check(protocol, "request", &broken(protocol, path, value).await).is_err(),
            "{protocol} {path}"
        );
    }
}

#[test]
#[ignore = "needs the SDKs: scripts/test sdk"]
fn the_mocks_replies_and_events_are_of_the_sdks_types() {
    for protocol in PROTOCOLS {
        for ending in [Ending::Normal, Ending::CutOff, Ending::Refused] {
            let whole = wire::whole(protocol, &turn().ending(ending), &Value::Null);
            assert_eq!(sdk::check(protocol, "reply", &whole), Ok(()));
            wire::events(protocol, &whole)
                .iter()
                .for_each(|event| assert_eq!(sdk::check(protocol, "event", event), Ok(())));
        }
        assert!(sdk::check(protocol, "event", &json!({"made": "up"})).is_err());
    }
}
