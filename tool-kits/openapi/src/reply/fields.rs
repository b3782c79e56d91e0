//! Keeps only some fields of a JSON reply.

use crate::raw::{self, Raw};

/// A reply is read again at each level.
const MOST_DEPTH: usize = 16;
const MOST_FIELDS: usize = 100;

/// The JSON with only these fields, and those of them that it has nowhere.
pub(super) fn choose(json: &str, fields: &[String]) -> (String, Vec<String>) {
    // Models write `items[].id` and `items[*].id` too.
    let plain: Vec<_> = fields
        .iter()
        .take(MOST_FIELDS)
        .map(|field| field.replace("[]", "").replace("[*]", ""))
        .collect();
    let paths: Vec<_> = plain
        .iter()
        .map(|path| path.trim_start_matches(['$', '.']))
        .enumerate()
        .collect();
    let mut found = vec![json == "[]"; fields.len()];
    let chosen = keep(json, &paths, &mut found, 0);
    let absent = fields.iter().zip(found).filter(|(_, is_found)| !is_found);
    (chosen, absent.map(|(field, _)| field.clone()).collect())
}

/// Each path is what is left of the field at its index.
fn keep(json: &str, paths: &[(usize, &str)], found: &mut [bool], depth: usize) -> String {
    match Raw::of(json) {
        _ if depth > MOST_DEPTH => json.to_owned(),
        Raw::List(items) => format!(
            "[{}]",
            items
                .iter()
                .map(|item| keep(item, paths, found, depth + 1))
                .collect::<Vec<_>>()
                .join(",")
        ),
        Raw::Object(members) => {
            let mut kept = Vec::new();
            for (name, value) in &members {
                let below: Vec<_> = paths
                    .iter()
                    .filter_map(|(index, path)| {
                        Some((*index, path.strip_prefix(name.as_str())?.strip_prefix('.')?))
                    })
                    .collect();
                let mut chosen = (!below.is_empty()).then(|| keep(value, &below, found, depth + 1));
                for (index, _) in paths.iter().filter(|(_, path)| path == name) {
                    found[*index] = true;
                    chosen = Some((*value).to_owned());
                }
                kept.extend(chosen.map(|chosen| (name.as_str(), chosen)));
            }
            raw::object(kept.iter().map(|(name, json)| (*name, json.as_str())))
        }
        Raw::Null | Raw::Scalar(_) => json.to_owned(),
    }
}

/// The names of its members, or of its first item's.
pub(super) fn at_top(json: &str) -> Vec<String> {
    let first = match Raw::of(json) {
        Raw::List(items) => items.first().copied().unwrap_or(json),
        _ => json,
    };
    match Raw::of(first) {
        Raw::Object(members) => members
            .into_iter()
            .map(|(name, _)| name)
            .take(MOST_FIELDS)
            .collect(),
        _ => Vec::new(),
    }
}
