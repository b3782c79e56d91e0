use std::io::IsTerminal;
use std::process::ExitCode;

use toolwright_project::Config;

use crate::failure::{Failure, Result};
use crate::screen;

pub(super) async fn run(name: &str, no_open: bool) -> Result {
    let remote = Config::in_folder(".")?.remote(name)?;
    let show = |page: &str| {
        screen::remark(format!("Sign in at {page}"));
        if !no_open && std::io::stderr().is_terminal() {
            // The link has been printed for where there is no browser.
            let _ = open::that_detached(page);
        }
    };
    remote.login(show).await.map_err(Failure::trouble)?;
    let mount = remote.mount("").await.map_err(Failure::trouble)?;
    mount.close().await;
    screen::remark(format!("Signed in to {name}."));
    Ok(ExitCode::SUCCESS)
}
