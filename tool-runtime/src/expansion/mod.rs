//! What generated code calls. Nothing here is covered by semver.

pub mod advice;
mod context;
mod error;
mod of;
mod returned;
mod toolset;
mod validation;

use std::sync::Arc;

pub use context::*;
pub use error::*;
pub use inventory;
pub use of::*;
pub use returned::*;
pub use toolset::*;
use toolwright_core::__private::{Declaration, Parameters};
pub use toolwright_core::__private::{
    Fit, FromDefault, Misfit, NotShown, Show, Validation, bound, length_keyword, mark_plain_option,
    parameter, pattern,
};
pub use validation::*;

use crate::handler::Function;
pub use crate::handler::Running;
use crate::{Outcome, Tool, ToolError};

/// `#[toolset]` glob-imports this, so that `#[tool]` resolves whether or not the user imported it.
pub mod attribute {
    pub use toolwright_macros::tool;
}

/// `#[data]` derives this to take `#[arg]` off rustc's hands, and gives its own error.
pub use toolwright_macros::ArgAttributes;

/// A tool that discovery finds.
pub struct Registration {
    module: &'static str,
    make: fn() -> Tool,
}

inventory::collect!(Registration);

impl Registration {
    pub const fn new(module: &'static str, make: fn() -> Tool) -> Self {
        Self { module, make }
    }

    pub(crate) fn crate_name(&self) -> &'static str {
        self.module.split("::").next().unwrap_or_default()
    }

    pub(crate) fn tool(&self) -> Tool {
        (self.make)()
    }
}

#[track_caller]
pub fn function<P, F, R>(name: &str, purpose: &str, parameters: P, body: F) -> Tool
where
    P: Parameters,
    F: Fn(P::Values, Running) -> R + Send + Sync + 'static,
    R: Future<Output = Result<Outcome, ToolError>> + Send + 'static,
{
    Tool::assemble(
        name.to_owned(),
        purpose.trim().to_owned(),
        &declare(&parameters),
        Arc::new(Function(parameters, body)),
    )
}

pub(crate) fn declare(parameters: &impl Parameters) -> Vec<Declaration> {
    let mut declarations = Vec::new();
    parameters.declare(&mut declarations);
    declarations
}

pub fn inline(tool: Tool) -> Tool {
    tool.edit(|tool| tool.is_inline = true)
}

pub fn uses_call(tool: Tool) -> Tool {
    tool.edit(|tool| tool.uses_call = true)
}
