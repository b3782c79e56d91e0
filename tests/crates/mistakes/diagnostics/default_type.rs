use toolwright::tool;

/// Page.
#[tool]
fn page(#[arg(default = "ten")] _size: u32, #[arg(default = 1)] _label: String, #[arg(default = vec![1])] _on: bool) {}

fn main() {}
