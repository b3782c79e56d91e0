//! One call is one run, however a server streams it and ends the turn.

use proptest::prelude::*;
use serde_json::{Value, json};
use test_support::mock::wire::chat_chunk;
use test_support::mock::{Mock, PROTOCOLS, Reply, Said};
use test_support::runner;
use toolwright_agent::{Agent, Answer, Protocol, Stop};

use crate::support::*;

const WHOLE: &str = r#"{"a": 1, "b": 2}"#;

fn fragment(index: u8, id: &str, name: &str, arguments: &str) -> Value {
    let call =
        json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    chat_chunk(json!({"tool_calls": [call]}), &Value::Null)
}

fn done(events: &[Value]) -> Reply {
    let mut reply = Reply::stream(events);
    reply.chunks.push_back(b"data: [DONE]\n\n".to_vec());
    reply
}

async fn run(protocol: Protocol, reply: Reply) -> Answer {
    let mock = Mock::new(protocol).reply(reply).say("Done.");
    Agent::new(mock.in_memory())
        .run("Add.", [add_tool()])
        .await
        .unwrap()
}

#[test]
fn a_call_runs_once_however_its_arguments_are_streamed_and_repeated() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    let cuts = prop::collection::btree_set(1..WHOLE.len(), 0..4);
    let again = prop::option::of((
        0..2_u8,
        prop::sample::select(&[WHOLE, r#"{"a":1,"b":2}"#, r#"{ "b":2, "a":1 }"#][..]),
        any::<bool>(),
    ));
    let shapes = (cuts, any::<bool>(), any::<bool>(), again);
    let held = runner(500).run(&shapes, |(cuts, is_cumulative, is_always_named, again)| {
        let (id, name) = if is_always_named {
            ("c1", "add")
        } else {
            ("", "")
        };
        let mut events = vec![fragment(0, "c1", "add", "")];
        let mut start = 0;
        for end in cuts.into_iter().chain([WHOLE.len()]) {
            events.push(fragment(0, id, name, &WHOLE[start..end]));
            start = if is_cumulative { 0 } else { end };
        }
        if let Some((index, whole, is_named)) = again {
            events.push(if is_named || index == 1 {
                fragment(index, "c1", "add", whole)
            } else {
                fragment(0, "", "", whole)
            });
        }
        let answer = runtime.block_on(run(Protocol::Chat, done(&events)));
        prop_assert_eq!(texts(&answer), ["3"]);
        Ok(())
    });
    held.unwrap();
}

#[tokio::test]
async fn a_placeholder_or_a_start_is_no_call_of_its_own() {
    for events in [
        [fragment(0, "c1", "add", "{}"), fragment(0, "", "", WHOLE)],
        [
            fragment(0, "c1", "add", "{}"),
            fragment(0, "c1", "add", WHOLE),
        ],
        [fragment(0, "c1", "add", WHOLE), fragment(0, "", "", "{}")],
        [
            fragment(0, "c1", "add", WHOLE),
            fragment(0, "", "add", WHOLE),
        ],
        [
            fragment(0, "c1", "add", &WHOLE[..7]),
            fragment(1, "c1", "add", WHOLE),
        ],
        [
            fragment(0, "c1", "add", WHOLE),
            fragment(1, "c1", "add", ""),
        ],
    ] {
        assert_eq!(
            texts(&run(Protocol::Chat, done(&events)).await),
            ["3"],
            "{events:?}"
        );
    }
}

#[tokio::test]
async fn two_calls_stay_two_and_nothing_is_guessed() {
    let other_id = [
        fragment(0, "c1", "add", WHOLE),
        fragment(1, "c2", "add", WHOLE),
    ];
    assert_eq!(
        texts(&run(Protocol::Chat, done(&other_id)).await),
        ["3", "3"]
    );
    let other_arguments = [
        fragment(0, "c1", "add", WHOLE),
        fragment(1, "c1", "add", r#"{"a":7}"#),
    ];
    assert_eq!(
        texts(&run(Protocol::Chat, done(&other_arguments)).await),
        ["3", "7"]
    );
    let conflicting = [
        fragment(0, "c1", "add", WHOLE),
        fragment(0, "", "", r#"{"a":7}"#),
    ];
    assert!(
        run(Protocol::Chat, done(&conflicting)).await.calls()[0]
            .1
            .is_error()
    );
    let unfinished = [fragment(0, "c1", "add", r#"{"a": 12"#)];
    assert!(
        run(Protocol::Chat, done(&unfinished)).await.calls()[0]
            .1
            .is_error()
    );
}

#[tokio::test]
async fn a_repeated_call_runs_once_in_every_protocol() {
    for protocol in PROTOCOLS {
        for streams in [true, false] {
            let twice = Said::call("c1", "add", WHOLE).and_call("c1", "add", r#"{"b":2,"a":1}"#);
            let provider = Mock::new(protocol).say(twice).say("Done.").in_memory();
            let agent = Agent::new(if streams {
                provider
            } else {
                provider.without_streaming()
            });
            assert_eq!(
                texts(&agent.run("Add.", [add_tool()]).await.unwrap()),
                ["3"],
                "{protocol}"
            );
        }
    }
}

#[tokio::test]
async fn a_whole_call_runs_unless_the_reason_means_cut_off_or_refused() {
    for (reasons, stop) in [
        (
            "tool_use tool_call TOOL_CALLS end_turn STOP eos_token COMPLETE unknown",
            Stop::Done,
        ),
        (
            "length MAX_TOKENS max_output_tokens model_context_window_exceeded",
            Stop::TokenLimit,
        ),
        (
            "content_filter SAFETY guardrail_intervened sensitive refusal",
            Stop::Refusal,
        ),
    ] {
        for reason in reasons.split(' ') {
            let events = [
                fragment(0, "c1", "add", WHOLE),
                chat_chunk(json!({}), &json!(reason)),
            ];
            let answer = run(Protocol::Chat, Reply::stream(&events)).await;
            assert_eq!(
                (answer.stop(), texts(&answer) == ["3"]),
                (stop, stop == Stop::Done),
                "{reason}"
            );
        }
    }
}

#[tokio::test]
async fn a_stream_with_a_mark_at_its_end_needs_no_reason() {
    let item = json!({"type": "response.output_item.done", "item": {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "add", "arguments": WHOLE}});
    let block = json!({"type": "tool_use", "id": "c1", "name": "add", "input": {"a": 3}});
    let part =
        json!({"functionCall": {"name": "add", "args": {"a": 3}}, "thoughtSignature": "c2lnbmVk"});
    for (protocol, reply) in [
        (Protocol::Responses, done(&[item.clone(), item])),
        (
            Protocol::Messages,
            Reply::stream(&[
                json!({"type": "content_block_start", "index": 0, "content_block": block}),
                json!({"type": "message_stop"}),
            ]),
        ),
        (
            Protocol::Gemini,
            done(&[json!({"candidates": [{"content": {"parts": [part]}}]})]),
        ),
    ] {
        assert_eq!(texts(&run(protocol, reply).await), ["3"], "{protocol}");
    }
    let heard = Heard::default();
    let mock = Mock::new(Protocol::Chat).reply(done(&[chat_chunk(
        json!({"content": "Hello."}),
        &Value::Null,
    )]));
    Agent::new(mock.in_memory())
        .run("Hi.", [])
        .with_events(heard.sink())
        .await
        .unwrap();
    assert_eq!(heard.story(), "Hello.<turn>");
}

#[tokio::test]
async fn a_new_id_on_each_fragment_is_still_one_call() {
    for events in [
        vec![
            fragment(0, "c1", "add", ""),
            fragment(0, "c2", "add", WHOLE),
        ],
        vec![
            fragment(0, "c1", "add", ""),
            fragment(0, "c2", "", &WHOLE[..5]),
            fragment(0, "c3", "", &WHOLE[5..]),
        ],
    ] {
        assert_eq!(
            texts(&run(Protocol::Chat, done(&events)).await),
            ["3"],
            "{events:?}"
        );
    }
}

#[tokio::test]
async fn a_call_that_may_be_cut_off_is_not_run() {
    let ending = |reason: &str| chat_chunk(json!({}), &json!(reason));
    let overruled = [
        fragment(0, "c1", "add", WHOLE),
        ending("length"),
        ending("tool_calls"),
    ];
    let only_named = [fragment(0, "c1", "add", "")];
    for events in [&overruled[..], &only_named] {
        assert!(
            run(Protocol::Chat, done(events)).await.calls().is_empty(),
            "{events:?}"
        );
    }
}

#[tokio::test]
async fn blocks_at_one_index_are_all_kept() {
    let mut events = vec![json!({"type": "message_start", "message": {"role": "assistant"}})];
    for (id, arguments) in [("c1", WHOLE), ("c2", r#"{"a":7}"#)] {
        events.push(json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": id, "name": "add", "input": {}}}));
        events.push(json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": arguments}}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}));
    assert_eq!(
        texts(&run(Protocol::Messages, Reply::stream(&events)).await),
        ["3", "7"]
    );
}

#[tokio::test]
async fn streamed_arguments_count_when_the_finished_item_has_none() {
    let item = json!({"type": "function_call", "id": "f1", "call_id": "c1", "name": "add", "arguments": ""});
    let events = [
        json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": WHOLE}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"output": [item]}}),
    ];
    assert_eq!(
        texts(&run(Protocol::Responses, Reply::stream(&events)).await),
        ["3"]
    );
}
