use serde_json::{Value, json};
use toolwright_agent::Protocol;

use crate::transcripts::{printed, shell};
use test_support::assert_says;
use test_support::mock::{Ending, Mock, Reply, Said};

async fn run(mock: &Mock, script: &'static str) -> String {
    run_with(mock, "openai-chat:small", "", script).await
}

pub(crate) async fn run_with(mock: &Mock, model: &str, settings: &str, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let url = mock.listen().await;
    let config = format!(
        "model = \"{model}\"\n[agent]\nbase_url = \"{url}\"\ninstructions = \"Be brief.\"\n{settings}"
    );
    std::fs::write(folder.path().join("toolwright.toml"), config).unwrap();
    let script = script.to_owned();
    tokio::task::spawn_blocking(move || printed(&mut shell(folder.path(), &script)))
        .await
        .unwrap()
}

#[tokio::test]
async fn the_answer_streams_and_calls_are_told() {
    let first = Said::from("One moment.").and_call("a", "add", r#"{"a":"2"}"#);
    let mock = Mock::new(Protocol::Chat)
        .say(first)
        .say(Said::call("b", "refund", r#"{"order":7}"#))
        .say("It is done.");
    let want = "One moment.\n[add: success]\nrepaired: `a`: a value inside a string\n[refund: success]\nIt is done.\n";
    assert_eq!(
        run(
            &mock,
            "echo a,b > sales.csv; echo Refund. | desk agent - --yes --attach sales.csv"
        )
        .await,
        want
    );
    let sent = mock.last_body().to_string();
    assert!(
        ["Be brief.", "Refund.", "sales.csv", "text/csv"]
            .iter()
            .all(|text| sent.contains(text)),
        "{sent}"
    );
    assert!(!mock.last_head().headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_conversation_goes_on_from_its_file() {
    let mock = Mock::new(Protocol::Chat).say("Hello.").say("You said hi.");
    let output = run(
        &mock,
        "desk agent Hi. --conversation talk.json >/dev/null; desk agent What? --conversation talk.json --json",
    )
    .await;
    assert_eq!(
        serde_json::from_str::<Value>(&output).unwrap()["text"],
        "You said hi."
    );
    assert_eq!(mock.last_body()["messages"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn a_run_that_stops_short_or_fails_exits_with_1() {
    let mock = Mock::new(Protocol::Chat)
        .say(Said::from("Once upon").ending(Ending::CutOff))
        .reply(Reply::new(404, "No such model."));
    assert_eq!(
        run(&mock, "desk agent Tell.").await,
        "Once upon\n[stopped: at a token limit]\n[exit 1]\n"
    );
    assert!(
        run(&mock, "desk agent Tell.")
            .await
            .ends_with("No such model.; check the model's name and the base URL\n[exit 1]\n")
    );
}

#[tokio::test]
async fn a_script_never_reads_text_that_was_void() {
    let call = r#"{"name": "add", "arguments": {"a": 1}}"#;
    let mock = Mock::new(Protocol::Chat)
        .say(call)
        .say("It is 1.")
        .say(call)
        .say(call)
        .say(call);
    assert_eq!(
        run(
            &mock,
            "desk agent Add. 2>/dev/null; desk agent Add. 2>/dev/null"
        )
        .await,
        "It is 1.\n[exit 1]\n"
    );
}

#[tokio::test]
async fn a_server_that_is_down_gives_one_sentence() {
    // The port is ours, and nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let script = format!(
        "OPENAI_API_KEY=none OPENAI_BASE_URL=http://{} desk agent Hi. --model openai-chat:small",
        socket.local_addr().unwrap()
    );
    let output = run_with(&Mock::new(Protocol::Chat), "openai-chat:small", "", &script).await;
    assert_eq!(output.lines().count(), 2, "{output}");
    assert_says(
        output,
        &[
            "error: 127.0.0.1:",
            "cannot be reached",
            "check that it is running",
            "[exit 1]",
        ],
    );
}

#[tokio::test]
async fn the_files_settings_reach_the_request_and_prompts_are_cached_unasked() {
    let mock = Mock::new(Protocol::Messages)
        .say(Said::call(
            "a",
            "remember",
            &json!({"text": "x".repeat(3000)}).to_string(),
        ))
        .say("Done.");
    let settings = r#"max_output_tokens = 999
strict_tools = true
media = false
headers = { x-team = { env = "TEAM" } }
fields = { metadata = { user_id = "u1" } }
[limits]
result_bytes = "2 KB""#;
    let output = run_with(
        &mock,
        "anthropic:small",
        settings,
        "echo dot > a.png; TEAM=tea desk agent Hi. --attach a.png --json 2>/dev/null",
    )
    .await;
    assert_eq!(
        serde_json::from_str::<Value>(&output).unwrap()["usage"],
        json!({"input": 200, "cached_input": 80, "cache_write": 0, "output": 40, "reasoning": 10})
    );
    let body = mock.last_body();
    assert_eq!(
        json!([
            body["max_tokens"],
            body["cache_control"]["type"],
            body["metadata"]["user_id"],
            body["tools"][0]["strict"]
        ]),
        json!([999, "ephemeral", "u1", true])
    );
    assert_says(&body["messages"], &["is not shown to you", "2000"]);
    assert_eq!(mock.last_head().headers["x-team"], "tea");

    let mock = Mock::new(Protocol::Messages).say("Hello.");
    let output = run_with(
        &mock,
        "anthropic:small",
        "prompt_caching = false\n[limits]\nargument_bytes = 1000",
        "desk agent Hi.; desk call remember \"{\\\"text\\\": \\\"$(seq -s. 400)\\\"}\"",
    )
    .await;
    assert_says(output, &["Hello.", "1000", "[exit 1]"]);
    assert!(mock.last_body()["cache_control"].is_null());
}

#[tokio::test]
async fn a_recorded_run_is_replayed_with_no_model_and_a_departure_exits_with_1() {
    let mock = Mock::new(Protocol::Chat)
        .say(Said::call("a", "shout", r#"{"variable":"TEA"}"#))
        .say("Green.");
    let script = "TEA=green desk agent Which? --record run.json >/dev/null 2>&1; TEA=green desk agent --replay run.json; TEA=black desk agent Which? --replay run.json";
    let output = run(&mock, script).await;
    assert_says(
        output,
        &[
            "TEA is green\n[shout: success]\nGreen.\n",
            r#"request 2: the result of `shout` changed from "green" to "black""#,
            "[exit 1]",
        ],
    );
    assert_eq!(mock.bodies().len(), 2);
}

#[tokio::test]
async fn an_evaluation_shows_a_table_and_fails_below_its_threshold() {
    const CASES: &str = r#"cat > cases.toml <<'END'
[[case]]
prompt = "Add 2."
calls = [{ tool = "add", arguments = { a = 2 } }]

[[case]]
prompt = "Weigh it."
calls = [{ tool = "weigh" }]
END
"#;
    let model = || {
        Mock::new(Protocol::Chat)
            .say(Said::call("a", "add", r#"{"a":"2"}"#))
            .say(Said::call("a", "crash", "{}"))
    };
    let table = run_with(
        &model(),
        "openai-chat:small",
        "",
        &format!("{CASES}desk eval cases.toml --runs 1 --threshold 60%"),
    )
    .await;
    let expected = "\
asking the model: 0 of 2
CASE       RIGHT TOOL  RIGHT ARGUMENTS  CALLS  REPAIRED  REFUSED  MALFORMED  TOKENS
Add 2.     1/1         1/1              1      1         0        0          120
Weigh it.  0/1         0/1              1      0         0        0          120
All        1/2         1/2              2      1         0        0          240

EXPECTED  CALLED INSTEAD  TIMES
weigh     crash           1
error: 50.0% of the runs are right, and the threshold is 60.0%
[exit 1]
";
    assert_eq!(table.replace("asking the model: 1 of 2\n", ""), expected);
    let json = run_with(
        &model(),
        "openai-chat:small",
        "",
        &format!("{CASES}desk eval cases.toml --runs 1 --threshold 0.5 --json 2>/dev/null"),
    )
    .await;
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        json!([json["accuracy"], json["confusions"][0]["called"]]),
        json!([0.5, "crash"])
    );
}
