//! Takes secrets out of what a tool wrote, as when an HTTP error quotes the URL with its key.

use serde_json::Value;

use super::Outcome;
use crate::Content;
use crate::output::Kept;

pub(crate) const MASK: &str = "****";

/// Masking a shorter text would garble ordinary words and numbers, and so give the secret away.
const SHORTEST: usize = 4;

/// Texts that must not be shown, longest first.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// No secrets.
    pub const NONE: Self = Self(Vec::new());

    /// Adds a secret, also as JSON, `Debug` and a URL would spell it.
    pub(crate) fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST {
            return;
        }
        let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
        let in_json = |text: &str| unquoted(Value::from(text).to_string());
        let in_url = |byte: u8| match byte {
            b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
                char::from(byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        };
        let mut spellings = vec![
            secret.to_owned(),
            in_json(secret),
            unquoted(format!("{secret:?}")),
            in_json(&in_json(secret)),
        ];
        spellings.push(secret.bytes().map(in_url).collect());
        spellings.dedup();
        self.0.extend(spellings);
    }

    /// Puts the longest first, so that a secret which holds another goes whole.
    #[must_use]
    pub fn settled(mut self) -> Self {
        self.0
            .sort_unstable_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.0.dedup();
        self
    }

    /// Whether there is nothing to mask.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Masks each secret in `text`.
    pub fn scrub(&self, text: &mut String) {
        // One pass for each secret is too slow when a model sends thousands, so then nothing is shown.
        if self.0.len().saturating_mul(text.len()) > 1 << 30 {
            MASK.clone_into(text);
        }
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, MASK);
            }
        }
    }

    fn scrub_value(&self, value: &mut Value) {
        let mut text = value.to_string();
        self.scrub(&mut text);
        *value = serde_json::from_str(&text).unwrap_or_else(|_| MASK.into());
    }

    /// Masks each secret in all the text of an outcome. Images, audio and files are left alone.
    pub fn scrub_outcome(&self, outcome: &mut Outcome) {
        if self.is_empty() {
            return;
        }
        match outcome.error().cloned() {
            None => self.scrub(&mut outcome.text),
            Some(mut error) => {
                let details = &mut *error.0;
                let faults = details
                    .faults
                    .iter_mut()
                    .flat_map(|fault| [&mut fault.path, &mut fault.message]);
                faults
                    .chain([&mut details.message])
                    .chain(&mut details.notes.instructions)
                    .for_each(|text| self.scrub(text));
                for (key, value) in &mut details.notes.metadata {
                    self.scrub(key);
                    self.scrub_value(value);
                }
                // Hosts log the source, so one that holds a secret is replaced by its masked text.
                if let Some(source) = &details.source {
                    let causes =
                        std::iter::successors(Some(&**source as &dyn std::error::Error), |cause| {
                            cause.source()
                        });
                    let mut text = causes
                        .map(ToString::to_string)
                        .collect::<Vec<_>>()
                        .join(": ");
                    let all = format!("{text} {source:?}");
                    if self.0.iter().any(|secret| all.contains(secret)) {
                        self.scrub(&mut text);
                        error = error.with_source(text);
                    }
                }
                outcome.set_error(error);
            }
        }
        let Some(extra) = &mut outcome.extra else {
            return;
        };
        if let Kept::Instead(text) = &mut extra.attachments.kept {
            self.scrub(text);
        }
        extra
            .attachments
            .key
            .iter_mut()
            .for_each(|key| self.scrub(key));
        for part in &mut extra.attachments.parts {
            match &mut part.content {
                Content::Markdown { text } | Content::File { name: text, .. } => self.scrub(text),
                Content::Link { title, url } => {
                    [title, url].into_iter().for_each(|text| self.scrub(text))
                }
                Content::Table { columns, rows } => {
                    columns.iter_mut().for_each(|name| self.scrub(name));
                    rows.iter_mut()
                        .flatten()
                        .for_each(|cell| self.scrub_value(cell));
                }
                Content::Image { .. } | Content::Audio { .. } => {}
            }
        }
    }
}
