//! The schemas that providers would reject, and what we give in their place.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};
use test_support::{assert_error, call};
use toolwright::{ErrorKind, Tool, tool};

use crate::types::*;

fn of_value(tool: Tool) -> Value {
    tool.spec().input_schema().to_value()["properties"]["value"].take()
}

/// Compared as text, and run under each feature of serde_json, so that every build gives these bytes.
#[test]
fn a_schema_keeps_the_order_of_the_signature() {
    /// Search.
    #[tool(manual)]
    async fn search(
        /// Words to look for.
        _words: &str,
        #[arg(default = 0.1, max = 1)] _cutoff: f32,
        #[arg(default = ["b", "c", "a"].map(String::from).into())] _areas: HashSet<String>,
        _filter: Option<Filter>,
    ) {
    }
    let want = concat!(
        r#"{"type":"object","properties":{"_words":{"type":"string","description":"Words to look for."},"#,
        r#""_cutoff":{"type":"number","default":0.1,"maximum":1.0},"#,
        r#""_areas":{"type":"array","default":["a","b","c"],"uniqueItems":true,"items":{"type":"string"}},"#,
        r#""_filter":{"type":"object","properties":{"fieldName":{"type":"string"},"#,
        r#""atLeast":{"type":"integer","minimum":-2147483648,"maximum":2147483647},"#,
        r#""unit":{"type":"string","description":"- `degrees_kelvin`: Counted from absolute zero.","enum":["celsius","degrees_kelvin"]}},"#,
        r#""required":["fieldName","atLeast"],"additionalProperties":false}},"#,
        r#""required":["_words"],"additionalProperties":false}"#,
    );
    assert_eq!(
        serde_json::to_string(search_tool().spec().input_schema()).unwrap(),
        want
    );
}

#[test]
fn integer_formats_go_and_bounds_stay() {
    assert_eq!(
        of_value(echo::<usize>()),
        json!({"type": "integer", "minimum": 0})
    );
    assert_eq!(
        of_value(echo::<u32>()),
        json!({"type": "integer", "minimum": 0, "maximum": u32::MAX})
    );
}

#[test]
fn a_described_enum_is_inlined() {
    /// Convert.
    #[tool(manual)]
    async fn convert(
        /// The scale.
        #[arg(rename = "value")]
        _: Option<Unit>,
    ) {
    }
    let description = "The scale.\n- `degrees_kelvin`: Counted from absolute zero.";
    assert_eq!(
        of_value(convert_tool()),
        json!({"type": "string", "description": description, "enum": ["celsius", "degrees_kelvin"]})
    );
}

#[test]
fn references_are_for_recursion_alone() {
    assert!(
        !echo::<Option<Vec<Filter>>>()
            .spec()
            .input_schema()
            .to_string()
            .contains('$')
    );
    let schema = echo::<Node>().spec().input_schema().to_value();
    assert_eq!(
        schema["properties"]["value"],
        json!({"$ref": "#/$defs/Node"})
    );
    assert_eq!(
        schema["$defs"]["Node"]["properties"]["children"]["items"],
        json!({"$ref": "#/$defs/Node"})
    );
}

