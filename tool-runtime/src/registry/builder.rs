use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use toolwright_core::__private::names;

use super::{BuildError, Entry, Registry, Settings};
use crate::__private::Registration;
use crate::approval::Approver;

use crate::context::ContextValue;
use crate::dispatch::Limiter;

use crate::{
    Approval, ApprovalStore, ArtifactStore, AuditSink, Decision, Executor, KeyStore, Limits,
    Policy, RateStore, Step, Tool, ToolError, ToolSpec, Toolset,
};

/// Collects tools and settings for a [`Registry`].
///
/// [`prefix`](Self::prefix), [`filter`](Self::filter) and [`configure`](Self::configure) act on the
/// tools added so far. Settings hold for all tools, wherever they stand in the chain.
///
/// ```no_run
/// use toolwright::Registry;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = Registry::builder()
///     .discover()
///     .filter(|spec| spec.is_read_only())
///     .prefix("shop_")
///     .shared("currency", String::from("EUR"))
///     .build()?;
/// # Ok(()) }
/// ```
#[derive(Default)]
#[must_use]
pub struct RegistryBuilder {
    tools: Vec<Tool>,
    settings: Settings,
    problems: Vec<String>,
    replaced: Option<Registry>,
}

impl Registry {
    /// The pins of the registry's policy that no tool has an argument for. See [`RegistryBuilder::allow_unused_pins`].
    pub fn unused_pins(&self) -> Vec<&str> {
        let tools: Vec<_> = self
            .all_entries()
            .map(|entry| entry.given.clone())
            .collect();
        unused_pins(&self.settings().policy, &tools)
    }

    /// A builder with these tools and settings, to add to or change. The registry that it builds shares
    /// this one's stores, and has a cache and rates of its own.
    pub fn to_builder(&self) -> RegistryBuilder {
        let own = self.settings();
        let settings = Settings {
            policy: own.policy.clone(),
            error_maps: own.error_maps.clone(),
            shared: own.shared.clone(),
            steps: own.steps.clone(),
            audit: own.audit.clone(),
            approver: own.approver.clone(),
            approvals: own.approvals.clone(),
            checkpoints: own.checkpoints.clone(),
            artifacts: own.artifacts.clone(),
            executor: own.executor.clone(),
            started: own.started.clone(),
            limiter: Limiter::default(),
            cache: Arc::default(),
            keys: Arc::default(),
            key_store: own.key_store.clone(),
            rate_store: own.rate_store.clone(),
            ..*own
        };
        let tools = self
            .all_entries()
            .map(|entry| entry.given.clone())
            .collect();
        RegistryBuilder {
            tools,
            settings,
            problems: Vec::new(),
            replaced: None,
        }
    }
}

impl RegistryBuilder {
    /// The tools so far.
    pub fn specs(&self) -> impl ExactSizeIterator<Item = &ToolSpec> {
        self.tools.iter().map(Tool::spec)
    }

    /// Adds one tool.
    pub fn tool(self, tool: Tool) -> Self {
        self.tools([tool])
    }

    /// Adds several tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Adds another registry's tools, shared values and [error maps](Self::map_error). Its other settings, its policy among them, stay behind.
    pub fn include(mut self, other: &Registry) -> Self {
        self.settings.shared.extend(other.settings().shared.clone());
        self.settings
            .error_maps
            .extend(&other.settings().error_maps);
        self.tools(other.all_entries().map(|entry| entry.given.clone()))
    }

    /// Adds the tools of a `#[toolset]`. Pass an `Arc` of it to keep a handle yourself.
    pub fn toolset(self, toolset: impl Toolset) -> Self {
        self.tools(Arc::new(toolset).tools())
    }

    /// Adds every `#[tool]` that is linked into the program and is not `manual`, by name.
    pub fn discover(self) -> Self {
        self.tools(discovered(|_| true))
    }

    /// Adds the `#[tool]`s of one crate, by name. The build fails if there are none, as happens when
    /// the program never names the crate and so does not link it.
    pub fn discover_crate(mut self, name: &str) -> Self {
        let name = name.replace('-', "_");
        let tools = discovered(|registration| registration.crate_name() == name);
        if tools.is_empty() {
            let linked: std::collections::BTreeSet<_> = inventory::iter::<Registration>()
                .map(Registration::crate_name)
                .collect();
            let others = if linked.is_empty() {
                String::new()
            } else {
                format!(" (there are tools in {})", names(linked, "and"))
            };
            self.problems.push(format!(
                "the crate `{name}` gave no tools{others}; if it has some, link it with `use {name} as _;`"
            ));
        }
        self.tools(tools)
    }

