//! A project as an MCP server.

use std::collections::HashSet;

use toolwright::Caller;
use toolwright_mcp::Server;

use crate::Project;
use crate::error::Result;

impl Project {
    /// An MCP server for HTTP that follows the project, with the settings of `[serve]`. Each of `[callers]` that has
    /// a `token` is let in by it.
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
        for host in &config.keys.serve.allowed_hosts {
            server = server.with_allowed_host(host);
        }
        for origin in &config.keys.serve.allowed_origins {
            server = server.with_allowed_origin(origin);
        }
        Ok(server)
    }

    /// An MCP server for standard input and output that follows the project, and acts for this caller. It reads no
    /// token, so their variables need not be set.
    pub fn mcp_stdio_server(&self, caller: Caller) -> Server {
        self.following_server().with_caller(caller)
    }

    fn following_server(&self) -> Server {
        let mut server = Server::new(self.registry());
        if let Some(instructions) = &self.config().keys.serve.instructions {
            server = server.with_instructions(instructions);
        }
        let follower = server.clone();
        self.on_change(move |registry| follower.replace_registry(registry));
        server
    }
}
