//! A client that holds every answer to the OpenAPI description.

use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use toolwright_console::Console;

pub(crate) struct Site {
    /// Where the console is mounted, without the last slash.
    pub(crate) url: String,
    pub(crate) token: String,
    pub(crate) description: Value,
    pub(crate) session: String,
    pub(crate) client: reqwest::Client,
}

impl Site {
    pub(crate) async fn new(console: Console) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let token = console.token().to_owned();
        let url = format!("http://{}/admin/tools", socket.local_addr().unwrap());
        let app = axum::Router::new().nest_service("/admin/tools", console.http_service());
        tokio::spawn(async { axum::serve(socket, app).await });
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut site = Self {
            url,
            token,
            description: Value::Null,
            session: String::new(),
            client,
        };
        let description = site
            .request(Method::GET, "/openapi.json")
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap();
        site.description = serde_json::from_slice(&description).unwrap();
        site.session = format!(
            "/sessions/{}",
            site.ok(Method::POST, "/sessions", json!({})).await["id"]
                .as_str()
                .unwrap()
        );
        site
    }

    pub(crate) fn request(&self, method: Method, route: &str) -> reqwest::RequestBuilder {
        let route = route.replace("/SESSION", &self.session);
        self.client
            .request(method, format!("{}/api/v1{route}", self.url))
            .bearer_auth(&self.token)
    }

    /// The stream that it gives is read with [`next`](Events::next).
    pub(crate) async fn start(&self, route: &str, body: Value) -> Events<'_> {
        let response = self
            .request(Method::POST, route)
            .header("content-type", "application/json")
            .body(body.to_string());
        let response = response.send().await.unwrap();
        assert_eq!(response.status(), 200, "{:?}", response.text().await);
        Events {
            site: self,
            response,
            unread: Vec::new(),
        }
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        route: &str,
        body: Value,
    ) -> (StatusCode, Value) {
        let request = self
            .request(method.clone(), route)
            .header("content-type", "application/json");
        let response = if body.is_null() {
            request
        } else {
            request.body(body.to_string())
        }
        .send()
        .await
        .unwrap();
        let status = response.status();
        let bytes = response.bytes().await.unwrap();
        let responses = &self.operation(&method, route)["responses"];
        let described = &responses[if status.is_success() {
            status.as_str()
        } else {
            "default"
        }];
        assert!(
            described.is_object(),
            "{status} is not described for {route}"
        );
        let answer = serde_json::from_slice(&bytes).unwrap_or_default();
        if status != StatusCode::NO_CONTENT {
            self.judge(&described["content"]["application/json"]["schema"], &answer);
        }
        (status, answer)
    }

    pub(crate) async fn ok(&self, method: Method, route: &str, body: Value) -> Value {
        let (status, answer) = self.send(method, route, body).await;
        assert!(status.is_success(), "{route}: {status} {answer}");
        answer
    }

    pub(crate) async fn get(&self, route: &str) -> Value {
        self.ok(Method::GET, route, Value::Null).await
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.start(
            "/SESSION/calls",
            json!({"tool": tool, "arguments": arguments}),
        )
        .await
        .until("outcome")
        .await["outcome"]
            .take()
    }

    fn operation(&self, method: &Method, route: &str) -> &Value {
        let route = route.replace("/SESSION", "/sessions/id");
        let parts: Vec<_> = route.split('?').next().unwrap().split('/').collect();
        let fits = |path: &str| {
            path.split('/').count() == parts.len()
                && path
                    .split('/')
                    .zip(&parts)
                    .all(|(own, part)| own.starts_with('{') || own == *part)
        };
        let (_, path) = self.description["paths"]
            .as_object()
            .unwrap()
            .iter()
            .find(|(path, _)| fits(path))
            .unwrap();
        &path[method.as_str().to_lowercase()]
    }

    fn judge(&self, schema: &Value, answer: &Value) {
        let whole = json!({"$ref": schema["$ref"].as_str().unwrap(), "components": self.description["components"]});
        jsonschema::validate(&whole, answer)
            .unwrap_or_else(|fault| panic!("{fault} at {}", fault.instance_path()));
    }
}

pub(crate) struct Events<'a> {
    site: &'a Site,
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Events<'_> {
    pub(crate) async fn next(&mut self) -> Option<Value> {
        while !self.unread.contains(&b'\n') {
            self.unread.extend(self.response.chunk().await.unwrap()?);
        }
        let end = self.unread.iter().position(|byte| *byte == b'\n')?;
        let event = serde_json::from_slice(self.unread.drain(..=end).as_slice()).unwrap();
        self.site
            .judge(&json!({"$ref": "#/components/schemas/Event"}), &event);
        Some(event)
    }

    pub(crate) async fn until(&mut self, kind: &str) -> Value {
        loop {
            match self.next().await {
                Some(event) if event["type"] == kind => return event,
                event => assert!(event.is_some(), "no `{kind}` came"),
            }
        }
    }
}

/// Asserts the status, and that the refusal says this.
#[track_caller]
pub(crate) fn assert_refused((status, answer): (StatusCode, Value), expected: u16, mentions: &str) {
    assert!(
        status == expected && answer["error"].as_str().unwrap().contains(mentions),
        "{status} {answer}"
    );
}

pub(crate) fn showroom() -> Console {
    Console::new(test_support::showroom::builder().build().unwrap())
}
