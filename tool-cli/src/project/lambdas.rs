//! `[lambda]`, and the files that end in `.py`.

use std::path::Path;

use bytesize::ByteSize;
use tokio::sync::OnceCell;
use toml::Spanned;
use toolwright::Registry;
use toolwright_lambda::{ErrorKind, Lambda, Lambdas, Sandbox};

use super::tool_files::Reading;
use crate::config::{Config, FILE, suggestion};
use crate::failure::{Failure, Result};
use crate::screen;

/// A smaller size is surely one whose unit was left out.
const LEAST_BYTES: u64 = 64 << 10;

/// Starts nothing until there is a lambda.
pub(crate) struct Starter {
    keeps_spares: bool,
    lambdas: OnceCell<Lambdas>,
}

impl Starter {
    pub(crate) fn new(keeps_spares: bool) -> Self {
        Self {
            keeps_spares,
            lambdas: OnceCell::new(),
        }
    }

    pub(crate) async fn get(&self, config: &Config) -> Result<&Lambdas> {
        self.lambdas
            .get_or_try_init(|| start(config, self.keeps_spares))
            .await
    }

    pub(super) async fn read(&self, config: &Config, path: &Path) -> Result<Reading> {
        let lambda = match Lambda::read(path) {
            Ok(lambda) if lambda.is_enabled() => lambda,
            unused => return Ok((None, unused.err().iter().map(ToString::to_string).collect())),
        };
        let lambdas = self.get(config).await?;
        let advice = |tool| {
            format!(
                "{}: it asks for `{tool}`; to allow that, add it to `{}` under [lambda.grants] in {FILE}",
                path.display(),
                lambda.name()
            )
        };
        match lambdas.tool(&lambda).await {
            Ok(tool) => Ok((
                Some(tool),
                lambdas.ungranted(&lambda).into_iter().map(advice).collect(),
            )),
            Err(error) if error.kind() == ErrorKind::Setup => Err(Failure::usage(error)),
            Err(error) => Ok((None, vec![error.to_string()])),
        }
    }

    pub(crate) async fn close(&self) {
        if let Some(lambdas) = self.lambdas.get() {
            // A call that is still running would be waited for to its end.
            let _ = tokio::time::timeout(std::time::Duration::from_secs(5), lambdas.close()).await;
        }
    }
}

async fn start(config: &Config, keeps_spares: bool) -> Result<Lambdas> {
    let settings = &config.lambda;
    let mut builder = Lambdas::builder()
        .progress(|progress| screen::show_progress("setting up Python", &progress));
    if let Some(name) = &settings.sandbox {
        builder = builder.sandbox(match &*name.get_ref().to_lowercase() {
            "bubblewrap" => Sandbox::Bubblewrap,
            "gvisor" => Sandbox::Gvisor,
            _ => {
                return Err(
                    config.error(name.span(), "the sandbox is \"bubblewrap\" or \"gvisor\"")
                );
            }
        });
    }
    let bytes = |size: &Option<Spanned<ByteSize>>| match size {
        Some(size) if size.get_ref().as_u64() < LEAST_BYTES => Err(config.error(
            size.span(),
            "this is too small; write a size with its unit, as in \"512 MiB\"",
        )),
        size => Ok(size.as_ref().map(|size| size.get_ref().as_u64())),
    };
    builder = bytes(&settings.memory)?
        .into_iter()
        .fold(builder, |builder, bytes| builder.memory(bytes));
    builder = bytes(&settings.disk)?
        .into_iter()
        .fold(builder, |builder, bytes| builder.disk(bytes));
    builder = bytes(&settings.output)?
        .into_iter()
        .fold(builder, |builder, bytes| builder.output(bytes as usize));
    builder = settings
        .gvisor_platform
        .iter()
        .fold(builder, |builder, platform| {
            builder.gvisor_platform(platform)
        });
    builder = settings
        .python
        .iter()
        .fold(builder, |builder, path| builder.python(path));
    builder = settings
        .processes
        .into_iter()
        .fold(builder, |builder, count| builder.processes(count));
    builder = settings
        .concurrency
        .into_iter()
        .fold(builder, |builder, count| builder.concurrency(count));
    builder = (if keeps_spares {
        settings.spares
    } else {
        Some(0)
    })
    .into_iter()
    .fold(builder, |builder, count| builder.spares(count));
    for (lambda, tools) in &settings.grants {
        builder = builder.grant(lambda.get_ref(), tools.iter().map(Spanned::get_ref));
    }
    builder.start().await.map_err(Failure::usage)
}

/// The names in `[lambda.grants]` that are neither a tool's nor a file's.
pub(super) fn idle_grants(config: &Config, registry: &Registry, files: &[String]) -> Vec<String> {
    let names = config
        .lambda
        .grants
        .iter()
        .flat_map(|(lambda, tools)| tools.iter().chain([lambda]));
    let idle = names
        .filter(|name| registry.get(name.get_ref()).is_none() && !files.contains(name.get_ref()));
    let advice = |name: &str| suggestion(name, registry.tools().map(|tool| tool.spec().name()));
    idle.map(|name| {
        format!(
            "{}: there is no tool `{name}`{}",
            config.line_of(name.span()),
            advice(name.get_ref())
        )
    })
    .collect()
}
