//! `[lambda]`, and the files that end in `.py`.

use std::path::Path;
use std::time::Duration;

use tokio::sync::OnceCell;
use toml::Spanned;
use toolwright_common::tool_files::Loaded;
use toolwright_lambda::{Lambda, Lambdas, LambdasBuilder, Sandbox};

use super::Load;
use crate::Config;
use crate::config::values::Size;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

/// A call that is still running would be waited for to its end.
const LONGEST_CLOSE: Duration = Duration::from_secs(5);

/// Starts nothing until there is a lambda.
#[derive(Default)]
pub(crate) struct LazyLambdas(OnceCell<Lambdas>);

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
        self.0.get_or_try_init(start).await.cloned()
    }

    pub(super) fn has_started(&self) -> bool {
        self.0.initialized()
    }

    pub(super) async fn close(&self) {
        if let Some(lambdas) = self.0.get() {
            let _ = tokio::time::timeout(LONGEST_CLOSE, lambdas.close()).await;
        }
    }
}

/// Reads the Python files of one load, which tries only once to start the sandbox.
pub(super) struct Python<'a> {
    lambdas: &'a LazyLambdas,
    config: &'a Config,
    context: &'a Context,
    started: OnceCell<Result<Lambdas>>,
}

impl<'a> Python<'a> {
    pub(super) fn new(lambdas: &'a LazyLambdas, load: &Load<'a>) -> Self {
        Self {
            lambdas,
            config: load.config,
            context: load.context,
            started: OnceCell::new(),
        }
    }

    pub(super) async fn read(&self, path: &Path) -> Result<Loaded<Error>> {
        let lambda = match Lambda::read(path) {
            Ok(lambda) if lambda.is_enabled() => lambda,
            Ok(_) => return Ok(Loaded::tool(None)),
            Err(cause) => return left_out(cause),
        };
        let lambdas = match self
            .started
            .get_or_init(|| self.lambdas.get(self.config, self.context))
            .await
        {
            Ok(lambdas) => lambdas,
            Err(error) if error.kind() == ErrorKind::Sandbox => {
                return Ok(Loaded::problem(error.clone()));
            }
            Err(error) => return Err(error.clone()),
        };
        let tool = match lambdas.tool(&lambda).await {
            Ok(tool) => tool,
            Err(cause) => return left_out(cause),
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
