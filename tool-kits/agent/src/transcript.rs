use std::collections::{BTreeSet, HashSet};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use toolwright::Caller;

use crate::omissions::Omissions;
use crate::{CallResult, Error, ErrorKind, Message, Turn, Usage};

const VERSION: u64 = 1;
const REPLACED: &str = "[A later result has replaced this one.]";

/// All of a conversation that a later run needs. It serialises as JSON with a version.
///
/// It holds what the person and the model wrote and what tools answered, but no key, no
/// instructions and no context values. Keep it where the person cannot edit it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Transcript(pub(crate) Contents);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contents {
    version: u64,
    caller_id: String,
    /// `Some(None)` is a caller without a tenant. `None` is a transcript that does not say.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "stated"
    )]
    tenant: Option<Option<String>>,
    pub(crate) messages: Vec<Message>,
    pub(crate) usage: Usage,
    /// The ids of the artifacts that the model has been told of.
    pub(crate) announced: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Omissions::is_empty")]
    pub(crate) omissions: Omissions,
}

fn stated<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

impl Transcript {
    pub(crate) fn new(caller: &Caller) -> Self {
        let usage = Usage::default();
        Self(Contents {
            version: VERSION,
            caller_id: caller.id().to_owned(),
            tenant: Some(caller.tenant().map(str::to_owned)),
            messages: Vec::new(),
            usage,
            announced: BTreeSet::new(),
            omissions: Omissions::default(),
        })
    }

    /// The messages, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.0.messages
    }

    /// Whom the conversation is with.
    pub fn caller_id(&self) -> &str {
        &self.0.caller_id
    }

    /// What all its runs have cost.
    pub fn usage(&self) -> Usage {
        self.0.usage
    }

    /// The JSON to save.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Reads what was saved.
    ///
    /// # Errors
    ///
    /// The text is not a transcript, or has a newer format version.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        serde_json::from_str(json).map_err(|cause| {
            Error::new(
                ErrorKind::Transcript,
                format!("the transcript cannot be read: {cause}"),
            )
            .with_source(cause)
        })
    }

    /// One that does not state its tenant goes by the id alone, and takes the tenant of whoever loads it.
    pub(crate) fn is_of(&self, caller: &Caller) -> bool {
        let tenant = self
            .0
            .tenant
            .as_ref()
            .map_or(caller.tenant(), Option::as_deref);
        caller.owns(self.caller_id(), tenant)
    }

    pub(crate) fn for_caller(self, caller: &Caller) -> Self {
        Self(Contents {
            caller_id: caller.id().to_owned(),
            tenant: Some(caller.tenant().map(str::to_owned)),
            ..self.0
        })
    }

    pub(crate) fn push(&mut self, message: Message) {
        self.0.messages.push(message);
    }

    pub(crate) fn call_ids(&self) -> HashSet<String> {
        let turns = self.messages().iter().filter_map(as_turn);
        turns
            .flat_map(Turn::calls)
            .map(|call| call.id().to_owned())
            .collect()
    }

    /// The last turn and its results, if the conversation ends with them.
    pub(crate) fn open_turn(&mut self) -> Option<(&Turn, &mut [CallResult])> {
        match &mut self.0.messages[..] {
            [.., Message::Turn(turn), Message::Results(results)] => Some((turn, results)),
            _ => None,
        }
    }

    /// Does what tools chose for history, before a new prompt. It stops at a turn whose signature
    /// covers all before it, because the provider would refuse the conversation after any change there.
    pub(crate) fn shorten(&mut self) {
        let mut later_keys = HashSet::new();
        for message in self.0.messages.iter_mut().rev() {
            let results = match message {
                Message::Turn(turn) if turn.signs_history => break,
                Message::Results(results) => results,
                _ => continue,
            };
            for result in results.iter_mut().rev() {
                let is_replaced = result
                    .history_key
                    .clone()
                    .is_some_and(|key| !later_keys.insert(key));
                if let Some(text) = if is_replaced {
                    Some(REPLACED.to_owned())
                } else {
                    result.history_text.take()
                } {
                    result.shorten_to(&text);
                }
            }
        }
    }
}

fn as_turn(message: &Message) -> Option<&Turn> {
    match message {
        Message::Turn(turn) => Some(turn),
        _ => None,
    }
}

impl<'de> Deserialize<'de> for Transcript {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The version is judged first, since a newer one may differ in any other way.
        let saved = Value::deserialize(deserializer)?;
        match saved["version"].as_u64() {
            Some(VERSION) => {}
            Some(other) => {
                let message = format!(
                    "it is version {other}, and this program knows version {VERSION}; upgrade the program"
                );
                return Err(D::Error::custom(message));
            }
            None => {
                return Err(D::Error::custom(
                    "it has no `version`; give what `Transcript::to_json` wrote",
                ));
            }
        }
        let contents = Contents::deserialize(saved).map_err(D::Error::custom)?;
        match first_unpaired(&contents.messages) {
            Some(index) => Err(D::Error::custom(format!(
                "the calls and results at message {index} do not pair up"
            ))),
            None => Ok(Self(contents)),
        }
    }
}

fn first_unpaired(messages: &[Message]) -> Option<usize> {
    (0..=messages.len()).find(|&index| {
        let calls = index
            .checked_sub(1)
            .and_then(|before| as_turn(&messages[before]))
            .map_or(&[][..], Turn::calls);
        match messages.get(index) {
            Some(Message::Results(results)) => {
                calls.is_empty()
                    || !results
                        .iter()
                        .map(CallResult::call_id)
                        .eq(calls.iter().map(|call| call.id()))
            }
            _ => !calls.is_empty(),
        }
    })
}
