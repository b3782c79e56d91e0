//! Reads a server's list of tools.

use std::collections::HashSet;

use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, ServerResult};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::value::RawValue;

use super::verbatim;
use crate::json::{Members, member};

const MOST_PAGES: usize = 1_000;
const MOST_TOOLS: usize = 10_000;
const MOST_LIST_BYTES: usize = 64 << 20;
const MOST_INSTRUCTION_BYTES: usize = 32 << 10;

#[derive(Default, PartialEq)]
pub(super) struct Listing {
    pub(super) instructions: Option<String>,
    /// Each tool's name, and its declaration as the server wrote it.
    pub(super) tools: Vec<(String, String)>,
    pub(super) problems: Vec<String>,
}

pub(super) enum ListFailure {
    Request(ServiceError),
    TooLong(String),
}

pub(super) async fn read(peer: &Peer<RoleClient>) -> Result<Listing, ListFailure> {
    let mut listing = Listing {
        instructions: instructions(peer),
        ..Listing::default()
    };
    let mut cursor = None;
    let mut cursors = HashSet::new();
    let mut declarations = HashSet::new();
    let mut bytes = 0;
    for _ in 0..MOST_PAGES {
        let page = match page(peer, cursor.clone()).await {
            Ok(page) => page,
            // Some servers write an empty cursor for none, and refuse it when it comes back.
            Err(ServiceError::McpError(_)) if cursor.as_deref() == Some("") => return Ok(listing),
            Err(ServiceError::McpError(error)) if cursor.is_some() => {
                listing.problems.push(format!(
                    "the server's list ends after {} tools, because its next page failed: {:.200}",
                    listing.tools.len(),
                    error.message
                ));
                return Ok(listing);
            }
            Err(cause) => return Err(ListFailure::Request(cause)),
        };
        for tool in page.tools {
            bytes += tool.get().len();
            if declarations.insert(tool.get().to_owned()) {
                listing.add(&tool, &page.accepted);
            }
        }
        if declarations.len() > MOST_TOOLS || bytes > MOST_LIST_BYTES {
            break;
        }
        if page.has_odd_cursor {
            listing.problems.push(format!(
                "the server's list may go on after {} tools, but its cursor is not a string",
                listing.tools.len()
            ));
        }
        match page.next {
            Some(next) if cursors.insert(next.clone()) => cursor = Some(next),
            Some(next) if !next.is_empty() => {
                listing.problems.push(format!(
                    "the server's list may go on after {} tools, but its cursor does not advance",
                    listing.tools.len()
                ));
                return Ok(listing);
            }
            _ => return Ok(listing),
        }
    }
    Err(ListFailure::TooLong(format!(
        "the limits are {MOST_TOOLS} tools, {MOST_PAGES} pages and {} MiB",
        MOST_LIST_BYTES >> 20
    )))
}

impl Listing {
    fn add(&mut self, tool: &RawValue, accepted: &HashSet<String>) {
        let members: Members = serde_json::from_str(tool.get()).unwrap_or_default();
        match member::<String>(&members, "name") {
            None => self
                .problems
                .push(format!("a tool has no name: {:.200}", tool.get())),
            Some(name) if !accepted.contains(&name) => self.problems.push(format!(
                "the tool `{name:.200}` cannot be used: MCP forbids its `x-mcp-header`"
            )),
            Some(name) => self.tools.push((name, tool.get().to_owned())),
        }
    }
}

fn instructions(peer: &Peer<RoleClient>) -> Option<String> {
    let info = peer.peer_info()?;
    let text = Some(info.instructions.as_deref()?.trim()).filter(|text| !text.is_empty())?;
    let head = &text[..text.floor_char_boundary(MOST_INSTRUCTION_BYTES)];
    Some(format!(
        "{head}{}",
        if head.len() < text.len() {
            "\n[cut: the rest is too long]"
        } else {
            ""
        }
    ))
}

struct Page {
    tools: Vec<Box<RawValue>>,
    /// The names of those that rmcp has not dropped.
    accepted: HashSet<String>,
    next: Option<String>,
    has_odd_cursor: bool,
}

/// `Peer::list_tools` is not used, because it may answer from a cache.
async fn page(peer: &Peer<RoleClient>, cursor: Option<String>) -> Result<Page, ServiceError> {
    let request =
        ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
    let ServerResult::ListToolsResult(list) = peer
        .send_request(ClientRequest::ListToolsRequest(request))
        .await?
    else {
        return Err(ServiceError::UnexpectedResponse);
    };
    let json = list
        .meta
        .as_ref()
        .and_then(|meta| meta.get(verbatim::KEY)?.as_str());
    let members: Members = json
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();
    Ok(Page {
        tools: member(&members, "tools").ok_or(ServiceError::UnexpectedResponse)?,
        accepted: list
            .tools
            .iter()
            .map(|tool| tool.name.to_string())
            .collect(),
        next: member(&members, "nextCursor"),
        has_odd_cursor: members.contains_key("nextCursor")
            && member::<Option<String>>(&members, "nextCursor").is_none(),
    })
}
