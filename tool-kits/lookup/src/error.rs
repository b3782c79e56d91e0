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

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// This is what `unwrap` and a failing `main` print, so it is as readable as `Display`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
