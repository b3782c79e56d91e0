//! A user's program, with the commands over tools of its own.

#[tokio::main]
async fn main() -> std::process::ExitCode {
    toolwright_cli::run(test_support::desk::registry()).await
}
