//! Says where a request first departs from the recorded one.

use serde_json::Value;

use super::file::{Entry, EntryKind};
use super::requests::Sent;
use crate::clip;

const BYTES_BEFORE: usize = 40;
const QUOTED_BYTES: usize = 200;

pub(super) fn first(recorded: &Sent, now: &Sent, ignored_tools: &[String]) -> Option<String> {
    in_text(
        "the instructions",
        &recorded.instructions.0,
        &now.instructions.0,
    )
    .or_else(|| in_tools(recorded, now))
    .or_else(|| in_text("the tool choice", &recorded.tool_choice, &now.tool_choice))
    .or_else(|| in_messages(&recorded.messages, &now.messages, ignored_tools))
}

fn in_tools(recorded: &Sent, now: &Sent) -> Option<String> {
    if let Some(name) = now
        .tools
        .keys()
        .find(|name| !recorded.tools.contains_key(*name))
    {
        return Some(format!("the tool `{name}` is new"));
    }
    recorded
        .tools
        .iter()
        .find_map(|(name, declaration)| match now.tools.get(name) {
            Some(current) => in_value(name, &mut Vec::new(), declaration, current),
            None => Some(format!("the tool `{name}` is gone")),
        })
}

fn in_value<'a>(
    tool: &str,
    path: &mut Vec<&'a str>,
    recorded: &'a Value,
    now: &'a Value,
) -> Option<String> {
    if recorded == now {
        return None;
    }
    if let (Value::Object(old), Value::Object(new)) = (recorded, now)
        && let Some(key) = old
            .keys()
            .chain(new.keys())
            .find(|key| recorded[key] != now[key])
    {
        path.push(key);
        return in_value(tool, path, &recorded[key], &now[key]);
    }
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    in_text(
        &format!("the {} of `{tool}`", path.join(".")),
        &text(recorded),
        &text(now),
    )
}

fn in_messages(recorded: &[Entry], now: &[Entry], ignored_tools: &[String]) -> Option<String> {
    let is_ignored = |entry: &Entry| {
        entry
            .tool
            .as_ref()
            .is_some_and(|tool| ignored_tools.contains(tool))
    };
    (0..recorded.len().max(now.len())).find_map(|index| {
        match (recorded.get(index), now.get(index)) {
            (Some(old), Some(new)) if old.kind == new.kind && old.tool == new.tool => {
                let files = || {
                    in_text(
                        &format!("the files of {}", name(old)),
                        &old.attachments.join(", "),
                        &new.attachments.join(", "),
                    )
                };
                in_text(&name(old), &old.text.0, &new.text.0)
                    .or_else(files)
                    .filter(|_| !is_ignored(old))
            }
            (old, new) => {
                let quoted = |entry: Option<&Entry>| {
                    entry.map_or("nothing".to_owned(), |entry| {
                        format!("{} {:?}", name(entry), clip(&entry.text.0, QUOTED_BYTES))
                    })
                };
                Some(format!(
                    "message {} was {}, and is now {}",
                    index + 1,
                    quoted(old),
                    quoted(new)
                ))
            }
        }
    })
}

fn name(entry: &Entry) -> String {
    let tool = entry.tool.as_deref().unwrap_or_default();
    match entry.kind {
        EntryKind::Prompt => "the prompt".to_owned(),
        EntryKind::Notice => "the notice".to_owned(),
        EntryKind::Turn => "the model's turn".to_owned(),
        EntryKind::Result => format!("the result of `{tool}`"),
        EntryKind::Error => format!("the error of `{tool}`"),
    }
}

/// Quotes both texts from shortly before the place where they part.
fn in_text(what: &str, recorded: &str, now: &str) -> Option<String> {
    if recorded == now {
        return None;
    }
    let same = recorded
        .bytes()
        .zip(now.bytes())
        .take_while(|(old, new)| old == new)
        .count();
    let start = recorded.floor_char_boundary(same.saturating_sub(BYTES_BEFORE));
    let quoted = |text: &str| {
        format!(
            "{}{}",
            if start > 0 { "…" } else { "" },
            clip(&text[start..], QUOTED_BYTES)
        )
    };
    Some(format!(
        "{what} changed from {:?} to {:?}",
        quoted(recorded),
        quoted(now)
    ))
}
