//! Reads JSON, and the near-JSON that models write wherever it has just one reading.
//! It never closes a bracket or a quote: text that was cut off is an error.

use super::{Json, Number, Object};
use crate::RepairKind;

pub(crate) struct Parsed {
    pub(crate) value: Json,
    /// Each way in which the text departed from JSON, once.
    pub(crate) departures: Vec<RepairKind>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum SyntaxError {
    CutOff,
    TooDeep,
    Unexpected {
        offset: usize,
        expected: &'static str,
    },
}

/// Reads a text that holds one value, nested `depth` levels at most.
pub(crate) fn document(text: &str, depth: usize) -> Result<Parsed, SyntaxError> {
    let (parsed, end) = leading(text, depth)?;
    match text[end..].trim_start() {
        "" => Ok(parsed),
        rest => Err(SyntaxError::Unexpected {
            offset: text.len() - rest.len(),
            expected: "nothing after the first value (send one object for each call)",
        }),
    }
}

/// Reads the value that `text` starts with, and says where it ends.
pub(crate) fn leading(text: &str, depth: usize) -> Result<(Parsed, usize), SyntaxError> {
    let mut parser = Parser {
        text,
        offset: 0,
        departures: Vec::new(),
    };
    let value = parser.value(depth)?;
    Ok((
        Parsed {
            value,
            departures: parser.departures,
        },
        parser.offset,
    ))
}

pub(super) struct Parser<'a> {
    text: &'a str,
    pub(super) offset: usize,
    pub(super) departures: Vec<RepairKind>,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<Json, SyntaxError> {
        match self.peek()? {
            b'{' | b'[' | b'(' if depth == 0 => Err(SyntaxError::TooDeep),
            b'{' => self.object(depth - 1),
            b'[' => self.array(b']', depth - 1),
            b'(' => self.tuple(depth - 1),
            quote @ (b'"' | b'\'') => self.string(quote).map(Json::String),
            _ => self.literal(),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Json, SyntaxError> {
        let mut object = Object::default();
        self.offset += 1;
        while self.more(b'}', object.is_empty())? {
            let key = self.key()?;
            if self.peek()? != b':' {
                return Err(self.unexpected("`:` after the key"));
            }
            self.offset += 1;
            object.push((key, self.value(depth)?));
        }
        Ok(Json::Object(object))
    }

    fn array(&mut self, close: u8, depth: usize) -> Result<Json, SyntaxError> {
        let mut items = Vec::new();
        self.offset += 1;
        while self.more(close, items.is_empty())? {
            items.push(self.value(depth)?);
        }
        Ok(Json::Array(items))
    }

    fn tuple(&mut self, depth: usize) -> Result<Json, SyntaxError> {
        let start = self.offset;
        let refusal = self.unexpected("a JSON value");
        let tuple = self.array(b')', depth)?;
        // To Python, `(5)` is a number and only `(5,)` a tuple.
        if tuple.items().len() == 1 && !self.text[start..self.offset - 1].trim_end().ends_with(',')
        {
            return Err(refusal);
        }
        self.depart(RepairKind::PythonLiteral);
        Ok(tuple)
    }

    /// Steps over the comma or the closing bracket, and says whether an element follows.
    fn more(&mut self, close: u8, first: bool) -> Result<bool, SyntaxError> {
        if !first && self.peek()? != close {
            if self.peek()? != b',' {
                return Err(self.unexpected(
                    "`,` or the closing bracket (a quote inside a string is written `\\\"`)",
                ));
            }
            self.offset += 1;
            if self.peek()? == close {
                self.depart(RepairKind::TrailingComma);
            }
        }
        let closed = self.peek()? == close;
        self.offset += usize::from(closed);
        Ok(!closed)
    }

    fn key(&mut self) -> Result<String, SyntaxError> {
        if let quote @ (b'"' | b'\'') = self.peek()? {
            return self.string(quote);
        }
        let word = self.word();
        if word.is_empty() {
            return Err(self.unexpected("a key in double quotes"));
        }
        self.offset += word.len();
        self.depart(RepairKind::UnquotedKey);
        Ok(word.to_owned())
    }

    fn literal(&mut self) -> Result<Json, SyntaxError> {
        let word = self.word();
        let value = match word {
            "null" | "None" => Json::Null,
            "true" | "True" => Json::Bool(true),
            "false" | "False" => Json::Bool(false),
            _ => match Number::parse(word) {
                Some(number) => Json::Number(number),
                None if self.offset > 0 && word == self.rest() => return Err(SyntaxError::CutOff),
                None => return Err(self.unexpected("a JSON value (text goes in double quotes)")),
            },
        };
        if word.starts_with(['N', 'T', 'F']) {
            self.depart(RepairKind::PythonLiteral);
        }
        self.offset += word.len();
        Ok(value)
    }

    fn word(&self) -> &'a str {
        let in_word =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'.');
        &self.rest()[..self.rest().bytes().take_while(in_word).count()]
    }

    /// Steps over white space to the next byte.
    fn peek(&mut self) -> Result<u8, SyntaxError> {
        loop {
            match self.text.as_bytes().get(self.offset) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.offset += 1,
                Some(&byte) => return Ok(byte),
                None => return Err(SyntaxError::CutOff),
            }
        }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub(super) fn depart(&mut self, kind: RepairKind) {
        if !self.departures.contains(&kind) {
            self.departures.push(kind);
        }
    }

    pub(super) fn unexpected(&self, expected: &'static str) -> SyntaxError {
        SyntaxError::Unexpected {
            offset: self.offset,
            expected,
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    pub(crate) fn seeded() -> ProptestConfig {
        ProptestConfig {
            cases: 1000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "(?s).{0,8}".prop_map(Value::from),
        ];
        leaves.prop_recursive(3, 24, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::btree_map(".{0,4}", inner, 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn json_reads_as_serde_json_reads_it(value in values()) {
            let parsed = document(&format!("{value:#}"), 8).unwrap();
            prop_assert_eq!(parsed.departures, []);
            prop_assert_eq!(parsed.value.to_string(), value.to_string());
        }

        #[test]
        fn every_cut_is_named_as_one(value in values()) {
            let text = format!("[{value}]");
            for (end, _) in text.char_indices() {
                prop_assert_eq!(document(&text[..end], 8).err(), Some(SyntaxError::CutOff));
            }
        }

        #[test]
        fn only_json_passes_without_a_departure(text in r#"[\[\]{}(),:"'\\ 0-2.ué\n-]{0,9}"#) {
            let clean = document(&text, 9).is_ok_and(|parsed| parsed.departures.is_empty());
            prop_assert_eq!(clean, serde_json::from_str::<Value>(&text).is_ok());
        }
    }
}
