//! What building a registry catches, and how a registry is changed.

use std::time::Duration;

use test_support::{assert_error, registry};
use toolwright::{ErrorKind, Pinned, Policy, Registry, RegistryBuilder, Session, data, tool};

use crate::types::Page;

/// Fetch a record.
#[tool(manual)]
async fn fetch_data(id: u8) -> u8 {
    id
}

#[track_caller]
fn assert_problem(builder: RegistryBuilder, mentions: &[&str]) {
    let error = builder.build().unwrap_err();
    assert_eq!(error.problems().len(), 1, "{error}");
    assert!(
        mentions.iter().all(|text| error.to_string().contains(text)),
        "{error}"
    );
}

#[tokio::test]
async fn a_tool_can_be_added_under_another_name_and_purpose() {
    let tools = registry([
        fetch_data_tool(),
        fetch_data_tool()
            .with_name("get_user")
            .with_purpose("Get a user."),
    ]);
    assert_eq!(
        tools.get("get_user").unwrap().spec().purpose(),
        "Get a user."
    );
    assert_eq!(
        tools.get("fetch_data").unwrap().spec().purpose(),
        "Fetch a record."
    );
    assert_eq!(tools.call("get_user", r#"{"id": 7}"#).await.text(), "7");
}

#[test]
fn two_tools_of_one_name_give_both_places() {
    let line = line!() + 2;
    /// Fetch another.
    #[tool(manual, name = "fetch_data")]
    async fn other() {}
    let builder = Registry::builder()
        .tool(fetch_data_tool())
        .tool(other_tool());
    assert_problem(
        builder,
        &[
            "`fetch_data`",
            "registry.rs:11:",
            &format!("registry.rs:{line}:"),
        ],
    );
}

#[test]
fn what_the_macro_refuses_is_refused_at_run_time_too() {
    let with = |policy| Registry::builder().tool(fetch_data_tool().with_policy(policy));
    assert_problem(
        Registry::builder().tool(fetch_data_tool()).prefix("fs."),
        &["`fs.fetch_data`", "refuse its name"],
    );
    assert_problem(
        Registry::builder().tool(fetch_data_tool().with_name("x".repeat(65))),
        &["64 at most"],
    );
    assert_problem(with(Policy::new().retries(1)), &["`idempotent`"]);
    assert_problem(
        with(Policy::new().cache(Duration::from_secs(1))),
        &["`read_only`"],
    );
    assert_problem(with(Policy::new().concurrency(0)), &["concurrency is zero"]);
    assert_problem(
        with(Policy::new().pin("di", Pinned::literal(1))),
        &["no argument `di`"],
    );
    assert_problem(
        with(Policy::new().pin("id", Pinned::literal(300))),
        &["pinned to `id`", "0 to 255"],
    );
    assert_problem(
        with(Policy::new()).policy(Policy::new().pin("di", Pinned::caller_id())),
        &["pins `di`"],
    );
    assert_problem(
        with(Policy::new()).configure("fetch", |tool| tool),
        &["no tool `fetch`"],
    );
}

#[test]
fn computed_defaults_and_bounds_are_checked() {
    const MOST: u8 = 10;
    /// Page.
    #[tool(manual)]
    async fn page(#[arg(default = MOST + 1, max = MOST)] _size: u8) {}
    /// Page.
    #[tool(manual)]
    async fn empty(#[arg(min = MOST, max = 9)] _size: u8) {}
    assert_problem(
        Registry::builder().tool(page_tool()),
        &["default of `_size`", "0 to 10, got 11"],
    );
    assert_problem(
        Registry::builder().tool(empty_tool()),
        &["between its `min` and its `max`"],
    );
}

#[test]
fn what_only_a_schema_shows_is_caught() {
    #[data]
    struct Odd {
        #[schemars(regex(pattern = "(?=a)"))]
        _text: String,
    }
    /// Clash.
    #[tool(manual)]
    async fn clash(#[arg(rename = "page")] _number: u8, #[arg(flatten)] _paging: Page) {}
    /// Flatten what is no object.
    #[tool(manual)]
    async fn flat(#[arg(flatten)] _list: Vec<u8>) {}
    assert_problem(
        Registry::builder().tool(clash_tool()),
        &["both called `page`"],
    );
    assert_problem(
        Registry::builder().tool(flat_tool()),
        &["not a JSON object"],
    );
    assert_problem(
        Registry::builder().tool(crate::types::echo::<Odd>()),
        &["`(?=a)` cannot be enforced"],
    );
}

#[tokio::test]
async fn a_changed_registry_is_a_new_one() {
    let first = registry([fetch_data_tool()]);
    let session = first.session();
    let second = first
        .with_tool(fetch_data_tool().with_name("again"))
        .unwrap()
        .without_tool("fetch_data");
    assert_eq!(second.call("again", r#"{"id": 1}"#).await.text(), "1");
    assert_error(
        &second.call("fetch_data", "{}").await,
        ErrorKind::UnknownTool,
        &[],
    );
    assert_eq!(
        session
            .tools()
            .map(|tool| tool.spec().name())
            .collect::<Vec<_>>(),
        ["fetch_data"]
    );
    assert!(first.with_tool(fetch_data_tool()).is_err());
}

#[tokio::test]
async fn registries_and_sessions_move_between_threads() {
    fn shared<T: Clone + Send + Sync>(value: T) -> T {
        value
    }
    let (tools, session): (Registry, Session) = shared((
        registry([fetch_data_tool()]),
        registry([fetch_data_tool()]).session(),
    ));
    let both = async move {
        [
            tools.call("fetch_data", r#"{"id": 1}"#).await,
            session.call("fetch_data", r#"{"id": 2}"#).await,
        ]
    };
    assert_eq!(
        tokio::spawn(both)
            .await
            .unwrap()
            .map(|outcome| outcome.into_text()),
        ["1", "2"]
    );
}
