//! OpenAI's Responses API. A turn's native items are its `output`.

use serde_json::{Value, json};

use super::fields::{Fields, Raw, raw};
use super::history::{
    Answered, AttachmentPosition, Call, Piece, Writer, is_image_or_pdf, is_pdf, plain_text,
};
use super::{Protocol, calls, items, not_of};
use crate::{Attachment, Error, ErrorKind, Finish, ToolCall, Turn, Usage};

pub(super) fn read(reply: &Fields) -> Result<(Turn, Vec<Fields>), Error> {
    reply
        .raw("output")
        .ok_or_else(|| not_of(Protocol::Responses, "output"))?;
    let mut output = items(reply, "output")?;
    let usage = reply.object("usage");
    let input = usage.object("input_tokens_details");
    let mut turn = Turn::default().with_usage(
        Usage::new(usage.count("input_tokens"), usage.count("output_tokens"))
            .with_cached_input(input.count("cached_tokens"))
            .with_cache_write(input.count("cache_write_tokens"))
            .with_reasoning(
                usage
                    .object("output_tokens_details")
                    .count("reasoning_tokens"),
            ),
    );
    turn.finish = match (
        reply.text("status").as_str(),
        reply.object("incomplete_details").text("reason").as_str(),
    ) {
        ("completed" | "", _) => Finish::Complete,
        ("incomplete", "content_filter") => Finish::Refused,
        ("incomplete", _) => Finish::CutOff,
        (status, _) => {
            return Err(Error::new(
                ErrorKind::Provider,
                format!("the response is {status:.40}, and not completed"),
            ));
        }
    };
    turn.calls = calls::distinct(&mut output, |item| {
        is_call(item).then(|| {
            ToolCall::new(item.text("name"), item.arguments("arguments"))
                .with_id(item.text("call_id"))
        })
    });
    for item in &output {
        if is_call(item) && item.text("status") == "incomplete" && turn.finish == Finish::Complete {
            turn.finish = Finish::CutOff;
        }
        for part in item
            .objects("content")
            .filter(|_| item.text("type") == "message")
        {
            turn.text.extend([part.text("text"), part.text("refusal")]);
            if part.text("type") == "refusal" {
                turn.finish = Finish::Refused;
            }
        }
    }
    // Reasoning is refused without the item that it led to.
    while output
        .pop_if(|item| item.text("type") == "reasoning")
        .is_some()
    {}
    Ok((turn, output))
}

fn is_call(item: &Fields) -> bool {
    item.text("type") == "function_call"
}

fn part(piece: &Piece<'_>) -> Value {
    match piece {
        Piece::Text(text) => json!({"type": "input_text", "text": text}),
        Piece::Media(file) if is_pdf(file) => {
            json!({"type": "input_file", "filename": file.name(), "file_data": file.data_url()})
        }
        Piece::Media(image) => {
            json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"})
        }
    }
}

fn content(pieces: &[Piece<'_>]) -> Value {
    plain_text(pieces).map_or_else(|| pieces.iter().map(part).collect(), Value::from)
}

pub(super) struct Responses;

impl Writer for Responses {
    fn place_of(&self, attachment: &Attachment) -> AttachmentPosition {
        if is_image_or_pdf(attachment) {
            AttachmentPosition::Anywhere
        } else {
            AttachmentPosition::Nowhere
        }
    }

    fn user(&self, pieces: &[Piece<'_>]) -> Raw {
        raw(&json!({"role": "user", "content": content(pieces)}))
    }

    fn items(&self, text: &str, calls: &[Call<'_>]) -> Vec<Fields> {
        let message = Fields::default()
            .with("type", "message")
            .with("role", "assistant")
            .with("content", text);
        let calls = calls
            .iter()
            .map(|_| Fields::default().with("type", "function_call"));
        (!text.is_empty())
            .then_some(message)
            .into_iter()
            .chain(calls)
            .collect()
    }

    fn turn(&self, mut items: Vec<Fields>, calls: &mut [Call<'_>]) -> Vec<Raw> {
        for (item, call) in items.iter_mut().filter(|item| is_call(item)).zip(calls) {
            item.set("call_id", &call.id);
            item.set("name", &call.name);
            item.set("arguments", call.arguments.get());
        }
        items.iter().map(raw).collect()
    }

    fn results(&self, answers: &[Answered<'_>]) -> Vec<Raw> {
        let item = |answer: &Answered<'_>| {
            raw(
                &json!({"type": "function_call_output", "call_id": answer.call.id, "output": content(&answer.pieces())}),
            )
        };
        answers.iter().map(item).collect()
    }
}
