//! Writes a conversation for a provider, in the steps that all protocols share.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::fields::{Fields, Raw};
use crate::result::{MOST_ATTACHMENT_BYTES, not_shown};
use crate::{Attachment, CallResult, Message, ToolCall, Turn};

/// Once encoded, this leaves some room in the 32 MB that Anthropic takes in a request.
const MOST_MEDIA_BYTES: usize = 21_000_000;

/// What differs between protocols. Each method gives whole messages.
pub(crate) trait Writer: Sync {
    fn place_of(&self, attachment: &Attachment) -> AttachmentPosition;

    fn user(&self, pieces: &[Piece<'_>]) -> Raw;

    /// The items of a turn that another model took.
    fn items(&self, text: &str, calls: &[Call<'_>]) -> Vec<Fields>;

    /// A turn's items, with its calls as they must go back.
    fn turn(&self, items: Vec<Fields>, calls: &mut [Call<'_>]) -> Vec<Raw>;

    fn results(&self, answers: &[Answered<'_>]) -> Vec<Raw>;
}

/// Where a protocol takes an attachment.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AttachmentPosition {
    Anywhere,
    UserMessage,
    Nowhere,
}

pub(crate) enum Piece<'a> {
    Text(Cow<'a, str>),
    Media(&'a Attachment),
}

pub(crate) struct Call<'a> {
    /// Empty where the protocol pairs by order.
    pub(crate) id: Cow<'a, str>,
    pub(crate) name: String,
    pub(crate) arguments: Raw,
}

pub(crate) struct Answered<'a> {
    pub(crate) call: Call<'a>,
    pub(crate) text: String,
    pub(crate) is_error: bool,
    pub(crate) media: Vec<&'a Attachment>,
}

impl Answered<'_> {
    pub(super) fn pieces(&self) -> Vec<Piece<'_>> {
        [Piece::Text(self.text.as_str().into())]
            .into_iter()
            .chain(self.media.iter().copied().map(Piece::Media))
            .collect()
    }
}

pub(crate) struct History<'a> {
    writer: &'static dyn Writer,
    source: &'a str,
    /// The earliest files have it, so that a new one never changes what has been signed.
    room_for_media: usize,
    written: Vec<Raw>,
    /// Some chat templates refuse two user messages in a row, so their pieces are gathered.
    pieces: Vec<Piece<'a>>,
    calls: Vec<Call<'a>>,
}

impl<'a> History<'a> {
    /// A turn is replayed as it came if it is from `source`, and otherwise rebuilt from its text and calls.
    pub(crate) fn new(writer: &'static dyn Writer, source: &'a str, takes_media: bool) -> Self {
        let room_for_media = if takes_media { MOST_MEDIA_BYTES } else { 0 };
        Self {
            writer,
            source,
            room_for_media,
            written: Vec::new(),
            pieces: Vec::new(),
            calls: Vec::new(),
        }
    }

    #[cfg_attr(
        not(feature = "transport"),
        expect(dead_code, reason = "only a provider sends a whole history")
    )]
    pub(crate) fn add(&mut self, message: &'a Message) {
        match message {
            Message::Prompt(prompt) => {
                for attachment in prompt.attachments() {
                    let shown = (self.place_of(attachment) != AttachmentPosition::Nowhere)
                        .then_some(Piece::Media(attachment));
                    let in_words = || {
                        Piece::Text(
                            attachment
                                .as_text()
                                .unwrap_or_else(|| not_shown(attachment))
                                .into(),
                        )
                    };
                    self.pieces.push(shown.unwrap_or_else(in_words));
                }
                self.pieces.extend(
                    (!prompt.text().trim().is_empty()).then(|| Piece::Text(prompt.text().into())),
                );
            }
            Message::Notice(text) => self.pieces.push(Piece::Text(text.into())),
            Message::Turn(turn) => self.add_turn(turn),
            Message::Results(results) => self.add_results(results),
        }
    }

    /// The messages since the last time.
    pub(crate) fn take(&mut self) -> Vec<Raw> {
        self.end_user_message();
        std::mem::take(&mut self.written)
    }

    pub(super) fn add_turn(&mut self, turn: &'a Turn) {
        let native = turn.native(self.source);
        self.calls = turn
            .calls()
            .iter()
            .map(|call| replayable(call, native.is_some()))
            .collect();
        let items = match native {
            Some(items) => items
                .iter()
                .filter_map(|item| Fields::parse(item))
                .collect(),
            None => self.writer.items(turn.text(), &self.calls),
        };
        // Providers refuse an empty message.
        if !items.is_empty() {
            self.end_user_message();
            self.written
                .extend(self.writer.turn(items, &mut self.calls));
        }
    }

    pub(super) fn add_results(&mut self, results: &'a [CallResult]) {
        let mut answers = Vec::new();
        for (call, result) in std::mem::take(&mut self.calls).into_iter().zip(results) {
            let mut text = result.text().to_owned();
            let mut media = Vec::new();
            for attachment in result.attachments() {
                match self.place_of(attachment) {
                    // Anthropic takes nothing but text in an error.
                    AttachmentPosition::Anywhere if !result.is_error() => media.push(attachment),
                    AttachmentPosition::Nowhere => {
                        text.push_str(&format!("\n{}", not_shown(attachment)))
                    }
                    AttachmentPosition::Anywhere | AttachmentPosition::UserMessage => {
                        text.push_str(&format!("\n[{attachment:?} follows in the next message.]"));
                        let label = format!("{attachment:?}, from the tool `{}`:", call.name);
                        self.pieces
                            .extend([Piece::Text(label.into()), Piece::Media(attachment)]);
                    }
                }
            }
            answers.push(Answered {
                call,
                text,
                is_error: result.is_error(),
                media,
            });
        }
        if !answers.is_empty() {
            self.written.extend(self.writer.results(&answers));
        }
    }

    fn end_user_message(&mut self) {
        if !self.pieces.is_empty() {
            self.written
                .push(self.writer.user(&std::mem::take(&mut self.pieces)));
        }
    }

    fn place_of(&mut self, attachment: &Attachment) -> AttachmentPosition {
        let bytes = attachment.data().len();
        let fits = (1..=MOST_ATTACHMENT_BYTES.min(self.room_for_media)).contains(&bytes);
        let place = if fits {
            self.writer.place_of(attachment)
        } else {
            AttachmentPosition::Nowhere
        };
        self.room_for_media -= if place == AttachmentPosition::Nowhere {
            0
        } else {
            bytes
        };
        place
    }
}

/// A provider checks the names and arguments in a history, even those that its own model wrote.
fn replayable(call: &ToolCall, is_native: bool) -> Call<'_> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let name: String = call
        .tool()
        .trim()
        .chars()
        .map(|c| if is_allowed(c) { c } else { '_' })
        .take(64)
        .collect();
    let is_portable = call.id().len() <= 40 && call.id().chars().all(is_allowed);
    let digest = || {
        call.id().bytes().fold(0_u64, |digest, byte| {
            digest.wrapping_mul(257).wrapping_add(byte.into())
        })
    };
    let arguments = call
        .json_arguments()
        .and_then(|json| RawValue::from_string(json).ok());
    Call {
        id: if is_native || is_portable {
            call.id().into()
        } else {
            format!("call_{:016x}", digest()).into()
        },
        name: if name.is_empty() {
            "unnamed".to_owned()
        } else {
            name
        },
        arguments: arguments.unwrap_or_else(|| super::fields::raw(&Fields::default())),
    }
}

/// The text of pieces that are all text. Some servers take a user message in no other form.
pub(super) fn plain_text(pieces: &[Piece<'_>]) -> Option<String> {
    let texts = pieces.iter().map(|piece| match piece {
        Piece::Text(text) => Some(&**text),
        Piece::Media(_) => None,
    });
    Some(texts.collect::<Option<Vec<_>>>()?.join("\n\n"))
}

pub(super) fn is_pdf(attachment: &Attachment) -> bool {
    attachment.media_type() == "application/pdf"
}

pub(super) fn is_image_or_pdf(attachment: &Attachment) -> bool {
    is_pdf(attachment)
        || matches!(
            attachment.media_type(),
            "image/png" | "image/jpeg" | "image/gif" | "image/webp"
        )
}
