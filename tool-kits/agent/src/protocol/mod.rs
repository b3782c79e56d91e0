//! The four wire formats: how each is read into a [`Turn`], and how a conversation is written in it.

mod calls;
mod chat;
mod exchange;
pub(crate) mod fields;
pub(crate) mod finish;
mod gemini;
pub(crate) mod history;
mod messages;
mod responses;

use std::fmt;

use toolwright::Dialect;

use crate::{Error, ErrorKind, Turn, clip};
use fields::Fields;
use history::Writer;

pub use exchange::Exchange;

/// The most items, blocks, parts or calls in one turn.
pub(crate) const MOST_ITEMS: usize = 4096;
/// The most bytes of a reply that is not streamed, and of one event in a stream.
pub(crate) const MOST_JSON_BYTES: usize = 16 << 20;
const QUOTED_ERROR_BYTES: usize = 2000;

/// The form of a provider's requests and replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Protocol {
    /// OpenAI's Responses API.
    Responses,
    /// Chat Completions, which Ollama, llama.cpp, vLLM and most gateways speak.
    Chat,
    /// Anthropic's Messages API.
    Messages,
    /// Gemini's `generateContent`.
    Gemini,
}

impl Protocol {
    /// The dialect that it declares tools in, unless they are strict.
    pub fn dialect(self) -> Dialect {
        match self {
            Self::Responses => Dialect::OpenAi,
            Self::Chat => Dialect::OpenAiChat,
            Self::Messages => Dialect::Anthropic,
            Self::Gemini => Dialect::Gemini,
        }
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Messages => "messages",
            Self::Gemini => "gemini",
        }
    }

    pub(crate) fn writer(self) -> &'static dyn Writer {
        match self {
            Self::Responses => &responses::Responses,
            Self::Chat => &chat::Chat,
            Self::Messages => &messages::Messages,
            Self::Gemini => &gemini::Gemini,
        }
    }

    /// Reads a whole reply. The turn keeps its native form under `source`.
    pub(crate) fn read(self, reply: &Fields, source: &str) -> Result<Turn, Error> {
        check_for_error(reply)?;
        let (turn, items) = match self {
            Self::Responses => responses::read(reply),
            Self::Chat => chat::read(reply),
            Self::Messages => messages::read(reply),
            Self::Gemini => gemini::read(reply),
        }?;
        Ok(turn.with_native(source, items.iter().map(Fields::to_json).collect()))
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Responses => "Responses",
            Self::Chat => "Chat Completions",
            Self::Messages => "Messages",
            Self::Gemini => "Gemini",
        })
    }
}

pub(crate) fn parse(reply: &str) -> Result<Fields, Error> {
    Fields::parse(reply).ok_or_else(|| {
        Error::bad_reply(format!(
            "the reply is not a JSON object; check the base URL. It is: {:?}",
            clip(reply, QUOTED_ERROR_BYTES)
        ))
    })
}

/// An error can come under any HTTP status, and in the middle of a stream.
pub(crate) fn check_for_error(reply: &Fields) -> Result<(), Error> {
    if reply.raw("error").is_none() && reply.text("type") != "error" {
        return Ok(());
    }
    let details: Fields = reply.get("error").unwrap_or_else(|| reply.clone());
    let message = details
        .get("message")
        .unwrap_or_else(|| reply.arguments("error"));
    let mut labels = ["type", "code", "status", "param"]
        .map(|key| details.text(key))
        .to_vec();
    labels.push(details.object("details").text("error_code"));
    labels.retain(|label| !label.is_empty() && label != "error");
    labels.dedup();
    let named = if labels.is_empty() {
        String::new()
    } else {
        format!(" ({})", clip(&labels.join(", "), 200))
    };
    let mut error = Error::new(
        ErrorKind::Provider,
        format!("{}{named}", clip(&message, QUOTED_ERROR_BYTES)),
    );
    let passing = [
        "overloaded",
        "api_error",
        "server_error",
        "rate_limit",
        "timeout",
        "UNAVAILABLE",
        "INTERNAL",
    ];
    error.0.is_transient = labels
        .iter()
        .any(|label| passing.iter().any(|word| label.contains(word)))
        || matches!(details.count("code"), 408 | 429 | 500..);
    Err(error)
}

/// The objects of one of a reply's lists.
fn items(reply: &Fields, key: &str) -> Result<Vec<Fields>, Error> {
    let items: Vec<_> = reply.objects(key).take(MOST_ITEMS + 1).collect();
    if items.len() > MOST_ITEMS {
        Err(too_many_items())
    } else {
        Ok(items)
    }
}

pub(crate) fn too_many_items() -> Error {
    Error::bad_reply(format!(
        "the reply has more than {MOST_ITEMS} calls or other items; set a limit on output tokens"
    ))
}

fn not_of(protocol: Protocol, key: &str) -> Error {
    Error::bad_reply(format!(
        "the reply has no `{key}`, so it is not one of {protocol}; check the protocol and the base URL"
    ))
}
