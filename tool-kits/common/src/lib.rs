//! Plumbing that Toolwright's kits share. Nothing here is covered by semver, or appears in a kit's API.

pub mod credentials;
mod error;
#[cfg(feature = "file")]
pub mod file;
mod http_body;
#[cfg(feature = "http-client")]
pub mod http_client;
#[cfg(feature = "http-guard")]
pub mod http_guard;
pub mod location;
#[cfg(feature = "names")]
pub mod names;
#[cfg(feature = "retry")]
pub mod retry;
mod terminal_text;
#[cfg(feature = "text")]
pub mod text;
#[cfg(feature = "tool-files")]
pub mod tool_files;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::{BoxError, Details, Source, with_causes};
pub use terminal_text::harmless;

/// What a build without aws-lc says when the application has chosen nothing in its place.
pub const NO_CRYPTO_PROVIDER: &str = "this build has no TLS provider; install one first, as with \
    `rustls::crypto::ring::default_provider().install_default()`";

/// Passes over poison: no kit holds a lock across a change that a panic could leave half made.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// This many bytes from the system's random source, in [`hex`]. Every key, token and id of a kit comes from here.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    hex(&random)
}
