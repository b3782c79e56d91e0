use std::fmt;

/// Why the settings cannot be used, or a worker cannot go on. A call's own trouble comes back in its outcome.
#[derive(Clone)]
pub struct Error(pub(crate) String);

impl Error {
    /// With every cause, since the outermost often says only "transport error".
    pub(crate) fn of(what: impl fmt::Display, cause: &dyn std::error::Error) -> Self {
        let causes = std::iter::successors(Some(cause), |cause| cause.source()).map(ToString::to_string);
        let told = causes
            .fold(String::new(), |told, cause| if told.contains(&cause) { told } else { format!("{told}: {cause}") });
        Self(format!("{what}{told}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// This is what a failing `main` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
