use toolwright::Tool;

/// Have no `run`.
#[derive(Tool)]
struct Idle {}

/// Have no names.
#[derive(Tool)]
struct Pair(u8, u8);

fn main() {}
