//! Nothing that a model says may hang a call or exhaust its memory or stack.

use serde_json::{Value, json};
use test_support::{assert_error, call};
use toolwright::{ErrorKind, Limits, Registry, RepairKind, Tool, data};

use crate::types::*;

fn limited(tool: Tool, limits: Limits) -> Registry {
    Registry::builder()
        .tool(tool)
        .limits(limits)
        .build()
        .unwrap()
}

fn nested(open: &str, core: &str, close: &str, times: usize) -> String {
    format!(
        r#"{{"value":{}{core}{}}}"#,
        open.repeat(times),
        close.repeat(times)
    )
}

#[tokio::test]
async fn argument_size() {
    let tools = limited(echo::<String>(), Limits::default().with_argument_bytes(15));
    assert_eq!(
        tools.call("echo", r#"{"value":"abc"}"#).await.text(),
        r#"["abc"]"#
    );
    assert_error(
        &tools.call("echo", r#"{"value":"abcd"}"#).await,
        ErrorKind::InvalidArguments,
        &["16 bytes", "15"],
    );
}

#[tokio::test]
async fn depth_holds_on_every_path() {
    let limits = Limits::default().with_depth(4);
    let any = limited(echo::<Value>(), limits);
    let lists = limited(echo::<Vec<Vec<Vec<Vec<u8>>>>>(), limits);
    let nodes = limited(echo::<Node>(), limits);
    for tools in [&any, &lists] {
        assert!(!tools.call("echo", nested("[", "", "]", 3)).await.is_error());
        assert_error(
            &tools.call("echo", nested("[", "", "]", 4)).await,
            ErrorKind::InvalidArguments,
            &["4 levels"],
        );
    }
    assert!(
        !nodes
            .call(
                "echo",
                nested(r#"{"id":1,"children":["#, r#"{"id":1}"#, "]}", 1)
            )
            .await
            .is_error()
    );
    assert!(
        nodes
            .call(
                "echo",
                nested(r#"{"id":1,"children":["#, r#"{"id":1}"#, "]}", 2)
            )
            .await
            .is_error()
    );
    // Neither quotes nor a list of one item make more room.
    assert!(
        lists
            .call("echo", json!({"value": "[[[[]]]]"}))
            .await
            .is_error()
    );
    assert!(
        nodes
            .call(
                "echo",
                nested(r#"{"id":1,"children":"#, r#"{"id":1}"#, "}", 2)
            )
            .await
            .is_error()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_deepest_setting_fits_a_workers_stack() {
    let tools = limited(echo::<Expr>(), Limits::default().with_depth(usize::MAX));
    let text = |times| {
        nested(
            r#"{"op":"negate","of":"#,
            r#"{"op":"number","value":"1"}"#,
            "}",
            times,
        )
    };
    let outcomes = tokio::spawn(async move {
        (
            tools.call("echo", text(254)).await,
            tools.call("echo", text(255)).await,
        )
    });
    let (deepest, deeper) = outcomes.await.unwrap();
    assert!(!deepest.is_error(), "{}", deepest.text());
    assert_error(&deeper, ErrorKind::InvalidArguments, &["256 levels"]);
}

#[tokio::test]
async fn an_untagged_enum_that_serde_would_never_finish_is_refused() {
    #[data]
    #[serde(untagged)]
    enum Chain {
        Left { next: Option<Box<Chain>>, left: u8 },
        Right { next: Option<Box<Chain>>, right: u8 },
    }
    let chain = |times| nested(r#"{"right":1,"next":"#, "null", "}", times);
    assert!(!call(echo::<Chain>(), &chain(8)).await.is_error());
    assert_error(
        &call(echo::<Chain>(), &chain(100)).await,
        ErrorKind::InvalidArguments,
        &["too many ways"],
    );
}

#[tokio::test]
async fn faults_past_the_limit_are_counted() {
    let tools = limited(echo::<Vec<u8>>(), Limits::default().with_faults(2));
    let outcome = tools.call("echo", json!({"value": vec![true; 5]})).await;
    assert_eq!(outcome.error().unwrap().faults().len(), 2);
    assert_error(
        &outcome,
        ErrorKind::InvalidArguments,
        &["value[1]", "and 3 more"],
    );
}

#[tokio::test]
async fn repairs_past_a_thousand_are_counted() {
    let outcome = call(
        echo::<Vec<u8>>(),
        &json!({"value": vec!["1"; 1005]}).to_string(),
    )
    .await;
    assert_eq!(outcome.to_value(), json!([vec![1; 1005]]));
    assert_eq!(
        (
            outcome.repairs()[999].path(),
            outcome.repairs()[1000].kind()
        ),
        ("value[999]", RepairKind::Unlisted(5))
    );
}

#[tokio::test]
async fn an_error_quotes_little_of_a_long_input() {
    let long = "x".repeat(100_000);
    let tools = limited(echo::<Page>(), Limits::default());
    for outcome in [
        tools.call("echo", json!({"value": {"page": long}})).await,
        tools
            .call("echo", json!({"value": {"page": 1, &long: 1}}))
            .await,
        tools.call("echo", format!("{{{long} }}")).await,
        tools.call(&long, "{}").await,
    ] {
        assert!(
            outcome.is_error() && outcome.text().len() < 500,
            "{}",
            outcome.text()
        );
    }
}
