//! The kinds of value in the file. Their errors never quote what was written, which may be a secret.

use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::Value;

/// Text, or `{ env = "NAME" }`.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Setting {
    Text(String),
    Variable(String),
}

impl Setting {
    pub(super) fn value(&self) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Variable(name) => {
                let value = std::env::var(name)
                    .ok()
                    .filter(|value| !value.trim().is_empty());
                value.ok_or_else(|| {
                    format!("the variable {name} is not set; set it, or remove this line")
                })
            }
        }
    }
}

impl AsRef<Self> for Setting {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl TryFrom<Value> for Setting {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match (only(&value, "env"), value.as_str()) {
            (Some(name), _) => Ok(Self::Variable(name.to_owned())),
            (_, Some(text)) if text.contains("${") => {
                Err(r#"`${..}` is not expanded; write { env = "NAME" } for the whole value"#)
            }
            (_, Some(text)) => Ok(Self::Text(text.to_owned())),
            _ => Err(r#"expected text in quotes, or { env = "NAME" }"#),
        }
    }
}

/// The text of a table that has just this key.
pub(super) fn only<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value
        .as_object()
        .filter(|table| table.len() == 1)?
        .get(key)?
        .as_str()
}

/// `{ env = "NAME" }` alone.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Secret(Setting);

impl AsRef<Setting> for Secret {
    fn as_ref(&self) -> &Setting {
        &self.0
    }
}

impl TryFrom<Value> for Secret {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let name = only(&value, "env")
            .ok_or(r#"a secret comes from the environment; write { env = "NAME" }"#)?;
        Ok(Self(Setting::Variable(name.to_owned())))
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum StoreChoice {
    Off,
    Usual,
    At(Setting),
}

impl TryFrom<Value> for StoreChoice {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::Bool(is_on) => Ok(if is_on { Self::Usual } else { Self::Off }),
            location => location.try_into().map(Self::At),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Time(pub(crate) Duration);

impl TryFrom<Value> for Time {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let time = value
            .as_str()
            .and_then(|text| humantime::parse_duration(text).ok());
        time.map(Self)
            .ok_or(r#"expected a time with its unit, such as "30s" or "5m""#)
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Rate(pub(super) usize, pub(super) Duration);

impl TryFrom<Value> for Rate {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let read = |(runs, period): (&str, &str)| {
            let period = humantime::parse_duration(period)
                .or_else(|_| humantime::parse_duration(&format!("1{}", period.trim())));
            Some(Self(runs.trim().parse().ok()?, period.ok()?))
        };
        value
            .as_str()
            .and_then(|text| text.split_once('/'))
            .and_then(read)
            .ok_or(r#"expected a rate, such as "60/minute" or "5/10s""#)
    }
}

/// In bytes. One below `LEAST` is surely a size whose unit was left out.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Size<const LEAST: u64 = { 64 << 10 }>(pub(crate) u64);

pub(crate) type SmallSize = Size<1000>;

impl<const LEAST: u64> TryFrom<Value> for Size<LEAST> {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let example = if LEAST < 64 << 10 {
            "64 KiB"
        } else {
            "512 MiB"
        };
        let in_words = || Some(value.as_str()?.parse::<ByteSize>().ok()?.as_u64());
        match value.as_u64().or_else(in_words) {
            Some(bytes) if bytes >= LEAST => Ok(Self(bytes)),
            Some(_) => Err(format!(
                "this is too small; write a size with its unit, as in {example:?}"
            )),
            None => Err(format!(
                "expected a size with its unit, such as {example:?}"
            )),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Delimiter(pub(super) char);

impl TryFrom<Value> for Delimiter {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value.as_str().map(str::as_bytes) {
            Some(&[only]) => Ok(Self(only.into())),
            // In TOML's single quotes, a backslash is no escape.
            Some(br"\t") => Ok(Self('\t')),
            _ => Err(r#"expected one ASCII character, such as ";" or "\t""#),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Header {
    IsPresent(bool),
    Line(u64),
}

impl TryFrom<Value> for Header {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let line = value.as_u64().filter(|&line| line > 0).map(Self::Line);
        line.or(value.as_bool().map(Self::IsPresent))
            .ok_or("expected true, false, or the line of the column names, counted from 1")
    }
}

/// What a cell says where it has no value.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Mark(pub(super) String);

impl TryFrom<Value> for Mark {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text.trim().to_owned())),
            Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(r#"expected a cell's text, such as "unknown" or "-999""#),
        }
    }
}
