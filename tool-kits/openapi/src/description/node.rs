//! A description's JSON or YAML, in the order that it was written, and in a fraction of a `Value`'s memory.

use std::fmt::{self, Write};

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

const MOST_DEPTH: usize = 128;
const MOST_YAML_NODES: usize = 10_000_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Node {
    #[default]
    Null,
    Bool(bool),
    Number(Box<str>),
    Text(Box<str>),
    List(Vec<Node>),
    Object(Vec<(Box<str>, Node)>),
}

impl Node {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('{') {
            return serde_json::from_str(text)
                .map_err(|cause| format!("it cannot be read as JSON: {cause}"));
        }
        let budget = serde_saphyr::budget! {
            max_depth: MOST_DEPTH, max_nodes: MOST_YAML_NODES, max_events: 2 * MOST_YAML_NODES,
            max_total_scalar_bytes: super::MOST_BYTES, enforce_alias_anchor_ratio: false,
        };
        // `no` is a country's code, and `on` is a parameter's name.
        let options = serde_saphyr::options! {
            strict_booleans: true, with_snippet: false, budget: budget,
            duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins, leading_zero_numbers_as_strings: true,
            non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::PassThrough,
        };
        serde_saphyr::from_str_with_options(text, options)
            .map_err(|cause| format!("it cannot be read as YAML: {cause}"))
    }

    pub(crate) fn object() -> Self {
        Self::Object(Vec::new())
    }

    /// It is null if it is absent.
    pub(crate) fn get(&self, key: &str) -> &Self {
        self.members()
            .find(|(name, _)| *name == key)
            .map_or(const { &Self::Null }, |(_, value)| value)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        *self.get(key) != Self::Null
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        match self.get(key) {
            Self::Bool(flag) => Some(*flag),
            other => other.as_text()?.parse().ok(),
        }
    }

    pub(crate) fn is(&self, key: &str) -> bool {
        self.flag(key) == Some(true)
    }

    /// YAML reads an id or a version as a number.
    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Number(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)
            .as_text()
            .filter(|text| !text.trim().is_empty())
    }

    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Self::as_text)
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = (&str, &Self)> {
        let members = match self {
            Self::Object(members) => &members[..],
            _ => &[],
        };
        members.iter().map(|(name, value)| (&**name, value))
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Self>) {
        let Self::Object(members) = self else { return };
        match members.iter_mut().find(|(name, _)| &**name == key) {
            Some((_, held)) => *held = value.into(),
            None => members.push((key.into(), value.into())),
        }
    }

    /// About how many of these bytes its JSON would leave. It reads no further than they reach.
    pub(crate) fn room_left(&self, bytes: usize) -> Option<usize> {
        let bytes = bytes.checked_sub(4)?;
        match self {
            Self::Null | Self::Bool(_) => Some(bytes),
            Self::Number(text) | Self::Text(text) => bytes.checked_sub(text.len()),
            Self::List(items) => items
                .iter()
                .try_fold(bytes, |left, item| item.room_left(left)),
            Self::Object(members) => members.iter().try_fold(bytes, |left, (name, value)| {
                value.room_left(left.checked_sub(name.len())?)
            }),
        }
    }

    pub(crate) fn remove(&mut self, key: &str) {
        if let Self::Object(members) = self {
            members.retain(|(name, _)| &**name != key);
        }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Self>) -> Self {
        self.set(key, value);
        self
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Node {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl<T: Into<Node>> FromIterator<T> for Node {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// Compact JSON.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Number(digits) => f.write_str(digits),
            Self::Text(text) => write!(f, "{}", Value::from(&**text)),
            Self::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if index > 0 { "," } else { "" })?;
                }
                f.write_char(']')
            }
            Self::Object(members) => {
                f.write_char('{')?;
                for (index, (name, value)) in members.iter().enumerate() {
                    write!(
                        f,
                        "{}{}:{value}",
                        if index > 0 { "," } else { "" },
                        Value::from(&**name)
                    )?;
                }
                f.write_char('}')
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNode)
    }
}

struct AnyNode;

impl<'de> Visitor<'de> for AnyNode {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Node, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        Ok(Node::Number(number.to_string().into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        Ok(Node::Number(number.to_string().into()))
    }

    fn visit_i128<E>(self, number: i128) -> Result<Node, E> {
        Ok(Node::Number(number.to_string().into()))
    }

    fn visit_u128<E>(self, number: u128) -> Result<Node, E> {
        Ok(Node::Number(number.to_string().into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Node, E> {
        Ok(serde_json::Number::from_f64(number)
            .map_or(Node::Null, |number| Node::Number(number.to_string().into())))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Node::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut members: Vec<(Box<str>, Node)> = Vec::new();
        while let Some(member) = map.next_entry()? {
            members.push(member);
        }
        members.shrink_to_fit();
        Ok(match &members[..] {
            // This is how numbers come when any crate in the build has switched on `arbitrary_precision`.
            [(name, Node::Text(digits))] if &**name == "$serde_json::private::Number" => {
                Node::Number(digits.clone())
            }
            _ => Node::Object(members),
        })
    }
}
