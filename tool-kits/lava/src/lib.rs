//! Tools written in Lava, the Liquid dialect of Rock RMS. An argument never becomes SQL or template.
//!
//! ```
//! use toolwright::Registry;
//! use toolwright_lava::Lava;
//!
//! const GREET: &str = r#"+++
//! description = "Greet someone."
//! parameters = [{ name = "name", type = "string", required = true }]
//! +++
//! Hello, {{ name | Upcase }}!"#;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let tools = Registry::builder().tool(Lava::new().tool("greet", GREET).await?).build()?;
//! let outcome = tools.call("greet", r#"{"name": "you"}"#).await;
//! assert_eq!(outcome.text(), r#"{"status":"success","content":"Hello, YOU!"}"#);
//! # Ok(()) }
//! ```

mod commands;
mod error;
mod filters;
mod header;
mod keys;
mod lava;
mod reply;
mod run;
mod syntax;
mod template;
mod value;

pub use error::{Error, ErrorKind};
pub use lava::Lava;
pub use template::{Fields, Template};
