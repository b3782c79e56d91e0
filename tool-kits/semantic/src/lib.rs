//! A model asks for `revenue` by `channel`, and the database does the work.
//!
//! A [`Layer`] holds the definitions, from dbt's YAML or from Rust. [`Metrics`] runs them, and gives a registry the
//! tools `list_metrics`, `query_metrics` and `metric_lookup`.
//!
//! ```
//! use toolwright_semantic::{Aggregation, Dimension, Entity, Grain, Layer, Measure, Metric, Metrics, Model, Query};
//! use toolwright_sql::{Database, TableFile};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let database = Database::temporary()?;
//! database.load(TableFile::from_bytes("sales.csv", "id,sold_on,channel,amount\n1,2024-05-17,web,12")).await?;
//! let sales = Model::new("sales")
//!     .with_entity(Entity::primary("sale").with_expr("id"))
//!     .with_dimension(Dimension::time("sold_on", Grain::Day))
//!     .with_dimension(Dimension::categorical("channel"));
//! let revenue = Metric::simple("revenue", Measure::new("sales", Aggregation::Sum, "amount"));
//! let metrics = Metrics::new(Layer::builder().model(sales).metric(revenue).build()?, database);
//! let answer = metrics.query(&Query::new(["revenue"]).by("channel")).await?;
//! assert_eq!(answer.rows(), [["web".into(), 12.into()]]);
//! # Ok(()) }
//! ```

mod answer;
mod catalogue;
mod define;
mod error;
mod expression;
#[cfg(feature = "hosted-no-provider")]
mod hosted;
mod layer;
mod local;
mod metrics;
mod query;
mod request;
mod time;
mod tools;
mod yaml;

pub use answer::{Answer, Sql};
pub use define::{
    Aggregation, Dimension, Entity, Input, Measure, Metric, Model, PeriodValue, Window,
};
pub use error::Error;
#[cfg(feature = "hosted-no-provider")]
pub use hosted::DbtService;
pub use layer::{Layer, LayerBuilder};
pub use metrics::Metrics;
pub use query::{Operator, Query};
pub use time::Grain;
