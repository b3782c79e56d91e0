//! What a model is not sent of a conversation, because its provider would not take it. The transcript keeps it all.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Attachment, Message};

/// The head of a shortened text, which usually shows what it was about.
const HEAD_BYTES: usize = 1000;
/// A text is not shortened by less than this, since its mark takes room too.
const MARK_BYTES: usize = 250;
const START_LEFT_OUT: &str =
    "[The start of this conversation is left out, because it no longer fits.]";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Omissions {
    /// How many bytes are sent of each shortened text, by its [`Text::id`].
    shortened: BTreeMap<String, usize>,
    /// The messages whose pictures and files the provider refused.
    without_media: BTreeSet<usize>,
    /// The first message that is sent.
    start: usize,
    /// Turns before this message were signed over a conversation that has changed since.
    unsigned_before: usize,
}

/// A prompt or a result.
struct Text<'a> {
    /// By which the model reads the rest.
    id: String,
    message: usize,
    is_result: bool,
    text: &'a str,
    attachments: &'a [Attachment],
}

fn texts(messages: &[Message]) -> Vec<Text<'_>> {
    let mut texts = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        match message {
            Message::Prompt(prompt) => texts.push(Text {
                id: text_id(index, 0),
                message: index,
                is_result: false,
                text: prompt.text(),
                attachments: prompt.attachments(),
            }),
            Message::Results(results) => {
                for (position, result) in results.iter().enumerate() {
                    texts.push(Text {
                        id: text_id(index, position),
                        message: index,
                        is_result: true,
                        text: result.text(),
                        attachments: result.attachments(),
                    });
                }
            }
            _ => {}
        }
    }
    texts
}

fn text_id(message: usize, position: usize) -> String {
    format!("m{message}-{position}")
}

impl Text<'_> {
    /// With its text files.
    fn whole(&self) -> String {
        let files = self.attachments.iter().filter_map(Attachment::as_text);
        [self.text.to_owned()]
            .into_iter()
            .chain(files)
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}

impl Omissions {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn has_shortened(&self) -> bool {
        !self.shortened.is_empty()
    }

    /// The whole of each shortened text, by its id.
    pub(crate) fn originals(&self, messages: &[Message]) -> BTreeMap<String, String> {
        let shortened = texts(messages)
            .into_iter()
            .filter(|text| self.shortened.contains_key(&text.id));
        shortened
            .map(|text| (text.id.clone(), text.whole()))
            .collect()
    }

