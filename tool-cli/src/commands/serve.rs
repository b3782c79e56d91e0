use crate::CONFIG_FILE;
use crate::arguments::program;
use crate::failure::{Failure, Result};
use crate::opened::Opened;
use crate::screen;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) async fn run(opened: &Opened, address: Option<String>) -> Result {
    let serving = async {
        match address {
            Some(address) => over_http(opened, &super::with_host(&address)).await,
            None => {
                let server = opened
                    .project
                    .mcp_stdio_server(opened.session.caller().clone());
                server
                    .with_name(program(), VERSION)
                    .serve_stdio()
                    .await
                    .map_err(Failure::trouble)
            }
        }
    };
    super::serve_until_stopped(opened, serving).await
}

async fn over_http(Opened { project, session }: &Opened, address: &str) -> Result<()> {
    let server = project
        .mcp_server()?
        .with_name(program(), VERSION)
        .with_caller(session.caller().clone());
    let listener = server
        .bind(address)
        .await
        .map_err(|cause| Failure::usage(format!("{address}: {cause}")))?;
    screen::remark(format!("Serving MCP at {}", listener.url()));
    let is_public = address.starts_with("0.0.0.0") || address.starts_with("[::]");
    if is_public && project.config().allowed_hosts().is_empty() {
        screen::remark(format!(
            "Other machines are refused until `allowed_hosts`, under [serve] in {CONFIG_FILE}, has this one's name."
        ));
    }
    listener.serve().await.map_err(Failure::trouble)
}
