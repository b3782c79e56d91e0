#[doc(hidden)]
pub(crate) mod edit;
mod for_client;
pub(crate) mod packed;
pub(crate) mod secrets;

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::notes::Notes;
use crate::output::{Attachments, Kept};
use crate::{Artifact, ErrorKind, Part, Repair, ToolError, ToolOutput};

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The tool gave a result.
    Success,
    /// The tool ran and found nothing: it gave `None` or an empty list.
    NoData,
    /// The call was refused, or the tool failed.
    Error,
}

impl Status {
    /// The name that the model reads, such as `no_data`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::NoData => "no_data",
            Self::Error => "error",
        }
    }
}

/// The end of one call, whatever happened in it.
///
/// | The tool gives | [`text`](Self::text) |
/// |---|---|
/// | a string | that string |
/// | any other value | its compact JSON (`null` and `[]` for no data) |
/// | `()` | `{"status":"success"}` |
/// | a [`Reply`](crate::Reply) | `{"status":"success","content":..,"metadata":{..},"instructions":[..]}` |
/// | an error | `{"status":"error","kind":"failed","error":".."}` |
///
/// ```
/// # use toolwright_core as toolwright;
/// use toolwright::Outcome;
///
/// let outcome = Outcome::new(&["tea", "rice"]);
/// assert!(!outcome.is_error());
/// assert_eq!(outcome.text(), r#"["tea","rice"]"#);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Outcome {
    pub(crate) text: String,
    pub(crate) status: Status,
    pub(crate) form: Form,
    /// Absent from a plain success, which so needs no second allocation.
    extra: Option<Box<Extra>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Form {
    Text,
    Json,
    /// JSON that is ours, with the tool's own result under `content` if there is one.
    Envelope,
}

#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Extra {
    error: Option<ToolError>,
    cut: bool,
    mcp_result: Option<Arc<str>>,
    pub attachments: Attachments,
    pub repairs: Vec<Repair>,
    pub artifacts: Vec<Artifact>,
    pub notes: BTreeMap<String, String>,
    pub record_id: Option<String>,
    pub approval_id: Option<String>,
    pub cached: bool,
    pub audit_error: Option<Arc<dyn Error + Send + Sync>>,
}

impl Outcome {
    /// The outcome of a tool that returned `output`, for a step that answers a call itself.
    #[inline]
    pub fn new(output: &(impl ToolOutput + ?Sized)) -> Self {
        output.to_outcome()
    }

    pub(crate) fn plain(text: String, status: Status, form: Form) -> Self {
        Self {
            text,
            status,
            form,
            extra: None,
        }
    }

    /// What the model reads.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What the model reads, without a copy.
    pub fn into_text(self) -> String {
        self.text
    }

    /// The text as a value: a JSON string for a string result or a cut one, and otherwise parsed.
    pub fn to_value(&self) -> Value {
        let parsed = (self.form != Form::Text).then(|| serde_json::from_str(&self.text).ok());
        parsed
            .flatten()
            .unwrap_or_else(|| self.text.as_str().into())
    }

    /// [`to_value`](Self::to_value), or the error, so that one tool can use `?` on its call to another.
    ///
    /// # Errors
    ///
    /// The outcome is an error.
    pub fn into_result(self) -> Result<Value, ToolError> {
        self.error()
            .cloned()
            .map_or_else(|| Ok(self.to_value()), Err)
    }

    /// Success, no data or error.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether the call was refused or the tool failed. Finding no data is not an error.
    pub fn is_error(&self) -> bool {
        self.status == Status::Error
    }

    /// The error, with its kind, faults and source.
    pub fn error(&self) -> Option<&ToolError> {
        self.extra.as_ref()?.error.as_ref()
    }

    /// The kind of the error, if there is one.
    pub fn error_kind(&self) -> Option<ErrorKind> {
        self.error().map(ToolError::kind)
    }

    /// What was fixed in the call before the tool ran.
    pub fn repairs(&self) -> &[Repair] {
        self.extra.as_ref().map_or(&[], |extra| &extra.repairs)
    }

    /// Whether the text was cut at [`Limits::result_bytes`](crate::Limits::result_bytes).
    pub fn is_cut(&self) -> bool {
        self.extra.as_ref().is_some_and(|extra| extra.cut)
    }

