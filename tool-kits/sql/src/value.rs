use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Serialize, Serializer};

/// A parameter of a statement, or a cell of its result.
///
/// It serialises as plain JSON. A number that JSON's readers would change, such as a long decimal or
/// NaN, becomes its text, and bytes become Base64.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `NULL`.
    Null,
    /// A boolean. SQLite gives one only from a column that is declared so.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A binary floating-point number.
    Float(f64),
    /// An exact number, in its digits, such as `19.90`.
    Decimal(String),
    /// Text. A date is `2024-05-17`, and a timestamp `2024-05-17 09:30:00`, with `Z` if it has a zone.
    Text(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// PostgreSQL's JSON, as its text.
    Json(String),
    /// One of PostgreSQL's arrays.
    List(Vec<Value>),
}

impl Value {
    /// The text, if it is that.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// The whole number, if it is one.
    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Self::Integer(number) => Some(*number),
            Self::Decimal(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// The nearest float, if it is any kind of number.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            Self::Decimal(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// As it serialises.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Decimal(text) | Self::Text(text) | Self::Json(text) => text.len(),
                Self::Bytes(bytes) => bytes.len(),
                Self::List(items) => items.iter().map(Self::weight).sum(),
                _ => 0,
            }
    }
}

/// The float that prints as these digits again, but for zeros at the end.
pub(crate) fn exact_float(digits: &str) -> Option<f64> {
    let significant = |text: &str| {
        text.split(['e', 'E'])
            .next()
            .unwrap_or_default()
            .replace(['-', '.'], "")
            .trim_matches('0')
            .to_owned()
    };
    let float = digits
        .parse::<f64>()
        .ok()
        .filter(|float| float.is_finite())?;
    (significant(digits) == significant(&format!("{float:e}"))).then_some(float)
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Integer(number) => serializer.serialize_i64(*number),
            Self::Float(number) if number.is_finite() => serializer.serialize_f64(*number),
            Self::Float(number) => serializer.collect_str(number),
            Self::Decimal(digits) => match (
                digits.parse(),
                exact_float(digits).filter(|_| digits.contains('.')),
            ) {
                (Ok(whole), _) => serializer.serialize_i64(whole),
                (_, Some(float)) => serializer.serialize_f64(float),
                _ => serializer.serialize_str(digits),
            },
            Self::Text(text) => serializer.serialize_str(text),
            Self::Bytes(bytes) => serializer.serialize_str(&BASE64_STANDARD.encode(bytes)),
            Self::Json(text) => match serde_json::from_str::<serde_json::Value>(text) {
                Ok(value) if !has_long_number(text) => value.serialize(serializer),
                _ => serializer.serialize_str(text),
            },
            Self::List(items) => items.serialize(serializer),
        }
    }
}

fn has_long_number(json: &str) -> bool {
    let is_kept = |number: &str| {
        number.len() < 16 || number.parse::<i64>().is_ok() || exact_float(number).is_some()
    };
    !json
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .all(is_kept)
}

macro_rules! conversions {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Bool, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Float, &str => Text, String => Text, Vec<u8> => Bytes);

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
