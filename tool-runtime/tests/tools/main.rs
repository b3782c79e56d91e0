//! Defining tools, their schemas, decoding their arguments and reading their results.

mod arguments;
mod closures;
mod dialects;
mod dispatch;
mod errors;
mod kinds;
mod limits;
mod macros;
mod nulls;
mod properties;
mod registry;
mod results;
mod review;
mod schemas;
mod shapes;
mod supplied;
mod types;
mod validation;
