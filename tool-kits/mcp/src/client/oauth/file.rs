//! A person's tokens for one server, on disk.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use rmcp::transport::auth::StoredCredentials;
use serde::{Deserialize, Serialize};
use toolwright_common::file;

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Saved {
    version: u64,
    pub(super) credentials: Option<StoredCredentials>,
    /// Of a client that was registered at sign-in.
    pub(super) client_secret: Option<String>,
    /// Those that the server has missed, to ask for at the next sign-in.
    pub(super) wanted_scopes: Vec<String>,
}

#[derive(Clone)]
pub(super) struct TokenFile(PathBuf);

impl TokenFile {
    /// Its name is a digest of the URL, so that no other server is ever sent these tokens.
    pub(super) fn new(folder: &Path, url: &str) -> Self {
        let digest = hmac_sha256::Hash::hash(url.as_bytes());
        Self(folder.join(format!(
            "{}.json",
            BASE64_URL_SAFE_NO_PAD.encode(&digest[..18])
        )))
    }

    /// A file that is absent or damaged has no tokens, and signing in replaces it.
    pub(super) async fn read(&self) -> Result<Saved, String> {
        let json = match tokio::fs::read(&self.0).await {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            json => json.map_err(|cause| self.unusable(cause))?,
        };
        let version = serde_json::from_slice::<serde_json::Value>(&json)
            .ok()
            .and_then(|saved| saved["version"].as_u64());
        if version > Some(VERSION) {
            return Err(self.unusable("it is of a newer version; upgrade the program"));
        }
        Ok(serde_json::from_slice(&json).unwrap_or_default())
    }

    /// Hold the [`lock`](Self::lock) for it.
    pub(super) async fn write(&self, saved: Saved) -> Result<(), String> {
        self.blocking(move |path| {
            file::write_private(
                path,
                serde_json::to_vec_pretty(&Saved {
                    version: VERSION,
                    ..saved
                })?,
            )
        })
        .await
    }

    /// A refresh token may work only once, so one process at a time may use it.
    pub(super) async fn lock(&self) -> Result<File, String> {
        self.blocking(|path| {
            let mut folder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            folder.recursive(true).create(file::folder_of(path))?;
            let lock = file::private_options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(path.with_extension("lock"))?;
            lock.lock().map(|()| lock)
        })
        .await
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let path = self.0.clone();
        let done = tokio::task::spawn_blocking(move || work(&path)).await;
        done.unwrap_or_else(|cause| Err(cause.into()))
            .map_err(|cause| self.unusable(cause))
    }

    fn unusable(&self, cause: impl std::fmt::Display) -> String {
        format!("{} cannot be used: {cause}", self.0.display())
    }
}