    /// Puts `prefix` before the name of each tool so far.
    pub fn prefix(self, prefix: &str) -> Self {
        self.map(|tool| tool.edit_spec(|spec| spec.name.insert_str(0, prefix)))
    }

    /// Keeps, of the tools so far, those for which `keep` holds.
    pub fn filter(mut self, mut keep: impl FnMut(&ToolSpec) -> bool) -> Self {
        self.tools.retain(|tool| keep(tool.spec()));
        self
    }

    /// Changes each tool so far.
    pub fn map(mut self, change: impl FnMut(Tool) -> Tool) -> Self {
        self.tools = self.tools.into_iter().map(change).collect();
        self
    }

    /// Changes a tool that was added already, as by discovery. The build fails if there is none of
    /// that name.
    pub fn configure(mut self, name: &str, change: impl FnOnce(Tool) -> Tool) -> Self {
        match self
            .tools
            .iter_mut()
            .find(|tool| tool.spec().name() == name)
        {
            Some(tool) => *tool = change(tool.clone()),
            None => self.problems.push(format!(
                "there is no tool `{name}` to configure; add it first, or check its name"
            )),
        }
        self
    }

    /// Sets the tools so far aside while `add` runs, so that a prefix or filter in it touches only
    /// the tools that it adds: `.group(|shop| shop.discover_crate("shop").prefix("shop_"))`.
    pub fn group(mut self, add: impl FnOnce(Self) -> Self) -> Self {
        let earlier = std::mem::take(&mut self.tools);
        let mut builder = add(self);
        builder.tools.splice(..0, earlier);
        builder
    }

    /// Sets the limits on size and nesting.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Makes no repairs: what the schema does not accept is refused.
    pub fn strict(mut self) -> Self {
        self.settings.strict = true;
        self
    }

    /// Shows the model only the errors that were written for it as a [`ToolError`], or by [`map_error`](Self::map_error).
    /// The others still reach the audit record, the log and [`ToolError::source`].
    pub fn mask_errors(mut self) -> Self {
        self.settings.mask_errors = true;
        self
    }

    /// Says what an error of your own means: its kind, what the model reads, and whether a retry can help.
    ///
    /// It applies wherever a tool fails with an `E`: returned as it is, through `?`, or as a cause inside an `anyhow::Error`
    /// or another error. Answer `None` to leave an error as it is.
    ///
    /// ```
    /// # use toolwright::{Registry, ToolError};
    /// use std::io::{Error, ErrorKind};
    ///
    /// let builder = Registry::builder().map_error(|error: &Error| match error.kind() {
    ///     ErrorKind::NotFound => Some(ToolError::failed("There is no such report.").permanent()),
    ///     _ => None,
    /// });
    /// ```
    pub fn map_error<E, R>(mut self, map: impl Fn(&E) -> R + Send + Sync + 'static) -> Self
    where
        E: std::error::Error + Send + Sync + 'static,
        R: Into<Option<ToolError>>,
    {
        self.settings
            .error_maps
            .add(move |error: &E| map(error).into());
        self
    }

    /// Adds rules for all tools. A setting replaces an earlier one of its kind.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.settings.policy = self.settings.policy.then(policy);
        self
    }

