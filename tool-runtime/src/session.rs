use std::fmt;
use std::sync::{Arc, Mutex};

use crate::context::{ContextValue, Values};
use crate::dispatch;
use crate::{
    Arguments, Artifacts, Batch, Caller, ContextKey, Outcome, Registry, Request, Tool, ToolKind,
    id, lock,
};

/// One caller's conversation with a registry, and the context values that its tools share.
/// Clones are the same session.
///
/// ```
/// use toolwright::{Registry, tool};
///
/// /// Choose a city.
/// #[tool(provides(city))]
/// async fn choose_city(name: String) -> String {
///     name
/// }
///
/// /// Describe the chosen city's weather.
/// #[tool(requires(city))]
/// async fn city_weather(city: &String) -> String {
///     format!("Sunny in {city}")
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let session = Registry::builder().tools([choose_city_tool(), city_weather_tool()]).build()?.session();
/// session.call("choose_city", r#"{"name": "Oslo"}"#).await.into_result()?;
/// assert_eq!(session.call("city_weather", "{}").await.text(), "Sunny in Oslo");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Session(Arc<State>);

struct State {
    registry: Registry,
    id: String,
    caller: Caller,
    values: Arc<Mutex<Values>>,
}

impl Session {
    pub(crate) fn new(registry: Registry, caller: Caller) -> Self {
        Self::with_id(registry, caller, id::mint("session"))
    }

    pub(crate) fn with_id(registry: Registry, caller: Caller, id: String) -> Self {
        Self(Arc::new(State {
            registry,
            id,
            caller,
            values: Arc::default(),
        }))
    }

    /// An id that no other session has.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Whom it acts for.
    pub fn caller(&self) -> &Caller {
        &self.0.caller
    }

    /// The registry that it began with.
    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// The same session over another registry, such as a reloaded one. The two share their id and context.
    #[must_use]
    pub fn with_registry(&self, registry: Registry) -> Self {
        let State {
            id, caller, values, ..
        } = &*self.0;
        Self(Arc::new(State {
            registry,
            id: id.clone(),
            caller: caller.clone(),
            values: values.clone(),
        }))
    }

