//! What can only be judged of the tools together.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use super::entry::identify;
use super::{Entry, Settings};
use crate::ContextKey;

/// All that is wrong with a registry's tools.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError {
    problems: Vec<String>,
}

impl BuildError {
    pub(super) fn new(problems: Vec<String>) -> Self {
        Self { problems }
    }

    /// Each problem, with the tool and its place in the source.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.join("\n"))
    }
}

/// This is what `unwrap` and a failing `main` print, so it is as readable as `Display`.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for BuildError {}

pub(super) fn names_are_unique(entries: &[Arc<Entry>], problems: &mut Vec<String>) {
    let mut uris = HashMap::default();
    for tool in entries.iter().map(|entry| &entry.tool) {
        if let Some(uri) = tool.uri()
            && let Some(other) = uris.insert(uri, tool.spec().name())
        {
            problems.push(format!(
                "the resources `{other}` and `{}` are both at `{uri}`; move one",
                tool.spec().name()
            ));
        }
    }
    let mut places = HashMap::default();
    for spec in entries.iter().map(|entry| entry.tool.spec()) {
        if let Some(other) = places.insert(spec.name(), spec) {
            let name = spec.name();
            let place = spec.source();
            let other = other.source();
            problems.push(format!(
                "two tools are named `{name}`, at {other} and at {place}; rename one, or give it a prefix"
            ));
        }
    }
}

pub(super) fn context_types_agree(
    entries: &[Arc<Entry>],
    settings: &Settings,
    problems: &mut Vec<String>,
) {
    let specs = || entries.iter().map(|entry| entry.tool.spec());
    // For each key, its first source of each type.
    let mut sources: HashMap<&str, Vec<(&ContextKey, String)>> = HashMap::default();
    for held in settings.shared.values() {
        sources.insert(
            held.key.name(),
            vec![(&held.key, "the registry shares".to_owned())],
        );
    }
    for (spec, key) in specs().flat_map(|spec| spec.provides().iter().map(move |key| (spec, key))) {
        if settings.shared.contains_key(key.name()) {
            let tool = identify(spec);
            let key = key.name();
            problems
                .push(format!("{tool} provides `{key}`, but no tool may replace a shared value; rename one of them"));
            continue;
        }
        let known = sources.entry(key.name()).or_default();
        if !known.iter().any(|(other, _)| other.has_type_of(key)) {
            known.push((key, format!("{} provides", identify(spec))));
        }
    }
    for (spec, key) in specs().flat_map(|spec| spec.requires().iter().map(move |key| (spec, key))) {
        for (other, source) in sources
            .get(key.name())
            .into_iter()
            .flatten()
            .filter(|(other, _)| !key.accepts(other))
        {
            let tool = identify(spec);
            let name = key.name();
            let wanted = key.type_name();
            let given = other.type_name();
            problems.push(format!(
                "{tool} requires `{name}` as a `{wanted}`, but {source} it as a `{given}`; give both one type"
            ));
        }
    }
}
