//! A client that writes the protocol's HTTP requests itself.

use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use test_support::mcp::*;

#[derive(Clone)]
pub(crate) struct Visitor {
    pub(crate) client: Client,
    pub(crate) url: String,
    pub(crate) token: String,
    pub(crate) session: Option<String>,
}

impl Visitor {
    pub(crate) fn new(url: &str, token: &str) -> Self {
        Self {
            client: Client::new(),
            url: url.to_owned(),
            token: token.to_owned(),
            session: None,
        }
    }

    pub(crate) async fn shake_hands(mut self) -> Self {
        let reply = self
            .post(&request(HANDSHAKE, 0, "initialize", initialize(HANDSHAKE)))
            .send()
            .await
            .unwrap();
        self.session = Some(
            reply.headers()["mcp-session-id"]
                .to_str()
                .unwrap()
                .to_owned(),
        );
        self.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            .send()
            .await
            .unwrap();
        self
    }

    pub(crate) fn post(&self, message: &Value) -> RequestBuilder {
        let version = if message["params"]["_meta"].is_object() {
            STATELESS
        } else {
            HANDSHAKE
        };
        let headers = [
            ("content-type", Some("application/json")),
            ("accept", Some("application/json, text/event-stream")),
            ("mcp-protocol-version", Some(version)),
            ("mcp-method", message["method"].as_str()),
            (
                "mcp-name",
                ["name", "uri", "taskId"]
                    .iter()
                    .find_map(|key| message["params"][key].as_str()),
            ),
            ("mcp-session-id", self.session.as_deref()),
        ];
        let post = self
            .client
            .post(&self.url)
            .bearer_auth(&self.token)
            .body(message.to_string());
        headers
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .fold(post, |post, (name, value)| post.header(name, value))
    }

    pub(crate) fn asking(&self, method: &str, params: Value) -> RequestBuilder {
        self.post(&request(
            if self.session.is_some() {
                HANDSHAKE
            } else {
                STATELESS
            },
            1,
            method,
            params,
        ))
    }

    pub(crate) async fn ask(&self, method: &str, params: Value) -> Value {
        let body = self
            .asking(method, params)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap();
        let data = body
            .lines()
            .filter_map(|line| line.strip_prefix("data: "))
            .next_back();
        serde_json::from_str(data.unwrap_or(&body)).unwrap_or_else(|_| panic!("{body}"))
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
            .await
    }

    pub(crate) async fn status(
        &self,
        change: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> StatusCode {
        change(self.asking("tools/list", json!({})))
            .send()
            .await
            .unwrap()
            .status()
    }
}

impl Visitor {
    /// The same client, at another replica.
    pub(crate) fn at(&self, url: &str) -> Self {
        Self {
            url: url.to_owned(),
            ..self.clone()
        }
    }

    /// The result of a request from a client that has tasks.
    pub(crate) async fn with_tasks(&self, method: &str, params: Value) -> Value {
        let message = with_tasks(request(STATELESS, 1, method, params));
        let mut reply: Value = serde_json::from_slice(
            &self
                .post(&message)
                .send()
                .await
                .unwrap()
                .bytes()
                .await
                .unwrap(),
        )
        .unwrap();
        let key = if reply.get("error").is_some() {
            "error"
        } else {
            "result"
        };
        reply[key].take()
    }
}
