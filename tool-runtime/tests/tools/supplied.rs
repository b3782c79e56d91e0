//! Supplied schemas, held to JSON Schema's drafts 7 and 2020-12.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use test_support::{assert_says, call, registry, runner};
use toolwright::{Dialect, Pinned, Policy, Registry, Tool};

const KEYS: &[&str] = &["a", "b", "c", "x1"];

fn echo(schema: Value) -> Tool {
    Tool::from_fn("echo", "Echo.", |arguments: Value, _| async {
        Ok(arguments)
    })
    .with_input_schema(schema)
}

fn taking(schema: Value) -> Tool {
    echo(json!({"type": "object", "properties": {"v": schema}, "required": ["v"]}))
}

/// No member is null, since that is read as leaving it out.
fn values() -> impl Strategy<Value = Value> {
    let scalar = select(vec![
        json!(0),
        json!(1),
        json!(2),
        json!(5),
        json!(1.5),
        json!("a"),
        json!("abc"),
        json!(true),
    ]);
    scalar.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(select(KEYS), inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn schemas(is_draft_7: bool) -> BoxedStrategy<Value> {
    let simple = select(vec![
        json!(true),
        json!(false),
        json!({}),
        json!({"type": "integer"}),
        json!({"type": ["string", "array"]}),
        json!({"type": "object"}),
        json!({"minimum": 2}),
        json!({"multipleOf": 2}),
        json!({"maxLength": 1}),
        json!({"const": 1}),
        json!({"enum": [1, "a"], "const": "a"}),
        json!({"minItems": 2}),
        json!({"uniqueItems": true}),
        json!({"required": ["a"]}),
        json!({"maxProperties": 1}),
        json!({"$ref": "#small"}),
        json!({"$ref": "inner/word.json"}),
        json!({"$ref": "inner/word.json#/definitions/short"}),
    ]);
    let nested = simple.prop_recursive(3, 24, 3, move |inner| {
        let keyword = (
            0..16,
            inner.clone(),
            inner.clone(),
            inner.clone(),
            select(KEYS),
            select(KEYS),
            0..3,
        );
        let keyword = keyword.prop_map(move |(kind, one, two, three, key, other, count)| {
            match (kind, is_draft_7) {
                (0, _) => json!({"if": one, "then": two, "else": three}),
                (1, _) => json!({"allOf": [one, two]}),
                (2, _) => json!({"anyOf": [one, two]}),
                (3, _) => json!({"oneOf": [one, two]}),
                (4, _) => json!({"not": one}),
                (5 | 6, _) => json!({"properties": {key: one, other: two}}),
                (7, _) => json!({"patternProperties": {"^x": one}}),
                (8, _) => json!({"additionalProperties": one}),
                (9 | 10, true) => json!({"dependencies": {key: [other], other: one}}),
                (11 | 12, true) => json!({"contains": one, "propertyNames": {"maxLength": 1}}),
                (_, true) => json!({"items": [one], "additionalItems": two}),
                (9, _) => json!({"dependentRequired": {key: [other]}}),
                (10, _) => json!({"dependentSchemas": {key: one}}),
                (11, _) => json!({"contains": one, "minContains": count, "maxContains": 2}),
                (12, _) => json!({"prefixItems": [one]}),
                (13, _) => json!({"unevaluatedItems": one}),
                (14, _) => json!({"unevaluatedProperties": one}),
                _ => json!({"unevaluatedProperties": false, "unevaluatedItems": false}),
            }
        });
        let joined = |keywords: Vec<Value>| {
            keywords
                .into_iter()
                .flat_map(|keyword| keyword.as_object().unwrap().clone())
                .collect()
        };
        prop::collection::vec(keyword, 1..4).prop_map(joined)
    });
    nested.boxed()
}

/// We close an object that is silent on other members, so each is made to speak, unless the schema around it does.
fn state_others(schema: &mut Value, is_spoken_for: bool) {
    let Value::Object(schema) = schema else {
        return;
    };
    let speaks = is_spoken_for
        || schema.contains_key("unevaluatedProperties")
        || schema.contains_key("additionalProperties");
    let is_closed = ["properties", "allOf", "anyOf", "oneOf"]
        .iter()
        .any(|keyword| schema.contains_key(*keyword));
    if is_closed && !speaks {
        schema.insert("additionalProperties".into(), true.into());
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("allOf" | "anyOf" | "oneOf", Value::Array(parts)) => {
                parts.iter_mut().for_each(|part| state_others(part, true))
            }
            ("prefixItems" | "items", Value::Array(parts)) => {
                parts.iter_mut().for_each(|part| state_others(part, false))
            }
            ("properties" | "patternProperties", Value::Object(parts)) => parts
                .values_mut()
                .for_each(|part| state_others(part, false)),
            (
                "additionalProperties"
                | "additionalItems"
                | "unevaluatedItems"
                | "unevaluatedProperties",
                part,
            ) => state_others(part, false),
            _ => {}
        }
    }
}

#[test]
fn a_strict_registry_gives_the_verdict_of_the_jsonschema_crate() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    for (draft, small) in [
        (
            "http://json-schema.org/draft-07/schema#",
            json!({"$id": "#small", "maximum": 1}),
        ),
        (
            "https://json-schema.org/draft/2020-12/schema",
            json!({"$anchor": "small", "maximum": 1}),
        ),
    ] {
        let verdicts = std::cell::Cell::new([0, 0]);
        let cases = (
            schemas(draft.contains("07")),
            prop::collection::vec(values(), 12),
        );
        let held = runner(700).run(&cases, |(mut schema, values)| {
            state_others(&mut schema, false);
            let word = json!({"$id": "inner/word.json", "allOf": [{"$ref": "#/definitions/short"}], "type": "string", "definitions": {"short": {"maxLength": 2}}});
            let schema = json!({
                "$schema": draft, "$id": "https://example.com/tools/root.json", "type": "object",
                "properties": {"v": schema}, "required": ["v"], "definitions": {"small": small, "word": word},
            });
            let oracle = jsonschema::validator_for(&schema).unwrap();
            let tools = Registry::builder().tool(echo(schema.clone())).strict().build().unwrap();
            for arguments in values.into_iter().map(|value| json!({"v": value})) {
                let outcome = runtime.block_on(tools.call("echo", arguments.to_string()));
                prop_assert_eq!(!outcome.is_error(), oracle.is_valid(&arguments), "{} under {}: {}", arguments, schema["properties"]["v"], outcome.text());
                let mut counts = verdicts.get();
                counts[usize::from(outcome.is_error())] += 1;
                verdicts.set(counts);
            }
            Ok(())
        });
        held.map_err(|failure| failure.to_string()).unwrap();
        assert!(
            verdicts.get().iter().all(|count| *count > 2000),
            "{verdicts:?}"
        );
    }
}

