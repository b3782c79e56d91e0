use toolwright::tool;

/// Borrow in ways that cannot be decoded.
#[tool]
fn borrow(_words: &[&str], _buffer: &mut String, _label: &'static str) {}

fn main() {}
