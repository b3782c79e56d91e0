//! Small pieces of SQL that are the same on every engine.

use std::hash::{DefaultHasher, Hash, Hasher};

use toolwright_sql::quote_name;

use crate::expression::Key;

/// PostgreSQL cuts a longer name short.
const MOST_NAME_BYTES: usize = 60;

pub(super) fn identifier(name: &str) -> String {
    if name.len() <= MOST_NAME_BYTES {
        return quote_name(name);
    }
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    quote_name(&format!(
        "{}_{:x}",
        &name[..name.floor_char_boundary(MOST_NAME_BYTES - 17)],
        hasher.finish()
    ))
}

pub(super) fn column(key: &Key) -> String {
    identifier(&key.full_name())
}

pub(super) fn columns<'k>(keys: impl IntoIterator<Item = &'k Key>) -> impl Iterator<Item = String> {
    keys.into_iter().map(column)
}

pub(super) fn ratio(numerator: &str, denominator: &str) -> String {
    format!("(CAST({numerator} AS DOUBLE PRECISION) / NULLIF({denominator}, 0))")
}

pub(super) fn filled(value: &str, fill: Option<f64>) -> String {
    fill.map_or_else(
        || value.to_owned(),
        |fill| format!("COALESCE({value}, {fill})"),
    )
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// On a line of its own, or nothing if there are no items.
pub(super) fn clause(
    keyword: &str,
    items: impl IntoIterator<Item = String>,
    separator: &str,
) -> String {
    let items: Vec<_> = items.into_iter().collect();
    if items.is_empty() {
        String::new()
    } else {
        format!("\n{keyword} {}", items.join(separator))
    }
}

pub(super) fn group_by(count: usize) -> String {
    clause("GROUP BY", (1..=count).map(|place| place.to_string()), ", ")
}
