use crate::{Outcome, Part, ToolOutput};

/// Any result, with parts to show beside it and a choice of what a conversation remembers of it.
///
/// The text that the model reads, the output schema and what `provides` stores are those of the
/// result alone.
///
/// ```
/// # use toolwright_core as toolwright;
/// use toolwright::{Outcome, Part, Rich};
///
/// let outcome = Outcome::new(&Rich::new(42).with_part(Part::image("image/svg+xml", *b"<svg/>")));
/// assert_eq!(outcome.text(), "42");
/// assert_eq!(outcome.parts().len(), 1);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rich<T> {
    result: T,
    attachments: Attachments,
}

#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Attachments {
    pub(crate) parts: Vec<Part>,
    pub(crate) kept: Kept,
    pub(crate) key: Option<String>,
}

/// What history keeps.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kept {
    #[default]
    Text,
    Instead(String),
    Nothing,
}

impl<T> Rich<T> {
    /// A result with nothing added yet.
    pub fn new(result: T) -> Self {
        Self {
            result,
            attachments: Attachments::default(),
        }
    }

    /// Adds something to show.
    pub fn with_part(mut self, part: Part) -> Self {
        self.attachments.parts.push(part);
        self
    }

    /// Has later turns remember this text in place of the result.
    pub fn with_history(mut self, text: impl Into<String>) -> Self {
        self.attachments.kept = Kept::Instead(text.into());
        self
    }

    /// Has later turns remember nothing of the result.
    pub fn without_history(mut self) -> Self {
        self.attachments.kept = Kept::Nothing;
        self
    }

    /// Has this result replace, in history, an earlier one with the same key.
    pub fn with_history_key(mut self, key: impl Into<String>) -> Self {
        self.attachments.key = Some(key.into());
        self
    }

    /// The result itself.
    pub fn into_inner(self) -> T {
        self.result
    }
}

impl Attachments {
    pub fn split<T>(rich: Rich<T>) -> (T, Self) {
        (rich.result, rich.attachments)
    }

    pub fn attach(self, mut outcome: Outcome) -> Outcome {
        let own = &mut outcome.extra().attachments;
        own.parts.extend(self.parts);
        own.key = self.key.or(own.key.take());
        if self.kept != Kept::Text {
            own.kept = self.kept;
        }
        outcome
    }
}

#[diagnostic::do_not_recommend]
impl<T: ToolOutput> ToolOutput for Rich<T> {
    fn to_outcome(&self) -> Outcome {
        self.attachments.clone().attach(self.result.to_outcome())
    }
}
