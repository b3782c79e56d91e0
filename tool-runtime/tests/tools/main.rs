//! Defining tools, their schemas, decoding their arguments and reading their results.

mod arguments;
mod closures;
mod dialects;
mod dispatch;
mod limits;
mod macros;
mod properties;
mod registry;
mod results;
mod review;
mod schemas;
mod types;
