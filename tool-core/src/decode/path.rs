use std::fmt;

use crate::json::Json;
use crate::words::clip;

/// Where a value lies in the arguments. It lives on the stack, and is only spelt out for a finding.
#[derive(Clone, Copy)]
pub(super) struct Path<'a> {
    step: Step<'a>,
    /// How many lists and objects are around the value.
    pub(super) depth: usize,
    secret: bool,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Root { secrets: &'a [String] },
    Member(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub(super) fn root(secrets: &'a [String]) -> Self {
        Self {
            step: Step::Root { secrets },
            depth: 0,
            secret: false,
        }
    }

    pub(super) fn member(&'a self, key: &'a str) -> Self {
        let secret = match self.step {
            Step::Root { secrets } => secrets.iter().any(|name| name == key),
            _ => self.secret,
        };
        Self {
            step: Step::Member(self, key),
            depth: self.depth + 1,
            secret,
        }
    }

    pub(super) fn item(&'a self, index: usize) -> Self {
        Self {
            step: Step::Item(self, index),
            depth: self.depth + 1,
            secret: self.secret,
        }
    }

    pub(super) fn is_item(&self) -> bool {
        matches!(self.step, Step::Item(..))
    }

    /// Whether the value here is a secret, or may hold one.
    pub(super) fn is_secret(&self) -> bool {
        self.secret || matches!(self.step, Step::Root { secrets: [_, ..] })
    }

    /// Whether the value here is a secret, or a part of one.
    pub(super) fn is_within_secret(&self) -> bool {
        self.secret
    }

    /// The value here, in few words and without giving away a secret.
    pub(super) fn show(&self, value: &Json) -> String {
        match value {
            Json::Array(items) if items.len() == 1 => "a list of 1 item".to_owned(),
            Json::Array(items) => format!("a list of {} items", items.len()),
            Json::Object(_) => "an object".to_owned(),
            Json::String(_) | Json::Number(_) | Json::Bool(_) if self.is_secret() => {
                "a secret value".to_owned()
            }
            Json::String(text) => Json::from(&*clip(text)).to_string(),
            _ => clip(&value.to_string()).into_owned(),
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            Step::Root { .. } => Ok(()),
            Step::Item(parent, index) => write!(f, "{parent}[{index}]"),
            // The keys of a secret map are part of the secret.
            Step::Member(parent, _) if parent.secret => write!(f, "{parent}.*"),
            Step::Member(parent, key)
                if key.is_empty()
                    || key.contains(|c: char| c.is_control() || ".[`".contains(c)) =>
            {
                write!(f, "{parent}[{}]", Json::from(&*clip(key)))
            }
            Step::Member(parent, key) if parent.depth == 0 => f.write_str(&clip(key)),
            Step::Member(parent, key) => write!(f, "{parent}.{}", clip(key)),
        }
    }
}
