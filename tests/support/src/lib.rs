//! What the tests of several crates share. Parts that need a kit are features.

#[cfg(feature = "agent")]
pub mod clients;
pub mod depot;
pub mod desk;
pub mod dialect_rules;
#[cfg(feature = "sql")]
pub mod engines;
pub mod frozen;
#[cfg(feature = "http")]
pub mod http;
pub mod limits;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "agent")]
pub mod mock;
#[cfg(all(feature = "http", feature = "mcp"))]
pub mod oauth;
pub mod sandbox;
pub mod showroom;
pub mod workload;

use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRunner};
use toolwright::{ErrorKind, Outcome, Registry, Tool};

/// Runs a property on the same cases every time.
pub fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        // Unoptimised, the default generator takes longer than the code under test.
        rng_algorithm: RngAlgorithm::XorShift,
        failure_persistence: None,
        max_shrink_time: 10_000,
        ..Default::default()
    })
}

/// A registry of just these tools, with default settings.
pub fn registry(tools: impl IntoIterator<Item = Tool>) -> Registry {
    Registry::builder().tools(tools).build().unwrap()
}

/// One call of one tool, with default settings.
pub async fn call(tool: Tool, arguments: &str) -> Outcome {
    let name = tool.spec().name().to_owned();
    registry([tool]).call(&name, arguments).await
}

/// Asserts that the outcome is an error of this kind, and that the model reads each of these texts.
#[track_caller]
pub fn assert_error(outcome: &Outcome, kind: ErrorKind, mentions: &[&str]) {
    let read = outcome.to_value();
    assert_eq!(
        (&read["status"], &read["kind"]),
        (&"error".into(), &kind.as_str().into()),
        "{}",
        outcome.text()
    );
    assert_eq!(outcome.error_kind(), Some(kind));
    let message = read["error"].as_str().unwrap();
    for text in mentions {
        assert!(message.contains(text), "no {text:?} in: {message}");
    }
}

/// Asserts that the text has each of these parts.
#[track_caller]
pub fn assert_says(text: impl ToString, mentions: &[&str]) {
    let text = text.to_string();
    mentions
        .iter()
        .for_each(|mention| assert!(text.contains(mention), "no {mention:?} in: {text}"));
}
