//! The signatures and attributes that the macros take.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde_json::{Value, json};
use test_support::{assert_error, call, registry};
use toolwright::{Call, ErrorKind, Registry, Tool, data, tool, toolset};

use crate::types::{Page, Unit};

fn schema(tool: &Tool) -> Value {
    tool.spec().input_schema().to_value()
}

#[test]
fn the_spec_comes_from_the_doc_comment_and_the_options() {
    /// Find an order
    /// by its number.
    ///
    /// # Arguments
    ///
    /// * `_number` - The order's number.
    ///
    /// # Errors
    ///
    /// Never.
    #[tool(
        manual,
        name = "find-order",
        title = "Find order",
        idempotent,
        tags(orders, "eu-only")
    )]
    async fn find(_number: u8, #[doc = concat!("In ", "cents.")] _total: u8) {}
    let tool = find_tool();
    let spec = tool.spec();
    assert_eq!(
        (spec.name(), spec.title(), spec.purpose()),
        (
            "find-order",
            Some("Find order"),
            "Find an order by its number."
        )
    );
    assert_eq!(
        (
            spec.is_read_only(),
            spec.is_idempotent(),
            spec.is_destructive()
        ),
        (false, true, true)
    );
    assert_eq!(spec.tags(), ["orders", "eu-only"]);
    assert_eq!(
        schema(&tool)["properties"]["_number"]["description"],
        "The order's number."
    );
    assert_eq!(
        schema(&tool)["properties"]["_total"]["description"],
        "In cents."
    );
}

#[test]
#[expect(
    deprecated,
    reason = "this is the warning for a tool without a purpose"
)]
fn a_purpose_can_be_given_and_has_a_fallback() {
    /// For programmers.
    #[tool(manual, description = concat!("For ", "models."))]
    async fn given() {}
    #[tool(manual)]
    async fn bare() {}
    assert_eq!(given_tool().spec().purpose(), "For models.");
    assert_eq!(bare_tool().spec().purpose(), "Execute bare");
    assert!(bare_tool().spec().is_destructive());
}

#[tokio::test]
async fn raw_identifiers_lose_their_prefix() {
    /// Use keywords.
    #[tool(manual)]
    fn r#move(r#type: String) -> String {
        r#type
    }
    assert_eq!(
        registry([move_tool()])
            .call("move", r#"{"type": "x"}"#)
            .await
            .text(),
        "x"
    );
    assert_eq!(r#move("still a function".into()), "still a function");
}

#[tokio::test]
async fn references_are_decoded_owned_and_lent() {
    /// Borrow everything.
    #[tool(manual)]
    fn lend<'a>(
        text: &'a str,
        list: &[u8],
        page: &Page,
        path: &Path,
        maybe: Option<&str>,
        other: Option<&Page>,
    ) -> (&'a str, Value) {
        (
            &text[1..],
            json!([list, page.page, path, maybe, other.is_some()]),
        )
    }
    let outcome = call(
        lend_tool(),
        r#"{"text": "a\né", "list": [1], "page": {"page": 2}, "path": "p", "maybe": "m"}"#,
    )
    .await;
    assert_eq!(
        outcome.to_value(),
        json!(["\né", [[1], 2, "p", "m", false]])
    );
}

