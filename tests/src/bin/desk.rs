//! A user's program, with the commands over tools of its own.

#[tokio::main]
async fn main() -> std::process::ExitCode {
    toolwright_cli::run(std::env::var_os("LEDGER").map_or_else(
        test_support::desk::registry,
        test_support::desk::with_ledger,
    ))
    .await
}
