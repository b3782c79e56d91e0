//! A page in the browser to see, try, write and watch a registry's tools. Its assets are inside the program.
//!
//! ```no_run
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let console = toolwright_console::Console::new(toolwright::Registry::discover()?);
//! let listener = console.bind("127.0.0.1:7676").await?;
//! println!("Open {}", listener.url());
//! listener.serve().await?;
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! |---|---|
//! | mount it in a router of your own | [`Console::http_service`] |
//! | add chat and history | [`Console::with_agent`], [`Console::with_store`] |
//! | let it write tools | [`Editing`], with the features `lambda` and `lava` |

mod access;
mod api;
mod assets;
mod console;
mod editing;
mod error;
mod service;

use toolwright::BoxFuture;
use toolwright_common::lock;

pub use console::Console;
pub use editing::{Draft, Editing, Language};
pub use error::{Error, ErrorKind};
pub use service::{HttpBody, HttpListener, HttpService};

/// 192 bits that nobody can guess.
fn random_id() -> String {
    toolwright_common::random_hex(24)
}
