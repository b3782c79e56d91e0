//! The rewrite for strict modes, in which a provider holds the model to the schema.

use super::Dialect;
use crate::json::{Json, Object};
use crate::schema::places::each_place;

/// Past this many references in a row, a member counts as nullable.
const MOST_REFERENCES: usize = 2;

/// Makes the schema strict, or says what stands in the way.
pub(super) fn tighten(dialect: Dialect, schema: &mut Object) -> Result<(), String> {
    let mut obstacle = None;
    let definitions = schema.get("$defs").cloned().unwrap_or_default();
    each_place(schema, &mut |schema, place| {
        obstacle = obstacle
            .take()
            .or_else(|| Some(format!("{place} {}", looseness(schema)?)));
        // Anthropic counts nullable members against a small budget, and takes optional ones as they are.
        if dialect == Dialect::OpenAiStrict && schema.text("type") == Some("object") {
            let ambiguous = "can be null or left out, which strict mode cannot tell apart; allow only one or, if it is a plain `Option`, put `#[toolwright::data]` on its type";
            obstacle = obstacle.take().or_else(|| {
                Some(format!(
                    "{} {ambiguous}",
                    place.member(nullable_optional(schema, &definitions)?)
                ))
            });
            require_all(schema);
        }
    });
    obstacle.map_or(Ok(()), Err)
}

fn looseness(schema: &Object) -> Option<&'static str> {
    let is_member = |name: &Json| {
        name.as_str().is_some_and(|name| {
            schema
                .get("properties")
                .and_then(|all| all.get(name))
                .is_some()
        })
    };
    match schema.text("type") {
        None if schema.has("anyOf") || schema.has("$ref") => None,
        None => Some("can be any value; give it a type"),
        Some(_) if schema.has("anyOf") => {
            Some("has members beside a union; put them in each of its forms")
        }
        Some("object")
            if schema.get("additionalProperties") != Some(&Json::Bool(false))
                || !schema.has("properties") =>
        {
            Some("can have keys of any name; name its members, or use a list of pairs")
        }
        Some("object") if !schema.list("required").iter().all(is_member) => {
            Some("requires a member that it does not describe")
        }
        Some(_) => None,
    }
}

/// Its `null` would reach the tool, which may then clear what the model meant to leave alone.
fn nullable_optional<'a>(schema: &'a Object, definitions: &Json) -> Option<&'a str> {
    let required: foldhash::HashSet<_> = schema
        .list("required")
        .iter()
        .filter_map(Json::as_str)
        .collect();
    let mut optional = schema
        .members("properties")
        .iter()
        .filter(|(name, _)| !required.contains(name.as_str()));
    optional
        .find(|(_, member)| admits_null(member, definitions, MOST_REFERENCES))
        .map(|(name, _)| name.as_str())
}

fn admits_null(schema: &Json, definitions: &Json, references: usize) -> bool {
    if let Some(reference) = schema.get("$ref").and_then(Json::as_str) {
        let definition = reference
            .strip_prefix("#/$defs/")
            .and_then(|name| definitions.get(name));
        return references == 0
            || definition
                .is_some_and(|definition| admits_null(definition, definitions, references - 1));
    }
    let forms = schema.get("anyOf").map_or(&[][..], Json::items);
    schema.get("type").and_then(Json::as_str) == Some("null")
        || forms
            .iter()
            .any(|form| admits_null(form, definitions, references))
}

/// Dispatch reads `null` for a member that is not required as "left out".
fn require_all(schema: &mut Object) {
    let required = schema.take_list("required").unwrap_or_default();
    let required: foldhash::HashSet<_> = required.iter().filter_map(Json::as_str).collect();
    let Some(Json::Object(members)) = schema.get_mut("properties") else {
        return;
    };
    for (name, member) in members.iter_mut() {
        if let (false, Json::Object(member)) = (required.contains(name.as_str()), member) {
            admit_null(member);
        }
    }
    let names = members
        .iter()
        .map(|(name, _)| name.as_str().into())
        .collect();
    schema.set("required", Json::Array(names));
}

fn admit_null(member: &mut Object) {
    let null = Json::from(Object::default().with("type", "null"));
    let mut forms = member.take_list("anyOf").unwrap_or_else(|| {
        vec![
            member
                .extract_if(.., |(keyword, _)| keyword != "description")
                .collect::<Object>()
                .into(),
        ]
    });
    if !forms
        .iter()
        .any(|form| form.get("type") == null.get("type"))
    {
        forms.push(null);
    }
    member.set("anyOf", Json::Array(forms));
}
