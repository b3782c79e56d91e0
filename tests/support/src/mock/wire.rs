//! A model's turn as each provider sends it, whole and streamed.

use serde_json::{Value, json};
use toolwright_agent::Protocol;

use super::rules::{signature, text_of};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Normal,
    CutOff,
    Refused,
}

/// Every turn reads 100 tokens, 40 of them cached, and writes 20, 5 of them reasoning.
#[derive(Clone, Default)]
pub struct Said {
    pub text: String,
    /// Id, name and the text of the arguments.
    pub calls: Vec<[String; 3]>,
    pub thinks: bool,
    pub ending: Ending,
}

impl From<&str> for Said {
    fn from(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            ..Self::default()
        }
    }
}

impl Said {
    pub fn call(id: &str, name: &str, arguments: &str) -> Self {
        Self::default().and_call(id, name, arguments)
    }

    pub fn and_call(mut self, id: &str, name: &str, arguments: &str) -> Self {
        self.calls.push([id, name, arguments].map(str::to_owned));
        self
    }

    pub fn thinking(self) -> Self {
        Self {
            thinks: true,
            ..self
        }
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

pub const THOUGHT: &str = "Let me see… ünïcödé.";

pub fn whole(protocol: Protocol, said: &Said, request: &Value) -> Value {
    let reason = |normal, cut_off, refused| [normal, cut_off, refused][said.ending as usize];
    let text = Some(&said.text).filter(|text| !text.is_empty());
    let object =
        |arguments: &str| serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
    match protocol {
        Protocol::Responses => {
            let summary = json!([{"type": "summary_text", "text": THOUGHT}]);
            let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "sealed"});
            let message = text.map(|text| {
                let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
                json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "final_answer", "content": content})
            });
            let calls = said.calls.iter().enumerate().map(|(index, [id, name, arguments])| {
                let item = format!("fc_{}{index}", if said.thinks { "reasoned_" } else { "" });
                json!({"type": "function_call", "id": item, "call_id": id, "name": name, "arguments": arguments, "status": "completed"})
            });
            let output: Value = said
                .thinks
                .then_some(reasoning)
                .into_iter()
                .chain(message)
                .chain(calls)
                .collect();
            let details = (said.ending != Ending::Normal)
                .then(|| json!({"reason": reason("", "max_output_tokens", "content_filter")}));
            json!({
                "id": "resp_1", "object": "response", "created_at": 1, "model": "model", "output": output, "error": null,
                "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
                "status": reason("completed", "incomplete", "incomplete"), "incomplete_details": details,
                "usage": {
                    "input_tokens": 100, "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 0},
                    "output_tokens": 20, "output_tokens_details": {"reasoning_tokens": 5}, "total_tokens": 120,
                },
            })
        }
        Protocol::Chat => {
            let call = |[id, name, arguments]: &[String; 3]| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
            let calls =
                (!said.calls.is_empty()).then(|| said.calls.iter().map(call).collect::<Value>());
            let finish = reason(
                if calls.is_some() {
                    "tool_calls"
                } else {
                    "stop"
                },
                "length",
                "content_filter",
            );
            let message = json!({"role": "assistant", "content": text, "refusal": null, "annotations": [], "tool_calls": calls});
            json!({
                "id": "chat_1", "object": "chat.completion", "created": 1, "model": "model",
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": {
                    "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40},
                    "completion_tokens": 20, "completion_tokens_details": {"reasoning_tokens": 5}, "total_tokens": 120,
                },
            })
        }
        Protocol::Messages => {
            let before = request["messages"]
                .as_array()
                .map_or(&[][..], Vec::as_slice);
            let thinking = json!({"type": "thinking", "thinking": THOUGHT, "signature": signature(request, before, THOUGHT)});
            let thinking = said.thinks.then(|| {
                [
                    thinking,
                    json!({"type": "redacted_thinking", "data": "sealed"}),
                ]
            });
            let calls = said.calls.iter().map(
                |[id, name, arguments]| json!({"type": "tool_use", "id": id, "name": name, "input": object(arguments)}),
            );
            let blocks = thinking
                .into_iter()
                .flatten()
                .chain(text.map(|text| json!({"type": "text", "text": text})));
            json!({
                "id": "msg_1", "type": "message", "role": "assistant", "model": "model", "content": blocks.chain(calls).collect::<Value>(),
                "stop_reason": reason(if said.calls.is_empty() { "end_turn" } else { "tool_use" }, "max_tokens", "refusal"),
                "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20, "output_tokens_details": {"thinking_tokens": 5}},
            })
        }
        _ => {
            let calls = said
                .calls
                .iter()
                .enumerate()
                .map(|(index, [id, name, arguments])| {
                    let mut part =
                        json!({"functionCall": {"name": name, "args": object(arguments)}});
                    if !id.is_empty() {
                        part["functionCall"]["id"] = json!(id);
                    }
                    if index == 0 {
                        part["thoughtSignature"] = json!("c2lnbmVk");
                    }
                    part
                });
            let thought = said
                .thinks
                .then(|| json!({"text": THOUGHT, "thought": true}));
            let parts: Value = thought
                .into_iter()
                .chain(text.map(|text| json!({"text": text})))
                .chain(calls)
                .collect();
            json!({
                "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason("STOP", "MAX_TOKENS", "SAFETY")}],
                "usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 15, "thoughtsTokenCount": 5},
            })
        }
    }
}

