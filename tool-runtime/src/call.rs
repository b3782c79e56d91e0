use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use tokio::time::Instant;

use crate::context::ContextValue;
use crate::dispatch::{Attempt, CallState};
use crate::registry::Entry;
use crate::task::ExistingTask;
use crate::{
    Arguments, Artifacts, Caller, ErrorKind, Event, Origin, Outcome, Progress, Request, ToolError,
    ToolKind, ToolSpec, id,
};

/// The running call. A `#[tool]` gets it through a parameter `#[call] call: &Call`.
///
/// ```
/// use toolwright::{Call, Progress, tool};
///
/// /// Rebuild the caller's search index.
/// #[tool]
/// async fn reindex(#[call] call: &Call) -> String {
///     call.report(Progress::new(1).with_total(2));
///     format!("Rebuilt for {}", call.caller().id())
/// }
/// ```
#[derive(Clone)]
pub struct Call {
    pub(crate) state: Arc<CallState>,
    pub(crate) entry: Arc<Entry>,
    pub(crate) attempt: Arc<Attempt>,
}

impl Call {
    /// An id of ours, which no other call has. Retries share it.
    pub fn id(&self) -> &str {
        &self.state.id
    }

    /// The id that the model's provider gave the call. Providers repeat these, or leave them out.
    pub fn provider_call_id(&self) -> Option<&str> {
        self.state.options.provider_call_id.as_deref()
    }

    /// The tool that is called.
    pub fn spec(&self) -> &ToolSpec {
        self.entry.tool.spec()
    }

    /// Whether a policy pins this argument, so that its value is the application's and not the caller's.
    pub fn is_pinned(&self, argument: &str) -> bool {
        self.entry
            .policy
            .pinned
            .iter()
            .any(|(name, _)| name == argument)
    }

    /// The tools that the caller may use.
    pub fn tools(&self) -> impl Iterator<Item = &crate::Tool> {
        self.state.note_use_of_other_tools();
        self.state.session.tools()
    }

    /// Whom the call is for.
    pub fn caller(&self) -> &Caller {
        self.state.session.caller()
    }

    /// The session that it is made in.
    pub fn session_id(&self) -> &str {
        self.state.session.id()
    }

    /// Where it comes from.
    pub fn origin(&self) -> &Origin {
        &self.state.origin
    }

    /// Whether it is used as a tool, a prompt or a resource.
    pub fn kind(&self) -> ToolKind {
        self.state.options.kind
    }

    /// A member of the `_meta` of the MCP request. The client wrote it, so it proves nothing. A call that reads it is not cached.
    pub fn meta(&self, key: &str) -> Option<Value> {
        self.state.note_use_of_request();
        let json = self
            .with_outer_calls()
            .find_map(|call| call.state.options.meta.as_deref())?;
        serde_json::from_str::<Value>(json)
            .ok()?
            .get_mut(key)
            .map(Value::take)
    }

