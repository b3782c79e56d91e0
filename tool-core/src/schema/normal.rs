//! Brings any schema, of any draft, into the portable form that derived ones have. It may come
//! from a stranger, so the work is bounded.

use super::advertise::{one_object, polished};
use super::compile::resolve;
use super::merge::{add_note, object_form};
use super::portable::Rewriter;
use super::{Schema, each_applied};
use crate::json::{Json, Object};
use crate::words::{list, names};

/// About how many bytes a schema may grow by as it is written out. No model could read more.
const MOST_GROWTH: usize = 4 << 20;
const MOST_DEPTH: usize = 100;

/// These say nothing to a model, or mean nothing once references are written out.
const BOOKKEEPING: [&str; 9] = [
    "components",
    "$schema",
    "$id",
    "id",
    "$anchor",
    "$comment",
    "$defs",
    "definitions",
    "discriminator",
];

/// What becomes of a type that holds itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recursion {
    Refer,
    /// It is written out once, and named in words where it comes again.
    Describe,
}

pub(crate) struct Normal {
    pub(crate) schema: Object,
    pub(crate) is_recursive: bool,
}

impl Schema {
    /// `None` if it would grow past all use.
    pub(crate) fn normal(&self, recursion: Recursion) -> Option<Normal> {
        let prepared = super::prepare::prepare(&self.0).schema;
        let fuel = MOST_GROWTH + self.0.weight();
        let mut expander = Expander {
            root: &prepared,
            recursion,
            fuel,
            open: vec!["#".into()],
            recursive: Vec::new(),
        };
        let root = expander.expand(prepared.clone(), 0, true)?;
        let root = expander.close("#", root, true);

        let mut rewriter = Rewriter::for_supplied(2 * fuel);
        let mut schema = rewriter.rewrite(root.into(), false);
        let is_recursive = !expander.recursive.is_empty();
        let mut definitions = Object::default();
        for Recursive {
            name, definition, ..
        } in expander.recursive
        {
            definitions.extend(
                definition
                    .map(|definition| (name, rewriter.rewrite(definition.into(), false).into())),
            );
        }
        if !definitions.is_empty() {
            schema.set("$defs", definitions);
        }
        (!rewriter.is_exhausted()).then(|| Normal {
            schema: polished_object(schema),
            is_recursive,
        })
    }

    /// The arguments' names with their descriptions, for a schema that has no [normal](Self::normal) form.
    pub(crate) fn outline(&self) -> Object {
        let Some(root) = self.0.as_object() else {
            return Object::default();
        };
        let described = |member: &Json| match member.get("description").and_then(Json::as_str) {
            Some(description) => Object::default().with("description", description),
            None => Object::default(),
        };
        let members = root
            .members("properties")
            .iter()
            .map(|(name, member)| (name.clone(), described(member).into()));
        let outline = Object::default()
            .with("type", "object")
            .with("properties", members.collect::<Object>());
        outline.with("additionalProperties", Json::Bool(true))
    }
}

/// Makes a normal form the plain object that providers demand of a tool's arguments.
pub(crate) fn plain_root(mut schema: Object) -> Object {
    if let Some(forms) = schema.take_list("anyOf") {
        let forms = forms.iter().filter_map(Json::as_object);
        let forms: Vec<_> = forms
            .filter(|form| form.text("type").is_none_or(|kind| kind == "object"))
            .collect();
        let needs = |form: &&Object| {
            names(
                form.list("required").iter().filter_map(Json::as_str),
                "with",
            )
        };
        let mut needs: Vec<_> = forms.iter().map(needs).collect();
        needs.dedup();
        if needs.len() > 1 && !needs.contains(&String::new()) {
            add_note(&mut schema, &format!("Send {}.", list(needs, "or else")));
        }
        schema.extend(one_object(&forms));
    }
    if !schema.has("properties") {
        schema.set("properties", Object::default());
        if !schema.has("additionalProperties") {
            schema.set("additionalProperties", Json::Bool(true));
        }
    }
    polished_object(schema.with("type", "object"))
}

