use std::fmt::Display;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::Tool;

use crate::BoxFuture;

/// Makes tools of one kind of file.
pub trait Language: Send + Sync + 'static {
    /// How its files end, such as `py`.
    fn ending(&self) -> &str;

    /// What this code gives, as the tool of this name. It is asked while the person types, and may never be saved.
    fn load<'a>(&'a self, name: &'a str, code: &'a str) -> BoxFuture<'a, Draft>;

    /// The same for code that is to be saved in this folder, whose other files it may use. It is what the console calls.
    fn load_in<'a>(
        &'a self,
        _folder: &'a Path,
        name: &'a str,
        code: &'a str,
    ) -> BoxFuture<'a, Draft> {
        self.load(name, code)
    }
}

/// A tool that a [`Language`] made of some code, or why it made none.
#[derive(Clone, Debug)]
#[must_use]
pub struct Draft {
    pub(crate) tool: Result<Tool, Mistake>,
    pub(crate) warnings: Vec<String>,
    /// A disabled tool can be tested and saved, and does not go live.
    pub(crate) is_enabled: bool,
}

/// Why some code cannot be a tool.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Mistake {
    pub(crate) message: String,
    /// From 1.
    pub(crate) line: Option<usize>,
}

impl Mistake {
    pub(crate) fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            line: None,
        }
    }
}

impl Draft {
    /// The code gives this tool.
    pub fn new(tool: Tool) -> Self {
        Self {
            tool: Ok(tool),
            warnings: Vec::new(),
            is_enabled: true,
        }
    }

    /// The code gives no tool. The line is counted from 1.
    pub fn refused(message: impl Display, line: Option<usize>) -> Self {
        Self {
            tool: Err(Mistake {
                line,
                ..Mistake::new(message)
            }),
            warnings: Vec::new(),
            is_enabled: true,
        }
    }

    /// Adds something that the author should know.
    pub fn with_warning(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into());
        self
    }

    /// Changes the tool, if there is one, as to give it a policy. An error refuses it.
    pub fn and_then(self, change: impl FnOnce(Tool) -> Result<Tool, String>) -> Self {
        Self {
            tool: self
                .tool
                .and_then(|tool| change(tool).map_err(Mistake::new)),
            ..self
        }
    }

    pub(crate) fn live_tool(&self) -> Result<Option<Tool>, Mistake> {
        self.tool
            .clone()
            .map(|tool| self.is_enabled.then_some(tool))
    }
}

#[cfg(all(feature = "lambda", target_os = "linux"))]
impl Language for toolwright_lambda::Lambdas {
    fn ending(&self) -> &str {
        "py"
    }

    fn load<'a>(&'a self, name: &'a str, code: &'a str) -> BoxFuture<'a, Draft> {
        Box::pin(draft_of(self, toolwright_lambda::Lambda::new(name, code)))
    }

    fn load_in<'a>(
        &'a self,
        folder: &'a Path,
        name: &'a str,
        code: &'a str,
    ) -> BoxFuture<'a, Draft> {
        Box::pin(draft_of(
            self,
            toolwright_lambda::Lambda::new(name, code)
                .and_then(|lambda| lambda.with_helpers_in(folder)),
        ))
    }
}

#[cfg(all(feature = "lambda", target_os = "linux"))]
async fn draft_of(
    lambdas: &toolwright_lambda::Lambdas,
    lambda: Result<toolwright_lambda::Lambda, toolwright_lambda::Error>,
) -> Draft {
    let load = async move {
        let lambda = lambda?;
        let mut draft = Draft {
            is_enabled: lambda.is_enabled(),
            ..Draft::new(lambdas.tool(&lambda).await?)
        };
        for tool in lambdas.ungranted(&lambda) {
            draft = draft.with_warning(format!(
                "It asks for `{tool}`, which the application has not granted to `{}`.",
                lambda.name()
            ));
        }
        Ok(draft)
    };
    load.await
        .unwrap_or_else(|error: toolwright_lambda::Error| Draft::refused(&error, error.line()))
}

#[cfg(feature = "lava")]
impl Language for toolwright_lava::Lava {
    fn ending(&self) -> &str {
        "lava"
    }

    fn load<'a>(&'a self, name: &'a str, code: &'a str) -> BoxFuture<'a, Draft> {
        Box::pin(async move {
            self.tool(name, code)
                .await
                .map_or_else(|error| Draft::refused(&error, error.line()), Draft::new)
        })
    }
}
