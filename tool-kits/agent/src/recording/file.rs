//! The format of a recording.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::ids::Ids;
use crate::error::Refused;
use crate::protocol::fields::{Raw, raw};
use crate::{Error, ErrorKind, Finish, ToolCall, Turn, Usage};

pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct File {
    pub(super) version: u64,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) request: Request,
    pub(super) reply: Reply,
}

/// What has changed since the request before.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Request {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) instructions: Option<Lines>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tools: Option<BTreeMap<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tool_choice: Option<String>,
    /// How many of the earlier messages stay, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) keep: Option<usize>,
    pub(super) messages: Vec<Entry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) kind: EntryKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) tool: Option<String>,
    pub(super) text: Lines,
    /// Each by its name, size and digest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) attachments: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum EntryKind {
    Prompt,
    Notice,
    Turn,
    Result,
    Error,
}

/// A text of several lines is saved as a list of them, so that a diff shows the one that changed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "SavedLines", into = "SavedLines")]
pub(super) struct Lines(pub(super) String);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SavedLines {
    One(String),
    Several(Vec<String>),
}

impl From<SavedLines> for Lines {
    fn from(saved: SavedLines) -> Self {
        match saved {
            SavedLines::One(line) => Self(line),
            SavedLines::Several(lines) => Self(lines.join("\n")),
        }
    }
}

impl From<Lines> for SavedLines {
    fn from(Lines(text): Lines) -> Self {
        if text.contains('\n') {
            Self::Several(text.split('\n').map(str::to_owned).collect())
        } else {
            Self::One(text)
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply {
    Turn(SavedTurn),
    Error(Failure),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SavedTurn {
    #[serde(skip_serializing_if = "is_default")]
    text: Lines,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<SavedCall>,
    #[serde(skip_serializing_if = "is_default")]
    finish: Finish,
    #[serde(skip_serializing_if = "is_default")]
    rejection: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    signs_history: bool,
    #[serde(skip_serializing_if = "is_default")]
    usage: Usage,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedCall {
    tool: String,
    /// An object as the model spelt it, or else its text as a string.
    arguments: Raw,
}

impl SavedTurn {
    pub(super) fn of(turn: &Turn, ids: &Ids) -> Self {
        let save = |call: &ToolCall| {
            let text = ids.hide_known(call.arguments());
            let is_one_line = text.starts_with('{') && text.ends_with('}') && !text.contains('\n');
            let object = RawValue::from_string(text.clone())
                .ok()
                .filter(|_| is_one_line);
            SavedCall {
                tool: call.tool().to_owned(),
                arguments: object.unwrap_or_else(|| raw(&text)),
            }
        };
        Self {
            text: Lines(ids.hide_known(turn.text())),
            calls: turn.calls().iter().map(save).collect(),
            finish: turn.finish,
            rejection: turn.rejection.clone(),
            signs_history: turn.signs_history,
            usage: turn.usage,
        }
    }

    pub(super) fn restore(&self, ids: &Ids) -> Turn {
        let restore = |call: &SavedCall| {
            let json = call.arguments.get();
            let text = serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
            ToolCall::new(&call.tool, ids.restore(&text))
        };
        Turn {
            text: ids.restore(&self.text.0),
            calls: self.calls.iter().map(restore).collect(),
            finish: self.finish,
            usage: self.usage,
            native: None,
            signs_history: self.signs_history,
            rejection: self.rejection.clone(),
        }
    }
}

/// A run reacts to some errors, as by shortening the conversation, so they are played again too.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Failure {
    kind: ErrorKind,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refused: Option<Refused>,
}

impl Failure {
    pub(super) fn of(error: &Error) -> Self {
        Self {
            kind: error.kind(),
            message: error.to_string(),
            refused: error.0.refused,
        }
    }

    pub(super) fn restore(&self) -> Error {
        let mut error = Error::new(self.kind, &self.message);
        error.0.refused = self.refused;
        error
    }
}
