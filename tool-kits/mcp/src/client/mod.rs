//! Another server's tools, as tools of a registry.

mod connection;
mod names;
mod outcome;
mod transport;

use std::fmt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolwright::{Registry, Tool};

use crate::Error;
use connection::Client;
use transport::Address;

/// An MCP server whose tools can be [mounted](Self::mount).
///
/// ```no_run
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let wiki = toolwright_mcp::Remote::http("http://127.0.0.1:8000/mcp").mount("wiki_").await?;
/// let tools = toolwright::Registry::builder().discover().tools(wiki).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Remote {
    address: Address,
    headers: Vec<(String, String)>,
    timeout: Duration,
}

impl Remote {
    /// A server that this command starts, and that speaks on its standard input and output.
    ///
    /// It gets the variables that are set on the command. Of this process's own it gets only `PATH`,
    /// `HOME` and the like, so no secret reaches it unasked.
    pub fn stdio(command: Command) -> Self {
        Self::at(Address::Command(Arc::new(command)))
    }

    /// A server of streamable HTTP, such as `https://tools.example.com/mcp`.
    pub fn http(url: impl Into<String>) -> Self {
        Self::at(Address::Url(url.into()))
    }

    fn at(address: Address) -> Self {
        Self {
            address,
            headers: Vec::new(),
            timeout: Duration::from_secs(60),
        }
    }

    /// Sends this bearer token with each HTTP request.
    pub fn with_token(self, token: impl AsRef<str>) -> Self {
        self.with_header("authorization", format!("Bearer {}", token.as_ref().trim()))
    }

    /// Sends this header with each HTTP request. Errors do not show its value.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets how long the server has to start, and again to list its tools. The default is 60 seconds.
    /// A call's timeout is its tool's [policy](toolwright::Policy::timeout).
    pub fn with_start_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Connects, and gives the server's tools with `prefix` before each name.
    ///
    /// A name that providers would refuse is respelt: `files.read` becomes `files_read`. The tools share one
    /// connection, which is made again after the server has died or hung, and closed when the last is dropped.
    pub async fn mount(self, prefix: &str) -> Result<Mount, Error> {
        let client = Arc::new(Client::new(self));
        let listed = client.list().await?;
        let local_names = names::portable(prefix, listed.iter().map(|tool| &*tool.name));
        let mut mount = Mount {
            tools: Vec::new(),
            problems: Vec::new(),
            client: client.clone(),
        };
        for (remote, name) in listed.into_iter().zip(local_names) {
            let tool = mounted_tool(&client, remote, name);
            match Registry::builder().tool(tool.clone()).build() {
                Ok(_) => mount.tools.push(tool),
                Err(problem) => mount.problems.push(problem.to_string()),
            }
        }
        Ok(mount)
    }
}

fn mounted_tool(client: &Arc<Client>, remote: rmcp::model::Tool, name: String) -> Tool {
    let client = client.clone();
    let remote_name = remote.name;
    let hints = remote.annotations.unwrap_or_default();
    let title = remote.title.or(hints.title);
    let purpose = remote.description.filter(|text| !text.trim().is_empty());
    let purpose = purpose.map_or_else(
        || title.clone().unwrap_or_else(|| format!("Execute {name}")),
        Into::into,
    );
    let source = format!(
        "the MCP server {}, as {remote_name}",
        client.remote.address.label()
    );
    let mut tool = Tool::from_fn(name, purpose, move |arguments: Value, call| {
        let client = client.clone();
        let name = remote_name.clone();
        async move { outcome::of(client.call(name, arguments, call).await?, &client.remote) }
    })
    .with_input_schema(Value::Object(Arc::unwrap_or_clone(remote.input_schema)))
    .with_source(source)
    .with_tag("mcp");
    if let Some(title) = title {
        tool = tool.with_title(title);
    }
    if let Some(is_destructive) = hints.destructive_hint {
        tool = tool.with_destructive(is_destructive);
    }
    if let Some(is_open) = hints.open_world_hint {
        tool = tool.with_open_world(is_open);
    }
    match (hints.read_only_hint, hints.idempotent_hint) {
        (Some(true), _) => tool.read_only(),
        (_, Some(true)) => tool.idempotent(),
        _ => tool,
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote")
            .field(&self.address.label())
            .finish()
    }
}

/// The tools of a [`Remote`], for [`RegistryBuilder::tools`](toolwright::RegistryBuilder::tools).
#[derive(Clone)]
#[must_use]
pub struct Mount {
    client: Arc<Client>,
    tools: Vec<Tool>,
    problems: Vec<String>,
}

impl Mount {
    /// Why each tool that is left out cannot be used, such as for a schema that is not an object's.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// Ends the connection and the server's process now, as before `std::process::exit`. A later call connects again.
    pub async fn close(&self) {
        self.client.close().await;
    }
}

impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mount")
            .field("tools", &self.tools)
            .field("problems", &self.problems)
            .finish_non_exhaustive()
    }
}

impl IntoIterator for Mount {
    type Item = Tool;
    type IntoIter = std::vec::IntoIter<Tool>;

    fn into_iter(self) -> Self::IntoIter {
        self.tools.into_iter()
    }
}
