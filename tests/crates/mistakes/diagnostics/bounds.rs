use toolwright::tool;

/// Page.
#[tool]
fn page(
    #[arg(min = 10, max = 1)] _size: u32,
    #[arg(default = 0, min = 1)] _number: u32,
    #[arg(min_len = 3, max_len = 2)] _tags: Vec<u8>,
    #[arg(default = "abc", max_len = 2)] _label: String,
    #[arg(default = "abc", pattern = "^[0-9]+$")] _code: String,
) {
}

fn main() {}
