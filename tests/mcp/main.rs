//! MCP in both directions. `python/` has the official client, server and conformance suite.

mod client;
mod embedding;
mod http;
mod official;
mod streams;
mod support;
