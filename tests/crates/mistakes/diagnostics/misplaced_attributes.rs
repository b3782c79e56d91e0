use toolwright::{Tool, tool};

/// Find.
#[tool]
fn find(#[serde(rename = "q")] _query: String) {}

#[toolwright::data]
struct Page {
    #[arg(max = 100)]
    limit: u32,
}

/// This one is right.
#[derive(Tool)]
#[toolwright::data]
struct Repeat {
    #[arg(max = 10)]
    times: u32,
}

impl Repeat {
    fn run(self) -> u32 {
        self.times
    }
}

impl Page {
    /// Be outside a toolset.
    #[tool]
    fn first() -> u32 {
        1
    }
}

/// Contradict.
#[tool(read_only, destructive, rename_all = "camel")]
fn contradict() {}

fn main() {}
