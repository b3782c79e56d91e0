use toolwright::tool;

/// Be half typed.
#[tool]
fn search(#[arg(default = 1)] limit: u32) -> u32 {
    limit.
}

fn main() {}
