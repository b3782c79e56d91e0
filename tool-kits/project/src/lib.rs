//! Turns a folder, and the tools of your own program, into a live registry.
//!
//! ```
//! use toolwright::{Registry, tool};
//! use toolwright_project::Project;
//!
//! /// Refund an order.
//! #[tool]
//! async fn refund(order: u64) -> String {
//!     format!("refunded {order}")
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let temporary = tempfile::tempdir()?;
//! # let folder = temporary.path();
//! let project = Project::open(folder, Registry::discover()?).await?;
//! assert_eq!(project.registry().call("refund", r#"{"order": 7}"#).await.text(), "refunded 7");
//!
//! std::fs::write(folder.join("toolwright.toml"), "policies.refund.disabled = true")?;
//! // The project would notice by itself in a moment.
//! project.reload().await?;
//! assert!(project.registry().call("refund", r#"{"order": 7}"#).await.is_error());
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! |---|---|
//! | open a folder, and serve or call its tools | [`Project`], [`ProjectBuilder`] |
//! | hear of progress, problems and reloads | [`Event`] |
//! | use only the policies, callers or agent of a file | [`Config`] |
//!
//! It never prints, exits or changes the working directory. Kits are features, and all but `temporal` and `minilm`
//! are on by default.

// What only a kit uses is still declared, so that its keys give a clear error.
#![cfg_attr(
    not(all(
        feature = "agent",
        feature = "console",
        feature = "lambda",
        feature = "lava",
        feature = "mcp",
        feature = "semantic",
        target_os = "linux"
    )),
    allow(dead_code, unused)
)]

mod assemble;
mod builder;
mod config;
#[cfg(feature = "console")]
mod console;
mod context;
mod error;
mod event;
#[cfg(feature = "mcp")]
mod mcp;
mod own_folder;
mod parts;
mod patterns;
mod project;
#[cfg(feature = "store")]
mod pruning;
mod reload;
mod scan;
mod watch;

pub use builder::ProjectBuilder;
pub use config::Config;
pub use context::Mode;
pub use error::{Error, ErrorKind};
pub use event::Event;
pub use project::Project;