    /// Whether the result is that of an earlier run, from the cache or for an idempotency key.
    pub fn is_cached(&self) -> bool {
        self.extra.as_ref().is_some_and(|extra| extra.cached)
    }

    /// What is shown beside the text.
    pub fn parts(&self) -> &[Part] {
        self.extra
            .as_ref()
            .map_or(&[], |extra| &extra.attachments.parts)
    }

    /// What later turns of a conversation should remember, if anything. Unless the tool chose
    /// otherwise, it is the text.
    pub fn history_text(&self) -> Option<&str> {
        match self.extra.as_ref().map(|extra| &extra.attachments.kept) {
            None | Some(Kept::Text) => Some(&self.text),
            Some(Kept::Instead(text)) => Some(text),
            Some(Kept::Nothing) => None,
        }
    }

    /// The key under which this result replaces an earlier one in a conversation's history.
    pub fn history_key(&self) -> Option<&str> {
        self.extra.as_ref()?.attachments.key.as_deref()
    }

    /// The artifacts saved during the call, among them an oversized result that was kept.
    pub fn artifacts(&self) -> &[Artifact] {
        self.extra.as_ref().map_or(&[], |extra| &extra.artifacts)
    }

    /// What the tool noted for the application under this key. No model reads it.
    pub fn note(&self, key: &str) -> Option<&str> {
        self.extra.as_ref()?.notes.get(key).map(String::as_str)
    }

    /// All of its [notes](Self::note), by key.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.extra
            .iter()
            .flat_map(|extra| &extra.notes)
            .map(|(key, text)| (key.as_str(), text.as_str()))
    }

    /// The approval that an `approval_required` outcome waits for.
    pub fn approval_id(&self) -> Option<&str> {
        self.extra.as_ref()?.approval_id.as_deref()
    }

    /// The id of the call's audit record, when the registry keeps an audit trail.
    pub fn record_id(&self) -> Option<&str> {
        self.extra.as_ref()?.record_id.as_deref()
    }

    /// Why the audit trail lacks this outcome, if the sink failed to take it.
    pub fn audit_error(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.extra.as_ref()?.audit_error.as_deref()
    }

    /// Keeps the JSON of the MCP result that it was made from, for an MCP server to pass on unchanged.
    pub fn with_mcp_result(mut self, json: impl Into<Arc<str>>) -> Self {
        self.extra().mcp_result = Some(json.into());
        self
    }

    /// The JSON of a mounted tool's result, as its server wrote it. It is gone once anything has been cut, masked or hidden.
    pub fn mcp_result(&self) -> Option<&str> {
        self.extra.as_ref()?.mcp_result.as_deref()
    }

    fn forget_mcp_result(&mut self) {
        if let Some(extra) = &mut self.extra {
            extra.mcp_result = None;
        }
    }

    pub(crate) fn extra(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    /// Rewrites the text, and keeps all else.
    fn set_error(&mut self, error: ToolError) {
        let text = error_text(error.kind(), error.message(), &error.0.notes);
        if text != self.text {
            self.forget_mcp_result();
        }
        self.text = text;
        (self.status, self.form) = (Status::Error, Form::Envelope);
        self.extra().error = Some(error);
    }
}

/// A tool can give the outcome of another call, or one that it has put together.
#[diagnostic::do_not_recommend]
impl ToolOutput for Outcome {
    fn to_outcome(&self) -> Outcome {
        let mut outcome = Self::plain(self.text.clone(), self.status, self.form);
        // The rest is about the call that it came from.
        if let Some(Extra {
            error,
            cut,
            mcp_result,
            attachments,
            ..
        }) = self.extra.as_deref().cloned()
        {
            *outcome.extra() = Extra {
                error,
                cut,
                mcp_result,
                attachments,
                ..Extra::default()
            };
        }
        outcome
    }
}

impl From<ToolError> for Outcome {
    #[cold]
    fn from(error: ToolError) -> Self {
        let mut outcome = Self::plain(String::new(), Status::Error, Form::Envelope);
        outcome.set_error(error);
        outcome
    }
}

fn error_text(kind: ErrorKind, message: &str, notes: &Notes) -> String {
    format!(
        r#"{{"status":"error","kind":"{kind}","error":{}{notes}}}"#,
        Value::from(message)
    )
}
