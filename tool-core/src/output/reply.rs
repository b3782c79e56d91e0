use serde::Serialize;
use serde_json::Value;

use crate::notes::Notes;
use crate::outcome::Form;
use crate::{Outcome, Status, ToolError, ToolOutput};

/// A result in an envelope, with facts about it and instructions for the model.
///
/// The model reads `{"status":"success","content":..,"metadata":{..},"instructions":[..]}`, with
/// empty members left out.
///
/// ```
/// # use toolwright_core as toolwright;
/// use toolwright::{Outcome, Reply};
///
/// let reply = Reply::success(["tea"]).with_metadata("page", 1);
/// assert_eq!(Outcome::new(&reply).text(), r#"{"status":"success","content":["tea"],"metadata":{"page":1}}"#);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    /// The status, and the content as JSON if there is any.
    result: Result<(Status, Option<String>), ToolError>,
    notes: Notes,
}

impl Reply {
    /// A success. Content that is `None` or an empty list makes it no data.
    pub fn success(content: impl Serialize) -> Self {
        let outcome = Outcome::new(&content);
        let result = match (outcome.error(), outcome.status, outcome.form) {
            (Some(error), ..) => Err(error.clone()),
            (None, Status::Success, Form::Text) => {
                Ok((Status::Success, Some(Value::from(outcome.text).to_string())))
            }
            (None, Status::Success, Form::Json) => Ok((Status::Success, Some(outcome.text))),
            (None, status, _) => Ok((status, None)),
        };
        Self {
            result,
            notes: Notes::default(),
        }
    }

    /// The tool worked and found nothing.
    pub fn no_data() -> Self {
        Self {
            result: Ok((Status::NoData, None)),
            notes: Notes::default(),
        }
    }

    /// The same as returning `Err(error)`, for when the error needs parts or a choice of history.
    pub fn error(error: ToolError) -> Self {
        Self {
            result: Err(error),
            notes: Notes::default(),
        }
    }

    /// Adds a fact that the model reads under `metadata`, such as a page number.
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.notes.set(key.into(), value.into());
        self
    }

    /// Adds a line that the model reads under `instructions`.
    pub fn with_instruction(mut self, instruction: impl Into<String>) -> Self {
        self.notes.instructions.push(instruction.into());
        self
    }
}

#[diagnostic::do_not_recommend]
impl ToolOutput for Reply {
    fn to_outcome(&self) -> Outcome {
        match &self.result {
            Ok((status, content)) => {
                let content = content
                    .as_ref()
                    .map(|json| format!(r#","content":{json}"#))
                    .unwrap_or_default();
                let text = format!(
                    r#"{{"status":"{}"{content}{}}}"#,
                    status.as_str(),
                    self.notes
                );
                Outcome::plain(text, *status, Form::Envelope)
            }
            Err(error) => {
                let mut error = error.clone();
                let Notes {
                    metadata,
                    instructions,
                } = self.notes.clone();
                metadata
                    .into_iter()
                    .for_each(|(key, value)| error.0.notes.set(key, value));
                error.0.notes.instructions.extend(instructions);
                error.into()
            }
        }
    }
}
