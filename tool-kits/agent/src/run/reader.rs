//! The tool by which a model reads the rest of a text that was shortened to fit its context.

use std::collections::BTreeMap;
use std::future::ready;

use toolwright::{Outcome, Registry, Session, Tool, ToolError, data};

use super::unused_name;
use crate::{ToolCall, Transcript};

const PURPOSE: &str = "Read more of a result or message that is marked as shortened.";
const PAGE_BYTES: usize = 8000;

#[data]
struct Place {
    /// The id in the mark.
    id: String,
    /// The byte to start at.
    offset: usize,
}

pub(super) struct Reader(pub(super) Tool);

impl Reader {
    pub(super) fn of(session: &Session) -> Self {
        Self(reading(
            &unused_name(session, "read_shortened"),
            BTreeMap::new(),
        ))
    }

    pub(super) fn name(&self) -> &str {
        self.0.spec().name()
    }

    pub(super) async fn read(&self, call: &ToolCall, transcript: &Transcript) -> Outcome {
        let texts = transcript.0.omissions.originals(transcript.messages());
        match Registry::builder()
            .tool(reading(self.name(), texts))
            .build()
        {
            Ok(registry) => registry.call(call.tool(), call.arguments()).await,
            Err(cause) => ToolError::failed(cause.to_string()).into(),
        }
    }
}

fn reading(name: &str, texts: BTreeMap<String, String>) -> Tool {
    Tool::from_fn(name, PURPOSE, move |place, _| ready(page(&texts, &place))).read_only()
}

fn page(texts: &BTreeMap<String, String>, place: &Place) -> Result<String, ToolError> {
    let unknown =
        || ToolError::invalid_arguments("Nothing shortened has this id. Copy it from the mark.");
    let text = texts.get(&place.id).ok_or_else(unknown)?;
    let start = text.floor_char_boundary(place.offset);
    let end = text.floor_char_boundary(start + PAGE_BYTES);
    let mark = if end < text.len() {
        format!(
            "[This is up to byte {end} of {}. Read on from that offset.]",
            text.len()
        )
    } else {
        "[This is the end.]".to_owned()
    };
    Ok(format!("{}\n{mark}", &text[start..end]))
}
