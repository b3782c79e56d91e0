//! `own_server FOLDER ADDRESS`: a folder's tools and one of its own, in an axum application, with hot reload.

use axum::{Router, routing::get};
use toolwright::{Caller, Registry, tool};
use toolwright_project::Project;

/// Add two numbers.
#[tool(read_only)]
async fn add(a: f64, b: f64) -> f64 {
    a + b
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args().nth(1).unwrap_or("examples/shop".into());
    let address = std::env::args().nth(2).unwrap_or("127.0.0.1:8000".into());
    let project = Project::builder(folder)
        .registry(Registry::discover()?)
        .on_event(|event| eprintln!("{event}"))
        .open()
        .await?;
    // Without tokens under [callers], every request acts for this caller.
    let mcp = project.mcp_server()?.with_caller(Caller::local());
    let app = Router::new()
        .route("/health", get(async || "ok"))
        .nest_service("/mcp", mcp.http_service());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("http://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
