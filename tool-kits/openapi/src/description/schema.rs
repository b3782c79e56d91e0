//! OpenAPI's schemas as the JSON Schema of what a client may send.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use super::{Description, Node};

const MOST_DEPTH: usize = 24;
/// For one schema, apart from the definitions that it refers to.
const MOST_PARTS: usize = 5_000;
/// For its choices, defaults and patterns.
const MOST_COPIED_BYTES: usize = 256 << 10;
const MOST_BYTES_OF_ONE_VALUE: usize = 16 << 10;
const MOST_DESCRIPTION_BYTES: usize = 600;
const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "array", "object", "null",
];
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

/// The members of an object's schema, with those of all that it is made of.
#[derive(Default)]
pub(crate) struct Shape<'a> {
    /// Without those that only the server sets.
    pub(crate) members: Vec<(&'a str, &'a Node)>,
    pub(crate) required: Vec<&'a str>,
    /// The schema of other members, if it is said to take any.
    pub(crate) others: Option<&'a Node>,
    /// It has alternatives that bring members of their own, or is not an object at all.
    pub(crate) is_irregular: bool,
    /// It must have all the members of one of these.
    pub(crate) required_sets: Vec<Vec<&'a str>>,
    is_object: bool,
    /// One of its parts lists its subtypes, and so this schema too.
    has_parent: bool,
    /// Objects among its members, as parts before the last describe them.
    earlier: Vec<(&'a str, &'a Node)>,
    read_only: Vec<&'a str>,
    parts: usize,
}

struct Definition {
    json: String,
    /// Without descriptions, for when space is short.
    bare: String,
    /// Its type alone, for when the whole is too large.
    stub: String,
    references: Vec<String>,
}

pub(crate) struct Converter<'a> {
    description: &'a Description,
    /// The name under `$defs` of each reference.
    names: HashMap<String, String>,
    taken: HashSet<String>,
    definitions: HashMap<String, Rc<Definition>>,
    /// Those of the schema that is being converted.
    references: Vec<String>,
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

fn types_of(schema: &Node) -> Vec<&str> {
    let stated = schema
        .text("type")
        .into_iter()
        .chain(schema.get("type").texts());
    stated
        .filter_map(|name| {
            TYPES
                .into_iter()
                .find(|known| known.eq_ignore_ascii_case(name))
                .or((name == "file").then_some("string"))
        })
        .collect()
}

fn is_parent(schema: &Node) -> bool {
    schema.has("discriminator") && schema.has("properties") && branches(schema).next().is_some()
}

fn only_describes(schema: &Node) -> bool {
    schema.members().all(|(keyword, _)| {
        matches!(keyword, "description" | "title" | "example" | "xml") || keyword.starts_with("x-")
    })
}

fn branches(schema: &Node) -> impl Iterator<Item = &Node> {
    schema
        .get("anyOf")
        .items()
        .iter()
        .chain(schema.get("oneOf").items())
}

impl<'a> Converter<'a> {
    pub(crate) fn new(description: &'a Description) -> Self {
        Self {
            description,
            names: HashMap::new(),
            taken: HashSet::new(),
            definitions: HashMap::new(),
            references: Vec::new(),
            parts: 0,
            room_to_copy: MOST_COPIED_BYTES,
            dangling: Vec::new(),
        }
    }

    /// Begins the schema of another tool.
    pub(crate) fn begin(&mut self) {
        self.references.clear();
        self.parts = 0;
        self.room_to_copy = MOST_COPIED_BYTES;
    }

