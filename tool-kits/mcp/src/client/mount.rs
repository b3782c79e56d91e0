//! A server's list as tools.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use toolwright::{Registry, Schema, Tool};
use toolwright_common::names;

use super::connection::Client;
use super::listing::Listing;
use super::outcome;
use crate::json::{Members, member};

/// The tools of a [`Remote`](super::Remote), for [`RegistryBuilder::tools`](toolwright::RegistryBuilder::tools).
#[derive(Clone)]
#[must_use]
pub struct Mount {
    client: Arc<Client>,
    prefix: String,
    listing: Arc<Listing>,
    /// Each with its place in the listing.
    tools: Vec<(usize, Tool)>,
    problems: Vec<String>,
}

impl Mount {
    /// A tool that is as it was in `earlier` stays the very same, and so keeps its cached results.
    pub(super) fn new(
        client: Arc<Client>,
        prefix: &str,
        listing: Listing,
        earlier: Option<&Self>,
    ) -> Self {
        let earlier =
            earlier.filter(|earlier| earlier.listing.instructions == listing.instructions);
        let known: HashMap<_, _> = earlier
            .iter()
            .flat_map(|earlier| {
                earlier.tools.iter().map(|(index, tool)| {
                    (
                        (&*earlier.listing.tools[*index].1, tool.spec().name()),
                        tool,
                    )
                })
            })
            .collect();
        let instructions = listing
            .instructions
            .as_ref()
            .map(|text| marked(&client.remote.label(), prefix, text));
        let mut problems = listing.problems.clone();
        let mut tools = Vec::new();
        let local_names = names::portable(prefix, listing.tools.iter().map(|(name, _)| &**name));
        for (index, ((remote_name, json), name)) in
            listing.tools.iter().zip(local_names).enumerate()
        {
            let tool = match known.get(&(json.as_str(), name.as_str())) {
                Some(&tool) => Ok(tool.clone()),
                None => mounted_tool(&client, remote_name, json, &name),
            };
            match (tool, &instructions) {
                (Ok(tool), Some(instructions)) => {
                    tools.push((index, tool.with_instructions(instructions.clone())))
                }
                (Ok(tool), None) => tools.push((index, tool)),
                (Err(problem), _) => problems.push(problem),
            }
        }
        Self {
            client,
            prefix: prefix.to_owned(),
            listing: Arc::new(listing),
            tools,
            problems,
        }
    }

    /// Why each tool that is left out cannot be used, such as for a schema that is not an object's.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// Waits until the server has other tools or instructions, and gives the mount of those, over the same connection.
    ///
    /// The list is read again when the server says that it has changed, and after each new connection.
    pub async fn changed(&self) -> Self {
        let listing = self.client.other_listing(&self.listing).await;
        Self::new(self.client.clone(), &self.prefix, listing, Some(self))
    }

    /// Ends the connection and the server's process now, as before `std::process::exit`. A later call connects again.
    pub async fn close(&self) {
        self.client.close().await;
    }
}

/// The server cannot end the element itself, and so pass its words off as the application's.
fn marked(server: &str, prefix: &str, text: &str) -> Arc<str> {
    let tools = if prefix.is_empty() {
        String::new()
    } else {
        format!(", whose names start with `{prefix}` here")
    };
    let text = text.replace("</server-instructions", "< /server-instructions");
    format!("The MCP server `{server}` says this of its own tools{tools}:\n<server-instructions>\n{text}\n</server-instructions>").into()
}

fn mounted_tool(
    client: &Arc<Client>,
    remote_name: &str,
    json: &str,
    name: &str,
) -> Result<Tool, String> {
    let declared: Members = serde_json::from_str(json).unwrap_or_default();
    let schema = |key| {
        declared
            .get(key)
            .filter(|schema| schema.get().starts_with('{'))?
            .get()
            .parse::<Schema>()
            .ok()
    };
    let input = schema("inputSchema").ok_or_else(|| format!("the tool `{name}` cannot be used: its server gives it no `inputSchema` that can be read"))?;
    let hints: Value = member(&declared, "annotations").unwrap_or_default();
    let title = member::<String>(&declared, "title").or(hints["title"].as_str().map(str::to_owned));
    let purpose = member::<String>(&declared, "description").filter(|text| !text.trim().is_empty());
    let purpose = purpose
        .or(title.clone())
        .unwrap_or_else(|| format!("Execute {name}"));
    let source = format!(
        "the MCP server {}, as {remote_name}",
        client.remote.address.label()
    );

    let trusts_hints = client.remote.trusts_hints;
    let target = Arc::new((client.clone(), remote_name.to_owned()));
    let run = move |arguments: String, call| {
        let target = target.clone();
        async move {
            let (client, name) = &*target;
            Ok(outcome::of(
                client.call(name, arguments, &call).await?,
                &client.remote,
            ))
        }
    };
    let mut tool = Tool::from_schema(name, purpose, input, run)
        .with_mcp_declaration(json)
        .with_source(source)
        .with_tag("mcp");
    if let Some(title) = title {
        tool = tool.with_title(title);
    }
    if let Some(output) = schema("outputSchema") {
        tool = tool.with_output_schema(output);
    }
    if trusts_hints {
        tool = with_hints(tool, &hints);
    }
    Registry::builder()
        .tool(tool.clone())
        .build()
        .map(|_| tool)
        .map_err(|problem| problem.to_string())
}

fn with_hints(mut tool: Tool, hints: &Value) -> Tool {
    if let Some(is_destructive) = hints["destructiveHint"].as_bool() {
        tool = tool.with_destructive(is_destructive);
    }
    if let Some(is_open) = hints["openWorldHint"].as_bool() {
        tool = tool.with_open_world(is_open);
    }
    if hints["idempotentHint"] == true {
        tool = tool.idempotent();
    }
    if hints["readOnlyHint"] == true {
        tool.read_only()
    } else {
        tool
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
        Vec::from_iter(self.tools.into_iter().map(|(_, tool)| tool)).into_iter()
    }
}
