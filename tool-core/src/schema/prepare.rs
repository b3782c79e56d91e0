//! Brings a supplied schema into the form that dispatch and the dialects both start from.

use std::collections::BTreeSet;

use super::compile::unescape;
use super::merge::is_annotation;
use super::{each_applied, references};
use crate::json::{Json, Object};

pub(crate) struct Prepared {
    pub(crate) schema: Json,
    /// The keywords that were dropped, because the standard forbids their values.
    pub(crate) dropped: BTreeSet<String>,
}

pub(crate) fn prepare(supplied: &Json) -> Prepared {
    let draft = supplied
        .get("$schema")
        .and_then(Json::as_str)
        .unwrap_or_default();
    let mut schema = supplied.clone();
    let mut dropped = BTreeSet::new();
    let is_before_2019 = draft.contains("/draft-0");
    clean(&mut schema, is_before_2019, &mut dropped);
    references::make_pointers(&mut schema);
    // A reference may lead to where no keyword does, such as OpenAPI's `components`.
    let mut pointers = BTreeSet::new();
    schema.any(&mut |part| {
        pointers.extend(
            part.get("$ref")
                .and_then(Json::as_str)
                .and_then(|reference| reference.strip_prefix("#/"))
                .map(str::to_owned),
        );
        false
    });
    for pointer in pointers {
        if let Some(target) = find(&mut schema, &pointer) {
            clean(target, is_before_2019, &mut dropped);
        }
    }
    Prepared { schema, dropped }
}

fn find<'a>(root: &'a mut Json, pointer: &str) -> Option<&'a mut Json> {
    pointer
        .split('/')
        .try_fold(root, |value, step| match value {
            Json::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            Json::Object(members) => members.get_mut(&unescape(step)),
            _ => None,
        })
}

fn clean(schema: &mut Json, is_before_2019: bool, dropped: &mut BTreeSet<String>) {
    let Json::Object(schema) = schema else { return };
    schema.retain(|(keyword, value)| {
        let is_kept = is_allowed(keyword, value);
        if !is_kept {
            dropped.insert(keyword.clone());
        }
        is_kept
    });
    // Those drafts ignore all that stands beside a reference.
    if is_before_2019 && schema.has("$ref") {
        schema.retain(|(keyword, _)| {
            is_annotation(keyword)
                || ["$ref", "$schema", "$defs", "definitions", "components"]
                    .contains(&keyword.as_str())
                || keyword.starts_with("x-")
        });
    }
    each_applied(schema, &mut |keyword, part| {
        if *part == Json::Null {
            dropped.insert(keyword.to_owned());
            *part = Object::default().into();
        }
        clean(part, is_before_2019, dropped);
    });
}

fn is_allowed(keyword: &str, value: &Json) -> bool {
    let is_flag = matches!(value, Json::Bool(_));
    let is_schema = is_flag || value.as_object().is_some();
    let is_list = matches!(value, Json::Array(_));
    let is_names = |value: &Json| matches!(value, Json::Array(items) if items.iter().all(|item| item.as_str().is_some()));
    let number = value.as_number();
    match keyword {
        "type" => value.as_str().is_some() || !value.items().is_empty(),
        "enum" | "examples" => is_list,
        "required" => is_names(value),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => !value.items().is_empty(),
        "items" => is_schema || is_list,
        "additionalItems"
        | "additionalProperties"
        | "contains"
        | "else"
        | "if"
        | "not"
        | "propertyNames"
        | "then"
        | "unevaluatedItems"
        | "unevaluatedProperties" => is_schema,
        "dependencies" | "dependentSchemas" | "patternProperties" | "properties" => {
            value.as_object().is_some()
        }
        "dependentRequired" => value
            .as_object()
            .is_some_and(|members| members.iter().all(|(_, names)| is_names(names))),
        "$anchor" | "$dynamicAnchor" | "$dynamicRef" | "$id" | "$ref" | "contentEncoding"
        | "contentMediaType" | "description" | "format" | "pattern" | "title" => {
            value.as_str().is_some()
        }
        "deprecated" | "nullable" | "readOnly" | "uniqueItems" | "writeOnly" => is_flag,
        "maximum" | "minimum" => number.is_some(),
        // Draft 4 and OpenAPI 3.0 have a flag here.
        "exclusiveMaximum" | "exclusiveMinimum" => number.is_some() || is_flag,
        "multipleOf" => number.is_some_and(|step| step.to_f64() > 0.0),
        "maxContains" | "maxItems" | "maxLength" | "maxProperties" | "minContains" | "minItems"
        | "minLength" | "minProperties" => {
            number.is_some_and(|count| count.is_whole() && count.to_f64() >= 0.0)
        }
        _ => true,
    }
}
