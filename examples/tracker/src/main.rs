//! An issue tracker in axum that also serves its operations over MCP. `docs/guides/existing-service.md` walks through it.

mod service;
#[cfg(test)]
mod tests;
mod tools;

use std::sync::Arc;

use anyhow::Context;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Json, Router};
use service::{AppState, Issue, User};
use toolwright::{BuildError, Caller};

fn caller_of(user: &User) -> Caller {
    let caller = Caller::new(&user.id).with_tenant(user.tenant.as_str());
    if user.is_admin {
        caller.with_role("admin")
    } else {
        caller
    }
}

async fn authenticate(
    State(state): State<Arc<AppState>>,
    mut request: Request,
    next: Next,
) -> Result<Response, StatusCode> {
    let header = request.headers().get(AUTHORIZATION);
    let token = header.and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    let user = token
        .and_then(|token| state.users_by_token.get(token))
        .ok_or(StatusCode::UNAUTHORIZED)?;
    request.extensions_mut().insert(user.clone());
    request.extensions_mut().insert(caller_of(user));
    Ok(next.run(request).await)
}

fn app(state: Arc<AppState>) -> Result<Router, BuildError> {
    let mcp = toolwright_mcp::Server::new(tools::registry(state.clone())?);
    Ok(Router::new()
        .route("/issues", get(list_issues))
        .nest_service("/mcp", mcp.http_service())
        .layer(from_fn_with_state(state.clone(), authenticate))
        .with_state(state))
}

async fn list_issues(
    State(state): State<Arc<AppState>>,
    Extension(user): Extension<User>,
) -> Json<Vec<Issue>> {
    Json(state.list(&user.tenant))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let token =
        std::env::var("TRACKER_TOKEN").context("set TRACKER_TOKEN to a long random text")?;
    let mut state = AppState::default();
    state.users_by_token.insert(
        token,
        User {
            id: "user-1".into(),
            tenant: "north".into(),
            is_admin: true,
        },
    );
    let listener = tokio::net::TcpListener::bind("127.0.0.1:8000").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener, app(Arc::new(state))?).await?)
}