    /// Stores a context value, in place of any other under that key.
    pub fn insert<T: Send + Sync + 'static>(&self, key: &str, value: T) {
        self.insert_arc(key, Arc::new(value));
    }

    /// Stores a `T` that is also held elsewhere, such as one from another session's [`get`](Self::get).
    pub fn insert_arc<T: Send + Sync + 'static>(&self, key: &str, value: Arc<T>) {
        self.store(vec![ContextValue::new(key, value)]);
    }

    /// The session's value under that key or else the registry's shared one, if it is a `T`.
    pub fn get<T: Send + Sync + 'static>(&self, key: &str) -> Option<Arc<T>> {
        self.find(&self.values(), key)?.get()
    }

    /// Drops the session's value under that key, and says whether there was one.
    pub fn remove(&self, key: &str) -> bool {
        let removed = Arc::make_mut(&mut lock(&self.0.values)).remove(key);
        removed.is_some()
    }

    /// The names and types of the session's own values, by name.
    pub fn keys(&self) -> Vec<ContextKey> {
        let mut keys: Vec<_> = self
            .values()
            .values()
            .map(|held| held.key.clone())
            .collect();
        keys.sort_by(|a, b| a.name().cmp(b.name()));
        keys
    }

    /// This text, and then the [instructions](crate::Tool::with_instructions) of the caller's tools.
    pub fn instructions(&self, own: Option<&str>) -> Option<String> {
        let mut texts = Vec::from_iter(own);
        for text in self.tools().filter_map(|tool| tool.spec().instructions()) {
            // Neighbours usually share one, which saves comparing it.
            if !texts.last().is_some_and(|last| std::ptr::eq(*last, text)) && !texts.contains(&text)
            {
                texts.push(text);
            }
        }
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }

    /// The tools that the caller may use.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.registry()
            .entries()
            .filter(|entry| entry.is_for(self.caller()))
            .map(|entry| &entry.tool)
    }

    /// The tool that a call by this name would reach, with any slip that dispatch repairs. `None` if the caller may not use it.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        let entry = dispatch::find(self.registry(), ToolKind::Tool, name, self.caller()).ok()?;
        Some(&entry.tool)
    }

    /// The prompts that the caller may use.
    pub fn prompts(&self) -> impl Iterator<Item = &Tool> {
        self.registry()
            .offered(ToolKind::Prompt, self.caller())
            .map(|entry| &entry.tool)
    }

    /// The resources that the caller may read.
    pub fn resources(&self) -> impl Iterator<Item = &Tool> {
        self.registry()
            .offered(ToolKind::Resource, self.caller())
            .map(|entry| &entry.tool)
    }

    /// The tools that the caller may use, and whose context is there now.
    pub fn usable_tools(&self) -> Vec<&Tool> {
        let values = self.values();
        self.tools()
            .filter(|tool| self.is_usable(&values, tool))
            .collect()
    }

    /// The tools that are not usable now but become so after others have run, in an order in
    /// which they can.
    pub fn later_tools(&self) -> Vec<&Tool> {
        let values = self.values();
        let (mut reached, mut waiting): (Vec<_>, Vec<_>) =
            self.tools().partition(|tool| self.is_usable(&values, tool));
        let usable_now = reached.len();
        let mut provided = foldhash::HashSet::default();
        let mut seen = 0;
        while seen < reached.len() {
            provided.extend(
                reached[seen..]
                    .iter()
                    .flat_map(|tool| tool.spec().provides())
                    .map(ContextKey::name),
            );
            seen = reached.len();
            reached.extend(waiting.extract_if(.., |tool| {
                self.lacking(&values, tool)
                    .all(|key| provided.contains(key.name()))
            }));
        }
        reached.split_off(usable_now)
    }

    /// The caller's files.
    pub fn artifacts(&self) -> Artifacts {
        Artifacts::new(self.clone(), None)
    }

    /// Calls a tool. Whatever goes wrong comes back in the outcome.
    pub fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: impl Into<Arguments<'a>>,
    ) -> impl Future<Output = Outcome> + Send + 'a {
        dispatch::call(self.registry(), Some(self), tool, arguments.into())
    }

    /// Like [`call`](Self::call), with a deadline, cancellation, events and all else that a request has.
    pub fn send(&self, request: Request) -> impl Future<Output = Outcome> + Send + use<> {
        dispatch::send(self.clone(), request)
    }

    /// Runs one turn's calls at once, up to 256 at a time, and gives one outcome for each, in order.
    ///
    /// Each call sees the context as it was before any of them ran. One that fails or is cancelled
    /// does not stop the others.
    pub async fn send_all(&self, requests: impl IntoIterator<Item = Request>) -> Vec<Outcome> {
        let mut batch = self.send_each(requests);
        let mut outcomes = Vec::new();
        while let Some(ended) = batch.next().await {
            outcomes.push(ended);
        }
        outcomes.sort_by_key(|(index, _)| *index);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// Like [`send_all`](Self::send_all), and gives each outcome as soon as it is there.
    pub fn send_each(&self, requests: impl IntoIterator<Item = Request>) -> Batch {
        Batch::new(self.clone(), requests.into_iter().collect())
    }

    /// Makes again the call that an [`Approval`](crate::Approval) of this caller is about, with its origin and its
    /// idempotency key. If a call has [paused](crate::Checkpoint) for it, that is the one that is made again.
    ///
    /// It runs if it was approved, and is `denied` if it was not. While nobody has decided, or once
    /// the context that it requires has changed, it is `approval_required`.
    pub async fn resume(&self, approval_id: &str) -> Outcome {
        match self
            .registry()
            .approvals()
            .request_for(self.caller(), approval_id)
            .await
        {
            Ok(request) => self.send(request).await,
            Err(error) => error.into(),
        }
    }

    pub(crate) fn values(&self) -> Values {
        lock(&self.0.values).clone()
    }

    /// Stores them all at one moment.
    pub(crate) fn store(&self, values: Vec<ContextValue>) {
        let mut all = lock(&self.0.values);
        let insert =
            |held: ContextValue| Arc::make_mut(&mut all).insert(held.key.name().to_owned(), held);
        let replaced: Vec<_> = values.into_iter().filter_map(insert).collect();
        // A value's destructor is the user's code, so it runs after the lock is let go.
        drop(all);
        drop(replaced);
    }

    pub(crate) fn find<'a>(&'a self, values: &'a Values, key: &str) -> Option<&'a ContextValue> {
        values
            .get(key)
            .or_else(|| self.registry().settings().shared.get(key))
    }

    /// A worker has its own shared values, which cannot be seen from here.
    fn is_usable(&self, values: &Values, tool: &Tool) -> bool {
        self.lacking(values, tool).next().is_none()
            || self
                .registry()
                .entry(tool.spec().name())
                .is_some_and(|entry| entry.is_remote)
    }

    /// The keys that keep a tool from running: absent though needed, or there with another type.
    pub(crate) fn lacking<'a>(
        &'a self,
        values: &'a Values,
        tool: &'a Tool,
    ) -> impl Iterator<Item = &'a ContextKey> {
        let lacks = |key: &&ContextKey| {
            self.find(values, key.name())
                .map_or(!key.is_optional(), |held| !key.accepts(&held.key))
        };
        tool.spec().requires().iter().filter(lacks)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("id", &self.id())
            .field("caller", &self.caller().id())
            .finish_non_exhaustive()
    }
}
