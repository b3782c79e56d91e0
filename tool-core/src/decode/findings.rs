use std::fmt;

use serde::{Deserialize, Serialize};

use super::path::Path;
use crate::{Limits, ToolError};

/// A list of a million quoted numbers must not become a million records.
const MOST_REPAIRS_LISTED: usize = 1000;

/// One thing that is wrong with a call's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub(crate) path: String,
    pub(crate) message: String,
}

impl Fault {
    /// A fault at this path, such as `items[0].count`. An empty path means the whole value.
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            message: message.into(),
        }
    }

    /// Where it is, such as `filters[0].value`. It is empty for the arguments as a whole.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What was expected there, and what came.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            "" => write!(f, "the arguments: {}", self.message),
            path => write!(f, "`{path}`: {}", self.message),
        }
    }
}

/// One lossless change that made a call fit. It holds no argument's value, so it is safe to log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    path: String,
    kind: RepairKind,
}

impl Repair {
    /// Where it was made, such as `filters[0].value`. It is empty for the call as a whole.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What was fixed.
    pub fn kind(&self) -> RepairKind {
        self.kind
    }

    #[doc(hidden)]
    pub fn of_tool_name() -> Self {
        Self {
            path: String::new(),
            kind: RepairKind::ToolName,
        }
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            "" => write!(f, "{}", self.kind),
            path => write!(f, "`{path}`: {}", self.kind),
        }
    }
}

/// The mistakes that are repaired, because each has just one reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RepairKind {
    /// `functions.add` or ` add` for `add`.
    ToolName,
    /// A Markdown code fence around the arguments.
    CodeFence,
    /// `{"a": 1,}`
    TrailingComma,
    /// `{a: 1}`
    UnquotedKey,
    /// Single quotes, `True`, `False`, `None` or a tuple.
    PythonLiteral,
    /// A line break or tab inside a string, not escaped.
    RawControlCharacter,
    /// `"\d+"`: backslashes that start no escape, in a string with no other escape.
    StrayBackslash,
    /// `{"arguments": {..}}`
    Wrapper,
    /// `"5"`, `"true"` or `"[1]"` where a string does not fit.
    Quoted,
    /// `1.10` where only a string fits. It keeps its spelling.
    NumberAsText,
    /// `"a"` for `["a"]`.
    SingleItem,
    /// `"null"` for an optional member that cannot be that text.
    NullAsText,
    /// `userId` for `user_id`.
    KeyStyle,
    /// `"CELSIUS"` for `"celsius"`.
    ChoiceStyle,
    /// A key twice, with the same value.
    RepeatedKey,
    /// This many more repairs were made than the thousand that are listed.
    Unlisted(usize),
    /// A `#[serde(alias)]` of a key or a choice.
    Alias,
}

impl fmt::Display for RepairKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ToolName => "a prefix or space around the tool's name",
            Self::CodeFence => "a code fence",
            Self::TrailingComma => "a trailing comma",
            Self::UnquotedKey => "a key without quotes",
            Self::PythonLiteral => "Python syntax",
            Self::RawControlCharacter => "an unescaped line break or tab in a string",
            Self::StrayBackslash => "an unescaped backslash in a string",
            Self::Wrapper => "a wrapper around the arguments",
            Self::Quoted => "a value inside a string",
            Self::NumberAsText => "a number for a string",
            Self::SingleItem => "one item for a list",
            Self::NullAsText => "null inside a string",
            Self::KeyStyle => "a key in another style",
            Self::ChoiceStyle => "a choice in another style",
            Self::RepeatedKey => "a repeated key",
            Self::Alias => "an alias for a name",
            Self::Unlisted(count) => return write!(f, "{count} more"),
        })
    }
}

/// Counts every fault and repair, and puts into words only those that will be listed.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) faults: Vec<Fault>,
    pub(super) fault_count: usize,
    most_faults: usize,
    repairs: Vec<Repair>,
    pub(super) repair_count: usize,
}

impl Findings {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            most_faults: limits.faults(),
            ..Self::default()
        }
    }

    /// Findings that put just the first fault into words.
    pub(super) fn for_one_fault() -> Self {
        Self {
            most_faults: 1,
            ..Self::default()
        }
    }

    pub(super) fn lists_faults(&self) -> bool {
        self.faults.len() < self.most_faults
    }

    pub(super) fn fault(&mut self, path: &Path<'_>, message: impl FnOnce() -> String) {
        self.fault_count += 1;
        if self.lists_faults() {
            self.faults.push(Fault {
                path: path.to_string(),
                message: message(),
            });
        }
    }

    pub(super) fn repair(&mut self, path: &Path<'_>, kind: RepairKind) {
        self.repair_count += 1;
        if self.repairs.len() < MOST_REPAIRS_LISTED {
            self.repairs.push(Repair {
                path: path.to_string(),
                kind,
            });
        }
    }

    /// Takes over the repairs of a trial that succeeded.
    pub(super) fn adopt(&mut self, trial: Self) {
        self.repair_count += trial.repair_count;
        self.repairs.extend(
            trial
                .repairs
                .into_iter()
                .take(MOST_REPAIRS_LISTED - self.repairs.len()),
        );
    }

    pub(super) fn conclude(mut self, tool: &str) -> Result<Vec<Repair>, ToolError> {
        if self.fault_count == 0 {
            if let unlisted @ 1.. = self.repair_count - self.repairs.len() {
                self.repairs.push(Repair {
                    path: String::new(),
                    kind: RepairKind::Unlisted(unlisted),
                });
            }
            return Ok(self.repairs);
        }
        let mut message = format!("`{tool}` was not run. Fix the following and call it again.");
        message.extend(self.faults.iter().map(|fault| format!("\n- {fault}")));
        if let unlisted @ 1.. = self.fault_count - self.faults.len() {
            message.push_str(&format!("\n- and {unlisted} more"));
        }
        Err(ToolError::invalid_arguments(message).with_faults(self.faults))
    }
}

/// An error about the arguments as a whole.
pub(super) fn refuse(tool: &str, message: String) -> ToolError {
    let error = ToolError::invalid_arguments(format!("`{tool}` was not run: {message}."));
    error.with_faults(vec![Fault {
        path: String::new(),
        message,
    }])
}
