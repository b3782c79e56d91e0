//! A call's arguments, from the pieces that were streamed.

use serde::de::IgnoredAny;
use serde_json::Value;

/// The pieces should each add to those before. Some servers send all so far each time, or the whole once more.
#[derive(Default)]
pub(super) struct Arguments {
    joined: String,
    starts: Vec<usize>,
}

impl Arguments {
    pub(super) fn push(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.starts.push(self.joined.len());
            self.joined.push_str(piece);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.joined.is_empty()
    }

    pub(super) fn is_whole(&self) -> bool {
        is_object(&self.joined)
    }

    /// Text that cannot be made sense of is given as it came, for the model to fix.
    pub(super) fn finish(&self) -> &str {
        if self.is_whole() {
            return &self.joined;
        }
        self.one_object_repeated()
            .or_else(|| self.last_piece_if_whole())
            .unwrap_or(&self.joined)
    }

    /// `{}` is a placeholder, and does not count.
    fn one_object_repeated(&self) -> Option<&str> {
        let mut values = serde_json::Deserializer::from_str(&self.joined).into_iter::<Value>();
        let mut found: Option<(Value, &str)> = None;
        let mut start = 0;
        let is_placeholder =
            |value: &Value| value.as_object().is_some_and(|members| members.is_empty());
        while let Some(value) = values.next() {
            let value = value.ok().filter(Value::is_object)?;
            let text = &self.joined[start..values.byte_offset()];
            start = values.byte_offset();
            match &found {
                Some((earlier, _)) if *earlier == value || is_placeholder(&value) => {}
                Some((earlier, _)) if !is_placeholder(earlier) => return None,
                _ => found = Some((value, text)),
            }
        }
        found.map(|(_, text)| text)
    }

    /// The last piece, if the others repeat it or are its start: piece by piece, or together.
    fn last_piece_if_whole(&self) -> Option<&str> {
        let ends = self
            .starts
            .iter()
            .skip(1)
            .copied()
            .chain([self.joined.len()]);
        let mut pieces: Vec<_> = self
            .starts
            .iter()
            .zip(ends)
            .map(|(&start, end)| &self.joined[start..end])
            .collect();
        let parse = |text: &str| {
            serde_json::from_str::<Value>(text)
                .ok()
                .filter(Value::is_object)
        };
        let mut whole = pieces.pop()?;
        let value = parse(whole)?;
        while let Some(same) = pieces.pop_if(|piece| parse(piece).as_ref() == Some(&value)) {
            whole = same;
        }
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let letters = squeezed(whole);
        let is_start = |text: &str| text == "{}" || letters.starts_with(&squeezed(text));
        (is_start(&pieces.concat()) || pieces.into_iter().all(is_start)).then_some(whole)
    }
}

fn is_object(text: &str) -> bool {
    let text = text.trim();
    text.starts_with('{') && text.ends_with('}') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}
