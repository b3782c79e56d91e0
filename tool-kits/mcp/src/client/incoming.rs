//! Reads what a server sends as leniently as is safe, and gives rmcp a message that it will take.

use rmcp::model::{ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::verbatim;
use crate::json::{Members, member};

pub(super) const MOST_MESSAGE_BYTES: usize = 16 << 20;
/// The code of the error that stands for a reply which cannot be read. It is outside the range that JSON-RPC reserves.
pub(super) const UNREADABLE: ErrorCode = ErrorCode(-40_001);
/// How many braces of a stray print are tried as the start of the message after it.
const MOST_STARTS: usize = 16;

pub(super) enum Incoming {
    Message(Box<ServerJsonRpcMessage>),
    /// A reply that cannot be read or has no id, with any id that can be made out, and what to tell its caller.
    Stray(Option<RequestId>, ErrorData),
    /// Such as a line of a log.
    Other,
}

pub(super) fn read(bytes: &[u8]) -> Incoming {
    let text = without_lone_surrogates(&String::from_utf8_lossy(bytes));
    let mut fault = None;
    for (start, _) in text.match_indices('{').take(MOST_STARTS) {
        match serde_json::Deserializer::from_str(&text[start..])
            .into_iter::<Members>()
            .next()
        {
            Some(Ok(members)) if is_message(&members) => return message(members),
            Some(Err(cause)) => drop(fault.get_or_insert(cause)),
            _ => {}
        }
    }
    match fault {
        Some(cause) if is_reply(&text) => Incoming::Stray(
            id_within(&text),
            unreadable(&format!("is not JSON ({cause})")),
        ),
        _ => Incoming::Other,
    }
}

/// For a message that is too long to keep, from its two ends.
pub(super) fn too_long(ends: &[u8]) -> Incoming {
    let text = String::from_utf8_lossy(ends);
    if !is_reply(&text) {
        return Incoming::Other;
    }
    Incoming::Stray(id_within(&text), too_long_error())
}

pub(super) fn too_long_error() -> ErrorData {
    unreadable(&format!(
        "was over {} MiB, and was dropped; ask for less",
        MOST_MESSAGE_BYTES >> 20
    ))
}

pub(super) fn unreadable(what: &str) -> ErrorData {
    ErrorData::new(UNREADABLE, what.to_owned(), None)
}

fn is_message(members: &Members) -> bool {
    members.contains_key("jsonrpc")
        || (members.contains_key("id")
            && (members.contains_key("result") || members.contains_key("error")))
}

fn is_reply(text: &str) -> bool {
    let position = |key| text.find(key).unwrap_or(usize::MAX);
    position("\"result\"").min(position("\"error\"")) < position("\"method\"")
        && text.contains("\"jsonrpc\"")
}

/// SDKs write the id before the result or after it, so one within the result is never taken.
fn id_within(text: &str) -> Option<RequestId> {
    let value_after = |start: usize| {
        let rest = text[start + "\"id\"".len()..]
            .trim_start()
            .strip_prefix(':')?;
        let end = rest.find([',', '}'])?;
        Some((serde_json::from_str(&rest[..end]).ok()?, &rest[end..]))
    };
    let head = &text[..text.find("\"result\"").or_else(|| text.find("\"error\""))?];
    if let Some(start) = head.find("\"id\"") {
        return value_after(start).map(|(id, _)| id);
    }
    let (id, rest) = value_after(text.rfind("\"id\"")?)?;
    (rest.trim() == "}").then_some(id)
}

fn message(members: Members) -> Incoming {
    if members.contains_key("method") {
        let typed = serde_json::to_string(&members).and_then(|json| serde_json::from_str(&json));
        return typed.map_or(Incoming::Other, Incoming::Message);
    }
    let id: Option<RequestId> = member(&members, "id");
    if let Some(error) = members.get("error").filter(|error| error.get() != "null") {
        return Incoming::Stray(id, error_of(error));
    }
    let Some(result) = members.get("result") else {
        return Incoming::Stray(id, unreadable("has neither a result nor an error"));
    };
    let json = json!({"jsonrpc": "2.0", "id": id, "result": for_rmcp(result)}).to_string();
    match serde_json::from_str(&json) {
        Ok(message) => Incoming::Message(message),
        Err(_) => Incoming::Stray(id, unreadable("is not one that MCP allows")),
    }
}

fn error_of(error: &RawValue) -> ErrorData {
    let members: Members = serde_json::from_str(error.get()).unwrap_or_default();
    let code = member(&members, "code").map_or(ErrorCode::INTERNAL_ERROR, ErrorCode);
    let message: String = member(&members, "message").unwrap_or_else(|| error.get().to_owned());
    ErrorData::new(code, message, member(&members, "data"))
}

/// A list or a tool's result is carried [verbatim], beside as much as rmcp needs of it.
fn for_rmcp(result: &RawValue) -> Value {
    let members: Members = serde_json::from_str(result.get()).unwrap_or_default();
    let has = |name| members.contains_key(name) && !members.contains_key("content");
    if has("protocolVersion")
        || has("supportedVersions")
        || member::<String>(&members, "resultType").is_some_and(|kind| kind == "input_required")
    {
        return serde_json::from_str(result.get()).unwrap_or_default();
    }
    let meta = json!({verbatim::KEY: result.get()});
    match member::<Vec<Box<RawValue>>>(&members, "tools").filter(|_| has("tools")) {
        Some(tools) => {
            json!({"tools": tools.iter().filter_map(|tool| with_headers(tool)).collect::<Value>(), "_meta": meta})
        }
        None => json!({"content": [], "_meta": meta}),
    }
}

/// rmcp learns from a tool's schema which arguments go into headers, and drops a tool that has them wrong.
fn with_headers(tool: &RawValue) -> Option<Value> {
    let members: Members = serde_json::from_str(tool.get()).ok()?;
    let name: String = member(&members, "name")?;
    let schema = members
        .get("inputSchema")
        .filter(|schema| schema.get().contains("x-mcp-header"));
    // A schema that is nested too deeply must fail here, and not with the whole list.
    let nested = schema
        .and_then(|schema| serde_json::from_str::<Value>(&format!("[[[[[[{schema}]]]]]]")).ok());
    let schema = nested
        .map(|mut nested| nested[0][0][0][0][0][0].take())
        .filter(Value::is_object);
    Some(json!({"name": name, "inputSchema": schema.unwrap_or(json!({}))}))
}

/// JavaScript leaves half a character where it cuts a string, and JSON can spell that, but Rust cannot hold it.
fn without_lone_surrogates(text: &str) -> String {
    let unit_at = |rest: &str| u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut clean = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find('\\') {
        clean.push_str(&rest[..start]);
        rest = &rest[start..];
        let length = match unit_at(rest) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(&rest[6..]), Some(0xDC00..=0xDFFF)) => 12,
            Some(0xD800..=0xDFFF) => {
                clean.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[6..];
                continue;
            }
            _ if rest.starts_with("\\\\") => 2,
            _ => 1,
        };
        clean.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    clean + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn no_line_panics_and_a_whole_reply_is_found_after_any_print() {
        let piece = prop::sample::select(
            &[
                "{",
                "}",
                "\"",
                "\\",
                "\\ud83d",
                "\\ude00",
                "\\u",
                "é",
                "\"id\"",
                ":",
                "7",
                ",",
                "\"result\"",
                "\"jsonrpc\"",
                " ",
            ][..],
        );
        let held = test_support::runner(2000).run(&prop::collection::vec(piece, 0..10), |pieces| {
            let print = pieces.concat();
            read(print.as_bytes());
            too_long(print.as_bytes());
            let line = format!(
                "{print} ... {}",
                json!({"jsonrpc": "2.0", "id": 3, "result": {"content": []}})
            );
            prop_assert!(matches!(read(line.as_bytes()), Incoming::Message(_)));
            Ok(())
        });
        held.unwrap();
    }
}
