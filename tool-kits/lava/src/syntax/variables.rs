//! A template's variables, and what it does with each.

use indexmap::IndexMap;

use super::Slot;
use crate::error::{Fault, Result};

/// Each is compared with every known name.
const MOST_CHECKED: usize = 10;

/// In the order of their slots.
#[derive(Default)]
pub(crate) struct Variables(IndexMap<String, Usage>);

#[derive(Default)]
struct Usage {
    first_read: Option<usize>,
    is_set: bool,
}

impl Variables {
    pub(super) fn read(&mut self, name: &str, offset: usize) -> Slot {
        self.slot(name, |usage| {
            usage.first_read = usage.first_read.or(Some(offset))
        })
    }

    pub(super) fn set(&mut self, name: &str) -> Slot {
        self.slot(name, |usage| usage.is_set = true)
    }

    fn slot(&mut self, name: &str, note: impl FnOnce(&mut Usage)) -> Slot {
        let entry = self.0.entry(name.to_owned());
        let slot = entry.index();
        note(entry.or_default());
        slot
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn is_read(&self, slot: Slot) -> bool {
        self.0[slot].first_read.is_some()
    }

    /// Liquid reads a name that nothing sets as null, so a slip for a known one would pass for "no data".
    pub(crate) fn check_slips(&self, given: &[&str]) -> Result<()> {
        let set = self
            .0
            .iter()
            .filter(|(_, usage)| usage.is_set)
            .map(|(name, _)| name.as_str());
        let known = given.iter().copied().chain(set);
        let unset = self
            .0
            .iter()
            .filter(|(name, usage)| !usage.is_set && !given.contains(&name.as_str()));
        let slip = unset.take(MOST_CHECKED).find_map(|(name, usage)| {
            let near = known.clone().find(|known| is_slip(name, known))?;
            Some(Fault::new(
                usage.first_read?,
                format!("there is no variable `{name:.80}`; did you mean `{near}`?"),
            ))
        });
        slip.map_or(Ok(()), Err)
    }
}

/// The same name in another letter case or, unless it is short, with a letter or two wrong.
fn is_slip(name: &str, known: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let most_edits = match name.len().min(known.len()) {
        ..4 | 81.. => 0,
        4..9 => 1,
        _ => 2,
    };
    let name = plain(name);
    let known = plain(known);
    name == known
        || most_edits > 0
            && name.len().abs_diff(known.len()) <= most_edits
            && strsim::osa_distance(&name, &known) <= most_edits
}