    /// Gives every session a context value, such as a database pool. No tool can replace it.
    ///
    /// A tool that requires a `T` can be given an `Arc<T>`, so the rest of the application can keep its own handle.
    pub fn shared<T: Send + Sync + 'static>(mut self, key: &str, value: T) -> Self {
        self.settings
            .shared
            .insert(key.to_owned(), ContextValue::shared(key, Arc::new(value)));
        self
    }

    /// Adds a step of your own around every call.
    pub fn step(mut self, step: impl Step) -> Self {
        self.settings.steps.push(Arc::new(step));
        self
    }

    /// Sends a record of every call to this sink.
    pub fn audit(mut self, sink: impl AuditSink) -> Self {
        self.settings.audit = Some(Arc::new(sink));
        self
    }

    /// Asks this handler about each call that needs approval, while the call waits. It answers with
    /// a [`Decision`], or with `None` to leave the call to [`Approvals`](crate::Approvals).
    pub fn approver<F>(mut self, approver: impl Fn(Approval) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Into<Option<Decision>>> + Send + 'static,
    {
        self.settings.approver = Some(Approver::new(approver));
        self
    }

    /// Keeps pending approvals here. By default up to 10,000 of them, and 64 MiB, are kept in memory.
    pub fn approval_store(mut self, store: impl ApprovalStore) -> Self {
        self.settings.approvals = Arc::new(store);
        self.settings.checkpoints = None;
        self
    }

    /// Sets how long an approval can be decided and used, from when it is asked for. The default is
    /// 24 hours.
    pub fn approval_lifetime(mut self, lifetime: Duration) -> Self {
        self.settings.approval_lifetime = lifetime;
        self
    }

    /// Keeps artifacts here. By default they are in memory, where past 10,000 of them or 256 MiB the
    /// caller who holds the most loses their oldest.
    pub fn artifact_store(mut self, store: impl ArtifactStore) -> Self {
        self.settings.artifacts = Arc::new(store);
        self
    }

    /// Keeps idempotency keys here too, so that they hold across processes and restarts.
    pub fn key_store(mut self, store: impl KeyStore) -> Self {
        self.settings.key_store = Some(Arc::new(store));
        self
    }

    /// Counts rates here, and not in memory, so that processes share them.
    pub fn rate_store(mut self, store: impl RateStore) -> Self {
        self.settings.rate_store = Some(Arc::new(store));
        self
    }

    /// Has [tasks](Policy::task) run by this executor's workers. Without one they run in place.
    pub fn executor(mut self, executor: impl Executor) -> Self {
        self.settings.executor = Some(Arc::new(executor));
        self
    }

    /// Lets the registry's policy pin an argument that no tool has yet, for tools that come later through
    /// [`Registry::with_tool`]. Otherwise such a pin is taken for a misspelling, and the build fails.
    pub fn allow_unused_pins(mut self) -> Self {
        self.settings.allows_unused_pins = true;
        self
    }

    /// Goes on where this registry stands, as a reload must.
    ///
    /// Idempotency keys stay used, and runs still count against the rates of the registry and of each tool of the
    /// same name. A concurrency limit that has not changed still counts the running calls. A tool keeps its cached
    /// results unless it, its pins or a shared value that it requires have changed, or it had called other tools.
    pub fn replaces(mut self, previous: &Registry) -> Self {
        self.replaced = Some(previous.clone());
        self
    }

    /// Builds the registry.
    ///
    /// # Errors
    ///
    /// Two tools share a name, a schema or an example is invalid, a context key has two types, or a policy does not suit its
    /// tool. The error lists every problem.
    pub fn build(self) -> Result<Registry, BuildError> {
        let Self {
            tools,
            mut settings,
            mut problems,
            replaced,
        } = self;
        problems.extend(
            settings
                .policy
                .flaw()
                .map(|flaw| format!("the registry's policy cannot be met: {flaw}")),
        );
        if !settings.allows_unused_pins {
            for name in unused_pins(&settings.policy, &tools) {
                problems.push(format!(
                    "the registry pins `{name}`, but no tool has such an argument; check its name"
                ));
            }
        }
        settings.limiter = Limiter::new(&settings.policy);
        settings.build_id = crate::id::unique();
        if let Some(previous) = replaced.as_ref().map(Registry::settings) {
            settings.limiter.continue_from(&previous.limiter);
            settings.cache = previous.cache.clone();
            settings.keys = previous.keys.clone();
        }
        let mut entries = Vec::new();
        for tool in tools {
            match Entry::new(tool, &settings) {
                Ok(mut entry) => {
                    if let Some(previous) = &replaced {
                        entry.continue_from(previous, &settings);
                    }
                    entries.push(Arc::new(entry));
                }
                Err(problem) => problems.push(problem),
            }
        }
        Registry::assemble(entries, Arc::new(settings), problems)
    }
}

fn unused_pins<'a>(policy: &'a Policy, tools: &[Tool]) -> Vec<&'a str> {
    let covers = |tool: &Tool, name| {
        tool.0
            .decoder
            .as_ref()
            .is_ok_and(|decoder| decoder.members_named(name) != Ok(Vec::new()))
    };
    let names = policy.pinned.iter().map(|(name, _)| name.as_str());
    names
        .filter(|name| !tools.iter().any(|tool| covers(tool, name)))
        .collect()
}

/// Sorted, so that the order of linking never shows.
fn discovered(wanted: impl Fn(&Registration) -> bool) -> Vec<Tool> {
    let mut tools: Vec<_> = inventory::iter::<Registration>()
        .filter(|found| wanted(found))
        .map(Registration::tool)
        .collect();
    tools.sort_by(|a, b| {
        a.spec()
            .name()
            .cmp(b.spec().name())
            .then_with(|| a.spec().source().cmp(&b.spec().source()))
    });
    tools
}

impl fmt::Debug for RegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools: Vec<_> = self.tools.iter().map(|tool| tool.spec().name()).collect();
        f.debug_struct("RegistryBuilder")
            .field("tools", &tools)
            .finish_non_exhaustive()
    }
}
