//! What dispatch does to an outcome on its way out.

use serde_json::Value;

use super::{Extra, Form, Outcome, Status, error_text};
use crate::error::credentials::mask_credentials;
use crate::error::source::Source;
use crate::json::{Json, parse};
use crate::notes::Notes;
use crate::{Content, Limits, Part};

pub fn extra(outcome: &mut Outcome) -> &mut Extra {
    outcome.extra()
}

pub fn is_json(outcome: &Outcome) -> bool {
    outcome.form != Form::Text
}

/// About how much memory it holds.
pub fn weight(outcome: &Outcome) -> usize {
    outcome.text.len()
        + outcome.mcp_result().map_or(0, str::len)
        + outcome.parts().iter().map(Part::weight).sum::<usize>()
}

/// The head of `text`, with a marker that ends in `advice`.
pub fn head(text: &str, limit: usize, advice: &str) -> String {
    let head = &text[..text.floor_char_boundary(limit)];
    format!(
        "{head}\n[cut: this is the first {} of {} bytes; {advice}]",
        head.len(),
        text.len()
    )
}

/// Cuts a text that is past the limit. An error's stays JSON, with its kind.
#[cold]
pub fn cut(outcome: &mut Outcome, limit: usize, advice: &str) {
    // A worker may have cut it already, and the marker takes it past the limit.
    if outcome.text.len() <= limit || outcome.is_cut() {
        return;
    }
    outcome.forget_mcp_result();
    if let Some(error) = outcome.error() {
        let is_long = error.message().len() > limit;
        let has_long_notes = error.0.notes.to_string().len() > limit;
        let mut message = if is_long {
            head(error.message(), limit, "the rest is not shown")
        } else {
            error.message().to_owned()
        };
        if has_long_notes {
            message.push_str("\n[cut: the metadata and instructions are too long to show]");
        }
        let notes = if has_long_notes {
            &Notes::default()
        } else {
            &error.0.notes
        };
        outcome.text = error_text(error.kind(), &message, notes);
        outcome.extra().cut = is_long || has_long_notes;
    } else {
        (outcome.text, outcome.form) = (head(&outcome.text, limit, advice), Form::Text);
        outcome.extra().cut = true;
    }
}

/// Hides from the model the text of an error that nobody wrote for it.
pub fn mask_foreign_error(outcome: &mut Outcome, tool: &str) {
    if let Some(mut error) = outcome.error().filter(|error| error.0.foreign).cloned() {
        let written = error
            .0
            .source
            .iter()
            .flat_map(Source::tool_errors)
            .find(|inner| !inner.foreign);
        error.0.message = match written {
            Some(written) => written.message.clone(),
            None => format!(
                "`{tool}` failed, and the cause is not shown to you. Tell the user, or try another way."
            ),
        };
        outcome.set_error(error);
    }
}

/// It changes no other outcome than an error.
pub fn add_instruction_to_error(outcome: &mut Outcome, instruction: String) {
    if let Some(error) = outcome.error().cloned() {
        outcome.set_error(error.with_instruction(instruction));
    }
}

/// Masks what looks like a credential in all that the model reads of an error.
pub fn mask_credentials_in_error(outcome: &mut Outcome) {
    let Some(mut error) = outcome.error().cloned().filter(|_| !outcome.is_cut()) else {
        return;
    };
    let details = &mut error.0.0;
    mask_credentials(&mut details.message);
    details
        .faults
        .iter_mut()
        .for_each(|fault| mask_credentials(&mut fault.message));
    details
        .notes
        .instructions
        .iter_mut()
        .for_each(mask_credentials);
    details
        .notes
        .metadata
        .iter_mut()
        .for_each(|(_, value)| mask_credentials_in_value(value));
    outcome.set_error(error);
}

fn mask_credentials_in_value(value: &mut Value) {
    match value {
        Value::String(text) => mask_credentials(text),
        Value::Array(items) => items.iter_mut().for_each(mask_credentials_in_value),
        Value::Object(members) => members.values_mut().for_each(mask_credentials_in_value),
        _ => {}
    }
}

/// Leaves the model only the names of what was stored.
pub fn hide_result<'a>(outcome: &mut Outcome, stored: impl Iterator<Item = &'a str>) {
    outcome.forget_mcp_result();
    let stored: Vec<_> = stored.collect();
    let stored = if stored.is_empty() {
        String::new()
    } else {
        format!(r#","stored":{}"#, Value::from(stored))
    };
    (outcome.text, outcome.status, outcome.form) = (
        format!(r#"{{"status":"success"{stored}}}"#),
        Status::Success,
        Form::Envelope,
    );
}

/// Shows the person the whole result: text as Markdown, a list of objects as a table, else as JSON.
pub fn show_to_person(outcome: &mut Outcome) {
    outcome.forget_mcp_result();
    let parsed = || {
        parse::document(&outcome.text, Limits::DEEPEST)
            .ok()
            .map(|parsed| parsed.value)
    };
    let result = match outcome.form {
        Form::Text => Some(outcome.text.as_str().into()),
        Form::Json => parsed(),
        Form::Envelope => parsed().and_then(|envelope| envelope.get("content").cloned()),
    };
    let content = match result.filter(|_| outcome.status == Status::Success) {
        None => return,
        Some(Json::String(text)) => Content::Markdown { text },
        Some(Json::Array(rows)) if rows.iter().all(|row| row.as_object().is_some()) => table(&rows),
        // Four spaces make a code block that no text inside it can end.
        Some(other) => Content::Markdown {
            text: format!(
                "    {}",
                serde_json::to_string_pretty(&other)
                    .unwrap_or_default()
                    .replace('\n', "\n    ")
            ),
        },
    };
    outcome
        .extra()
        .attachments
        .parts
        .push(Part::new(content).for_person());
}

fn table(rows: &[Json]) -> Content {
    let mut columns = Vec::new();
    let mut seen = foldhash::HashSet::default();
    for (name, _) in rows
        .iter()
        .filter_map(Json::as_object)
        .flat_map(|row| row.iter())
    {
        if seen.insert(name) {
            columns.push(name.clone());
        }
    }
    let cells = |row: &Json| {
        columns
            .iter()
            .map(|name| row.get(name).map_or(Value::Null, Json::to_value))
            .collect()
    };
    Content::Table {
        rows: rows.iter().map(cells).collect(),
        columns,
        is_cut: false,
        metrics: 0,
    }
}
