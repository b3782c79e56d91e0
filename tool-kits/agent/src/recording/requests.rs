//! Follows a model's requests, and gives each as what has changed.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use toolwright::{Dialect, Tool};

use super::file::{Entry, EntryKind, Lines, Request, SavedTurn};
use super::ids::Ids;
use crate::{Attachment, Message, Query, ToolChoice, Turn};

/// All that a model is sent.
#[derive(Clone, Default)]
pub(super) struct Sent {
    pub(super) instructions: Lines,
    pub(super) tools: BTreeMap<String, Value>,
    pub(super) tool_choice: String,
    pub(super) messages: Vec<Entry>,
}

impl Sent {
    pub(super) fn apply(&mut self, request: Request) {
        if let Some(instructions) = request.instructions {
            self.instructions = instructions;
        }
        if let Some(tools) = request.tools {
            self.tools = tools;
        }
        if let Some(tool_choice) = request.tool_choice {
            self.tool_choice = tool_choice;
        }
        self.messages.truncate(request.keep.unwrap_or(usize::MAX));
        self.messages.extend(request.messages);
    }
}

#[derive(Default)]
pub(super) struct Requests {
    pub(super) last: Sent,
    pub(super) ids: Ids,
}

impl Requests {
    pub(super) fn next(&mut self, query: &Query<'_>) -> Request {
        fn changed<T: Clone + PartialEq>(now: &T, before: &T) -> Option<T> {
            (now != before).then(|| now.clone())
        }
        let now = self.sent(query);
        let last = &self.last;
        let kept = now
            .messages
            .iter()
            .zip(&last.messages)
            .take_while(|(now, last)| now == last)
            .count();
        let request = Request {
            instructions: changed(&now.instructions, &last.instructions),
            tools: changed(&now.tools, &last.tools),
            tool_choice: changed(&now.tool_choice, &last.tool_choice),
            keep: changed(&kept, &last.messages.len()),
            messages: now.messages[kept..].to_vec(),
        };
        self.last = now;
        request
    }

    /// The turn is then among the earlier messages, and is not saved twice.
    pub(super) fn answered_by(&mut self, turn: &Turn) -> SavedTurn {
        let saved = SavedTurn::of(turn, &self.ids);
        let entry = self.turn_entry(turn);
        self.last.messages.push(entry);
        saved
    }

    pub(super) fn sent(&mut self, query: &Query<'_>) -> Sent {
        let mut messages = Vec::new();
        let mut calls = &[][..];
        for message in query.messages() {
            match message {
                Message::Prompt(prompt) => messages.push(self.entry(
                    EntryKind::Prompt,
                    prompt.text(),
                    prompt.attachments(),
                )),
                Message::Notice(text) => messages.push(self.entry(EntryKind::Notice, text, &[])),
                Message::Turn(turn) => {
                    calls = turn.calls();
                    messages.push(self.turn_entry(turn));
                }
                Message::Results(results) => {
                    for (call, result) in calls.iter().zip(results) {
                        let kind = if result.is_error() {
                            EntryKind::Error
                        } else {
                            EntryKind::Result
                        };
                        let tool = Some(call.tool().to_owned());
                        messages.push(Entry {
                            tool,
                            ..self.entry(kind, result.text(), result.attachments())
                        });
                    }
                }
            }
        }
        let tools = query
            .tools()
            .iter()
            .chain(query.searchable_tools.unwrap_or_default());
        Sent {
            instructions: Lines(query.instructions().unwrap_or_default().to_owned()),
            tools: tools.map(declaration).collect(),
            tool_choice: match query.tool_choice() {
                ToolChoice::Auto => "auto".to_owned(),
                ToolChoice::None => "none".to_owned(),
                ToolChoice::Required => "required".to_owned(),
                ToolChoice::Tool(name) => format!("tool {name}"),
            },
            messages,
        }
    }

    pub(super) fn turn_entry(&self, turn: &Turn) -> Entry {
        let mut text = turn.text().to_owned();
        for call in turn.calls() {
            text.push_str(&format!("\n{} {}", call.tool(), call.arguments()));
        }
        Entry {
            kind: EntryKind::Turn,
            tool: None,
            text: Lines(self.ids.hide_known(&text)),
            attachments: Vec::new(),
        }
    }

    fn entry(&mut self, kind: EntryKind, text: &str, attachments: &[Attachment]) -> Entry {
        let describe = |attachment: &Attachment| {
            let digest = hmac_sha256::Hash::hash(attachment.data());
            format!(
                "{attachment:?} {}",
                BASE64_URL_SAFE_NO_PAD.encode(&digest[..12])
            )
        };
        Entry {
            kind,
            tool: None,
            text: Lines(self.ids.hide(text)),
            attachments: attachments.iter().map(describe).collect(),
        }
    }
}

fn declaration(tool: &Tool) -> (String, Value) {
    let declared = serde_json::to_value(Dialect::Anthropic.declare([tool])).unwrap_or_default();
    let mut declaration = json!({"description": declared[0]["description"], "parameters": declared[0]["input_schema"]});
    declaration.sort_all_objects();
    (tool.spec().name().to_owned(), declaration)
}
