//! A session for each open page.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::{Path, State};
use http::StatusCode;
use lru::LruCache;
use schemars::JsonSchema;
use serde::Serialize;
use toolwright::Session;

use super::artifacts::ArtifactFacts;
use super::chat::Chat;
use super::tools::Key;
use super::{App, Refusal, Result};
use crate::lock;

/// The one that was used longest ago makes room.
const MOST_SESSIONS: NonZeroUsize = NonZeroUsize::new(32).unwrap();
const MOST_LISTED_ARTIFACTS: usize = 200;

pub(super) struct Sessions(Mutex<LruCache<String, (Session, Arc<Chat>)>>);

impl Sessions {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::new(MOST_SESSIONS)))
    }
}

impl App {
    /// The session over the tools as they are now, and its chat.
    pub(super) fn session(&self, id: &str) -> Result<(Session, Arc<Chat>)> {
        let found = lock(&self.sessions.0).get(id).cloned();
        let (session, chat) = found.ok_or_else(|| {
            Refusal::new(StatusCode::GONE, "This session has ended. Start a new one.")
        })?;
        Ok((session.with_registry(self.console.registry()), chat))
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SessionState {
    id: String,
    /// The values that its calls have provided.
    context: Vec<Key>,
    /// The tools that lack a context value that they require.
    waiting_tools: Vec<String>,
    /// The caller's newest 200, from all their sessions, newest first.
    artifacts: Vec<ArtifactFacts>,
}

async fn state(app: &App, session: &Session) -> Result<Json<SessionState>> {
    let artifacts = session.artifacts().list().await?;
    let usable: std::collections::HashSet<_> = session
        .usable_tools()
        .into_iter()
        .map(|tool| tool.spec().name())
        .collect();
    let waiting = session
        .tools()
        .map(|tool| tool.spec().name())
        .filter(|name| !usable.contains(name));
    Ok(Json(SessionState {
        id: session.id().to_owned(),
        context: session.keys().iter().map(Key::from).collect(),
        waiting_tools: waiting.map(str::to_owned).collect(),
        artifacts: artifacts
            .iter()
            .rev()
            .take(MOST_LISTED_ARTIFACTS)
            .map(|artifact| app.upload_problems.facts(artifact))
            .collect(),
    }))
}

pub(super) async fn open(State(app): State<App>) -> Result<Json<SessionState>> {
    let session = app.any_session();
    let dropped =
        lock(&app.sessions.0).push(session.id().to_owned(), (session.clone(), Arc::default()));
    // A context value's destructor is the user's code, so it runs outside the lock.
    drop(dropped);
    state(&app, &session).await
}

pub(super) async fn show(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<SessionState>> {
    state(&app, &app.session(&id)?.0).await
}

pub(super) async fn forget(
    State(app): State<App>,
    Path((id, key)): Path<(String, String)>,
) -> Result<StatusCode> {
    app.session(&id)?.0.remove(&key);
    Ok(StatusCode::NO_CONTENT)
}
