//! The tools that one piece of code may call.

use toolwright::{Call, Tool};

#[derive(Clone, Default)]
pub(crate) struct Grants {
    /// Names, or starts of names and `*`.
    pub(crate) granted: Vec<String>,
    /// Those that its header asks for, if it has that line.
    pub(crate) asked: Option<Vec<String>>,
    /// Its own name, which only that name grants.
    pub(crate) own: String,
}

fn fits(pattern: &str, name: &str) -> bool {
    pattern
        .strip_suffix('*')
        .map_or(pattern == name, |start| name.starts_with(start))
}

impl Grants {
    pub(crate) fn allow(&self, name: &str) -> bool {
        let is_granted = self
            .granted
            .iter()
            .any(|pattern| pattern == name || (name != self.own && fits(pattern, name)));
        is_granted
            && self
                .asked
                .as_ref()
                .is_none_or(|asked| asked.iter().any(|asked| asked == name))
    }

    pub(crate) fn is_empty(&self) -> bool {
        match &self.asked {
            Some(asked) => !asked.iter().any(|name| self.allow(name)),
            None => self.granted.is_empty(),
        }
    }

    /// Those of them that the call's caller may use.
    pub(crate) fn tools<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = &'a Tool> {
        call.tools().filter(|tool| self.allow(tool.spec().name()))
    }
}
