use serde::Serialize;
use toolwright_sql::Value;

use crate::request::Request;

/// The rows for a query. It serialises as `{"columns":[..],"rows":[[..]]}`, with `"cut":true` if it is cut.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Answer {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
    #[serde(rename = "cut", skip_serializing_if = "std::ops::Not::not")]
    is_cut: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip)]
    pub(crate) metric_count: usize,
    #[serde(flatten)]
    pub(crate) sql: Option<Sql>,
}

/// What a query compiles to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sql {
    #[serde(rename = "sql")]
    pub(crate) text: String,
    pub(crate) parameters: Vec<Value>,
}

impl Answer {
    /// A back end fetches one row more than the limit, to tell whether there are more.
    pub(crate) fn new(
        request: Request,
        mut rows: Vec<Vec<Value>>,
        notes: Vec<String>,
        sql: Option<Sql>,
    ) -> Self {
        let is_cut = rows.len() > request.limit;
        rows.truncate(request.limit);
        Self {
            metric_count: request.metrics.len(),
            columns: request.columns,
            rows,
            is_cut,
            notes,
            sql,
        }
    }

    /// Keeps as many rows as fit in about this much JSON, so that a long result is never cut in the middle of a row.
    pub(crate) fn fit(&mut self, most_bytes: usize) {
        let mut bytes = 0;
        let fitting = self.rows.iter().take_while(|row| {
            bytes += serde_json::to_vec(row).map_or(0, |json| json.len() + 1);
            bytes <= most_bytes
        });
        let count = fitting.count();
        self.is_cut |= count < self.rows.len();
        self.rows.truncate(count);
    }

    /// The dimensions as the query names them, and then the metrics.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The rows, each with a value for each column. A period is the date or the hour at which it starts.
    pub fn rows(&self) -> &[Vec<Value>] {
        &self.rows
    }

    /// What a reader must know, such as that a filter's value does not occur.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether there are more rows than these.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }
}

impl Sql {
    /// The statement.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The values of `$1`, `$2` and so on.
    pub fn parameters(&self) -> &[Value] {
        &self.parameters
    }
}
