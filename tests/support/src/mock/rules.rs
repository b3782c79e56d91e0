//! What providers demand of a request, and the SDKs' types cannot say: pairing, order, names and signatures.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::dialect_rules::{self, ensure, is_tool_name};
use serde_json::{Value, json};
use toolwright::Dialect;
use toolwright_agent::Protocol;

/// The first rule that the body breaks.
pub fn check(protocol: Protocol, body: &Value) -> Result<(), String> {
    let tools = if protocol == Protocol::Gemini {
        &body["tools"][0]["functionDeclarations"]
    } else {
        &body["tools"]
    };
    if tools.is_null() {
        ensure(
            body["tool_choice"].is_null() && body["toolConfig"].is_null(),
            "there is a choice without tools",
        )?;
    } else {
        ensure(!list(tools).is_empty(), "the list of tools is empty")?;
        let dialect = if protocol == Protocol::Messages {
            Dialect::AnthropicStrict
        } else {
            protocol.dialect()
        };
        let mut own = list(tools).to_vec();
        own.retain(|tool| !text_of(&tool["type"]).starts_with("tool_search"));
        let can_search = own.len() < list(tools).len();
        for tool in own.iter_mut().filter_map(Value::as_object_mut) {
            ensure(
                tool.remove("defer_loading").is_none() || can_search,
                "a tool is deferred, and nothing can find it",
            )?;
        }
        dialect_rules::check(dialect, &own.into())?;
    }
    let mut ledger = Ledger::default();
    match protocol {
        Protocol::Responses => responses(body, &mut ledger),
        Protocol::Chat => chat(body, &mut ledger),
        Protocol::Messages => messages(body, &mut ledger),
        _ => gemini(body),
    }?;
    ledger.settle()
}

/// Anthropic's thinking is bound to the instructions, the tools and every message before it.
pub fn signature(body: &Value, before: &[Value], thought: &str) -> String {
    let mut hasher = DefaultHasher::new();
    json!([body["system"], body["tools"], before, thought]).hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[derive(Default)]
struct Ledger {
    used: Vec<String>,
    open: Vec<String>,
}

impl Ledger {
    fn call(&mut self, id: &Value, name: &Value, arguments: &Value) -> Result<(), String> {
        let id = text_of(id).to_owned();
        ensure(
            is_tool_name(&id) && !self.used.contains(&id),
            "a call's id is empty, misspelt or used twice",
        )?;
        ensure(
            is_tool_name(text_of(name)),
            "a call's name is not a tool's name",
        )?;
        let parsed = arguments.as_str().map_or(Some(arguments.clone()), |text| {
            serde_json::from_str(text).ok()
        });
        ensure(
            parsed.is_some_and(|arguments| arguments.is_object()),
            "a call's arguments are not a JSON object",
        )?;
        self.used.push(id.clone());
        self.open.push(id);
        Ok(())
    }

    fn result(&mut self, id: &Value) -> Result<(), String> {
        ensure(
            self.open.first().is_some_and(|open| open == id),
            "a result answers no open call, or is out of order",
        )?;
        self.open.remove(0);
        Ok(())
    }

    fn settle(&self) -> Result<(), String> {
        ensure(
            self.open.is_empty(),
            "a call has no result straight after it",
        )
    }
}

fn responses(body: &Value, ledger: &mut Ledger) -> Result<(), String> {
    let items = list(&body["input"]);
    let mut has_reasoned = false;
    for (index, item) in items.iter().enumerate() {
        match text_of(&item["type"]) {
            "function_call" => {
                ensure(
                    has_reasoned || !text_of(&item["id"]).contains("reasoned"),
                    "a call has lost its reasoning",
                )?;
                ledger.call(&item["call_id"], &item["name"], &item["arguments"])?;
            }
            "function_call_output" => {
                has_reasoned = false;
                ledger.result(&item["call_id"])?;
            }
            "reasoning" => {
                has_reasoned = true;
                ensure(
                    item["encrypted_content"] == "sealed",
                    "reasoning has lost its encrypted content",
                )?;
                let next = items.get(index + 1).unwrap_or(&Value::Null);
                ensure(
                    next["type"] == "function_call" || next["role"] == "assistant",
                    "reasoning has lost what followed it",
                )?;
            }
            _ if item["role"] == "user" => ledger.settle()?,
            _ => {}
        }
    }
    Ok(())
}

fn chat(body: &Value, ledger: &mut Ledger) -> Result<(), String> {
    for (index, message) in list(&body["messages"]).iter().enumerate() {
        if message["role"] == "tool" {
            ledger.result(&message["tool_call_id"])?;
            continue;
        }
        ledger.settle()?;
        ensure(
            message["role"] != "system" || index == 0,
            "the system message is not the first",
        )?;
        ensure(
            message["tool_calls"] != json!([]),
            "a list of calls is empty",
        )?;
        ensure(
            !message["content"].is_null() || !message["tool_calls"].is_null(),
            "a message is empty",
        )?;
        for call in list(&message["tool_calls"]) {
            ledger.call(
                &call["id"],
                &call["function"]["name"],
                &call["function"]["arguments"],
            )?;
        }
    }
    Ok(())
}

fn messages(body: &Value, ledger: &mut Ledger) -> Result<(), String> {
    let messages = list(&body["messages"]);
    ensure(
        messages
            .first()
            .is_some_and(|first| first["role"] == "user"),
        "the first message is not the user's",
    )?;
    for (index, message) in messages.iter().enumerate() {
        ensure(
            message["content"] != json!([]) && message["content"] != "",
            "a message is empty",
        )?;
        let blocks = list(&message["content"]);
        let results = blocks
            .iter()
            .take_while(|block| block["type"] == "tool_result")
            .count();
        blocks[..results]
            .iter()
            .try_for_each(|block| ledger.result(&block["tool_use_id"]))?;
        ledger.settle()?;
        for block in &blocks[results..] {
            match text_of(&block["type"]) {
                "tool_use" => ledger.call(&block["id"], &block["name"], &block["input"])?,
                "tool_result" => return Err("a result comes after text".to_owned()),
                "text" => ensure(
                    !text_of(&block["text"]).trim().is_empty(),
                    "a text is empty",
                )?,
                "thinking" => {
                    let signed = signature(body, &messages[..index], text_of(&block["thinking"]));
                    ensure(
                        block["signature"] == signed,
                        "thinking, or what came before it, has been changed",
                    )?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn gemini(body: &Value) -> Result<(), String> {
    let mut calls = Vec::new();
    for content in list(&body["contents"]) {
        let parts = list(&content["parts"]);
        let identities = |key| {
            parts
                .iter()
                .filter_map(move |part| part.get(key))
                .map(|named| (&named["name"], &named["id"]))
        };
        ensure(!parts.is_empty(), "a message is empty")?;
        ensure(
            identities("functionResponse").eq(calls),
            "the responses are not those of the calls before them",
        )?;
        calls = identities("functionCall").collect();
        if let Some(first) = parts.iter().find(|part| part.get("functionCall").is_some()) {
            let known = ["c2lnbmVk", "skip_thought_signature_validator"];
            ensure(
                known.contains(&text_of(&first["thoughtSignature"])),
                "a call has lost its signature",
            )?;
        }
        let mut responses = parts
            .iter()
            .filter_map(|part| part.pointer("/functionResponse/response"));
        ensure(
            responses.all(|response| !response.to_string().contains(r#""$ref":"#)),
            "a `$ref` points to no part",
        )?;
    }
    ensure(calls.is_empty(), "a call has no result straight after it")
}
