//! Any REST API as tools, from its OpenAPI 3.0, 3.1 or Swagger 2.0 description.
//!
//! ```no_run
//! use toolwright_openapi::{Credential, OpenApi};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let github = OpenApi::from_file("api.github.com.json")?
//!     .with_credential(Credential::token(std::env::var("GITHUB_TOKEN")?))
//!     .include(["issues/*", "tag:search"])
//!     .operations("github_")?;
//! let tools = github.attach(toolwright::Registry::builder()).build()?;
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! |---|---|
//! | read a description, and choose its operations | [`OpenApi`] |
//! | prove who calls | [`Credential`] |
//! | call your own router without a socket | [`OpenApi::with_service`] |

mod access;
mod api;
mod choice;
mod credentials;
mod description;
mod error;
mod operations;
mod raw;
mod reply;
mod request;
mod send;
mod transport;

pub use api::OpenApi;
pub use credentials::Credential;
pub use error::{Error, ErrorKind};
pub use operations::Operations;
pub use transport::RequestBody;