pub(crate) fn polished_object(schema: Object) -> Object {
    match polished(schema).0 {
        Json::Object(schema) => schema,
        _ => Object::default(),
    }
}

struct Expander<'a> {
    root: &'a Json,
    recursion: Recursion,
    fuel: usize,
    /// The references being written out, outermost first.
    open: Vec<String>,
    recursive: Vec<Recursive>,
}

struct Recursive {
    reference: String,
    name: String,
    definition: Option<Object>,
}

impl Expander<'_> {
    /// `at_root`: it applies to the whole value, where no provider takes a reference.
    fn expand(&mut self, schema: Json, depth: usize, at_root: bool) -> Option<Object> {
        let is_free_form = depth > 0
            && schema
                .get("properties")
                .and_then(Json::as_object)
                .is_some_and(|members| members.is_empty());
        let mut schema = object_form(modernised(schema));
        if is_free_form && !schema.has("additionalProperties") {
            schema.take("properties");
        }
        if depth > MOST_DEPTH {
            return None;
        }
        schema.retain(|(keyword, _)| {
            !BOOKKEEPING.contains(&keyword.as_str()) && !keyword.starts_with("x-")
        });
        let mut is_whole = true;
        each_applied(&mut schema, &mut |keyword, part| {
            if is_whole && !matches!(part, Json::Bool(_)) {
                let expanded = self.expand(
                    std::mem::take(part),
                    depth + 1,
                    at_root && keyword.ends_with("Of"),
                );
                is_whole = expanded.is_some();
                *part = expanded.unwrap_or_default().into();
            }
        });
        if let Some(Json::String(reference)) = schema.take("$ref").filter(|_| is_whole) {
            let target = self.follow(&reference, depth + 1, at_root)?;
            // The target's own description must not give way to the one beside the reference.
            if let (Recursion::Describe, Some(note)) = (self.recursion, target.text("description"))
                && schema.has("description")
                && self
                    .recursive
                    .iter()
                    .any(|known| known.reference == reference)
            {
                add_note(&mut schema, note);
            }
            add_part(&mut schema, target);
        }
        is_whole.then_some(schema)
    }

    fn follow(&mut self, reference: &str, depth: usize, at_root: bool) -> Option<Object> {
        let Some(target) = resolve(self.root, reference) else {
            return Some(Object::default());
        };
        let is_defined =
            |known: &Recursive| known.reference == reference && known.definition.is_some();
        if self.open.iter().any(|open| open == reference)
            || (!at_root && self.recursive.iter().any(is_defined))
        {
            return Some(self.mention(reference, target));
        }
        self.fuel = self.fuel.checked_sub(target.weight())?;
        self.open.push(reference.to_owned());
        let expanded = self.expand(target.clone(), depth, at_root)?;
        self.open.pop();
        Some(self.close(reference, expanded, at_root))
    }

    /// What stands for a recursive type inside itself.
    fn mention(&mut self, reference: &str, target: &Json) -> Object {
        if !self
            .recursive
            .iter()
            .any(|known| known.reference == reference)
        {
            let last = reference
                .rsplit('/')
                .next()
                .filter(|_| reference != "#")
                .unwrap_or("Arguments");
            let mut name: String = last
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
                .collect();
            while self.recursive.iter().any(|known| known.name == name) {
                name.push('_');
            }
            self.recursive.push(Recursive {
                reference: reference.to_owned(),
                name,
                definition: None,
            });
        }
        let name = self
            .recursive
            .iter()
            .find(|known| known.reference == reference)
            .map_or("", |known| &known.name);
        match self.recursion {
            Recursion::Refer => Object::default().with("$ref", &*format!("#/$defs/{name}")),
            Recursion::Describe => {
                let kind = target
                    .get("type")
                    .map(|kind| ("type".to_owned(), kind.clone()));
                kind.into_iter()
                    .collect::<Object>()
                    .with("description", &*format!("Has the form `{name}` again."))
            }
        }
    }

    /// What stands for a reference that has been written out, which shows whether it is recursive.
    fn close(&mut self, reference: &str, mut expanded: Object, at_root: bool) -> Object {
        let Some(known) = self
            .recursive
            .iter_mut()
            .find(|known| known.reference == reference)
        else {
            return expanded;
        };
        if self.recursion == Recursion::Describe {
            add_note(
                &mut expanded,
                &format!("This form is called `{}`.", known.name),
            );
            return expanded;
        }
        known.definition = Some(expanded.clone());
        if at_root {
            expanded
        } else {
            Object::default().with("$ref", &*format!("#/$defs/{}", known.name))
        }
    }
}

