use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toolwright::Artifact;

use crate::{Attachment, CallResult, Turn};

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// What the person said.
    Prompt(Prompt),
    /// What the agent itself tells the model, in the user's role, such as the news of an upload.
    Notice(String),
    /// What the model said.
    Turn(Turn),
    /// One result for each call of the turn before, in the same order.
    Results(Vec<CallResult>),
}

/// What a person says to the model. Any string converts into one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Prompt {
    pub(crate) text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) attachments: Vec<Attachment>,
    #[serde(skip)]
    pub(crate) uploads: Vec<Attachment>,
    #[serde(skip)]
    pub(crate) artifacts: Vec<Artifact>,
}

impl Prompt {
    /// A prompt of just this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            attachments: Vec::new(),
            uploads: Vec::new(),
            artifacts: Vec::new(),
        }
    }

    /// Shows the model a picture, such as an `image/png`.
    pub fn with_image(self, media_type: &str, data: impl Into<Arc<[u8]>>) -> Self {
        self.with_file("image", media_type, data)
    }

    /// Shows the model a file, such as an `application/pdf`.
    pub fn with_file(mut self, name: &str, media_type: &str, data: impl Into<Arc<[u8]>>) -> Self {
        self.attachments
            .push(Attachment::new(name, media_type, data.into()));
        self
    }

    /// Saves a file as the caller's artifact, for tools to read. The model is told its id, name and type.
    pub fn with_upload(mut self, name: &str, media_type: &str, data: impl Into<Arc<[u8]>>) -> Self {
        self.uploads
            .push(Attachment::new(name, media_type, data.into()));
        self
    }

    /// Tells the model of an artifact from another session. It hears of this session's without being asked.
    pub fn with_artifact(mut self, artifact: Artifact) -> Self {
        self.artifacts.push(artifact);
        self
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The pictures and files that the model is shown.
    pub fn attachments(&self) -> &[Attachment] {
        &self.attachments
    }
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}
