//! Argument types of every shape that serde has, and a way to see what a tool was given.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwright::{Tool, data, toolset};

#[data]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    Celsius,
    /// Counted from absolute zero.
    DegreesKelvin,
}

#[data]
#[serde(rename_all = "camelCase")]
pub(crate) struct Filter {
    pub(crate) field_name: String,
    pub(crate) at_least: i32,
    pub(crate) unit: Option<Unit>,
}

#[data]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Shape {
    Circle { radius: f64, label: Option<String> },
    Rect { width: u32, height: u32 },
    Boxed(Page),
    Point,
}

#[data]
pub(crate) enum Command {
    Stop,
    Move { x: i8 },
    Say(String),
    Pair(u8, bool),
}

#[data]
#[serde(tag = "t", content = "c")]
pub(crate) enum Adjacent {
    Page(Page),
    Count(u8),
    Nothing,
}

#[data]
#[serde(untagged)]
pub(crate) enum Loose {
    Number(u32),
    Unit(Unit),
    // After a struct, serde would read a short list as that struct's fields.
    List(Vec<u8>),
    Page(Page),
    Span { from: u8, to: u8 },
}

#[data]
pub(crate) struct Node {
    pub(crate) id: u8,
    /// The nodes below.
    pub(crate) children: Option<Vec<Node>>,
}

#[data]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Expr {
    Number { value: i32 },
    Negate(Operand),
}

#[data]
pub(crate) struct Operand {
    /// What it acts on.
    of: Box<Expr>,
}

#[data]
pub(crate) struct Page {
    pub(crate) page: u32,
    pub(crate) size: Option<u32>,
}

#[data]
pub(crate) struct Listing {
    #[schemars(length(min = 2))]
    folder: String,
    #[serde(flatten)]
    paging: Page,
}

#[data]
pub(crate) struct Drawing {
    title: Option<String>,
    #[serde(flatten)]
    shape: Shape,
}

#[data]
pub(crate) struct Tagged {
    id: u8,
    #[serde(flatten)]
    labels: BTreeMap<String, bool>,
}

#[data]
pub(crate) struct Bag {
    #[schemars(range(min = 1, max = 9))]
    stars: Option<u8>,
    #[schemars(regex(pattern = "^[a-c]+$"))]
    code: Option<String>,
    pair: Option<(u8, String)>,
    fixed: Option<[bool; 2]>,
    set: Option<BTreeSet<u8>>,
    holes: Option<Vec<Option<i16>>>,
    initial: Option<char>,
    positive: Option<std::num::NonZeroU8>,
    any: Option<Value>,
}

/// Names that serde accepts, and its schema does not have.
#[data]
pub(crate) struct Lenient {
    #[serde(alias = "colour")]
    color: Option<String>,
    mode: Option<Mode>,
}

#[data]
pub(crate) enum Mode {
    On,
    #[serde(other)]
    Off,
}

struct Echo<T>(std::marker::PhantomData<fn(T)>);

#[toolset]
impl<T: DeserializeOwned + Serialize + JsonSchema + Send + 'static> Echo<T> {
    /// Give back the value, in a list so that it is never read as text or as no data.
    #[tool]
    async fn echo(value: T) -> [T; 1] {
        [value]
    }
}

/// The tool `echo`, with one parameter `value` of this type.
pub(crate) fn echo<T: DeserializeOwned + Serialize + JsonSchema + Send + 'static>() -> Tool {
    toolwright::Toolset::tools(std::sync::Arc::new(Echo::<T>(std::marker::PhantomData))).remove(0)
}

/// A bound at every kind of place.
#[data]
pub(crate) struct Bounded {
    #[schemars(range(min = 0, max = 5))]
    amount: Option<f64>,
    #[schemars(range(min = 1.5, max = 7.5))]
    whole: Option<i32>,
    #[schemars(length(min = 1, max = 2), inner(length(max = 2)))]
    words: Option<Vec<String>>,
    #[schemars(length(max = 1))]
    pages: Option<Vec<Page>>,
    counts: Option<BTreeMap<String, u8>>,
    shapes: Option<Vec<Shape>>,
    commands: Option<Vec<Command>>,
}

#[tokio::test]
async fn a_decimal_from_a_client_keeps_every_digit() {
    /// Echo an amount.
    #[toolwright::tool(manual)]
    async fn amount(value: rust_decimal::Decimal) -> String {
        value.to_string()
    }
    let arguments = toolwright::Arguments::from_client(r#"{"value":1234567890.123456789}"#);
    assert_eq!(
        test_support::registry([amount_tool()])
            .call("amount", arguments)
            .await
            .text(),
        "1234567890.123456789"
    );
}
