use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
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

/// All that a [`Model`] needs for one turn.
pub struct Query<'a> {
    pub(crate) instructions: Option<&'a str>,
    pub(crate) messages: &'a [Message],
    pub(crate) tools: &'a [Tool],
    pub(crate) tool_choice: &'a ToolChoice,
    pub(crate) tokens_left: Option<u64>,
    pub(crate) events: &'a Sink,
    pub(crate) has_reported_text: AtomicBool,
}

impl Query<'_> {
    /// The system prompt.
    pub fn instructions(&self) -> Option<&str> {
        self.instructions
    }

    /// The conversation so far. Every call in it has its result.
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
            self.has_reported_text.store(true, Relaxed);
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
        self.has_reported_text.store(false, Relaxed);
        self.events.emit(|| Event::Retry {
            cause: cause.to_string(),
            wait,
        });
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
