use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use toolwright::Session;

use crate::{Error, clip};

/// A prompt, and the calls that a model should make for it. It can be read from TOML or JSON, with the keys `prompt` and `calls`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Case {
    pub(super) prompt: String,
    #[serde(default)]
    pub(super) calls: Vec<Expected>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expected {
    pub(super) tool: String,
    #[serde(default = "no_arguments", deserialize_with = "with_dates_as_text")]
    arguments: Value,
}

fn no_arguments() -> Value {
    Map::new().into()
}

/// TOML has dates of its own, and a model sends them as text.
fn with_dates_as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    fn respell(value: &mut Value) {
        if let Some(date) = value.get_mut("$__toml_private_datetime") {
            *value = date.take();
        } else if let Value::Object(members) = value {
            members.values_mut().for_each(respell);
        } else if let Value::Array(items) = value {
            items.iter_mut().for_each(respell);
        }
    }
    let mut value = Value::deserialize(deserializer)?;
    respell(&mut value);
    Ok(value)
}

impl Case {
    /// A prompt for which no call is expected yet.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self {
            prompt: prompt.into(),
            calls: Vec::new(),
        }
    }

    /// Expects a call of this tool, in any order with the others. Only the arguments that are named here are compared.
    pub fn expecting(mut self, tool: impl Into<String>, arguments: Value) -> Self {
        self.calls.push(Expected {
            tool: tool.into(),
            arguments,
        });
        self
    }

    /// A misspelt name would be scored as the model's mistake.
    pub(super) fn check(&self, session: &Session) -> Result<(), Error> {
        let wrong =
            |what: String| Error::setup(format!("the case {:?} {what}", clip(&self.prompt, 80)));
        if self.prompt.trim().is_empty() {
            return Err(wrong("has no prompt".to_owned()));
        }
        for Expected {
            tool: name,
            arguments,
        } in &self.calls
        {
            let tool = session.tools().find(|tool| tool.spec().name() == name);
            let tool = tool.ok_or_else(|| {
                wrong(format!(
                    "expects `{name}`, and the caller has no such tool; check its name"
                ))
            })?;
            let arguments = arguments.as_object().ok_or_else(|| {
                wrong(format!(
                    "gives `{name}` arguments that are not a table of names and values"
                ))
            })?;
            let schema = tool.spec().input_schema().to_value();
            let is_closed = match schema.get("additionalProperties") {
                Some(others) => others == false,
                None => {
                    schema.get("properties").is_some()
                        && ["patternProperties", "allOf", "anyOf", "oneOf", "if", "$ref"]
                            .iter()
                            .all(|keyword| schema.get(keyword).is_none())
                }
            };
            if let Some(unknown) = arguments
                .keys()
                .find(|key| is_closed && schema["properties"].get(key).is_none())
            {
                return Err(wrong(format!(
                    "expects the argument `{unknown}`, which `{name}` does not have; check its name"
                )));
            }
        }
        Ok(())
    }
}

impl Expected {
    pub(super) fn is_met_by(&self, tool: &str, arguments: &Value) -> bool {
        self.tool == tool && includes(arguments, &self.arguments)
    }
}

/// Objects may have more members than are expected, and `2.0` is `2`.
fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(members)) => members
            .iter()
            .all(|(key, value)| includes(&actual[key], value)),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual
                    .iter()
                    .zip(expected)
                    .all(|(actual, expected)| includes(actual, expected))
        }
        (Value::Number(actual), Value::Number(expected))
            if actual.is_f64() || expected.is_f64() =>
        {
            actual.as_f64() == expected.as_f64()
        }
        _ => actual == expected,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_toml_date_is_met_by_its_text() {
        let expected: Expected =
            toml::from_str("tool = 'book'\narguments = { days = [2026-03-01] }").unwrap();
        assert!(expected.is_met_by("book", &json!({"days": ["2026-03-01"]})));
        assert!(!expected.is_met_by("book", &json!({"days": ["2026-03-02"]})));
    }
}
