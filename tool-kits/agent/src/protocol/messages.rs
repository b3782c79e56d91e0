//! Anthropic's Messages API. A turn's native items are its content blocks.

use serde_json::{Value, json};

use super::fields::{Fields, Raw, raw};
use super::history::{
    Answered, AttachmentPosition, Call, Piece, Writer, is_image_or_pdf, is_pdf, plain_text,
};
use super::{Protocol, calls, finish, items, not_of};
use crate::{Attachment, Error, Finish, ToolCall, Turn, Usage};

/// Five megabytes once encoded.
const MOST_IMAGE_BYTES: usize = 3_750_000;

pub(super) fn read(reply: &Fields) -> Result<(Turn, Vec<Fields>), Error> {
    reply
        .raw("content")
        .ok_or_else(|| not_of(Protocol::Messages, "content"))?;
    let mut blocks = items(reply, "content")?;
    let usage = reply.object("usage");
    let inputs = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ]
    .map(|key| usage.count(key));
    let mut turn = Turn::default().with_usage(
        Usage::new(
            inputs.into_iter().fold(0, u64::saturating_add),
            usage.count("output_tokens"),
        )
        .with_cached_input(usage.count("cache_read_input_tokens"))
        .with_cache_write(usage.count("cache_creation_input_tokens"))
        .with_reasoning(
            usage
                .object("output_tokens_details")
                .count("thinking_tokens"),
        ),
    );
    turn.calls = calls::distinct(&mut blocks, |block| {
        (block.text("type") == "tool_use").then(|| {
            ToolCall::new(block.text("name"), block.arguments("input")).with_id(block.text("id"))
        })
    });
    for block in blocks.iter().filter(|block| block.text("type") == "text") {
        turn.text.push_str(&block.text("text"));
    }
    turn.finish = match reply.text("stop_reason").as_str() {
        "pause_turn" => Finish::Paused,
        reason => finish::from_reason(reason),
    };
    // A request takes no empty text, and no turn that ends in thinking or in half a server's call.
    blocks.retain(|block| block.text("type") != "text" || !block.text("text").trim().is_empty());
    let is_loose_end =
        |block: &mut Fields| is_thinking(block) || block.text("type") == "server_tool_use";
    while turn.finish != Finish::Paused && blocks.pop_if(is_loose_end).is_some() {}
    turn.signs_history = blocks.iter().any(is_thinking);
    Ok((turn, blocks))
}

fn is_thinking(block: &Fields) -> bool {
    matches!(
        block.text("type").as_str(),
        "thinking" | "redacted_thinking"
    )
}

fn content(pieces: &[Piece<'_>]) -> Value {
    let block = |piece: &Piece<'_>| match piece {
        Piece::Text(text) => {
            (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
        }
        Piece::Media(media) => {
            let source =
                json!({"type": "base64", "media_type": media.media_type(), "data": media.base64()});
            Some(
                json!({"type": if is_pdf(media) { "document" } else { "image" }, "source": source}),
            )
        }
    };
    plain_text(pieces).map_or_else(|| pieces.iter().filter_map(block).collect(), Value::from)
}

pub(super) struct Messages;

impl Writer for Messages {
    fn place_of(&self, attachment: &Attachment) -> AttachmentPosition {
        let fits = is_pdf(attachment) || attachment.data().len() <= MOST_IMAGE_BYTES;
        if fits && is_image_or_pdf(attachment) {
            AttachmentPosition::Anywhere
        } else {
            AttachmentPosition::Nowhere
        }
    }

    fn user(&self, pieces: &[Piece<'_>]) -> Raw {
        raw(&json!({"role": "user", "content": content(pieces)}))
    }

    fn items(&self, text: &str, calls: &[Call<'_>]) -> Vec<Fields> {
        let said = (!text.trim().is_empty())
            .then(|| Fields::default().with("type", "text").with("text", text));
        said.into_iter()
            .chain(
                calls
                    .iter()
                    .map(|_| Fields::default().with("type", "tool_use")),
            )
            .collect()
    }

    fn turn(&self, mut items: Vec<Fields>, calls: &mut [Call<'_>]) -> Vec<Raw> {
        for (block, call) in items
            .iter_mut()
            .filter(|block| block.text("type") == "tool_use")
            .zip(calls)
        {
            block.set("id", &call.id);
            block.set("name", &call.name);
            block.set("input", &call.arguments);
        }
        vec![raw(&Fields::default()
            .with("role", "assistant")
            .with("content", &items))]
    }

    fn results(&self, answers: &[Answered<'_>]) -> Vec<Raw> {
        let block = |answer: &Answered<'_>| {
            let content = content(&answer.pieces());
            json!({"type": "tool_result", "tool_use_id": answer.call.id, "content": content, "is_error": answer.is_error})
        };
        vec![raw(
            &json!({"role": "user", "content": answers.iter().map(block).collect::<Value>()}),
        )]
    }
}
