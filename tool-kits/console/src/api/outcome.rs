//! How a call ended, as the API tells it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolwright::{Content, ErrorKind, Fault, Outcome, Part, Repair};

use super::artifacts::ArtifactFacts;

#[derive(Serialize, JsonSchema)]
pub(super) struct OutcomeFacts {
    /// `success`, `no_data` or `error`.
    status: &'static str,
    /// Of the error, such as `invalid_arguments`.
    kind: Option<&'static str>,
    /// What the model reads.
    text: String,
    faults: Vec<Remark>,
    repairs: Vec<Remark>,
    parts: Vec<PartFacts>,
    artifacts: Vec<ArtifactFacts>,
    /// What the tool noted for the application, such as `printed` and `traceback`.
    notes: BTreeMap<String, String>,
    cached: bool,
    record_id: Option<String>,
    /// Why the audit trail lacks this outcome.
    audit_error: Option<String>,
}

/// A fault or a repair.
#[derive(Serialize, JsonSchema)]
pub(super) struct Remark {
    /// Such as `filters[0].value`, or empty for the arguments as a whole.
    path: String,
    message: String,
}

#[derive(Serialize, JsonSchema)]
struct PartFacts {
    #[serde(flatten)]
    content: ContentFacts,
    for_model: bool,
    for_person: bool,
}

/// `data` is in Base64.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentFacts {
    Markdown {
        text: String,
    },
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<Value>>,
        /// Whether there are more rows.
        cut: bool,
        /// How many of the last columns are metrics.
        metrics: usize,
    },
    Image {
        media_type: String,
        data: String,
    },
    Audio {
        media_type: String,
        data: String,
    },
    File {
        name: String,
        media_type: String,
        data: String,
    },
    Link {
        title: String,
        url: String,
    },
}

impl From<&Outcome> for OutcomeFacts {
    fn from(outcome: &Outcome) -> Self {
        Self {
            status: outcome.status().as_str(),
            kind: outcome.error_kind().map(ErrorKind::as_str),
            text: outcome.text().to_owned(),
            faults: outcome
                .error()
                .iter()
                .flat_map(|error| error.faults())
                .map(Remark::from)
                .collect(),
            repairs: outcome.repairs().iter().map(Remark::from).collect(),
            parts: outcome.parts().iter().filter_map(part).collect(),
            artifacts: outcome
                .artifacts()
                .iter()
                .map(ArtifactFacts::from)
                .collect(),
            notes: owned(outcome.notes()),
            cached: outcome.is_cached(),
            record_id: outcome.record_id().map(str::to_owned),
            audit_error: outcome.audit_error().map(ToString::to_string),
        }
    }
}

impl From<&Fault> for Remark {
    fn from(fault: &Fault) -> Self {
        Self {
            path: fault.path().to_owned(),
            message: fault.message().to_owned(),
        }
    }
}

impl From<&Repair> for Remark {
    fn from(repair: &Repair) -> Self {
        Self {
            path: repair.path().to_owned(),
            message: repair.kind().to_string(),
        }
    }
}

fn part(part: &Part) -> Option<PartFacts> {
    let encode = |data| BASE64_STANDARD.encode(data);
    let content = match part.content().clone() {
        Content::Markdown { text, .. } => ContentFacts::Markdown { text },
        Content::Table {
            columns,
            rows,
            is_cut,
            metrics,
            ..
        } => ContentFacts::Table {
            columns,
            rows,
            cut: is_cut,
            metrics,
        },
        Content::Image {
            media_type, data, ..
        } => ContentFacts::Image {
            media_type,
            data: encode(data),
        },
        Content::Audio {
            media_type, data, ..
        } => ContentFacts::Audio {
            media_type,
            data: encode(data),
        },
        Content::File {
            name,
            media_type,
            data,
            ..
        } => ContentFacts::File {
            name,
            media_type,
            data: encode(data),
        },
        Content::Link { title, url, .. } => ContentFacts::Link { title, url },
        _ => return None,
    };
    Some(PartFacts {
        content,
        for_model: part.is_for_model(),
        for_person: part.is_for_person(),
    })
}

pub(super) fn owned<'a>(
    notes: impl Iterator<Item = (&'a str, &'a str)>,
) -> BTreeMap<String, String> {
    notes
        .map(|(key, text)| (key.to_owned(), text.to_owned()))
        .collect()
}
