use std::fmt;
use std::sync::Arc;

use tokio::sync::watch;
use toolwright::{Caller, Registry};
use toolwright_agent::Agent;
use toolwright_common::http_guard::Guard;
use toolwright_store::Store;

use crate::{BoxFuture, Editing, random_id};

type UploadCheck = dyn Fn(String, Arc<[u8]>) -> BoxFuture<'static, Option<String>> + Send + Sync;

/// The page and its JSON API, over one registry. Clones share the registry and the token.
///
/// Whoever has the token can do all that its caller can.
///
/// ```no_run
/// use toolwright::{Caller, Registry};
/// use toolwright_console::Console;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let console = Console::new(Registry::discover()?).with_caller(Caller::new("operator").with_role("admin"));
/// let listener = console.bind("127.0.0.1:7676").await?;
/// println!("Open {}", listener.url());
/// listener.serve().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Console {
    pub(crate) served: Arc<watch::Sender<Served>>,
    pub(crate) caller: Caller,
    pub(crate) token: String,
    pub(crate) guard: Guard,
    pub(crate) agent: Option<Agent>,
    pub(crate) store: Option<Store>,
    pub(crate) shows_all_callers: bool,
    pub(crate) editing: Option<Editing>,
    pub(crate) why_no_agent: Option<String>,
    pub(crate) problems: Arc<dyn Fn() -> Vec<String> + Send + Sync>,
    pub(crate) upload_check: Option<Arc<UploadCheck>>,
}

pub(crate) struct Served {
    pub(crate) registry: Registry,
    /// Counts the replacements, so that a page can tell when to list the tools again.
    pub(crate) revision: u64,
}

impl Console {
    /// A console for the caller `local`, with a new token, and without chat, history or editing.
    pub fn new(registry: Registry) -> Self {
        Self {
            served: Arc::new(watch::Sender::new(Served {
                registry,
                revision: 0,
            })),
            caller: Caller::local(),
            token: random_id(),
            guard: Guard::default(),
            agent: None,
            store: None,
            shows_all_callers: false,
            editing: None,
            why_no_agent: None,
            problems: Arc::new(Vec::new),
            upload_check: None,
        }
    }

    /// Acts for this caller, and shows only their tools, files and calls.
    pub fn with_caller(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    /// Takes this token in place of a new one, so that it outlives a restart. An empty one lets nobody in.
    pub fn with_token(self, token: impl AsRef<str>) -> Self {
        Self {
            token: token.as_ref().trim().to_owned(),
            ..self
        }
    }

    /// Answers to this name too, such as `tools.example.com` or `10.0.0.5:7676`. By default only loopback's names pass.
    pub fn with_allowed_host(mut self, host: impl AsRef<str>) -> Self {
        self.guard.allow_host(host.as_ref());
        self
    }

    /// Lets the person talk to this agent, which gets the console's tools.
    pub fn with_agent(self, agent: Agent) -> Self {
        Self {
            agent: Some(agent),
            ..self
        }
    }

    /// Leaves chat off, and tells the person why.
    pub fn without_agent(self, reason: impl Into<String>) -> Self {
        Self {
            agent: None,
            why_no_agent: Some(reason.into()),
            ..self
        }
    }

    /// Shows what this function lists, such as files that cannot be loaded. An open page asks about once a second.
    pub fn with_problems(self, list: impl Fn() -> Vec<String> + Send + Sync + 'static) -> Self {
        Self {
            problems: Arc::new(list),
            ..self
        }
    }

    /// Gives this function the name and the bytes of each upload. What it returns is shown as the reason why tools cannot read the file.
    pub fn with_upload_check<F>(
        self,
        check: impl Fn(String, Arc<[u8]>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Option<String>> + Send + 'static,
    {
        Self {
            upload_check: Some(Arc::new(move |name, bytes| Box::pin(check(name, bytes)))),
            ..self
        }
    }

    /// Shows the audit trail in this store, which should be [attached](Store::attach) to the registry.
    pub fn with_store(self, store: Store) -> Self {
        Self {
            store: Some(store),
            ..self
        }
    }

    /// Shows every caller's calls in the history, as an operator needs.
    pub fn with_all_callers(self) -> Self {
        Self {
            shows_all_callers: true,
            ..self
        }
    }

    /// Lets the person write tools, and so run any code that the languages allow.
    pub fn with_editing(self, editing: Editing) -> Self {
        Self {
            editing: Some(editing),
            ..self
        }
    }

    /// The secret that the API asks for. The page takes it from a link that ends in `#token=TOKEN`.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// The registry that it serves now, with the tools that were saved in it.
    pub fn registry(&self) -> Registry {
        self.served.borrow().registry.clone()
    }

    /// Serves this registry from now on. Running calls go on, and a chat keeps the tools that it began with.
    pub fn replace_registry(&self, registry: Registry) {
        self.change_registry(|_| registry);
    }

    pub(crate) fn change_registry(&self, change: impl FnOnce(&Registry) -> Registry) {
        self.served.send_modify(|served| {
            *served = Served {
                registry: change(&served.registry),
                revision: served.revision + 1,
            };
        });
    }
}

/// The token stays out.
impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Console")
            .field("registry", &self.registry())
            .field("caller", &self.caller.id())
            .field("editing", &self.editing)
            .finish_non_exhaustive()
    }
}
