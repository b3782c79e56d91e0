//! Lenient JSON and repair. The first line is a tool's name, or a JSON Schema; the rest is the arguments.

#![no_main]

use std::collections::BTreeMap;
use std::sync::LazyLock;

use toolwright::serde_json::{self, Value};
use toolwright::{Dialect, Registry, Schema, Tool, check, data};
use toolwright_fuzz::{block_on, split};

#[data]
struct Plain {
    text: Option<String>,
    whole: Option<i64>,
    small: Option<u8>,
    real: Option<f64>,
    flag: Option<bool>,
    list: Option<Vec<u32>>,
    speed: Option<Speed>,
    inner: Option<Box<Plain>>,
}

#[data]
#[serde(rename_all = "snake_case")]
enum Speed {
    NextDay,
    Slow,
}

#[data]
struct Shaped {
    #[schemars(range(min = 1, max = 9))]
    bounded: Option<u8>,
    pair: Option<(i8, String)>,
    map: Option<BTreeMap<String, Either>>,
    shape: Option<Shape>,
}

#[data]
#[serde(untagged)]
enum Either {
    Number(i32),
    Text(String),
    List(Vec<Either>),
}

#[data]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Shape {
    Dot,
    Circle { radius: f32 },
    Group { shapes: Vec<Shape> },
}

static TYPED: LazyLock<[Registry; 2]> = LazyLock::new(|| {
    let plain = Tool::from_fn("plain", "Echo.", async |arguments: Plain, _| Ok(arguments));
    let shaped = Tool::from_fn("shaped", "Echo.", async |arguments: Shaped, _| {
        Ok(arguments)
    });
    registries(vec![plain, shaped]).unwrap()
});

/// One that repairs, and a strict one.
fn registries(tools: Vec<Tool>) -> Option<[Registry; 2]> {
    let builder = || Registry::builder().tools(tools.clone());
    Some([builder().build().ok()?, builder().strict().build().ok()?])
}

fn judge([lenient, strict]: &[Registry; 2], tool: &str, arguments: &str) {
    let repaired = block_on(lenient.call(tool, arguments));
    let as_sent = block_on(strict.call(tool, arguments));
    serde_json::from_str::<Value>(repaired.text())
        .map(drop)
        .or_else(too_deep)
        .unwrap();
    if as_sent.is_error() {
        assert!(
            repaired.is_error() || !repaired.repairs().is_empty(),
            "a repair was not recorded"
        );
    } else {
        assert!(
            repaired.text() == as_sent.text() && repaired.repairs().is_empty(),
            "valid arguments were changed"
        );
    }
}

/// serde_json reads less deeply than a registry does.
fn too_deep(error: serde_json::Error) -> Result<(), serde_json::Error> {
    if error.to_string().starts_with("recursion limit") {
        Ok(())
    } else {
        Err(error)
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (head, arguments) = split(text);
    let Ok(schema) = head.parse::<Schema>() else {
        return judge(&TYPED, head, arguments);
    };
    let tool = Tool::from_fn("supplied", "Echo.", async |arguments: Value, _| {
        Ok([arguments])
    })
    .with_input_schema(schema);
    if let Some(registries) = registries(vec![tool.clone()]) {
        let _ = check([tool], Dialect::ALL);
        judge(&registries, "supplied", arguments);
    }
});
