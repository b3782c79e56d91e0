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

pub use error::Error;
pub use temporal::{Temporal, Tls};
pub use worker::Worker;

/// No lock here is held across a change that a panic could leave half made.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
