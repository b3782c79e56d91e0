use toolwright::tool;

/// Wait a while.
#[tool(timout = "5s", read_only = true, title = "a", title = "b", retries = "2", task = "")]
fn wait() {}

/// Paint.
#[tool(colour = "red")]
fn paint(#[arg(defualt = 1)] _coats: u8) {}

fn main() { wait(); let _ = wait_tool(); }
