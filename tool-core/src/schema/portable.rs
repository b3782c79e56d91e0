//! Rewrites what schemars derives into the part of JSON Schema that providers agree on: one `type`
//! at a time, `anyOf` as the only union, closed objects, and references only for recursion.

use schemars::SchemaGenerator;

use super::inspect::{ALIASES, IGNORES_UNKNOWN, NULL_IS_ABSENT};
use super::merge::{add_note, is_annotation, merge, object_form};
use super::{each_subschema, integer_range};
use crate::json::{Json, Number, Object};

const DEFINITIONS: &str = "#/$defs/";

pub(super) struct Rewriter {
    pub(super) definitions: Object,
    /// The recursive definitions that the result still refers to.
    kept: Vec<String>,
    /// The recursive definitions being written out in place, which must not be entered again.
    unfolding: Vec<String>,
    keeps_null: bool,
    /// For a supplied schema, how many more bytes may be copied. Unions inside unions multiply.
    fuel: Option<usize>,
}

impl Rewriter {
    pub(super) fn new(mut generator: SchemaGenerator) -> Self {
        let definitions = generator.take_definitions(true).into_iter();
        let definitions = definitions
            .map(|(name, schema)| (name, sorted(schema)))
            .collect();
        Self {
            definitions,
            kept: Vec::new(),
            unfolding: Vec::new(),
            keeps_null: false,
            fuel: None,
        }
    }

    /// For a schema whose references are written out already. Its members keep their order and their `null`.
    pub(super) fn for_supplied(fuel: usize) -> Self {
        Self {
            fuel: Some(fuel),
            ..Self::new(SchemaGenerator::default()).keeping_null()
        }
    }

    /// Whether the fuel ran out, which leaves the result incomplete.
    pub(super) fn is_exhausted(&self) -> bool {
        self.fuel == Some(0)
    }

    fn affords(&mut self, copies: usize, schema: &Object) -> bool {
        let weight = || {
            schema
                .iter()
                .map(|(_, value)| value.weight())
                .sum::<usize>()
        };
        self.fuel = self
            .fuel
            .map(|fuel| fuel.saturating_sub(copies.saturating_mul(weight())));
        !self.is_exhausted()
    }

    fn join(&mut self, outer: &mut Object, inner: Object) {
        let forms = |schema: &Object| schema.list("anyOf").len();
        if self.affords(forms(outer), &inner) && self.affords(forms(&inner), outer) {
            merge(outer, inner);
        }
    }

    /// A result really holds the `null` of an optional member.
    pub(super) fn keeping_null(self) -> Self {
        Self {
            keeps_null: true,
            ..self
        }
    }

    /// Gives `root` the `$defs` for all that has been rewritten.
    pub(super) fn add_definitions(mut self, root: &mut Object) {
        let mut definitions = Object::default();
        while let Some(name) = self.kept.get(definitions.len()).cloned() {
            let schema = self.definitions.get(&name).cloned().unwrap_or_default();
            definitions.push((name, self.rewrite(schema, false).into()));
        }
        if !definitions.is_empty() {
            root.set("$defs", definitions);
        }
    }

    /// A member that may be left out. It keeps its `null` unless that is known to say the same.
    pub(super) fn rewrite_optional(&mut self, mut schema: Object, null_is_absent: bool) -> Object {
        schema = self.rewrite(schema.into(), null_is_absent);
        if schema.get("default") == Some(&Json::Null) {
            schema.take("default");
        }
        schema
    }

    pub(super) fn rewrite(&mut self, schema: Json, drops_null: bool) -> Object {
        let unfolded = self.unfolding.len();
        let mut schema = self.inline(object_form(schema));

        let schema = match split(&mut schema) {
            Some(branches) => self.union(schema, branches, drops_null),
            None => self.single(schema),
        };
        self.unfolding.truncate(unfolded);
        schema
    }

    fn inline(&mut self, mut schema: Object) -> Object {
        loop {
            if let Some(parts) = schema.take_list("allOf") {
                for part in parts {
                    let part = self.inline(object_form(part));
                    self.join(&mut schema, part);
                }
            }
            let Some(name) = schema.text("$ref").and_then(definition_name) else {
                return schema;
            };
            let Some(definition) = self.definitions.get(&name).cloned() else {
                return schema;
            };
            if self.is_recursive(&name) {
                // A tag or a flattened field has to join the definition's own members.
                if !schema.has("properties") || self.unfolding.contains(&name) {
                    return schema;
                }
                self.unfolding.push(name);
            }
            schema.take("$ref");
            merge(&mut schema, object_form(definition));
        }
    }

