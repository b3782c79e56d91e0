use toolwright::{Call, tool};

struct Table;

/// Count rows.
#[tool(requires(_tabel))]
fn count(_table: &Table) {}

/// Copy a table.
#[tool(requires(_table))]
fn copy(_table: Table, #[call] _call: &str) {}

/// Take a trait object.
#[tool(requires(_source))]
fn read(_source: &dyn std::io::Read, #[call] #[arg(default = 1)] _call: &Call) {}

fn main() {}
