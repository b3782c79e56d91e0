use std::collections::BTreeSet;

use regex_lite::Regex;

use super::{Finding, Report, Severity};
use crate::decode::Decoder;
use crate::json::{Json, Object};
use crate::schema::each_applied;
use crate::schema::normal::{Recursion, plain_root};
use crate::schema::prepare::{Prepared, prepare};
use crate::words::{clip, list, name_flaw, names};
use crate::{Dialect, ToolSpec};

/// Keywords of the standard that would refuse a value, and that dispatch passes over.
const UNENFORCED: [&str; 3] = ["contentSchema", "$dynamicRef", "$recursiveRef"];

/// The keywords that dispatch enforces, and those that ask nothing of a value.
const UNDERSTOOD: &str = "type nullable enum const anyOf oneOf allOf not $ref minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf minLength maxLength pattern items prefixItems additionalItems minItems maxItems \
    uniqueItems contains properties required additionalProperties patternProperties propertyNames minProperties \
    maxProperties unevaluatedProperties unevaluatedItems minContains maxContains if then else dependencies \
    dependentRequired dependentSchemas title description default example examples deprecated readOnly writeOnly \
    format contentEncoding contentMediaType discriminator $schema $id $anchor $comment $defs definitions components";

/// Reviews tools for a test: what these dialects cannot express, what has no description, which
/// keywords of a supplied schema are not enforced, and about how many tokens the declarations cost.
pub fn check(tools: impl IntoIterator<Item: AsRef<ToolSpec>>, dialects: &[Dialect]) -> Report {
    let tools: Vec<_> = tools.into_iter().collect();
    let mut findings = Vec::new();
    let mut tokens = Vec::new();
    let mut seen = BTreeSet::new();
    for spec in tools.iter().map(AsRef::as_ref) {
        let flaws = [
            (!seen.insert(spec.name())).then(|| "another tool has this name".to_owned()),
            name_flaw(spec.name()).map(str::to_owned),
            Decoder::supplied(spec.input_schema()).err(),
        ];
        findings.extend(
            flaws
                .into_iter()
                .flatten()
                .map(|flaw| Finding::new(Severity::Error, Some(spec.name()), flaw)),
        );
        let messages = undescribed(spec).into_iter().chain(unenforced(spec));
        findings.extend(
            messages.map(|message| Finding::new(Severity::Warning, Some(spec.name()), message)),
        );
    }
    for &dialect in dialects {
        let declarations = dialect.declare(&tools);
        findings.extend_from_slice(declarations.findings());
        tokens.push((dialect, declarations.estimated_tokens()));
    }
    Report::new(findings, tokens)
}

struct Advice {
    purpose: &'static str,
    parameters: &'static str,
}

/// How a description is given, in the terms of what the tool is written in.
fn advice(spec: &ToolSpec) -> Advice {
    let source = spec.source();
    let (purpose, parameters) = if spec.is_in_rust() {
        (
            "say in its doc comment what it does and when to use it",
            "put `///` on each parameter",
        )
    } else if spec.tags().iter().any(|tag| tag == "mcp") {
        (
            "its server must say what it does and when to use it",
            "its server must describe each parameter",
        )
    } else if source.ends_with(".py") {
        (
            "say in its docstring what it does and when to use it",
            "describe each parameter in its docstring, as under `Args:`",
        )
    } else if source.ends_with(".lava") {
        (
            "say under `description` what it does and when to use it",
            "give each of its `[[parameters]]` a `description`",
        )
    } else {
        (
            "say what it does and when to use it",
            "describe each parameter",
        )
    };
    Advice {
        purpose,
        parameters,
    }
}

fn undescribed(spec: &ToolSpec) -> Vec<String> {
    let mut messages = Vec::new();
    // The macro's stand-in has the function's name, which may since have been changed or prefixed.
    let is_stand_in = |name: &str| !name.contains(char::is_whitespace) && !name.ends_with('.');
    if spec.purpose().trim().is_empty()
        || spec
            .purpose()
            .strip_prefix("Execute ")
            .is_some_and(is_stand_in)
    {
        messages.push(format!("it has no purpose; {}", advice(spec).purpose));
    }
    let root = spec
        .input_schema()
        .normal(Recursion::Refer)
        .map(|normal| plain_root(normal.schema))
        .unwrap_or_default();
    let is_described = |member: &Json| {
        member
            .get("description")
            .and_then(Json::as_str)
            .is_some_and(|text| !text.trim().is_empty())
    };
    let bare: Vec<_> = root
        .members("properties")
        .iter()
        .filter(|(_, member)| !is_described(member))
        .collect();
    if !bare.is_empty() {
        let bare = names(bare.iter().map(|(name, _)| name.as_str()), "or");
        messages.push(format!(
            "there is no description of {bare}; {}",
            advice(spec).parameters
        ));
    }
    messages
}

fn unenforced(spec: &ToolSpec) -> Vec<String> {
    let Prepared {
        mut schema,
        dropped,
    } = prepare(&spec.input_schema().0);
    let mut found = BTreeSet::new();
    collect_unenforced(&mut schema, &mut found);
    let mut messages = Vec::new();
    if !found.is_empty() {
        messages.push(format!(
            "dispatch does not enforce {}; the tool must check such arguments itself",
            list(found, "or")
        ));
    }
    if !dropped.is_empty() {
        let dropped = names(dropped.iter().map(String::as_str), "and");
        messages.push(format!(
            "JSON Schema forbids the value of {dropped}, so that is ignored; fix the schema"
        ));
    }
    messages
}

fn collect_unenforced(schema: &mut Json, found: &mut BTreeSet<String>) {
    let Json::Object(schema) = schema else { return };
    for (keyword, _) in schema.iter() {
        let is_understood = keyword.starts_with("x-")
            || UNDERSTOOD.split_whitespace().any(|known| known == keyword);
        if !is_understood {
            let kind = if UNENFORCED.contains(&keyword.as_str()) {
                ""
            } else {
                "the unknown keyword "
            };
            found.insert(format!("{kind}`{}`", clip(keyword)));
        }
    }
    if schema.text("format") == Some("regex") {
        found.insert("the format `regex`".to_owned());
    }
    let remote = schema
        .text("$ref")
        .filter(|target| *target != "#" && !target.starts_with("#/"));
    found.extend(remote.map(|target| format!("the reference `{}`", clip(target))));
    let broken = patterns(schema).filter(|pattern| Regex::new(pattern).is_err());
    found.extend(broken.map(|pattern| format!("the pattern /{}/", clip(pattern))));
    each_applied(schema, &mut |_, part| collect_unenforced(part, found));
}

fn patterns(schema: &Object) -> impl Iterator<Item = &str> {
    schema.text("pattern").into_iter().chain(
        schema
            .members("patternProperties")
            .iter()
            .map(|(key, _)| key.as_str()),
    )
}
