//! Text that knows which of its parts the template's author wrote. Only those can become SQL.

use std::fmt::Write;
use std::ops::{Deref, Range};
use std::sync::Arc;

use super::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// The template's own text, or one of a parameter's allowed values.
    Own,
    /// A number or a boolean, written out.
    Scalar,
    Data,
    /// Own text and data, which a filter has made one. It can be a string, and is surely not meant as a bare value.
    Blended,
    /// Data whose quotes `SanitizeSql` has doubled.
    Escaped,
}

#[derive(Clone, Debug)]
pub(crate) struct Text {
    text: Arc<str>,
    parts: Parts,
}

#[derive(Clone, Debug)]
enum Parts {
    Whole(Origin),
    /// Those that are not the template's own. One may be empty, and still stands for a value.
    Mixed(Arc<[(Range<usize>, Origin)]>),
}

/// Joins texts and values, and keeps their origins.
#[derive(Default)]
pub(crate) struct Joiner {
    text: String,
    foreign: Vec<(Range<usize>, Origin)>,
}

impl Text {
    pub(crate) fn new(text: impl Into<Arc<str>>, origin: Origin) -> Self {
        Self {
            text: text.into(),
            parts: Parts::Whole(origin),
        }
    }

    /// The least trusted of its parts' origins.
    pub(crate) fn origin(&self) -> Origin {
        match &self.parts {
            Parts::Whole(origin) => *origin,
            Parts::Mixed(foreign) => foreign
                .iter()
                .map(|(_, origin)| *origin)
                .fold(Origin::Data, Origin::max),
        }
    }

    /// That of a text which is made from this one, with no regard to its parts.
    pub(crate) fn derived_origin(&self) -> Origin {
        self.origin().max(if self.is_mixed() {
            Origin::Blended
        } else {
            Origin::Own
        })
    }

    pub(crate) fn with_origin(self, origin: Origin) -> Self {
        Self {
            parts: Parts::Whole(origin),
            ..self
        }
    }

    pub(crate) fn is_mixed(&self) -> bool {
        matches!(self.parts, Parts::Mixed(_))
    }

    pub(crate) fn weight(&self) -> usize {
        self.len()
            + if let Parts::Mixed(foreign) = &self.parts {
                size_of_val(&**foreign)
            } else {
                0
            }
    }

    pub(crate) fn parts(&self) -> Vec<(&str, Origin)> {
        let Parts::Mixed(foreign) = &self.parts else {
            return vec![(&self.text, self.origin())];
        };
        let mut parts = Vec::new();
        let mut end = 0;
        for (range, origin) in foreign.iter() {
            parts.extend([
                (&self[end..range.start], Origin::Own),
                (&self[range.clone()], *origin),
            ]);
            end = range.end;
        }
        parts.push((&self[end..], Origin::Own));
        parts.retain(|(text, origin)| !text.is_empty() || *origin != Origin::Own);
        parts
    }

    /// What it was before `SanitizeSql`.
    pub(crate) fn unescaped(&self) -> String {
        self.parts()
            .into_iter()
            .map(|(text, origin)| {
                if origin == Origin::Escaped {
                    text.replace("''", "'")
                } else {
                    text.to_owned()
                }
            })
            .collect()
    }

    pub(crate) fn slice(&self, kept: Range<usize>) -> Self {
        let Parts::Mixed(foreign) = &self.parts else {
            return Self::new(&self[kept], self.origin());
        };
        let place = |offset: usize| offset.clamp(kept.start, kept.end) - kept.start;
        let touches = |(range, _): &&(Range<usize>, Origin)| {
            range.start < kept.end && kept.start < range.end
                || range.is_empty() && (kept.start..=kept.end).contains(&range.start)
        };
        let foreign = foreign
            .iter()
            .filter(touches)
            .map(|(range, origin)| (place(range.start)..place(range.end), *origin));
        Self {
            parts: Parts::Mixed(foreign.collect()),
            text: self[kept].into(),
        }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Joiner {
    pub(crate) fn push_own(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub(crate) fn push(&mut self, value: &Value) {
        let start = self.text.len();
        let _ = write!(self.text, "{value}");
        let whole = start..self.text.len();
        match value {
            Value::Text(Text {
                parts: Parts::Whole(Origin::Own),
                ..
            })
            | Value::Null => {}
            Value::Text(Text {
                parts: Parts::Mixed(foreign),
                ..
            }) => {
                self.foreign.extend(
                    foreign
                        .iter()
                        .map(|(range, origin)| (start + range.start..start + range.end, *origin)),
                );
            }
            Value::Text(text) => self.foreign.push((whole, text.origin())),
            Value::Integer(_) | Value::Decimal(_) | Value::Bool(_) => {
                self.foreign.push((whole, Origin::Scalar))
            }
            _ => self.foreign.push((whole, Origin::Data)),
        }
    }

    pub(crate) fn finish(self) -> Value {
        let parts = match &self.foreign[..] {
            [] => Parts::Whole(Origin::Own),
            [(range, origin)] if range.len() == self.text.len() => Parts::Whole(*origin),
            _ => Parts::Mixed(self.foreign.into()),
        };
        Value::Text(Text {
            text: self.text.into(),
            parts,
        })
    }
}
