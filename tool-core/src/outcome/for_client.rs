//! An outcome with its parts, for an LLM client that takes only text and pictures.

use serde_json::json;

use super::Outcome;
use super::edit::head;
use crate::{Content, Limits};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

impl Outcome {
    /// The [`text`](Self::text), the model's other parts in words, and the artifacts that were saved.
    ///
    /// The parts are cut at [`Limits::result_bytes`], and leave out the [`images`](Self::images).
    pub fn text_with_parts(&self, limits: &Limits) -> String {
        let mut parts = String::new();
        for content in self
            .contents_for_model()
            .filter(|content| image(content).is_none())
        {
            parts.push_str("\n\n");
            parts.push_str(&in_words(content));
        }
        if parts.len() > limits.result_bytes() {
            parts = head(
                &parts,
                limits.result_bytes(),
                "the rest of the parts is not shown",
            );
        }
        let artifacts: String = self
            .artifacts()
            .iter()
            .map(|saved| format!("\n{saved}"))
            .collect();
        format!("{}{parts}{artifacts}", self.text)
    }

    /// The media type and the bytes of each picture for the model, if it is a PNG, JPEG, GIF or WebP, as providers take.
    pub fn images(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.contents_for_model().filter_map(image)
    }

    fn contents_for_model(&self) -> impl Iterator<Item = &Content> {
        self.parts()
            .iter()
            .filter(|part| part.is_for_model())
            .map(|part| part.content())
    }
}

fn image(content: &Content) -> Option<(&str, &[u8])> {
    match content {
        Content::Image { media_type, data } if IMAGE_TYPES.contains(&media_type.as_str()) => {
            Some((media_type, data))
        }
        _ => None,
    }
}

fn in_words(content: &Content) -> String {
    match content {
        Content::Markdown { text } => text.clone(),
        Content::Table {
            columns,
            rows,
            is_cut: true,
            ..
        } => json!({"columns": columns, "rows": rows, "cut": true}).to_string(),
        Content::Table { columns, rows, .. } => {
            json!({"columns": columns, "rows": rows}).to_string()
        }
        Content::Link { title, url } => format!("[{title}]({url})"),
        Content::File {
            name,
            media_type,
            data,
        } if media_type.starts_with("text/") => {
            format!("{name}:\n{}", String::from_utf8_lossy(data))
        }
        Content::File { media_type, .. }
        | Content::Image { media_type, .. }
        | Content::Audio { media_type, .. } => {
            format!(
                "[The tool gave a file of the type {media_type}, which cannot be shown to you.]"
            )
        }
    }
}
