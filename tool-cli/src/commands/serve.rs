use toolwright::Cancellation;
use toolwright_mcp::Server;

use crate::CONFIG_FILE;
use crate::arguments::program;
use crate::failure::{Failure, Result};
use crate::opened::Opened;
use crate::{screen, signals};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// SIGTERM lets the running calls finish. Ctrl-C cancels them.
pub(super) async fn run(opened: &Opened, address: Option<String>) -> Result {
    let caller = opened.session.caller().clone();
    let server = match address {
        Some(_) => opened.project.mcp_server()?.with_caller(caller),
        None => opened.project.mcp_stdio_server(caller),
    };
    let server = server.with_name(program(), VERSION);
    let interrupted = Cancellation::new();
    let terminated = Cancellation::new();
    signals::listen(interrupted.clone(), terminated.clone());
    let serving = async {
        match address {
            Some(address) => over_http(opened, server.clone(), &super::with_host(&address)).await,
            None => server.clone().serve_stdio().await.map_err(Failure::trouble),
        }
    };
    let draining = async {
        terminated.cancelled().await;
        server.shutdown().await;
        std::future::pending().await
    };
    tokio::select! {
        served = serving => served?,
        () = draining => {}
        () = interrupted.cancelled() => {}
    }
    if interrupted.is_cancelled() {
        tokio::time::sleep(super::PARTING_TIME).await;
    }
    // The runtime would wait for a read of standard input, or for a tool's thread.
    opened.exit(0).await
}

async fn over_http(Opened { project, .. }: &Opened, server: Server, address: &str) -> Result<()> {
    let listener = server
        .bind(address)
        .await
        .map_err(|cause| Failure::usage(format!("{address}: {cause}")))?;
    screen::remark(format!("Serving MCP at {}", listener.url()));
    let is_public = address.starts_with("0.0.0.0") || address.starts_with("[::]");
    if is_public && project.config().allowed_hosts().is_empty() && !project.config().has_oauth() {
        screen::remark(format!(
            "Other machines are refused until `allowed_hosts`, under [serve] in {CONFIG_FILE}, has this one's name."
        ));
    }
    listener.serve().await.map_err(Failure::trouble)
}