#[tokio::test]
async fn an_enum_at_the_root_is_a_plain_object_and_is_still_enforced() {
    /// Draw.
    #[tool(manual)]
    async fn draw(#[arg(flatten)] shape: Shape) -> Shape {
        shape
    }
    let schema = draw_tool().spec().input_schema().to_value();
    assert_eq!(
        (&schema["type"], &schema["anyOf"], &schema["required"]),
        (&json!("object"), &Value::Null, &json!(["kind"]))
    );
    assert_eq!(
        schema["properties"]["kind"]["enum"],
        json!(["circle", "rect", "boxed", "point"])
    );
    assert_eq!(
        schema["properties"]["radius"]["description"],
        r#"Only when `kind` is "circle"."#
    );
    assert_eq!(
        call(draw_tool(), r#"{"kind": "point"}"#).await.text(),
        r#"{"kind":"point"}"#
    );
    assert_error(
        &call(draw_tool(), r#"{"kind": "point", "radius": 1}"#).await,
        ErrorKind::InvalidArguments,
        &["`radius`"],
    );
}

#[test]
fn any_value_is_an_empty_object_and_not_true() {
    assert_eq!(of_value(echo::<Value>()), json!({}));
    assert_eq!(
        of_value(echo::<Vec<Value>>()),
        json!({"type": "array", "items": {}})
    );
    assert_eq!(
        of_value(echo::<HashMap<String, Value>>()),
        json!({"type": "object", "additionalProperties": {}})
    );
}

#[test]
fn a_tool_without_arguments_has_properties() {
    /// Ping.
    #[tool(manual)]
    async fn ping() {}
    assert_eq!(
        ping_tool().spec().input_schema().to_value(),
        json!({"type": "object", "properties": {}, "additionalProperties": false})
    );
}

#[test]
fn an_option_is_one_type_and_not_required() {
    let schema = echo::<Option<String>>().spec().input_schema().to_value();
    assert_eq!(
        (&schema["properties"]["value"], &schema["required"]),
        (&json!({"type": "string"}), &Value::Null)
    );
}

#[tokio::test]
async fn everyday_types_are_arguments() {
    for (tool, format, good) in [
        (
            echo::<uuid::Uuid>(),
            json!("uuid"),
            "67e55044-10b1-426f-9247-bb680e5fe0c8",
        ),
        (
            echo::<chrono::DateTime<chrono::Utc>>(),
            json!("date-time"),
            "2024-05-17T09:30:00Z",
        ),
        (echo::<chrono::NaiveTime>(), Value::Null, "09:30:00"),
        (echo::<jiff::civil::Date>(), json!("date"), "2024-05-17"),
        (echo::<url::Url>(), json!("uri"), "https://example.com/"),
        (echo::<rust_decimal::Decimal>(), Value::Null, "19.90"),
        (echo::<std::net::IpAddr>(), Value::Null, "::1"),
    ] {
        assert_eq!(of_value(tool.clone())["format"], format);
        assert_eq!(
            call(tool.clone(), &json!({"value": good}).to_string())
                .await
                .to_value(),
            json!([good])
        );
        assert_error(
            &call(tool, r#"{"value": "soon"}"#).await,
            ErrorKind::InvalidArguments,
            &["`value`", "soon"],
        );
    }
}

pub(crate) fn every_shape() -> Vec<Tool> {
    vec![
        echo::<Vec<Filter>>(),
        echo::<Shape>(),
        echo::<Command>(),
        echo::<Adjacent>(),
        echo::<Loose>(),
        echo::<Node>(),
        echo::<Expr>(),
        echo::<Listing>(),
        echo::<Drawing>(),
        echo::<Tagged>(),
        echo::<Bag>(),
        echo::<Bounded>(),
        echo::<Lenient>(),
        echo::<(Unit, f64, Page)>(),
        echo::<Option<BTreeMap<String, Option<Page>>>>(),
    ]
}

#[test]
fn no_shape_of_type_gives_an_unportable_keyword() {
    fn inspect(schema: &Value, whole: &Value) {
        let keywords = schema
            .as_object()
            .unwrap_or_else(|| panic!("{schema} is not an object, in {whole}"));
        let is_refused = |keyword: &str| {
            [
                "oneOf",
                "allOf",
                "const",
                "unevaluatedProperties",
                "$schema",
                "format",
            ]
            .contains(&keyword)
        };
        assert!(
            !keywords.keys().any(|keyword| is_refused(keyword)) && !schema["type"].is_array(),
            "{schema}"
        );
        assert!(
            schema["$ref"]
                .as_str()
                .is_none_or(|target| keywords.len() == 1 && whole.pointer(&target[1..]).is_some()),
            "{schema}"
        );
        assert!(
            schema["anyOf"].is_null()
                || (schema["type"].is_null() && schema["properties"].is_null()),
            "{schema}"
        );
        assert!(
            schema["type"] != "array" || schema["items"].is_object(),
            "{schema}"
        );
        let named = ["properties", "$defs"]
            .into_iter()
            .filter_map(|keyword| schema[keyword].as_object())
            .flat_map(|map| map.values());
        let listed = ["anyOf", "prefixItems"]
            .into_iter()
            .filter_map(|keyword| schema[keyword].as_array())
            .flatten();
        let single = ["items", "additionalProperties"]
            .into_iter()
            .filter_map(|keyword| keywords.get(keyword));
        named
            .chain(listed)
            .chain(single.filter(|inner| **inner != false))
            .for_each(|inner| inspect(inner, whole));
    }
    for tool in every_shape() {
        let schema = tool.spec().input_schema().to_value();
        assert!(jsonschema::meta::is_valid(&schema), "{schema}");
        inspect(&schema, &schema);
    }
}
