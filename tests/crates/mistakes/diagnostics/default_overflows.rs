use toolwright::tool;

/// Page.
#[tool]
fn page(#[arg(default = 300)] _size: u8, #[arg(max = 300)] _number: u8) {}

fn main() {}
