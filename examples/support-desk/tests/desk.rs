//! The desk settles the complaint as `complaint.json` recorded it. `RECORD=1` records it again, with any model whose key is set.

use std::error::Error;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use toolwright::Registry;
use toolwright_agent::{Agent, Recording, Replay};
use toolwright_mcp::Remote;
use toolwright_project::Project;
use toolwright_store::Store;

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");
const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/complaint.json");

/// Settles the complaint in a copy of the desk's folder.
async fn settle(
    edit: impl FnOnce(&Path),
    agent: impl FnOnce(&Project) -> Agent,
) -> Result<(), Box<dyn Error>> {
    let copy = tempfile::tempdir()?;
    let parts = ["data", "handbook", "models", "tools", "toolwright.toml"];
    assert!(
        Command::new("cp")
            .current_dir(FOLDER)
            .arg("-R")
            .args(parts)
            .arg(copy.path())
            .status()
            .await?
            .success()
    );
    edit(copy.path());
    let store = Store::open(&copy.path().join("desk.db").to_string_lossy()).await?;
    let project = support_desk::open(copy.path(), &store).await?;
    let settled = support_desk::settle(&agent(&project), &project.session("clerk")?).await;
    project.close().await;
    settled
}

async fn replay(edit: impl FnOnce(&Path)) -> Result<(), Box<dyn Error>> {
    let replay = Replay::from_json(&std::fs::read_to_string(RECORDING)?)?;
    settle(edit, |_| {
        Agent::new(replay.clone()).with_instructions(support_desk::INSTRUCTIONS)
    })
    .await?;
    Ok(replay.finish()?)
}

#[tokio::test]
#[ignore = "needs the sandbox: scripts/test lambda"]
async fn the_recorded_run_holds_until_a_description_changes() {
    if std::env::var_os("RECORD").is_some() {
        let recording = Recording::new();
        settle(
            |_| {},
            |project| support_desk::agent(project).with_recording(&recording),
        )
        .await
        .unwrap();
        std::fs::write(RECORDING, recording.to_json()).unwrap();
    }
    replay(|_| {}).await.unwrap();

    let reword = |folder: &Path| {
        let path = folder.join("tools/get_order.lava");
        let reworded = std::fs::read_to_string(&path).unwrap().replacen(
            "description = \"",
            "description = \"Quickly: ",
            1,
        );
        std::fs::write(path, reworded).unwrap();
    };
    let error = replay(reword).await.unwrap_err().to_string();
    assert!(
        error.contains("the description of `get_order` changed"),
        "{error}"
    );
}

#[tokio::test]
#[ignore = "needs the sandbox: scripts/test lambda"]
async fn a_complaint_is_settled_and_its_ticket_is_seen_over_mcp_and_in_the_console() {
    let mut program = Command::new(env!("CARGO_BIN_EXE_support-desk"));
    // With an API key in its environment, it would call a real model.
    let kept = std::env::vars()
        .filter(|(name, _)| ["HOME", "PATH", "XDG_CACHE_HOME"].contains(&name.as_str()));
    let mut desk = program
        .env_clear()
        .envs(kept)
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(desk.stdout.take().unwrap()).lines();
    let mut printed = String::new();
    let mut next = async || {
        lines
            .next_line()
            .await
            .unwrap()
            .expect("the program goes on")
    };
    while !printed.ends_with("Ctrl-C.\n") {
        printed += &(next().await + "\n");
    }
    assert_eq!(printed, include_str!("printed.txt"), "{printed}");

    let mounted = Remote::http(next().await.strip_prefix("MCP: ").unwrap())
        .mount("")
        .await
        .unwrap();
    let tickets = Registry::builder()
        .tools(mounted)
        .build()
        .unwrap()
        .call("list_tickets", "{}")
        .await;
    assert!(
        tickets.text().contains(r#""refunded_cents":2090"#),
        "{}",
        tickets.text()
    );

    let link = next().await;
    let (site, token) = link
        .strip_prefix("Console: ")
        .unwrap()
        .split_once("#token=")
        .unwrap();
    let request = reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap()
        .get(format!("{site}api/v1/history/calls"));
    let history = request
        .bearer_auth(token)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(
        history.contains(r#""tool":"refund""#) && history.contains(r#""channel":"mcp""#),
        "{history}"
    );
}
