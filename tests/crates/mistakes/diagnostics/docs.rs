use toolwright::tool;

/// Greet someone.
///
/// # Arguments
///
/// * `_nmae` - Who to greet.
#[tool]
fn greet(_name: String) {}

fn main() {}
