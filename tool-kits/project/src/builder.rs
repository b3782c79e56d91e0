use std::fmt;
use std::path::PathBuf;

use toolwright::{BoxFuture, Registry};

use crate::context::{Context, Events};
use crate::error::{Error, ErrorKind, Result, blocking};
use crate::reload::{Version, read_config};
use crate::{Event, Mode, Project};

/// Says how a [`Project`] is opened.
#[must_use]
pub struct ProjectBuilder {
    folder: PathBuf,
    own: Option<Registry>,
    mode: Mode,
    only_tool: Option<String>,
    watches: bool,
    events: Events,
}

impl Project {
    /// Opens the folder with these tools of your own, to serve them, and follows its files.
    ///
    /// Reloads and later problems are logged through `tracing`. To hear of them yourself, use [`builder`](Self::builder).
    ///
    /// # Errors
    ///
    /// As for [`ProjectBuilder::open`].
    pub async fn open(folder: impl Into<PathBuf>, own: Registry) -> Result<Self> {
        Self::builder(folder).registry(own).open().await
    }

    /// Starts with no tools but the folder's. A folder without a `toolwright.toml` has the defaults.
    pub fn builder(folder: impl Into<PathBuf>) -> ProjectBuilder {
        ProjectBuilder {
            folder: folder.into(),
            own: None,
            mode: Mode::default(),
            only_tool: None,
            watches: true,
            events: Events::new(drop),
        }
    }
}

impl ProjectBuilder {
    /// Starts from your program's tools, with their shared values, steps and other settings.
    pub fn registry(self, own: Registry) -> Self {
        Self {
            own: Some(own),
            ..self
        }
    }

    /// Loads only what this needs. The default is [`Mode::Serve`].
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Says that only this tool will be called, so that another's file which hangs while it loads is not waited for.
    pub fn only_tool(self, name: impl Into<String>) -> Self {
        Self {
            only_tool: Some(name.into()),
            ..self
        }
    }

    /// Says whether a project that serves watches its files, as by default it does. If not, call [`Project::reload`].
    pub fn watch(self, watches: bool) -> Self {
        Self { watches, ..self }
    }

    /// Tells this function of progress, problems and reloads. It should return quickly.
    pub fn on_event(self, handler: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self {
            events: Events::new(handler),
            ..self
        }
    }

    /// Reads the folder and starts what it names. A tool's file, a document or a mounted server that cannot be used
    /// is left out, and is among the [problems](Project::problems).
    ///
    /// # Errors
    ///
    /// `toolwright.toml` is invalid, a database or the store cannot be opened, or the tools make no valid registry.
    pub async fn open(self) -> Result<Project> {
        let events = self.events.clone();
        let watches = self.watches && self.mode.is_long_running();
        // Unboxed, its nested futures would bring the application's own close to the compiler's recursion limit.
        let loading: BoxFuture<'_, _> = Box::pin(self.load(watches));
        let opened = loading.await;
        events.idle();
        let project = opened?;
        for problem in project.problems() {
            events.send(Event::Problem(problem));
        }
        if watches {
            crate::watch::start(&project);
        }
        Ok(project)
    }

    async fn load(self, watches: bool) -> Result<Project> {
        let Self {
            folder,
            own,
            mode,
            events,
            ..
        } = self;
        let unusable = |cause| Error::of(ErrorKind::Config, cause);
        let config = blocking(move || read_config(&folder, mode)).await?;
        let own = match own {
            Some(own) => own,
            None => Registry::builder().build().map_err(unusable)?,
        };
        let builder = own.to_builder();
        #[cfg(feature = "store")]
        let store = match mode {
            Mode::Describe | Mode::Check => None,
            _ => config.open_store(&own).await?,
        };
        #[cfg(feature = "store")]
        let builder = match &store {
            Some(store) => store.attach(builder),
            None => builder,
        };
        #[cfg(feature = "temporal")]
        let builder = match &config.keys.temporal {
            Some(_) => builder.executor(config.temporal()?),
            None => builder,
        };
        let context = Context {
            own: builder.build().map_err(unusable)?,
            mode,
            only_tool: self.only_tool,
            events,
            news: watches.then(Default::default),
            #[cfg(feature = "store")]
            store,
        };
        let version = Version::load(&context, config, None).await?;
        let project = Project::new(context, version);
        #[cfg(feature = "store")]
        crate::pruning::start(&project);
        Ok(project)
    }
}

impl fmt::Debug for ProjectBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProjectBuilder")
            .field("folder", &self.folder)
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}
