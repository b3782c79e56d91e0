use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Call, Tool, ToolError};

/// Leaves room in a result for the line that says how to read on.
const FOOTER_BYTES: usize = 128;
const MOST_PAGE_BYTES: usize = 32 << 10;

#[derive(Deserialize, JsonSchema)]
struct Page {
    /// The artifact's id, which starts with `art_`.
    id: String,
    /// The byte to start from.
    #[serde(default)]
    offset: usize,
}

/// The tool `read_artifact`, with which a model reads its caller's text files in pages of 32 KiB.
pub fn read_artifact_tool() -> Tool {
    Tool::from_fn(
        "read_artifact",
        "Read a text artifact, such as an upload or a result that was cut, a page at a time.",
        read,
    )
    .read_only()
}

async fn read(Page { id, offset }: Page, call: Call) -> Result<String, ToolError> {
    let (artifact, bytes) = call.artifacts().read(&id).await?;
    let name = artifact.name();
    let size = bytes.len();
    let Ok(text) = String::from_utf8(bytes) else {
        return Err(ToolError::invalid_arguments(format!(
            "`{name}` ({}) is not UTF-8 text, so it cannot be read here.",
            artifact.media_type()
        )));
    };
    if offset > size {
        return Err(ToolError::invalid_arguments(format!(
            "`{name}` has {size} bytes. Send an offset up to that."
        )));
    }
    let page = call
        .state
        .settings()
        .limits
        .result_bytes()
        .saturating_sub(FOOTER_BYTES)
        .clamp(char::MAX.len_utf8(), MOST_PAGE_BYTES);
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + page);
    let footer = if end < size {
        format!("\n[bytes {start} to {end} of {size}; read on with offset {end}]")
    } else {
        String::new()
    };
    Ok(format!("{}{footer}", &text[start..end]))
}
