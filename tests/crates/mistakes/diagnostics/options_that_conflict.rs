use toolwright::tool;

/// Charge a card.
#[tool(retries = 2, cache = "5m", inline, timeout = "1s")]
fn charge() {}

/// Hide and describe.
#[tool(inline, hide_result, output_schema)]
async fn hide() {}

fn main() {}
