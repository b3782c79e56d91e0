//! A project as an MCP server.

use std::collections::HashSet;

use toolwright::Caller;
use toolwright_mcp::Server;

use crate::config::keys::ServedOAuth;
use crate::config::values::Time;
use crate::error::Result;
use crate::{Config, Project};

impl Project {
    /// An MCP server for HTTP that follows the project, with the settings of `[serve]`. Each of `[callers]` that has
    /// a `token` is let in by it.
    ///
    /// # Errors
    ///
    /// A setting of `[serve]` or `[callers]` is invalid, or a token's environment variable is not set.
    pub fn mcp_server(&self) -> Result<Server> {
        let config = self.config();
        let mut tokens = Vec::new();
        let mut seen = HashSet::new();
        for (id, entry) in &config.keys.callers {
            let Some(setting) = &entry.token else {
                continue;
            };
            let token = config.value(setting)?;
            if !seen.insert(token.trim().to_owned()) {
                return Err(config.error(
                    setting.span(),
                    "another caller has the same token; give each their own",
                ));
            }
            tokens.push((token, config.caller(id)?));
        }
        let mut server = self.following_server();
        for (token, caller) in tokens {
            server = server.with_token(token, caller);
        }
        if let Some(setting) = &config.keys.serve.metrics_token {
            let token = config.value(setting)?;
            if seen.contains(token.trim()) {
                let message = "a caller has the same token; give the scraper its own";
                return Err(config.error(setting.span(), message));
            }
            server = server.with_metrics_token(token);
        }
        for host in &config.keys.serve.allowed_hosts {
            server = server.with_allowed_host(host);
        }
        for origin in &config.keys.serve.allowed_origins {
            server = server.with_allowed_origin(origin);
        }
        for name in &config.keys.serve.visible_headers {
            if name.get_ref().trim().eq_ignore_ascii_case("authorization") {
                return Err(config.error(
                    name.span(),
                    "a client's token is never passed on; remove this header",
                ));
            }
            server = server.with_visible_header(name.get_ref());
        }
        match &config.keys.serve.oauth {
            Some(settings) => with_oauth(server, config, settings),
            None => Ok(server),
        }
    }

    /// An MCP server for standard input and output that follows the project, and acts for this caller. It reads no
    /// token, so their variables need not be set.
    pub fn mcp_stdio_server(&self, caller: Caller) -> Server {
        self.following_server().with_caller(caller)
    }

    fn following_server(&self) -> Server {
        let mut server = Server::new(self.registry());
        let config = self.config();
        let settings = &config.keys.serve;
        if let Some(instructions) = &settings.instructions {
            server = server.with_instructions(instructions);
        }
        if let Some(Time(grace)) = settings.grace {
            server = server.with_grace(grace);
        }
        if let Some(Time(wait)) = settings.task_after {
            server = server.with_task_after(wait);
        }
        for tool in &settings.task_only {
            server = server.with_task_only(tool.get_ref());
        }
        let follower = server.clone();
        self.on_change(move |registry| follower.replace_registry(registry));
        server
    }
}

#[cfg(feature = "aws-lc")]
fn with_oauth(server: Server, config: &Config, settings: &ServedOAuth) -> Result<Server> {
    let mut users = toolwright_mcp::ResourceServer::new(
        config.value(&settings.issuer)?,
        config.value(&settings.resource)?,
    )
    .map_err(|cause| config.error(settings.issuer.span(), cause))?
    .with_scopes(&settings.scopes)
    .with_write_scopes(&settings.write_scopes);
    if let Some(audience) = &settings.audience {
        users = users.with_audience(audience);
    }
    if let Some(claim) = &settings.id_claim {
        users = users.with_id_claim(claim);
    }
    if let Some(claim) = &settings.tenant_claim {
        users = users.with_tenant_claim(claim);
    }
    if let Some(claim) = &settings.roles_claim {
        users = users.with_roles_claim(claim);
    }
    Ok(server.with_oauth(users))
}

#[cfg(not(feature = "aws-lc"))]
fn with_oauth(_: Server, config: &Config, settings: &ServedOAuth) -> Result<Server> {
    Err(config.error(
        settings.issuer.span(),
        format!("this needs {}", crate::config::built_with("aws-lc")),
    ))
}
