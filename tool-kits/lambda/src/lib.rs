//! Python functions as tools. Each call runs in a sandbox of its own, so this crate is for Linux, and empty elsewhere.
//!
//! ```no_run
//! use toolwright::Registry;
//! use toolwright_lambda::{Lambda, Lambdas};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let lambdas = Lambdas::builder().start().await?;
//! let double = Lambda::new("double", "def process(n: int) -> int:\n    return 2 * n")?;
//! let tools = Registry::builder().tool(lambdas.tool(&double).await?).build()?;
//! assert_eq!(tools.call("double", r#"{"n": "21"}"#).await.text(), "42");
//! # Ok(()) }
//! ```

#![cfg(target_os = "linux")]

mod discovery;
mod environment;
mod error;
mod execution;
mod folder;
mod header;
mod lambda;
mod lambdas;
mod pool;
mod sandbox;
mod settings;
mod trial;

pub use error::{Error, ErrorKind};
pub use folder::Folder;
pub use lambda::Lambda;
pub use lambdas::Lambdas;
pub use sandbox::Sandbox;
pub use settings::LambdasBuilder;
pub use trial::{Report, Trial};

/// No lock here is held across a change that a panic could leave half made.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn sha256(parts: &[&str]) -> String {
    hmac_sha256::Hash::hash(parts.join("\0").as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect()
}