    fn is_recursive(&self, name: &str) -> bool {
        let mut reached = vec![name.to_owned()];
        let mut next = 0;
        while let Some(definition) = reached
            .get(next)
            .and_then(|name| self.definitions.get(name))
        {
            let returns = definition.any(&mut |part| {
                let Some(target) = part
                    .get("$ref")
                    .and_then(Json::as_str)
                    .and_then(definition_name)
                else {
                    return false;
                };
                let returns = target == name;
                if !reached.contains(&target) {
                    reached.push(target);
                }
                returns
            });
            if returns {
                return true;
            }
            next += 1;
        }
        false
    }

    fn union(&mut self, schema: Object, mut branches: Vec<Object>, drops_null: bool) -> Object {
        let is_null = |branch: &Object| branch.text("type") == Some("null");
        if drops_null && !branches.iter().all(is_null) {
            branches.retain(|branch| !is_null(branch));
        }
        if let [only] = &mut branches[..] {
            let mut schema = schema;
            merge(&mut schema, std::mem::take(only));
            return self.rewrite(schema.into(), drops_null);
        }
        let (notes, shared): (Vec<_>, Vec<_>) = schema
            .into_iter()
            .partition(|(keyword, _)| is_annotation(keyword));
        let shared = Object::from_iter(shared);
        let mut flat = Vec::new();
        for branch in branches {
            if !self.affords(1, &shared) {
                break;
            }
            let mut whole = shared.clone();
            self.join(&mut whole, branch);
            let mut whole = self.rewrite(whole.into(), drops_null);
            match whole.take_list("anyOf") {
                Some(inner) if whole.is_empty() => flat.extend(inner),
                Some(inner) => flat.push(whole.with("anyOf", Json::Array(inner)).into()),
                None => flat.push(whole.into()),
            }
        }
        let notes: Object = notes.into_iter().collect();
        let is_names = |branch: &Json| {
            branch.get("type") == Some(&"string".into()) && branch.get("enum").is_some()
        };
        if flat.iter().all(is_names) {
            one_enum(notes, &flat)
        } else {
            notes.with("anyOf", Json::Array(flat))
        }
    }

    fn single(&mut self, mut schema: Object) -> Object {
        if self.fuel.is_some() {
            loosen_reference(&mut schema);
        }
        if let Some(reference) = schema.take("$ref") {
            let name = reference.as_str().and_then(definition_name);
            self.kept.extend(
                name.filter(|name| !self.kept.contains(name) && self.definitions.has(name)),
            );
            // OpenAI refuses any keyword beside `$ref`.
            let reference = Object::default().with("$ref", reference);
            return if schema.is_empty() {
                reference
            } else {
                schema.with("anyOf", Json::Array(vec![reference.into()]))
            };
        }
        drop_keywords_of_other_types(&mut schema);
        let properties = schema.take("properties");
        each_subschema(&mut schema, &mut |part| {
            *part = self.rewrite(std::mem::take(part), false).into()
        });
        if let Some(Json::Object(mut properties)) = properties {
            let required = schema.list("required");
            let position = |name: &str| {
                required
                    .iter()
                    .position(|other| other.as_str() == Some(name))
            };
            for (name, member) in properties.iter_mut() {
                let mut own = object_form(std::mem::take(member));
                // With a default of its own, an `Option` that is left out is not `None`.
                let null_is_absent = own.take(NULL_IS_ABSENT).is_some()
                    && own
                        .get("default")
                        .is_none_or(|default| *default == Json::Null);
                *member = match self.keeps_null || position(name).is_some() {
                    true => self.rewrite(own.into(), false),
                    false => self.rewrite_optional(own, null_is_absent),
                }
                .into();
            }
            // `required` is the one trace of the fields' order that every build of serde_json keeps.
            if self.fuel.is_none() {
                properties.sort_by_key(|(name, _)| position(name).unwrap_or(usize::MAX));
            }
            schema.set("properties", properties);
            if !schema.has("additionalProperties") {
                schema.set("additionalProperties", Json::Bool(false));
                schema.set(IGNORES_UNKNOWN, Json::Bool(true));
            }
        }
        complete(&mut schema);
        schema
    }
}

