//! Runs a registry's [tasks](toolwright::Policy::task) on workers, through [Temporal](https://temporal.io).
//!
//! ```no_run
//! use toolwright::{Registry, tool};
//! use toolwright_temporal::Temporal;
//!
//! /// Count the words in a text.
//! #[tool(task, read_only)]
//! async fn count_words(text: &str) -> usize {
//!     text.split_whitespace().count()
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // The caller:
//! let tools = Registry::builder().discover().executor(Temporal::from_env()?).build()?;
//! assert_eq!(tools.call("count_words", r#"{"text": "one two"}"#).await.text(), "2");
//!
//! // Each worker:
//! Temporal::from_env()?.worker(Registry::discover()?).serve().await?;
//! # Ok(()) }
//! ```

mod ending;
mod error;
mod executor;
mod server;
mod temporal;
mod worker;
mod workflow;

use toolwright_common::lock;

pub use error::{Error, ErrorKind};
pub use temporal::{Temporal, Tls};
pub use worker::Worker;
