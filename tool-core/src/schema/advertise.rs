//! The last step before a model reads a derived schema.

use super::inspect::MARK;
use super::merge::add_note;
use super::{Schema, each_subschema};
use crate::json::{Json, Object};
use crate::words;

/// Keywords that lead a schema, in this order. The others follow by name, and then [`LAST`].
const FIRST: [&str; 8] = [
    "type",
    "title",
    "description",
    "enum",
    "format",
    "default",
    "minimum",
    "maximum",
];
const LAST: [&str; 7] = [
    "prefixItems",
    "items",
    "anyOf",
    "properties",
    "required",
    "additionalProperties",
    "$defs",
];

const STANDARD_FORMATS: [&str; 19] = [
    "date-time",
    "date",
    "time",
    "duration",
    "email",
    "idn-email",
    "hostname",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uri-reference",
    "iri",
    "iri-reference",
    "uuid",
    "uri-template",
    "json-pointer",
    "relative-json-pointer",
    "regex",
];

pub(crate) fn advertise(mut schema: Object) -> Schema {
    if let Some(forms) = schema.take_list("anyOf") {
        schema.extend(one_object(
            &forms.iter().filter_map(Json::as_object).collect::<Vec<_>>(),
        ));
    }
    polished(schema)
}

pub(super) fn polished(schema: Object) -> Schema {
    let mut schema = schema.into();
    polish(&mut schema);
    Schema(schema)
}

fn polish(schema: &mut Json) {
    let Json::Object(schema) = schema else { return };
    // Validators such as Ajv throw on a format that they do not know.
    if let Some(format) = schema
        .text("format")
        .filter(|format| !STANDARD_FORMATS.contains(format))
    {
        if schema.text("type") == Some("string") {
            add_note(
                schema,
                &format!("Format: {}.", super::describe::format(format)),
            );
        }
        schema.take("format");
    }
    schema.retain(|(keyword, _)| !keyword.starts_with(MARK));
    each_subschema(schema, &mut polish);
    schema.sort_by_cached_key(|(keyword, _)| {
        let position = |list: &[&str]| list.iter().position(|listed| listed == keyword);
        (
            position(&FIRST).unwrap_or(FIRST.len()),
            position(&LAST),
            keyword.clone(),
        )
    });
}

/// Providers refuse a union at the root, so its forms are laid over each other. Descriptions say
/// which members go together, and dispatch still enforces the union.
pub(super) fn one_object(forms: &[&Object]) -> Object {
    let mut names: Vec<&str> = Vec::new();
    for (name, _) in forms.iter().flat_map(|form| form.members("properties")) {
        if !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    let is_tag = |name: &&str| forms.iter().all(|form| only_choice(form, name).is_some());
    let tag = names.iter().copied().find(is_tag);

    let mut properties = Object::default();
    for &name in &names {
        let owners: Vec<_> = forms
            .iter()
            .filter(|form| member(form, name).is_some())
            .collect();
        let mut schema = any_of(owners.iter().filter_map(|form| member(form, name)));
        if let Some(tag) = tag.filter(|_| owners.len() < forms.len()) {
            let values = owners
                .iter()
                .filter_map(|form| only_choice(form, tag))
                .map(Json::to_string);
            add_note(
                &mut schema,
                &format!("Only when `{tag}` is {}.", words::list(values, "or")),
            );
        }
        if tag == Some(name) {
            describe_forms(&mut schema, forms, name);
        }
        properties.set(name, schema);
    }
    let always = |name: &Json| {
        forms
            .iter()
            .all(|form| form.list("required").contains(name))
    };
    let required: Vec<_> = names.into_iter().map(Json::from).filter(always).collect();
    let open = forms
        .iter()
        .filter_map(|form| form.get("additionalProperties"))
        .find(|rest| rest.as_object().is_some());
    let is_free = forms
        .iter()
        .any(|form| !form.has("properties") && !form.has("additionalProperties"));

    let mut object = Object::default()
        .with("type", "object")
        .with("properties", properties);
    if !required.is_empty() {
        object.set("required", Json::Array(required));
    }
    object.with(
        "additionalProperties",
        open.cloned().unwrap_or(Json::Bool(is_free)),
    )
}

/// A tag can have no doc comment, so those of the variants describe it.
fn describe_forms(schema: &mut Object, forms: &[&Object], tag: &str) {
    for form in forms {
        if let (Some(value), Some(description)) = (only_choice(form, tag), form.text("description"))
        {
            add_note(schema, &format!("{value}: {description}"));
        }
    }
}

fn member<'a>(form: &'a Object, name: &str) -> Option<&'a Object> {
    form.get("properties")?.get(name)?.as_object()
}

fn only_choice<'a>(form: &'a Object, name: &str) -> Option<&'a Json> {
    match member(form, name)?.list("enum") {
        [only] => Some(only),
        _ => None,
    }
}

fn any_of<'a>(schemas: impl Iterator<Item = &'a Object>) -> Object {
    let mut distinct: Vec<Object> = Vec::new();
    for schema in schemas {
        if !distinct.contains(schema) {
            distinct.push(schema.clone());
        }
    }
    if distinct.len() == 1 {
        distinct.remove(0)
    } else if distinct
        .iter()
        .all(|schema| schema.has("enum") && schema.text("type") == Some("string"))
    {
        let choices = distinct
            .iter()
            .flat_map(|schema| schema.list("enum"))
            .cloned()
            .collect();
        Object::default()
            .with("type", "string")
            .with("enum", Json::Array(choices))
    } else {
        Object::default().with(
            "anyOf",
            Json::Array(distinct.into_iter().map(Json::from).collect()),
        )
    }
}
