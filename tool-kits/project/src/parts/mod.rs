//! The parts that a folder adds to a registry, each loaded again only when what it is made of has changed.
//!
//! A load changes a clone of the parts, so one that fails leaves the last good ones. A part that has not changed
//! keeps the very same tools, and with them their cached results.

#[cfg(feature = "openapi")]
mod apis;
#[cfg(feature = "lookup")]
mod documents;
#[cfg_attr(
    not(all(feature = "lambda", target_os = "linux")),
    path = "no_lambdas.rs"
)]
pub(crate) mod lambdas;
#[cfg(feature = "lava")]
pub(crate) mod lava;
#[cfg(feature = "lookup")]
mod lookups;
#[cfg(feature = "semantic")]
mod metrics;
#[cfg(feature = "mcp")]
mod mounts;
#[cfg(feature = "lookup")]
pub(crate) mod tables;
mod tool_files;

use toolwright::{Registry, RegistryBuilder};

use crate::Config;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::scan::Scan;

/// One attempt to load the project.
pub(crate) struct Load<'a> {
    pub(crate) context: &'a Context,
    pub(crate) config: &'a Config,
    pub(crate) scan: &'a Scan,
    /// The last good configuration, unless the project is being opened.
    pub(crate) previous: Option<&'a Config>,
    /// Whether mounted servers' latest lists are taken, or those of the last good load.
    #[cfg_attr(not(feature = "mcp"), expect(dead_code, reason = "nothing is mounted"))]
    pub(crate) takes_new_lists: bool,
    /// What is left out, and why.
    pub(crate) problems: Vec<Error>,
    /// Why each file of data that is served in its last good version cannot be loaded as it is now.
    pub(crate) stale: Vec<Error>,
}

impl Load<'_> {
    /// Whether these keys are as they were in the last good load.
    fn keeps<T: PartialEq>(&self, keys: impl Fn(&crate::config::keys::Keys) -> &T) -> bool {
        self.previous
            .is_some_and(|previous| keys(&previous.keys) == keys(&self.config.keys))
    }

    #[cfg(feature = "semantic")]
    /// A broken file of metrics stops a project from opening. Later it must not hold up other changes, such as a policy's.
    fn keep_last_good(&mut self, error: Error) -> Result<()> {
        if self.previous.is_none() || error.is_transient() {
            return Err(error);
        }
        self.stale.push(error);
        Ok(())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Parts {
    #[cfg(feature = "mcp")]
    mounts: mounts::Mounts,
    #[cfg(feature = "openapi")]
    apis: apis::Apis,
    #[cfg(feature = "lookup")]
    lookups: lookups::Lookups,
    pub(crate) tool_files: tool_files::FileTools,
}

impl Parts {
    pub(crate) async fn update(&mut self, load: &mut Load<'_>) -> Result<()> {
        #[cfg(feature = "mcp")]
        self.mounts.update(load).await?;
        #[cfg(feature = "openapi")]
        self.apis.update(load).await?;
        let before = self.table_tools();
        #[cfg(feature = "lookup")]
        self.lookups.update(load, self.needs_search()).await?;
        let tables = self.table_tools();
        let tables_changed = tables != before;
        let shared = tables.as_ref().unwrap_or(&load.context.own);
        self.tool_files.update(load, shared, tables_changed).await
    }

    /// Whether an API has too many operations to declare.
    #[cfg(feature = "lookup")]
    fn needs_search(&self) -> bool {
        #[cfg(feature = "openapi")]
        return self.apis.needs_search();
        #[cfg(not(feature = "openapi"))]
        false
    }

    /// It shares the database, and is made anew whenever a table changes.
    fn table_tools(&self) -> Option<Registry> {
        #[cfg(feature = "lookup")]
        return self.lookups.tables.tools.clone();
        #[cfg(not(feature = "lookup"))]
        None
    }

    /// Adds all but the tools of files, each of which may fail alone.
    pub(crate) fn attach(&self, builder: RegistryBuilder, config: &Config) -> RegistryBuilder {
        #[cfg(feature = "mcp")]
        let builder = self.mounts.attach(builder);
        #[cfg(feature = "openapi")]
        let builder = self.apis.attach(builder);
        #[cfg(feature = "lookup")]
        let builder = self.lookups.attach(builder, config);
        builder
    }

    /// Even with the same files, a load that failed may have replaced a table, or the sandbox may have come to start.
    pub(crate) fn has_same_tools_as(&self, other: &Self) -> bool {
        #[cfg(feature = "mcp")]
        if !self.mounts.has_same_tools_as(&other.mounts) {
            return false;
        }
        #[cfg(feature = "openapi")]
        if self.apis.tool_count() != other.apis.tool_count() {
            return false;
        }
        self.table_tools() == other.table_tools()
            && self.tool_files.problem_count() == other.tool_files.problem_count()
    }

    pub(crate) fn has_new_lists(&self) -> bool {
        #[cfg(feature = "mcp")]
        return self.mounts.has_news();
        #[cfg(not(feature = "mcp"))]
        false
    }

    /// The tools that should be there and are not, as names that may end in `*`.
    pub(crate) fn absent_tools(&self, registry: &Registry) -> Vec<String> {
        let of_files = self
            .tool_files
            .names()
            .filter(|name| registry.get(name).is_none());
        #[cfg(feature = "mcp")]
        let of_files = of_files.chain(self.mounts.absent_tools());
        #[cfg(feature = "openapi")]
        let of_files = of_files.chain(self.apis.absent_tools());
        of_files.collect()
    }

    pub(crate) async fn close(&self) {
        #[cfg(feature = "mcp")]
        self.mounts.close().await;
        self.tool_files.lambdas.close().await;
        #[cfg(feature = "lookup")]
        self.lookups.tables.close().await;
    }
}

/// A kit's tools and shared values, to be included in each registry that is built.
fn kit_tools(attach: impl FnOnce(RegistryBuilder) -> RegistryBuilder) -> Result<Registry> {
    attach(Registry::builder())
        .build()
        .map_err(|cause| Error::of(ErrorKind::Config, cause))
}
