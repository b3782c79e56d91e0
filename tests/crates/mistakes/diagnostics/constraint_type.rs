use toolwright::tool;

/// Constrain.
#[tool]
fn constrain(
    #[arg(min = 1, max = 5)] _text: String,
    #[arg(min_len = 1, max_len = 5)] _number: u32,
    #[arg(pattern = "a")] _flag: bool,
    #[arg(max = 0.5)] _count: u8,
) {
}

fn main() {}
