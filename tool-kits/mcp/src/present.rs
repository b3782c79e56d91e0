//! Tools and outcomes in the protocol's terms.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::to_raw_value;
use toolwright::{Content, Dialect, Limits, Outcome, Part, Tool};

use crate::json::{Members, Object, member};

/// For all the pictures, sounds and files of one result.
const MOST_MEDIA_BYTES: usize = 10 << 20;
const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// An entry of `tools/list`. `takes_any_value` is as for [`result`].
pub(crate) fn declaration(tool: &Tool, takes_any_value: bool) -> Members {
    let declared = serde_json::to_string(&Dialect::Mcp.declare([tool]));
    let [mut members]: [Members; 1] = declared
        .and_then(|json| serde_json::from_str(&json))
        .unwrap_or_default();
    // Older clients refuse the whole list for it.
    if !takes_any_value
        && member::<Value>(&members, "outputSchema")
            .is_some_and(|schema| schema["type"] != "object")
    {
        members.remove("outputSchema");
    }
    members
}

/// What a mounted server said, less what was meant for us alone.
fn passed_on(outcome: &Outcome, takes_any_value: bool) -> Option<Object> {
    let json = outcome
        .mcp_result()
        .filter(|_| outcome.artifacts().is_empty())?;
    let mut members: Members = serde_json::from_str(json).ok()?;
    members.remove("resultType");
    members.retain(|name, value| {
        name != "structuredContent" || takes_any_value || value.get().starts_with('{')
    });
    if outcome.is_error() || members.contains_key("isError") {
        members.insert(
            "isError".to_owned(),
            to_raw_value(&outcome.is_error()).ok()?,
        );
    }
    if let Some(mut meta) = member::<Members>(&members, "_meta") {
        let count = meta.len();
        meta.retain(|name, _| name != "io.modelcontextprotocol/serverInfo");
        if meta.is_empty() {
            members.remove("_meta");
        } else if meta.len() < count {
            members.insert("_meta".to_owned(), to_raw_value(&meta).ok()?);
        }
    }
    Some(Object::of(&members))
}

/// Before 2026-07-28, structured content had to be an object. `takes_any_value` says that it need not be.
pub(crate) fn result(
    tool: Option<&Tool>,
    outcome: &Outcome,
    limits: &Limits,
    takes_any_value: bool,
    remark: Option<&str>,
) -> Object {
    let mut room = Room::new(limits);
    let mut content = room.blocks(outcome);
    if remark.is_none()
        && !room.has_cut
        && let Some(result) = passed_on(outcome, takes_any_value)
    {
        return result;
    }
    content.extend(remark.map(text_block));
    let has_schema = tool.is_some_and(|tool| tool.spec().output_schema().is_some());
    // A client refuses a success that does not fit the output schema, and half a value fits none.
    let is_error = outcome.is_error() || (has_schema && outcome.is_cut());
    let mut result = Object::new().with_list("content", content);
    if has_schema && !is_error {
        let json = as_json(outcome);
        if takes_any_value || json.starts_with('{') {
            result = result.with_json("structuredContent", &json);
        }
    }
    result.with("isError", &is_error)
}

/// A `Value` would lose the order of its members, and the digits of a long number.
fn as_json(outcome: &Outcome) -> String {
    let value = outcome.to_value();
    if !value.is_string() && serde_json::from_str::<IgnoredAny>(outcome.text()).is_ok() {
        outcome.text().trim().to_owned()
    } else {
        value.to_string()
    }
}

