//! What the code may ask of the application: the caller's artifacts, and the tools that it was granted.

use std::future::ready;
use std::sync::Mutex;

use hmac_sha256::Hash;
use serde_json::{Value, json};
use toolwright::{BoxFuture, Call, ErrorKind, Outcome, Tool, ToolError, ToolSpec};

use super::MOST_DEPTH;
use super::frames::Message;
use super::journal::{Answer, Journal, Turn};
use crate::grants::Grants;
use crate::{hex, lock, sha256, signatures};

const MOST_REQUESTS: usize = 1_000;
const MOST_SAVED: usize = 100;
const MOST_NAMED: usize = 30;

pub(crate) struct Host<'a> {
    pub(crate) call: &'a Call,
    pub(crate) grants: &'a Grants,
    /// A trial has no artifacts, and does not pause.
    pub(crate) is_trial: bool,
    pub(crate) journal: Mutex<Journal>,
}

/// What one execution has asked for so far.
#[derive(Default)]
pub(super) struct RequestCounts {
    requests: usize,
    saved: usize,
    saved_bytes: u64,
}

pub(super) fn denied(message: impl Into<String>) -> ToolError {
    ToolError::new(ErrorKind::Denied, message)
}

impl RequestCounts {
    /// It may save as much as its scratch folder holds.
    pub(super) fn admit(
        &mut self,
        message: &Message,
        bytes: usize,
        disk: u64,
    ) -> Result<(), ToolError> {
        self.requests += 1;
        if let Message::Save { .. } = message {
            (self.saved, self.saved_bytes) = (self.saved + 1, self.saved_bytes + bytes as u64);
            if self.saved > MOST_SAVED || self.saved_bytes > disk {
                return Err(denied(format!(
                    "one execution can save {MOST_SAVED} artifacts, and {} in all",
                    super::size(disk)
                )));
            }
        }
        match self.requests {
            ..=MOST_REQUESTS => Ok(()),
            _ => Err(denied(format!(
                "one execution can make {MOST_REQUESTS} calls of tools and artifacts; do more in each"
            ))),
        }
    }
}

/// The header and the bytes of a reply, without its id.
pub(super) type Reply = (Value, Vec<u8>);

pub(super) fn refusal(error: &ToolError) -> Reply {
    reply_of(Err((error.kind(), error.message().to_owned())))
}

fn reply_of(answer: Answer) -> Reply {
    match answer {
        Ok(text) => (json!({}), text.into()),
        Err((kind, message)) => (json!({"error": message, "kind": kind.as_str()}), Vec::new()),
    }
}

impl Host<'_> {
    /// It gives nothing once the run is to stop. A request takes its place in the journal now, in the order that the code made it.
    pub(super) fn answer(&self, request: Message, data: Vec<u8>) -> BoxFuture<'_, Option<Reply>> {
        let answered = |reply: Result<Reply, ToolError>| -> BoxFuture<'_, _> {
            Box::pin(ready(Some(reply.unwrap_or_else(|error| refusal(&error)))))
        };
        match request {
            Message::Call { tool, .. } => match self.granted(&tool) {
                Ok(spec) => {
                    let digest = hex(&Hash::hash(&data));
                    self.step(spec.name(), digest, !spec.is_read_only(), async move {
                        self.call
                            .call(spec.name(), &*String::from_utf8_lossy(&data))
                            .await
                    })
                }
                Err(error) => answered(Err(error)),
            },
            Message::Save { .. } if self.is_trial => {
                answered(Ok(reply_of(Ok(r#""art_test""#.to_owned()))))
            }
            // Its bytes may differ the second time, as a workbook's do by its date.
            Message::Save {
                name, media_type, ..
            } => self.step("artifacts.save", sha256(&[&name]), false, async move {
                let media_type = media_type.unwrap_or_else(|| {
                    mime_guess::from_path(&name)
                        .first_or_octet_stream()
                        .to_string()
                });
                self.call
                    .artifacts()
                    .save(&name, &media_type, data)
                    .await
                    .map_or_else(Outcome::from, |artifact| Outcome::new(&artifact.id()))
            }),
            Message::Download { .. } if self.is_trial => {
                answered(Err(denied("a test has no artifacts to download")))
            }
            Message::Download { artifact, .. } => Box::pin(async move {
                let read = self.call.artifacts().read(&artifact).await;
                Some(read.map_or_else(
                    |error| refusal(&error),
                    |(artifact, bytes)| (json!({"name": artifact.name()}), bytes),
                ))
            }),
            Message::Search { query, .. } => Box::pin(async move {
                let found = signatures::search(self.call, self.grants, &query).await;
                Some(reply_of(Ok(Value::from(found).to_string())))
            }),
            _ => {
                let specs = self.grants.tools(self.call).map(Tool::spec);
                let tools = specs.map(|spec| json!({"name": spec.name(), "description": spec.purpose(), "input_schema": spec.input_schema()}));
                answered(Ok(reply_of(Ok(tools.collect::<Value>().to_string()))))
            }
        }
    }

    fn step<'a>(
        &'a self,
        tool: &str,
        digest: String,
        has_effects: bool,
        work: impl Future<Output = Outcome> + Send + 'a,
    ) -> BoxFuture<'a, Option<Reply>> {
        let turn = lock(&self.journal).begin(tool, digest, has_effects);
        Box::pin(async move {
            let position = match turn {
                Turn::Run(position) => position,
                Turn::Replay(answer) => return Some(reply_of(answer)),
                Turn::Stop => return None,
            };
            let outcome = work.await;
            if outcome.approval_id().is_some() && !self.is_trial {
                lock(&self.journal).wait(position, outcome);
                return None;
            }
            let answer = match outcome.error() {
                Some(error) => {
                    let mut sentences = vec![error.message()];
                    sentences.extend(error.instructions().iter().map(String::as_str));
                    Err((error.kind(), sentences.join("\n")))
                }
                // A `Value` would lose a result's digits and its order.
                None => Ok(match outcome.to_value() {
                    text @ Value::String(_) => text.to_string(),
                    _ => outcome.into_text(),
                }),
            };
            lock(&self.journal).end(position, &answer);
            Some(reply_of(answer))
        })
    }

    /// In Python, `_` may stand for the `-` of a name.
    fn granted(&self, name: &str) -> Result<&ToolSpec, ToolError> {
        let specs = || self.grants.tools(self.call).map(Tool::spec);
        let mut alike = specs().filter(|spec| spec.name().replace('-', "_") == name);
        let only_alike = || alike.next().filter(|_| alike.next().is_none());
        let Some(spec) = specs().find(|spec| spec.name() == name).or_else(only_alike) else {
            let all: Vec<_> = specs().map(ToolSpec::name).collect();
            let own = match all.len() {
                0 => "are none".to_owned(),
                1..=MOST_NAMED => format!("are `{}`", all.join("`, `")),
                _ => "`tool.search(\"words\")` finds".to_owned(),
            };
            return Err(denied(format!(
                "`{name:.80}` is not among the tools that the application has granted, which {own}"
            )));
        };
        if self.call.depth() >= MOST_DEPTH {
            return Err(denied(format!(
                "a lambda that is {MOST_DEPTH} calls deep can call no further tool"
            )));
        }
        Ok(spec)
    }
}
