#![deny(deprecated)]

use toolwright::tool;

/// Sign in.
#[tool]
#[tracing::instrument]
async fn below(user: String, #[arg(secret)] password: String) {}

/// Sign in.
#[tracing::instrument(skip(user))]
#[tool]
async fn above(user: String, #[arg(secret)] password: String) -> String {
    user
}

/// Sign in.
#[tool]
#[tracing::instrument(skip_all, fields(%password))]
async fn as_a_field(#[arg(secret)] password: String) {}

/// This one is right.
#[tool]
#[tracing::instrument(skip(password))]
async fn skipped_below(user: String, #[arg(secret)] password: String) -> bool {
    user == password
}

/// So is this one.
#[tracing::instrument(skip_all)]
#[tool]
async fn skipped_above(user: String, #[arg(secret)] password: String) -> bool {
    user == password
}

fn main() {}
