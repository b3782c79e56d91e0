//! OpenAPI's schemas as the JSON Schema of what a client may send.

mod definitions;
mod shape;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::{Description, Node};
use definitions::{Definition, Reference};
use shape::{Shape, branches, is_parent, types_of};

const MOST_DEPTH: usize = 24;
/// For one schema, apart from the definitions that it refers to.
const MOST_PARTS: usize = 5_000;
/// For its choices, defaults and patterns.
const MOST_COPIED_BYTES: usize = 256 << 10;
const MOST_BYTES_OF_ONE_VALUE: usize = 16 << 10;
const MOST_DESCRIPTION_BYTES: usize = 600;
const COPIED: [&str; 15] = [
    "format",
    "pattern",
    "enum",
    "const",
    "default",
    "minimum",
    "maximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];

pub(crate) struct Converter<'a> {
    description: &'a Description,
    /// The name under `$defs` of each reference.
    names: HashMap<Reference, String>,
    taken: HashSet<String>,
    definitions: HashMap<Reference, Rc<Definition>>,
    /// Those of the schema that is being converted.
    references: Vec<Reference>,
    /// The schema is of a merge patch, in which null removes a member, at any depth but not inside a list.
    pub(crate) is_patch: bool,
    parts: usize,
    room_to_copy: usize,
    /// The references that lead nowhere.
    pub(crate) dangling: Vec<String>,
}

/// The text up to a limit, with a mark if it is cut.
pub(crate) fn shortened(text: &str, most_bytes: usize) -> String {
    let text = text.trim();
    let head = &text[..text.floor_char_boundary(most_bytes)];
    if head.len() < text.len() {
        format!("{head}…")
    } else {
        text.to_owned()
    }
}

pub(crate) fn describe(schema: &mut Node, source: &Node) {
    if let Some(text) = source.text("description") {
        schema.set("description", &*shortened(text, MOST_DESCRIPTION_BYTES));
    }
}

fn only_describes(schema: &Node) -> bool {
    schema.members().all(|(keyword, _)| {
        matches!(keyword, "description" | "title" | "example" | "xml") || keyword.starts_with("x-")
    })
}

impl<'a> Converter<'a> {
    pub(crate) fn new(description: &'a Description) -> Self {
        Self {
            description,
            names: HashMap::new(),
            taken: HashSet::new(),
            definitions: HashMap::new(),
            references: Vec::new(),
            is_patch: false,
            parts: 0,
            room_to_copy: MOST_COPIED_BYTES,
            dangling: Vec::new(),
        }
    }

    /// Begins the schema of another tool.
    pub(crate) fn begin(&mut self) {
        self.references.clear();
        self.is_patch = false;
        self.parts = 0;
        self.room_to_copy = MOST_COPIED_BYTES;
    }

    /// A parameter or a form's field cannot be null, so that null can stand for leaving it out.
    pub(crate) fn convert_without_null(&mut self, schema: &'a Node) -> Node {
        let mut converted = self.keywords(self.plain(schema), 1, false);
        describe(&mut converted, schema);
        if schema.has("default") {
            self.copy(&mut converted, schema, "default");
        }
        converted
    }

    pub(crate) fn convert(&mut self, schema: &'a Node, depth: usize) -> Node {
        let Some(reference) = schema.text("$ref") else {
            return self.keywords(schema, depth, true);
        };
        let mut converted = match self.description.resolve(schema) {
            // What holds no other schema is short, and clearer in place.
            Ok(target)
                if [
                    "properties",
                    "items",
                    "allOf",
                    "anyOf",
                    "oneOf",
                    "additionalProperties",
                ]
                .iter()
                .all(|keyword| !target.has(keyword))
                    && target.get("enum").items().len() < 20 =>
            {
                self.keywords(target, depth, true)
            }
            Ok(_) => Node::object().with("$ref", &*format!("#/$defs/{}", self.name_of(reference))),
            Err(cause) => {
                self.dangling.push(cause);
                Node::object()
            }
        };
        if schema.is("nullable") || schema.is("x-nullable") {
            converted = or_null(converted);
        }
        describe(&mut converted, schema);
        converted
    }

