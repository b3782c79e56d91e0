//! A user's program whose tools are tasks.

#[tokio::main]
async fn main() -> std::process::ExitCode {
    let folder = std::env::current_dir().unwrap();
    toolwright_cli::run(toolwright_tests::depot::builder(&folder).build().unwrap()).await
}
