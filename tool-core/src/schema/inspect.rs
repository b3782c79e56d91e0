//! Marks, in the schema that schemars derives, what [probing](super::probe) its type shows. No mark is advertised.

use std::cell::Cell;

use foldhash::HashSet;

use super::portable::definition_name;
use super::probe::{Observed, Step};
use crate::json::{Json, Object};

/// What every mark starts with.
pub(super) const MARK: &str = "x-serde-";
/// On an object that we close, and serde does not.
pub(super) const IGNORES_UNKNOWN: &str = "x-serde-ignores-unknown";
/// On an optional member that is known to read null as it reads absence. Any other keeps its null.
pub(super) const NULL_IS_ABSENT: &str = "x-serde-null-is-absent";
/// On an object or an enum: each `#[serde(alias)]`, with the name that it stands for.
pub(super) const ALIASES: &str = "x-serde-aliases";
/// On a string whose type is a better judge of its `format` than we are.
pub(super) const PARSES_FORMAT: &str = "x-serde-parses-format";

const MODULES_THAT_PARSE: [&str; 5] = ["chrono::", "core::net::", "jiff::", "url::", "uuid::"];

thread_local! {
    static IS_DERIVING_ARGUMENTS: Cell<bool> = const { Cell::new(false) };
}

/// `#[data]` runs this on each plain `Option` field, since a probe cannot see those that serde buffers. Schemas that
/// the application derives for its own use are left as they are.
pub fn mark_plain_option(schema: &mut schemars::Schema) {
    if IS_DERIVING_ARGUMENTS.get() {
        schema.insert(NULL_IS_ABSENT.to_owned(), true.into());
    }
}

pub(super) fn with_marks<T>(derive: impl FnOnce() -> T) -> T {
    let outer = IS_DERIVING_ARGUMENTS.replace(true);
    let derived = derive();
    IS_DERIVING_ARGUMENTS.set(outer);
    derived
}

/// Marks the schema of one parameter's type, and the definitions that it refers to.
pub(super) fn inspect(
    schema: &mut Object,
    definitions: &mut Object,
    probe: fn(&[Step]) -> Option<Observed>,
) {
    Inspector {
        definitions,
        probe,
        path: Vec::new(),
        visited: HashSet::default(),
    }
    .inspect(schema);
}

struct Inspector<'a> {
    definitions: &'a mut Object,
    probe: fn(&[Step]) -> Option<Observed>,
    path: Vec<Step>,
    visited: HashSet<String>,
}

impl Inspector<'_> {
    fn inspect(&mut self, schema: &mut Object) {
        if let Some(name) = schema.text("$ref").and_then(definition_name) {
            self.definition(name);
        }
        if schema.has("format")
            && self
                .observe()
                .is_some_and(|observed| parses_text(&observed))
        {
            schema.set(PARSES_FORMAT, Json::Bool(true));
        }
        self.aliases(schema);
        self.members(schema);
        for (keyword, value) in schema.iter_mut() {
            match (keyword.as_str(), value) {
                ("anyOf" | "oneOf" | "allOf", Json::Array(forms)) => {
                    forms.iter_mut().for_each(|form| self.part(form, &[]))
                }
                ("items", items) => self.part(items, &[Step::Item]),
                ("prefixItems", Json::Array(items)) => items
                    .iter_mut()
                    .take(1)
                    .for_each(|first| self.part(first, &[Step::Item])),
                ("additionalProperties", values) => self.part(values, &[any_key()]),
                ("patternProperties", Json::Object(patterns)) => {
                    patterns
                        .iter_mut()
                        .for_each(|(_, values)| self.part(values, &[any_key()]));
                }
                _ => {}
            }
        }
    }

    fn part(&mut self, schema: &mut Json, steps: &[Step]) {
        if let Json::Object(schema) = schema {
            self.inside(steps, |inspector| inspector.inspect(schema));
        }
    }

    fn inside<T>(&mut self, steps: &[Step], work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.extend_from_slice(steps);
        let result = work(self);
        self.path.truncate(self.path.len() - steps.len());
        result
    }

    fn observe(&self) -> Option<Observed> {
        (self.probe)(&self.path)
    }

    fn definition(&mut self, name: String) {
        // A place that hides the type does not count as a visit, since another place may show it.
        if self.observe().is_none() || !self.visited.insert(name.clone()) {
            return;
        }
        if let Some(mut definition) = self.definitions.get_mut(&name).map(std::mem::take) {
            self.part(&mut definition, &[]);
            self.definitions.set(&name, definition);
        }
    }

    fn members(&mut self, schema: &mut Object) {
        let tag = |(name, member): &(String, Json)| {
            Some(Step::Tag(
                name.clone(),
                member.get("const")?.as_str()?.to_owned(),
            ))
        };
        let tags: Vec<_> = schema
            .members("properties")
            .iter()
            .filter_map(tag)
            .collect();
        let Some(Json::Object(members)) = schema.get_mut("properties") else {
            return;
        };
        for (name, member) in members.iter_mut() {
            let Json::Object(member) = member else {
                continue;
            };
            let steps = [&tags[..], &[Step::Member(name.clone())]].concat();
            self.inside(&steps, |inspector| {
                inspector.inspect(member);
                match inspector.observe() {
                    Some(observed) if observed.is_plain_option() => {
                        member.set(NULL_IS_ABSENT, Json::Bool(true))
                    }
                    Some(observed) if observed.options > 1 => drop(member.take(NULL_IS_ABSENT)),
                    _ => {}
                }
            });
        }
    }

    fn aliases(&mut self, schema: &mut Object) {
        let declared = declared_names(schema);
        let Some(observed) = self
            .observe()
            .filter(|observed| !declared.is_empty() && observed.names.len() > declared.len())
        else {
            return;
        };
        let mut key_of = |name: &str| {
            Some(
                self.inside(&[Step::Member(name.to_owned())], |inspector| {
                    inspector.observe()
                })?
                .key,
            )
        };
        let keys: Vec<_> = declared
            .iter()
            .filter_map(|name| Some((key_of(name)?, name)))
            .collect();
        let mut aliases = Object::default();
        for &alias in observed
            .names
            .iter()
            .filter(|name| !declared.iter().any(|own| own == *name))
        {
            let key = key_of(alias);
            // A hand-written `Deserialize` may read every key as the same type, which tells none apart.
            if let [(_, name)] = keys
                .iter()
                .filter(|(own, _)| Some(*own) == key)
                .collect::<Vec<_>>()[..]
            {
                aliases.set(alias, name.as_str());
            }
        }
        if !aliases.is_empty() {
            schema.set(ALIASES, aliases);
        }
    }
}

/// Maps of text and maps of integers both take it.
fn any_key() -> Step {
    Step::Member("1".to_owned())
}

fn parses_text(observed: &Observed) -> bool {
    MODULES_THAT_PARSE
        .iter()
        .any(|module| observed.text_type.starts_with(module))
}

/// The fields of a struct, or the variants of an enum.
fn declared_names(schema: &Object) -> Vec<String> {
    let choices = schema
        .list("enum")
        .iter()
        .chain(schema.get("const"))
        .filter_map(Json::as_str);
    let members = schema
        .members("properties")
        .iter()
        .map(|(name, _)| name.as_str());
    let variants = schema
        .list("oneOf")
        .iter()
        .filter_map(Json::as_object)
        .flat_map(declared_names);
    choices
        .chain(members)
        .map(str::to_owned)
        .chain(variants)
        .collect()
}
