//! What every kit's error has: a kind, a message that is complete by itself, and its source.

use std::error::Error;
use std::sync::Arc;

/// Any error.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// The source of an error that can be cloned.
pub type Source = Option<Arc<dyn Error + Send + Sync>>;

/// All that most kits' errors hold.
#[derive(Clone)]
pub struct Details<K> {
    /// The kit's own kind.
    pub kind: K,
    /// What `Display` gives.
    pub message: String,
    /// The error that caused it.
    pub source: Source,
}

impl<K> Details<K> {
    /// With no source.
    pub fn new(kind: K, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
            source: None,
        }
    }
}

/// An error and each cause that adds something, since drivers keep the telling part there.
pub fn with_causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if cause.contains(&text) {
            text = cause;
        } else if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// Makes an error of a struct with the fields `message` and `source`, or as `Error.0` of one that wraps [`Details`].
///
/// Its `Debug` is its message too, since that is what `unwrap` and a failing `main` print.
#[macro_export]
macro_rules! impl_error {
    ($error:ident $(. $inner:tt)?) => {
        impl $error {
            pub(crate) fn with_source(mut self, source: impl Into<$crate::BoxError>) -> Self {
                self$(.$inner)?.source = Some(source.into().into());
                self
            }
        }

        impl ::std::fmt::Display for $error {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(&self$(.$inner)?.message)
            }
        }

        impl ::std::fmt::Debug for $error {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(&self$(.$inner)?.message)
            }
        }

        impl ::std::error::Error for $error {
            fn source(&self) -> Option<&(dyn ::std::error::Error + 'static)> {
                self$(.$inner)?.source.as_deref().map(|source| source as _)
            }
        }
    };
}
