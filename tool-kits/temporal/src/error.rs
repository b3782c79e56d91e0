use std::fmt;

/// Why the settings cannot be used, or a worker cannot go on. A call's own trouble comes back in its outcome.
#[derive(Clone)]
pub struct Error(pub(crate) String);

impl Error {
    /// With every cause, since the outermost often says only "transport error".
    pub(crate) fn of(what: impl fmt::Display, cause: &dyn std::error::Error) -> Self {
        Self(format!("{what}: {}", toolwright_common::with_causes(cause)))
    }
}

toolwright_common::error_with_message!(Error.0);
