use toolwright::tool;

struct Socket;

/// Make a mistake of syntax and one of type.
#[tool(timout = "5s")]
fn both(_socket: Socket) {}

fn main() {}
