//! The example serves its own tool and the folder's, and follows the folder.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use toolwright::Registry;
use toolwright_mcp::Remote;

#[tokio::test]
async fn it_serves_both_kinds_of_tool_and_reloads() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("toolwright.toml", "tools = ['*.lava']");
    write("greet.lava", "+++\ndescription = 'Greet.'\n+++\nHello");
    let mut command = Command::new(env!("CARGO_BIN_EXE_own_server"));
    command
        .arg(folder.path())
        .arg("127.0.0.1:0")
        .kill_on_drop(true);
    let mut server = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(server.stdout.take().unwrap()).lines();
    let url = printed.next_line().await.unwrap().unwrap();
    let mount = Remote::http(url).mount("").await.unwrap();
    let tools = Registry::builder().tools(mount).build().unwrap();
    assert_eq!(tools.call("add", r#"{"a": 1, "b": 2}"#).await.text(), "3.0");
    assert!(tools.call("greet", "{}").await.text().contains("Hello"));

    write("greet.lava", "+++\ndescription = 'Greet.'\n+++\nWelcome");
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let logged = tokio::time::timeout(std::time::Duration::from_secs(60), log.next_line());
    assert_eq!(logged.await.unwrap().unwrap().unwrap(), "reloaded");
    assert!(tools.call("greet", "{}").await.text().contains("Welcome"));
}