/// The stream that adds up to a whole reply.
pub fn events(protocol: Protocol, whole: &Value) -> Vec<Value> {
    match protocol {
        Protocol::Responses => responses_events(whole),
        Protocol::Chat => chat_events(whole),
        Protocol::Messages => messages_events(whole),
        _ => gemini_events(whole),
    }
}

fn pieces(text: &Value) -> Vec<String> {
    text_of(text)
        .chars()
        .collect::<Vec<_>>()
        .chunks(9)
        .map(String::from_iter)
        .collect()
}

fn numbered(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}

fn responses_events(whole: &Value) -> Vec<Value> {
    let mut events = Vec::new();
    for (index, item) in numbered(&whole["output"]) {
        let (kind, text, place) = match text_of(&item["type"]) {
            "reasoning" => (
                "reasoning_summary_text",
                &item["summary"][0]["text"],
                json!({"summary_index": 0}),
            ),
            "message" => (
                "output_text",
                &item["content"][0]["text"],
                json!({"content_index": 0, "logprobs": []}),
            ),
            _ => ("function_call_arguments", &item["arguments"], json!({})),
        };
        for piece in pieces(text) {
            let mut event = json!({"type": format!("response.{kind}.delta"), "output_index": index, "item_id": item["id"], "delta": piece});
            event
                .as_object_mut()
                .unwrap()
                .extend(place.as_object().unwrap().clone());
            events.push(event);
        }
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    events.push(
        json!({"type": format!("response.{}", text_of(&whole["status"])), "response": whole}),
    );
    events
        .iter_mut()
        .enumerate()
        .for_each(|(number, event)| event["sequence_number"] = json!(number));
    events
}

pub fn chat_chunk(delta: Value, finish: &Value) -> Value {
    let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
    json!({"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": "model", "choices": choices})
}

fn chat_events(whole: &Value) -> Vec<Value> {
    let choice = &whole["choices"][0];
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    deltas.extend(
        pieces(&choice["message"]["content"])
            .iter()
            .map(|piece| json!({"content": piece})),
    );
    for (index, call) in numbered(&choice["message"]["tool_calls"]) {
        let function = json!({"name": call["function"]["name"], "arguments": ""});
        deltas.push(
            json!({"tool_calls": [{"index": index, "id": call["id"], "type": "function", "function": function}]}),
        );
        let fragment =
            |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
        deltas.extend(
            pieces(&call["function"]["arguments"])
                .into_iter()
                .map(fragment),
        );
    }
    let end = chat_chunk(json!({}), &choice["finish_reason"]);
    let mut usage = chat_chunk(json!({}), &Value::Null);
    (usage["choices"], usage["usage"]) = (json!([]), whole["usage"].clone());
    deltas
        .into_iter()
        .map(|delta| chat_chunk(delta, &Value::Null))
        .chain([end, usage])
        .collect()
}

fn messages_events(whole: &Value) -> Vec<Value> {
    let mut start = whole.clone();
    (
        start["content"],
        start["stop_reason"],
        start["usage"]["output_tokens"],
    ) = (json!([]), Value::Null, json!(1));
    let mut events = vec![json!({"type": "message_start", "message": start})];
    for (index, block) in numbered(&whole["content"]) {
        let mut block = block.clone();
        let mut deltas = Vec::new();
        for (key, kind) in [
            ("text", "text"),
            ("thinking", "thinking"),
            ("signature", "signature"),
            ("input", "input_json"),
        ] {
            let Some(value) = block.get_mut(key) else {
                continue;
            };
            let value =
                std::mem::replace(value, if key == "input" { json!({}) } else { json!("") });
            let (key, text) = if key != "input" {
                (key, value)
            } else {
                (
                    "partial_json",
                    json!(value.as_str().map_or(value.to_string(), str::to_owned)),
                )
            };
            deltas.extend(
                pieces(&text)
                    .iter()
                    .map(|piece| json!({"type": format!("{kind}_delta"), key: piece})),
            );
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": {"output_tokens": 20}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn gemini_events(whole: &Value) -> Vec<Value> {
    let mut events = Vec::new();
    for (_, part) in numbered(&whole["candidates"][0]["content"]["parts"]) {
        let with_text = |piece| {
            let mut part = part.clone();
            part["text"] = json!(piece);
            part
        };
        let parts = if part["text"].is_null() {
            vec![part.clone()]
        } else {
            pieces(&part["text"]).into_iter().map(with_text).collect()
        };
        events.extend(
            parts.iter().map(
                |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}),
            ),
        );
    }
    let mut last = whole.clone();
    last["candidates"][0]["content"]["parts"] = json!([{"text": ""}]);
    events.push(last);
    events
}
