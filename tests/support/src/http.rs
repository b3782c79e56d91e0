//! Servers and clients on loopback.

use std::sync::LazyLock;

use serde_json::json;

/// Serves on loopback, and gives the URL.
pub async fn serve(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

/// Answers every request with this text, and gives the URL.
pub async fn serve_text(text: String) -> String {
    let body = axum::body::Bytes::from(text);
    serve(axum::Router::new().fallback(move |_: String| std::future::ready(body.clone()))).await
}

/// The first message of an MCP handshake.
pub fn initialize() -> String {
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}).to_string()
}

/// A request that sends one MCP message.
pub fn post(url: &str, message: String) -> reqwest::RequestBuilder {
    // A connection that is kept would belong to the runtime of one test.
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
        reqwest::Client::builder()
            .no_proxy()
            .pool_max_idle_per_host(0)
            .build()
            .unwrap()
    });
    let request = CLIENT.post(url).header("content-type", "application/json");
    request
        .header("accept", "application/json, text/event-stream")
        .body(message)
}
