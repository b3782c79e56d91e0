use std::io::{self, IsTerminal};
use std::{env, fs};

use tokio::net::lookup_host;
use toolwright::Caller;
use toolwright_console::{Console, HttpListener};

use crate::arguments;
use crate::failure::{Failure, Result};
use crate::opened::Opened;
use crate::screen;

const USUAL_ADDRESS: &str = "127.0.0.1:7676";
const ANY_PORT: &str = "127.0.0.1:0";

pub(super) async fn run(opened: &Opened, options: arguments::Console, as_json: bool) -> Result {
    let address = options.http.as_deref().map(super::with_host);
    let console = assemble(
        opened,
        options.model.as_deref(),
        address.as_deref().unwrap_or(USUAL_ADDRESS),
    )
    .await?;
    let listener = match (
        console
            .clone()
            .bind(address.as_deref().unwrap_or(USUAL_ADDRESS))
            .await,
        &address,
    ) {
        (Err(_), None) => console
            .clone()
            .bind(ANY_PORT)
            .await
            .map_err(Failure::trouble)?,
        (bound, _) => bound
            .map_err(|cause| Failure::usage(format!("{}: {cause}", address.unwrap_or_default())))?,
    };
    if as_json {
        screen::print(
            serde_json::json!({"url": listener.url(), "token": console.token()}).to_string(),
        )?;
    } else {
        screen::print(format!("The console is at {}", listener.url()))?;
    }
    if !options.no_open && !as_json && io::stdout().is_terminal() {
        // The link is on the screen, so nothing is lost if this fails.
        let _ = open_browser(opened, &listener);
    }
    let serving = async { listener.serve().await.map_err(Failure::trouble) };
    super::serve_until_stopped(opened, serving).await
}

async fn assemble(opened: &Opened, model: Option<&str>, address: &str) -> Result<Console> {
    let caller = opened.session.caller();
    let mut console = opened.project.console().with_caller(caller.clone());
    if caller.id() == Caller::local().id() {
        console = console.with_all_callers();
    }
    match super::agent::agent(opened, model) {
        Ok(agent) => console = console.with_agent(agent),
        Err(failure) if model.is_some() => return Err(failure),
        Err(failure) => {
            screen::remark(format!("Chat is off: {failure}"));
            console = console.without_agent(failure.to_string());
        }
    }
    if lookup_host(address)
        .await
        .into_iter()
        .flatten()
        .all(|address| address.ip().is_loopback())
    {
        return Ok(match opened.project.editing() {
            Some(editing) => console.with_editing(editing),
            None => console,
        });
    }
    screen::remark(
        "Other machines can reach this address, so editing is off. There is no TLS, so the token travels in the clear.",
    );
    Ok(console)
}

/// Every user of the machine can read a command line, so the browser gets the token from a private file.
fn open_browser(opened: &Opened, listener: &HttpListener) -> io::Result<()> {
    // Without a desktop, a text browser would take the terminal over.
    if cfg!(target_os = "linux")
        && ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .all(|name| env::var_os(name).is_none())
    {
        return Ok(());
    }
    let page = std::path::absolute(
        opened
            .project
            .config()
            .private_folder()?
            .join("console.html"),
    )?;
    fs::write(
        &page,
        format!(
            r#"<!doctype html><meta http-equiv="refresh" content="0; url={}">"#,
            listener.url()
        ),
    )?;
    open::that_detached(page)
}
