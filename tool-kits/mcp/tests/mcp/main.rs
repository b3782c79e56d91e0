//! MCP in both directions. `tests/mcp-clients` has the official client and conformance suite.

mod asking;
mod client;
mod embedding;
mod exactness;
mod http;
mod limits;
mod oauth;
mod offered;
mod official;
mod operations;
mod replicas;
mod resource_server;
mod staying;
mod streams;
mod unchanged;
mod visitor;