/// A reference that recursion has kept cannot be joined with the keywords beside it, so one side gives way.
fn loosen_reference(schema: &mut Object) {
    let Some(name) = schema.text("$ref").and_then(definition_name) else {
        return;
    };
    if schema.members("properties").is_empty() {
        schema.retain(|(keyword, _)| keyword == "$ref" || is_annotation(keyword));
    } else {
        schema.take("$ref");
        schema.set("additionalProperties", Json::Bool(true));
        add_note(schema, &format!("It also has the members of `{name}`."));
    }
}

/// The same tree whether or not serde_json keeps the order of insertion.
pub(super) fn sorted(schema: serde_json::Value) -> Json {
    let mut schema = Json::from(schema);
    schema.sort_keys();
    schema
}

pub(super) fn definition_name(reference: &str) -> Option<String> {
    reference
        .strip_prefix(DEFINITIONS)
        .map(super::compile::unescape)
}

/// Takes out the alternatives of a union or of a list of types.
fn split(schema: &mut Object) -> Option<Vec<Object>> {
    if let Some(Json::Array(_)) = schema.get("type") {
        let types = schema.take_list("type")?;
        return Some(
            types
                .into_iter()
                .map(|name| Object::default().with("type", name))
                .collect(),
        );
    }
    Some(
        schema
            .take_list("anyOf")?
            .into_iter()
            .map(object_form)
            .collect(),
    )
}

/// Documented variants come as a union. One `enum` says the same, with their docs in its description.
fn one_enum(mut schema: Object, variants: &[Json]) -> Object {
    let mut lines: Vec<_> = schema
        .text("description")
        .map(str::to_owned)
        .into_iter()
        .collect();
    let mut choices = Vec::new();
    for variant in variants.iter().filter_map(Json::as_object) {
        choices.extend_from_slice(variant.list("enum"));
        if let Some(aliases) = variant.get(ALIASES) {
            schema.set(ALIASES, aliases.clone());
        }
        if let Some(meaning) = variant.text("description") {
            let names =
                crate::words::names(variant.list("enum").iter().filter_map(Json::as_str), "or");
            lines.push(format!("- {names}: {meaning}"));
        }
    }
    if !lines.is_empty() {
        schema.set("description", &*lines.join("\n"));
    }
    schema
        .with("type", "string")
        .with("enum", Json::Array(choices))
}

/// A branch inherits the keywords of its whole union, and keeps those that its own type can use.
fn drop_keywords_of_other_types(schema: &mut Object) {
    let Some(own) = schema.text("type").map(str::to_owned) else {
        return;
    };
    schema.retain(|(keyword, _)| match keyword.as_str() {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            own == "integer" || own == "number"
        }
        "minLength" | "maxLength" | "pattern" => own == "string",
        "items" | "prefixItems" | "minItems" | "maxItems" | "uniqueItems" | "contains" => {
            own == "array"
        }
        "properties"
        | "required"
        | "additionalProperties"
        | "patternProperties"
        | "minProperties"
        | "maxProperties" => own == "object",
        "format" | "enum" | "not" => own != "null",
        _ => true,
    });
    if let Some(Json::Array(choices)) = schema.get_mut("enum") {
        let fits = |kind: &str| kind == own || (kind, own.as_str()) == ("integer", "number");
        choices.retain(|choice| fits(super::normal::type_of(choice)));
    }
}

/// Adds what schemars leaves implied.
fn complete(schema: &mut Object) {
    // The ends of wider types are past what JavaScript clients and some providers can read.
    if let Some((least, most)) = schema.text("format").and_then(integer_range)
        && most <= u32::MAX.into()
    {
        let range = Object::default().with("minimum", Json::Number(Number::integer(least)));
        merge(
            schema,
            range.with("maximum", Json::Number(Number::integer(most))),
        );
    }
    // OpenAI refuses an array without `items`, which is how a tuple comes.
    if schema.text("type") == Some("array") && !schema.has("items") {
        let mut kinds: Vec<Json> = Vec::new();
        for item in schema.list("prefixItems") {
            if !kinds.contains(item) {
                kinds.push(item.clone());
            }
        }
        let items = match kinds.len() {
            1 if schema.has("maxItems") => kinds.remove(0),
            2.. if schema.has("maxItems") => {
                Object::default().with("anyOf", Json::Array(kinds)).into()
            }
            _ => Object::default().into(),
        };
        schema.set("items", items);
    }
    // A `HashSet` gives its items in another order in every run.
    if schema.has("uniqueItems")
        && let Some(Json::Array(items)) = schema.get_mut("default")
    {
        items.sort_by_cached_key(Json::fingerprint);
    }
}
