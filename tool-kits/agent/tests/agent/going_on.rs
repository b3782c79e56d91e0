//! A conversation goes on after Stop, a refused attachment, an overflow or a call that keeps failing.

use std::time::Duration;

use serde_json::json;
use test_support::mock::{Mock, PROTOCOLS, Reply, Said, Then};
use toolwright::{Cancellation, tool};
use toolwright_agent::{
    Agent, Error, ErrorKind, Event, Message, Model, Prompt, Protocol, Query, Script, Stop,
    Transcript, Turn,
};

use crate::support::*;

/// Give the log.
#[tool(manual)]
async fn log(lines: u32) -> String {
    (0..lines).map(|line| format!("línea {line}\n")).collect()
}

fn too_long(protocol: Protocol) -> Reply {
    let error = match protocol {
        Protocol::Messages => {
            json!({"type": "invalid_request_error", "message": "prompt is too long: 208310 tokens > 200000 maximum"})
        }
        Protocol::Gemini => {
            json!({"status": "INVALID_ARGUMENT", "message": "The input token count (9) exceeds the maximum number of tokens allowed (8)."})
        }
        _ => {
            json!({"code": "context_length_exceeded", "message": "Your input is too large for this model."})
        }
    };
    Reply::new(400, json!({"error": error}))
}

/// A turn whose stream stalls after its first words.
fn stalling(protocol: Protocol) -> Mock {
    Mock::new(protocol).say_changed("Once upon a time, a long way off.", |mut reply| {
        let first = reply
            .chunks
            .iter()
            .position(|chunk| String::from_utf8_lossy(chunk).contains("Once upon"));
        reply.chunks.truncate(first.unwrap() + 1);
        Reply {
            then: Then::Repeat(b": alive\n\n".to_vec(), Duration::from_secs(1)),
            ..reply
        }
    })
}

#[tokio::test(start_paused = true)]
async fn after_stop_the_model_sees_what_the_person_saw() {
    for protocol in PROTOCOLS {
        let mock = stalling(protocol).say(" a time.");
        let mut conversation = Agent::new(mock.in_memory())
            .conversation([add_tool()])
            .unwrap();
        let stop = Cancellation::new();
        let run = conversation
            .send("Tell a story.")
            .with_cancellation(stop.clone());
        let stopped = run
            .with_events(move |event| {
                if let Event::Text(_) = event {
                    stop.cancel()
                }
            })
            .await
            .unwrap();
        assert_eq!(
            (stopped.stop(), stopped.text()),
            (Stop::Cancelled, "Once upon")
        );
        assert_eq!(
            conversation.send("Go on.").await.unwrap().text(),
            " a time."
        );
        assert_says(mock.last_body(), &["\"Once upon\"", "Go on."]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_dropped_keeps_its_text_too() {
    let mock = stalling(Protocol::Chat).say(" a time.");
    let mut conversation = Agent::new(mock.in_memory()).conversation([]).unwrap();
    tokio::time::timeout(Duration::from_secs(5), conversation.send("Tell a story."))
        .await
        .unwrap_err();
    conversation.resume().await.unwrap();
    assert_says(
        mock.last_body(),
        &["Once upon", "Go on from where it stopped"],
    );
}

#[tokio::test]
async fn a_refused_attachment_is_left_out_and_both_sides_are_told() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol)
            .say(Said::from("A dot.").thinking())
            .reply(refuses("invalid message format"))
            .say(Said::from("I cannot see it.").thinking())
            .say("Hello.");
        let agent = Agent::new(mock.in_memory());
        let mut conversation = agent.conversation([add_tool()]).unwrap();
        conversation
            .send(Prompt::new("Look.").with_file("dot.png", "image/png", *b"dot"))
            .await
            .unwrap();
        let heard = Heard::default();
        let prompt = Prompt::new("And this?")
            .with_file("tall.png", "image/png", *b"tall")
            .with_file("a.txt", "text/plain", *b"notes");
        let answer = conversation
            .send(prompt)
            .with_events(heard.sink())
            .await
            .unwrap();
        assert_eq!(heard.story(), "<retry>I cannot see it.<turn>");

        let saved = answer.transcript().to_json();
        agent
            .load(Transcript::from_json(&saved).unwrap(), [add_tool()])
            .unwrap()
            .send("Hi.")
            .await
            .unwrap();
        let sent = mock.last_body().to_string();
        assert_says(&sent, &["tall.png", "is left out", "notes", "ZG90"]);
        assert!(
            !sent.contains("dGFsbA==") && saved.contains("dGFsbA=="),
            "{protocol}"
        );
    }
}

