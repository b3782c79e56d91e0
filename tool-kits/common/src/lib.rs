//! Plumbing that Toolwright's kits share. Nothing here is covered by semver, or appears in a kit's API.

#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(feature = "reqwest")]
pub mod reply;
#[cfg(feature = "text")]
pub mod text;

use std::error::Error;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Passes over poison: no kit holds a lock across a change that a panic could leave half made.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An error and each cause that adds something, since drivers keep the telling part there.
pub fn with_causes(error: &dyn Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string);
    causes.fold(error.to_string(), |told, cause| match (told.contains(&cause), cause.contains(&told)) {
        (true, _) => told,
        (_, true) => cause,
        _ => format!("{told}: {cause}"),
    })
}

/// Makes a type an error whose `Display` is the given field. So is its `Debug`, which `unwrap` and a failing `main` print.
#[macro_export]
macro_rules! error_with_message {
    ($error:ident . $message:tt) => {
        impl ::std::fmt::Display for $error {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(&self.$message)
            }
        }

        impl ::std::fmt::Debug for $error {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(&self.$message)
            }
        }

        impl ::std::error::Error for $error {}
    };
}