    /// The conversation as the model is sent it. `reader` is the name of the tool that gives the rest of a text.
    pub(crate) fn apply<'a>(&self, messages: &'a [Message], reader: &str) -> Cow<'a, [Message]> {
        if self.is_empty() {
            return messages.into();
        }
        let mut sent = messages.to_vec();
        let mut texts = texts(messages).into_iter();
        for (index, message) in sent.iter_mut().enumerate() {
            let mut reduce = |text: &mut String, attachments: &mut Vec<Attachment>| {
                if let Some(reduced) = texts
                    .next()
                    .and_then(|original| self.reduced(&original, reader))
                {
                    (*text, *attachments) = reduced;
                }
            };
            match message {
                Message::Prompt(prompt) => reduce(&mut prompt.text, &mut prompt.attachments),
                Message::Results(results) => results
                    .iter_mut()
                    .for_each(|result| reduce(&mut result.text, &mut result.attachments)),
                Message::Turn(turn) if turn.signs_history && index < self.unsigned_before => {
                    turn.native = None
                }
                _ => {}
            }
        }
        if self.start > 0 {
            sent.splice(
                ..self.start.min(sent.len()),
                [Message::Notice(START_LEFT_OUT.to_owned())],
            );
        }
        sent.into()
    }

    fn reduced(&self, original: &Text<'_>, reader: &str) -> Option<(String, Vec<Attachment>)> {
        let kept = self.shortened.get(&original.id);
        if kept.is_none() && !self.without_media.contains(&original.message) {
            return None;
        }
        let mut text = original.whole();
        if let Some(&kept) = kept.filter(|kept| **kept < text.len()) {
            let bytes = text.len();
            let offset = text.floor_char_boundary(kept);
            text.truncate(offset);
            text.push_str(&format!(
                "\n[Shortened to fit: this is the first {offset} of {bytes} bytes. To read on, call `{reader}` with {{\"id\": \"{}\", \"offset\": {offset}}}.]",
                original.id
            ));
        }
        for media in original
            .attachments
            .iter()
            .filter(|attachment| attachment.as_text().is_none())
        {
            text.push_str(&format!("\n[{media:?} is left out, because the provider would not take it. Say so if it matters.]"));
        }
        Some((text, Vec::new()))
    }

    fn sent_media<'a>(&self, text: &Text<'a>) -> impl Iterator<Item = &'a Attachment> + use<'a> {
        let is_sent = text.message >= self.start
            && !self.without_media.contains(&text.message)
            && !self.shortened.contains_key(&text.id);
        text.attachments
            .iter()
            .filter(move |attachment| is_sent && attachment.as_text().is_none())
    }

    /// Leaves out the media that the provider has never taken, or else all. Gives what it left out, in words.
    pub(crate) fn leave_out_media(&mut self, messages: &[Message]) -> Option<String> {
        let last_turn = messages
            .iter()
            .rposition(|message| matches!(message, Message::Turn(_)));
        let mut with_media = texts(messages);
        with_media.retain(|text| self.sent_media(text).next().is_some());
        if with_media.iter().any(|text| Some(text.message) > last_turn) {
            with_media.retain(|text| Some(text.message) > last_turn);
        }
        let names: Vec<_> = with_media
            .iter()
            .flat_map(|text| self.sent_media(text))
            .map(|media| format!("{media:?}"))
            .collect();
        if names.is_empty() {
            return None;
        }
        self.without_media
            .extend(with_media.iter().map(|text| text.message));
        self.unsigned_before = messages.len();
        Some(names.join(", "))
    }

    /// Leaves out about a third of what is sent, and says what that was. The latest prompt is never touched.
    pub(crate) fn shorten(&mut self, messages: &[Message]) -> Option<&'static str> {
        let is_prompt = |message: &Message| matches!(message, Message::Prompt(_));
        let latest_prompt = messages.iter().rposition(is_prompt)?;
        let mut texts = texts(messages);
        texts.retain(|text| text.message >= self.start);
        let wanted = texts
            .iter()
            .map(|text| self.sent_bytes(text))
            .sum::<usize>()
            .div_ceil(3);
        let (results, mut prompts): (Vec<_>, Vec<_>) =
            texts.iter().partition(|text| text.is_result);
        prompts.pop();
        let earlier_prompts: Vec<_> = (self.start + 1..=latest_prompt)
            .filter(|&index| is_prompt(&messages[index]))
            .collect();

        let what = if self.shorten_oldest(&results, HEAD_BYTES, wanted) {
            "the oldest results are shortened"
        } else if self.shorten_oldest(&prompts, HEAD_BYTES, wanted) {
            "earlier prompts are shortened"
        } else if let Some(&start) = earlier_prompts.get(earlier_prompts.len() / 3) {
            self.start = start;
            "the start of the conversation is left out"
        } else if self.shorten_oldest(&results, 0, wanted) {
            "the oldest results are left out"
        } else {
            self.leave_out_media(messages)?;
            "pictures and files are left out"
        };
        self.unsigned_before = messages.len();
        Some(what)
    }

    fn sent_text_bytes(&self, text: &Text<'_>) -> usize {
        let bytes = text.whole().len();
        self.shortened
            .get(&text.id)
            .map_or(bytes, |&kept| kept.min(bytes))
    }

    fn sent_bytes(&self, text: &Text<'_>) -> usize {
        self.sent_text_bytes(text)
            + self
                .sent_media(text)
                .map(|media| media.data().len())
                .sum::<usize>()
    }

    /// Says whether any was shortened. One that is shortened loses its media.
    fn shorten_oldest(&mut self, texts: &[&Text<'_>], head_bytes: usize, wanted: usize) -> bool {
        let mut saved = 0;
        for text in texts {
            let before = self.sent_bytes(text);
            if saved < wanted && before > head_bytes + MARK_BYTES {
                let kept = before
                    .saturating_sub((wanted - saved).max(MARK_BYTES))
                    .max(head_bytes)
                    .min(self.sent_text_bytes(text));
                self.shortened.insert(text.id.clone(), kept);
                saved += before - kept;
            }
        }
        saved > 0
    }
}
