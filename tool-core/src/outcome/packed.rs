//! An outcome as it travels from a worker. This is part of the stored format of a task.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Form, Outcome, Status};
use crate::error::source::chain_text;
use crate::notes::Notes;
use crate::output::{Attachments, Kept};
use crate::{Artifact, Content, ErrorKind, Fault, Part, ToolError};

/// All of an outcome that a tool decides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packed {
    text: String,
    status: Status,
    form: Form,
    error: Option<PackedError>,
    cut: bool,
    parts: Vec<PackedPart>,
    kept: Kept,
    history_key: Option<String>,
    artifacts: Vec<Artifact>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mcp_result: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct PackedError {
    kind: ErrorKind,
    message: String,
    metadata: Vec<(String, Value)>,
    instructions: Vec<String>,
    faults: Vec<Fault>,
    /// Only its text can travel.
    source: Option<String>,
    foreign: bool,
    permanent: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct PackedPart {
    #[serde(with = "PackedContent")]
    content: Content,
    for_model: bool,
    for_person: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Content", rename_all = "snake_case")]
enum PackedContent {
    Markdown {
        text: String,
    },
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<Value>>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_cut: bool,
        #[serde(default, skip_serializing_if = "is_zero")]
        metrics: usize,
    },
    Image {
        media_type: String,
        #[serde(with = "hex")]
        data: Arc<[u8]>,
    },
    Audio {
        media_type: String,
        #[serde(with = "hex")]
        data: Arc<[u8]>,
    },
    File {
        name: String,
        media_type: String,
        #[serde(with = "hex")]
        data: Arc<[u8]>,
    },
    Link {
        title: String,
        url: String,
    },
}

/// Not Base64, which would be one more crate in every user's build.
mod hex {
    use std::sync::Arc;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(
        bytes: &Arc<[u8]>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let digits = bytes
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .filter_map(|digit| char::from_digit(digit.into(), 16));
        serializer.serialize_str(&digits.collect::<String>())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<[u8]>, D::Error> {
        let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        let bytes: Option<_> = String::deserialize(deserializer)?
            .as_bytes()
            .chunks(2)
            .map(byte)
            .collect();
        bytes.ok_or_else(|| D::Error::custom("the bytes are not in hexadecimal"))
    }
}

impl From<Outcome> for Packed {
    fn from(
        Outcome {
            text,
            status,
            form,
            extra,
        }: Outcome,
    ) -> Self {
        let extra = *extra.unwrap_or_default();
        let Attachments {
            parts,
            kept,
            key: history_key,
        } = extra.attachments;
        let part = |part: Part| PackedPart {
            for_model: part.is_for_model(),
            for_person: part.is_for_person(),
            content: part.content,
        };
        let error = extra.error.map(|ToolError(details)| {
            let source = details
                .source
                .as_ref()
                .map(|source| chain_text(source.as_error(), ""));
            let crate::error::Details {
                kind,
                message,
                notes,
                faults,
                foreign,
                permanent,
                ..
            } = details.0;
            let Notes {
                metadata,
                instructions,
            } = notes;
            PackedError {
                kind,
                message,
                metadata,
                instructions,
                faults,
                source,
                foreign,
                permanent,
            }
        });
        let parts = parts.into_iter().map(part).collect();
        let cut = extra.cut;
        let artifacts = extra.artifacts;
        let mcp_result = extra.mcp_result.as_deref().map(str::to_owned);
        Self {
            text,
            status,
            form,
            error,
            cut,
            parts,
            kept,
            history_key,
            artifacts,
            mcp_result,
        }
    }
}

impl From<Packed> for Outcome {
    fn from(
        Packed {
            text,
            status,
            form,
            error,
            cut,
            parts,
            kept,
            history_key,
            artifacts,
            mcp_result,
        }: Packed,
    ) -> Self {
        let part = |PackedPart {
                        content,
                        for_model,
                        for_person,
                    }| match (for_model, for_person) {
            (true, false) => Part::new(content).for_model(),
            (false, true) => Part::new(content).for_person(),
            _ => Part::new(content),
        };
        let mut outcome = Self::plain(text, status, form);
        let extra = outcome.extra();
        extra.attachments = Attachments {
            parts: parts.into_iter().map(part).collect(),
            kept,
            key: history_key,
        };
        extra.cut = cut;
        extra.artifacts = artifacts;
        extra.mcp_result = mcp_result.map(Arc::from);
        extra.error = error.map(
            |PackedError {
                 kind,
                 message,
                 metadata,
                 instructions,
                 faults,
                 source,
                 foreign,
                 permanent,
             }| {
                let mut error = ToolError::new(kind, message).with_faults(faults);
                if let Some(source) = source {
                    error = error.with_source(source);
                }
                (error.0.notes, error.0.foreign, error.0.permanent) = (
                    Notes {
                        metadata,
                        instructions,
                    },
                    foreign,
                    permanent,
                );
                error
            },
        );
        outcome
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