    fn keywords(&mut self, schema: &'a Node, depth: usize, keeps_null: bool) -> Node {
        self.parts += 1;
        let mut converted = Node::object();
        if depth > MOST_DEPTH || self.parts > MOST_PARTS {
            return converted;
        }
        let mut types = types_of(schema);
        let is_nullable =
            schema.is("nullable") || schema.is("x-nullable") || types.contains(&"null");
        if types.len() > 1 {
            types.retain(|name| *name != "null");
        }
        match &types[..] {
            [] => {}
            [only] => converted.set("type", *only),
            _ => converted.set("type", Node::from_iter(types.iter().copied())),
        }
        describe(&mut converted, schema);
        for keyword in COPIED.into_iter().filter(|keyword| schema.has(keyword)) {
            self.copy(&mut converted, schema, keyword);
        }
        // YAML reads `1` as a number, though the type says that it is text.
        if types == ["string"] && converted.has("enum") {
            let choices = schema
                .get("enum")
                .items()
                .iter()
                .filter(|choice| **choice != Node::Null);
            converted.set(
                "enum",
                Node::from_iter(
                    choices.map(|choice| Node::from(&*crate::raw::text_of(&choice.to_string()))),
                ),
            );
        }
        // It also forgets how `1.10` was spelt.
        if types == ["string"]
            && converted.has("enum")
            && schema
                .get("enum")
                .items()
                .iter()
                .any(|choice| matches!(choice, Node::Number(digits) if digits.contains('.')))
        {
            converted.remove("enum");
        }
        for (flag, bound) in [
            ("exclusiveMinimum", "minimum"),
            ("exclusiveMaximum", "maximum"),
        ] {
            let limit = if schema.is(flag) {
                schema.get(bound)
            } else {
                schema.get(flag)
            };
            if matches!(limit, Node::Number(_)) {
                converted.set(flag, limit.clone());
            }
        }
        self.add_items(&mut converted, schema, depth);
        if types == ["array"] {
            move_choices_to_items(&mut converted);
        }
        self.add_parts(&mut converted, schema, depth);
        if is_nullable && keeps_null && types != ["null"] {
            or_null(converted)
        } else {
            converted
        }
    }

    /// A value that is too large is left to the server, since a reference may bring it in any number of times.
    fn copy(&mut self, converted: &mut Node, schema: &Node, keyword: &str) {
        let value = schema.get(keyword);
        if let Some(left) = value.room_left(self.room_to_copy.min(MOST_BYTES_OF_ONE_VALUE)) {
            self.room_to_copy -= self.room_to_copy.min(MOST_BYTES_OF_ONE_VALUE) - left;
            converted.set(keyword, value.clone());
        }
    }

    /// One of the shape's members. Several parts of an `allOf` may each describe it.
    pub(crate) fn member(
        &mut self,
        shape: &Shape<'a>,
        name: &str,
        schema: &'a Node,
        depth: usize,
    ) -> Node {
        let mut converted = self.convert(schema, depth);
        let mut parts: Vec<_> = shape
            .earlier
            .iter()
            .filter(|(own, _)| *own == name)
            .map(|(_, earlier)| self.convert(earlier, depth))
            .collect();
        if !parts.is_empty() {
            parts.push(converted);
            converted = Node::object().with("allOf", Node::List(parts));
        }
        self.removable(converted)
    }

    /// The members that an object's schema does not name.
    pub(crate) fn other_members(&mut self, schema: &'a Node, depth: usize) -> Node {
        let converted = self.convert(schema, depth);
        self.removable(converted)
    }

    fn removable(&self, member: Node) -> Node {
        if self.is_patch && !only_describes(&member) {
            or_null(member)
        } else {
            member
        }
    }

    fn convert_all(&mut self, schemas: impl IntoIterator<Item = &'a Node>, depth: usize) -> Node {
        schemas
            .into_iter()
            .take(MOST_PARTS)
            .map(|schema| self.convert(schema, depth + 1))
            .collect()
    }

    fn add_items(&mut self, converted: &mut Node, schema: &'a Node, depth: usize) {
        // A patch replaces a list whole.
        let is_patch = std::mem::take(&mut self.is_patch);
        if let items @ Node::Object(_) = schema.get("items") {
            converted.set("items", self.convert(items, depth + 1));
        }
        if let prefix @ [_, ..] = schema.get("prefixItems").items() {
            converted.set("prefixItems", self.convert_all(prefix, depth));
        }
        self.is_patch = is_patch;
    }

