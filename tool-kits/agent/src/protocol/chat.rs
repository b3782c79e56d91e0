//! Chat Completions. A turn's one native item is its message.

use serde_json::{Value, json};

use super::fields::{Fields, Raw, raw};
use super::history::{
    Answered, AttachmentPosition, Call, Piece, Writer, is_image_or_pdf, is_pdf, plain_text,
};
use super::{Protocol, calls, finish, items, not_of};
use crate::{Attachment, Error, Finish, ToolCall, Turn, Usage};

pub(super) fn read(reply: &Fields) -> Result<(Turn, Vec<Fields>), Error> {
    let choice = reply
        .objects("choices")
        .next()
        .ok_or_else(|| not_of(Protocol::Chat, "choices"))?;
    let mut message = choice.object("message");
    let usage = reply.object("usage");
    let input = usage.object("prompt_tokens_details");
    // Some servers send the content as a list of parts.
    let parts = || {
        message
            .objects("content")
            .map(|part| part.text("text"))
            .collect()
    };
    let content = message.get::<String>("content").unwrap_or_else(parts);
    let refusal = message.text("refusal");
    let mut turn = Turn::new(content + &refusal).with_usage(
        Usage::new(
            usage.count("prompt_tokens"),
            usage.count("completion_tokens"),
        )
        .with_cached_input(input.count("cached_tokens"))
        .with_cache_write(input.count("cache_write_tokens"))
        .with_reasoning(
            usage
                .object("completion_tokens_details")
                .count("reasoning_tokens"),
        ),
    );
    let mut entries = items(&message, "tool_calls")?;
    // The form of a call from before `tool_calls`.
    if entries.is_empty() && !message.object("function_call").text("name").is_empty() {
        entries.push(Fields::default().with("function", &message.0.remove("function_call")));
    }
    turn.calls = calls::distinct(&mut entries, |entry| {
        let function = entry.object("function");
        Some(
            ToolCall::new(function.text("name"), function.arguments("arguments"))
                .with_id(entry.text("id")),
        )
    });
    message.set("tool_calls", &entries);
    turn.finish = if refusal.is_empty() {
        finish::from_reason(&choice.text("finish_reason"))
    } else {
        Finish::Refused
    };
    // A request takes neither citations nor an empty list of calls. DeepSeek demands its reasoning, even if empty.
    message.0.retain(|key, value| match value.get() {
        "null" => false,
        "[]" | r#""""# => key.starts_with("reasoning"),
        _ => key != "annotations",
    });
    if message.raw("content").is_none() {
        message.set("content", &(!refusal.is_empty()).then_some(refusal));
    }
    let is_empty = turn.text.is_empty() && turn.calls.is_empty();
    Ok((
        turn,
        if is_empty {
            Vec::new()
        } else {
            vec![message.with("role", "assistant")]
        },
    ))
}

pub(super) struct Chat;

impl Writer for Chat {
    fn place_of(&self, attachment: &Attachment) -> AttachmentPosition {
        if is_image_or_pdf(attachment) {
            AttachmentPosition::UserMessage
        } else {
            AttachmentPosition::Nowhere
        }
    }

    fn user(&self, pieces: &[Piece<'_>]) -> Raw {
        let part = |piece: &Piece<'_>| match piece {
            Piece::Text(text) => json!({"type": "text", "text": text}),
            Piece::Media(file) if is_pdf(file) => {
                json!({"type": "file", "file": {"filename": file.name(), "file_data": file.data_url()}})
            }
            Piece::Media(image) => {
                json!({"type": "image_url", "image_url": {"url": image.data_url()}})
            }
        };
        let content =
            plain_text(pieces).map_or_else(|| pieces.iter().map(part).collect(), Value::from);
        raw(&json!({"role": "user", "content": content}))
    }

    fn items(&self, text: &str, calls: &[Call<'_>]) -> Vec<Fields> {
        let message = Fields::default()
            .with("role", "assistant")
            .with("content", &(!text.is_empty()).then_some(text));
        if text.is_empty() && calls.is_empty() {
            Vec::new()
        } else {
            vec![message]
        }
    }

    fn turn(&self, mut items: Vec<Fields>, calls: &mut [Call<'_>]) -> Vec<Raw> {
        for message in items.iter_mut().filter(|_| !calls.is_empty()) {
            let entries = message
                .objects("tool_calls")
                .chain(std::iter::repeat_with(Fields::default));
            let fix = |(call, mut entry): (&Call<'_>, Fields)| {
                let function = entry
                    .object("function")
                    .with("name", &call.name)
                    .with("arguments", call.arguments.get());
                entry.0.remove("index");
                entry
                    .with("id", &call.id)
                    .with("type", "function")
                    .with("function", &function)
            };
            let entries: Vec<_> = calls.iter().zip(entries).map(fix).collect();
            message.set("tool_calls", &entries);
        }
        items.iter().map(raw).collect()
    }

    fn results(&self, answers: &[Answered<'_>]) -> Vec<Raw> {
        let message = |answer: &Answered<'_>| json!({"role": "tool", "tool_call_id": answer.call.id, "content": answer.text});
        answers.iter().map(|answer| raw(&message(answer))).collect()
    }
}
