//! The `$defs` of a tool's schema, each converted once for all tools.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::shape::{branches, types_of};
use super::{Converter, MOST_DEPTH, MOST_PARTS};
use crate::description::Node;

/// A schema that is used both in a merge patch and outside one has a definition for each.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Reference {
    target: String,
    is_patch: bool,
}

pub(super) struct Definition {
    json: String,
    /// Without descriptions, for when space is short.
    bare: String,
    /// Its type alone, for when the whole is too large.
    stub: String,
    references: Vec<Reference>,
}

impl<'a> Converter<'a> {
    pub(super) fn name_of(&mut self, target: &str) -> String {
        let reference = Reference {
            target: target.to_owned(),
            is_patch: self.is_patch,
        };
        self.references.push(reference.clone());
        if let Some(name) = self.names.get(&reference) {
            return name.clone();
        }
        let last = target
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
        self.names.insert(reference, name.clone());
        name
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

    fn definition(&mut self, reference: &Reference) -> Rc<Definition> {
        if let Some(known) = self.definitions.get(reference) {
            return known.clone();
        }
        self.begin();
        self.is_patch = reference.is_patch;
        let target = self
            .description
            .target(&reference.target)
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
            .insert(reference.clone(), definition.clone());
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
