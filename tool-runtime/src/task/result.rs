use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use toolwright_core::__private::Packed;

use crate::{Outcome, Session, ToolError};

/// How an attempt at a [`Task`](crate::Task) ended, as it travels back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskResult {
    pub(super) body: Body,
    pub(super) attempts: u32,
    pub(super) retry_cause: Option<String>,
    pub(super) ended_at: SystemTime,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Body {
    Inline(Box<Contents>),
    /// The id of the caller's artifact that holds the contents, which were too large to travel.
    Artifact(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Contents {
    pub(super) outcome: Packed,
    pub(super) notes: BTreeMap<String, String>,
}

impl TaskResult {
    /// An end that no worker reported, such as its own death, after the tool was started this often.
    pub fn new(error: ToolError, attempts: u32) -> Self {
        let contents = Contents {
            outcome: Outcome::from(error).into(),
            notes: BTreeMap::new(),
        };
        Self {
            body: Body::Inline(Box::new(contents)),
            attempts,
            retry_cause: None,
            ended_at: SystemTime::now(),
        }
    }

    /// How often the tool was started. With 0, the task can safely be submitted again.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// The error, if the tool's policy asks for another attempt after it.
    pub fn retry_cause(&self) -> Option<&str> {
        self.retry_cause.as_deref()
    }
}

impl Body {
    pub(super) async fn open(self, session: &Session, tool: &str) -> Result<Contents, ToolError> {
        let id = match self {
            Self::Inline(contents) => return Ok(*contents),
            Self::Artifact(id) => id,
        };
        let unread = |cause: String| {
            let message = format!(
                "`{tool}` ran, but its result is too large to come back by itself, and is not in this program's store. Ask for less, or have the application give its callers and workers one store."
            );
            ToolError::failed(message).permanent().with_source(cause)
        };
        let (_, bytes) = session
            .artifacts()
            .read(&id)
            .await
            .map_err(|cause| unread(cause.to_string()))?;
        serde_json::from_slice(&bytes).map_err(|cause| unread(cause.to_string()))
    }
}
