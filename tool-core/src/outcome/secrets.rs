//! Takes secrets out of what a tool wrote, as when an HTTP error quotes the URL with its key.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::error::Error;
use std::fmt;

use serde_json::Value;

use super::Outcome;
use crate::Content;
use crate::error::source::chain;
use crate::output::Kept;

pub(crate) const MASK: &str = "****";

/// Masking a shorter text would garble ordinary words and numbers, and so give the secret away.
const SHORTEST: usize = 4;

/// Texts that must not be shown, such as an API key that a server quotes back in its error.
///
/// ```
/// # use toolwright_core::Secrets;
/// let secrets = Secrets::from_iter(["k/51e2"]);
/// assert_eq!(secrets.mask("bad key k/51e2 in ?key=k%2F51e2"), "bad key **** in ?key=****");
/// ```
#[derive(Clone, Default)]
pub struct Secrets(
    /// Longest first, so that a secret which contains another is masked whole.
    BTreeSet<(Reverse<usize>, String)>,
);

impl Secrets {
    /// No secrets.
    pub const fn new() -> Self {
        Self(BTreeSet::new())
    }

    /// Adds a secret, also as JSON, `Debug`, HTML and a URL would spell it. One of under four bytes is not searched for.
    pub fn add(&mut self, secret: &str) {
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
        let encoded: String = secret.bytes().map(in_url).collect();
        let in_lower_case = |byte| {
            if in_url(byte).len() == 1 {
                in_url(byte)
            } else {
                in_url(byte).to_lowercase()
            }
        };
        let spellings = [
            secret.to_owned(),
            in_json(secret),
            unquoted(format!("{secret:?}")),
            in_json(&in_json(secret)),
            in_json(secret).replace('/', "\\/"),
            secret.replace('/', "&#x2F;"),
            secret.bytes().map(in_lower_case).collect(),
            encoded.replace("%2F", "/"),
            encoded,
        ];
        self.0
            .extend(spellings.map(|text| (Reverse(text.len()), text)));
    }

    /// Whether there is nothing to mask.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text with `****` in place of each secret.
    pub fn mask(&self, text: impl Into<String>) -> String {
        let mut text = text.into();
        self.scrub(&mut text);
        text
    }

    /// The error itself or, if it or one of its causes shows a secret, an error of their masked text.
    pub fn mask_error(&self, error: Box<dyn Error + Send + Sync>) -> Box<dyn Error + Send + Sync> {
        match self.masked_causes(&*error) {
            Some(text) => text.into(),
            None => error,
        }
    }

    /// `None` if they show no secret.
    fn masked_causes(&self, error: &(dyn Error + 'static)) -> Option<String> {
        let text = chain(error)
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(": ");
        let shown = format!("{text} {error:?}");
        let shows_secret = self.0.iter().any(|(_, secret)| shown.contains(secret));
        shows_secret.then(|| self.mask(text))
    }

    #[doc(hidden)]
    pub fn scrub(&self, text: &mut String) {
        // One pass for each secret is too slow when a model sends thousands, so then nothing is shown.
        if self.0.len().saturating_mul(text.len()) > 1 << 30 {
            MASK.clone_into(text);
        }
        for (_, secret) in &self.0 {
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
    #[doc(hidden)]
    pub fn scrub_outcome(&self, outcome: &mut Outcome) {
        if self.is_empty() {
            return;
        }
        let shows_secret = |text: &str| self.mask(text) != text;
        if outcome
            .mcp_result()
            .is_some_and(|json| shows_secret(json) || shows_secret(&outcome.text))
        {
            outcome.forget_mcp_result();
        }
        match outcome.error().cloned() {
            None => self.scrub(&mut outcome.text),
            Some(mut error) => {
                let details = &mut error.0.0;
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
                // Applications log the source, so one that holds a secret is replaced by its masked text.
                if let Some(source) = &details.source
                    && let Some(text) = self.masked_causes(source.as_error())
                {
                    error = error.with_source(text);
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
                Content::Table { columns, rows, .. } => {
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

impl<T: AsRef<str>> FromIterator<T> for Secrets {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut secrets = Self::new();
        for text in texts {
            secrets.add(text.as_ref());
        }
        secrets
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
