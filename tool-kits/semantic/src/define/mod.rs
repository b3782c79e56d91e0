//! Definitions, as YAML gives them and as Rust builds them.

mod metric;
mod model;
mod saved_query;

pub use metric::{Aggregation, Input, Measure, Metric, PeriodValue, Window};
pub(crate) use metric::{Conversion, Formula, Snapshot};
pub(crate) use model::{CustomGrain, Element, EntityKind, Role, Validity};
pub use model::{Dimension, Entity, Model};

pub(crate) use saved_query::SavedQuery;

/// Names are the same in any letter case.
pub(crate) fn name_of(text: impl AsRef<str>) -> String {
    text.as_ref().trim().to_lowercase()
}
