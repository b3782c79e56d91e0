//! Values as numbers and dates, and to and from JSON and the database.

use std::fmt;

use jiff::civil::{DateTime, Time};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;
use toolwright_sql::Value as Cell;

use super::{Value, dates};

/// How serde_json hands over a number, when any crate in the build has asked it for arbitrary precision.
const NUMBER_TOKEN: &str = "$serde_json::private::Number";
pub(super) const LONGEST_SCALAR: usize = 80;

pub(crate) fn parse_number(text: &str) -> Option<Value> {
    let text =
        Some(text.trim()).filter(|text| text.len() <= LONGEST_SCALAR && !text.contains('_'))?;
    text.parse()
        .map(Value::Integer)
        .or_else(|_| Decimal::from_str_exact(text).map(Value::Decimal))
        .ok()
}

/// Commas count only between groups of three digits, so `1,5` is not fifteen.
fn parse_written_number(text: &str) -> Option<Value> {
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST_SCALAR)?;
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let sign = &text[..text.len() - unsigned.len()];
    let digits = unsigned.strip_prefix(['$', '£', '€']).unwrap_or(unsigned);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_grouped = match whole.split_once(',') {
        Some((first, rest)) => {
            (1..=3).contains(&first.len()) && rest.split(',').all(|group| group.len() == 3)
        }
        None => true,
    };
    if !is_grouped || fraction.contains(',') {
        return None;
    }
    let plain = format!("{sign}{}", digits.replace(',', ""));
    parse_number(&plain).or_else(|| Decimal::from_scientific(&plain).ok().map(Value::Decimal))
}

/// A number that a decimal cannot hold stays its digits.
fn from_digits(digits: &str) -> Value {
    parse_number(digits)
        .or_else(|| Decimal::from_scientific(digits).ok().map(Value::Decimal))
        .unwrap_or_else(|| Value::text(digits))
}

impl Value {
    pub(crate) fn as_number(&self) -> Option<Self> {
        match self {
            Self::Integer(_) | Self::Decimal(_) => Some(self.clone()),
            Self::Text(text) => parse_number(text),
            _ => None,
        }
    }

    pub(crate) fn as_decimal(&self) -> Option<Decimal> {
        match self.as_number()? {
            Self::Integer(number) => Some(number.into()),
            Self::Decimal(number) => Some(number),
            _ => None,
        }
    }

    /// Without its fraction.
    pub(crate) fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self {
            Some(*number)
        } else {
            self.as_decimal()?.trunc().to_i64()
        }
    }

    pub(crate) fn as_date(&self) -> Option<DateTime> {
        match self {
            Self::Date(time) => Some(*time),
            Self::Text(text) => dates::parse_iso(text),
            _ => None,
        }
    }

    /// For filters and comparisons, which take American dates too. An argument or a column never does, since
    /// `5/6/2024` from a model could be either day.
    pub(crate) fn as_written_date(&self) -> Option<DateTime> {
        match self {
            Self::Text(text) => dates::parse_iso(text).or_else(|| dates::parse_american(text)),
            _ => self.as_date(),
        }
    }

    /// For filters, which take `1,234.50`, `$5` and `1e3` too.
    pub(crate) fn as_written_number(&self) -> Option<Self> {
        match self {
            Self::Text(text) => parse_number(text).or_else(|| parse_written_number(text)),
            _ => self.as_number(),
        }
    }

    pub(crate) fn as_flag(&self) -> Option<bool> {
        match &*self.as_text().trim().to_lowercase() {
            "true" | "t" | "yes" | "y" | "1" => Some(true),
            "false" | "f" | "no" | "n" | "0" => Some(false),
            _ => None,
        }
    }

    pub(crate) fn from_json(json: &serde_json::Value) -> Self {
        Self::deserialize(json).unwrap_or_default()
    }

    pub(crate) fn from_cell(cell: Cell) -> Self {
        match cell {
            Cell::Text(text) => Self::text(text),
            Cell::Integer(number) => Self::Integer(number),
            Cell::Decimal(digits) => from_digits(&digits),
            other => Self::from_json(&other.to_json()),
        }
    }

    pub(crate) fn to_cell(&self) -> Cell {
        match self {
            Self::Null | Self::Empty | Self::Blank => Cell::Null,
            Self::Bool(flag) => Cell::Bool(*flag),
            Self::Integer(number) => Cell::Integer(*number),
            Self::Decimal(number) => Cell::Decimal(number.to_string()),
            Self::Text(text) => Cell::Text(text.unescaped()),
            Self::List(_) => Cell::Text(serde_json::to_string(self).unwrap_or_default()),
            other => Cell::Text(other.to_string()),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null | Self::Empty | Self::Blank | Self::Result(_) => serializer.serialize_none(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Integer(number) => number.serialize(serializer),
            Self::Decimal(number) => RawValue::from_string(number.to_string())
                .map_err(Error::custom)?
                .serialize(serializer),
            Self::Text(text) => (**text).serialize(serializer),
            Self::Date(time) if time.time() == Time::midnight() => {
                time.date().to_string().serialize(serializer)
            }
            Self::Date(time) => time.to_string().serialize(serializer),
            Self::List(list) => serializer.collect_seq(list.iter()),
            Self::Map(map) | Self::Row(map) => {
                serializer.collect_map(map.iter().map(|(key, value)| (&**key, value)))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Integer(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or(Value::Decimal(number.into()), Value::Integer))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(from_digits(&format!("{number:?}")))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<Vec<_>, _>>()
            .map(Value::list)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<Vec<(String, Value)>, _>>()?;
        Ok(match &entries[..] {
            [(key, Value::Text(digits))] if key == NUMBER_TOKEN => from_digits(digits),
            _ => Value::map(entries),
        })
    }
}
