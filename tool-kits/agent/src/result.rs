//! Turns the outcome of a call into what the model is sent.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::{Content, ErrorKind, Outcome, Session, ToolError};

use crate::{Attachment, Finish, ToolCall, clip};

const QUOTED_ARGUMENT_BYTES: usize = 500;
/// No provider takes a larger file inside a request, so it is not kept in a transcript either.
pub(crate) const MOST_ATTACHMENT_BYTES: usize = 15_000_000;
const FORGOTTEN: &str = "[This result is no longer kept.]";

/// The answer to one [`ToolCall`], as the model reads it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    call_id: String,
    pub(crate) text: String,
    is_error: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) attachments: Vec<Attachment>,
    /// The end of the text, which outlasts any shortening.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    announcements: String,
    /// What takes the place of the text from the next prompt on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) history_text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) history_key: Option<String>,
    /// The approval that the call waits for, while it can still be resumed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) approval_id: Option<String>,
    /// The idempotency key of a task whose outcome is not in yet, by which it is picked up again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) task_key: Option<String>,
}

impl CallResult {
    pub(crate) fn new(call: &ToolCall, outcome: &Outcome, session: &Session) -> Self {
        let mut text = outcome.text().to_owned();
        let mut attachments = Vec::new();
        if outcome.error_kind() == Some(ErrorKind::InvalidArguments)
            && call.json_arguments().is_none()
        {
            let sent = clip(call.arguments(), QUOTED_ARGUMENT_BYTES);
            text.push_str(&format!(
                "\n\nThe call above shows no arguments, because they were not JSON. You sent: {sent}"
            ));
        }
        let mut shown = String::new();
        for part in outcome.parts().iter().filter(|part| part.is_for_model()) {
            match present(part.content()) {
                Ok(words) => shown.push_str(&format!("\n\n{words}")),
                Err(attachment) => attachments.push(attachment),
            }
        }
        let most = session.registry().limits().result_bytes();
        text.push_str(&clip(&shown, most));
        if shown.len() > most {
            text.push_str(&format!(
                "\n[cut: this is the first {most} of {} bytes beside the result]",
                shown.len()
            ));
        }
        let announcements: String = outcome
            .artifacts()
            .iter()
            .map(|saved| format!("\n{saved}"))
            .collect();
        let history_text = outcome.history_text().unwrap_or(FORGOTTEN);
        Self {
            call_id: call.id().to_owned(),
            text: text + &announcements,
            is_error: outcome.is_error(),
            attachments,
            announcements,
            history_text: (history_text != outcome.text()).then(|| history_text.to_owned()),
            history_key: outcome
                .history_key()
                .filter(|_| !outcome.is_error())
                .map(str::to_owned),
            approval_id: outcome.approval_id().map(str::to_owned),
            task_key: None,
        }
    }

    /// The id of the call that it answers.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The outcome's text, then its parts in words, then the artifacts that the tool saved.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the call was refused or the tool failed.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// The pictures and files that are meant for the model.
    pub fn attachments(&self) -> &[Attachment] {
        &self.attachments
    }

    pub(crate) fn shorten_to(&mut self, text: &str) {
        self.text = format!("{text}{}", self.announcements);
        self.attachments.clear();
        self.history_text = None;
    }
}

/// The text may quote the call's arguments, with any secret.
impl fmt::Debug for CallResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallResult")
            .field("call_id", &self.call_id)
            .field("is_error", &self.is_error)
            .finish_non_exhaustive()
    }
}

/// A part in words, or else as an attachment.
fn present(content: &Content) -> Result<String, Attachment> {
    let attachment = match content {
        Content::Markdown { text, .. } => return Ok(text.clone()),
        Content::Table { columns, rows, .. } => {
            return Ok(json!({"columns": columns, "rows": rows}).to_string());
        }
        Content::Link { title, url, .. } => return Ok(format!("[{title}]({url})")),
        Content::Image {
            media_type, data, ..
        } => Attachment::new("image", media_type, data.clone()),
        Content::Audio {
            media_type, data, ..
        } => Attachment::new("audio", media_type, data.clone()),
        Content::File {
            name,
            media_type,
            data,
            ..
        } => Attachment::new(name, media_type, data.clone()),
        _ => return Ok("[The tool gave something that cannot be shown to you.]".to_owned()),
    };
    let too_large =
        || (attachment.data().len() > MOST_ATTACHMENT_BYTES).then(|| not_shown(&attachment));
    attachment.as_text().or_else(too_large).ok_or(attachment)
}

pub(crate) fn not_shown(attachment: &Attachment) -> String {
    format!("[{attachment:?} is not shown to you, because of its type or size.]")
}

/// The outcome of each call in a turn that ended so, unless its calls may run.
pub(crate) fn withheld(finish: Finish) -> Option<Outcome> {
    let message = match finish {
        Finish::Complete | Finish::Paused => return None,
        Finish::CutOff => {
            "The call was not run, because your turn was cut off. Make it again, with less in one turn."
        }
        Finish::Refused | Finish::Garbled => "The call was not run, because your turn was stopped.",
    };
    Some(ToolError::new(ErrorKind::Cancelled, message).into())
}

pub(crate) fn forbidden() -> Outcome {
    ToolError::new(
        ErrorKind::Denied,
        "The call was not run: you may call no tool now. Answer without one.",
    )
    .into()
}

pub(crate) fn spent_approval() -> Outcome {
    let message = "The call's approval has been used or has expired. It may have run already, so check before you repeat it.";
    ToolError::new(ErrorKind::Denied, message).into()
}

/// What answers a call until its own outcome is in, and for good if the run is dropped first.
pub(crate) fn interrupted() -> Outcome {
    let message = "The call was interrupted. It may or may not have had its effect, so check before you repeat it.";
    ToolError::new(ErrorKind::Cancelled, message).into()
}
