//! A JSON tree that keeps what `serde_json::Value` loses: the order of members, repeated keys and
//! the spelling of numbers. It behaves the same whichever features of serde_json are switched on.

pub(crate) mod de;
mod null;
mod number;
mod object;
pub(crate) mod parse;
mod string;

use std::fmt::{self, Write};

use serde::ser::{Serialize, Serializer};
use serde_json::Value;

pub(crate) use null::option_content;
pub(crate) use number::Number;
pub(crate) use object::Object;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Json>),
    Object(Object),
    /// Stands where a fault has been reported, so that later stages do not report it again.
    Faulty,
}

impl Json {
    /// Goes through text, which keeps 128-bit integers and the short spelling of an `f32`.
    pub(crate) fn of<T: Serialize + ?Sized>(value: &T) -> Option<Self> {
        let text = serde_json::to_string(value).ok()?;
        parse::document(&text, crate::Limits::DEEPEST)
            .ok()
            .map(|parsed| parsed.value)
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_number(&self) -> Option<&Number> {
        match self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn as_object(&self) -> Option<&Object> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The items of an array, and none for any other value.
    pub(crate) fn items(&self) -> &[Json] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key)
    }

    /// Whether `test` holds for this value or any inside it.
    pub(crate) fn any(&self, test: &mut impl FnMut(&Json) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(items) => items.iter().any(|item| item.any(test)),
                Self::Object(object) => object.iter().any(|(_, value)| value.any(test)),
                _ => false,
            }
    }

    /// About the length of its text.
    pub(crate) fn weight(&self) -> usize {
        let mut weight = 0;
        self.any(&mut |part| {
            let keys = part
                .as_object()
                .map_or(0, |object| object.iter().map(|(key, _)| key.len()).sum());
            weight += 4 + keys + part.as_str().map_or(0, str::len);
            false
        });
        weight
    }

    pub(crate) fn sort_keys(&mut self) {
        match self {
            Self::Array(items) => items.iter_mut().for_each(Self::sort_keys),
            Self::Object(object) => {
                object.sort_by(|(a, _), (b, _)| a.cmp(b));
                object.iter_mut().for_each(|(_, value)| value.sort_keys());
            }
            _ => {}
        }
    }

    /// Text that is the same for two values exactly when JSON Schema calls them equal.
    pub(crate) fn fingerprint(&self) -> String {
        let mut text = String::new();
        // Writing to a `String` cannot fail.
        let _ = self.write_fingerprint(&mut text);
        text
    }

    fn write_fingerprint(&self, out: &mut String) -> fmt::Result {
        match self {
            Self::Null => out.write_char('n'),
            Self::Faulty => out.write_char('?'),
            Self::Bool(value) => out.write_char(if *value { 't' } else { 'f' }),
            Self::Number(number) => write!(out, "#{};", number.exact()),
            Self::String(text) => write!(out, "{}\"{text}", text.len()),
            Self::Array(items) => {
                out.push('[');
                items
                    .iter()
                    .try_for_each(|item| item.write_fingerprint(out))?;
                out.write_char(']')
            }
            Self::Object(object) => {
                let mut members: Vec<_> = object.iter().collect();
                members.sort_by_key(|(key, _)| key);
                out.push('{');
                for (key, value) in members {
                    write!(out, "{}\"{key}", key.len())?;
                    value.write_fingerprint(out)?;
                }
                out.write_char('}')
            }
        }
    }

    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Null | Self::Faulty => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Number(number) => number.as_str().parse().map_or(Value::Null, Value::Number),
            Self::String(text) => Value::String(text.clone()),
            Self::Array(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(object) => object
                .iter()
                .map(|(key, value)| (key, value.to_value()))
                .collect(),
        }
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(value),
            Value::Number(number) => {
                Number::parse(&number.to_string()).map_or(Self::Null, Self::Number)
            }
            Value::String(text) => Self::String(text),
            Value::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Value::Object(map) => Self::Object(
                map.into_iter()
                    .map(|(key, value)| (key, value.into()))
                    .collect(),
            ),
        }
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        Self::Object(object)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null | Self::Faulty => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(object) => {
                serializer.collect_map(object.iter().map(|(key, value)| (key, value)))
            }
        }
    }
}

/// Compact JSON, with every number spelt as it came.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::to_string(text).map_err(|_| fmt::Error);
        let comma = |index: usize| if index == 0 { "" } else { "," };
        match self {
            Self::Null | Self::Faulty => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(number) => f.write_str(number.as_str()),
            Self::String(text) => f.write_str(&quoted(text)?),
            Self::Array(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_char(']')
            }
            Self::Object(object) => {
                f.write_char('{')?;
                for (index, (key, value)) in object.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), quoted(key)?)?;
                }
                f.write_char('}')
            }
        }
    }
}