    /// What a schema stands for, past references, an `allOf` of one, and an alternative of null.
    pub(crate) fn plain(&self, mut schema: &'a Node) -> &'a Node {
        for _ in 0..MOST_DEPTH {
            let Ok(resolved) = self.description.resolve(schema) else {
                break;
            };
            schema = resolved;
            let mut parts = branches(schema)
                .chain(schema.get("allOf").items())
                .filter(|part| types_of(part) != ["null"]);
            match (parts.next(), parts.next()) {
                (Some(only), None) if !schema.has("properties") && !schema.has("required") => {
                    schema = only
                }
                _ => break,
            }
        }
        schema
    }

    pub(crate) fn shape(&self, schema: &'a Node) -> Shape<'a> {
        let mut shape = Shape::default();
        self.add_to(&mut shape, schema, 0);
        let Shape {
            members,
            required,
            read_only,
            ..
        } = &mut shape;
        members.retain(|(name, _)| !read_only.contains(name));
        required.retain(|name| !read_only.contains(name));
        shape
    }

    fn add_to(&self, shape: &mut Shape<'a>, schema: &'a Node, depth: usize) {
        shape.parts += 1;
        let resolved = self
            .description
            .resolve(schema)
            .ok()
            .filter(|_| depth < MOST_DEPTH && shape.parts < 200);
        let Some(schema) = resolved else {
            shape.is_irregular = true;
            return;
        };
        for part in schema.get("allOf").items() {
            self.add_to(shape, part, depth + 1);
        }
        for (name, member) in schema.get("properties").members().take(MOST_PARTS) {
            if member.is("readOnly") || self.plain(member).is("readOnly") {
                shape.read_only.push(name);
            }
            // A later part may narrow a member, or only describe it.
            let says_more = ["type", "$ref", "allOf", "anyOf", "oneOf", "enum"]
                .iter()
                .any(|keyword| member.has(keyword));
            match shape.members.iter_mut().find(|(own, _)| *own == name) {
                Some((_, earlier))
                    if self.plain(earlier).has("properties")
                        && self.plain(member).has("properties") =>
                {
                    shape
                        .earlier
                        .push((name, std::mem::replace(earlier, member)))
                }
                Some((_, earlier)) if says_more => *earlier = member,
                Some(_) => {}
                None => shape.members.push((name, member)),
            }
            // Swagger's forerunner marked the member itself.
            if member.is("required") {
                shape.required.push(name);
            }
        }
        for name in schema.get("required").texts().take(MOST_PARTS) {
            if !shape.required.contains(&name) {
                shape.required.push(name);
            }
        }
        match schema.get("additionalProperties") {
            others @ (Node::Bool(true) | Node::Object(_)) => shape.others = Some(others),
            // Its subtypes add members, and it does not list them.
            _ if schema.has("patternProperties") || (depth == 0 && schema.has("discriminator")) => {
                shape.others = Some(const { &Node::Bool(true) })
            }
            _ => {}
        }
        if depth > 0 && is_parent(schema) {
            shape.has_parent = true;
            return;
        }
        let only_demands = |branch: &Node| {
            branch.members().all(|(keyword, _)| {
                matches!(keyword, "required" | "type" | "description" | "title")
            })
        };
        let types = types_of(schema);
        shape.is_object |= types == ["object"];
        if branches(schema).next().is_some() {
            shape.required_sets = branches(schema)
                .map(|branch| branch.get("required").texts().collect())
                .collect();
        }
        shape.is_irregular |= !branches(schema).all(only_demands)
            || schema.has("enum")
            || !(types.is_empty() || types.contains(&"object"));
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

    fn name_of(&mut self, reference: &str) -> String {
        self.references.push(reference.to_owned());
        if let Some(name) = self.names.get(reference) {
            return name.clone();
        }
        let last = reference
            .trim_end_matches('#')
            .rsplit('/')
            .next()
            .unwrap_or_default();
        let mut name = format!("{last:.60}").replace(
            |letter: char| !letter.is_ascii_alphanumeric() && letter != '-',
            "_",
        );
        if name.is_empty() || self.taken.contains(&name) {
            name = format!("{name}.{}", self.taken.len());
        }
        self.taken.insert(name.clone());
        self.names.insert(reference.to_owned(), name.clone());
        name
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

    /// Several parts of an `allOf` may each add members to one object.
    pub(crate) fn with_earlier_parts(
        &mut self,
        converted: Node,
        shape: &Shape<'a>,
        name: &str,
        depth: usize,
    ) -> Node {
        let mut parts: Vec<_> = shape
            .earlier
            .iter()
            .filter(|(own, _)| *own == name)
            .map(|(_, earlier)| self.convert(earlier, depth))
            .collect();
        if parts.is_empty() {
            return converted;
        }
        parts.push(converted);
        Node::object().with("allOf", Node::List(parts))
    }

    fn convert_all(&mut self, schemas: impl IntoIterator<Item = &'a Node>, depth: usize) -> Node {
        schemas
            .into_iter()
            .take(MOST_PARTS)
            .map(|schema| self.convert(schema, depth + 1))
            .collect()
    }

    fn add_items(&mut self, converted: &mut Node, schema: &'a Node, depth: usize) {
        if let items @ Node::Object(_) = schema.get("items") {
            converted.set("items", self.convert(items, depth + 1));
        }
        if let prefix @ [_, ..] = schema.get("prefixItems").items() {
            converted.set("prefixItems", self.convert_all(prefix, depth));
        }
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
            let converted = self.convert(member, depth + 1);
            properties.set(
                name,
                self.with_earlier_parts(converted, &shape, name, depth + 1),
            );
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
                converted.set("additionalProperties", self.convert(others, depth + 1))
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

    /// The JSON of `$defs`, if the schema since [`begin`](Self::begin) refers to any. The nearest come first, and those
    /// near the limit lose their descriptions. Past it they keep only their type.
    pub(crate) fn definitions(&mut self, most_bytes: usize) -> Option<String> {
        let mut waiting = VecDeque::from(std::mem::take(&mut self.references));
        let mut seen = HashSet::new();
        let mut written = Vec::new();
        let mut bytes = 0;
        while let Some(reference) = waiting.pop_front() {
            if !seen.insert(reference.clone()) {
                continue;
            }
            let definition = self.definition(&reference);
            let whole =
                Some(&definition.json).filter(|json| bytes + json.len() <= most_bytes * 2 / 3);
            let fitting =
                whole.or(Some(&definition.bare).filter(|json| bytes + json.len() <= most_bytes));
            if fitting.is_some() {
                waiting.extend(definition.references.iter().cloned());
            }
            let entry = format!(
                "\"{}\":{}",
                self.names[&reference],
                fitting.unwrap_or(&definition.stub)
            );
            bytes += entry.len();
            written.push(entry);
        }
        (!written.is_empty()).then(|| format!("{{{}}}", written.join(",")))
    }

    fn definition(&mut self, reference: &str) -> Rc<Definition> {
        if let Some(known) = self.definitions.get(reference) {
            return known.clone();
        }
        self.begin();
        let target = self
            .description
            .target(reference)
            .unwrap_or(const { &Node::Null });
        let mut stub = Node::object().with("description", "Its form is not described here.");
        if let Some(kind) = types_of(target)
            .first()
            .copied()
            .or(target.has("properties").then_some("object"))
        {
            stub.set("type", Node::from_iter([kind, "null"]));
        }
        let mut whole = if self.stands_on_itself(target, &mut Vec::new(), &mut 0) {
            stub.clone()
        } else {
            self.convert(target, 0)
        };
        let json = whole.to_string();
        remove_descriptions(&mut whole);
        let definition = Rc::new(Definition {
            json,
            bare: whole.to_string(),
            stub: stub.to_string(),
            references: std::mem::take(&mut self.references),
        });
        self.definitions
            .insert(reference.to_owned(), definition.clone());
        definition
    }

    /// Whether it is among its own alternatives or parts, as a parent is that lists its subtypes. No value could be checked against it.
    fn stands_on_itself(
        &self,
        schema: &'a Node,
        way: &mut Vec<&'a Node>,
        steps: &mut usize,
    ) -> bool {
        let Ok(schema) = self.description.resolve(schema) else {
            return false;
        };
        *steps += 1;
        if way.len() > MOST_DEPTH / 2
            || *steps > MOST_PARTS
            || way.iter().any(|earlier| std::ptr::eq(*earlier, schema))
        {
            return true;
        }
        way.push(schema);
        let shape = self.shape(schema);
        // It is merged with its parent, without the parent's list.
        let parts = if shape.has_parent && !shape.is_irregular {
            &[]
        } else {
            schema.get("allOf").items()
        };
        let does = branches(schema)
            .chain(parts)
            .any(|part| self.stands_on_itself(part, way, steps));
        way.pop();
        does
    }
}

fn remove_descriptions(schema: &mut Node) {
    match schema {
        Node::List(items) => items.iter_mut().for_each(remove_descriptions),
        Node::Object(members) => {
            members.retain(|(keyword, value)| {
                &**keyword != "description" || value.as_text().is_none()
            });
            let schemas = members
                .iter_mut()
                .filter(|(keyword, _)| !matches!(&**keyword, "const" | "default" | "enum"));
            schemas.for_each(|(_, value)| remove_descriptions(value));
        }
        _ => {}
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

pub(crate) fn or_null(mut schema: Node) -> Node {
    if schema.get("type").texts().any(|kind| kind == "null") {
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
