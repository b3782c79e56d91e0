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

mod builder;
mod discovery;
mod environment;
mod error;
mod execution;
mod folder;
mod grants;
mod header;
mod lambda;
mod lambdas;
mod pool;
mod result_check;
mod run;
mod run_python;
mod sandbox;
mod settings;
mod signatures;
mod trial;

use toolwright_common::{hex, lock};

pub use builder::LambdasBuilder;
pub use error::{Error, ErrorKind};
pub use folder::Folder;
pub use lambda::Lambda;
pub use lambdas::Lambdas;
pub use settings::Sandbox;
pub use trial::{Report, Trial};

fn sha256(parts: &[&str]) -> String {
    hex(&hmac_sha256::Hash::hash(parts.join("\0").as_bytes()))
}
