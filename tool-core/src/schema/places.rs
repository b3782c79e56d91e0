//! Goes through a schema in normal form, knowing which part of the arguments each piece is about.

use std::fmt;

use crate::json::{Json, Object};
use crate::words::clip;

/// Such as `filters[].field`.
#[derive(Clone, Default)]
pub(crate) struct Place {
    path: String,
    depth: usize,
}

impl Place {
    pub(crate) fn member(&self, name: &str) -> Self {
        self.step(&format!(
            "{}{}",
            if self.is_root() { "" } else { "." },
            clip(name)
        ))
    }

    pub(crate) fn item(&self) -> Self {
        self.step("[]")
    }

    fn step(&self, step: &str) -> Self {
        Self {
            path: format!("{}{step}", self.path),
            depth: self.depth + 1,
        }
    }

    pub(crate) fn is_root(&self) -> bool {
        self.path.is_empty()
    }

    /// How many objects and lists it is inside.
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() {
            f.write_str("the root")
        } else {
            write!(f, "`{}`", self.path)
        }
    }
}

/// Visits the schema, and then those that are still inside it.
pub(crate) fn each_place(schema: &mut Object, visit: &mut impl FnMut(&mut Object, &Place)) {
    descend(schema, &Place::default(), visit);
}

fn descend(schema: &mut Object, place: &Place, visit: &mut impl FnMut(&mut Object, &Place)) {
    visit(schema, place);
    for (keyword, value) in schema.iter_mut() {
        let inside: Vec<(&mut Json, Place)> = match (keyword.as_str(), value) {
            ("properties", Json::Object(members)) => members
                .iter_mut()
                .map(|(name, member)| (member, place.member(name)))
                .collect(),
            ("$defs", Json::Object(types)) => types
                .iter_mut()
                .map(|(name, definition)| (definition, place.member(name)))
                .collect(),
            ("anyOf", Json::Array(forms)) => {
                forms.iter_mut().map(|form| (form, place.clone())).collect()
            }
            ("prefixItems", Json::Array(items)) => {
                items.iter_mut().map(|item| (item, place.item())).collect()
            }
            ("items", items) => vec![(items, place.item())],
            ("additionalProperties", values) => vec![(values, place.member("*"))],
            _ => continue,
        };
        for (part, place) in inside {
            if let Json::Object(part) = part {
                descend(part, &place, visit);
            }
        }
    }
}
