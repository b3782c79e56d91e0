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
    let causes =
        std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string);
    causes.fold(error.to_string(), |told, cause| {
        match (told.contains(&cause), cause.contains(&told)) {
            (true, _) => told,
            (_, true) => cause,
            _ => format!("{told}: {cause}"),
        }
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

/// Defines `HttpBody`, which keeps axum's body out of a kit's API. A type of this crate could not stand there either.
#[macro_export]
macro_rules! define_http_body {
    () => {
        /// The body of an [`HttpService`]'s response.
        #[derive(Debug)]
        pub struct HttpBody(::axum::body::Body);

        impl ::http_body::Body for HttpBody {
            type Data = ::axum::body::Bytes;
            type Error = Box<dyn ::std::error::Error + Send + Sync>;

            fn poll_frame(
                mut self: ::std::pin::Pin<&mut Self>,
                cx: &mut ::std::task::Context<'_>,
            ) -> ::std::task::Poll<
                Option<Result<::http_body::Frame<::axum::body::Bytes>, Self::Error>>,
            > {
                ::std::pin::Pin::new(&mut self.0)
                    .poll_frame(cx)
                    .map_err(Into::into)
            }

            fn is_end_stream(&self) -> bool {
                self.0.is_end_stream()
            }

            fn size_hint(&self) -> ::http_body::SizeHint {
                self.0.size_hint()
            }
        }
    };
}
