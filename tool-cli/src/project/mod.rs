//! The program's own tools, joined with all that the folder's configuration adds.

#[cfg(feature = "lookup")]
pub(crate) mod data;
#[cfg(feature = "console")]
pub(crate) mod editing;
#[cfg_attr(
    not(all(feature = "lambda", target_os = "linux")),
    path = "no_lambdas.rs"
)]
pub(crate) mod lambdas;
#[cfg(feature = "lava")]
mod lava;
#[cfg(feature = "semantic")]
mod metrics;
#[cfg(feature = "mcp")]
mod mounts;
mod patterns;
#[cfg(feature = "store")]
pub(crate) mod store;
#[cfg(feature = "temporal")]
pub(crate) mod temporal;
mod tool_files;

use std::sync::Arc;
use std::{fs, io};

use toml::Spanned;
use toolwright::{Registry, Session};

use crate::config::Config;
use crate::failure::{Failure, Result};
pub(crate) use tool_files::ToolFiles;

pub(crate) const OWN_FOLDER: &str = ".toolwright";

pub(crate) struct Project {
    pub(crate) config: Arc<Config>,
    pub(crate) session: Session,
    /// Why each tool or server that is left out cannot be used. The rest work without it.
    pub(crate) problems: Vec<String>,
    pub(crate) tool_files: ToolFiles,
    #[cfg(feature = "store")]
    pub(crate) store: Option<toolwright_store::Store>,
    #[cfg(feature = "mcp")]
    mounts: Vec<toolwright_mcp::Mount>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Nothing is loaded or called.
    Describe,
    /// The data is loaded, to find what is wrong with it.
    Check,
    Call,
    /// Many calls are to come.
    Serve,
    /// The same, and tools may be written.
    Console,
}

impl Project {
    pub(crate) async fn open(registry: &Registry, caller: &str, purpose: Purpose) -> Result<Self> {
        let config = if purpose == Purpose::Console {
            Config::load()?.assuming_tools()
        } else {
            Config::load()?
        };
        let caller = config.caller(caller)?;
        refuse_absent_kits(&config)?;
        let mut builder = registry.to_builder();
        let mut problems = Vec::new();
        let mut absent = ToolFiles::names(&config)?;
        #[cfg(feature = "mcp")]
        let mounts = mounts::mount_all(&config, &mut problems, &mut absent).await?;
        #[cfg(feature = "mcp")]
        {
            builder = builder.tools(mounts.iter().cloned().flatten());
        }
        #[cfg(feature = "lookup")]
        {
            builder = data::attach(&config, registry, builder, purpose, &mut problems).await?;
        }
        builder = config.apply_policies(builder, &absent)?;
        #[cfg(feature = "store")]
        let store = match purpose {
            Purpose::Describe | Purpose::Check => None,
            _ => store::open(&config, registry).await?,
        };
        #[cfg(feature = "store")]
        if let Some(store) = &store {
            builder = store.attach(builder);
        }
        #[cfg(feature = "temporal")]
        if config.temporal.is_some() {
            builder = builder.executor(temporal::configured(&config)?);
        }
        let tool_files = ToolFiles::new(purpose);
        let registry = tool_files
            .load(
                &config,
                &builder.build().map_err(Failure::usage)?,
                &mut problems,
            )
            .await?;
        Ok(Self {
            session: registry.session_for(caller),
            tool_files,
            config: Arc::new(config),
            problems,
            #[cfg(feature = "store")]
            store,
            #[cfg(feature = "mcp")]
            mounts,
        })
    }

    /// Ends the process without waiting for its threads, but not before the servers that it started.
    pub(crate) async fn exit(&self, status: i32) -> ! {
        #[cfg(feature = "mcp")]
        futures_util::future::join_all(self.mounts.iter().map(toolwright_mcp::Mount::close)).await;
        self.tool_files.close().await;
        std::process::exit(status)
    }
}

fn refuse_absent_kits(config: &Config) -> Result<()> {
    let store = config
        .store
        .iter()
        .find(|store| !matches!(store.get_ref(), crate::config::StoreChoice::Off));
    let data = config
        .tables
        .iter()
        .chain(&config.documents)
        .map(|patterns| patterns.span());
    let keys = [
        (
            "lookup",
            cfg!(feature = "lookup"),
            data.chain(config.database.as_ref().map(|location| location.span()))
                .next(),
        ),
        (
            "mcp",
            cfg!(feature = "mcp"),
            config.mcp.keys().next().map(|name| name.span()),
        ),
        (
            "semantic",
            cfg!(feature = "semantic"),
            config.metrics.as_ref().map(Spanned::span).or(config
                .semantic
                .environment_id
                .as_ref()
                .map(Spanned::span)),
        ),
        (
            "store",
            cfg!(feature = "store"),
            store.map(|store| store.span()),
        ),
        (
            "temporal",
            cfg!(feature = "temporal"),
            config.temporal.as_ref().map(Spanned::span),
        ),
    ];
    match keys
        .into_iter()
        .find_map(|(feature, is_built, place)| Some((feature, place.filter(|_| !is_built)?)))
    {
        Some((feature, place)) => Err(config.error(
            place,
            format!("this needs a program built with toolwright-cli's feature `{feature}`"),
        )),
        None => Ok(()),
    }
}

/// It holds what callers sent and received, so it is for this user alone, and not for git.
pub(crate) fn make_own_folder() -> io::Result<()> {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    match folder.create(OWN_FOLDER) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made.and_then(|()| fs::write(format!("{OWN_FOLDER}/.gitignore"), "*\n")),
    }
}
