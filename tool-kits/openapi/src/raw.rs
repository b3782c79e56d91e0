//! The JSON of arguments and replies, read a level at a time, so that it keeps its digits and its order.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use toolwright::Secrets;

pub(crate) enum Raw<'a> {
    Null,
    /// A string's text, or the spelling of a number or a boolean.
    Scalar(String),
    List(Vec<&'a str>),
    Object(Vec<(String, &'a str)>),
}

struct Members<'a>(Vec<(String, &'a str)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder;
        impl<'de> Visitor<'de> for InOrder {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members<'de>, A::Error> {
                let mut members = Vec::new();
                while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
                    members.push((name, value.get()));
                }
                Ok(Members(members))
            }
        }
        deserializer.deserialize_map(InOrder)
    }
}

impl<'a> Raw<'a> {
    /// The text must be JSON, without space around it.
    pub(crate) fn of(json: &'a str) -> Self {
        let read = match json.as_bytes().first() {
            Some(b'{') => serde_json::from_str(json).map(|Members(members)| Self::Object(members)),
            Some(b'[') => serde_json::from_str(json).map(|items: Vec<&RawValue>| {
                Self::List(items.into_iter().map(RawValue::get).collect())
            }),
            Some(b'"') => serde_json::from_str(json).map(Self::Scalar),
            Some(b'n') => Ok(Self::Null),
            _ => Ok(Self::Scalar(json.to_owned())),
        };
        read.unwrap_or_else(|_| Self::Scalar(json.to_owned()))
    }
}

/// A scalar's text, or else the JSON.
pub(crate) fn text_of(json: &str) -> String {
    match json.starts_with('"').then(|| Raw::of(json)) {
        Some(Raw::Scalar(text)) => text,
        _ => json.to_owned(),
    }
}

pub(crate) fn object<'a>(members: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let members: Vec<_> = members
        .into_iter()
        .map(|(name, json)| format!("{}:{json}", Value::from(name)))
        .collect();
    format!("{{{}}}", members.join(","))
}

/// Without the space between its tokens, and with its secrets masked, however they are escaped. The text must be JSON.
pub(crate) fn compact(json: &str, secrets: &Secrets) -> String {
    let mut kept = String::with_capacity(json.len());
    let mut rest = json;
    loop {
        let (between, from_quote) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        for piece in between
            .split_ascii_whitespace()
            .flat_map(|word| word.split_inclusive([',', ':', '[', ']', '}']))
        {
            let (number, mark) = piece.split_at(piece.trim_end_matches([',', ']', '}']).len());
            let is_secret = !secrets.is_empty()
                && number.starts_with(|first: char| first.is_ascii_digit())
                && secrets.mask(number) == "****";
            kept.extend([if is_secret { r#""****""# } else { number }, mark]);
        }
        let Some(Ok(string)) = serde_json::Deserializer::from_str(from_quote)
            .into_iter::<&RawValue>()
            .next()
        else {
            return kept;
        };
        let string = string.get();
        let text = (!secrets.is_empty()).then(|| text_of(string));
        match text.and_then(|text| Some(secrets.mask(&text)).filter(|masked| *masked != text)) {
            Some(masked) => kept += &Value::from(masked).to_string(),
            None => kept += string,
        }
        rest = &from_quote[string.len()..];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    #[test]
    fn compacting_changes_nothing_but_the_space_between_tokens() {
        let texts =
            prop::collection::vec(prop::sample::select(vec![" ", "\"", "\\", "\n", "é"]), 0..6)
                .prop_map(|pieces| pieces.concat());
        let held = test_support::runner(500).run(&prop::collection::vec(texts, 0..4), |texts| {
            let value = serde_json::json!({"all texts": texts});
            prop_assert_eq!(
                super::compact(&format!("{value:#}"), &toolwright::Secrets::new()),
                value.to_string()
            );
            Ok(())
        });
        held.unwrap();
    }
}
