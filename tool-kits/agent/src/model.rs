use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use toolwright::Tool;

use crate::event::Sink;
use crate::{BoxFuture, Error, Event, Message, Turn};

/// Whatever takes the model's turns. Implement it for a provider with a protocol of its own.
pub trait Model: Send + Sync + 'static {
    /// The next turn. The future is dropped when the run is cancelled or out of time.
    fn respond<'a>(&'a self, query: &'a Query<'a>) -> BoxFuture<'a, Result<Turn, Error>>;
}

impl<M: Model + ?Sized> Model for Arc<M> {
    fn respond<'a>(&'a self, query: &'a Query<'a>) -> BoxFuture<'a, Result<Turn, Error>> {
        M::respond(self, query)
    }
}

/// Whether the model must call a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// It decides.
    #[default]
    Auto,
    /// It may call none.
    None,
    /// Its first turn of a run must call some tool.
    Required,
    /// Its first turn of a run must call the tool of this name.
    Tool(String),
}

impl ToolChoice {
    pub(crate) fn demands_call(&self) -> bool {
        matches!(self, Self::Required | Self::Tool(_))
    }
}

/// The text of the turn that is under way.
#[derive(Default)]
pub(crate) struct ReportedText(Mutex<String>);

impl ReportedText {
    fn lock(&self) -> MutexGuard<'_, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take(&self) -> String {
        std::mem::take(&mut self.lock())
    }
}

/// All that a [`Model`] needs for one turn.
pub struct Query<'a> {
    pub(crate) instructions: Option<&'a str>,
    pub(crate) messages: &'a [Message],
    pub(crate) tools: &'a [Tool],
    /// With deferred tools, what to declare in place of `tools` to a provider that searches them itself.
    pub(crate) searchable_tools: Option<&'a [Tool]>,
    pub(crate) tool_choice: &'a ToolChoice,
    pub(crate) tokens_left: Option<u64>,
    pub(crate) events: &'a Sink,
    pub(crate) reported_text: &'a ReportedText,
}

impl Query<'_> {
    /// The system prompt.
    pub fn instructions(&self) -> Option<&str> {
        self.instructions
    }

    /// The conversation so far, less what the model could not take. Every call in it has its result.
    pub fn messages(&self) -> &[Message] {
        self.messages
    }

    /// The tools to [declare](toolwright::Dialect::declare).
    pub fn tools(&self) -> &[Tool] {
        self.tools
    }

    /// Whether this turn must call a tool.
    pub fn tool_choice(&self) -> &ToolChoice {
        self.tool_choice
    }

    /// What is left of the run's limit on tokens, if it has one.
    pub fn tokens_left(&self) -> Option<u64> {
        self.tokens_left
    }

    /// Streams a piece of the turn's text. If none is reported, the whole is once the turn is in.
    pub fn report_text(&self, text: &str) {
        if !text.is_empty() {
            self.reported_text.lock().push_str(text);
            self.events.emit(|| Event::Text(text.to_owned()));
        }
    }

    /// Streams a piece of the model's reasoning.
    pub fn report_thinking(&self, text: &str) {
        if !text.is_empty() {
            self.events.emit(|| Event::Thinking(text.to_owned()));
        }
    }

    /// Says that the turn starts again after this wait, and that what was streamed is void.
    pub fn report_retry(&self, cause: &Error, wait: Duration) {
        self.reported_text.take();
        self.events.emit(|| Event::retry(cause, wait));
    }

    #[cfg(feature = "transport")]
    pub(crate) fn has_reported_text(&self) -> bool {
        !self.reported_text.lock().is_empty()
    }
}

impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("messages", &self.messages.len())
            .field("tools", &self.tools.len())
            .finish_non_exhaustive()
    }
}
