//! What the test programs share.

pub mod depot;
pub mod desk;
pub mod dialect_rules;
#[cfg(feature = "kits")]
pub mod engines;
pub mod showroom;
pub mod workload;

/// The examples in the manual run as tests. They are linked into one program, so no two tools share a name.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    mod readme {}
    #[doc = include_str!("../../tool-runtime/README.md")]
    mod crate_readme {}
    #[doc = include_str!("../../docs/tutorial.md")]
    mod tutorial {}
    #[doc = include_str!("../../docs/comparison.md")]
    mod comparison {}
    #[doc = include_str!("../../docs/agents.md")]
    mod agents {}
    #[doc = include_str!("../../docs/arguments.md")]
    mod arguments {}
    #[doc = include_str!("../../docs/lookups.md")]
    mod lookups {}
    #[doc = include_str!("../../docs/sql.md")]
    mod sql {}
    #[doc = include_str!("../../docs/lava.md")]
    mod lava {}
    #[cfg(target_os = "linux")]
    #[doc = include_str!("../../docs/lambdas.md")]
    mod lambdas {}
    #[doc = include_str!("../../docs/metrics.md")]
    mod metrics {}
    #[doc = include_str!("../../docs/semantic-models.md")]
    mod semantic_models {}
    #[doc = include_str!("../../docs/mcp.md")]
    mod mcp {}
    #[doc = include_str!("../../docs/console.md")]
    mod console {}
    #[doc = include_str!("../../docs/dialects.md")]
    mod dialects {}
    #[doc = include_str!("../../docs/providers.md")]
    mod providers {}
    #[doc = include_str!("../../docs/policies.md")]
    mod policies {}
    #[doc = include_str!("../../docs/sessions.md")]
    mod sessions {}
    #[doc = include_str!("../../docs/store.md")]
    mod store {}
    #[doc = include_str!("../../docs/tasks.md")]
    mod tasks {}
    #[doc = include_str!("../../docs/tools.md")]
    mod tools {}
}

use proptest::test_runner::{Config, RngSeed, TestRunner};
use toolwright::{ErrorKind, Outcome, Registry, Tool};

/// Runs a property on the same cases every time.
pub fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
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
