//! Tools and outcomes in the protocol's terms.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{
    Annotations, AudioContent, CallToolResult, ContentBlock, EmbeddedResource, ImageContent,
    ListToolsResult, Resource, ResourceContents, Role, TextContent,
};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use toolwright::{Artifact, Content, Dialect, Outcome, Part, Session, Tool};

use crate::verbatim::{self, Members, member};

pub(crate) const ARTIFACTS: &str = "toolwright://artifacts/";
const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// `takes_any_value` is as for [`result`].
pub(crate) fn list(
    session: &Session,
    takes_any_value: bool,
) -> Result<ListToolsResult, serde_json::Error> {
    let mut tools: Vec<Members> = serde_json::from_str(&serde_json::to_string(
        &Dialect::Mcp.declare(session.tools()),
    )?)?;
    for tool in tools.iter_mut().filter(|_| !takes_any_value) {
        // Older clients refuse the whole list for it.
        if member::<Value>(tool, "outputSchema").is_some_and(|schema| schema["type"] != "object") {
            tool.remove("outputSchema");
        }
    }
    let meta = verbatim::carrying(&Members::from([(
        "tools".to_owned(),
        to_raw_value(&tools)?,
    )]));
    Ok(ListToolsResult {
        meta,
        ..ListToolsResult::default()
    })
}

/// What a mounted server said, less what was meant for us alone.
fn passed_on(outcome: &Outcome, takes_any_value: bool) -> Option<CallToolResult> {
    let mut members: Members = serde_json::from_str(
        outcome
            .mcp_result()
            .filter(|_| outcome.artifacts().is_empty())?,
    )
    .ok()?;
    members.remove("resultType");
    members.retain(|name, value| {
        name != "structuredContent" || takes_any_value || value.get().starts_with('{')
    });
    if let Some(mut meta) = member::<Members>(&members, "_meta") {
        let count = meta.len();
        meta.retain(|name, _| name != "io.modelcontextprotocol/serverInfo");
        if meta.is_empty() {
            members.remove("_meta");
        } else if meta.len() < count {
            members.insert("_meta".to_owned(), to_raw_value(&meta).ok()?);
        }
    }
    let mut result = CallToolResult::success(Vec::new());
    result.is_error = None;
    result.meta = verbatim::carrying(&members);
    Some(result)
}

/// Before 2026-07-28, structured content had to be an object. `takes_any_value` says that it need not be.
pub(crate) fn result(
    tool: Option<&Tool>,
    outcome: Outcome,
    takes_any_value: bool,
) -> CallToolResult {
    if let Some(result) = passed_on(&outcome, takes_any_value) {
        return result;
    }
    let has_schema = tool.is_some_and(|tool| tool.spec().output_schema().is_some());
    // A client refuses a success that does not fit the output schema, and half a value fits none.
    let is_error = outcome.is_error() || (has_schema && outcome.is_cut());
    let structured = (has_schema && !is_error).then(|| outcome.to_value());
    // A value would lose the order of its members, and the digits of a long number.
    let is_changed = |value: &Value| {
        !value.is_string() && serde_json::to_string(value).is_ok_and(|json| json != outcome.text())
    };
    let exact = structured
        .as_ref()
        .filter(|value| (takes_any_value || value.is_object()) && is_changed(value))
        .and_then(|_| RawValue::from_string(outcome.text().to_owned()).ok());
    let announcements = outcome
        .artifacts()
        .iter()
        .map(|artifact| ContentBlock::text(artifact.to_string()));
    let mut content: Vec<_> = outcome
        .parts()
        .iter()
        .filter_map(block)
        .chain(announcements)
        .collect();
    if content.is_empty() || !outcome.text().is_empty() {
        content.insert(0, ContentBlock::text(outcome.into_text()));
    }
    let mut result = if is_error {
        CallToolResult::error(content)
    } else {
        CallToolResult::success(content)
    };
    result.structured_content = structured.filter(|value| takes_any_value || value.is_object());
    result.meta = exact.and_then(|json| {
        verbatim::carrying(&Members::from([("structuredContent".to_owned(), json)]))
    });
    result
}

fn block(part: &Part) -> Option<ContentBlock> {
    let audience = [
        (part.is_for_person(), Role::User),
        (part.is_for_model(), Role::Assistant),
    ];
    let audience = audience
        .into_iter()
        .filter_map(|(is_for, role)| is_for.then_some(role));
    let notes = Annotations::default().with_audience(audience.collect());
    Some(match part.content() {
        Content::Markdown { text, .. } => {
            ContentBlock::Text(TextContent::new(text).with_annotations(notes))
        }
        Content::Table { columns, rows, .. } => ContentBlock::Text(
            TextContent::new(markdown_table(columns, rows)).with_annotations(notes),
        ),
        Content::Image {
            media_type, data, ..
        } => ContentBlock::Image(
            ImageContent::new(BASE64_STANDARD.encode(data), media_type).with_annotations(notes),
        ),
        Content::Audio {
            media_type, data, ..
        } => ContentBlock::Audio(
            AudioContent::new(BASE64_STANDARD.encode(data), media_type).with_annotations(notes),
        ),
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
            ContentBlock::Resource(
                EmbeddedResource::new(contents(uri, media_type, data)).with_annotations(notes),
            )
        }
        Content::Link { title, url, .. } => {
            ContentBlock::ResourceLink(Resource::new(url, title).with_annotations(notes))
        }
        _ => return None,
    })
}

pub(crate) fn resource(artifact: &Artifact) -> Resource {
    let resource = Resource::new(format!("{ARTIFACTS}{}", artifact.id()), artifact.name());
    resource
        .with_mime_type(artifact.media_type())
        .with_size(artifact.size())
}

pub(crate) fn contents(uri: String, media_type: &str, data: &[u8]) -> ResourceContents {
    let is_text = media_type.starts_with("text/") || media_type.ends_with("json");
    let contents = match std::str::from_utf8(data) {
        Ok(text) if is_text => ResourceContents::text(text, uri),
        _ => ResourceContents::blob(BASE64_STANDARD.encode(data), uri),
    };
    contents.with_mime_type(media_type)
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
