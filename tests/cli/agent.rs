use serde_json::Value;
use toolwright_agent::Protocol;

use crate::transcripts::{printed, shell};
use test_support::mock::{Ending, Mock, Reply, Said};

async fn run(mock: &Mock, script: &'static str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let url = mock.listen().await;
    let config = format!(
        "model = \"openai-chat:small\"\n[agent]\nbase_url = \"{url}\"\ninstructions = \"Be brief.\""
    );
    std::fs::write(folder.path().join("toolwright.toml"), config).unwrap();
    tokio::task::spawn_blocking(move || printed(&mut shell(folder.path(), script)))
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
