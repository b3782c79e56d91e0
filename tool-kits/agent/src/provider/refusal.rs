//! Tells from a provider's error what was wrong with the conversation, so that a run can go on.

use crate::error::Refused;
use crate::{Error, ErrorKind};

const TOO_LONG: [&str; 14] = [
    "context_length",
    "context length",
    "context window",
    "context size",
    "context_size",
    "context limit",
    "maximum context",
    "prompt is too long",
    "input is too long",
    "prompt too long",
    "input token count",
    "maximum prompt length",
    "request_too_large",
    "string_above_max_length",
];
const MEDIA: [&str; 6] = ["image", "pdf", "media", "audio", "vision", "multimodal"];

pub(super) fn classified(mut error: Error) -> Error {
    if error.kind() != ErrorKind::Provider || matches!(error.status(), Some(401..=403 | 429)) {
        return error;
    }
    let said = error.to_string().to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| said.contains(word));
    if has_any(&["tool_use_failed"]) {
        error.0.refused = Some(Refused::ModelsCall);
        error.0.is_transient = false;
    } else if has_any(&TOO_LONG) || error.status() == Some(413) {
        error.0.kind = ErrorKind::TooLong;
        error.0.is_transient = false;
    } else if has_any(&["tool_choice"]) {
        error.0.refused = Some(Refused::ForcedCall);
    } else if has_any(&["temperature", "top_p"]) && error.status() == Some(400) {
        error
            .0
            .message
            .push_str("; models that reason take no temperature or `top_p`, so drop them");
    } else if has_any(&MEDIA) || matches!(error.status(), Some(400 | 415 | 422)) {
        // Ollama's whole answer to a PDF is "invalid message format".
        error.0.refused = Some(Refused::PerhapsMedia);
    }
    error
}
