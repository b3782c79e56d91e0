use std::collections::HashSet;

use toolwright_mcp::Server;

use crate::arguments::program;
use crate::config::FILE;
use crate::failure::{Failure, Result};
use crate::project::Project;
use crate::screen;

pub(super) async fn run(project: &Project, address: Option<String>) -> Result {
    let session = &project.session;
    let settings = &project.config.serve;
    let server =
        Server::new(session.registry().clone()).with_name(program(), env!("CARGO_PKG_VERSION"));
    let server = settings.instructions.iter().fold(
        server.with_caller(session.caller().clone()),
        Server::with_instructions,
    );
    let follower = server.clone();
    let serving = async {
        match address {
            Some(address) => over_http(project, server, address).await,
            None => server.serve_stdio().await.map_err(Failure::trouble),
        }
    };
    super::serve_until_stopped(project, serving, |registry| {
        follower.replace_registry(registry)
    })
    .await
}

async fn over_http(
    Project { config, .. }: &Project,
    mut server: Server,
    address: String,
) -> Result<()> {
    let mut tokens = HashSet::new();
    for (id, setting) in config
        .callers
        .iter()
        .filter_map(|(id, entry)| Some((id, entry.token.as_ref()?)))
    {
        let token = config.value(setting)?;
        if !tokens.insert(token.trim().to_owned()) {
            return Err(config.error(
                setting.span(),
                "another caller has the same token; give each their own",
            ));
        }
        server = server.with_token(token, config.caller(id)?);
    }
    server = config
        .serve
        .allowed_hosts
        .iter()
        .fold(server, Server::with_allowed_host);
    server = config
        .serve
        .allowed_origins
        .iter()
        .fold(server, Server::with_allowed_origin);
    let address = super::with_host(&address);
    let listener = server
        .bind(&address)
        .await
        .map_err(|cause| Failure::usage(format!("{address}: {cause}")))?;
    screen::remark(format!("Serving MCP at {}", listener.url()));
    if config.serve.allowed_hosts.is_empty()
        && (address.starts_with("0.0.0.0") || address.starts_with("[::]"))
    {
        screen::remark(format!(
            "Other machines are refused until `allowed_hosts`, under [serve] in {FILE}, has this one's name."
        ));
    }
    listener.serve().await.map_err(Failure::trouble)
}
