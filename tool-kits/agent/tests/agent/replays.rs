//! Recording a run, and playing it again.

use serde_json::{Value, json};
use test_support::mock::{Mock, PROTOCOLS, Said};
use toolwright::{Pinned, Policy, Tool, read_artifact_tool};
use toolwright_agent::{
    Agent, Error, ErrorKind, Message, Prompt, Recording, Replay, Script, ToolCall, Turn,
};

use crate::support::*;

fn two_calls() -> Script {
    Script::new()
        .call("add", r#"{"a": "1"}"#)
        .call("add", "{'a': 2}")
        .say("One\nand two.")
}

async fn recorded() -> String {
    let recording = Recording::new();
    let agent = Agent::new(two_calls())
        .with_instructions("Be brief.")
        .with_recording(&recording);
    agent.run("Add.", [add_tool()]).await.unwrap();
    recording.to_json()
}

async fn replay(instructions: &str, prompt: &str, tools: Vec<Tool>) -> Result<String, Error> {
    let replay = Replay::from_json(&recorded().await)?;
    let answer = Agent::new(replay.clone())
        .with_instructions(instructions)
        .run(prompt, tools)
        .await?;
    replay.finish()?;
    Ok(format!("{:?} {answer}", texts(&answer)))
}

fn adding_wrongly() -> Tool {
    let add = add_tool();
    Tool::from_fn("add", add.spec().purpose(), |_: Value, _| async { Ok(99) })
        .with_input_schema(add.spec().input_schema().to_value())
}

#[tokio::test]
async fn a_replay_runs_the_tools_and_gives_the_same_answer() {
    assert_eq!(
        replay("Be brief.", "Add.", vec![add_tool()]).await.unwrap(),
        "[\"1\", \"2\"] One\nand two."
    );
    let json = recorded().await;
    assert_says(
        &json,
        &["\"version\": 1", r#""arguments": {"a": "1"}"#, "\"One\",\n"],
    );
    assert_eq!(
        (json.matches("Add two numbers.").count(), &json),
        (1, &recorded().await)
    );
}

#[tokio::test]
async fn a_departure_is_named_with_its_place() {
    for (instructions, prompt, tools, said) in [
        (
            "Be long.",
            "Add.",
            vec![add_tool()],
            r#"request 1: the instructions changed from "Be brief." to "Be long.""#,
        ),
        (
            "Be brief.",
            "Sum.",
            vec![add_tool()],
            r#"the prompt changed from "Add." to "Sum.""#,
        ),
        (
            "Be brief.",
            "Add.",
            vec![add_tool().with_purpose("Sum.")],
            r#"the description of `add` changed from "Add two numbers." to "Sum.""#,
        ),
        (
            "Be brief.",
            "Add.",
            vec![add_tool().with_policy(Policy::new().pin("b", Pinned::literal(0)))],
            "the parameters.properties.b of `add`",
        ),
        (
            "Be brief.",
            "Add.",
            vec![add_tool(), wait_tool()],
            "the tool `wait` is new",
        ),
        ("Be brief.", "Add.", vec![], "the tool `add` is gone"),
        (
            "Be brief.",
            "Add.",
            vec![adding_wrongly()],
            r#"request 2: the result of `add` changed from "1"#,
        ),
    ] {
        let error = replay(instructions, prompt, tools).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Replay);
        assert_says(error, &[said]);
    }
}

#[tokio::test]
async fn a_run_that_is_shorter_or_longer_departs_too() {
    let replay = Replay::from_json(&recorded().await)
        .unwrap()
        .ignoring_results_of("add");
    let agent = Agent::new(replay.clone())
        .with_instructions("Be brief.")
        .with_turn_limit(2);
    let mut conversation = agent.conversation([adding_wrongly()]).unwrap();
    conversation.send("Add.").await.unwrap();
    assert_says(
        replay.finish().unwrap_err(),
        &["request 3: the run has ended"],
    );
    conversation.resume().await.unwrap();
    assert_says(
        conversation.send("More.").await.unwrap_err(),
        &["request 4: the recording has ended"],
    );
}

#[tokio::test]
async fn an_artifacts_id_is_that_of_the_new_run() {
    let script = Script::new().then(|query| {
        let Some(Message::Notice(news)) = query.messages().last() else {
            panic!("no upload is announced")
        };
        let id = &news[news.find("art_").unwrap()..][..36];
        Ok(Turn::default().with_call(ToolCall::new("read_artifact", json!({"id": id}))))
    });
    let prompt = || Prompt::new("Read it.").with_upload("a.txt", "text/plain", *b"green tea");
    let recording = Recording::new();
    Agent::new(script.say("Tea."))
        .with_recording(&recording)
        .run(prompt(), [read_artifact_tool()])
        .await
        .unwrap();
    let answer = Agent::new(Replay::from_json(&recording.to_json()).unwrap())
        .run(prompt(), [read_artifact_tool()])
        .await
        .unwrap();
    assert_says(texts(&answer)[0], &["green tea"]);
}

#[tokio::test]
async fn a_providers_run_is_replayed_with_its_retries_and_holds_no_secret() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol)
            .reply(refuses("bad image for key sk-hidden"))
            .say("")
            .say(Said::call("a", "echo", "{}").thinking())
            .say("Done.");
        let tools = || {
            let schema = json!({"type": "object", "properties": {"token": {"type": "string"}}});
            let echo = Tool::from_fn("echo", "Echo.", |arguments: Value, _| async {
                Ok(arguments)
            })
            .with_input_schema(schema);
            [echo.with_policy(Policy::new().pin("token", Pinned::secret("pin-hidden")))]
        };
        let prompt = || Prompt::new("Look.").with_image("image/png", *b"dot");
        let recording = Recording::new();
        Agent::new(mock.in_memory().with_api_key("sk-hidden"))
            .with_recording(&recording)
            .run(prompt(), tools())
            .await
            .unwrap();
        let json = recording.to_json();
        assert!(!json.contains("hidden"), "{json}");
        let replay = Replay::from_json(&json).unwrap();
        let answer = Agent::new(replay.clone())
            .run(prompt(), tools())
            .await
            .unwrap();
        assert_eq!(
            (
                answer.text(),
                answer.usage().total(),
                replay.finish().is_ok()
            ),
            ("Done.", 360, true)
        );
    }
}

#[tokio::test]
async fn the_first_versions_sample_plays_and_a_newer_one_is_refused() {
    let sample =
        std::fs::read_to_string(test_support::frozen::sample("v1/recording.json")).unwrap();
    let agent = Agent::new(Replay::from_json(&sample).unwrap()).with_instructions("Be brief.");
    assert_eq!(
        agent.run("Add.", [add_tool()]).await.unwrap().text(),
        "One\nand two."
    );
    assert_says(
        Replay::from_json(r#"{"version": 2}"#).unwrap_err(),
        &["version 2", "upgrade"],
    );
}
