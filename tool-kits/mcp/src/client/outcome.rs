//! A server's result as a tool's own. What cannot be read is named, and the rest is kept.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use serde_json::value::RawValue;
use toolwright::{Outcome, Part, Rich, ToolError};

use super::Remote;
use crate::json::{Members, member};

/// A block of an unknown kind is shown to the model as JSON, up to this size.
const MOST_UNKNOWN_BYTES: usize = 4096;

pub(super) fn of(json: String, remote: &Remote) -> Outcome {
    let read = |json: &str| serde_json::from_str::<Members>(json).unwrap_or_default();
    let members = read(&json);
    if let Some(what) = not_a_result(&json, &members) {
        let message = format!(
            "The tool's server answered with {what}, and not with a result. Check before you repeat the call."
        );
        return ToolError::failed(message).permanent().into();
    }
    let secrets = if is_error(&members) {
        remote.secrets()
    } else {
        remote.tokens_and_keys()
    };
    let masked = remote.tokens_and_keys().mask(&*json);
    let members = if masked == json {
        members
    } else {
        read(&masked)
    };

    let blocks: Option<Vec<Box<RawValue>>> = member(&members, "content");
    let structured = members
        .get("structuredContent")
        .filter(|value| value.get() != "null");
    let mut content = Content::default();
    match (
        &blocks,
        members
            .get("content")
            .filter(|content| content.get() != "null"),
    ) {
        (Some(blocks), _) => blocks.iter().for_each(|block| content.add(block)),
        (None, Some(only)) => content.add(only),
        (None, None)
            if structured.is_none() && (members.contains_key("error") || !is_error(&members)) =>
        {
            content.texts.push(masked.clone())
        }
        (None, None) => {}
    }
    let (text, is_json) = content.text_with(structured.map(Box::as_ref));
    let shown = secrets.mask(&*text);
    let is_unmasked = shown == text && (!is_error(&members) || secrets.mask(&*masked) == masked);
    let mut result = Rich::new(match RawValue::from_string(shown.clone()) {
        _ if is_error(&members) => failure(Some(shown).filter(|text| !text.is_empty())).into(),
        Ok(value) if is_json => Outcome::new(&value),
        _ => Outcome::new(&shown),
    });
    for part in content.parts {
        result = result.with_part(part);
    }
    let outcome = Outcome::new(&result);
    // Clients refuse a result without a list of blocks.
    if blocks.is_some() && is_unmasked {
        outcome.with_mcp_result(masked)
    } else {
        outcome
    }
}

/// Servers spell the flag in many ways, and some put an `error` in place of the content.
fn is_error(members: &Members) -> bool {
    let is_set = |name: &str| {
        members.get(name).is_some_and(|value| {
            !matches!(
                &*value.get().trim_matches('"').to_lowercase(),
                "false" | "null" | "0" | ""
            )
        })
    };
    is_set("isError")
        || is_set("is_error")
        || (is_set("error") && !is_set("content") && !is_set("structuredContent"))
}

fn not_a_result(json: &str, members: &Members) -> Option<&'static str> {
    let is_task = member::<String>(members, "resultType").is_some_and(|kind| kind == "task")
        || (members.contains_key("task") && !members.contains_key("content"));
    if is_task {
        Some("a task that may still be running")
    } else {
        (json == "null").then_some("null")
    }
}

#[derive(Default)]
struct Content {
    texts: Vec<String>,
    parts: Vec<Part>,
    blocks: Vec<Value>,
}

