//! What a schema amounts to, past its references and its parts.

use super::{Converter, MOST_DEPTH, MOST_PARTS};
use crate::description::Node;

const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "array", "object", "null",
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
    pub(super) is_object: bool,
    /// One of its parts lists its subtypes, and so this schema too.
    pub(super) has_parent: bool,
    /// Objects among its members, as parts before the last describe them.
    pub(super) earlier: Vec<(&'a str, &'a Node)>,
    read_only: Vec<&'a str>,
    parts: usize,
}

pub(super) fn types_of(schema: &Node) -> Vec<&str> {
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

pub(super) fn is_parent(schema: &Node) -> bool {
    schema.has("discriminator") && schema.has("properties") && branches(schema).next().is_some()
}

pub(super) fn branches(schema: &Node) -> impl Iterator<Item = &Node> {
    schema
        .get("anyOf")
        .items()
        .iter()
        .chain(schema.get("oneOf").items())
}

impl<'a> Converter<'a> {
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
}
