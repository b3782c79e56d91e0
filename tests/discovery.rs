//! Discovery and the global registry belong to a whole program, so they have one of their own.

use serde_json::json;
use test_renamed as _;
use test_shop as _;
use toolwright::{Registry, run_tool, tool};

/// Say hello.
#[tool]
async fn greet(name: &str) -> String {
    format!("Hello, {name}")
}

/// Stay out of discovery.
#[tool(manual)]
async fn by_hand() {}

fn names(registry: &Registry) -> Vec<&str> {
    registry.tools().map(|tool| tool.spec().name()).collect()
}

#[test]
fn every_linked_crate_is_discovered_in_order_of_name() {
    assert_eq!(
        names(&Registry::discover().unwrap()),
        ["greet", "measure", "order", "shift", "stock"]
    );
}

#[test]
fn a_crate_that_is_never_named_is_an_error_with_its_mend() {
    let error = Registry::builder()
        .discover_crate("test-unlinked")
        .build()
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("use test_unlinked as _;") && error.contains("`test_shop`"),
        "{error}"
    );
}

#[test]
fn a_group_is_prefixed_and_filtered_apart() {
    let builder = Registry::builder().tool(by_hand_tool());
    let builder = builder.group(|shop| {
        shop.discover_crate("test-shop")
            .filter(|spec| spec.tags().is_empty())
            .prefix("shop_")
    });
    assert_eq!(
        names(&builder.tool(greet_tool()).build().unwrap()),
        ["by_hand", "shop_stock", "greet"]
    );
}

#[tokio::test]
async fn a_renamed_dependency_works_without_serde() {
    let tools = Registry::builder()
        .discover_crate("test_renamed")
        .build()
        .unwrap();
    assert_eq!(
        tools.call("shift", r#"{"point": {"x": 1}}"#).await.text(),
        r#"{"x":2}"#
    );
    assert_eq!(
        tools.call("measure", r#"{"name": "abc"}"#).await.text(),
        "3"
    );
}

#[tokio::test]
async fn the_global_registry_is_installed_once() {
    Registry::builder()
        .tool(greet_tool().with_name("hail"))
        .build()
        .unwrap()
        .install()
        .unwrap();
    assert_eq!(run_tool("hail", r#"{"name": "text"}"#).await, "Hello, text");
    assert_eq!(
        run_tool("hail", json!({"name": "value"})).await,
        "Hello, value"
    );
    assert!(run_tool("greet", "{}").await.contains("unknown_tool"));
    assert!(Registry::discover().unwrap().install().is_err());
}
