//! Turns that are no answer: the model gets another try, and then the run fails.

use proptest::prelude::*;
use serde_json::json;
use test_support::mock::{Mock, PROTOCOLS, Reply, Said};
use test_support::runner;
use toolwright::Registry;
use toolwright_agent::{Agent, ErrorKind, Protocol, Script};

use crate::support::*;

const CALL: &str = r#"{"name": "add", "arguments": {"a": 1}}"#;

async fn final_text(first: &str) -> String {
    let script = Script::new().say(first).say("Second try.");
    let answer = Agent::new(script).run("Add.", [add_tool()]).await.unwrap();
    assert!(answer.calls().is_empty());
    answer.text().to_owned()
}

#[tokio::test]
async fn a_call_in_text_is_never_the_answer_and_never_runs() {
    for text in [
        CALL,
        &format!("[{CALL}]"),
        &format!("```json\n{CALL}\n```"),
        &format!("I will add them.\n{CALL}"),
        &format!("<think>Hm.</think>\n{CALL}\n{CALL}"),
        &format!("One moment. <tool_call>\n{CALL}\n</tool_call>"),
        &format!("[TOOL_CALLS][{CALL}]"),
        r#"<|python_tag|>{"type": "function", "name": "add", "parameters": {"a": 1}}"#,
        r#"{"tool_calls": [{"function": {"name": "functions.add", "arguments": "{}"}}]}"#,
        "<tool_call>\n<function=add>\n<parameter=a>\n1\n</parameter>\n</function>\n</tool_call>",
        "Adding.\n<function_calls>\n<invoke name=\"add\">\n</invoke>\n</function_calls>",
        "Sure.<tool_call>add\n<arg_key>a</arg_key><arg_value>1</arg_value></tool_call>",
        "<add><a>1</a></add>",
        "[add(a=1, b=2)]",
        "```tool_code\nprint(default_api.add(a=1))\n```",
        "",
        " \n",
        "<think>Only thoughts.</think>",
    ] {
        assert_eq!(final_text(text).await, "Second try.", "{text}");
    }
}

#[tokio::test]
async fn an_answer_that_only_speaks_of_calls_stands() {
    for text in [
        &format!("To add, send this:\n```json\n{CALL}\n```"),
        &format!("I sent {CALL}, and got 1."),
        "Qwen wraps a call in `<tool_call>{..}</tool_call>`.",
        "Qwen wraps a call in <tool_call> tags.",
        r#"{"name": "Ann", "arguments": ["for", "against"]}"#,
        r#"{"name": "add", "uses": 3}"#,
        "add(2, 3) is 5 (five)",
        "<b>add</b>",
    ] {
        assert_eq!(final_text(text).await, text);
    }
}

#[test]
fn no_text_makes_the_search_for_a_call_panic() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    let piece = prop::sample::select(
        &[
            "add",
            "(",
            ")",
            "<",
            ">",
            "</think>",
            "<tool_call",
            "`",
            "```",
            "\n",
            "{",
            "[",
            "é",
            "😀",
            "=",
            "\"",
            CALL,
        ][..],
    );
    let held = runner(500).run(&prop::collection::vec(piece, 0..12), |pieces| {
        let text = pieces.concat();
        let answer = runtime.block_on(final_text(&text));
        prop_assert!(answer == text || answer == "Second try.");
        Ok(())
    });
    held.unwrap();
}

#[tokio::test]
async fn the_model_is_told_what_was_wrong_and_the_third_in_a_row_is_an_error() {
    for protocol in PROTOCOLS {
        for (text, told, cause) in [
            (CALL, "written as text", "tool parser"),
            ("", "was empty", "is empty"),
        ] {
            let mock = Mock::new(protocol)
                .say(text)
                .say(text)
                .say(Said::call("a", "add", r#"{"a":1}"#))
                .say(text)
                .say(text)
                .say(text);
            let error = Agent::new(mock.in_memory())
                .run("Add.", [add_tool()])
                .await
                .unwrap_err();
            assert_eq!(
                (error.kind(), mock.bodies().len()),
                (ErrorKind::BadReply, 6),
                "{protocol}: {error}"
            );
            assert_says(error, &[cause]);
            assert_says(&mock.bodies()[1], &[told]);
        }
    }
}

#[tokio::test]
async fn a_call_that_the_provider_refuses_gets_another_try() {
    let error = json!({"error": {"message": "`a` is not a number", "code": "tool_use_failed"}});
    let mock = Mock::new(Protocol::Chat)
        .reply(Reply::new(400, &error))
        .reply(Reply::stream(&[error]))
        .say("Done.");
    assert_eq!(
        Agent::new(mock.in_memory())
            .run("Add.", [add_tool()])
            .await
            .unwrap()
            .text(),
        "Done."
    );
    assert_says(mock.last_body(), &["`a` is not a number"]);
}

#[tokio::test]
async fn a_loop_of_ones_own_is_told_too() {
    let session = Registry::builder()
        .tool(add_tool())
        .build()
        .unwrap()
        .session();
    let reply = json!({"choices": [{"message": {"content": CALL}, "finish_reason": "stop"}]});
    assert_says(
        Protocol::Chat.answer(&session, reply).await.unwrap_err(),
        &["ask again", "a call as text"],
    );
}

#[tokio::test]
async fn geminis_other_is_no_refusal_and_a_lost_signature_is_not_sent_again() {
    let ending = |reason: &str| {
        Reply::stream(&[
            json!({"candidates": [{"content": {"parts": [{"text": "Half"}]}, "finishReason": reason}]}),
        ])
    };
    let mock = Mock::new(Protocol::Gemini)
        .reply(ending("OTHER"))
        .say("Whole.");
    assert_eq!(
        Agent::new(mock.in_memory())
            .run("Hi.", [])
            .await
            .unwrap()
            .text(),
        "Whole."
    );
    let mock = Mock::new(Protocol::Gemini).reply(ending("MISSING_THOUGHT_SIGNATURE"));
    assert_says(
        Agent::new(mock.in_memory())
            .run("Hi.", [])
            .await
            .unwrap_err(),
        &["thoughtSignature"],
    );
    assert_eq!(mock.bodies().len(), 1);
}