#[tokio::test]
async fn whether_a_parameter_is_optional_is_judged_by_type_not_name() {
    type Maybe = std::option::Option<u8>;
    mod own {
        #[toolwright::data]
        pub(super) struct Option<T>(pub(super) T);
    }
    /// Mix names.
    #[tool(manual)]
    async fn mix(maybe: Maybe, needed: own::Option<u8>) -> u8 {
        maybe.unwrap_or(needed.0)
    }
    assert_eq!(schema(&mix_tool())["required"], json!(["needed"]));
    assert_eq!(call(mix_tool(), r#"{"needed": 4}"#).await.text(), "4");
}

#[tokio::test]
async fn defaults_adapt_to_their_types() {
    #[data(argument)]
    #[derive(Default)]
    struct Unshown {
        level: u8,
    }
    const GREETING: &str = "hi";
    /// Take defaults.
    #[tool(manual)]
    async fn defaults(
        #[arg(default = -2)] ratio: f64,
        #[arg(default = 2)] count: Option<u8>,
        #[arg(default = GREETING)] text: &str,
        #[arg(default = "x")] maybe: Option<String>,
        #[arg(default = Unit::Celsius)] unit: Option<Unit>,
        #[arg(default = vec![1])] list: &[u8],
        #[arg(default = Default::default())] unshown: Unshown,
    ) -> Value {
        json!([ratio, count, text, maybe, unit, list, unshown.level])
    }
    assert_eq!(
        call(defaults_tool(), r#"{"count": null}"#).await.to_value(),
        json!([-2.0, 2, "hi", "x", "celsius", [1], 0])
    );
    let properties = &schema(&defaults_tool())["properties"];
    assert_eq!(
        (
            &properties["unit"]["default"],
            &properties["unshown"]["default"]
        ),
        (&json!("celsius"), &Value::Null)
    );
}

#[tokio::test]
async fn every_constraint_is_advertised_and_enforced() {
    /// Constrain.
    #[tool(manual)]
    async fn constrained(
        #[arg(min = -1.5, max = 2)] _a: Option<f64>,
        #[arg(min_len = 2, max_len = 3, pattern = "^é")] _b: Option<&str>,
        #[arg(max_len = 1)] _c: Option<Vec<u8>>,
        #[arg(min_len = 1)] _d: Option<std::collections::HashMap<String, u8>>,
    ) {
    }
    let judge = jsonschema::validator_for(&schema(&constrained_tool())).unwrap();
    for (name, good, bad) in [
        ("_a", json!(-1.5), json!(-1.6)),
        ("_a", json!(2), json!(2.1)),
        ("_b", json!("ééé"), json!("éééé")),
        ("_b", json!("éé"), json!("é")),
        ("_b", json!("éa"), json!("aé")),
        ("_c", json!([1]), json!([1, 2])),
        ("_d", json!({"a": 1}), json!({})),
    ] {
        let good = json!({name: good});
        let bad = json!({name: bad});
        assert!(
            judge.is_valid(&good) && !judge.is_valid(&bad),
            "{good} and {bad}"
        );
        assert!(
            !call(constrained_tool(), &good.to_string()).await.is_error(),
            "{good}"
        );
        assert_error(
            &call(constrained_tool(), &bad.to_string()).await,
            ErrorKind::InvalidArguments,
            &[name],
        );
    }
}

#[tokio::test]
async fn flattened_and_renamed_parameters_mix() {
    /// List.
    #[tool(manual)]
    async fn list(
        #[arg(flatten)] paging: Option<Page>,
        #[arg(rename = "dir")] folder: String,
    ) -> Value {
        json!([folder, paging.map(|paging| paging.page)])
    }
    /// List.
    #[tool(manual)]
    async fn rest(
        id: u8,
        #[arg(flatten)] Page { page, .. }: Page,
        #[arg(flatten)] more: serde_json::Map<String, Value>,
    ) -> Value {
        json!([id, page, more])
    }
    assert_eq!(
        call(list_tool(), r#"{"dir": "d", "page": "2"}"#)
            .await
            .text(),
        r#"["d",2]"#
    );
    assert_eq!(
        call(list_tool(), r#"{"dir": "d"}"#).await.text(),
        r#"["d",null]"#
    );
    assert_error(
        &call(list_tool(), r#"{"dir": "d", "size": 2}"#).await,
        ErrorKind::InvalidArguments,
        &["`page`"],
    );
    assert_eq!(
        call(rest_tool(), r#"{"id": 1, "page": 2, "x": 3}"#)
            .await
            .text(),
        r#"[1,2,{"x":3}]"#
    );
}

#[tokio::test]
async fn a_parameter_can_be_compiled_out() {
    /// Depend on the build.
    #[tool(manual)]
    async fn either(#[cfg(false)] value: NoSuchType, #[cfg(true)] value: u8) -> u8 {
        value
    }
    assert_eq!(call(either_tool(), r#"{"value": 3}"#).await.text(), "3");
}

trait Store {
    type Key: serde::de::DeserializeOwned + schemars::JsonSchema + Send + 'static;
    fn find(&self, key: Self::Key) -> String;
}

impl Store for &'static str {
    type Key = usize;

    fn find(&self, key: usize) -> String {
        self[key..].to_owned()
    }
}

struct Shop<S> {
    store: S,
    sales: AtomicU32,
}

#[toolset]
impl<S> Shop<S>
where
    S: Store,
{
    /// Find an item.
    #[tool]
    fn find(&self, key: S::Key) -> String {
        self.store.find(key)
    }

    /// Sell some.
    #[toolwright::tool]
    async fn sell(self: Arc<Self>, count: u32) {
        self.sales.fetch_add(count, Relaxed);
    }

    /// Be compiled out.
    #[cfg(false)]
    #[tool]
    fn absent(&self, value: NoSuchType) {}

    /// Be a tool in some builds.
    #[cfg_attr(false, tool)]
    fn sales(&self) -> u32 {
        self.sales.load(Relaxed)
    }
}

#[tokio::test]
async fn a_generic_toolset_shares_its_value_and_honours_cfg() {
    let shop = Arc::new(Shop {
        store: "shelf",
        sales: AtomicU32::new(0),
    });
    let tools = Registry::builder().toolset(shop.clone()).build().unwrap();
    assert_eq!(
        tools
            .tools()
            .map(|tool| tool.spec().name())
            .collect::<Vec<_>>(),
        ["find", "sell"]
    );
    assert_eq!(tools.call("find", r#"{"key": 2}"#).await.text(), "elf");
    assert!(!tools.call("sell", r#"{"count": 5}"#).await.is_error());
    assert_eq!(shop.sales(), 5);
}

/// Fetch a page.
#[derive(Tool)]
#[tool(manual, read_only, requires(site))]
struct HTTPGet {
    /// The path.
    #[arg(default = "/")]
    path: String,
    site: Arc<String>,
    #[call]
    call: Call,
}

impl HTTPGet {
    async fn run(&self) -> String {
        format!("{}{} by {}", self.site, self.path, self.call.spec().name())
    }
}

/// Name the thread.
#[data]
#[derive(Tool)]
#[tool(manual)]
#[serde(rename_all = "camelCase")]
struct Blocking {
    should_fail: bool,
}

impl Blocking {
    fn run(self) -> Result<String, Box<dyn std::error::Error>> {
        if self.should_fail {
            Err("as asked".into())
        } else {
            Ok(format!("{:?}", std::thread::current().id()))
        }
    }
}

#[tokio::test]
async fn a_derived_tool_takes_its_fields() {
    let tools = Registry::builder()
        .tool(HTTPGet::tool())
        .shared("site", String::from("shop"))
        .build()
        .unwrap();
    assert_eq!(
        schema(&HTTPGet::tool())["properties"],
        json!({"path": {"type": "string", "description": "The path.", "default": "/"}})
    );
    assert_eq!(
        tools.call("http_get", "{}").await.text(),
        "shop/ by http_get"
    );
}

#[tokio::test]
async fn a_derived_tool_honours_serde_and_a_plain_run_goes_to_the_pool() {
    let outcome = call(Blocking::tool(), r#"{"shouldFail": false}"#).await;
    assert!(outcome.repairs().is_empty() && outcome.text().starts_with("ThreadId"));
    assert_ne!(outcome.text(), format!("{:?}", std::thread::current().id()));
    assert_error(
        &call(Blocking::tool(), r#"{"shouldFail": true}"#).await,
        ErrorKind::Failed,
        &["as asked"],
    );
}
