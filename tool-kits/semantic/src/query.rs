//! A question, as `query_metrics` takes it.

use serde_json::Value;
use toolwright::data;

use crate::Grain;

/// Which metrics to give, and for which groups of rows. It reads and writes the JSON that `query_metrics` takes.
///
/// ```
/// use toolwright_semantic::{Operator, Query};
///
/// let query = Query::new(["revenue"])
///     .by("metric_time__month")
///     .filter("channel", Operator::Equal, "web")
///     .or("channel", Operator::Equal, "phone");
/// ```
#[data]
#[derive(Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
#[must_use]
pub struct Query {
    /// The names of metrics. With none, it lists the values of `dimensions`.
    pub(crate) metrics: Option<Vec<String>>,
    /// What to group by, such as `metric_time` or `metric_time__extract_dow`. With none, there is one row of totals.
    pub(crate) dimensions: Option<Vec<String>>,
    /// Conditions, all of which must hold.
    pub(crate) filters: Option<Vec<Filter>>,
    /// The grain of the time dimensions in `dimensions`.
    pub(crate) time_grain: Option<TimeGrain>,
    /// One of the metrics or dimensions that are asked for.
    pub(crate) order_by: Option<String>,
    /// Whether `order_by` puts the greatest first. The default is true.
    pub(crate) descending: Option<bool>,
    /// How many rows to give. The default is 1,000.
    #[schemars(range(min = 1, max = 10_000))]
    pub(crate) limit: Option<u32>,
    /// A saved query to run, in place of `metrics` and `dimensions`.
    pub(crate) saved_query: Option<String>,
}

#[data]
#[derive(Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct Filter {
    /// A dimension, one of `metrics`, or a metric for each of an entity, such as `customer__orders`.
    pub(crate) field: String,
    /// How to compare it.
    pub(crate) op: Operator,
    /// A list for `in` and `not_in`, and none for the tests for null. A time is such as `2024-05-17`, `2024-05` or `2024`.
    #[schemars(with = "Option<Operand>")]
    pub(crate) value: Option<Value>,
    /// Filters with the same number here are alternatives: one of them must hold.
    pub(crate) or_group: Option<u8>,
}

#[data]
#[serde(untagged)]
enum Operand {
    Text(String),
    Number(f64),
    Flag(bool),
    List(Vec<Item>),
}

#[data]
#[serde(untagged)]
enum Item {
    Text(String),
    Number(f64),
    Flag(bool),
}

/// How a filter compares. As in SQL, a row whose value is null passes only `IsNull`. `Contains` ignores letter case.
#[data]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
#[non_exhaustive]
#[allow(
    missing_docs,
    reason = "the names say it all, and the schema stays one short list"
)]
pub enum Operator {
    #[serde(rename = "=")]
    Equal,
    #[serde(rename = "!=")]
    NotEqual,
    #[serde(rename = "<")]
    Less,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = ">")]
    Greater,
    #[serde(rename = ">=")]
    AtLeast,
    In,
    NotIn,
    IsNull,
    IsNotNull,
    Contains,
}

#[data]
#[derive(Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TimeGrain {
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl Query {
    /// The totals of these metrics.
    pub fn new(metrics: impl IntoIterator<Item: Into<String>>) -> Self {
        let metrics = Some(metrics.into_iter().map(Into::into).collect());
        Self {
            metrics,
            dimensions: None,
            filters: None,
            time_grain: None,
            order_by: None,
            descending: None,
            limit: None,
            saved_query: None,
        }
    }

    /// The values that a dimension has.
    pub fn values_of(dimension: impl Into<String>) -> Self {
        Self::new([""; 0]).by(dimension)
    }

    /// One of the project's saved queries. Filters, an order and a limit can be added.
    pub fn saved(name: impl Into<String>) -> Self {
        Self {
            metrics: None,
            saved_query: Some(name.into()),
            ..Self::new([""; 0])
        }
    }

    /// Groups by a dimension too. A time takes its grain as an ending, as in `metric_time__month`.
    pub fn by(mut self, dimension: impl Into<String>) -> Self {
        self.dimensions
            .get_or_insert_default()
            .push(dimension.into());
        self
    }

    /// Adds a condition. The tests for null take `()`.
    pub fn filter(
        mut self,
        field: impl Into<String>,
        op: Operator,
        value: impl Into<Value>,
    ) -> Self {
        self.filters.get_or_insert_default().push(Filter {
            field: field.into(),
            op,
            value: Some(value.into()).filter(|value| !value.is_null()),
            or_group: None,
        });
        self
    }

    /// Adds an alternative to the last condition: a row passes if either holds.
    pub fn or(self, field: impl Into<String>, op: Operator, value: impl Into<Value>) -> Self {
        let mut query = self.filter(field, op, value);
        let filters = query.filters.get_or_insert_default();
        let unused = (0..=u8::MAX)
            .find(|group| filters.iter().all(|filter| filter.or_group != Some(*group)));
        if let [.., last, added] = &mut filters[..] {
            last.or_group = last.or_group.or(unused);
            added.or_group = last.or_group;
        }
        query
    }

    /// Orders the rows by one of their columns, least first.
    pub fn ascending(self, column: impl Into<String>) -> Self {
        Self {
            order_by: Some(column.into()),
            descending: Some(false),
            ..self
        }
    }

    /// Orders the rows by one of their columns, greatest first.
    pub fn descending(self, column: impl Into<String>) -> Self {
        Self {
            order_by: Some(column.into()),
            descending: Some(true),
            ..self
        }
    }

    /// Gives this many rows at most. The default is 1,000, and the most is 10,000.
    pub fn limit(self, limit: u32) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }
}

impl TimeGrain {
    pub(crate) fn grain(self) -> Grain {
        Grain::ALL[self as usize]
    }
}
