//! Putting a streamed turn together.

use proptest::prelude::*;
use serde_json::{Value, json};
use test_support::runner;
use toolwright_agent::{Agent, Answer, Error, Protocol};

use crate::support::*;
use test_support::mock::wire::{self, chat_chunk};
use test_support::mock::{EVENTS, Mock, PROTOCOLS, Reply, Said, Then};

fn rich_turn() -> Said {
    Said::from("Grüße 😀\n\ndata: x")
        .and_call("a", "add", r#"{"a":1,"b":2}"#)
        .and_call("b", "add", r#"{"a":7}"#)
        .thinking()
}

fn bytes_of(reply: &Reply) -> Vec<u8> {
    reply.chunks.iter().flatten().copied().collect()
}

/// One turn, delivered so.
async fn deliver(
    protocol: Protocol,
    change: impl FnOnce(Reply) -> Reply + Send + 'static,
) -> Result<Answer, Error> {
    let provider = Mock::new(protocol)
        .say_changed(rich_turn(), change)
        .in_memory();
    Agent::new(provider.with_retries(0))
        .with_turn_limit(1)
        .run("Add.", [add_tool()])
        .await
}

fn stream_length(protocol: Protocol) -> usize {
    // A signature is 16 digits at most, and Chat ends with `[DONE]`.
    bytes_of(&Reply::stream(&wire::events(
        protocol,
        &wire::whole(protocol, &rich_turn(), &Value::Null),
    )))
    .len()
        + 32
}

#[tokio::test]
async fn a_stream_split_at_any_byte_gives_the_same_turn() {
    for protocol in PROTOCOLS {
        let whole = deliver(protocol, |reply| reply).await.unwrap();
        assert_eq!(
            (whole.text(), texts(&whole)),
            ("Grüße 😀\n\ndata: x", vec!["3", "7"])
        );
        let cut_at = (0..stream_length(protocol)).map(|at| (at, usize::MAX));
        for (at, size) in cut_at.chain([(0, 1), (0, 2), (0, 3)]) {
            let split = deliver(protocol, move |reply| {
                let bytes = bytes_of(&reply);
                let (head, tail) = bytes.split_at(at.min(bytes.len()));
                Reply {
                    chunks: [head]
                        .into_iter()
                        .chain(tail.chunks(size))
                        .map(<[u8]>::to_vec)
                        .collect(),
                    ..reply
                }
            });
            assert_eq!(
                split.await.unwrap().transcript().messages(),
                whole.transcript().messages(),
                "{protocol} at {at}"
            );
        }
    }
}

#[tokio::test]
async fn a_stream_that_ends_at_any_byte_runs_all_its_calls_or_none() {
    for protocol in PROTOCOLS {
        let mut broken = 0;
        for at in (0..stream_length(protocol)).step_by(3) {
            let cut = deliver(protocol, move |reply| Reply {
                chunks: [bytes_of(&reply).into_iter().take(at).collect()].into(),
                ..reply
            });
            match cut.await {
                Ok(answer) => assert_eq!(texts(&answer), ["3", "7"], "{protocol} at {at}"),
                Err(error) => {
                    assert_says(&error, &["broke off"]);
                    assert_eq!(error.transcript().unwrap().messages().len(), 1);
                    broken += 3;
                }
            }
        }
        assert!(
            broken + 450 > stream_length(protocol),
            "{protocol}: {broken}"
        );
    }
}

#[tokio::test]
async fn a_streamed_turn_is_replayed_as_a_whole_one_is() {
    for protocol in PROTOCOLS {
        let mut replayed = Vec::new();
        for streams in [true, false] {
            let mock = Mock::new(protocol).say(rich_turn()).say("Done.");
            let provider = if streams {
                mock.in_memory()
            } else {
                mock.in_memory().without_streaming()
            };
            Agent::new(provider)
                .run("Add.", [add_tool()])
                .await
                .unwrap();
            replayed
                .push(["input", "messages", "contents"].map(|key| mock.last_body()[key].take()));
        }
        assert_eq!(replayed[0], replayed[1]);
    }
}

#[tokio::test]
async fn other_line_ends_comments_and_unknown_events_change_nothing() {
    for protocol in PROTOCOLS {
        let answer = deliver(protocol, |reply| {
            let text = String::from_utf8(bytes_of(&reply))
                .unwrap()
                .replace("\n\n", "\n\n: alive\n\ndata: {\"type\":\"ping\"}\n\n");
            Reply::new(200, format!("\u{feff}{}", text.replace('\n', "\r\n")))
                .with((EVENTS.0, "Text/Event-Stream; charset=utf-8"))
        });
        assert_eq!(texts(&answer.await.unwrap()), ["3", "7"], "{protocol}");
    }
}

async fn calls_from(fragments: Value) -> Vec<String> {
    let chunk = |fragment: &Value| chat_chunk(json!({"tool_calls": [fragment]}), &Value::Null);
    let events: Vec<_> = fragments
        .as_array()
        .unwrap()
        .iter()
        .map(chunk)
        .chain([chat_chunk(json!({}), &json!("stop"))])
        .collect();
    let mock = Mock::new(Protocol::Chat)
        .reply(Reply::stream(&events))
        .say("Done.");
    let answer = Agent::new(mock.over_http().await)
        .run("Add.", [add_tool()])
        .await
        .unwrap();
    texts(&answer).into_iter().map(str::to_owned).collect()
}

#[tokio::test]
async fn a_new_id_starts_a_new_call_whatever_its_index() {
    let whole = |index: Value, id: &str, a: u8| json!({"index": index, "id": id, "function": {"name": "add", "arguments": format!(r#"{{"a":{a}}}"#)}});
    assert_eq!(
        calls_from(json!([whole(json!(0), "a", 1), whole(json!(0), "b", 2)])).await,
        ["1", "2"]
    );
    assert_eq!(
        calls_from(json!([
            whole(json!(null), "a", 1),
            whole(json!(null), "b", 2)
        ]))
        .await,
        ["1", "2"]
    );
    assert_eq!(
        calls_from(json!([whole(json!(0), "", 1), whole(json!(0), "", 2)])).await,
        ["1", "2"]
    );
    assert_eq!(
        calls_from(json!([whole(json!(0), "a", 1), whole(json!(0), "a", 1)])).await,
        ["1"]
    );
}

#[tokio::test]
async fn interleaved_fragments_are_joined_by_index() {
    let fragments = json!([
        {"index": 0, "id": "a", "function": {"name": "add", "arguments": "{\"a\":"}},
        {"index": 1, "id": "b", "function": {"name": "add", "arguments": "{\"a\":2"}},
        {"index": 0, "function": {"arguments": "1}"}},
        {"index": 1, "id": "", "function": {"name": "add", "arguments": "0}"}},
    ]);
    assert_eq!(calls_from(fragments).await, ["1", "20"]);
}

#[test]
fn no_damage_to_a_stream_panics_or_spoils_the_conversation() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    let junk = prop::sample::select(
        &[
            "",
            "null",
            "[]",
            "{}",
            "-1",
            "1e999",
            "18446744073709551615",
            "\"",
            "\"\"",
            "\n\n",
            "\u{0}",
        ][..],
    );
    let damage = (0..PROTOCOLS.len(), any::<prop::sample::Index>(), junk);
    let held = runner(600).run(&damage, |(protocol, place, junk)| {
        let ended = runtime.block_on(deliver(PROTOCOLS[protocol], move |reply| {
            let text = String::from_utf8(bytes_of(&reply)).unwrap();
            let start = *place.get(
                &text
                    .match_indices("\":")
                    .map(|(at, _)| at + 2)
                    .collect::<Vec<_>>(),
            );
            let end = start + text[start..].find([',', '}']).unwrap();
            Reply {
                chunks: [[&text[..start], junk, &text[end..]].concat().into()].into(),
                then: Then::End,
                ..reply
            }
        }));
        let saved = ended
            .as_ref()
            .map_or_else(|error| error.transcript().unwrap(), Answer::transcript)
            .to_json();
        prop_assert!(
            toolwright_agent::Transcript::from_json(&saved).is_ok(),
            "{}",
            saved
        );
        Ok(())
    });
    held.unwrap();
}