#[tokio::test]
async fn a_refusal_names_the_fault() {
    let either = json!({"anyOf": [{"properties": {"mail": {}}, "required": ["mail"]}, {"properties": {"phone": {}}, "required": ["phone"]}]});
    for (schema, value, said) in [
        (
            json!({"allOf": [{"type": "array"}], "maxItems": 2}),
            json!([1, 2, 3]),
            "a list of at most 2 items",
        ),
        (json!({"multipleOf": 5}), json!(11), "a multiple of 5"),
        (
            json!({"if": {"minimum": 10}, "then": {"multipleOf": 5}}),
            json!(11),
            "a multiple of 5, got 11 (because the schema's `if` holds)",
        ),
        (
            json!({"dependentRequired": {"card": ["expiry"]}}),
            json!({"card": 1}),
            "`v.expiry`: missing; it is needed when `card` is sent",
        ),
        (
            json!({"contains": {"const": 1}, "maxContains": 1}),
            json!([1, 1]),
            "at most 1 may be 1",
        ),
        (
            json!({"type": "string", "anyOf": [{"maxLength": 1}, {"format": "date"}]}),
            json!("soon"),
            "at most 1 character",
        ),
        (
            json!({"not": {"type": "string"}}),
            json!("a"),
            "must not be a string",
        ),
        (
            either,
            json!({"mail": 1, "phone": 2}),
            "`v.phone`: unknown key",
        ),
    ] {
        let outcome = call(taking(schema), &json!({"v": value}).to_string()).await;
        assert_says(outcome.error().unwrap().message(), &[said]);
    }
}

#[tokio::test]
async fn a_condition_repairs_what_it_names_and_closes_nothing() {
    let schema = json!({
        "properties": {"kind": {}, "to": {"type": "object"}},
        "if": {"properties": {"to": {"properties": {"land": {"const": "NO"}}}}}, "then": {"properties": {"toll": {"type": "integer"}}, "required": ["toll"]},
    });
    let outcome = call(
        echo(schema),
        r#"{"to": {"land": "NO", "city": "Oslo"}, "toll": "5"}"#,
    )
    .await;
    assert_eq!(
        outcome.to_value(),
        json!({"to": {"land": "NO", "city": "Oslo"}, "toll": 5})
    );
}

