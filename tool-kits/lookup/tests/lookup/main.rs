//! The lookups, and the index under them.

mod documents;
mod index;
mod limits;
mod samples;
mod service;
mod tables;
mod tool_search;

use serde_json::json;
use toolwright::Session;

/// One member of each hit.
async fn found(session: &Session, tool: &str, query: &str, member: &str) -> Vec<String> {
    let hits = session
        .call(tool, json!({"query": query}))
        .await
        .into_result()
        .unwrap();
    hits.as_array()
        .unwrap()
        .iter()
        .map(|hit| hit[member].as_str().unwrap().to_owned())
        .collect()
}
