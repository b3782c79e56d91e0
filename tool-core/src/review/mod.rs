//! Finds what is wrong with tools before a model or a caller does.

mod check;
mod compare;
mod diff;

use std::fmt;

use serde::Serialize;

use crate::Dialect;

pub use check::check;
pub use diff::diff;

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Nothing needs fixing.
    Note,
    /// It works, but less well than it could.
    Warning,
    /// A provider would refuse the request, or an existing caller would break.
    Error,
}

/// One thing that [`check`], [`diff`] or a [`Dialect`] noticed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    severity: Severity,
    tool: Option<String>,
    pub(crate) dialect: Option<Dialect>,
    message: String,
}

impl Finding {
    pub(crate) fn new(severity: Severity, tool: Option<&str>, message: String) -> Self {
        Self {
            severity,
            tool: tool.map(str::to_owned),
            dialect: None,
            message,
        }
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The tool, unless it is about all of them together.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// The dialect, unless it holds in all.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    /// What was noticed, and where in the tool.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.severity {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        })?;
        self.dialect
            .iter()
            .try_for_each(|dialect| write!(f, " ({dialect})"))?;
        self.tool
            .iter()
            .try_for_each(|tool| write!(f, ": `{tool}`"))?;
        write!(f, ": {}", self.message)
    }
}

/// What [`check`] or [`diff`] found. It displays as a line for each finding, the gravest first.
#[derive(Clone, Debug)]
#[must_use]
pub struct Report {
    findings: Vec<Finding>,
    tokens: Vec<(Dialect, usize)>,
}

impl Report {
    fn new(mut findings: Vec<Finding>, tokens: Vec<(Dialect, usize)>) -> Self {
        let mut seen = foldhash::HashSet::default();
        findings.retain(|finding| seen.insert(finding.clone()));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        Self { findings, tokens }
    }

    /// The findings, the gravest first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether there is no error.
    pub fn is_ok(&self) -> bool {
        self.findings
            .iter()
            .all(|finding| finding.severity < Severity::Error)
    }

    /// Whether there is neither an error nor a warning.
    pub fn is_clean(&self) -> bool {
        self.findings
            .iter()
            .all(|finding| finding.severity < Severity::Warning)
    }

    /// [About how many tokens](crate::Declarations::estimated_tokens) the tools cost in a dialect that was checked.
    pub fn estimated_tokens(&self, dialect: Dialect) -> Option<usize> {
        self.tokens
            .iter()
            .find(|(checked, _)| *checked == dialect)
            .map(|(_, tokens)| *tokens)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings
            .iter()
            .try_for_each(|finding| writeln!(f, "{finding}"))?;
        self.tokens.iter().try_for_each(|(dialect, tokens)| {
            writeln!(f, "{dialect}: about {tokens} tokens a request")
        })
    }
}