impl Content {
    fn add(&mut self, json: &RawValue) {
        let block: Value = serde_json::from_str(json.get()).unwrap_or_default();
        let audience = block["annotations"]["audience"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        let is_for = |role: &str| audience.iter().any(|named| named == role);
        let text = block
            .as_str()
            .or(block["text"].as_str().filter(|_| block["type"] == "text"));
        match (text, part(&block)) {
            (Some(text), _) if is_for("user") && !is_for("assistant") => self.parts.push(Part::markdown(text).for_person()),
            (Some(text), _) => self.texts.push(text.to_owned()),
            (None, Some(part)) => self.parts.push(match (is_for("assistant"), is_for("user")) {
                (true, false) => part.for_model(),
                (false, true) => part.for_person(),
                _ => part,
            }),
            (None, None) if json.get().len() <= MOST_UNKNOWN_BYTES => self.texts.push(json.get().to_owned()),
            (None, None) => self.texts.push(format!("[The tool also gave a block of the type {:.60} and {} bytes, which cannot be read here.]", block["type"].to_string(), json.get().len())),
        }
        self.blocks.push(block);
    }

    /// What the model reads, and whether that is the JSON of the structured content.
    fn text_with(&self, structured: Option<&RawValue>) -> (String, bool) {
        let text = self.texts.join("\n");
        let Some(json) = structured else {
            return (text, false);
        };
        let value: Value = serde_json::from_str(json.get()).unwrap_or_default();
        if !value.is_string()
            && serde_json::from_str(&text).is_ok_and(|spelt: Value| spelt == value)
        {
            return (text, true);
        }
        if self.says(&text, &value) {
            return (text, false);
        }
        let mut json = json.get().to_owned();
        let media = self
            .blocks
            .iter()
            .flat_map(|block| [&block["data"], &block["resource"]["blob"]]);
        for data in media
            .filter(|data| data.as_str().is_some_and(|data| data.len() > 100))
            .take(64)
        {
            json = json.replace(&data.to_string(), "\"[given as a file]\"");
        }
        if text.is_empty() {
            (json, true)
        } else {
            (format!("{text}\n{json}"), false)
        }
    }

    /// SDKs put what the blocks say into an object with one member, because older revisions demand an object.
    fn says(&self, text: &str, value: &Value) -> bool {
        let spells = |text: &str, value: &Value| {
            value == text || serde_json::from_str(text).is_ok_and(|spelt: Value| spelt == *value)
        };
        let inner = match value {
            Value::Object(members) if members.len() == 1 && !self.blocks.is_empty() => {
                members.values().next().unwrap_or(value)
            }
            _ => value,
        };
        let items = inner.as_array().filter(|items| !items.is_empty());
        let is_block_each = |items: &Vec<Value>| {
            items.len() == self.texts.len()
                && self
                    .texts
                    .iter()
                    .zip(items)
                    .all(|(text, item)| spells(text, item))
        };
        spells(text, inner)
            || items.is_some_and(|items| *items == self.blocks || is_block_each(items))
    }
}

fn part(block: &Value) -> Option<Part> {
    let media_type = block["mimeType"].as_str();
    Some(match block["type"].as_str()? {
        "image" => Part::image(media_type?, decoded(&block["data"])?),
        "audio" => Part::audio(media_type?, decoded(&block["data"])?),
        "resource" => file(&block["resource"])?,
        "resource_link" => {
            let uri = block["uri"].as_str()?;
            Part::link(
                block["title"]
                    .as_str()
                    .or(block["name"].as_str())
                    .unwrap_or(uri),
                uri,
            )
        }
        _ => return None,
    })
}

fn file(resource: &Value) -> Option<Part> {
    let (usual_type, data) = match resource["text"].as_str() {
        Some(text) => ("text/plain", text.into()),
        None => ("application/octet-stream", decoded(&resource["blob"])?),
    };
    let uri = resource["uri"].as_str().unwrap_or_default();
    let name = uri
        .rsplit('/')
        .find(|segment| !segment.is_empty())
        .unwrap_or("file");
    Some(Part::file(
        percent_decode_str(name).decode_utf8_lossy(),
        resource["mimeType"].as_str().unwrap_or(usual_type),
        data,
    ))
}

/// Some encoders wrap their lines, or leave the padding out.
fn decoded(data: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD_NO_PAD
        .decode(data.as_str()?.replace(['\n', '\r', '='], ""))
        .ok()
}

/// A Toolwright server's error is not put into a second envelope.
fn failure(text: Option<String>) -> ToolError {
    let text =
        text.unwrap_or_else(|| "The tool failed, and its server does not say why.".to_owned());
    let envelope: Value = serde_json::from_str(&text).unwrap_or_default();
    let is_bare = envelope["status"] == "error"
        && envelope
            .as_object()
            .is_some_and(|members| members.len() == 3);
    match envelope["error"].as_str().filter(|_| is_bare) {
        Some(message) if envelope["kind"] == "invalid_arguments" => {
            ToolError::invalid_arguments(message)
        }
        message => ToolError::failed(message.unwrap_or(&text)),
    }
}
