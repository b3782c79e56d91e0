//! A server's result as a tool's own.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use rmcp::model::{Annotations, CallToolResult, ContentBlock, ResourceContents, Role};
use serde_json::Value;
use toolwright::{Part, Rich, ToolError};

pub(super) fn of(result: CallToolResult, remote: &super::Remote) -> Result<Rich<Value>, ToolError> {
    let mut texts = Vec::new();
    let mut parts = Vec::new();
    for block in result.content {
        let (part, notes) = match block {
            ContentBlock::Text(text) if is_for(&text.annotations, Role::Assistant) => {
                texts.push(text.text);
                continue;
            }
            ContentBlock::Text(text) => (Part::markdown(text.text), text.annotations),
            ContentBlock::Image(image) => (
                Part::image(image.mime_type, decoded(&image.data)?),
                image.annotations,
            ),
            ContentBlock::Audio(audio) => (
                Part::audio(audio.mime_type, decoded(&audio.data)?),
                audio.annotations,
            ),
            ContentBlock::Resource(embedded) => (file(embedded.resource)?, embedded.annotations),
            ContentBlock::ResourceLink(link) => (
                Part::link(link.title.unwrap_or(link.name), link.uri),
                link.annotations,
            ),
            _ => return Err(unknown_content()),
        };
        parts.push(
            match (is_for(&notes, Role::Assistant), is_for(&notes, Role::User)) {
                (true, false) => part.for_model(),
                (false, _) => part.for_person(),
                _ => part,
            },
        );
    }
    let text = texts.join("\n");
    if result.is_error == Some(true) {
        let said = Some(text)
            .filter(|text| !text.is_empty())
            .or(result.structured_content.map(|value| value.to_string()));
        return Err(failure(said.map(|said| remote.secrets().mask(said))));
    }
    // The text is what a server means the model to read. Where it only spells the value, the value is more use.
    let is_spelt = |value: &Value| {
        text.is_empty() || serde_json::from_str(&text).is_ok_and(|spelt: Value| spelt == *value)
    };
    let value = result
        .structured_content
        .filter(is_spelt)
        .unwrap_or_else(|| text.into());
    Ok(parts.into_iter().fold(Rich::new(value), Rich::with_part))
}

fn is_for(notes: &Option<Annotations>, role: Role) -> bool {
    notes
        .as_ref()
        .and_then(|notes| notes.audience.as_ref())
        .is_none_or(|audience| audience.contains(&role))
}

fn file(contents: ResourceContents) -> Result<Part, ToolError> {
    let (uri, media_type, data) = match contents {
        ResourceContents::TextResourceContents {
            uri,
            mime_type,
            text,
            ..
        } => (
            uri,
            mime_type.unwrap_or_else(|| "text/plain".to_owned()),
            text.into_bytes(),
        ),
        ResourceContents::BlobResourceContents {
            uri,
            mime_type,
            blob,
            ..
        } => (
            uri,
            mime_type.unwrap_or_else(|| "application/octet-stream".to_owned()),
            decoded(&blob)?,
        ),
        _ => return Err(unknown_content()),
    };
    let name = uri
        .rsplit('/')
        .find(|segment| !segment.is_empty())
        .unwrap_or("file");
    Ok(Part::file(
        percent_decode_str(name).decode_utf8_lossy(),
        media_type,
        data,
    ))
}

fn decoded(data: &str) -> Result<Vec<u8>, ToolError> {
    let unreadable = |cause| {
        ToolError::failed(format!(
            "The tool ran, but a file in its result is not Base64: {cause}"
        ))
    };
    BASE64_STANDARD
        .decode(data)
        .map_err(|cause| unreadable(cause).permanent())
}

fn unknown_content() -> ToolError {
    ToolError::failed(
        "The tool ran, but its result holds a kind of content that is not known here.",
    )
    .permanent()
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