#[tokio::test]
async fn no_properties_is_free_form_below_the_root_alone() {
    let tool = taking(json!({"type": "object", "properties": {}}));
    assert_eq!(
        Dialect::Anthropic.declare([&tool]).to_value()[0]["input_schema"]["properties"]["v"],
        json!({"type": "object"})
    );
    assert_eq!(
        call(tool, r#"{"v": {"page": 2}}"#).await.to_value()["v"]["page"],
        2
    );
    assert!(
        call(
            echo(json!({"type": "object", "properties": {}})),
            r#"{"page": 2}"#
        )
        .await
        .is_error()
    );
}

#[tokio::test]
async fn a_keyword_with_a_forbidden_value_reaches_no_provider_and_is_reported() {
    let word = json!({"type": "string", "enum": null, "maxLength": -1, "minimum": "5", "required": true, "anyOf": []});
    let member =
        json!({"$ref": "#/components/schemas/Word", "description": "A word.", "format": 7});
    let tool = echo(
        json!({"type": "object", "properties": {"v": member}, "required": ["v"], "components": {"schemas": {"Word": word}}}),
    );
    for dialect in Dialect::ALL
        .iter()
        .filter(|dialect| **dialect != Dialect::Mcp)
    {
        let declared = dialect.declare([&tool]).to_value().to_string();
        assert!(
            !["enum", "maxLength", "minimum", "anyOf", "ormat"]
                .iter()
                .any(|keyword| declared.contains(keyword)),
            "{declared}"
        );
    }
    assert_says(
        toolwright::check([&tool], &[]),
        &["forbids the value of `anyOf`, `enum`, `format`, `maxLength`, `minimum` and `required`"],
    );
    assert!(!call(tool, r#"{"v": "tea"}"#).await.is_error());
}

#[tokio::test]
async fn an_anchor_is_written_out_for_providers_and_a_pin_reaches_through_it() {
    let owner = json!({"$anchor": "owner", "type": "object", "properties": {"tenant": {"type": "string"}}, "dependentRequired": {"note": ["tenant"]}});
    let tool = echo(
        json!({"type": "object", "properties": {"v": {"$ref": "#owner"}}, "$defs": {"owner": owner}}),
    );
    assert_says(Dialect::Gemini.declare([&tool]).to_value(), &["tenant"]);
    let tools =
        registry([tool.with_policy(Policy::new().pin("v.tenant", Pinned::literal("ours")))]);
    assert!(
        !Dialect::Mcp
            .declare(tools.tools())
            .to_value()
            .to_string()
            .contains("tenant")
    );
    assert_eq!(
        tools.call("echo", r#"{"v": {}}"#).await.to_value(),
        json!({"v": {"tenant": "ours"}})
    );
    assert!(
        tools
            .call("echo", r#"{"v": {"tenant": "theirs"}}"#)
            .await
            .is_error()
    );
}

#[tokio::test]
async fn conditions_that_multiply_are_refused_by_the_budget() {
    let mut definitions = json!({"d0": {"type": "object"}});
    for level in 1..14 {
        let inner = json!({"$ref": format!("#/$defs/d{}", level - 1)});
        definitions[format!("d{level}")] = json!({"if": inner, "then": inner, "anyOf": [inner, inner], "unevaluatedProperties": true});
    }
    let tool = echo(
        json!({"type": "object", "properties": {"v": {"$ref": "#/$defs/d13"}}, "$defs": definitions}),
    );
    assert_says(
        call(tool, r#"{"v": {"a": 1}}"#).await.text(),
        &["too many ways"],
    );

    let long = taking(
        json!({"contains": {"const": 1}, "maxContains": 100_000, "prefixItems": [{}], "unevaluatedItems": {"const": 2}}),
    );
    assert!(
        !call(long, &json!({"v": ([1, 2].repeat(20_000))}).to_string())
            .await
            .is_error()
    );
}

#[test]
fn advice_is_in_the_tools_own_terms() {
    let tool = || taking(json!({"type": "string"}));
    for (tool, advice) in [
        (tool().with_source("tools/a.py"), "in its docstring"),
        (tool().with_source("tools/a.lava"), "`[[parameters]]`"),
        (
            tool().with_source("a server").with_tag("mcp"),
            "its server must describe",
        ),
    ] {
        assert_says(toolwright::check([tool], &[]), &[advice]);
    }
}

#[tokio::test]
async fn a_keyword_that_cannot_be_enforced_refuses_nothing_wherever_it_stands() {
    for unenforced in [
        json!({"pattern": "^(?=b)"}),
        json!({"$ref": "https://example.com/b.json"}),
    ] {
        for schema in [
            json!({"not": unenforced}),
            json!({"oneOf": [{"allOf": [unenforced]}, {"const": "a"}]}),
            json!({"if": unenforced, "then": {"minLength": 5}}),
        ] {
            let outcome = registry([taking(schema.clone())])
                .call("echo", r#"{"v":"a"}"#)
                .await;
            assert_eq!(outcome.text(), r#"{"v":"a"}"#, "{schema}");
        }
    }
}
