use toolwright::tool;

#[derive(serde::Serialize)]
struct Fault;

/// Fail without words.
#[tool]
fn fail() -> Result<u8, Fault> {
    Err(Fault)
}

fn main() {}
