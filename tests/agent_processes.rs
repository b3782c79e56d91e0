//! What needs a process of its own: the environment's variables, and resuming elsewhere.

use std::process::Command;

use toolwright_agent::Protocol;

use test_support::assert_says;
use test_support::mock::{Mock, PROTOCOLS, Said};

/// What the program prints, with no variables but these.
async fn run(variables: &[(&str, &str)], arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_refunds"));
    command
        .env_clear()
        .envs(variables.iter().copied())
        .args(arguments);
    let output = tokio::task::spawn_blocking(move || command.output().unwrap())
        .await
        .unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[tokio::test]
async fn the_first_key_that_is_set_chooses_the_model() {
    for (protocol, keys, model) in [
        (
            Protocol::Messages,
            &["OPENAI_API_KEY", "ANTHROPIC_API_KEY"][..],
            "claude-sonnet",
        ),
        (
            Protocol::Responses,
            &["OPENAI_API_KEY", "GEMINI_API_KEY"],
            "gpt-",
        ),
        (
            Protocol::Gemini,
            &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            "gemini-",
        ),
    ] {
        let mock = Mock::new(protocol).say("Hello.");
        let url = mock.listen().await;
        let urls = [
            "ANTHROPIC_BASE_URL",
            "OPENAI_BASE_URL",
            "GOOGLE_GEMINI_BASE_URL",
        ]
        .map(|name| (name, &*url));
        let variables: Vec<_> = keys.iter().map(|key| (*key, *key)).chain(urls).collect();
        assert_eq!(run(&variables, &[]).await, "Hello.\n");
        assert_says(
            format!("{:?} {}", mock.last_head(), mock.last_body()),
            &[model, keys[usize::from(protocol != Protocol::Responses)]],
        );
    }
}

#[tokio::test]
async fn a_missing_key_is_a_clear_error_before_any_request() {
    let mock = Mock::new(Protocol::Responses);
    let url = mock.listen().await;
    let with = |name, value| [("OPENAI_BASE_URL", &*url), (name, value)];
    assert_says(
        run(&with("OPENAI_API_KEY", " "), &[]).await,
        &["Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY"],
    );
    assert_says(
        run(&with("TOOLWRIGHT_MODEL", "openai:gpt-6-luna"), &[]).await,
        &["`gpt-6-luna`; set OPENAI_API_KEY"],
    );
    assert_says(
        run(&with("TOOLWRIGHT_MODEL", "gpt-6-luna"), &[]).await,
        &["write PROVIDER:MODEL"],
    );
    assert!(mock.bodies().is_empty());
}

#[tokio::test]
async fn another_process_resumes_a_conversation_across_an_approval() {
    for (protocol, model) in
        PROTOCOLS
            .into_iter()
            .zip(["openai", "openai-chat:model", "anthropic", "gemini"])
    {
        let mock = Mock::new(protocol)
            .say(Said::call("a", "refund", r#"{"order":7}"#).thinking())
            .say("It is refunded.");
        let url = mock.listen().await;
        let folder = tempfile::tempdir().unwrap();
        let urls = [
            "ANTHROPIC_BASE_URL",
            "OPENAI_BASE_URL",
            "GOOGLE_GEMINI_BASE_URL",
        ]
        .map(|name| (name, &*url));
        let keys =
            ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"].map(|name| (name, "key"));
        let variables = [&urls[..], &keys, &[("TOOLWRIGHT_MODEL", model)]].concat();
        let folder = folder.path().to_str().unwrap();
        assert_eq!(
            run(&variables, &["ask", folder]).await,
            "[stopped: waiting for approval]\n"
        );
        assert_eq!(
            run(&variables, &["approve", folder]).await,
            "It is refunded.\n"
        );
        assert_says(mock.last_body(), &["refunded 7"]);
    }
}
