use std::fmt;

use serde::Serialize;
use toolwright::{Outcome, Part, Session};

use crate::{Error, ErrorKind, ToolCall, Transcript, Usage};

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The model has given its answer.
    Done,
    /// The model has had all its turns.
    TurnLimit,
    /// The run's tokens are spent, or the provider cut a turn off.
    TokenLimit,
    /// The run's time is up.
    TimeLimit,
    /// The model or a filter refused.
    Refusal,
    /// The run was cancelled.
    Cancelled,
    /// A call waits for a person's decision. See [`Answer::approval_ids`].
    Approval,
    /// The model keeps making a call that fails, with the same arguments.
    RepeatedFailure,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Done => "done",
            Self::TurnLimit => "at the turn limit",
            Self::TokenLimit => "at a token limit",
            Self::TimeLimit => "at the time limit",
            Self::Refusal => "refused",
            Self::Cancelled => "cancelled",
            Self::Approval => "waiting for approval",
            Self::RepeatedFailure => "repeating a call that fails",
        })
    }
}

/// How a run ended. It displays as its text, and says so if the run stopped short.
///
/// `T` is the type that was asked for with [`Run::answer_as`](crate::Run::answer_as).
#[derive(Clone, Debug)]
pub struct Answer<T = ()> {
    pub(crate) text: String,
    pub(crate) stop: Stop,
    pub(crate) usage: Usage,
    pub(crate) calls: Vec<(ToolCall, Outcome)>,
    pub(crate) transcript: Transcript,
    pub(crate) session: Session,
    pub(crate) value: Option<T>,
}

impl<T> Answer<T> {
    /// The text of the model's last turn. Unless the run is [`Done`](Stop::Done), it is not the whole answer.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Why the run ended.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// What this run cost.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The calls of this run with their outcomes, in the order that the model made them.
    pub fn calls(&self) -> &[(ToolCall, Outcome)] {
        &self.calls
    }

    /// What tools want the person to see, such as a table or a picture.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.calls
            .iter()
            .flat_map(|(_, outcome)| outcome.parts())
            .filter(|part| part.is_for_person())
    }

    /// The [approvals](toolwright::Approvals) to decide before the conversation is [resumed](crate::Conversation::resume).
    pub fn approval_ids(&self) -> Vec<&str> {
        let mut ids = Vec::new();
        // Two calls with the same arguments wait for one approval.
        for id in self
            .calls
            .iter()
            .filter_map(|(_, outcome)| outcome.approval_id())
        {
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        ids
    }

    /// The whole conversation, to show or to save.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// The session of its calls, with the context that they provided and the registry that holds their approvals.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The typed answer, which is there when the run is [`Done`](Stop::Done).
    pub fn value(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// The typed answer.
    ///
    /// # Errors
    ///
    /// The run ended without an answer. The error says why.
    pub fn into_value(self) -> Result<T, Error> {
        self.value.ok_or_else(|| {
            let mut error = Error::new(
                ErrorKind::NoAnswer,
                format!("the run gave no typed answer: it is {}", self.stop),
            );
            error.0.transcript = Some(self.transcript);
            error
        })
    }
}

impl<T> fmt::Display for Answer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stop {
            Stop::Done => f.write_str(&self.text),
            stop if self.text.is_empty() => write!(f, "[stopped: {stop}]"),
            stop => write!(f, "{}\n[stopped: {stop}]", self.text),
        }
    }
}
