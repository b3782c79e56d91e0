//! The loop: which calls run, how each is answered, and why a run stops.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;
use toolwright::{Audience, Call, Cancellation, Reply, tool};
use toolwright_agent::{Agent, ErrorKind, Finish, Script, Stop, ToolCall, Turn, Usage};

use crate::support::*;
use test_support::mock::wire::THOUGHT;
use test_support::mock::{Ending, Mock, PROTOCOLS, Said};

fn waits(seconds: &[u64]) -> Said {
    let call = |said: Said, seconds| {
        said.and_call(
            &format!("c{seconds}"),
            "wait",
            &json!({"seconds": seconds}).to_string(),
        )
    };
    seconds.iter().fold(Said::default(), call)
}

#[tokio::test]
async fn every_protocol_answers_from_a_tools_result_streamed_or_not() {
    for (protocol, streams) in PROTOCOLS
        .into_iter()
        .flat_map(|protocol| [(protocol, true), (protocol, false)])
    {
        let first = Said::from("One moment.")
            .and_call("c1", "add", r#"{"a":2,"b":"3"}"#)
            .thinking();
        let mock = Mock::new(protocol).say(first).say("It is 5 — fünf.");
        let heard = Heard::default();
        let provider = if streams {
            mock.over_http().await
        } else {
            mock.over_http().await.without_streaming()
        };
        let run = Agent::new(provider)
            .with_instructions("Be brief.")
            .run("2 + 3?", [add_tool()]);
        let answer = run.with_events(heard.sink()).await.unwrap();

        assert_eq!(
            (answer.text(), answer.stop(), texts(&answer)),
            ("It is 5 — fünf.", Stop::Done, vec!["5"])
        );
        assert_eq!(
            answer.usage(),
            Usage::new(200, 40).with_cached_input(80).with_reasoning(10)
        );
        assert_eq!(
            heard.story(),
            "One moment.<turn><add><5>It is 5 — fünf.<turn>",
            "{protocol}"
        );
        assert_eq!(
            heard.thinking() == THOUGHT,
            streams && protocol != toolwright_agent::Protocol::Chat
        );
        assert_says(
            mock.last_body(),
            &["Be brief.", "2 + 3?", "One moment.", r#""5""#],
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_calls_of_a_turn_run_at_once_and_are_answered_in_order() {
    let mock = Mock::new(PROTOCOLS[0]).say(waits(&[3, 1, 2])).say("Done.");
    let heard = Heard::default();
    let start = Instant::now();
    let answer = Agent::new(mock.in_memory())
        .run("Wait.", [wait_tool()])
        .with_events(heard.sink())
        .await
        .unwrap();
    assert_eq!(
        (texts(&answer), start.elapsed().as_secs()),
        (vec!["3", "1", "2"], 3)
    );
    assert_says(
        heard.story(),
        &["<wait><wait><wait><progress><progress><progress><1><2><3>"],
    );
}

#[tokio::test]
async fn one_failure_leaves_its_siblings_alone_and_goes_back_as_data() {
    for protocol in PROTOCOLS {
        let too_large = json!({"a": i64::MAX, "b": 1}).to_string();
        let turn = Said::call("a", "add", r#"{"a":1}"#)
            .and_call("b", "add", &too_large)
            .and_call("c", "add", r#"{"a":3}"#);
        let mock = Mock::new(protocol)
            .say(turn.and_call("d", "maths.ad", "{}"))
            .say("Done.");
        let answer = Agent::new(mock.over_http().await)
            .run("Add.", [add_tool()])
            .await
            .unwrap();
        let results = results(answer.transcript());
        assert_eq!(
            results
                .iter()
                .map(|result| result.is_error())
                .collect::<Vec<_>>(),
            [false, true, false, true]
        );
        assert_says(mock.last_body(), &["the sum is too large", "unknown_tool"]);
    }
}

#[tokio::test]
async fn empty_and_repeated_ids_are_replaced_once() {
    for protocol in PROTOCOLS {
        let turn = Said::call("", "add", r#"{"a":1}"#)
            .and_call("", "add", r#"{"a":2}"#)
            .and_call("x", "add", r#"{"a":3}"#);
        let mock = Mock::new(protocol)
            .say(turn)
            .say(Said::call("x", "add", r#"{"a":4}"#))
            .say("Done.");
        let answer = Agent::new(mock.over_http().await)
            .run("Add.", [add_tool()])
            .await
            .unwrap();
        assert_eq!(texts(&answer), ["1", "2", "3", "4"]);
        let minted = answer.calls()[0].0.id();
        let mentions = mock
            .bodies()
            .iter()
            .map(|body| body.to_string().matches(minted).count())
            .collect::<Vec<_>>();
        // Gemini pairs calls without ids by their order.
        assert_eq!(
            mentions,
            if protocol == PROTOCOLS[3] {
                [0, 0, 0]
            } else {
                [0, 2, 2]
            }
        );
    }
}

#[tokio::test]
async fn broken_arguments_are_valid_json_in_history_and_quoted_in_the_error() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol)
            .say(Said::call("a", "add", r#"{"a":"x"#).and_call("b", "add", "{a: 1,}"))
            .say("Oh.");
        let answer = Agent::new(mock.over_http().await)
            .run("Add.", [add_tool()])
            .await
            .unwrap();
        let results = results(answer.transcript());
        assert_says(
            results[0].text(),
            &["invalid_arguments", r#"You sent: {"a":"x"#],
        );
        assert_eq!(results[1].text(), "1");
    }
}

#[tokio::test]
async fn no_call_of_a_cut_off_or_refused_turn_is_run() {
    for protocol in PROTOCOLS {
        for (ending, stop) in [
            (Ending::CutOff, Stop::TokenLimit),
            (Ending::Refused, Stop::Refusal),
        ] {
            let mock = Mock::new(protocol)
                .say(
                    Said::call("a", "add", r#"{"a":1}"#)
                        .thinking()
                        .ending(ending),
                )
                .say("Fine.");
            let mut conversation = Agent::new(mock.over_http().await)
                .conversation([add_tool()])
                .unwrap();
            let answer = conversation.send("Add.").await.unwrap();
            assert_eq!((answer.stop(), answer.calls().len()), (stop, 0));
            assert_eq!(
                conversation.send("Never mind.").await.unwrap().text(),
                "Fine."
            );
            assert_says(mock.last_body(), &["The call was not run"]);
        }
    }
}

#[tokio::test]
async fn a_turn_that_is_only_thinking_is_not_sent_back() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol)
            .say(Said::default().thinking().ending(Ending::CutOff))
            .say("Fine.");
        let mut conversation = Agent::new(mock.over_http().await).conversation([]).unwrap();
        assert_eq!(
            conversation.send("Think.").await.unwrap().to_string(),
            "[stopped: at a token limit]"
        );
        assert_eq!(conversation.resume().await.unwrap().text(), "Fine.");
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_leaves_no_call_unanswered() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol).say(waits(&[1, 20, 30])).say("Stopped.");
        let mut conversation = Agent::new(mock.in_memory())
            .conversation([wait_tool()])
            .unwrap();
        let cancellation = Cancellation::new();
        let start = Instant::now();
        let run = conversation
            .send("Wait.")
            .with_cancellation(cancellation.clone())
            .into_future();
        let (answer, ()) = tokio::join!(run, async {
            tokio::time::sleep(Duration::from_secs(2)).await;
            cancellation.cancel();
        });
        let answer = answer.unwrap();
        assert_eq!(
            (answer.stop(), start.elapsed().as_secs(), texts(&answer)[0]),
            (Stop::Cancelled, 2, "1")
        );
        texts(&answer)[1..]
            .iter()
            .for_each(|text| assert_says(text, &["cancelled"]));
        assert_eq!(conversation.resume().await.unwrap().text(), "Stopped.");
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_leaves_no_call_unanswered() {
    let mock = Mock::new(PROTOCOLS[2]).say(waits(&[1, 20])).say("Stopped.");
    let mut conversation = Agent::new(mock.in_memory())
        .conversation([wait_tool()])
        .unwrap();
    assert!(
        tokio::time::timeout(Duration::from_secs(2), conversation.send("Wait."))
            .await
            .is_err()
    );
    assert_eq!(results(conversation.transcript())[0].text(), "1");
    assert_eq!(conversation.send("Well?").await.unwrap().text(), "Stopped.");
    assert_says(mock.last_body(), &["may or may not have had its effect"]);
}

#[tokio::test(start_paused = true)]
async fn each_limit_stops_a_model_that_would_never_stop() {
    let turn = Turn::default()
        .with_call(ToolCall::new("wait", r#"{"seconds": 10}"#))
        .with_usage(Usage::new(90, 10));
    let endless =
        || Agent::new((0..100).fold(Script::new(), |script, _| script.turn(turn.clone())));
    for (agent, stop, calls) in [
        (endless(), Stop::TurnLimit, 25),
        (endless().with_turn_limit(2), Stop::TurnLimit, 2),
        (endless().with_token_limit(250), Stop::TokenLimit, 3),
        (
            endless().with_time_limit(Duration::from_secs(35)),
            Stop::TimeLimit,
            4,
        ),
    ] {
        let answer = agent.run("Wait.", [wait_tool()]).await.unwrap();
        assert_eq!(
            (
                answer.stop(),
                answer.calls().len(),
                results(answer.transcript()).len()
            ),
            (stop, calls, calls)
        );
    }
}

#[tokio::test]
async fn a_garbled_turn_is_dropped_and_asked_for_again_twice() {
    let garbled = Turn::default()
        .with_call(ToolCall::new("add", r#"{"a": 1}"#))
        .with_finish(Finish::Garbled);
    let script = |count| {
        (0..count)
            .fold(Script::new(), |script, _| script.turn(garbled.clone()))
            .say("Done.")
    };
    let answer = Agent::new(script(2))
        .run("Add.", [add_tool()])
        .await
        .unwrap();
    assert_eq!(
        (answer.calls().len(), answer.transcript().messages().len()),
        (0, 2)
    );
    assert_eq!(
        Agent::new(script(3))
            .run("Add.", [add_tool()])
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::BadReply
    );
}

#[tokio::test]
async fn a_tool_knows_the_agent_and_its_instructions_reach_the_model() {
    /// Say who asks.
    #[tool(manual)]
    async fn who(#[call] call: &Call) -> Reply {
        Reply::success(format!("{:?} {:?}", call.origin(), call.provider_call_id()))
            .with_instruction("Answer in French.")
    }
    let mock = Mock::new(PROTOCOLS[1])
        .say(Said::call("c9", "who", ""))
        .say("Voilà.");
    let agent = Agent::new(mock.in_memory())
        .with_name("desk")
        .with_audience(Audience::Public);
    agent.run("Who?", [who_tool()]).await.unwrap();
    assert_says(
        &mock.last_body()["messages"][2]["content"],
        &["Chat", "desk", "Public", "c9", "Answer in French."],
    );
}

#[tokio::test]
async fn a_script_that_runs_out_says_so() {
    let error = Agent::new(Script::new().call("add", json!({"a": 1})))
        .run("Add.", [add_tool()])
        .await
        .unwrap_err();
    assert_says(&error, &["no turn left"]);
    assert_eq!(results(error.transcript().unwrap())[0].text(), "1");
}
