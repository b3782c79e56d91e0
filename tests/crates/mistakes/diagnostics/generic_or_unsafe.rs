use toolwright::tool;

/// Echo.
#[tool]
fn echo<T>(_value: T) {}

/// Show.
#[tool]
fn show(_value: impl ToString) {}

/// Peek.
#[tool]
unsafe fn peek() {}

fn main() {}
