use toolwright::tool;

/// Look up.
#[tool(timeout = "soon")]
fn look_up(#[arg(pattern = "[a-z")] _code: String) {}

fn main() {}
