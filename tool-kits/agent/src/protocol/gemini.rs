//! Gemini's `generateContent`. A turn's native items are its parts.

use serde_json::{Value, json};

use super::fields::{Fields, Raw, raw};
use super::history::{Answered, AttachmentPosition, Call, Piece, Writer};
use super::{Protocol, calls, finish, items, not_of};
use crate::{Attachment, Error, ErrorKind, Finish, ToolCall, Turn, Usage};

/// What Google takes in place of a signature, on a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn read(reply: &Fields) -> Result<(Turn, Vec<Fields>), Error> {
    let usage = reply.object("usageMetadata");
    let sum = |first, second| usage.count(first).saturating_add(usage.count(second));
    let mut turn = Turn::default().with_usage(
        Usage::new(
            sum("promptTokenCount", "toolUsePromptTokenCount"),
            sum("candidatesTokenCount", "thoughtsTokenCount"),
        )
        .with_cached_input(usage.count("cachedContentTokenCount"))
        .with_reasoning(usage.count("thoughtsTokenCount")),
    );
    if reply.object("promptFeedback").raw("blockReason").is_some() {
        return Ok((turn.with_finish(Finish::Refused), Vec::new()));
    }
    let candidate = reply
        .objects("candidates")
        .next()
        .ok_or_else(|| not_of(Protocol::Gemini, "candidates"))?;
    let mut parts = items(&candidate.object("content"), "parts")?;
    turn.calls = calls::distinct(&mut parts, |part| {
        let call = part.get::<Fields>("functionCall")?;
        Some(ToolCall::new(call.text("name"), call.arguments("args")).with_id(call.text("id")))
    });
    for part in parts
        .iter()
        .filter(|part| part.get("thought") != Some(true))
    {
        turn.text.push_str(&part.text("text"));
    }
    turn.finish = match candidate.text("finishReason").as_str() {
        "MISSING_THOUGHT_SIGNATURE" => {
            let message = "a call in the request has lost its `thoughtSignature`; look for a gateway that drops it, or start a new conversation";
            return Err(Error::new(ErrorKind::Provider, message));
        }
        // Nothing shows that the text is whole.
        "OTHER" if turn.calls.is_empty() => Finish::Garbled,
        reason => finish::from_reason(reason),
    };
    parts.retain(|part| part.0.len() > 1 || part.raw("text").is_none_or(|text| text != r#""""#));
    Ok((turn, parts))
}

fn part(piece: &Piece<'_>) -> Value {
    match piece {
        Piece::Text(text) => json!({"text": text}),
        Piece::Media(media) => {
            json!({"inlineData": {"mimeType": media.media_type(), "data": media.base64()}})
        }
    }
}

pub(super) struct Gemini;

impl Writer for Gemini {
    fn place_of(&self, attachment: &Attachment) -> AttachmentPosition {
        match attachment.media_type() {
            "image/png" | "image/jpeg" | "image/webp" | "application/pdf" => {
                AttachmentPosition::Anywhere
            }
            "image/heic" | "image/heif" => AttachmentPosition::UserMessage,
            other if other.starts_with("audio/") || other.starts_with("video/") => {
                AttachmentPosition::UserMessage
            }
            _ => AttachmentPosition::Nowhere,
        }
    }

    fn user(&self, pieces: &[Piece<'_>]) -> Raw {
        raw(&json!({"role": "user", "parts": pieces.iter().map(part).collect::<Value>()}))
    }

    fn items(&self, text: &str, calls: &[Call<'_>]) -> Vec<Fields> {
        let call = |(index, call): (usize, &Call<'_>)| {
            let part =
                Fields::default().with("functionCall", &json!({"name": call.name, "args": {}}));
            if index == 0 {
                part.with("thoughtSignature", NO_SIGNATURE)
            } else {
                part
            }
        };
        let said = (!text.is_empty()).then(|| Fields::default().with("text", text));
        said.into_iter()
            .chain(calls.iter().enumerate().map(call))
            .collect()
    }

    fn turn(&self, mut items: Vec<Fields>, calls: &mut [Call<'_>]) -> Vec<Raw> {
        for (part, call) in items
            .iter_mut()
            .filter(|part| part.get::<Fields>("functionCall").is_some())
            .zip(calls)
        {
            let mut function = part.object("functionCall");
            call.name = function.text("name");
            match function.text("id").is_empty() {
                true => call.id = "".into(),
                false => function.set("id", &call.id),
            }
            if function.raw("args").is_some() {
                function.set("args", &call.arguments);
            }
            part.set("functionCall", &function);
        }
        vec![raw(&Fields::default()
            .with("role", "model")
            .with("parts", &items))]
    }

    fn results(&self, answers: &[Answered<'_>]) -> Vec<Raw> {
        let response = |answer: &Answered<'_>| {
            // It goes as a string, because a `$ref` key inside would be read as a pointer to a part.
            let key = if answer.is_error { "error" } else { "output" };
            let mut response = json!({"name": answer.call.name, "response": {key: answer.text}});
            if !answer.call.id.is_empty() {
                response["id"] = json!(answer.call.id);
            }
            if !answer.media.is_empty() {
                response["parts"] = answer
                    .media
                    .iter()
                    .map(|media| part(&Piece::Media(media)))
                    .collect();
            }
            json!({"functionResponse": response})
        };
        vec![raw(
            &json!({"role": "user", "parts": answers.iter().map(response).collect::<Value>()}),
        )]
    }
}
