use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use tokio::time::Instant;

use crate::approval::Approver;
use crate::context::Values;
use crate::question::Asker;
use crate::task::ExistingTask;
use crate::{
    Approval, Call, Cancellation, Decision, Origin, Progress, Question, ToolError, ToolKind,
    TraceContext,
};

/// A call's arguments: the text that a model wrote, or a [`Value`] that a client has parsed.
///
/// Give the text where you have it. Parsing forgets how numbers were spelt, so fewer mistakes in a
/// `Value` can be repaired.
#[derive(Clone)]
pub struct Arguments<'a> {
    pub(crate) text: Cow<'a, str>,
    pub(crate) respelt: bool,
}

impl Arguments<'_> {
    /// JSON that a client has parsed and written again, as over MCP. It keeps its digits, and is repaired as a [`Value`] is.
    pub fn from_client(json: &str) -> Arguments<'_> {
        Arguments {
            text: Cow::Borrowed(json),
            respelt: true,
        }
    }

    /// The arguments as a plain JSON object, with any code fence, Python literal or other slip of syntax
    /// fixed. `None` if they spell no object. Providers refuse a history that holds anything else.
    pub fn to_json(&self) -> Option<String> {
        toolwright_core::__private::plain_json(&self.text)
    }
}

impl<'a> From<&'a str> for Arguments<'a> {
    fn from(text: &'a str) -> Self {
        Self {
            text: Cow::Borrowed(text),
            respelt: false,
        }
    }
}

impl<'a> From<&'a String> for Arguments<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Arguments<'_> {
    fn from(text: String) -> Self {
        Self {
            text: Cow::Owned(text),
            respelt: false,
        }
    }
}

impl From<&Value> for Arguments<'_> {
    fn from(value: &Value) -> Self {
        Self {
            text: Cow::Owned(value.to_string()),
            respelt: true,
        }
    }
}

impl From<Value> for Arguments<'_> {
    fn from(value: Value) -> Self {
        (&value).into()
    }
}

/// The text may hold a secret.
impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments")
            .field("bytes", &self.text.len())
            .finish_non_exhaustive()
    }
}

/// A call with its options, such as a deadline or an idempotency key, for [`Session::send`](crate::Session::send).
///
/// ```no_run
/// use toolwright::{Registry, Request};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let session = Registry::discover()?.session();
/// let request = Request::new("refund", r#"{"order": 7}"#).with_idempotency_key("form-81");
/// println!("{}", session.send(request).await.text());
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Request {
    pub(crate) tool: String,
    pub(crate) arguments: Arguments<'static>,
    pub(crate) options: Box<Options>,
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) provider_call_id: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    /// The key only names a started call, and nobody can send it again.
    pub(crate) is_key_minted: bool,
    /// It goes on from a pause, and must not start afresh.
    pub(crate) is_resumed: bool,
    pub(crate) deadline: Option<Instant>,
    pub(crate) cancellation: Option<Cancellation>,
    pub(crate) events: Option<Arc<dyn Fn(Event) + Send + Sync>>,
    pub(crate) approver: Option<Approver>,
    pub(crate) asker: Option<Asker>,
    pub(crate) kind: ToolKind,
    /// The JSON of MCP's `_meta`.
    pub(crate) meta: Option<String>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) origin: Option<Origin>,
    pub(crate) trace: Option<Box<TraceContext>>,
    /// The tool call that makes this one.
    pub(crate) parent: Option<Call>,
    /// The context that all calls of a batch start from.
    pub(crate) values: Option<Values>,
    pub(crate) existing_task: Option<ExistingTask>,
    /// Set once nothing can refuse the call any more.
    pub(crate) accepted: Option<Arc<tokio::sync::SetOnce<()>>>,
}

impl Options {
    /// Whether it is a tool's call that is tied to no other: it has no key, no call around it and no task.
    #[inline]
    pub(crate) fn stands_alone(&self) -> bool {
        self.kind == ToolKind::Tool
            && self.idempotency_key.is_none()
            && self.parent.is_none()
            && self.existing_task.is_none()
    }
}

