use std::sync::OnceLock;

use super::{BuildError, Registry};
use crate::{Arguments, Outcome, ToolError};

static GLOBAL: OnceLock<Result<Registry, BuildError>> = OnceLock::new();

impl Registry {
    /// The registry that was [installed](Self::install), or else the discovered one.
    ///
    /// # Errors
    ///
    /// None was installed, and [`discover`](Self::discover) fails.
    pub fn global() -> Result<&'static Self, BuildError> {
        GLOBAL
            .get_or_init(Self::discover)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Makes this the global registry.
    ///
    /// # Errors
    ///
    /// A global registry has already been installed or used.
    pub fn install(self) -> Result<(), BuildError> {
        let problem =
            "the global registry is set already; install one once, before the first `run_tool`";
        GLOBAL
            .set(Ok(self))
            .map_err(|_| BuildError::new(vec![problem.to_owned()]))
    }
}

/// Calls a tool of the [global](Registry::global) registry, and gives the text that the model reads.
pub fn run_tool<'a>(
    tool: &'a str,
    arguments: impl Into<Arguments<'a>>,
) -> impl Future<Output = String> + Send + 'a {
    let arguments = arguments.into();
    async move {
        match Registry::global() {
            Ok(registry) => registry.call(tool, arguments).await.into_text(),
            Err(error) => Outcome::from(ToolError::failed(error.to_string())).into_text(),
        }
    }
}
