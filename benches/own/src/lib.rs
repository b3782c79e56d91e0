//! What the benchmarks share: a [`Case`] to measure, ways to measure it, and a [`Table`] for the figures.

mod case;
pub mod instructions;
pub mod table;
pub mod timing;

pub use case::{Case, runtime};
pub use table::Table;
