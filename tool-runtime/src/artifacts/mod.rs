//! A caller's files.

mod memory;
mod reader;

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use toolwright_core::__private::{ArtifactFields, clip};

use crate::dispatch::Attempt;
use crate::{Artifact, Session, StoreError, StoreFuture, ToolError, id};

pub(crate) use memory::MemoryArtifacts;
pub use reader::read_artifact_tool;

/// The longest name or media type, as on most file systems.
const LONGEST_LABEL: usize = 255;

/// Keeps artifacts. No method may give or touch one that belongs to another caller id. Keep the whole [`Artifact`], as serde
/// writes it: the runtime tells tenants apart by it.
pub trait ArtifactStore: Send + Sync + 'static {
    /// Adds an artifact with its bytes.
    fn insert(&self, artifact: Artifact, bytes: Vec<u8>) -> StoreFuture<'_, ()>;

    /// The caller's artifact with this id, and its bytes.
    fn get<'a>(
        &'a self,
        caller_id: &'a str,
        id: &'a str,
    ) -> StoreFuture<'a, Option<(Artifact, Vec<u8>)>>;

    /// The caller's artifacts, oldest first.
    fn list<'a>(&'a self, caller_id: &'a str) -> StoreFuture<'a, Vec<Artifact>>;

    /// Removes the caller's artifact with this id, and says whether there was one.
    fn remove<'a>(&'a self, caller_id: &'a str, id: &'a str) -> StoreFuture<'a, bool>;
}

/// One caller's files, from [`Session::artifacts`] or [`Call::artifacts`](crate::Call::artifacts).
///
/// Errors are written for the model, so that a tool can pass them on with `?`.
///
/// ```
/// use toolwright::Registry;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let session = Registry::builder().build()?.session();
/// let saved = session.artifacts().save("teas.csv", "text/csv", b"name\nAssam".to_vec()).await?;
/// assert_eq!(session.artifacts().list().await?[0].id(), saved.id());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Artifacts {
    session: Session,
    attempt: Option<Arc<Attempt>>,
}

impl Artifacts {
    pub(crate) fn new(session: Session, attempt: Option<Arc<Attempt>>) -> Self {
        Self { session, attempt }
    }

    /// Saves a file. Its name may not hold a path, and its media type is such as `text/csv`.
    ///
    /// # Errors
    ///
    /// The name or the media type is invalid, the file exceeds the size limit, or the store fails.
    pub async fn save(
        &self,
        name: &str,
        media_type: &str,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<Artifact, ToolError> {
        let bytes = bytes.into();
        let most = self.session.registry().limits().artifact_bytes();
        let is_label = |text: &str| {
            !text.trim().is_empty()
                && text.len() <= LONGEST_LABEL
                && !text.contains(char::is_control)
        };
        if !is_label(name) || name.contains(['/', '\\']) || name == "." || name == ".." {
            let message = format!(
                "{:?} is not a file name. Use 1 to {LONGEST_LABEL} bytes, with no path or control character.",
                clip(name)
            );
            return Err(ToolError::invalid_arguments(message));
        }
        if !is_label(media_type) || !media_type.is_ascii() || !media_type.contains('/') {
            return Err(ToolError::invalid_arguments(format!(
                "{:?} is not a media type. Use one such as text/csv.",
                clip(media_type)
            )));
        }
        if bytes.len() > most {
            return Err(ToolError::failed(format!(
                "`{name}` is {} bytes, and an artifact may be {most} at most.",
                bytes.len()
            ))
            .permanent());
        }
        let artifact = ArtifactFields {
            id: id::mint("art"),
            name: name.to_owned(),
            media_type: media_type.to_owned(),
            size: bytes.len() as u64,
            sha256: id::hex(&hmac_sha256::Hash::hash(&bytes)),
            caller_id: self.caller_id().to_owned(),
            tenant: self.session.caller().tenant().map(str::to_owned),
            session_id: self.session.id().to_owned(),
            created_at: SystemTime::now(),
        };
        let artifact = artifact.into_artifact();
        self.store()
            .insert(artifact.clone(), bytes)
            .await
            .map_err(unavailable)?;
        self.attempt
            .iter()
            .for_each(|attempt| attempt.note_artifact(artifact.clone()));
        Ok(artifact)
    }

    /// A file and its bytes. Another caller's id is as unknown as one that was never given.
    ///
    /// # Errors
    ///
    /// The caller has no file with this id, or the store fails.
    pub async fn read(&self, id: &str) -> Result<(Artifact, Vec<u8>), ToolError> {
        let found = self
            .store()
            .get(self.caller_id(), id)
            .await
            .map_err(unavailable)?;
        found
            .filter(|(artifact, _)| self.is_own(artifact))
            .ok_or_else(|| {
                ToolError::invalid_arguments(format!(
                    "There is no artifact `{}`. Use an id that you were given.",
                    clip(id)
                ))
            })
    }

    /// The caller's files, from all their sessions, oldest first.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn list(&self) -> Result<Vec<Artifact>, ToolError> {
        let mut artifacts = self
            .store()
            .list(self.caller_id())
            .await
            .map_err(unavailable)?;
        artifacts.retain(|artifact| self.is_own(artifact));
        Ok(artifacts)
    }

    /// Removes a file, and says whether there was one.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn remove(&self, id: &str) -> Result<bool, ToolError> {
        if self
            .list()
            .await?
            .iter()
            .all(|artifact| artifact.id() != id)
        {
            return Ok(false);
        }
        self.store()
            .remove(self.caller_id(), id)
            .await
            .map_err(unavailable)
    }

    /// A store knows only the id, so tenants are kept apart here, whichever store it is.
    fn is_own(&self, artifact: &Artifact) -> bool {
        self.session
            .caller()
            .owns(artifact.caller_id(), artifact.tenant())
    }

    fn caller_id(&self) -> &str {
        self.session.caller().id()
    }

    fn store(&self) -> &dyn ArtifactStore {
        &*self.session.registry().settings().artifacts
    }
}

impl fmt::Debug for Artifacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Artifacts")
            .field("caller", &self.caller_id())
            .finish_non_exhaustive()
    }
}

fn unavailable(cause: StoreError) -> ToolError {
    ToolError::failed("The store of artifacts cannot be used just now. Try again later.")
        .with_source(cause)
}
