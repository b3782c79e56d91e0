//! The service's operations as tools.

use std::sync::Arc;

use anyhow::Context;
use toolwright::{BuildError, Pinned, Policy, Registry, ToolError, tool};

use crate::service::{AppError, AppState, Issue, IssuePatch, NewIssue};

/// List the issues.
#[tool(read_only, requires(state))]
async fn list_issues(state: &AppState, tenant: &str) -> Vec<Issue> {
    state.list(tenant)
}

/// Open an issue.
#[tool(destructive = false, requires(state))]
async fn create_issue(state: &AppState, tenant: &str, #[arg(flatten)] new: NewIssue) -> Issue {
    state.create(tenant, new)
}

/// Change an issue. What is left out stays as it is.
#[tool(
    idempotent,
    requires(state),
    examples(r#"{"id": 7, "assignee": null}"#)
)]
async fn update_issue(
    state: &AppState,
    tenant: &str,
    /// The issue's number.
    id: u32,
    #[arg(flatten)] patch: IssuePatch,
) -> Result<Issue, AppError> {
    state.update(tenant, id, patch)
}

/// Delete an issue for good.
#[tool(idempotent, needs_approval = "Delete issue {id}?", requires(state))]
async fn delete_issue(
    state: &AppState,
    tenant: &str,
    /// The issue's number.
    id: u32,
) -> Result<(), AppError> {
    state.delete(tenant, id)
}

/// Remind an issue's assignee by mail.
#[tool(destructive = false, open_world, requires(state))]
async fn remind_assignee(
    state: &AppState,
    tenant: &str,
    /// The issue's number.
    id: u32,
) -> anyhow::Result<()> {
    let issue = state.get(tenant, id)?;
    state.remind(&issue).context("nobody was reminded")
}

pub(crate) fn registry(state: Arc<AppState>) -> Result<Registry, BuildError> {
    Registry::builder()
        .discover()
        .shared("state", state)
        .policy(
            Policy::new()
                .pin("tenant", Pinned::caller_metadata("tenant"))
                .retries(2),
        )
        .configure("delete_issue", |tool| {
            tool.with_policy(Policy::new().roles(["admin"]))
        })
        .map_error(|error: &AppError| match error {
            AppError::NotFound(_) => Some(ToolError::failed(error.to_string()).permanent()),
            _ => None,
        })
        .build()
}
