use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::{Error, ErrorKind, Value};

const MOST_RESULT_BYTES: usize = 64 << 20;

/// One statement of SQL with its parameters and limits. Any string converts into one.
///
/// ```
/// use toolwright_sql::Statement;
///
/// let statement = Statement::new("SELECT name FROM teas WHERE price < $1").bind(5).with_row_limit(20);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Statement {
    pub(crate) sql: String,
    pub(crate) parameters: Vec<Value>,
    pub(crate) row_limit: usize,
    pub(crate) byte_limit: usize,
    pub(crate) timeout: Duration,
}

impl Statement {
    /// The parameters are `$1`, `$2` and so on, in any engine.
    pub fn new(sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            parameters: Vec::new(),
            row_limit: 10_000,
            byte_limit: MOST_RESULT_BYTES,
            timeout: Duration::from_secs(30),
        }
    }

    /// Gives the next parameter its value, which never becomes part of the SQL.
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.parameters.push(value.into());
        self
    }

    /// Keeps this many rows at most. The default is 10,000. Rows past 64 MiB are not kept either.
    pub fn with_row_limit(self, row_limit: usize) -> Self {
        Self { row_limit, ..self }
    }

    /// Stops it in the database after this long. The default is 30 seconds.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(crate) fn check_parameters(&self, wanted: usize) -> Result<(), Error> {
        let message = || {
            format!(
                "the statement has {wanted} parameters, and {} values are bound",
                self.parameters.len()
            )
        };
        if wanted == self.parameters.len() {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::Statement, message()))
        }
    }
}

impl<T: Into<String>> From<T> for Statement {
    fn from(sql: T) -> Self {
        Self::new(sql)
    }
}

/// A parameter may be a secret.
impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Statement")
            .field("sql", &self.sql)
            .finish_non_exhaustive()
    }
}

/// What a statement gave. It serialises as `{"columns":[..],"rows":[[..]]}`, with `"cut":true` if it is cut.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Rows {
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<Vec<Value>>,
    #[serde(rename = "cut", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_cut: bool,
    #[serde(skip)]
    pub(crate) changed: u64,
    #[serde(skip)]
    bytes: usize,
}

impl Rows {
    /// Keeps the row if there is room, and otherwise marks the result as cut.
    pub(crate) fn offer(
        &mut self,
        statement: &Statement,
        row: impl FnOnce() -> Result<Vec<Value>, Error>,
    ) -> Result<(), Error> {
        self.is_cut = self.rows.len() >= statement.row_limit || self.bytes > statement.byte_limit;
        if !self.is_cut {
            let row = row()?;
            self.bytes += row.iter().map(Value::weight).sum::<usize>();
            self.rows.push(row);
        }
        Ok(())
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The rows, each with a value for each column.
    pub fn rows(&self) -> &[Vec<Value>] {
        &self.rows
    }

    /// The rows, without a copy.
    pub fn into_rows(self) -> Vec<Vec<Value>> {
        self.rows
    }

    /// Whether there were more rows than the limit lets in.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// How many rows the statement inserted, updated or deleted.
    pub fn changed(&self) -> u64 {
        self.changed
    }
}
