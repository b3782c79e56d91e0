//! Gives a program Toolwright's commands: `list`, `schema`, `check`, `diff`, `call`, `serve`, `console`, `agent`,
//! `eval` and `history`.
//!
//! ```no_run
//! /// Add two numbers.
//! #[toolwright::tool(read_only)]
//! async fn add(a: f64, b: f64) -> f64 {
//!     a + b
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<std::process::ExitCode, toolwright::BuildError> {
//!     Ok(toolwright_cli::run(toolwright::Registry::discover()?).await)
//! }
//! ```
//!
//! Kits are features, and all but `temporal` are on by default.

// Some helpers are used only by the commands that a feature adds.
#![cfg_attr(
    not(all(feature = "console", feature = "mcp")),
    allow(dead_code, unused)
)]

mod arguments;
mod commands;
mod failure;
mod files;
#[cfg(any(feature = "mcp", feature = "otlp"))]
mod log;
#[cfg(feature = "agent")]
mod narrator;
mod opened;
#[cfg(feature = "otlp")]
mod otlp;
mod prompt;
mod screen;
mod signals;
mod table;

use std::process::ExitCode;

use toolwright::Registry;

use failure::Failure;

/// For messages.
const CONFIG_FILE: &str = "toolwright.toml";

/// Runs the command on the process's command line, over these tools and those of the folder's
/// `toolwright.toml`. Return its result from `main`.
///
/// That is 0; 1 for an error outcome or a failed check; or 2 for wrong usage or configuration. If a
/// tool's thread outlives its timeout or Ctrl-C, this exits the process itself, because tokio would wait for it.
pub async fn run(registry: Registry) -> ExitCode {
    let arguments = match arguments::parse() {
        Ok(arguments) => arguments,
        Err(usage) => {
            drop(usage.print());
            return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
        }
    };
    #[cfg(any(feature = "mcp", feature = "otlp"))]
    log::start(arguments.command.is_server());
    let status = commands::run(arguments, registry).await;
    #[cfg(feature = "otlp")]
    otlp::stop().await;
    status.unwrap_or_else(Failure::report)
}
