//! What a call or an answer streams.

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, HeaderName};
use schemars::JsonSchema;
use serde::Serialize;
use toolwright_agent::Stop;

use super::artifacts::ArtifactFacts;
use super::outcome::OutcomeFacts;

pub(super) const MEDIA_TYPE: &str = "application/x-ndjson";

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    /// The first of every run.
    Started { run_id: String },
    /// A tool says how far it has come. `call_id` is that of a chat's call, unless the tool is nested.
    Progress {
        tool: String,
        call_id: Option<String>,
        done: f64,
        total: Option<f64>,
        message: Option<String>,
    },
    /// A call waits for a decision. Its arguments are JSON text, with secrets masked.
    Approval {
        approval_id: String,
        tool: String,
        arguments: String,
        /// The tool's own wording, to show in place of those two.
        question: Option<String>,
    },
    /// It has one.
    Decided { approval_id: String, approved: bool },
    /// A tool asks the person. `schema` is the JSON text of the schema of their answer.
    Question {
        question_id: String,
        tool: String,
        message: String,
        schema: String,
    },
    /// The question is closed. `answer` is JSON text, or null if there is none.
    Answered {
        question_id: String,
        answer: Option<String>,
    },
    /// The last of a direct call.
    Outcome {
        outcome: Box<OutcomeFacts>,
        seconds: f64,
    },
    /// What the person said.
    Prompt {
        text: String,
        artifacts: Vec<ArtifactFacts>,
    },
    /// The next piece of the model's text.
    Text { text: String },
    /// The next piece of its reasoning.
    Thinking { text: String },
    /// The model is asked again, and this turn's text so far is void.
    Retry { cause: String },
    /// The model's turn is whole.
    Turn,
    /// The model makes a call. Its arguments are null if they may hold a secret.
    CallStarted {
        call_id: String,
        tool: String,
        arguments: Option<String>,
    },
    /// That call has ended.
    CallEnded {
        call_id: String,
        outcome: Box<OutcomeFacts>,
    },
    /// The last of an answer. `stop` is `done`, or why it stopped short.
    Stopped {
        #[schemars(with = "String")]
        stop: Stop,
        input_tokens: u64,
        output_tokens: u64,
    },
    /// The last of an answer that could not go on. A message without text tries again.
    Failed { error: String },
}

impl Event {
    pub(super) fn of_tool(event: toolwright::Event) -> Option<Self> {
        let toolwright::Event::Progress {
            tool,
            provider_call_id: call_id,
            progress,
            ..
        } = event
        else {
            return None;
        };
        let done = Some(progress.done()).filter(|done| done.is_finite())?;
        let message = progress.message().map(str::to_owned);
        Some(Self::Progress {
            tool,
            call_id,
            done,
            total: progress.total(),
            message,
        })
    }

    pub(super) fn to_line(&self) -> Bytes {
        let mut line = serde_json::to_vec(self).unwrap_or_default();
        line.push(b'\n');
        line.into()
    }
}

pub(super) fn respond(lines: Body) -> Response {
    // Or nginx would hold the events back.
    (
        [
            (CONTENT_TYPE, MEDIA_TYPE),
            (HeaderName::from_static("x-accel-buffering"), "no"),
        ],
        lines,
    )
        .into_response()
}
