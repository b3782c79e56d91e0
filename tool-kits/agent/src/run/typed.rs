//! A typed answer is the arguments of one more tool, which works alike with every provider.

use std::future::ready;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use toolwright::schemars::JsonSchema;
use toolwright::{BuildError, Outcome, Registry, Session, Tool, ToolError};

use crate::Error;

const PURPOSE: &str = "Give your final answer. Call this alone, once you have all that you need.";

type Slot<T> = Arc<Mutex<Option<T>>>;

pub(super) struct Wanted<T> {
    slot: Slot<T>,
    make_tools: fn(&str, &Slot<T>) -> [Tool; 2],
}

/// Arguments are an object, so any other type goes inside one.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "toolwright::schemars", description = "")]
struct Wrapped<T> {
    answer: T,
}

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Wanted<T> {
    pub(super) fn new() -> Self {
        let make_tools = |name: &str, slot: &Slot<T>| {
            [
                keeping(name, slot, |answer| answer),
                keeping(name, slot, |Wrapped { answer }| answer),
            ]
        };
        Self {
            slot: Slot::default(),
            make_tools,
        }
    }
}

fn keeping<A, T>(name: &str, slot: &Slot<T>, unwrap: fn(A) -> T) -> Tool
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
    T: Send + 'static,
{
    let slot = slot.clone();
    Tool::from_fn(name, PURPOSE, move |arguments, _| {
        *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(unwrap(arguments));
        ready(Ok(()))
    })
}

impl<T> Wanted<T> {
    pub(super) fn finisher(&self, session: &Session) -> Result<Finisher, Error> {
        let name = super::unused_name(session, "final_answer");
        let [bare, wrapped] = (self.make_tools)(&name, &self.slot);
        let build = |tool: Tool, is_wrapped| -> Result<_, BuildError> {
            let registry = Registry::builder()
                .limits(*session.registry().limits())
                .tool(tool.clone())
                .build()?;
            Ok(Finisher {
                tool,
                registry,
                is_wrapped,
            })
        };
        build(bare, false)
            .or_else(|_| build(wrapped, true))
            .map_err(|cause| {
                Error::setup(format!("the answer's type cannot be asked for: {cause}"))
                    .with_source(cause)
            })
    }

    pub(super) fn take(self) -> Option<T> {
        self.slot
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }
}

pub(super) struct Finisher {
    pub(super) tool: Tool,
    registry: Registry,
    is_wrapped: bool,
}

impl Finisher {
    pub(super) fn name(&self) -> &str {
        self.tool.spec().name()
    }

    pub(super) fn demand(&self) -> String {
        format!(
            "Give your final answer by calling `{}`, and not as text.",
            self.name()
        )
    }

    /// An answer that came with other calls was made without their results.
    pub(super) async fn receive(&self, name: &str, arguments: &str, is_alone: bool) -> Outcome {
        if !is_alone {
            let message = format!(
                "Read the results of your other calls first, and then call `{}` alone.",
                self.name()
            );
            return ToolError::invalid_arguments(message).into();
        }
        self.registry.call(name, arguments).await
    }

    /// Takes an answer that came as text, if that is all the text is.
    pub(super) async fn accepts_text(&self, text: &str) -> bool {
        let text = text.trim();
        if text.is_empty() || !self.registry.call(self.name(), text).await.is_error() {
            return !text.is_empty();
        }
        // A repair would make a list of one out of "I cannot say".
        let Ok(strict) = self.registry.to_builder().strict().build() else {
            return false;
        };
        for answer in serde_json::from_str(text)
            .into_iter()
            .chain([json!(text)])
            .filter(|_| self.is_wrapped)
        {
            if !strict
                .call(self.name(), json!({"answer": answer}))
                .await
                .is_error()
            {
                return true;
            }
        }
        false
    }
}
