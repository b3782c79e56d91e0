//! Generated code assumes nothing: not the dependency's name, serde, the prelude or lenient lints.

#![no_implicit_prelude]
#![deny(
    warnings,
    unused_qualifications,
    unused_results,
    clippy::pedantic,
    clippy::nursery
)]

// The derive of schemars needs this much of the prelude.
use ::core::convert::Into;

/// A place.
#[::wright::data(crate = ::wright)]
pub struct Point {
    /// From the left.
    pub x: i32,
}

/// Move a point.
#[::wright::tool(crate = ::wright, provides(fields(x)), output_schema, read_only, cache = "1m")]
#[must_use]
pub const fn shift(point: &Point, #[arg(default = 1, min = 0)] by: i32) -> Point {
    Point { x: point.x + by }
}

/// Tell a name's length.
#[derive(::wright::Tool)]
#[tool(crate = ::wright)]
pub struct Measure {
    #[arg(min_len = 1, pattern = "^[a-z]")]
    name: ::std::string::String,
}

impl Measure {
    const fn run(&self) -> usize {
        self.name.len()
    }
}

/// Holds a number.
pub struct Counter(pub u8);

#[::wright::toolset(crate = ::wright)]
impl Counter {
    /// Add to the number.
    #[tool(requires(x))]
    fn plus(&self, x: &[i32], #[call] call: &::wright::Call) -> usize {
        x.len() + call.id().len() + self.0 as usize
    }
}
