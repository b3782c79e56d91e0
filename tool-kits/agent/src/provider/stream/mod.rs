//! Puts a stream of server-sent events together into the reply that the provider would have sent whole.

mod arguments;
mod chat;
mod gemini;
mod messages;
mod reasoning;
mod responses;

use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use crate::protocol::fields::Fields;
use crate::protocol::{MOST_ITEMS, MOST_JSON_BYTES, check_for_error, parse};
use crate::{Error, ErrorKind, Protocol, Query};

trait Assembler: Send {
    /// Takes an event, and says whether it was the last.
    fn accept(&mut self, event: Fields, query: &Query<'_>) -> Result<bool, Error>;

    /// The reply, unless nothing shows that it is whole. `is_over` says that the stream had a mark at its end.
    fn finish(self: Box<Self>, is_over: bool) -> Option<Fields>;
}

pub(super) struct Stream<'a> {
    decoder: SseDecoder,
    assembler: Box<dyn Assembler>,
    query: &'a Query<'a>,
    is_over: bool,
}

impl<'a> Stream<'a> {
    pub(super) fn new(protocol: Protocol, query: &'a Query<'a>) -> Self {
        let assembler: Box<dyn Assembler> = match protocol {
            Protocol::Responses => Box::new(responses::Responses::default()),
            Protocol::Chat => Box::new(chat::Chat::default()),
            Protocol::Messages => Box::new(messages::Messages::default()),
            Protocol::Gemini => Box::new(gemini::Gemini::default()),
        };
        let decoder = SseDecoder::with_limit(const { NonZeroUsize::new(MOST_JSON_BYTES).unwrap() });
        Self {
            decoder,
            assembler,
            query,
            is_over: false,
        }
    }

    /// Takes any bytes of the stream, and says whether it is over.
    pub(super) fn feed(&mut self, mut bytes: &[u8]) -> Result<bool, Error> {
        while !self.is_over
            && let Some(event) = self.decoder.next(&mut bytes)
        {
            let too_large = |_| {
                Error::bad_reply(format!(
                    "an event of the reply is over {} MiB",
                    MOST_JSON_BYTES >> 20
                ))
            };
            let SseEvent::Message(message) = event.map_err(too_large)? else {
                continue;
            };
            self.is_over = match message.data.trim() {
                "" => false,
                "[DONE]" => true,
                data => {
                    let event = parse(data)?;
                    check_for_error(&event)?;
                    self.assembler.accept(event, self.query)?
                }
            };
        }
        Ok(self.is_over)
    }

    pub(super) fn finish(mut self) -> Result<Fields, Error> {
        // Some servers leave out the blank line after their last event. Half an event is not readable.
        match self.feed(b"\n\n") {
            Err(error) if error.kind() != ErrorKind::BadReply => Err(error),
            _ => self.assembler.finish(self.is_over).ok_or_else(|| {
                Error::new(ErrorKind::Connection, "the reply broke off before its end")
            }),
        }
    }
}

/// Lays the members of a later event over those of an earlier one.
fn overlay(fields: &mut Fields, later: Fields) {
    let room = MOST_ITEMS.saturating_sub(fields.0.len());
    fields.0.extend(
        later
            .0
            .into_iter()
            .filter(|(_, value)| value.get() != "null")
            .take(room),
    );
}
