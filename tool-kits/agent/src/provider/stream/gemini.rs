use super::{Assembler, overlay};
use crate::protocol::fields::Fields;
use crate::protocol::{MOST_ITEMS, too_many_items};
use crate::{Error, Query};

#[derive(Default)]
pub(super) struct Gemini {
    reply: Fields,
    candidate: Fields,
    /// Each part, with its text apart if it is text alone, which the next such part joins.
    parts: Vec<(Fields, Option<String>)>,
}

impl Assembler for Gemini {
    fn accept(&mut self, event: Fields, query: &Query<'_>) -> Result<bool, Error> {
        let candidate = event
            .objects("candidates")
            .find(|candidate| candidate.count("index") == 0)
            .unwrap_or_default();
        for part in candidate.object("content").objects("parts") {
            self.add(part, query)?;
        }
        overlay(&mut self.candidate, candidate);
        overlay(&mut self.reply, event);
        Ok(false)
    }

    fn finish(self: Box<Self>, is_over: bool) -> Option<Fields> {
        let has_reason = self.candidate.raw("finishReason").is_some()
            || self
                .reply
                .object("promptFeedback")
                .raw("blockReason")
                .is_some();
        if !has_reason && !is_over {
            return None;
        }
        let whole = |(part, text): (Fields, Option<String>)| match text {
            Some(text) => part.with("text", &text),
            None => part,
        };
        let content = Fields::default().with(
            "parts",
            &self.parts.into_iter().map(whole).collect::<Vec<_>>(),
        );
        Some(
            self.reply
                .with("candidates", &[self.candidate.with("content", &content)]),
        )
    }
}

impl Gemini {
    fn add(&mut self, part: Fields, query: &Query<'_>) -> Result<(), Error> {
        let is_thought = |part: &Fields| part.get("thought") == Some(true);
        let text = part.text("text");
        if is_thought(&part) {
            query.report_thinking(&text)
        } else {
            query.report_text(&text)
        }
        // A part with a signature must go back as it came.
        let is_text_alone = part.0.keys().all(|key| key == "text" || key == "thought");
        let is_full = self.parts.len() == MOST_ITEMS;
        match self.parts.last_mut() {
            Some((last, Some(so_far)))
                if is_text_alone && is_thought(last) == is_thought(&part) =>
            {
                so_far.push_str(&text)
            }
            _ if is_full => return Err(too_many_items()),
            _ => self.parts.push((part, is_text_alone.then_some(text))),
        }
        Ok(())
    }
}
