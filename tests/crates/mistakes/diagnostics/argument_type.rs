use toolwright::tool;

struct Socket;

/// Send a greeting.
#[tool]
fn greet(_name: String, _socket: Socket) {}

fn main() {}
