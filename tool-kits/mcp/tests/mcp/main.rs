//! MCP in both directions. `tests/mcp-clients` has the official client and conformance suite.

mod client;
mod embedding;
mod http;
mod limits;
mod oauth;
mod official;
mod staying;
mod streams;
mod unchanged;
