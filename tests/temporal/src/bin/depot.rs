//! A user's program whose tools are tasks.

#[tokio::main]
async fn main() -> std::process::ExitCode {
    let folder = std::env::current_dir().unwrap();
    toolwright_cli::run(test_support::depot::builder(&folder).build().unwrap()).await
}
