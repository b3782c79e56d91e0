//! Definitions, as YAML gives them and as Rust builds them.

mod metric;
mod model;

pub use metric::{Aggregation, Input, Measure, Metric, PeriodValue, Window};
pub(crate) use metric::{Formula, Snapshot};
pub use model::{Dimension, Entity, Model};
pub(crate) use model::{Element, EntityKind, Role, Validity};

/// Names are the same in any letter case.
pub(crate) fn name_of(text: impl AsRef<str>) -> String {
    text.as_ref().trim().to_lowercase()
}
