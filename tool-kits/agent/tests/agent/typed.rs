//! Answers as Rust types.

use toolwright::data;
use toolwright_agent::{Agent, ErrorKind, Script, ToolCall, Turn};

use crate::support::*;
use test_support::mock::{Mock, PROTOCOLS, Said};

#[data]
#[derive(Debug, PartialEq)]
struct Sum {
    total: u32,
}

#[tokio::test]
async fn a_wrong_answer_goes_back_to_be_mended() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol)
            .say(Said::call("a", "final_answer", r#"{"totl":5}"#))
            .say(Said::call("b", "final_answer", r#"{"total":"5"}"#).thinking())
            .say("Welcome.");
        let mut conversation = Agent::new(mock.over_http().await)
            .conversation([add_tool()])
            .unwrap();
        assert_eq!(
            conversation
                .send("2 + 3?")
                .answer_as()
                .await
                .unwrap()
                .value(),
            Some(&Sum { total: 5 })
        );
        assert_says(mock.last_body(), &["did you mean `total`?"]);
        assert_eq!(
            conversation.send("Thanks.").await.unwrap().text(),
            "Welcome."
        );
    }
}

#[tokio::test]
async fn a_type_that_is_no_object_can_be_asked_for() {
    let agent = Agent::new(
        Script::new()
            .call("final_answer", r#"{"answer": [1, 2]}"#)
            .say("7")
            .say("No idea.")
            .say(r#"["Oslo"]"#),
    );
    assert_eq!(
        agent
            .run("List.", [])
            .answer_as::<Vec<u8>>()
            .await
            .unwrap()
            .into_value()
            .unwrap(),
        [1, 2]
    );
    assert_eq!(
        agent
            .run("Count.", [])
            .answer_as::<u8>()
            .await
            .unwrap()
            .into_value()
            .unwrap(),
        7
    );
    assert_eq!(
        agent
            .run("Name.", [])
            .answer_as::<Vec<String>>()
            .await
            .unwrap()
            .into_value()
            .unwrap(),
        ["Oslo"]
    );
}

#[tokio::test]
async fn an_answer_given_beside_other_calls_is_asked_for_again() {
    let hasty = Turn::default()
        .with_call(ToolCall::new("add", r#"{"a": 5}"#))
        .with_call(ToolCall::new("final_answer", r#"{"total": 0}"#));
    let agent = Agent::new(
        Script::new()
            .turn(hasty)
            .say("```json\n{\"total\": 5}\n```"),
    );
    assert_eq!(
        agent
            .run("Add.", [add_tool()])
            .answer_as()
            .await
            .unwrap()
            .value(),
        Some(&Sum { total: 5 })
    );
}

#[tokio::test]
async fn a_run_without_the_answer_says_why() {
    let talkative = Agent::new(Script::new().say("Five.").say("I said five.").say("Five!"));
    assert_eq!(
        talkative
            .run("Add.", [])
            .answer_as::<Sum>()
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::NoAnswer
    );
    let stopped = Agent::new(Script::new().say("Five."))
        .with_turn_limit(1)
        .run("Add.", [])
        .answer_as::<Sum>()
        .await;
    assert_says(
        stopped.unwrap().into_value().unwrap_err(),
        &["at the turn limit"],
    );
}
