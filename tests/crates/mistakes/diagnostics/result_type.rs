use toolwright::tool;

struct Socket;

/// Open a socket.
#[tool]
async fn open() -> Result<Socket, String> {
    Ok(Socket)
}

fn main() {}