impl Request {
    /// A call of this tool with these arguments.
    pub fn new<'a>(tool: impl Into<String>, arguments: impl Into<Arguments<'a>>) -> Self {
        let Arguments { text, respelt } = arguments.into();
        Self {
            tool: tool.into(),
            arguments: Arguments {
                text: text.into_owned().into(),
                respelt,
            },
            options: Box::default(),
        }
    }

    /// The tool's name, as it was given.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Notes the id that the model's provider gave the call, for records, spans and events.
    pub fn with_provider_call_id(mut self, id: impl Into<String>) -> Self {
        self.options.provider_call_id = Some(id.into());
        self
    }

    /// Makes the request safe to send again.
    ///
    /// Once the tool has started, a repeat within 24 hours gets that run's outcome, an error too, and does not run it.
    /// The key belongs to the caller, their tenant and the tool, and using it with other arguments is an error. It holds in
    /// this process or, with a [`KeyStore`](crate::KeyStore), in all that share the store. A [task](crate::Policy::task)'s key holds
    /// for as long as its executor remembers it. The tool can pass [`Call::idempotency_key`] on to a service.
    pub fn with_idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.options.idempotency_key = Some(key.into());
        self
    }

    /// Ends the call with `timeout` at this time, be it waiting, running or about to retry.
    pub fn with_deadline(mut self, deadline: impl Into<Instant>) -> Self {
        self.options.deadline = Some(deadline.into());
        self
    }

    /// Ends the call with `cancelled` when this is cancelled.
    pub fn with_cancellation(mut self, cancellation: Cancellation) -> Self {
        self.options.cancellation = Some(cancellation);
        self
    }

    /// Hears the events of the call and of those that it makes. The sink must not block.
    pub fn with_events(mut self, sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.options.events = Some(Arc::new(sink));
        self
    }

    /// Asks this handler for approval, in place of the registry's
    /// [`approver`](crate::RegistryBuilder::approver).
    pub fn with_approver<F>(
        mut self,
        approver: impl Fn(Approval) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: Into<Option<Decision>>> + Send + 'static,
    {
        self.options.approver = Some(Approver::new(approver));
        self
    }

    /// Puts the [questions](Call::ask) of the call, and of those that it makes, to this handler. It gives an object with the
    /// user's answer, `None` if they decline, or an error if they cannot be asked. Typed text can be given as it is.
    pub fn with_asker<F>(mut self, asker: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<Value>, ToolError>> + Send + 'static,
    {
        self.options.asker = Some(Arc::new(move |question| Box::pin(asker(question))));
        self
    }

    /// Makes it a request for the prompt or the resource of that name.
    pub fn with_kind(mut self, kind: ToolKind) -> Self {
        self.options.kind = kind;
        self
    }

    /// Gives [`Call::meta`] this JSON object.
    pub fn with_meta(mut self, json: impl Into<String>) -> Self {
        self.options.meta = Some(json.into());
        self
    }

    /// Gives [`Call::header`] this header.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.options.headers.push((name.into(), value.into()));
        self
    }

    /// Makes the call's span a child of this one, from another process. Otherwise its parent is the current span.
    pub fn with_trace_context(mut self, parent: TraceContext) -> Self {
        self.options.trace = Some(Box::new(parent));
        self
    }

    /// Says where the call comes from. Otherwise it is direct.
    pub fn with_origin(mut self, origin: Origin) -> Self {
        self.options.origin = Some(origin);
        self
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("tool", &self.tool)
            .field("arguments", &self.arguments)
            .finish_non_exhaustive()
    }
}

/// Something that happens while a call runs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A tool said how far it has come.
    #[non_exhaustive]
    Progress {
        /// The tool that said so.
        tool: String,
        /// The provider's id of its call, which a nested call does not have.
        provider_call_id: Option<String>,
        /// 0 for the requested call, 1 for one that it makes, and so on.
        depth: usize,
        /// What it said.
        progress: Progress,
    },
}
