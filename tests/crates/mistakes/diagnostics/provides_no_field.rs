use toolwright::tool;

#[derive(serde::Serialize)]
struct Report {
    summary: String,
}

/// Summarise.
#[tool(provides(summary, count))]
fn summarise() -> Report {
    Report { summary: String::new() }
}

fn main() {}
