//! Each example prints what the file of its name here says.

use std::io::Write;
use std::process::{Command, Stdio};

fn output(program: &str) -> String {
    // With an API key in its environment, an example would call a real model.
    let output = Command::new(program).env_clear().output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn agent() {
    assert_eq!(
        output(env!("CARGO_BIN_EXE_agent")),
        include_str!("agent.txt")
    );
}

#[test]
fn penguins() {
    assert_eq!(
        output(env!("CARGO_BIN_EXE_penguins")),
        include_str!("penguins.txt")
    );
}

#[test]
fn rest_api() {
    assert_eq!(
        output(env!("CARGO_BIN_EXE_rest_api")),
        include_str!("rest_api.txt")
    );
}

#[test]
fn shop() {
    assert_eq!(output(env!("CARGO_BIN_EXE_shop")), include_str!("shop.txt"));
}

#[test]
fn own_handler() {
    let mut server = Command::new(env!("CARGO_BIN_EXE_own_handler"));
    let mut server = server
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    server
        .stdin
        .take()
        .unwrap()
        .write_all(include_bytes!("own_handler.jsonl"))
        .unwrap();
    let replies = String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap();
    for text in [
        r#""name":"convert""#,
        r#""text":"212.0""#,
        "Water boils at 100 °C.",
        r#""name":"explain""#,
    ] {
        assert!(replies.contains(text), "no {text} in {replies}");
    }
}
