//! `check` and `diff`.

use std::collections::HashMap;

use proptest::prelude::*;
use serde_json::{Value, json};
use test_support::runner;
use toolwright::{Dialect, Report, Severity, Tool, check, diff, tool};

use crate::closures::with_schema;
use crate::dialects::any_schema;
use crate::schemas::every_shape;
use crate::types::*;

/// Look a word up.
#[tool(manual, read_only)]
async fn define(
    /// The word.
    word: String,
) -> String {
    word
}

fn changes(old: Tool, new: Tool) -> Report {
    diff(&Dialect::Mcp.declare([old]).to_string(), [new]).unwrap()
}

fn with_value(value: Value) -> Tool {
    with_schema(json!({"type": "object", "properties": {"value": value}}))
}

#[test]
fn a_plain_tool_is_clean_and_has_a_cost() {
    let report = check([define_tool()], Dialect::ALL);
    assert!(
        report.is_clean() && report.findings().is_empty(),
        "{report}"
    );
    let bytes = Dialect::Gemini.declare([define_tool()]).to_string().len();
    assert_eq!(
        report.estimated_tokens(Dialect::Gemini),
        Some(bytes.div_ceil(4))
    );
    assert_eq!(
        check([define_tool()], &[Dialect::Mcp]).estimated_tokens(Dialect::Gemini),
        None
    );
}

#[test]
fn check_names_what_is_missing_and_what_a_dialect_cannot_say() {
    let report = check(
        [echo::<HashMap<String, u8>>().with_purpose("")],
        &[Dialect::OpenAiStrict],
    );
    assert!(report.is_ok() && !report.is_clean());
    for text in [
        "it has no purpose",
        "no description of `value`",
        "(openai-strict): `echo`: sent non-strict",
        "tokens",
    ] {
        assert!(report.to_string().contains(text), "no {text:?} in {report}");
    }
}

#[test]
fn check_fails_what_no_registry_would_take() {
    let report = check(
        [
            define_tool(),
            define_tool(),
            with_value(json!({"type": "file"})).with_name("files.read"),
        ],
        &[],
    );
    assert_eq!(
        report
            .findings()
            .iter()
            .filter(|finding| finding.severity() == Severity::Error)
            .count(),
        3,
        "{report}"
    );
}

#[test]
fn check_names_the_keywords_that_dispatch_passes_over() {
    let value = json!({"description": "It.", "contentSchema": {}, "maxLenght": 3, "pattern": "(?=a)", "$ref": "other.json", "x-own": 1});
    let report = check([with_value(value)], &[]).to_string();
    for text in [
        "`contentSchema`",
        "the unknown keyword `maxLenght`",
        "the pattern /(?=a)/",
        "the reference `other.json`",
    ] {
        assert!(report.contains(text), "no {text:?} in {report}");
    }
    assert!(!report.contains("x-own"));
}

#[test]
fn arguments_may_come_to_allow_more_but_not_less() {
    let page = |required: &[&str]| json!({"properties": {"size": {"type": "integer"}}, "required": required});
    for (narrow, wide, says) in [
        (
            json!({"type": "integer"}),
            json!({"type": "number"}),
            "was a number, and is now an integer",
        ),
        (
            json!({"type": "string"}),
            json!({"type": ["string", "null"]}),
            "can no longer be null",
        ),
        (
            json!({"enum": ["a"]}),
            json!({"enum": ["a", "b"]}),
            r#"can no longer be "b""#,
        ),
        (
            json!({"type": "integer", "maximum": 5}),
            json!({"type": "integer", "maximum": 9}),
            "`maximum` 5, which was 9",
        ),
        (
            json!({"type": "string", "minLength": 2}),
            json!({"type": "string", "minLength": 1}),
            "`minLength` 2",
        ),
        (
            json!({"type": "string", "pattern": "a"}),
            json!({"type": "string"}),
            "now has `pattern`",
        ),
        (
            json!({"items": page(&["size"])}),
            json!({"items": page(&[])}),
            "size` is now required",
        ),
        (
            json!({"properties": {}, "additionalProperties": false}),
            page(&[]),
            "`value.size` is gone",
        ),
        (
            json!({"properties": {"n": {"type": "null"}}, "additionalProperties": true}),
            json!({"type": "object"}),
            "`value.n` was any",
        ),
        (json!({"type": "string"}), json!({}), "was any value"),
    ] {
        let narrow = with_value(narrow);
        let wide = with_value(wide);
        let widened = changes(narrow.clone(), wide.clone());
        let narrowed = changes(wide, narrow);
        assert!(
            widened.is_clean() && !widened.findings().is_empty(),
            "{widened}"
        );
        assert!(
            !narrowed.is_ok() && narrowed.to_string().contains(says),
            "no {says:?} in {narrowed}"
        );
    }
}

