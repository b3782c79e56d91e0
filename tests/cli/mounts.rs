//! MCP over standard input and output, with the program `desk` as the server.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use test_support::mcp::{HANDSHAKE, Wire, text};
use test_support::{assert_error, desk, registry};
use tokio::io::AsyncReadExt;
use toolwright::{ErrorKind, Policy, Registry};
use toolwright_mcp::{Mount, Remote};
use toolwright_store::{Filter, Store};

async fn mount_desk(folder: &tempfile::TempDir) -> Mount {
    let mut command = Command::new(env!("CARGO_BIN_EXE_desk"));
    command
        .arg("serve")
        .current_dir(folder)
        .env("GIVEN", "on purpose");
    Remote::stdio(command).mount("desk_").await.unwrap()
}

#[tokio::test]
async fn remote_tools_get_repair_policies_and_audit() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("own.db").to_str().unwrap())
        .await
        .unwrap();
    let builder = store.attach(Registry::builder().tools(mount_desk(&folder).await));
    let tools = builder
        .configure("desk_add", |tool| {
            tool.with_policy(Policy::new().cache(Duration::from_secs(60)))
        })
        .build()
        .unwrap();

    let repaired = tools.call("desk_add", "{'a': '2', 'b': 3}").await;
    assert_eq!((repaired.text(), repaired.repairs().len()), ("5", 2));
    assert!(
        tools
            .call("desk_add", r#"{"a": 2, "b": 3}"#)
            .await
            .is_cached()
    );
    assert_error(
        &tools.call("desk_add", r#"{"aa": 2}"#).await,
        ErrorKind::InvalidArguments,
        &["did you mean `a`?"],
    );
    assert_eq!(
        tools
            .call("desk_add", json!({"a": i64::MAX, "b": 1}))
            .await
            .error()
            .unwrap()
            .message(),
        "the sum is too large"
    );
    assert_eq!(
        store
            .history(&Filter::new().tool("desk_add"))
            .await
            .unwrap()
            .records()
            .len(),
        4
    );

    assert_eq!(
        tools.call("desk_weigh", "").await.to_value(),
        json!({"grams": 250})
    );
    assert_eq!(
        tools.call("desk_chart", "").await.parts()[1..3],
        desk::registry().call("chart", "").await.parts()[1..3]
    );
    assert_eq!(
        tools.get("desk_weigh").unwrap().spec().title(),
        Some("Scales")
    );
}

#[tokio::test]
async fn a_child_gets_only_the_variables_that_it_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let tools = registry(mount_desk(&folder).await);
    assert!(std::env::var("CARGO_MANIFEST_DIR").is_ok());
    assert_eq!(
        tools
            .call("desk_shout", json!({"variable": "CARGO_MANIFEST_DIR"}))
            .await
            .text(),
        "unset"
    );
    assert_eq!(
        tools
            .call("desk_shout", json!({"variable": "GIVEN"}))
            .await
            .text(),
        "on purpose"
    );
}

#[tokio::test]
async fn a_server_that_dies_gives_an_error_and_is_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let tools = registry(mount_desk(&folder).await);
    for _ in 0..2 {
        assert_error(
            &tools.call("desk_crash", "").await,
            ErrorKind::Failed,
            &["was lost", "may or may not"],
        );
        assert_eq!(tools.call("desk_add", r#"{"a": 1}"#).await.text(), "1");
    }
}

#[tokio::test]
async fn a_server_that_starts_more_slowly_than_a_call_may_take_is_still_restarted() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("sh");
    command
        .args([
            "-c",
            r#"sleep 1.5; exec "$0" serve"#,
            env!("CARGO_BIN_EXE_desk"),
        ])
        .current_dir(&folder);
    let builder = Registry::builder().tools(Remote::stdio(command).mount("").await.unwrap());
    let tools = builder
        .policy(Policy::new().timeout(Duration::from_secs(1)))
        .build()
        .unwrap();
    assert!(tools.call("crash", "").await.is_error());
    let recovered = async { while tools.call("add", r#"{"a": 1}"#).await.is_error() {} };
    assert!(
        tokio::time::timeout(Duration::from_secs(60), recovered)
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn what_a_tool_prints_goes_to_standard_error() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_desk"));
    command
        .arg("serve")
        .current_dir(&folder)
        .env("MOOD", "loud")
        .kill_on_drop(true);
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut wire = Wire::over(
        Box::new(server.stdin.take().unwrap()),
        Box::new(server.stdout.take().unwrap()),
        HANDSHAKE,
    )
    .await;
    assert_eq!(
        text(&wire.call("shout", json!({"variable": "MOOD"})).await),
        "loud"
    );
    drop(wire);
    let mut printed = String::new();
    server
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut printed)
        .await
        .unwrap();
    assert_eq!(
        (&*printed, server.wait().await.unwrap().code()),
        ("MOOD is loud\n", Some(0))
    );
}
