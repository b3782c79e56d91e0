use std::fmt;

/// Why an index, a document or an embedder could not be used.
#[derive(Clone)]
pub struct Error(String);

impl Error {
    /// An error of an [`Embedder`](crate::Embedder) of your own. A model may read it.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn of_index(cause: impl fmt::Display) -> Self {
        Self(format!("the index cannot be used: {cause}"))
    }
}

toolwright_common::error_with_message!(Error.0);
