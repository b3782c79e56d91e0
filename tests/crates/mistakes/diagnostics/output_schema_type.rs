use toolwright::tool;

#[derive(serde::Serialize)]
struct Report;

/// Report.
#[tool(output_schema)]
fn report() -> Report {
    Report
}

fn main() {}