#[test]
fn a_result_may_come_to_allow_less_but_not_more() {
    let giving = |choices: Value| define_tool().with_output_schema(json!({"enum": choices}));
    assert!(changes(giving(json!(["a", "b"])), giving(json!(["a"]))).is_clean());
    assert!(!changes(giving(json!(["a"])), giving(json!(["a", "b"]))).is_ok());
    assert!(!changes(giving(json!(["a"])), define_tool()).is_ok());
}

#[test]
fn a_variant_of_a_recursive_type_is_followed() {
    let mut schema = echo::<Expr>().spec().input_schema().to_value();
    schema["$defs"]["Expr"]["anyOf"]
        .as_array_mut()
        .unwrap()
        .remove(0);
    let report = changes(echo::<Expr>(), with_schema(schema.clone()));
    assert!(
        report
            .to_string()
            .contains(r#"can no longer be an object whose `op` is "number""#),
        "{report}"
    );
    assert!(changes(with_schema(schema), echo::<Expr>()).is_ok());
}

#[test]
fn a_recursive_enum_with_many_variants_is_compared() {
    let with_variants = |count| {
        let variant = |op| json!({"properties": {"op": {"const": op}, "of": {"anyOf": [{"$ref": "#/$defs/E"}, {"type": "null"}]}}});
        let definitions = json!({"E": {"oneOf": Vec::from_iter((0..count).map(variant))}});
        with_schema(
            json!({"type": "object", "properties": {"value": {"$ref": "#/$defs/E"}}, "$defs": definitions}),
        )
    };
    assert!(changes(with_variants(30), with_variants(31)).is_clean());
    assert!(
        changes(with_variants(31), with_variants(30))
            .to_string()
            .contains("whose `op` is 30")
    );
}

#[test]
fn tools_that_come_and_go_are_named() {
    let report = changes(define_tool(), define_tool().with_name("explain"));
    let found: Vec<_> = report
        .findings()
        .iter()
        .map(|finding| (finding.severity(), finding.tool().unwrap()))
        .collect();
    assert_eq!(
        found,
        [(Severity::Error, "define"), (Severity::Note, "explain")]
    );
}

#[test]
fn diff_reads_a_saved_file_and_refuses_another_dialect() {
    let saved = format!(
        "\u{feff}{{\"tools\": {:#}}}",
        Dialect::Mcp.declare([define_tool()])
    )
    .replace('\n', "\r\n");
    assert!(diff(&saved, [define_tool()]).unwrap().findings().is_empty());
    let other = diff(
        &Dialect::OpenAi.declare([define_tool()]).to_string(),
        [define_tool()],
    );
    assert!(other.unwrap_err().to_string().contains("the dialect `mcp`"));
}

#[test]
fn a_schema_respelt_has_no_changes() {
    let respelt = |tool: &Tool| {
        let mut schema = tool.spec().input_schema().to_value();
        schema["title"] = json!("Another title");
        changes(tool.clone(), tool.clone().with_input_schema(schema))
    };
    every_shape()
        .iter()
        .map(respelt)
        .for_each(|report| assert!(report.findings().is_empty(), "{report}"));
    let held = runner(150).run(&any_schema(), |schema| {
        let report = respelt(&with_schema(schema));
        // Unions that recur without a tag to tell their forms apart can use up the budget.
        prop_assert!(
            report.findings().is_empty() || report.to_string().contains("too large"),
            "{}",
            report
        );
        Ok(())
    });
    assert_eq!(held, Ok(()));
}
