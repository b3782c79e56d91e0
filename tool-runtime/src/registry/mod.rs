mod builder;
mod checks;
mod entry;
mod error_maps;
mod examples;
mod global;
mod settings;
mod summary;

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use crate::dispatch;
use crate::{Approvals, Arguments, Caller, KeyStore, Limits, Outcome, Session, Tool, ToolKind};

pub use builder::RegistryBuilder;
pub use checks::BuildError;
pub(crate) use entry::Entry;
pub use global::run_tool;
pub(crate) use settings::Settings;
pub use summary::PolicySummary;

/// A fixed set of tools, with the rules for calling them. Cloning it is cheap.
///
/// ```
/// use toolwright::{Registry, tool};
///
/// /// Square a number.
/// #[tool]
/// async fn square(number: i32) -> i64 {
///     i64::from(number).pow(2)
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = Registry::builder().tool(square_tool()).build()?;
/// assert_eq!(tools.call("square", r#"{"number": 12}"#).await.text(), "144");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Contents>);

struct Contents {
    entries: Vec<Arc<Entry>>,
    by_name: HashMap<Box<str>, Arc<Entry>>,
    /// The prompts and resources, which no model can reach.
    others: Vec<Arc<Entry>>,
    settings: Arc<Settings>,
}

impl Registry {
    /// Every `#[tool]` that is linked into the program, by name, with default settings.
    ///
    /// Rust does not link a crate that the program never names, so see
    /// [`RegistryBuilder::discover_crate`] for tools in other crates.
    ///
    /// # Errors
    ///
    /// As for [`RegistryBuilder::build`], such as for two tools with one name.
    pub fn discover() -> Result<Self, BuildError> {
        Self::builder().discover().build()
    }

    /// Starts a registry with no tools.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
    }

    fn assemble(
        entries: Vec<Arc<Entry>>,
        settings: Arc<Settings>,
        mut problems: Vec<String>,
    ) -> Result<Self, BuildError> {
        checks::names_are_unique(&entries, &mut problems);
        checks::context_types_agree(&entries, &settings, &mut problems);
        if problems.is_empty() {
            Ok(Self::index(entries, settings))
        } else {
            Err(BuildError::new(problems))
        }
    }

    fn index(entries: Vec<Arc<Entry>>, settings: Arc<Settings>) -> Self {
        let (entries, others): (Vec<_>, _) = entries
            .into_iter()
            .partition(|entry| entry.tool.is_offered_as(ToolKind::Tool));
        let by_name = entries
            .iter()
            .map(|entry| (entry.name().into(), entry.clone()))
            .collect();
        Self(Arc::new(Contents {
            entries,
            by_name,
            others,
            settings,
        }))
    }

    /// A registry with one more tool. The two share their settings, cache, limits and stores.
    ///
    /// # Errors
    ///
    /// As for [`RegistryBuilder::build`], such as for a name that is taken.
    pub fn with_tool(&self, tool: Tool) -> Result<Self, BuildError> {
        let entry =
            Entry::new(tool, self.settings()).map_err(|problem| BuildError::new(vec![problem]))?;
        let entries = self
            .all_entries()
            .cloned()
            .chain([Arc::new(entry)])
            .collect();
        Self::assemble(entries, self.0.settings.clone(), Vec::new())
    }

    /// A registry without the tool of this name. The two share their settings, cache, limits and stores.
    #[must_use]
    pub fn without_tool(&self, name: &str) -> Self {
        Self::index(
            self.all_entries()
                .filter(|entry| entry.name() != name)
                .cloned()
                .collect(),
            self.0.settings.clone(),
        )
    }

    /// The tool of exactly this name, whoever may use it.
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.entry(name).map(|entry| &entry.tool)
    }

    /// Every tool, in the order added. For those to show a model, see [`Session::tools`].
    pub fn tools(&self) -> impl ExactSizeIterator<Item = &Tool> {
        self.0.entries.iter().map(|entry| &entry.tool)
    }

    /// Every prompt and resource that is not also a tool, whoever may use it.
    pub fn prompts_and_resources(&self) -> impl Iterator<Item = &Tool> {
        self.0.others.iter().map(|entry| &entry.tool)
    }

    /// Its [`key_store`](RegistryBuilder::key_store), through which a front end can share state with other processes.
    pub fn key_store(&self) -> Option<&Arc<dyn KeyStore>> {
        self.settings().key_store.as_ref()
    }

    /// The limits that its calls are held to.
    pub fn limits(&self) -> &Limits {
        &self.settings().limits
    }

    /// Whether it has an [`approver`](RegistryBuilder::approver), which a front end should then leave in charge.
    pub fn has_approver(&self) -> bool {
        self.settings().approver.is_some()
    }

    /// Whether it has an [`audit`](RegistryBuilder::audit) sink.
    pub fn is_audited(&self) -> bool {
        self.settings().audit.is_some()
    }

    /// Calls a tool for the caller `local`, in a session that lasts for this call alone.
    ///
    /// It never fails and never panics: whatever goes wrong comes back in the outcome.
    #[inline]
    pub fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: impl Into<Arguments<'a>>,
    ) -> impl Future<Output = Outcome> + Send + 'a {
        dispatch::call(self, None, tool, arguments.into())
    }

    /// A session with an anonymous caller of its own.
    pub fn session(&self) -> Session {
        self.session_for(Caller::anonymous())
    }

    /// A session that acts for this caller.
    pub fn session_for(&self, caller: Caller) -> Session {
        Session::new(self.clone(), caller)
    }

    /// The calls that wait for a decision, of every caller.
    pub fn approvals(&self) -> Approvals {
        Approvals::new(self.settings().approvals.clone())
    }

    #[inline]
    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.0.entries.iter()
    }

    pub(crate) fn all_entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries().chain(&self.0.others)
    }

    pub(crate) fn offered(
        &self,
        kind: ToolKind,
        caller: &Caller,
    ) -> impl Iterator<Item = &Arc<Entry>> {
        self.all_entries()
            .filter(move |entry| entry.tool.is_offered_as(kind) && entry.is_for(caller))
    }

    fn other_entry(&self, name: &str) -> Option<&Arc<Entry>> {
        self.0.others.iter().find(|entry| entry.name() == name)
    }

    #[inline]
    pub(crate) fn entry(&self, name: &str) -> Option<&Arc<Entry>> {
        self.0.by_name.get(name)
    }
}

/// A registry equals its clones, and no other.
impl PartialEq for Registry {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Registry {}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools: Vec<_> = self.entries().map(|entry| entry.name()).collect();
        f.debug_struct("Registry")
            .field("tools", &tools)
            .finish_non_exhaustive()
    }
}
