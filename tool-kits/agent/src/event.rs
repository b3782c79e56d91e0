use std::sync::Arc;
use std::time::Duration;

use toolwright::Outcome;

use crate::{Error, ErrorKind, ToolCall, Turn};

/// Something that happens during a [`Run`](crate::Run).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The next piece of the model's text.
    Text(String),
    /// The next piece of its reasoning, where the provider streams that.
    Thinking(String),
    /// The model is asked again. Any text of this turn so far is void.
    #[non_exhaustive]
    Retry {
        /// What went wrong.
        cause: String,
        /// The kind of that error.
        kind: ErrorKind,
        /// How long it is until then.
        wait: Duration,
    },
    /// The model's turn is whole.
    Turn(Turn),
    /// A call is about to be made.
    #[non_exhaustive]
    CallStarted {
        /// As the model made it.
        call: ToolCall,
    },
    /// A running tool has something to say, such as its progress.
    Tool(toolwright::Event),
    /// A call has ended.
    #[non_exhaustive]
    CallEnded {
        /// As the model made it.
        call: ToolCall,
        /// It has the parts to show to the person.
        outcome: Outcome,
    },
}

impl Event {
    pub(crate) fn retry(cause: &Error, wait: Duration) -> Self {
        Self::Retry {
            cause: cause.to_string(),
            kind: cause.kind(),
            wait,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Sink(pub(crate) Option<Arc<dyn Fn(Event) + Send + Sync>>);

impl Sink {
    pub(crate) fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(sink) = &self.0 {
            sink(event());
        }
    }
}
