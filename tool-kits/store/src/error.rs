/// Why the store could not do something. It never holds a password.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub(crate) fn of(error: impl std::error::Error) -> Self {
        Self(toolwright_common::with_causes(&error))
    }
}

toolwright_common::error_with_message!(Error.0);
