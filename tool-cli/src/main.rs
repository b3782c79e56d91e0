//! The `toolwright` program: the commands, over the tools of a folder alone.

use std::process::ExitCode;

use toolwright::{BuildError, Registry};

#[tokio::main]
async fn main() -> Result<ExitCode, BuildError> {
    Ok(toolwright_cli::run(Registry::builder().build()?).await)
}
