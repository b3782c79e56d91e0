use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use toolwright::Progress;

use crate::settings::Settings;
use crate::{Error, Lambdas, Sandbox};

/// The application's settings for all its lambdas. No file can change them.
#[must_use]
pub struct LambdasBuilder {
    settings: Settings,
    python: Option<PathBuf>,
    progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Lambdas {
    /// Starts with the default settings.
    pub fn builder() -> LambdasBuilder {
        LambdasBuilder::new()
    }
}

impl LambdasBuilder {
    fn new() -> Self {
        Self {
            settings: Settings::default(),
            python: None,
            progress: Arc::new(drop),
        }
    }

    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// Chooses the sandbox. The default is bubblewrap. If it is missing, nothing runs.
    pub fn sandbox(self, sandbox: Sandbox) -> Self {
        self.set(|settings| settings.sandbox = sandbox)
    }

    /// Sets `runsc --platform`, such as `kvm`. The default is that of the installed `runsc`.
    pub fn gvisor_platform(self, platform: impl Into<String>) -> Self {
        self.set(|settings| settings.gvisor_platform = Some(platform.into()))
    }

    /// Uses your own environment, of Python 3.11 or later: its folder, or its `python`. The code can read all of it.
    pub fn python(self, path: impl Into<PathBuf>) -> Self {
        Self {
            python: Some(path.into()),
            ..self
        }
    }

    /// Limits the memory of one execution, the loaded packages included. The default is 1 GiB.
    pub fn memory(self, bytes: u64) -> Self {
        self.set(|settings| settings.memory = bytes)
    }

    /// Limits the scratch folder, which is in memory too. The default is 256 MiB.
    pub fn disk(self, bytes: u64) -> Self {
        // To the kernel, a size of nothing means no limit.
        self.set(|settings| settings.disk = bytes.max(1))
    }

    /// Limits the result, and again what is printed. The default is 8 MiB.
    pub fn output(self, bytes: usize) -> Self {
        self.set(|settings| settings.output = bytes)
    }

    /// Limits the processes and threads that the code may start, under bubblewrap. The default is 16.
    pub fn processes(self, count: u32) -> Self {
        self.set(|settings| settings.processes = count)
    }

    /// Keeps this many unused sandboxes ready, with the packages loaded. The default is 2. With none, no package is loaded in advance.
    pub fn spares(self, count: usize) -> Self {
        self.set(|settings| settings.spares = count)
    }

    /// Runs this many executions at once, and as many again at each depth of nested calls. The default is 8.
    pub fn concurrency(self, count: usize) -> Self {
        self.set(|settings| settings.concurrency = count.clamp(1, 1 << 16))
    }

    /// Lets the lambda of this name, or `run_python`, call these tools. A name may end in `*`. If its header lists tools, it gets only those of them.
    pub fn grant(self, lambda: &str, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        self.set(|settings| {
            settings
                .grants
                .entry(lambda.to_owned())
                .or_default()
                .extend(tools.into_iter().map(Into::into))
        })
    }

    /// Hears how far setting up the environment has come.
    pub fn progress(self, sink: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self {
            progress: Arc::new(sink),
            ..self
        }
    }

    /// Sets the environment up unless it is there, which needs the network, and makes sure that the sandbox starts.
    ///
    /// # Errors
    ///
    /// Python or its packages cannot be installed, a setting is invalid, or the sandbox does not start.
    pub async fn start(self) -> Result<Lambdas, Error> {
        Lambdas::start(self.settings, self.python, self.progress).await
    }
}

impl fmt::Debug for LambdasBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LambdasBuilder")
            .field("settings", &self.settings)
            .field("python", &self.python)
            .finish_non_exhaustive()
    }
}
