//! Gets an explicit null through to members whose type cannot be seen, such as an `Option<Option<T>>` in a tagged enum.
//!
//! serde buffers such a value, and then gives `None` for null. It would give `Some(None)` for a null inside a `Some`,
//! which a plain `Option` refuses. So each key that came as null is tried both ways.

use super::parameter::{Slots, Source};
use super::{Decoder, Target};
use crate::json::Json;
use crate::json::de::{Refusal, Tree, Wrapping};
use crate::schema::rules::{Rules, Types};

/// Only a type that takes anything, or passes over the key, takes a null inside this many `Some`s.
const TOO_DEEP: usize = 4;

/// The names of the members that may be left out, and may be null.
pub(super) fn nullable_names(rules: &Rules) -> Vec<String> {
    let members = rules.iter().flat_map(|rule| &rule.properties);
    let nullable = members
        .filter(|(_, member)| !member.required && rules[member.rule].admits.meets(Types::NULL));
    let mut names: Vec<_> = nullable.map(|(name, _)| name.clone()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

impl Decoder {
    /// Reads a walked value as the parameter at `index`.
    pub(super) fn fill_slot(
        &self,
        index: usize,
        value: &Json,
        slots: &mut dyn Slots,
    ) -> Result<usize, Box<Refusal>> {
        let own_name = match self.targets.get(index) {
            Some(Target::Member(name)) => name,
            _ => "",
        };
        let mut fill = |wrapping: Wrapping<'_>| {
            slots.fill(index, Source::Tree(own_name, Tree(value, wrapping)))
        };
        let came_as_null = |name: &str| match value {
            Json::Null => name == own_name,
            _ => value.any(&mut |part| part.get(name) == Some(&Json::Null)),
        };
        let mut wrapping = Vec::new();
        for name in self.nullable_names.iter().filter(|name| came_as_null(name)) {
            let mut is_read = |depth| {
                fill(&[(name, depth)])
                    .err()
                    .is_none_or(|refusal| !refusal.faults.is_empty())
            };
            if is_read(1) && !is_read(TOO_DEEP) {
                wrapping.push((name.as_str(), 1));
            }
        }
        fill(&wrapping)
    }
}
