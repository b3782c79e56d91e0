//! Declarations in each provider's dialect.

use std::cell::Cell;
use std::collections::HashMap;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};
use test_support::dialect_rules::{self, schema_of};
use test_support::{assert_error, call, registry, runner};
use toolwright::{Dialect, ErrorKind, Registry, Severity, Tool, tool};

use crate::closures::with_schema;
use crate::properties::{near, same, supplied};
use crate::schemas::every_shape;
use crate::types::*;

/// The tool's one declaration, which must keep the provider's rules, and what was found on the way.
#[track_caller]
fn declare(dialect: Dialect, tool: &Tool) -> (Value, String) {
    let declarations = dialect.declare([tool]);
    let mut list = declarations.to_value();
    assert_eq!(dialect_rules::check(dialect, &list), Ok(()), "{dialect}");
    (
        list[0].take(),
        declarations
            .findings()
            .iter()
            .map(|finding| format!("{finding}\n"))
            .collect(),
    )
}

fn with_members(members: Value) -> Tool {
    with_schema(json!({"type": "object", "properties": members}))
}

#[test]
fn each_dialect_has_its_providers_frame() {
    /// Find a city.
    #[tool(manual, read_only, title = "City")]
    async fn find(#[arg(rename = "name")] _: String) {}
    let schema = r#"{"type":"object","properties":{"name":{"type":"string"}},"required":["name"],"additionalProperties":false}"#;
    let named = r#""name":"find","description":"Find a city.""#;
    let hints =
        r#""annotations":{"readOnlyHint":true,"destructiveHint":false,"idempotentHint":true}"#;
    for (name, want) in [
        (
            "mcp",
            format!(
                r#""name":"find","title":"City","description":"Find a city.","inputSchema":{schema},{hints}"#
            ),
        ),
        (
            "openai",
            format!(r#""type":"function",{named},"parameters":{schema},"strict":false"#),
        ),
        (
            "openai-strict",
            format!(r#""type":"function",{named},"parameters":{schema},"strict":true"#),
        ),
        (
            "openai-chat",
            format!(r#""type":"function","function":{{{named},"parameters":{schema}}}"#),
        ),
        ("anthropic", format!(r#"{named},"input_schema":{schema}"#)),
        (
            "anthropic-strict",
            format!(r#"{named},"input_schema":{schema},"strict":true"#),
        ),
        (
            "gemini",
            format!(r#"{named},"parametersJsonSchema":{schema}"#),
        ),
    ] {
        assert_eq!(
            name.parse::<Dialect>()
                .unwrap()
                .declare([find_tool()])
                .to_string(),
            format!("[{{{want}}}]")
        );
    }
    assert!(
        "claude"
            .parse::<Dialect>()
            .unwrap_err()
            .to_string()
            .contains("`anthropic-strict` or `gemini`")
    );
}

#[test]
fn every_shape_of_type_keeps_every_providers_rules() {
    for tool in every_shape().into_iter().chain(supplied()) {
        for &dialect in Dialect::ALL {
            let (declaration, _) = declare(dialect, &tool);
            assert!(
                jsonschema::meta::is_valid(schema_of(dialect, &declaration)),
                "{declaration}"
            );
        }
    }
}

#[test]
fn a_derived_schema_needs_no_change_for_a_lax_dialect() {
    for tool in every_shape() {
        let (declaration, findings) = declare(Dialect::OpenAi, &tool);
        assert_eq!(
            (&declaration["parameters"], &*findings),
            (&tool.spec().input_schema().to_value(), "")
        );
    }
}

#[test]
fn each_rule_refuses_a_declaration_that_breaks_it() {
    let member = "/0/parameters/properties/value";
    for (dialect, path, broken, rule) in [
        (
            Dialect::OpenAi,
            "/0/name",
            json!("fs.read"),
            "not a tool's name",
        ),
        (
            Dialect::OpenAi,
            "/0/strict",
            json!(null),
            "`strict` is not stated",
        ),
        (
            Dialect::OpenAi,
            "/0/parameters",
            json!({"type": "object", "properties": {}, "anyOf": []}),
            "not plain",
        ),
        (
            Dialect::OpenAi,
            member,
            json!({"type": "array"}),
            "no `items`",
        ),
        (
            Dialect::OpenAi,
            member,
            json!({"$ref": "#/$defs/Gone"}),
            "leads nowhere",
        ),
        (
            Dialect::OpenAiStrict,
            member,
            json!({"type": "string", "format": "uri"}),
            "`format`",
        ),
        (
            Dialect::OpenAiStrict,
            member,
            json!({"type": "object"}),
            "an object is open",
        ),
        (
            Dialect::OpenAiStrict,
            "/0/parameters/required",
            json!([]),
            "a member is optional",
        ),
        (
            Dialect::OpenAiChat,
            "/0/function/parameters/properties/value",
            json!({"maxLength": 50_000}),
            "`maxLength`",
        ),
        (
            Dialect::OpenAiChat,
            "/0/function/parameters/properties",
            json!({}),
            "closed and empty",
        ),
        (
            Dialect::Anthropic,
            "/0/input_schema/properties",
            json!({"a b": {}}),
            "not a parameter's name",
        ),
        (
            Dialect::AnthropicStrict,
            "/0/input_schema/properties/value",
            json!({"type": "integer", "minimum": 0}),
            "`minimum`",
        ),
        (
            Dialect::Gemini,
            "/0/parametersJsonSchema/properties/value",
            json!({"maxItems": 1000}),
            "add up",
        ),
    ] {
        let mut list = dialect.declare([echo::<String>()]).to_value();
        *list.pointer_mut(path).unwrap() = broken;
        assert!(
            dialect_rules::check(dialect, &list)
                .unwrap_err()
                .contains(rule),
            "{rule}"
        );
    }
}

#[tokio::test]
async fn strict_mode_takes_optional_parameters_and_urls() {
    /// Fetch a page.
    #[tool(manual)]
    async fn get(url: url::Url, n: Option<u32>) -> String {
        format!("{url} {n:?}")
    }
    let (declaration, findings) = declare(Dialect::OpenAiStrict, &get_tool());
    assert_eq!(
        (
            &declaration["strict"],
            &declaration["parameters"]["required"]
        ),
        (&json!(true), &json!(["url", "n"]))
    );
    assert!(
        declaration["parameters"]["properties"]["url"]["description"]
            .as_str()
            .unwrap()
            .contains("Format: ")
    );
    assert_eq!(
        findings,
        "note (openai-strict): `get`: `url`: `format` moved into the description\n"
    );
    assert_eq!(
        call(get_tool(), r#"{"url": "https://example.com", "n": null}"#)
            .await
            .text(),
        "https://example.com/ None"
    );
    assert_error(
        &call(get_tool(), r#"{"url": "here", "n": 1}"#).await,
        ErrorKind::InvalidArguments,
        &["`url`"],
    );
}

#[tokio::test]
async fn a_bound_that_a_dialect_drops_is_described_and_still_enforced() {
    let tool = with_members(
        json!({"text": {"type": "string", "description": "The body.", "maxLength": 50_000}}),
    );
    for dialect in [
        Dialect::OpenAiChat,
        Dialect::AnthropicStrict,
        Dialect::Gemini,
    ] {
        let want = json!({"type": "string", "description": "The body. At most 50000 characters."});
        assert_eq!(
            schema_of(dialect, &declare(dialect, &tool).0)["properties"]["text"],
            want
        );
    }
    let long = json!({"text": "x".repeat(50_001)}).to_string();
    assert_error(
        &call(tool, &long).await,
        ErrorKind::InvalidArguments,
        &["50000"],
    );
}

#[tokio::test]
async fn an_empty_object_does_not_break_a_local_servers_grammar() {
    let tool = with_members(json!({}));
    assert_eq!(
        declare(Dialect::OpenAiChat, &tool).0["function"]["parameters"]["additionalProperties"],
        true
    );
    assert_error(
        &call(tool, r#"{"stray": 1}"#).await,
        ErrorKind::InvalidArguments,
        &["`stray`"],
    );
}

#[test]
fn a_tool_that_cannot_be_strict_is_sent_lax_and_reported() {
    let nested = (0..11).fold(
        json!({"type": "string"}),
        |inner, _| json!({"properties": {"a": inner}, "required": ["a"]}),
    );
    for (dialect, tool, cause) in [
        (
            Dialect::OpenAiStrict,
            echo::<HashMap<String, u8>>(),
            "`value` can have keys of any name",
        ),
        (
            Dialect::OpenAiStrict,
            echo::<Vec<Value>>(),
            "can be any value",
        ),
        (
            Dialect::OpenAiStrict,
            with_members(json!({"a": nested})),
            "levels of nesting",
        ),
        (
            Dialect::OpenAiStrict,
            with_members(json!({"a": {"enum": Vec::from_iter(0..1001)}})),
            "1001 enum values",
        ),
        (
            Dialect::OpenAiStrict,
            with_members(json!({"a": {"type": ["string", "null"]}})),
            "`a` can be null or left out",
        ),
        (Dialect::AnthropicStrict, echo::<Node>(), "recursive"),
    ] {
        let (declaration, findings) = declare(dialect, &tool);
        assert_ne!(declaration["strict"], true);
        assert!(
            findings.contains("sent non-strict") && findings.contains(cause),
            "{findings}"
        );
    }
}

#[test]
fn budgets_are_counted_over_the_request() {
    let copies = |tool: Tool, count| {
        Vec::from_iter((0..count).map(|index| tool.clone().with_name(format!("t{index}"))))
    };
    for (tool, strict, cause) in [
        (echo::<String>(), 20, "21 strict tools"),
        (echo::<Shape>(), 12, "26 optional members"),
        (echo::<Vec<Option<u8>>>(), 16, "17 unions"),
    ] {
        let declarations = Dialect::AnthropicStrict.declare(copies(tool, 30));
        let list = declarations.to_value();
        assert_eq!(
            dialect_rules::check(Dialect::AnthropicStrict, &list),
            Ok(())
        );
        assert_eq!(
            list.as_array()
                .unwrap()
                .iter()
                .filter(|tool| tool["strict"] == true)
                .count(),
            strict
        );
        assert!(
            declarations
                .findings()
                .iter()
                .any(|finding| finding.message().contains(cause)),
            "{cause}"
        );
    }
    let bounded = with_members(
        json!({"ids": {"type": "array", "items": {"type": "integer"}, "maxItems": 100}}),
    );
    assert_eq!(
        dialect_rules::check(
            Dialect::Gemini,
            &Dialect::Gemini.declare(copies(bounded, 30)).to_value()
        ),
        Ok(())
    );

    let crowd = Dialect::OpenAiChat.declare(copies(echo::<String>(), 129));
    assert_eq!(
        crowd
            .findings()
            .iter()
            .map(|finding| finding.severity())
            .collect::<Vec<_>>(),
        [Severity::Error]
    );
}

#[tokio::test]
async fn a_name_that_a_provider_refuses_is_declared_plainly_and_read_back() {
    let tool =
        with_members(json!({"$filter": {"type": "string"}, "page-size": {"type": "integer"}}));
    let (declaration, _) = declare(Dialect::Gemini, &tool);
    let name_of = |original: &str| {
        let members = declaration["parametersJsonSchema"]["properties"]
            .as_object()
            .unwrap();
        members
            .iter()
            .find(|(_, member)| member["description"].to_string().contains(original))
            .unwrap()
            .0
            .clone()
    };
    let tools = Registry::builder().tool(tool).strict().build().unwrap();
    let outcome = tools
        .call(
            "echo",
            json!({name_of("$filter"): "new", name_of("page-size"): 5}),
        )
        .await;
    assert_eq!(
        outcome.to_value(),
        json!({"$filter": "new", "page-size": 5})
    );
}

#[test]
fn a_call_shaped_by_strict_mode_gives_the_same_arguments() {
    /// Draw.
    #[tool(manual, name = "echo")]
    async fn draw(#[arg(flatten)] shape: Shape) -> [Shape; 1] {
        [shape]
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    let padded = json!({"kind": "circle", "radius": 2.5, "label": null, "width": null, "height": null, "page": null, "size": null});
    assert!(jsonschema::is_valid(
        &declare(Dialect::OpenAiStrict, &draw_tool()).0["parameters"],
        &padded
    ));
    let drawn = runtime.block_on(call(draw_tool(), &padded.to_string()));
    assert!(
        same(&drawn.to_value()[0], &padded) && drawn.repairs().is_empty(),
        "{}",
        drawn.text()
    );

    // A tuple's and a string's constraints move into words, so the model can still break those.
    for tool in [
        echo::<Vec<Filter>>(),
        echo::<Shape>(),
        echo::<Adjacent>(),
        echo::<Loose>(),
        echo::<Node>(),
        echo::<Expr>(),
        echo::<Drawing>(),
    ] {
        let (mut declaration, _) = declare(Dialect::OpenAiStrict, &tool);
        assert_eq!(declaration["strict"], true, "{declaration}");
        let schema = declaration["parameters"].take();
        let tools = Registry::builder().tool(tool).strict().build().unwrap();
        let judge = jsonschema::validator_for(&schema).unwrap();
        let tried = Cell::new(0);
        let held = runner(200).run(&near(&schema["properties"]["value"], &schema, 6), |value| {
            let arguments = json!({"value": value});
            if judge.is_valid(&arguments) {
                let outcome = runtime.block_on(tools.call("echo", &arguments));
                prop_assert!(same(&outcome.to_value()[0], &value), "{}", outcome.text());
                tried.update(|count| count + 1);
            }
            Ok(())
        });
        assert_eq!(
            (held, tried.get() > 40),
            (Ok(()), true),
            "{} calls under {schema}",
            tried.get()
        );
    }
}

#[test]
fn a_schema_that_would_grow_without_end_is_outlined() {
    let level = |depth: usize| {
        let below = json!({"$ref": format!("#/$defs/d{}", depth + 1)});
        (
            format!("d{depth}"),
            json!({"type": "object", "properties": {"a": below, "b": below}}),
        )
    };
    let definitions: Map<_, _> = (0..60).map(level).collect();
    let tree = json!({"$ref": "#/$defs/d0", "description": "A tree."});
    let tool =
        with_schema(json!({"type": "object", "properties": {"tree": tree}, "$defs": definitions}));
    let (declaration, findings) = declare(Dialect::Gemini, &tool);
    assert_eq!(
        declaration["parametersJsonSchema"]["properties"],
        json!({"tree": {"description": "A tree."}})
    );
    assert!(findings.contains("too large"), "{findings}");
}

/// Schemas as strangers write them: of any draft, recursive, and not always sensible.
pub(crate) fn any_schema() -> impl Strategy<Value = Value> {
    let leaves = json!([
        true, false, {}, {"type": "string", "format": "uri", "maxLength": 50_000}, {"type": ["integer", "null"], "minimum": 0},
        {"type": "number", "minimum": 0, "exclusiveMinimum": true}, {"type": "string", "nullable": true, "pattern": "(?=a)\\b"},
        {"const": 3}, {"enum": ["a", 1, null, [2]]}, {"type": "array"}, {"type": "object"}, {"type": "boolean", "default": true},
        {"$ref": "#"}, {"$ref": "#/definitions/it", "description": "It."}, {"$ref": "https://example.com/other.json"},
    ]);
    let part = select(leaves.as_array().unwrap().clone()).prop_recursive(3, 16, 3, |inner| {
        let several = prop::collection::vec(inner.clone(), 1..3);
        let members = prop::collection::btree_map("a|b|a-b|a_b|é|1x", inner.clone(), 0..3);
        prop_oneof![
            (select(&["anyOf", "oneOf", "allOf", "items", "prefixItems"][..]), several)
                .prop_map(|(key, parts)| json!({key: parts})),
            (select(&["items", "not", "additionalProperties", "if"][..]), inner.clone())
                .prop_map(|(key, part)| json!({key: part})),
            (members.clone(), prop::sample::subsequence(&["a", "b"], 0..2))
                .prop_map(|(members, required)| json!({"type": "object", "properties": members, "required": required})),
            (members, inner)
                .prop_map(|(members, form)| json!({"properties": members, "anyOf": [form, {"required": ["a"]}]})),
        ]
    });
    (part.clone(), part.clone(), prop::option::weighted(0.3, part)).prop_map(|(value, it, form)| {
        let mut root = json!({"type": "object", "properties": {"value": value}, "definitions": {"it": it}});
        if let Some(form) = form {
            root["oneOf"] = json!([form, {"required": ["value"]}]);
        }
        root
    })
}

#[test]
fn any_supplied_schema_keeps_every_providers_rules() {
    let held = runner(400).run(&any_schema(), |schema| {
        let tool = with_schema(schema);
        for &dialect in Dialect::ALL {
            prop_assert_eq!(
                dialect_rules::check(dialect, &dialect.declare([&tool]).to_value()),
                Ok(()),
                "{}",
                dialect
            );
        }
        Ok(())
    });
    held.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn mcp_lists_a_supplied_schema_as_given() {
    let schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "oneOf": [{"required": ["a"]}]});
    assert_eq!(
        Dialect::Mcp
            .declare(registry([with_schema(schema.clone())]).tools())
            .to_value()[0]["inputSchema"],
        schema
    );
}
