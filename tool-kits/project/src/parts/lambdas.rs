//! `[lambda]`, and the files that end in `.py`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OnceCell, SetOnce};
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout_at};
use toml::Spanned;
use toolwright::{Registry, Tool};
use toolwright_common::lock;
use toolwright_common::tool_files::Loaded;
use toolwright_lambda::{Lambda, Lambdas, LambdasBuilder, Sandbox};

use super::Load;
use crate::Config;
use crate::config::values::Size;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::scan::Files;

/// A call that is still running would be waited for to its end.
const LONGEST_CLOSE: Duration = Duration::from_secs(5);

/// How long one file may hold the others up.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_WITH_GVISOR: Duration = Duration::from_secs(15);

/// Starts nothing until there is a lambda.
#[derive(Default)]
pub(crate) struct LazyLambdas {
    started: OnceCell<Lambdas>,
    /// The files that a load went on without.
    late: Mutex<HashMap<PathBuf, Loading>>,
    tasks: Mutex<Vec<AbortHandle>>,
}

/// A file that is being made a tool, in a task of its own.
#[derive(Clone)]
struct Loading {
    /// Its code's hash, and the helper files as they were.
    of: (String, Files),
    tool: Arc<SetOnce<std::result::Result<Tool, toolwright_lambda::Error>>>,
    late_at: Instant,
}

impl LazyLambdas {
    pub(crate) async fn get(&self, config: &Config, context: &Context) -> Result<Lambdas> {
        let start = || async {
            let events = context.events.clone();
            let mut builder = config
                .lambdas()?
                .progress(move |progress| events.working("setting up Python", Some(progress)));
            if !context.mode.is_long_running() {
                builder = builder.spares(0);
            }
            builder
                .start()
                .await
                .map_err(|cause| Error::of(ErrorKind::Sandbox, cause))
        };
        self.started.get_or_try_init(start).await.cloned()
    }

    pub(super) fn has_started(&self) -> bool {
        self.started.initialized()
    }

    pub(super) fn was_late(&self, path: &Path) -> bool {
        lock(&self.late).contains_key(path)
    }

    pub(super) fn run_python(&self, registry: &Registry) -> Option<Tool> {
        Some(self.started.get()?.run_python(registry))
    }

    pub(super) async fn close(&self) {
        lock(&self.tasks).iter().for_each(AbortHandle::abort);
        if let Some(lambdas) = self.started.get() {
            let _ = tokio::time::timeout(LONGEST_CLOSE, lambdas.close()).await;
        }
    }
}

/// Reads the Python files of one load, which tries only once to start the sandbox.
pub(super) struct Python<'a> {
    lambdas: &'a LazyLambdas,
    config: &'a Config,
    context: &'a Context,
    helpers: &'a Files,
    started: OnceCell<Result<Lambdas>>,
}

impl<'a> Python<'a> {
    pub(super) fn new(lambdas: &'a LazyLambdas, load: &Load<'a>) -> Self {
        Self {
            lambdas,
            config: load.config,
            context: load.context,
            helpers: &load.scan.helpers,
            started: OnceCell::new(),
        }
    }

    /// The inner error is a problem: there is no sandbox.
    async fn lambdas(&self) -> Result<std::result::Result<&Lambdas, Error>> {
        match self
            .started
            .get_or_init(|| self.lambdas.get(self.config, self.context))
            .await
        {
            Ok(lambdas) => Ok(Ok(lambdas)),
            Err(error) if error.kind() == ErrorKind::Sandbox => Ok(Err(error.clone())),
            Err(error) => Err(error.clone()),
        }
    }

    /// Gives the problem if there is no sandbox.
    pub(super) async fn start(&self) -> Result<Option<Error>> {
        Ok(self.lambdas().await?.err())
    }

    /// Whether the load may go on without this lambda. A project that is followed gets it later.
    fn can_do_without(&self, name: &str) -> bool {
        let has_grants = |tool: &str| {
            self.config
                .keys
                .lambda
                .grants
                .keys()
                .any(|own| own.get_ref() == tool)
        };
        self.context.news.is_some()
            || self
                .context
                .only_tool
                .as_ref()
                .is_some_and(|tool| tool != name && !has_grants(tool))
    }

    /// `None` while it is still loading.
    async fn tool(
        &self,
        lambdas: &Lambdas,
        lambda: &Lambda,
        path: &Path,
    ) -> Option<std::result::Result<Tool, toolwright_lambda::Error>> {
        if !self.can_do_without(lambda.name()) {
            return Some(lambdas.tool(lambda).await);
        }
        let of = (lambda.hash().to_owned(), self.helpers.clone());
        let known = lock(&self.lambdas.late)
            .remove(path)
            .filter(|known| known.of == of);
        let loading = known.unwrap_or_else(|| self.begin(lambdas.clone(), lambda.clone(), of));
        let tool = timeout_at(loading.late_at, loading.tool.wait())
            .await
            .ok()
            .cloned();
        if tool.is_none() {
            lock(&self.lambdas.late).insert(path.to_owned(), loading);
        }
        tool
    }

