//! The values of a template. A list or a dictionary knows its size and depth, so that limits cost nothing to check.

mod compare;
mod convert;
pub(crate) mod dates;
mod text;

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::civil::{DateTime, Time};
use rust_decimal::Decimal;

pub(crate) use compare::Comparison;
pub(crate) use convert::parse_number;
pub(crate) use text::{Joiner, Origin, Text};

pub(crate) type Entries = IndexMap<Arc<str>, Value, foldhash::fast::RandomState>;

#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Integer(i64),
    Decimal(Decimal),
    Text(Text),
    Date(DateTime),
    List(Arc<Measured<Vec<Value>>>),
    Map(Arc<Measured<Entries>>),
    /// A row of the database, whose columns are found in any letter case.
    Row(Arc<Measured<Entries>>),
    /// What `AgentToolResult` gave the nth time.
    Result(usize),
    Empty,
    Blank,
}

#[derive(Debug)]
pub(crate) struct Measured<T> {
    items: T,
    weight: usize,
    depth: usize,
}

impl<T> Deref for Measured<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.items
    }
}

fn measure<'a>(values: impl Iterator<Item = &'a Value>) -> (usize, usize) {
    values.fold((0, 1), |(weight, depth), value| {
        (
            value.weight().saturating_add(weight),
            depth.max(value.depth() + 1),
        )
    })
}

fn measured(items: Entries) -> Arc<Measured<Entries>> {
    let (weight, depth) = measure(items.values());
    Arc::new(Measured {
        weight: items
            .keys()
            .fold(weight, |weight, key| weight.saturating_add(key.len() + 32)),
        depth,
        items,
    })
}

impl Value {
    pub(crate) fn text(text: impl Into<Arc<str>>) -> Self {
        Self::Text(Text::new(text, Origin::Data))
    }

    pub(crate) fn own(text: &str) -> Self {
        Self::Text(Text::new(text, Origin::Own))
    }

    pub(crate) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let (weight, depth) = measure(items.iter());
        Self::List(Arc::new(Measured {
            items,
            weight,
            depth,
        }))
    }

    pub(crate) fn map<K: Into<Arc<str>>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Map(measured(
            entries
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect(),
        ))
    }

    pub(crate) fn row(entries: impl IntoIterator<Item = (Arc<str>, Self)>) -> Self {
        Self::Row(measured(entries.into_iter().collect()))
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Integer(count as i64)
    }

    /// About its bytes, with what it shares counted each time.
    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>().saturating_add(match self {
            Self::Text(text) => text.weight(),
            Self::List(list) => list.weight,
            Self::Map(map) | Self::Row(map) => map.weight,
            _ => 0,
        })
    }

    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth,
            Self::Map(map) | Self::Row(map) => map.depth,
            _ => 0,
        }
    }

    pub(crate) fn is_true(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.is_null() || self.size() == Some(0)
    }

    pub(crate) fn is_blank(&self) -> bool {
        !self.is_true()
            || self.is_empty()
            || matches!(self, Self::Text(text) if text.trim().is_empty())
    }

    pub(crate) fn size(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.chars().count()),
            Self::List(list) => Some(list.len()),
            _ => self.entries().map(Entries::len),
        }
    }

    pub(crate) fn entries(&self) -> Option<&Entries> {
        if let Self::Map(map) | Self::Row(map) = self {
            Some(map)
        } else {
            None
        }
    }

    /// One value stands for a list of one, and null or no text for none.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(list) => list,
            Self::Text(text) if text.is_empty() => &[],
            Self::Null => &[],
            value => std::slice::from_ref(value),
        }
    }

    pub(crate) fn as_text(&self) -> Cow<'_, str> {
        if let Self::Text(text) = self {
            Cow::Borrowed(text)
        } else {
            self.to_string().into()
        }
    }

    pub(crate) fn member(&self, name: &str) -> Cow<'_, Self> {
        let found = match (self, name) {
            (Self::Map(map), _) => map.get(name),
            (Self::Row(row), _) => row.get(name).or_else(|| {
                row.iter()
                    .find(|(key, _)| key.eq_ignore_ascii_case(name))
                    .map(|(_, value)| value)
            }),
            // A loop over a dictionary gives pairs.
            (Self::List(list), "first" | "Key") => list.first(),
            (Self::List(list), "last" | "Value") => list.last(),
            _ => None,
        };
        found.map_or_else(
            || {
                Cow::Owned(if name == "size" {
                    self.size().map_or(Self::Null, Self::count)
                } else {
                    Self::Null
                })
            },
            Cow::Borrowed,
        )
    }

    /// A negative index counts from the end.
    pub(crate) fn index(&self, key: &Self) -> Cow<'_, Self> {
        match (self, key.as_integer()) {
            (Self::List(list), Some(index)) => {
                let index = if index < 0 {
                    index + list.len() as i64
                } else {
                    index
                };
                usize::try_from(index)
                    .ok()
                    .and_then(|index| list.get(index))
                    .map_or_else(Cow::default, Cow::Borrowed)
            }
            _ => self.member(&key.as_text()),
        }
    }

    /// Along a path such as `Campus.Name`.
    pub(crate) fn property(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |value, name| {
            value.member(name.trim()).into_owned()
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null | Self::Empty | Self::Blank | Self::Result(_) => Ok(()),
            Self::Bool(flag) => flag.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Decimal(number) => number.fmt(f),
            Self::Text(text) => f.write_str(text),
            Self::Date(time) if time.time() == Time::midnight() => time.date().fmt(f),
            Self::Date(time) => write!(f, "{} {}", time.date(), time.time()),
            Self::List(list) => list.iter().try_for_each(|item| item.fmt(f)),
            Self::Map(_) | Self::Row(_) => {
                f.write_str(&serde_json::to_string(self).unwrap_or_default())
            }
        }
    }
}