    /// A header of the HTTP request, if the server was told to show it to tools. A call that reads one is not cached.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.state.note_use_of_request();
        let mut headers = self
            .with_outer_calls()
            .flat_map(|call| &call.state.options.headers);
        headers
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub(crate) fn with_outer_calls(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.state.outer_calls())
    }

    /// A key for a service that must not act twice. Retries share it, as do requests with the same
    /// [key](Request::with_idempotency_key) from the same caller to the same tool.
    pub fn idempotency_key(&self) -> String {
        if let Some(ExistingTask::Run(task, _) | ExistingTask::Join(task)) =
            &self.state.options.existing_task
        {
            return task.id().to_owned();
        }
        id::hex(
            &self.scoped_key(
                self.state
                    .options
                    .idempotency_key
                    .as_deref()
                    .unwrap_or(self.id()),
            ),
        )
    }

    pub(crate) fn scoped_key(&self, key: &str) -> id::Digest {
        id::scoped_key(self.caller(), self.spec().name(), key)
    }

    /// Which try this is, from 1. A [`Step`](crate::Step) comes before them all, and sees 0.
    pub fn attempt(&self) -> u32 {
        self.attempt.number
    }

    /// When this attempt will be given up. It moves while a person is [asked](Self::ask), for an approval too.
    pub fn deadline(&self) -> Option<Instant> {
        self.attempt
            .deadline()
            .into_iter()
            .chain(self.state.options.deadline)
            .chain(self.state.options.parent.as_ref().and_then(Self::deadline))
            .min()
    }

    /// Whether nobody waits for this attempt any more: it was cancelled, timed out or has ended.
    /// A plain `fn` cannot be stopped from outside, so a long one should ask now and then.
    pub fn is_cancelled(&self) -> bool {
        self.attempt.over.is_cancelled()
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled).
    pub async fn cancelled(&self) {
        self.attempt.over.cancelled().await;
    }

    /// Tells the request's event sink how far the tool has come.
    pub fn report(&self, mut progress: Progress) {
        let Some(sink) = self
            .state
            .options
            .events
            .as_ref()
            .filter(|_| !self.is_cancelled())
        else {
            return;
        };
        progress
            .message
            .iter_mut()
            .for_each(|message| self.state.secrets().scrub(message));
        sink(Event::Progress {
            tool: self.spec().name().to_owned(),
            provider_call_id: self.provider_call_id().map(str::to_owned),
            depth: self.state.depth,
            progress,
        });
    }

    /// Keeps a text for the application, such as a log, on the outcome and in the audit record, however the call ends.
    ///
    /// It replaces an earlier one under that key. Secrets are masked in it, and it is cut as a result is.
    pub fn note(&self, key: &str, text: impl Into<String>) {
        self.state.note(key, &text.into());
    }

    /// Says what the call has done so far, such as "Three of the mails have been sent; do not send them again."
    ///
    /// If the call then fails, times out or is cancelled, this is an instruction of its error. It replaces an earlier text.
    pub fn report_effects(&self, text: impl Into<String>) {
        self.state.note_effects(text.into());
    }

    /// How many tool calls this one is inside.
    pub fn depth(&self) -> usize {
        self.state.depth
    }

    /// The limits of its registry.
    pub fn limits(&self) -> &crate::Limits {
        &self.state.settings().limits
    }

    /// A context value that the tool [requires](crate::Tool::requires), as it was when the call came in.
    ///
    /// # Errors
    ///
    /// The tool does not require a value of this name and type.
    pub fn get<T: Send + Sync + 'static>(&self, key: &str) -> Result<Arc<T>, ToolError> {
        let held = self
            .state
            .context()
            .iter()
            .find(|held| held.key.name() == key);
        held.and_then(ContextValue::get).ok_or_else(|| {
            let message = format!(
                "`{}` cannot read the context value `{key}`.",
                self.spec().name()
            );
            let cause = format!(
                "`{key}` is absent, or the tool does not require it as a `{}`",
                std::any::type_name::<T>()
            );
            ToolError::new(ErrorKind::MissingContext, message).with_source(cause)
        })
    }

    /// Hands over a context value that the tool [provides](crate::Tool::provides). The session gets
    /// it only if the call succeeds.
    ///
    /// # Errors
    ///
    /// The tool does not provide a value of this name and type.
    pub fn provide<T: Send + Sync + 'static>(&self, key: &str, value: T) -> Result<(), ToolError> {
        let held = ContextValue::new(key, Arc::new(value));
        let is_declared = self
            .spec()
            .provides()
            .iter()
            .any(|own| own.name() == key && own.has_type_of(&held.key));
        if !is_declared || self.attempt.number == 0 {
            let message = format!(
                "`{}` does not declare that it provides `{key}` as a `{}`.",
                self.spec().name(),
                held.key.type_name()
            );
            return Err(ToolError::failed(message).permanent());
        }
        self.attempt.provide(held);
        Ok(())
    }

    /// The caller's files. Those saved through this handle are listed on the call's outcome.
    pub fn artifacts(&self) -> Artifacts {
        Artifacts::new(self.state.session.clone(), Some(self.attempt.clone()))
    }

    /// Calls another tool, through the same stages as any call: with the same caller, session and origin,
    /// and within this attempt's deadline. Its result is not cut to the size limit.
    pub fn call<'a>(
        &self,
        tool: &str,
        arguments: impl Into<Arguments<'a>>,
    ) -> impl Future<Output = Outcome> + Send + 'static {
        self.send(Request::new(tool, arguments))
    }

    /// Like [`call`](Self::call), with a whole request.
    pub fn send(&self, mut request: Request) -> impl Future<Output = Outcome> + Send + use<> {
        let options = &mut *request.options;
        let own = &self.state.options;
        options.deadline = options.deadline.into_iter().chain(own.deadline).min();
        options.events = options.events.take().or_else(|| own.events.clone());
        // Who approves, and who is asking, are the application's to say.
        options.approver = own.approver.clone();
        options.asker = own.asker.clone();
        options.origin = Some(self.origin().clone());
        options.parent = Some(self.clone());
        self.state.note_use_of_other_tools();
        self.state.session.send(request)
    }

    /// Waits for a future from a plain `fn`, as in `call.block_on(call.call("other", "{}"))`.
    ///
    /// # Panics
    ///
    /// In an `async` or `inline` tool, where it would block the runtime. Await the future there.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.state
            .runtime
            .clone()
            .unwrap_or_else(tokio::runtime::Handle::current)
            .block_on(future)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("id", &self.id())
            .field("tool", &self.spec().name())
            .field("caller", &self.caller().id())
            .finish_non_exhaustive()
    }
}
