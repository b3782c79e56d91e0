//! Joins two schemas into one that asks what both ask.

use std::cmp::Ordering;

use super::inspect::ALIASES;
use crate::json::{Json, Object};

/// Keywords that describe a value and refuse none.
pub(crate) fn is_annotation(keyword: &str) -> bool {
    matches!(
        keyword,
        "title"
            | "description"
            | "default"
            | "example"
            | "examples"
            | "deprecated"
            | "readOnly"
            | "writeOnly"
    )
}

/// Adds a sentence to the schema's description.
pub(crate) fn add_note(schema: &mut Object, note: &str) {
    let description = match schema.text("description").map(str::trim_end) {
        None | Some("") => note.to_owned(),
        Some(own) if own.ends_with(['.', '!', '?']) && !own.contains('\n') => {
            format!("{own} {note}")
        }
        Some(own) => format!("{own}\n{note}"),
    };
    schema.set("description", &*description);
}

/// The object form of a schema, in the keywords that the rest of the rewriting knows.
pub(super) fn object_form(schema: Json) -> Object {
    let mut schema = match schema {
        Json::Object(object) => object,
        Json::Bool(false) => return Object::default().with("not", Object::default()),
        _ => return Object::default(),
    };
    if let Some(only) = schema.take("const") {
        schema.set("enum", Json::Array(vec![only]));
    }
    if let Some(rest) = schema.take("unevaluatedProperties") {
        schema.set("additionalProperties", rest);
    }
    // The variants of an enum exclude each other anyway, and more providers take `anyOf`.
    if let Some(variants) = schema.take("oneOf") {
        merge(&mut schema, Object::default().with("anyOf", variants));
    }
    schema
}

/// Where the two disagree and neither is stricter, as with descriptions, `outer` wins.
pub(super) fn merge(outer: &mut Object, inner: Object) {
    for (keyword, theirs) in inner {
        let Some(ours) = outer.get_mut(&keyword) else {
            outer.push((keyword, theirs));
            continue;
        };
        match (keyword.as_str(), ours, theirs) {
            ("properties" | "patternProperties", Json::Object(ours), Json::Object(theirs)) => {
                for (name, schema) in theirs {
                    match ours.get_mut(&name) {
                        Some(same) => *same = both(std::mem::take(same), schema),
                        None => ours.push((name, schema)),
                    }
                }
            }
            (ALIASES, Json::Object(ours), Json::Object(theirs)) => ours.extend(theirs),
            ("required" | "allOf", Json::Array(ours), Json::Array(mut theirs)) => {
                theirs.retain(|item| !ours.contains(item));
                ours.extend(theirs);
            }
            ("anyOf", Json::Array(ours), Json::Array(theirs)) => {
                *ours = ours
                    .iter()
                    .flat_map(|a| theirs.iter().map(|b| both(a.clone(), b.clone())))
                    .collect();
            }
            ("enum", Json::Array(ours), Json::Array(theirs)) => {
                ours.retain(|choice| theirs.contains(choice))
            }
            (bound, Json::Number(ours), Json::Number(theirs)) => {
                let stricter =
                    match bound {
                        "minimum" | "exclusiveMinimum" | "minLength" | "minItems"
                        | "minProperties" => Ordering::Greater,
                        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems"
                        | "maxProperties" => Ordering::Less,
                        _ => continue,
                    };
                if theirs.compare(ours) == stricter {
                    *ours = theirs;
                }
            }
            _ => {}
        }
    }
}

fn both(a: Json, b: Json) -> Json {
    Object::default()
        .with("allOf", Json::Array(vec![a, b]))
        .into()
}
