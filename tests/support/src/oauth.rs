//! An MCP server behind an authorization server that signs anybody in, and whose refresh tokens work once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use reqwest::Url;
use serde_json::{Value, json};
use toolwright::{Caller, Tool};
use toolwright_mcp::Server;

pub const CLIENT_SECRET: &str = "the-clients-secret";

#[derive(Clone, Default)]
pub struct Guarded(Arc<Mutex<Ledger>>);

#[derive(Default)]
pub struct Ledger {
    /// The scope of each access token, refresh token and code.
    scopes: HashMap<String, String>,
    /// The grant type of each request for a token.
    pub grants: Vec<String>,
    last_token: String,
}

fn origin(headers: &HeaderMap) -> String {
    format!("http://{}", headers["host"].to_str().unwrap())
}

fn json_reply(value: Value) -> Response {
    ([("content-type", "application/json")], value.to_string()).into_response()
}

fn fields(query: &str) -> HashMap<String, String> {
    Url::parse(&format!("http://127.0.0.1/?{query}"))
        .unwrap()
        .query_pairs()
        .into_owned()
        .collect()
}

impl Guarded {
    /// Gives the MCP server's URL. Its tool `read` quotes the latest token, and `write` needs that scope.
    pub async fn start(&self) -> String {
        let ledger = self.clone();
        let read = Tool::from_blocking_fn("read", "Read.", move |_: Value, _| {
            Ok(format!("read with {}", ledger.ledger().last_token))
        });
        let write = Tool::from_blocking_fn("write", "Write.", |_: Value, _| Ok("written"));
        let service = Server::new(crate::registry([read, write]))
            .with_caller(Caller::local())
            .http_service();
        let resource = async |headers: HeaderMap| {
            json_reply(
                json!({"resource": origin(&headers) + "/mcp", "authorization_servers": [origin(&headers)]}),
            )
        };
        let metadata = async |headers: HeaderMap| {
            let at = |path: &str| origin(&headers) + path;
            json_reply(json!({
                "issuer": at(""), "authorization_endpoint": at("/authorize"), "token_endpoint": at("/token"), "registration_endpoint": at("/register"),
                "code_challenge_methods_supported": ["S256"], "token_endpoint_auth_methods_supported": ["client_secret_post"],
            }))
        };
        let register = async || {
            json_reply(
                json!({"client_id": "desk", "client_secret": CLIENT_SECRET, "redirect_uris": []}),
            )
        };
        let routes = axum::Router::new()
            .nest_service("/mcp", service)
            .route_layer(from_fn_with_state(self.clone(), guard))
            .route("/.well-known/oauth-protected-resource/mcp", get(resource))
            .route("/.well-known/oauth-authorization-server", get(metadata))
            .route("/register", post(register))
            .route("/authorize", get(authorize))
            .route("/token", post(token));
        crate::http::serve(routes.with_state(self.clone())).await + "/mcp"
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap()
    }

    /// Ends every token whose name starts so: `access`, or `refresh`.
    pub fn expire(&self, kind: &str) {
        self.ledger()
            .scopes
            .retain(|token, _| !token.starts_with(kind));
    }
}

async fn guard(State(server): State<Guarded>, request: Request, next: Next) -> Response {
    let headers = request.headers().clone();
    let header = |name| {
        headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    };
    let needed = if header("mcp-name") == "write" {
        "write"
    } else {
        "read"
    };
    let scope = server
        .ledger()
        .scopes
        .get(header("authorization").trim_start_matches("Bearer "))
        .cloned();
    let (status, error) = match scope {
        Some(scope) if scope.contains(needed) => return next.run(request).await,
        Some(_) => (StatusCode::FORBIDDEN, "insufficient_scope"),
        None => (StatusCode::UNAUTHORIZED, "invalid_token"),
    };
    (
        status,
        [(
            "www-authenticate",
            format!(r#"Bearer error="{error}", scope="{needed}""#),
        )],
    )
        .into_response()
}

async fn authorize(State(server): State<Guarded>, request: Request) -> Redirect {
    let asked = fields(request.uri().query().unwrap());
    server
        .ledger()
        .scopes
        .insert("code".to_owned(), asked["scope"].clone());
    Redirect::to(&format!(
        "{}?code=code&state={}",
        asked["redirect_uri"], asked["state"]
    ))
}

async fn token(State(server): State<Guarded>, body: String) -> Response {
    let asked = fields(&body);
    let mut ledger = server.ledger();
    ledger.grants.push(asked["grant_type"].clone());
    let scope = match asked.get("code").or(asked.get("refresh_token")) {
        Some(proof) => ledger.scopes.remove(proof),
        None => asked.get("scope").cloned(),
    };
    let Some(scope) = scope.filter(|_| {
        asked
            .get("client_secret")
            .is_some_and(|secret| secret == CLIENT_SECRET)
    }) else {
        let refusal = json!({"error": "invalid_grant", "error_description": body});
        return (StatusCode::BAD_REQUEST, json_reply(refusal)).into_response();
    };
    let [access, refresh] =
        ["access", "refresh"].map(|kind| format!("{kind}-token-{}", ledger.grants.len()));
    ledger.scopes.extend([
        (access.clone(), scope.clone()),
        (refresh.clone(), scope.clone()),
    ]);
    ledger.last_token.clone_from(&access);
    json_reply(
        json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "scope": scope}),
    )
}

/// Does what a person's browser would.
pub fn visit(page: &str) {
    tokio::spawn(
        reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .get(page)
            .send(),
    );
}