fn add_part(schema: &mut Object, part: Object) {
    let mut parts = schema.take_list("allOf").unwrap_or_default();
    parts.push(part.into());
    schema.set("allOf", Json::Array(parts));
}

/// Respells what older drafts and OpenAPI say in other ways, and states what dispatch reads into it.
fn modernised(schema: Json) -> Json {
    let Json::Object(mut schema) = schema else {
        return schema;
    };
    if let Some(Json::Array(_)) = schema.get("items") {
        let prefix = schema.take("items");
        let rest = schema.take("additionalItems");
        schema.extend(prefix.map(|prefix| ("prefixItems".to_owned(), prefix)));
        schema.extend(rest.map(|rest| ("items".to_owned(), rest)));
    }
    for (inclusive, exclusive) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        if let Some(&Json::Bool(is_exclusive)) = schema.get(exclusive) {
            schema.take(exclusive);
            let limit = is_exclusive.then(|| schema.take(inclusive)).flatten();
            schema.extend(limit.map(|limit| (exclusive.to_owned(), limit)));
        }
    }
    if schema.has("anyOf")
        && let Some(variants) = schema.take("oneOf")
    {
        add_part(&mut schema, Object::default().with("anyOf", variants));
    }
    if let Some(Json::Object(members)) = schema.get_mut("properties") {
        members.retain(|(_, member)| *member != Json::Bool(false));
    }
    // Providers refuse it.
    if schema.list("enum").is_empty() {
        schema.take("enum");
    }
    // A condition may name members that `properties` does not.
    if ["if", "dependentSchemas", "dependencies"]
        .iter()
        .any(|keyword| schema.has(keyword))
        && !schema.has("additionalProperties")
    {
        schema.set("additionalProperties", Json::Bool(true));
    }
    state_types(&mut schema);

    schema.into()
}

fn state_types(schema: &mut Object) {
    let choices = schema
        .get("const")
        .map_or(schema.list("enum"), std::slice::from_ref);
    let mut types: Vec<Json> = match schema.get("type") {
        Some(Json::Array(types)) => types.clone(),
        Some(only) => vec![only.clone()],
        None if schema.has("properties") => vec!["object".into()],
        None if schema.has("items") || schema.has("prefixItems") => vec!["array".into()],
        None => choices
            .iter()
            .map(|choice| type_of(choice).into())
            .collect(),
    };
    let admits_null = choices.is_empty() || choices.contains(&Json::Null);
    if schema.take("nullable") == Some(Json::Bool(true)) && admits_null && !types.is_empty() {
        types.push("null".into());
    }
    let mut seen = foldhash::HashSet::default();
    types.retain(|kind| seen.insert(kind.fingerprint()));
    match &types[..] {
        [] => {}
        [only] => schema.set("type", only.clone()),
        _ => schema.set("type", Json::Array(types)),
    }
}

pub(super) fn type_of(value: &Json) -> &'static str {
    match value {
        Json::Null | Json::Faulty => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_whole() => "integer",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    }
}
