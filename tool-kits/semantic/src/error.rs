use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use toolwright::{ErrorKind, ToolError, nearest};

use crate::define::name_of;

const MOST_LISTED: usize = 60;

/// Why a layer cannot be used, or a query cannot be answered. A fault in a definition has its file, line and name.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: toolwright_common::Source,
    /// The part of the query that is at fault, such as `filters[0].field`.
    field: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            source: None,
            field: None,
        }
    }

    pub(crate) fn failed(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub(crate) fn of_query(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArguments, message)
    }

    pub(crate) fn of_field(field: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self {
            field: Some(field.to_string()),
            ..Self::of_query(message)
        }
    }

    pub(crate) fn of_database(cause: toolwright_sql::Error) -> Self {
        let error = match cause.kind() {
            toolwright_sql::ErrorKind::Connection | toolwright_sql::ErrorKind::File => {
                Self::failed(&cause)
            }
            toolwright_sql::ErrorKind::Timeout => Self::new(
                ErrorKind::Timeout,
                "the query took too long; filter it, or ask for fewer dimensions",
            ),
            _ => Self::failed(format!("the database refused the query: {cause}")),
        };
        error.with_source(cause)
    }

    /// `InvalidArguments` if it is the query that needs fixing, `Timeout`, or else `Failed`.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The error as a tool should give it.
    pub fn into_tool_error(self) -> ToolError {
        let cause = self
            .source
            .as_deref()
            .and_then(|source| source.downcast_ref::<toolwright_sql::Error>());
        match cause {
            // Its message may name a server, which is for the application alone.
            Some(cause) if cause.kind() == toolwright_sql::ErrorKind::Connection => {
                cause.clone().into_tool_error()
            }
            _ => match self.field {
                Some(field) => ToolError::invalid_arguments("The query cannot be answered.")
                    .with_fault(field, self.message),
                None => ToolError::new(self.kind, self.message),
            },
        }
    }
}

toolwright_common::impl_error!(Error);

/// The definitions that cannot be used. Each fails alone, with what is built on it.
#[derive(Debug, Default)]
pub(crate) struct Faults {
    /// Each once, in the order in which they were found.
    pub(crate) all: Vec<Error>,
    seen: HashSet<String>,
    pub(crate) models: BTreeMap<String, Error>,
    pub(crate) metrics: BTreeMap<String, Error>,
    pub(crate) saved_queries: BTreeMap<String, Error>,
}

impl Faults {
    pub(crate) fn add(&mut self, error: Error) {
        if self.seen.insert(error.message.clone()) {
            self.all.push(error);
        }
    }

    pub(crate) fn refuse_model(&mut self, name: &str, error: Error) {
        self.models.insert(name_of(name), error.clone());
        self.add(error);
    }

    pub(crate) fn refuse_metric(&mut self, name: &str, error: Error) {
        self.metrics.insert(name_of(name), error.clone());
        self.add(error);
    }

    pub(crate) fn refuse_saved_query(&mut self, name: &str, error: Error) {
        self.saved_queries.insert(name_of(name), error.clone());
        self.add(error);
    }
}

/// Where something is defined, in YAML or in Rust.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub(crate) file: Arc<str>,
    pub(crate) line: u64,
}

impl Place {
    #[track_caller]
    pub(crate) fn of_caller() -> Self {
        let location = Location::caller();
        Self {
            file: location.file().into(),
            line: location.line().into(),
        }
    }

    pub(crate) fn error(&self, name: &str, message: impl fmt::Display) -> Error {
        Error::failed(if name.is_empty() {
            format!("{self}: {message}")
        } else {
            format!("{self}: `{name}`: {message}")
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// "there is no metric `x`; use one of .."
pub(crate) fn unknown<'a>(
    what: &str,
    given: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    format!("there is no {what} `{given:.100}`{}", choices(given, known))
}

/// "; use one of ..", nearest first.
pub(crate) fn choices<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    // A dimension's own name says more than the entities before it.
    let ending = |name: &'a str| name.rsplit("__").next().unwrap_or(name);
    let near_endings = nearest(given, known.iter().copied().map(ending), MOST_LISTED);
    let mut near: Vec<_> = near_endings
        .iter()
        .flat_map(|near| known.iter().copied().filter(|name| ending(name) == *near))
        .collect();
    near.splice(
        if given.contains("__") {
            0..0
        } else {
            near.len()..near.len()
        },
        nearest(given, known.iter().copied(), MOST_LISTED),
    );
    let mut seen = HashSet::new();
    let names = near
        .iter()
        .chain(&known)
        .filter(|name| seen.insert(**name))
        .take(MOST_LISTED);
    let names = names
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ");
    match known.len() {
        0 => String::new(),
        1 => format!("; use {names}"),
        2..=MOST_LISTED => format!("; use one of {names}"),
        count => format!("; use one of {names}, or of {} more", count - MOST_LISTED),
    }
}
