//! The program prints what `printed.txt` says, and then serves.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use toolwright::Registry;
use toolwright_mcp::Remote;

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
