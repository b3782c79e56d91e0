//! `[mcp.NAME]`.

use std::process::Command;

use toml::Spanned;
use toolwright_mcp::{Mount, Remote};

use crate::config::{Config, Mounted, Time};
use crate::failure::Result;
use crate::screen;

/// Starts all servers at once. One that fails is a problem, and its tools are `absent`.
pub(super) async fn mount_all(
    config: &Config,
    problems: &mut Vec<String>,
    absent: &mut Vec<String>,
) -> Result<Vec<Mount>> {
    let mut mounting = Vec::new();
    for (name, entry) in &config.mcp {
        let remote = remote(config, name, entry)?;
        let prefix = entry.prefix.clone().unwrap_or_else(|| format!("{name}_"));
        screen::spin("starting MCP servers");
        mounting.push(async move {
            (
                config.line_of(name.span()),
                remote.mount(&prefix).await,
                prefix,
            )
        });
    }
    let mut mounts = Vec::new();
    for (line, mount, prefix) in futures_util::future::join_all(mounting).await {
        match mount {
            Ok(mount) => {
                problems.extend(
                    mount
                        .problems()
                        .iter()
                        .map(|problem| format!("{line}: {problem}")),
                );
                mounts.push(mount);
            }
            Err(cause) => {
                problems.push(format!("{line}: {cause}"));
                absent.push(format!("{prefix}*"));
            }
        }
    }
    screen::stop_spinner();
    Ok(mounts)
}

fn remote(config: &Config, name: &Spanned<String>, entry: &Mounted) -> Result<Remote> {
    let remote = match (&entry.command, &entry.url) {
        (Some(program), None) if entry.token.is_none() && entry.headers.is_empty() => {
            let mut command = Command::new(program);
            for argument in &entry.args {
                command.arg(config.value(argument)?);
            }
            for (variable, value) in &entry.env {
                command.env(variable, config.value(value)?);
            }
            Remote::stdio(command)
        }
        (None, Some(url)) if entry.args.is_empty() && entry.env.is_empty() => {
            let mut remote = Remote::http(config.value(url)?);
            for (header, value) in &entry.headers {
                remote = remote.with_header(header, config.value(value)?);
            }
            entry.token.iter().try_fold(remote, |remote, token| {
                Ok(remote.with_token(config.value(token)?))
            })?
        }
        _ => {
            let forms = "give either `command` (with `args` and `env`) or `url` (with `token` and `headers`)";
            return Err(config.error(name.span(), forms));
        }
    };
    Ok(entry
        .start_timeout
        .into_iter()
        .fold(remote, |remote, Time(time)| remote.with_start_timeout(time)))
}
