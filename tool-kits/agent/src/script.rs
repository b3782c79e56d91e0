use std::collections::VecDeque;
use std::fmt;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{BoxFuture, Error, Model, Query, ToolCall, Turn};

type Step = Box<dyn FnOnce(&Query<'_>) -> Result<Turn, Error> + Send>;

/// A [`Model`] that takes the turns you wrote, in order, for testing an agent. The tools really run.
///
/// ```
/// use toolwright_agent::{Agent, Script};
///
/// /// Add two numbers.
/// #[toolwright::tool]
/// async fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), toolwright_agent::Error> {
/// let script = Script::new().call("add", r#"{"a": 2, "b": 3}"#).say("It is 5.");
/// let answer = Agent::new(script.clone()).run("What is 2 + 3?", [add_tool()]).await?;
/// assert_eq!(answer.calls()[0].1.text(), "5");
/// assert_eq!(script.turns_left(), 0);
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Script(Arc<Mutex<VecDeque<Step>>>);

impl Script {
    /// A script with no turns yet. Clones share its turns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a turn of text alone, which ends a run.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.turn(Turn::new(text))
    }

    /// Adds a turn with one call.
    pub fn call(self, tool: &str, arguments: impl fmt::Display) -> Self {
        self.turn(Turn::default().with_call(ToolCall::new(tool, arguments)))
    }

    /// Adds any turn, such as one with several calls, or one that is cut off.
    pub fn turn(self, turn: Turn) -> Self {
        self.then(|_| Ok(turn))
    }

    /// Adds a turn that is made from what the model is sent, which it can also assert on. It may fail.
    pub fn then(
        self,
        step: impl FnOnce(&Query<'_>) -> Result<Turn, Error> + Send + 'static,
    ) -> Self {
        self.steps().push_back(Box::new(step));
        self
    }

    /// How many of its turns have not been taken.
    pub fn turns_left(&self) -> usize {
        self.steps().len()
    }

    fn steps(&self) -> MutexGuard<'_, VecDeque<Step>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Model for Script {
    fn respond<'a>(&'a self, query: &'a Query<'a>) -> BoxFuture<'a, Result<Turn, Error>> {
        let step = self.steps().pop_front();
        let step =
            step.ok_or_else(|| Error::setup("the script has no turn left; end it with `say`"));
        Box::pin(ready(step.and_then(|step| step(query))))
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script")
            .field("turns_left", &self.turns_left())
            .finish()
    }
}
