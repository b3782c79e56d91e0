//! Gets the object of arguments out of whatever a model put around it.

use super::findings::{Findings, refuse};
use super::path::Path;
use super::{Decoder, Reading};
use crate::json::parse::{self, SyntaxError};
use crate::json::{Json, Object};
use crate::schema::rules::{Others, Rules};
use crate::words::clip;
use crate::{Limits, RepairKind, Schema, ToolError};

const WRAPPER_KEYS: [&str; 7] = [
    "arguments",
    "args",
    "parameters",
    "params",
    "input",
    "kwargs",
    "properties",
];
/// Quotes and wrappers around each other. Each layer of quotes is parsed again.
const MOST_LAYERS: usize = 4;

/// The object that the text spells, however loosely, as JSON.
pub fn plain_json(text: &str) -> Option<String> {
    let decoder = Decoder::supplied(&Schema(Object::default().into())).ok()?;
    let limits = Limits::default();
    let reading = Reading {
        tool: "",
        text,
        respelt: false,
        strict: false,
        limits: &limits,
        pinned: &[],
        keep: false,
    };
    let arguments = decoder
        .open_envelope(&reading, &mut Findings::new(&limits))
        .ok()?;
    arguments
        .as_object()
        .is_some()
        .then(|| arguments.to_string())
}

impl Decoder {
    pub(super) fn open_envelope(
        &self,
        reading: &Reading<'_>,
        findings: &mut Findings,
    ) -> Result<Json, ToolError> {
        let size = reading.text.len();
        let most = reading.limits.argument_bytes();
        if size > most {
            let message = format!(
                "the arguments are {size} bytes, and the limit is {most}; send less in one call"
            );
            return Err(refuse(reading.tool, message));
        }
        let mut repairs = Vec::new();
        let mut value = self.parse(reading.text, reading, &mut repairs)?;
        for _ in 0..if reading.strict { 0 } else { MOST_LAYERS } {
            let (inner, kind) = match &mut value {
                Json::String(text) if holds_arguments(text) => {
                    (self.parse(text, reading, &mut repairs)?, RepairKind::Quoted)
                }
                Json::Object(object) => match self.unwrap(object, reading.tool) {
                    Some(inner) => (inner, RepairKind::Wrapper),
                    None => break,
                },
                _ => break,
            };
            value = inner;
            repairs.push(kind);
        }
        if let (true, Some(kind)) = (reading.strict, repairs.first()) {
            return Err(refuse(
                reading.tool,
                format!("the arguments must be plain JSON, and they have {kind}"),
            ));
        }
        repairs
            .into_iter()
            .for_each(|kind| findings.repair(&Path::root(&[]), kind));
        Ok(value)
    }

    fn parse(
        &self,
        text: &str,
        reading: &Reading<'_>,
        repairs: &mut Vec<RepairKind>,
    ) -> Result<Json, ToolError> {
        let mut text = text.trim_start_matches('\u{feff}').trim();
        if let Some(fenced) = text.strip_prefix("```") {
            let body = fenced
                .strip_suffix("```")
                .ok_or_else(|| self.explain(&SyntaxError::CutOff, text, reading))?;
            text = ["json", "JSON", "python", "javascript", "js"]
                .iter()
                .find_map(|name| body.strip_prefix(name))
                .unwrap_or(body)
                .trim();
            repairs.push(RepairKind::CodeFence);
        }
        // Providers send nothing, or `null`, for a call without arguments.
        if text.is_empty() || text == "null" {
            return Ok(Object::default().into());
        }
        let parsed = parse::document(text, reading.limits.depth())
            .map_err(|error| self.explain(&error, text, reading))?;
        repairs.extend(parsed.departures);
        Ok(parsed.value)
    }

    fn explain(&self, error: &SyntaxError, text: &str, reading: &Reading<'_>) -> ToolError {
        let message = match *error {
            SyntaxError::CutOff => {
                "the arguments were cut off before their end; send them again whole, or do the work in smaller calls"
                    .to_owned()
            }
            SyntaxError::TooDeep => {
                format!("the arguments nest deeper than {} levels; send a flatter value", reading.limits.depth())
            }
            SyntaxError::Unexpected { offset, expected } => {
                let found = if self.secrets.is_empty() {
                    format!(", found `{}`", clip(&text[offset..]))
                } else {
                    String::new()
                };
                format!(
                    "the arguments are not a JSON object: at character {}, expected {expected}{found}. Send {}",
                    text[..offset].chars().count() + 1,
                    self.rules.describe(self.rules.resolve(Rules::ROOT)),
                )
            }
        };
        refuse(reading.tool, message)
    }

    /// The inside of `{"arguments": {..}}`, unless the tool could take the outside as it is.
    fn unwrap(&self, object: &mut Object, tool: &str) -> Option<Json> {
        let root = self.rules.resolve(Rules::ROOT);
        let forms = std::iter::once(root).chain(root.in_place().map(|id| self.rules.resolve(id)));
        let is_open = forms.into_iter().any(|form| {
            matches!(form.others, Others::Follow(_))
                || !form.patterned.is_empty()
                || (form.others == Others::Unstated && form.unions.is_empty())
        });
        if is_open
            || object.len() > 2
            || object
                .iter()
                .any(|(key, _)| root.names.contains(key) || root.names.restyled(key).is_some())
        {
            return None;
        }
        let is_wrapper = |key: &str| key == tool || WRAPPER_KEYS.contains(&key);
        let names_tool =
            |(key, name): &(String, Json)| key == "name" && name.as_str() == Some(tool);
        let (key, inner) = match &mut object[..] {
            [only] => only,
            [name, wrapper] | [wrapper, name] if names_tool(name) => wrapper,
            _ => return None,
        };
        let holds_object = inner.as_object().is_some()
            || inner
                .as_str()
                .is_some_and(|text| text.trim_start().starts_with('{'));
        (is_wrapper(key) && holds_object).then(|| std::mem::take(inner))
    }
}

fn holds_arguments(text: &str) -> bool {
    let text = text.trim();
    text.is_empty() || text == "null" || text.starts_with(['{', '"', '`'])
}
