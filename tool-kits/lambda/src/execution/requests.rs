//! What the code may ask of the host: the caller's artifacts, and the tools that it was granted.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use toolwright::{Call, ErrorKind, ToolError};

use super::MOST_DEPTH;
use super::frames::Message;

const MOST_REQUESTS: usize = 1_000;
const MOST_SAVED: usize = 100;

pub(crate) struct Host<'a> {
    pub(crate) call: &'a Call,
    pub(crate) granted: &'a BTreeSet<String>,
    /// A trial has none.
    pub(crate) has_artifacts: bool,
}

/// What one execution has asked for so far.
#[derive(Default)]
pub(super) struct RequestCounts {
    requests: usize,
    saved: usize,
    saved_bytes: u64,
}

fn denied(message: impl Into<String>) -> ToolError {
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

/// The reply's header and bytes.
pub(super) async fn answer(
    host: Option<&Host<'_>>,
    id: u64,
    request: Result<Message, ToolError>,
    data: Vec<u8>,
) -> (Value, Vec<u8>) {
    let answer = async {
        host.ok_or_else(|| denied("`tool` and `artifacts` work only inside `process`"))?
            .answer(request?, data)
            .await
    };
    match answer.await {
        Ok(data) => (json!({"id": id}), data),
        Err(error) => (
            json!({"id": id, "error": error.message(), "kind": error.kind().as_str()}),
            Vec::new(),
        ),
    }
}

impl Host<'_> {
    async fn answer(&self, request: Message, data: Vec<u8>) -> Result<Vec<u8>, ToolError> {
        let specs = || {
            self.call
                .tools()
                .map(|tool| tool.spec())
                .filter(|spec| self.granted.contains(spec.name()))
        };
        match request {
            Message::Call { tool, .. } if specs().all(|spec| spec.name() != tool) => {
                let names: Vec<_> = specs().map(|spec| format!("`{}`", spec.name())).collect();
                let own = if names.is_empty() {
                    "none".to_owned()
                } else {
                    names.join(", ")
                };
                Err(denied(format!(
                    "`{tool:.80}` is not among the tools that the host has granted, which are {own}"
                )))
            }
            Message::Call { .. } if self.call.depth() >= MOST_DEPTH => Err(denied(format!(
                "a lambda that is {MOST_DEPTH} calls deep can call no further tool"
            ))),
            Message::Call { tool, .. } => Ok(self
                .call
                .call(&tool, &*String::from_utf8_lossy(&data))
                .await
                .into_result()?
                .to_string()
                .into()),
            Message::Download { .. } if !self.has_artifacts => {
                Err(denied("a test has no artifacts to download"))
            }
            Message::Download { artifact, .. } => {
                Ok(self.call.artifacts().read(&artifact).await?.1)
            }
            Message::Save { .. } if !self.has_artifacts => Ok(b"art_test".to_vec()),
            Message::Save {
                name, media_type, ..
            } => {
                let media_type = media_type.unwrap_or_else(|| {
                    mime_guess::from_path(&name)
                        .first_or_octet_stream()
                        .to_string()
                });
                Ok(self
                    .call
                    .artifacts()
                    .save(&name, &media_type, data)
                    .await?
                    .id()
                    .into())
            }
            _ => {
                let tools = specs().map(|spec| json!({"name": spec.name(), "description": spec.purpose(), "input_schema": spec.input_schema()}));
                Ok(tools.collect::<Value>().to_string().into())
            }
        }
    }
}
