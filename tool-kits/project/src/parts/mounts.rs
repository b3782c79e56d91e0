//! `[mcp.NAME]`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use futures_util::future::join_all;
use toml::Spanned;
use toolwright::RegistryBuilder;
use toolwright_mcp::{Mount, Remote};

use super::Load;
use crate::Config;
use crate::config::keys::Mounted;
use crate::config::values::Time;
use crate::error::{Error, ErrorKind, Result};

/// A server that is dropped from here ends once no running call has one of its tools.
#[derive(Clone, Default)]
pub(super) struct Mounts(BTreeMap<String, Server>);

#[derive(Clone)]
struct Server {
    entry: Mounted,
    prefix: String,
    mount: std::result::Result<Mount, toolwright_mcp::Error>,
}

impl Mounts {
    /// Starts all new and changed servers at once. One that fails is a problem.
    pub(super) async fn update(&mut self, load: &mut Load<'_>) -> Result<()> {
        let config = load.config;
        self.0
            .retain(|name, server| config.keys.mcp.get(name.as_str()) == Some(&server.entry));
        let mut starting = Vec::new();
        for (name, entry) in &config.keys.mcp {
            if self.0.contains_key(name.get_ref()) {
                continue;
            }
            let remote = remote(config, name, entry)?;
            let prefix = entry.prefix.clone().unwrap_or_else(|| format!("{name}_"));
            starting.push(async move {
                let mount = remote.mount(&prefix).await;
                (
                    name.to_string(),
                    Server {
                        entry: entry.clone(),
                        prefix,
                        mount,
                    },
                )
            });
        }
        if !starting.is_empty() {
            load.context.events.working("starting MCP servers", None);
            self.0.extend(join_all(starting).await);
        }
        for name in config.keys.mcp.keys() {
            match &self.0[name.get_ref()].mount {
                Ok(mount) => load.problems.extend(
                    mount
                        .problems()
                        .iter()
                        .map(|problem| config.error(name.span(), problem)),
                ),
                Err(cause) => load.problems.push(config.error_of(
                    name.span(),
                    ErrorKind::Unavailable,
                    cause.clone(),
                )),
            }
        }
        Ok(())
    }

    pub(super) fn attach(&self, builder: RegistryBuilder) -> RegistryBuilder {
        builder.tools(self.mounted().cloned().flatten())
    }

    pub(super) fn absent_tools(&self) -> impl Iterator<Item = String> {
        let failed = self.0.values().filter(|server| server.mount.is_err());
        failed.map(|server| format!("{}*", server.prefix))
    }

    pub(super) async fn close(&self) {
        join_all(self.mounted().map(Mount::close)).await;
    }

    fn mounted(&self) -> impl Iterator<Item = &Mount> {
        self.0
            .values()
            .filter_map(|server| server.mount.as_ref().ok())
    }
}

fn remote(config: &Config, name: &Spanned<String>, entry: &Mounted) -> Result<Remote> {
    let mut remote = match (&entry.command, &entry.url) {
        (Some(program), None) if entry.token.is_none() && entry.headers.is_empty() => {
            Remote::stdio(command(config, program, entry)?)
        }
        (None, Some(url)) if entry.args.is_empty() && entry.env.is_empty() => {
            Remote::http(config.value(url)?)
        }
        _ => {
            let forms = "give either `command` (with `args` and `env`) or `url` (with `token` and `headers`)";
            return Err(config.error(name.span(), forms));
        }
    };
    for (header, value) in &entry.headers {
        remote = remote.with_header(header, config.value(value)?);
    }
    if let Some(token) = &entry.token {
        remote = remote.with_token(config.value(token)?);
    }
    if let Some(Time(timeout)) = entry.start_timeout {
        remote = remote.with_start_timeout(timeout);
    }
    Ok(remote)
}

/// It runs in the project's folder.
fn command(config: &Config, program: &str, entry: &Mounted) -> Result<Command> {
    let folder = std::path::absolute(Path::new(".").join(config.folder()));
    let folder = folder.map_err(|cause| Error::of(ErrorKind::Unavailable, cause))?;
    // Systems differ on which folder a relative program is found from.
    let is_path = program.contains(std::path::is_separator);
    let mut command = Command::new(if is_path {
        folder.join(program)
    } else {
        program.into()
    });
    command.current_dir(folder);
    for argument in &entry.args {
        command.arg(config.value(argument)?);
    }
    for (variable, value) in &entry.env {
        command.env(variable, config.value(value)?);
    }
    Ok(command)
}