pub(crate) fn text_block(text: &str) -> Object {
    Object::from_json(r#"{"type":"text"}"#).with("text", text)
}

/// What the parts of one result may still take.
pub(crate) struct Room {
    text_bytes: usize,
    media_bytes: usize,
    has_cut: bool,
}

impl Room {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self {
            text_bytes: limits.result_bytes(),
            media_bytes: MOST_MEDIA_BYTES.max(limits.result_bytes()),
            has_cut: false,
        }
    }

    /// The outcome's text, its parts and its artifacts.
    pub(crate) fn blocks(&mut self, outcome: &Outcome) -> Vec<Object> {
        let mut blocks = Vec::new();
        if !outcome.text().is_empty()
            || (outcome.parts().is_empty() && outcome.artifacts().is_empty())
        {
            blocks.push(text_block(outcome.text()));
        }
        let mut left_out = 0;
        for part in outcome.parts() {
            match self.block(part) {
                Some(block) => blocks.push(block),
                None => left_out += 1,
            }
        }
        if left_out > 0 {
            self.has_cut = true;
            blocks.push(text_block(&format!(
                "[cut: {left_out} of the result's {} parts are too large to send; ask for less]",
                outcome.parts().len()
            )));
        }
        blocks.extend(
            outcome
                .artifacts()
                .iter()
                .map(|artifact| text_block(&artifact.to_string())),
        );
        blocks
    }

    fn block(&mut self, part: &Part) -> Option<Object> {
        let kind = |name| Object::new().with("type", name);
        let block = match part.content() {
            Content::Markdown { text, .. } => self.text(text)?,
            Content::Table { columns, rows, .. } => self.text(&markdown_table(columns, rows))?,
            Content::Image {
                media_type, data, ..
            } => kind("image")
                .with("data", &self.encoded(data)?)
                .with("mimeType", media_type),
            Content::Audio {
                media_type, data, ..
            } => kind("audio")
                .with("data", &self.encoded(data)?)
                .with("mimeType", media_type),
            Content::File {
                name,
                media_type,
                data,
                ..
            } => {
                let uri = format!(
                    "toolwright://files/{}",
                    utf8_percent_encode(name, ESCAPED_IN_NAMES)
                );
                kind("resource").with_object("resource", &self.contents(&uri, media_type, data)?)
            }
            Content::Link { title, url, .. } => {
                self.text_bytes = self.text_bytes.checked_sub(title.len() + url.len())?;
                kind("resource_link").with("uri", url).with("name", title)
            }
            _ => return None,
        };
        let audience = [
            (part.is_for_person(), "user"),
            (part.is_for_model(), "assistant"),
        ];
        let audience: Vec<_> = audience
            .into_iter()
            .filter_map(|(is_for, role)| is_for.then_some(role))
            .collect();
        Some(block.with_object("annotations", &Object::new().with("audience", &audience)))
    }

    /// It is cut after a whole line, if it has one, so that no half of a table's row is shown.
    fn text(&mut self, text: &str) -> Option<Object> {
        if let Some(rest) = self.text_bytes.checked_sub(text.len()) {
            self.text_bytes = rest;
            return Some(text_block(text));
        }
        let head = &text[..text.floor_char_boundary(std::mem::take(&mut self.text_bytes))];
        let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
        self.has_cut = true;
        (!head.is_empty()).then(|| {
            text_block(&format!(
                "{head}\n\n[cut: this is the first {} of {} bytes; ask for less]",
                head.len(),
                text.len()
            ))
        })
    }

    fn encoded(&mut self, data: &[u8]) -> Option<String> {
        self.media_bytes = self.media_bytes.checked_sub(data.len())?;
        Some(BASE64_STANDARD.encode(data))
    }

    /// A text file that is too long for a model goes whole, as bytes.
    pub(crate) fn contents(&mut self, uri: &str, media_type: &str, data: &[u8]) -> Option<Object> {
        let contents = Object::new().with("uri", uri).with("mimeType", media_type);
        match as_text(media_type, data).filter(|text| text.len() <= self.text_bytes) {
            Some(text) => {
                self.text_bytes -= text.len();
                Some(contents.with("text", text))
            }
            None => Some(contents.with("blob", &self.encoded(data)?)),
        }
    }

    /// For what a client has asked for by its URI, and that has a limit of its own.
    pub(crate) fn unlimited() -> Self {
        Self {
            text_bytes: usize::MAX,
            media_bytes: usize::MAX,
            has_cut: false,
        }
    }
}

fn as_text<'a>(media_type: &str, data: &'a [u8]) -> Option<&'a str> {
    let is_text = media_type.starts_with("text/") || media_type.ends_with("json");
    is_text.then(|| str::from_utf8(data).ok())?
}

fn markdown_table(columns: &[String], rows: &[Vec<Value>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => escaped(text),
        other => escaped(&other.to_string()),
    };
    let head = [
        columns.iter().map(|name| escaped(name)).collect(),
        vec!["---".to_owned(); columns.len()],
    ];
    let body = rows.iter().map(|row| row.iter().map(cell).collect());
    head.into_iter()
        .chain(body)
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// A cell's text must stay text, and stay in its cell.
fn escaped(text: &str) -> String {
    let escape = |c: char| {
        [
            r"\|*`[<".contains(c).then_some('\\'),
            Some(if c.is_control() { ' ' } else { c }),
        ]
    };
    text.chars().flat_map(escape).flatten().collect()
}
