//! The Model Context Protocol, in both directions.
//!
//! ```no_run
//! /// Add two numbers.
//! #[toolwright::tool(read_only)]
//! async fn add(a: f64, b: f64) -> f64 {
//!     a + b
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     Ok(toolwright_mcp::Server::new(toolwright::Registry::discover()?).serve_stdio().await?)
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | serve a registry over stdio or HTTP | [`Server`] |
//! | serve it inside your own axum app | [`Server::http_service`] |
//! | let users sign in to it | [`ResourceServer`] |
//! | answer for it in your own rmcp handler | [`list_tools`], [`call_tool`] |
//! | put another server's tools into a registry | [`Remote`] |
//! | sign in to that server | [`OAuth`] |
//!
//! The default features are `http`, for serving over HTTP, `oauth`, for checking its tokens, and `client`.

// Sessions, replicas and the statuses of errors are HTTP's.
#![cfg_attr(not(feature = "http"), allow(dead_code))]

#[cfg(feature = "client-no-provider")]
mod client;
mod embed;
mod error;
mod json;
mod lines;
mod present;
mod server;

use toolwright_common::lock;

#[cfg(feature = "client-no-provider")]
pub use client::{Mount, OAuth, Remote};
pub use embed::{call_tool, list_tools};
pub use error::{Error, ErrorKind};
#[cfg(feature = "oauth")]
pub use server::ResourceServer;
pub use server::Server;
#[cfg(feature = "http")]
pub use server::{HttpBody, HttpListener, HttpService};
