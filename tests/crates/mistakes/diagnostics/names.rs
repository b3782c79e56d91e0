use toolwright::tool;

/// Read a file.
#[tool(name = "fs.read")]
fn read(#[arg(rename = "file name")] _name: String, größe: u8, (_x, _y): (u8, u8)) -> u8 {
    größe
}

/// Name two alike.
#[tool]
fn pair(id: u8, #[arg(rename = "id")] other: u8) -> u8 {
    id + other
}

fn main() {}
