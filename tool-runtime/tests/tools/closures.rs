//! Tools made at run time, and schemas that are supplied.

use serde_json::{Value, json};
use test_support::{assert_error, call};
use toolwright::{ErrorKind, Registry, Schema, Tool};

use crate::types::Page;

pub(crate) fn with_schema(schema: impl Into<Schema>) -> Tool {
    Tool::from_fn("echo", "Echo.", |arguments: Value, _| async {
        Ok(arguments)
    })
    .with_input_schema(schema)
}

#[tokio::test]
async fn a_typed_closure_is_repaired_and_checked() {
    let tool = Tool::from_blocking_fn("page", "Turn to a page.", |Page { page, .. }, _| Ok(page));
    assert_eq!(
        tool.spec().input_schema().to_value()["required"],
        json!(["page"])
    );
    assert_eq!(call(tool.clone(), r#"{"page": 2}"#).await.text(), "2");
    assert_eq!(call(tool.clone(), "{'Page': '2'}").await.text(), "2");
    assert_error(
        &call(tool, r#"{"page": 2, "siez": 1}"#).await,
        ErrorKind::InvalidArguments,
        &["`size`"],
    );
}

#[test]
fn a_supplied_schema_is_kept_as_given() {
    let text =
        r#"{"properties":{"z":{"type":["string","null"],"x-own":1},"a":true},"type":"object"}"#;
    assert_eq!(
        with_schema(text.parse::<Schema>().unwrap())
            .spec()
            .input_schema()
            .to_string(),
        text
    );
}

#[tokio::test]
async fn an_object_with_properties_is_closed_unless_it_says_otherwise() {
    let closed =
        with_schema(json!({"type": "object", "properties": {"limit": {"type": "integer"}}}));
    let open = with_schema(
        json!({"type": "object", "properties": {"limit": {"type": "integer"}}, "additionalProperties": true}),
    );
    assert_error(
        &call(closed, r#"{"limt": 1}"#).await,
        ErrorKind::InvalidArguments,
        &["`limit`"],
    );
    assert_eq!(
        call(open, r#"{"limit": "1", "limt": "1"}"#).await.text(),
        r#"{"limit":1,"limt":"1"}"#
    );
    assert_eq!(
        call(
            with_schema(json!({"type": "object"})),
            r#"{"input": {"a": 1}}"#
        )
        .await
        .text(),
        r#"{"input":{"a":1}}"#
    );
}

#[tokio::test]
async fn members_spread_over_all_of_are_closed_together() {
    let base = json!({"properties": {"id": {"type": "integer"}}, "required": ["id"]});
    let tool = with_schema(
        json!({"allOf": [{"$ref": "#/definitions/a~1b"}, {"properties": {"name": {}}}], "definitions": {"a/b": base}}),
    );
    assert_eq!(
        call(tool.clone(), r#"{"ID": "1", "name": 2}"#).await.text(),
        r#"{"id":1,"name":2}"#
    );
    assert_error(
        &call(tool, r#"{"id": 1, "nmae": 2}"#).await,
        ErrorKind::InvalidArguments,
        &["`nmae`", "`name`"],
    );
}

#[tokio::test]
async fn a_repair_for_one_rule_must_suit_the_others() {
    let tool =
        with_schema(json!({"properties": {"a": {"allOf": [{"minimum": 5}, {"type": "integer"}]}}}));
    assert_eq!(
        call(tool.clone(), r#"{"a": "5"}"#).await.text(),
        r#"{"a":5}"#
    );
    assert_error(
        &call(tool, r#"{"a": "4"}"#).await,
        ErrorKind::InvalidArguments,
        &["at least 5"],
    );
}

#[tokio::test]
async fn what_cannot_be_enforced_refuses_nothing() {
    let tool = with_schema(
        json!({"properties": {"a": {"$ref": "other.json"}, "b": {"pattern": "(?=x)"}}}),
    );
    assert_eq!(
        call(tool, r#"{"a": 1, "b": "y"}"#).await.text(),
        r#"{"a":1,"b":"y"}"#
    );
}

#[test]
fn a_broken_schema_fails_the_build() {
    for (schema, cause) in [
        (json!({"type": "string"}), "must describe an object"),
        (
            json!({"properties": {"a": {"type": "dict"}}}),
            r#"type "dict""#,
        ),
        (json!({"properties": {"a": 5}}), "where a schema belongs"),
        (
            json!({"properties": {"a": {"$ref": "#/$defs/gone"}}}),
            "not there",
        ),
        (json!({"$ref": "#"}), "circle"),
        (json!({"anyOf": [{"not": {"$ref": "#"}}, {}]}), "circle"),
    ] {
        let error = Registry::builder()
            .tool(with_schema(schema))
            .build()
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn references_that_multiply_hang_neither_the_build_nor_a_call() {
    let twice = |next: usize| json!({"allOf": [{"$ref": format!("#/$defs/{next}")}, {"$ref": format!("#/$defs/{next}")}, {"$ref": format!("#/$defs/{next}")}]});
    let mut definitions: Vec<_> = (1..=15).map(twice).collect();
    definitions.push(json!({"type": "integer"}));
    let tool =
        with_schema(json!({"properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": definitions}));
    assert_error(
        &call(tool, r#"{"a": 1}"#).await,
        ErrorKind::InvalidArguments,
        &["too many ways"],
    );
}