    /// The parts of an `allOf` of objects are merged, since one may require what another says is read-only.
    fn add_parts(&mut self, converted: &mut Node, schema: &'a Node, depth: usize) {
        let all_of = schema.get("allOf").items();
        let shape = self.shape(schema);
        // Merging one that is only named would never end if it is recursive.
        let is_merged = !shape.is_irregular
            && (all_of.iter().filter(|part| !only_describes(part)).count() > 1
                || schema.has("properties"))
            && depth < MOST_DEPTH / 3;
        let is_merged = is_merged || (shape.has_parent && !shape.is_irregular);
        // Each subtype has its parent's members already, and may add to them.
        let is_covered =
            is_parent(schema) && branches(schema).all(|branch| self.shape(branch).has_parent);
        let own: Vec<_> = schema
            .get("properties")
            .members()
            .map(|(name, _)| name)
            .collect();
        let mut properties = Node::object();
        for (name, member) in shape
            .members
            .iter()
            .filter(|(name, _)| is_merged || (own.contains(name) && !is_covered))
        {
            properties.set(name, self.member(&shape, name, member, depth + 1));
        }
        let is_described = properties != Node::object();
        if is_described {
            converted.set("properties", properties);
        }
        let required = shape
            .required
            .iter()
            .copied()
            .filter(|name| is_merged || schema.get("required").texts().any(|own| own == *name));
        let required = Node::from_iter(required);
        if !required.items().is_empty() {
            converted.set("required", required);
        }
        match shape
            .others
            .filter(|_| !schema.has("oneOf") && !schema.has("anyOf"))
        {
            Some(others @ Node::Object(_)) if is_merged || schema.has("additionalProperties") => {
                converted.set(
                    "additionalProperties",
                    self.other_members(others, depth + 1),
                )
            }
            Some(_) if is_described => converted.set("additionalProperties", true),
            _ => {}
        }
        match all_of {
            [] => {}
            _ if is_merged => {
                if (is_described || shape.is_object) && !converted.has("type") {
                    converted.set("type", "object")
                }
            }
            _ => converted.set("allOf", self.convert_all(all_of, depth)),
        }
        // Published alternatives often overlap, and their servers take a value that fits two.
        let alternatives: Vec<_> = branches(schema)
            .take(MOST_PARTS)
            .map(|branch| self.alternative(branch, schema.get("discriminator"), depth))
            .collect();
        if !alternatives.is_empty() {
            converted.set("anyOf", Node::List(alternatives));
        }
    }

    /// With the values of the discriminator that choose it.
    fn alternative(&mut self, branch: &'a Node, discriminator: &'a Node, depth: usize) -> Node {
        let converted = self.convert(branch, depth + 1);
        let (Some(property), Some(reference)) =
            (discriminator.text("propertyName"), branch.text("$ref"))
        else {
            return converted;
        };
        let shape = self.shape(branch);
        let stated = shape
            .members
            .iter()
            .find(|(name, _)| *name == property)
            .map(|(_, member)| self.plain(member));
        if shape.is_irregular
            || stated
                .is_some_and(|member| member.has("const") || member.get("enum").items().len() == 1)
        {
            return converted;
        }
        let last = |reference: &'a str| reference.rsplit('/').next().unwrap_or_default();
        let mapped = discriminator
            .get("mapping")
            .members()
            .filter(|(_, target)| target.as_text().map(last) == Some(last(reference)));
        let mut values: Vec<_> = mapped.map(|(value, _)| value).collect();
        if values.is_empty() && stated.is_some_and(|member| member.has("enum")) {
            return converted;
        }
        if values.is_empty() {
            values.push(last(reference));
        }
        let tag = Node::object().with(
            property,
            Node::object().with("enum", Node::from_iter(values)),
        );
        Node::object().with(
            "allOf",
            Node::from_iter([
                converted,
                Node::object()
                    .with("properties", tag)
                    .with("required", Node::from_iter([property])),
            ]),
        )
    }
}

/// Authors write the choices for a list's items on the list itself, which no list would then fit.
fn move_choices_to_items(list: &mut Node) {
    if list.get("enum").texts().next().is_none() {
        return;
    }
    let choices = list.get("enum").clone();
    list.remove("enum");
    let items = if list.has("items") {
        list.get("items").clone()
    } else {
        Node::object()
    };
    list.set("items", items.with("enum", choices));
}

fn or_null(mut schema: Node) -> Node {
    let has_null = |schema: &Node| types_of(schema).contains(&"null");
    let is_bare_union = !schema.has("type") && !schema.has("allOf");
    if has_null(&schema) || (is_bare_union && branches(&schema).any(has_null)) {
        return schema;
    }
    let Some(only) = schema.text("type").filter(|_| {
        !["anyOf", "allOf", "const"]
            .iter()
            .any(|keyword| schema.has(keyword))
    }) else {
        let mut either = Node::object();
        describe(&mut either, &schema);
        schema.remove("description");
        return either.with(
            "anyOf",
            Node::from_iter([schema, Node::object().with("type", "null")]),
        );
    };
    schema.set("type", Node::from_iter([only, "null"]));
    let choices = schema.get("enum").items();
    if !choices.is_empty() && !choices.contains(&Node::Null) {
        schema.set(
            "enum",
            Node::from_iter(choices.iter().cloned().chain([Node::Null])),
        );
    }
    schema
}