    fn begin(&self, lambdas: Lambdas, lambda: Lambda, of: (String, Files)) -> Loading {
        let is_gvisor = self
            .config
            .keys
            .lambda
            .sandbox
            .as_ref()
            .is_some_and(|name| name.get_ref().eq_ignore_ascii_case("gvisor"));
        let loading = Loading {
            of,
            tool: Arc::default(),
            late_at: Instant::now()
                + if is_gvisor {
                    PATIENCE_WITH_GVISOR
                } else {
                    PATIENCE
                },
        };
        let Loading { tool, late_at, .. } = loading.clone();
        let news = self.context.news.clone();
        let task = tokio::spawn(async move {
            let _ = tool.set(lambdas.tool(&lambda).await);
            if let Some(news) = news.filter(|_| Instant::now() >= late_at) {
                news.notify_one();
            }
        });
        let mut tasks = lock(&self.lambdas.tasks);
        tasks.retain(|task| !task.is_finished());
        tasks.push(task.abort_handle());
        loading
    }

    pub(super) async fn read(&self, path: &Path) -> Result<Loaded<Error>> {
        let lambda = match Lambda::read(path) {
            Ok(lambda) if lambda.is_enabled() => lambda,
            Ok(_) => return Ok(Loaded::tool(None)),
            Err(cause) => return left_out(cause),
        };
        let lambdas = match self.lambdas().await? {
            Ok(lambdas) => lambdas,
            Err(problem) => return Ok(Loaded::problem(problem)),
        };
        let tool = match self.tool(lambdas, &lambda, path).await {
            Some(Ok(tool)) => tool,
            Some(Err(cause)) => return left_out(cause),
            None => {
                return Ok(Loaded::problem(Error::new(
                    ErrorKind::File,
                    format!(
                        "{}: it is still loading; move its work into `process`",
                        path.display()
                    ),
                )));
            }
        };
        let not_granted = |wanted| {
            let message = format!(
                "{}: it asks for `{wanted}`; to allow that, add it to `{}` under [lambda.grants] in {}",
                path.display(),
                lambda.name(),
                self.config.file.display()
            );
            Error::new(ErrorKind::File, message)
        };
        let problems = lambdas
            .ungranted(&lambda)
            .into_iter()
            .map(not_granted)
            .collect();
        Ok(Loaded {
            tool: Some(tool),
            problems,
        })
    }
}

/// A sandbox that has started before and fails now says nothing about the file, so the whole load fails.
fn left_out(cause: toolwright_lambda::Error) -> Result<Loaded<Error>> {
    let kind = if cause.kind() == toolwright_lambda::ErrorKind::Setup {
        ErrorKind::Unavailable
    } else {
        ErrorKind::File
    };
    let error = Error::of(kind, cause);
    if error.is_transient() {
        Err(error)
    } else {
        Ok(Loaded::problem(error))
    }
}

impl Config {
    /// The settings of `[lambda]`, ready to be started.
    ///
    /// # Errors
    ///
    /// A setting of `[lambda]` is invalid.
    pub fn lambdas(&self) -> Result<LambdasBuilder> {
        let settings = &self.keys.lambda;
        let mut builder = Lambdas::builder();
        if let Some(name) = &settings.sandbox {
            builder = builder.sandbox(match &*name.get_ref().to_lowercase() {
                "bubblewrap" => Sandbox::Bubblewrap,
                "gvisor" => Sandbox::Gvisor,
                _ => {
                    return Err(
                        self.error(name.span(), r#"the sandbox is "bubblewrap" or "gvisor""#)
                    );
                }
            });
        }
        if let Some(Size(bytes)) = settings.memory {
            builder = builder.memory(bytes);
        }
        if let Some(Size(bytes)) = settings.disk {
            builder = builder.disk(bytes);
        }
        if let Some(Size(bytes)) = settings.output {
            builder = builder.output(bytes as usize);
        }
        if let Some(platform) = &settings.gvisor_platform {
            builder = builder.gvisor_platform(platform);
        }
        if let Some(path) = &settings.python {
            builder = builder.python(self.path(path));
        }
        if let Some(count) = settings.processes {
            builder = builder.processes(count);
        }
        if let Some(count) = settings.concurrency {
            builder = builder.concurrency(count);
        }
        if let Some(count) = settings.spares {
            builder = builder.spares(count);
        }
        for (lambda, tools) in &settings.grants {
            builder = builder.grant(lambda.get_ref(), tools.iter().map(Spanned::get_ref));
        }
        Ok(builder)
    }
}