#[tokio::test]
async fn nothing_stays_left_out_if_that_did_not_help() {
    let mock = Mock::new(Protocol::Chat)
        .reply(refuses("no"))
        .reply(refuses("no"))
        .say("A dot.");
    let mut conversation = Agent::new(mock.in_memory()).conversation([]).unwrap();
    conversation
        .send(Prompt::new("Look.").with_image("image/png", *b"dot"))
        .await
        .unwrap_err();
    conversation.resume().await.unwrap();
    assert_says(mock.last_body(), &["ZG90"]);
}

#[tokio::test]
async fn after_an_overflow_the_oldest_result_is_shortened_and_can_be_read() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol)
            .say(Said::call("a", "log", r#"{"lines":9000}"#).thinking())
            .say(Said::call("b", "log", r#"{"lines":300}"#).thinking())
            .reply(too_long(protocol))
            .say(Said::call("c", "read_shortened", r#"{"id":"m2-0","offset":100000}"#).thinking())
            .say("It ends at 8999.")
            .say("Hello.");
        let agent = Agent::new(mock.in_memory());
        let answer = agent.run("Read the log.", [log_tool()]).await.unwrap();
        let shortened = mock.bodies()[3].to_string();
        assert_says(
            &shortened,
            &["Shortened to fit", "read_shortened", "m2-0", "línea 299\\n"],
        );
        assert!(!shortened.contains("línea 8999") && shortened.matches("Shortened").count() == 1);
        assert_says(texts(&answer)[2], &["línea 8999\n", "This is the end"]);
        assert!(
            results(answer.transcript())[0]
                .text()
                .ends_with("línea 8999\n")
        );

        let saved = Transcript::from_json(&answer.transcript().to_json()).unwrap();
        assert_eq!(
            agent
                .load(saved, [log_tool()])
                .unwrap()
                .send("Hi.")
                .await
                .unwrap()
                .text(),
            "Hello."
        );
        assert_says(mock.last_body(), &["Shortened to fit"]);
    }
}

/// It takes this many bytes of messages, and answers with 300.
struct Small(usize);

impl Model for Small {
    fn respond<'a>(
        &'a self,
        query: &'a Query<'a>,
    ) -> toolwright::BoxFuture<'a, Result<Turn, Error>> {
        let sent = serde_json::to_string(query.messages()).unwrap();
        let turn = if sent.len() > self.0 {
            Err(Error::new(ErrorKind::TooLong, "it does not fit"))
        } else {
            Ok(Turn::new("word ".repeat(60)))
        };
        Box::pin(std::future::ready(turn))
    }
}

#[tokio::test]
async fn a_conversation_outlives_a_huge_prompt_and_any_number_of_small_ones() {
    let mut conversation = Agent::new(Small(4000)).conversation([]).unwrap();
    let error = conversation
        .send("word ".repeat(200_000))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLong);
    assert_says(error, &["send a shorter prompt"]);
    for _ in 0..60 {
        assert_eq!(
            conversation.send("And then?").await.unwrap().stop(),
            Stop::Done
        );
    }
    let messages = conversation.transcript().messages();
    assert!(
        messages.len() == 121
            && matches!(&messages[0], Message::Prompt(prompt) if prompt.text().len() == 1_000_000)
    );
}

#[tokio::test]
async fn the_same_failing_call_ends_the_run_unless_something_new_has_worked() {
    let mut stuck = Script::new();
    let mut working = Script::new();
    for round in 0..6 {
        stuck = stuck
            .call("add", r#"{"a": 1}"#)
            .call("add", format!(r#"{{"a":{}"one"}}"#, " ".repeat(round)));
        working = working
            .call("add", json!({"a": round}))
            .call("add", r#"{"a": "one"}"#);
    }
    let answer = Agent::new(stuck).run("Add.", [add_tool()]).await.unwrap();
    assert_eq!(
        (answer.stop(), answer.calls().len()),
        (Stop::RepeatedFailure, 8)
    );
    assert_eq!(
        Agent::new(working.say("Done."))
            .run("Add.", [add_tool()])
            .await
            .unwrap()
            .stop(),
        Stop::Done
    );
}
