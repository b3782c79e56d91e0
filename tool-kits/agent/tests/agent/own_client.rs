//! A program with its own client and loop.

use serde_json::{Value, json};
use test_support::registry;
use toolwright_agent::{ErrorKind, Protocol};

use crate::support::*;
use test_support::mock::{Ending, PROTOCOLS, Said, rules, sdk, wire};

#[tokio::test]
async fn the_messages_to_append_make_a_request_that_the_provider_takes() {
    let tools = registry([add_tool()]);
    for protocol in PROTOCOLS {
        let declared = protocol.dialect().declare(tools.tools());
        let user = json!([{"role": "user", "content": "Add."}]);
        let (key, mut body) = match protocol {
            Protocol::Responses => (
                "input",
                json!({"model": "model", "tools": declared, "input": user}),
            ),
            Protocol::Gemini => (
                "contents",
                json!({"tools": [{"functionDeclarations": declared}], "contents": [{"role": "user", "parts": [{"text": "Add."}]}]}),
            ),
            _ => (
                "messages",
                json!({"model": "model", "max_tokens": 100, "tools": declared, "messages": user}),
            ),
        };
        let said = Said::call("a", "add", r#"{"a":"1"}"#)
            .and_call("", "add", r#"{"a":"x"#)
            .thinking();
        let exchange = protocol
            .answer(&tools.session(), wire::whole(protocol, &said, &body))
            .await
            .unwrap();
        assert_eq!(
            (
                exchange.outcomes()[0].text(),
                exchange.outcomes()[1].is_error()
            ),
            ("1", true)
        );
        assert!(
            exchange.messages().ends_with(exchange.results()) && !exchange.results().is_empty()
        );

        body[key]
            .as_array_mut()
            .unwrap()
            .extend_from_slice(exchange.messages());
        assert_eq!(
            rules::check(protocol, &body).and(sdk::check(protocol, "request", &body)),
            Ok(())
        );
        let last = protocol
            .answer(
                &tools.session(),
                wire::whole(protocol, &"One.".into(), &body),
            )
            .await
            .unwrap();
        assert_eq!((last.turn().text(), last.results().len()), ("One.", 0));
    }
}

#[tokio::test]
async fn a_cut_off_reply_runs_nothing_and_an_error_is_an_error() {
    let session = registry([add_tool()]).session();
    for protocol in PROTOCOLS {
        let cut_off = wire::whole(
            protocol,
            &Said::call("a", "add", r#"{"a":1}"#).ending(Ending::CutOff),
            &Value::Null,
        );
        assert_says(
            protocol.answer(&session, cut_off).await.unwrap().outcomes()[0].text(),
            &["was not run"],
        );
        let error = protocol
            .answer(&session, r#"{"error": {"message": "No credit."}}"#)
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.to_string()),
            (ErrorKind::Provider, "No credit.".to_owned())
        );
    }
}

#[test]
fn it_needs_no_http_crate() {
    let tree = [
        "tree",
        "--offline",
        "--package",
        "toolwright-agent",
        "--no-default-features",
        "--edges",
        "normal",
    ];
    let tree = std::process::Command::new(env!("CARGO"))
        .args(tree)
        .args(["--prefix", "none", "--format", "{lib}"])
        .output()
        .unwrap();
    let crates = String::from_utf8(tree.stdout).unwrap();
    assert!(
        crates.contains("serde_json")
            && !["http", "hyper", "reqwest", "tls"]
                .iter()
                .any(|name| crates.contains(name)),
        "{crates}"
    );
}
