//! Every client here is pointed at a server of the test's own.

mod choosing;
mod corpus;
mod credentials;
mod limits;
mod nulls;
mod reading;
mod replies;
mod requests;
mod services;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Response};
use serde_json::{Value, json};
use toolwright::Registry;
use toolwright_openapi::OpenApi;

#[derive(Clone, Debug)]
struct Seen {
    /// The method and the target, such as `GET /pets?limit=1`.
    line: String,
    headers: HeaderMap,
    body: Bytes,
}

impl Seen {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

/// Records each request. It gives the answers that it was given in turn, and then `{}`.
#[derive(Clone, Default)]
struct Server {
    url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    answers: Arc<Mutex<VecDeque<Response<Body>>>>,
}

const JSON: (&str, &str) = ("content-type", "application/json");

impl Server {
    async fn start() -> Self {
        let server = Self::default();
        Self {
            url: test_support::http::serve(server.router()).await,
            ..server
        }
    }

    fn router(&self) -> Router {
        let server = self.clone();
        Router::new().fallback(async move |parts: Parts, body: Bytes| {
            server.seen.lock().unwrap().push(Seen {
                line: format!("{} {}", parts.method, parts.uri),
                headers: parts.headers,
                body,
            });
            let next = server.answers.lock().unwrap().pop_front();
            next.unwrap_or_else(|| {
                Response::builder()
                    .header(JSON.0, JSON.1)
                    .body("{}".into())
                    .unwrap()
            })
        })
    }

    fn answer(&self, status: u16, headers: &[(&str, &str)], body: impl Into<Body>) {
        let mut response = Response::builder().status(status);
        for (name, value) in headers {
            response = response.header(*name, *value);
        }
        self.answers
            .lock()
            .unwrap()
            .push_back(response.body(body.into()).unwrap());
    }

    /// The requests since this was last asked.
    fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    fn lines(&self) -> Vec<String> {
        self.take().into_iter().map(|seen| seen.line).collect()
    }

    #[track_caller]
    fn only(&self) -> Seen {
        let mut seen = self.take();
        assert_eq!(seen.len(), 1, "{seen:?}");
        seen.remove(0)
    }

    /// Every operation, sent here.
    fn tools(&self, api: OpenApi) -> Registry {
        let operations = api
            .with_base_url(&self.url)
            .include(["*"])
            .operations("")
            .unwrap();
        assert_eq!(operations.problems(), [""; 0]);
        test_support::registry(operations)
    }
}

/// A description with these members at its top.
fn api(mut top: Value) -> OpenApi {
    if top.get("swagger").is_none() && top.get("openapi").is_none() {
        top["openapi"] = "3.0.3".into();
    }
    OpenApi::from_value(&top).unwrap()
}

/// A description of one operation, whose id is `it`.
fn one(method: &str, path: &str, mut operation: Value) -> OpenApi {
    operation["operationId"] = "it".into();
    api(json!({"paths": {path: {method: operation}}}))
}

fn json_body(schema: &Value) -> Value {
    json!({"required": true, "content": {"application/json": {"schema": schema}}})
}

fn schema_of(tools: &Registry, name: &str) -> Value {
    tools.get(name).unwrap().spec().input_schema().to_value()
}

fn names(tools: &[toolwright::Tool]) -> Vec<&str> {
    tools.iter().map(|tool| tool.spec().name()).collect()
}
