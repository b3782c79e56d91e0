//! The caller's files.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Query, State};
use axum::response::IntoResponse;
use http::{StatusCode, header};
use lru::LruCache;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Artifact, ErrorKind};

use super::timestamp;
use super::{App, Refusal, Result};
use crate::lock;

const MOST_PROBLEMS: NonZeroUsize = NonZeroUsize::new(1_000).unwrap();

#[derive(Serialize, JsonSchema)]
pub(super) struct ArtifactFacts {
    id: String,
    name: String,
    media_type: String,
    size: u64,
    created_at: String,
    /// Why tools cannot read it, if it was uploaded here and that is known.
    problem: Option<String>,
}

impl From<&Artifact> for ArtifactFacts {
    fn from(artifact: &Artifact) -> Self {
        Self {
            id: artifact.id().to_owned(),
            name: artifact.name().to_owned(),
            media_type: artifact.media_type().to_owned(),
            size: artifact.size(),
            created_at: timestamp(artifact.created_at()),
            problem: None,
        }
    }
}

/// By the id of the upload.
pub(super) struct UploadProblems(Mutex<LruCache<String, String>>);

impl UploadProblems {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::new(MOST_PROBLEMS)))
    }

    pub(super) fn facts(&self, artifact: &Artifact) -> ArtifactFacts {
        ArtifactFacts {
            problem: lock(&self.0).get(artifact.id()).cloned(),
            ..artifact.into()
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Upload {
    /// The file's name, without a path.
    name: String,
    /// By default, the one that goes with the name.
    media_type: Option<String>,
}

pub(super) async fn upload(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(Upload { name, media_type }): Query<Upload>,
    body: Body,
) -> Result<Json<ArtifactFacts>> {
    let (session, _) = app.session(&id)?;
    let most = session.registry().limits().artifact_bytes();
    let bytes = to_bytes(body, most).await.map_err(|_| {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The file broke off, or is over the limit of {most} bytes."),
        )
    })?;
    let media_type = media_type.unwrap_or_else(|| {
        mime_guess::from_path(&name)
            .first_or_octet_stream()
            .to_string()
    });
    let bytes = Arc::<[u8]>::from(&*bytes);
    let problem = match &app.console.upload_check {
        Some(check) => check(name.clone(), bytes.clone()).await,
        None => None,
    };
    let artifact = session
        .artifacts()
        .save(&name, &media_type, bytes.to_vec())
        .await?;
    if let Some(problem) = problem {
        lock(&app.upload_problems.0).put(artifact.id().to_owned(), problem);
    }
    Ok(Json(app.upload_problems.facts(&artifact)))
}

/// Whatever it claims to be, it is sent as bytes to save.
pub(super) async fn download(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse> {
    let (_, bytes) = app
        .any_session()
        .artifacts()
        .read(&id)
        .await
        .map_err(|error| match error.kind() {
            ErrorKind::InvalidArguments => absent(&id),
            _ => error.into(),
        })?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; sandbox",
        ),
    ];
    Ok((headers, bytes))
}

pub(super) async fn remove(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode> {
    app.any_session()
        .artifacts()
        .remove(&id)
        .await?
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(|| absent(&id))
}

fn absent(id: &str) -> Refusal {
    Refusal::not_found(format!(
        "There is no file `{id:.80}`; it may have been deleted."
    ))
}
