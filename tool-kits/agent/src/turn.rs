//! What a model says in one go.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwright::Arguments;

use crate::Usage;

/// One reply of a model: its text, and the calls that it asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Turn {
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    pub(crate) finish: Finish,
    pub(crate) usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) native: Option<Native>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) signs_history: bool,
    /// Why the provider refused the call of a garbled turn.
    #[serde(skip)]
    pub(crate) rejection: Option<String>,
}

/// The turn as the provider wrote it. It is kept as text, which no store reorders or rounds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Native {
    pub(crate) source: String,
    pub(crate) items: Vec<String>,
}

/// The items hold the calls' arguments.
impl fmt::Debug for Native {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Native")
            .field("source", &self.source)
            .finish_non_exhaustive()
    }
}

/// How a [`Turn`] ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// The model said all that it had to.
    #[default]
    Complete,
    /// The provider paused a long turn. Asked again, the model goes on.
    Paused,
    /// It reached a limit on tokens, or the run was stopped during it. None of its calls is run.
    CutOff,
    /// The model or a filter refused. None of its calls is run.
    Refused,
    /// The provider says that the turn is malformed. It is dropped, and the model is asked again.
    Garbled,
}

impl Turn {
    /// A complete turn with this text and no calls.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Adds a call.
    pub fn with_call(mut self, call: ToolCall) -> Self {
        self.calls.push(call);
        self
    }

    /// Says how it ended.
    pub fn with_finish(self, finish: Finish) -> Self {
        Self { finish, ..self }
    }

    /// Says what it cost.
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// Keeps the provider's own form of the turn, for the [`Model`](crate::Model) to replay. `source` is
    /// any name by which the model knows its own.
    pub fn with_native(self, source: impl Into<String>, items: Vec<String>) -> Self {
        Self {
            native: Some(Native {
                source: source.into(),
                items,
            }),
            ..self
        }
    }

    /// Says that the provider has signed all that came before this turn, which is then never shortened.
    pub fn with_signed_history(self) -> Self {
        Self {
            signs_history: true,
            ..self
        }
    }

    /// What the model wrote for the person.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The calls that it asks for.
    pub fn calls(&self) -> &[ToolCall] {
        &self.calls
    }

    /// How it ended.
    pub fn finish(&self) -> Finish {
        self.finish
    }

    /// What it cost.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The provider's own form of the turn, if it was kept under this source.
    pub fn native(&self, source: &str) -> Option<&[String]> {
        self.native
            .as_ref()
            .filter(|native| native.source == source)
            .map(|native| &native.items[..])
    }

    /// Servers send empty ids, and repeat them. Each call gets one that is not among those `used`.
    pub(crate) fn make_ids_unique(&mut self, mut used: HashSet<String>) {
        for call in &mut self.calls {
            while call.id.trim().is_empty() || !used.insert(call.id.clone()) {
                call.id = format!("call_{}", toolwright_common::random_hex(8));
            }
        }
    }
}

/// A call that a model asks for.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct ToolCall {
    id: String,
    tool: String,
    arguments: String,
}

impl ToolCall {
    /// A call of this tool. The arguments are text or a [`Value`], and need not be right.
    pub fn new(tool: impl Into<String>, arguments: impl fmt::Display) -> Self {
        Self {
            id: String::new(),
            tool: tool.into(),
            arguments: arguments.to_string(),
        }
    }

    /// Gives it the provider's id. One that is empty or was used before is replaced.
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            ..self
        }
    }

    /// The id that pairs it with its result.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name, as the model wrote it.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments as the model wrote them, with any secret.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// The arguments as a JSON object that a provider takes back: as they came if that is one, or else
    /// with their syntax fixed. `None` if they cannot be read, and then `{}` stands for them.
    pub fn json_arguments(&self) -> Option<String> {
        // They will sit some levels inside a request, which has a limit on nesting of its own.
        let is_object = |text: &String| {
            serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
                && text.trim_start().starts_with('{')
                && serde_json::from_str::<Value>(&format!("[[[[[[[[{text}]]]]]]]]")).is_ok()
        };
        let fixed = || Arguments::from(&self.arguments).to_json().filter(is_object);
        Some(self.arguments.clone())
            .filter(is_object)
            .or_else(fixed)
    }
}

/// The arguments may hold a secret.
impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall")
            .field("id", &self.id)
            .field("tool", &self.tool)
            .finish_non_exhaustive()
    }
}
