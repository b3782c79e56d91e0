//! What one request leaves for another, which may reach another process. It is shared through the registry's key store.
//! Every name is its caller's own, so no caller can read or write another's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep};
use toolwright::{Caller, KeyStore, Registry};
use toolwright_common::{hex, random_hex};

use super::message::Failure;
use crate::lock;

/// The format of what is stored. It is part of each key, so a process never reads what it cannot understand.
const VERSION: u32 = 1;
const SIGNAL_LIFETIME: Duration = Duration::from_secs(10 * 60);
const LOG_EVERY: Duration = Duration::from_secs(60);
/// Any process may replace what this holder has set.
const ANYONE: &str = "mcp";

pub(super) struct Board {
    /// Absent over stdio, where a client has one process.
    registry: Option<watch::Receiver<Registry>>,
    listeners: Mutex<HashMap<String, oneshot::Sender<String>>>,
    logged_at: Mutex<Option<Instant>>,
}

pub(super) fn key(caller: &Caller, name: &str) -> String {
    let scoped = json!(["mcp", VERSION, caller.id(), caller.tenant(), name]);
    hex(&hmac_sha256::Hash::hash(scoped.to_string().as_bytes()))
}

/// A wait that has been long is likely to be long, so the store is asked less often.
pub(super) async fn pause_before_next_look(since: Instant) {
    sleep((since.elapsed() / 8).clamp(Duration::from_millis(15), Duration::from_secs(1))).await;
}

impl Board {
    pub(super) fn new(registry: Option<watch::Receiver<Registry>>) -> Self {
        Self {
            registry,
            listeners: Mutex::default(),
            logged_at: Mutex::default(),
        }
    }

    fn unavailable(&self, cause: impl std::fmt::Display) -> Failure {
        let mut logged_at = lock(&self.logged_at);
        if logged_at.is_none_or(|time| time.elapsed() > LOG_EVERY) {
            *logged_at = Some(Instant::now());
            tracing::error!(target: "toolwright", "the store is down, so sessions and tasks are not shared: {cause}");
        }
        Failure::unavailable("the server's store cannot be reached just now; try again later")
    }

    fn store(&self) -> Option<Arc<dyn KeyStore>> {
        self.registry.as_ref()?.borrow().key_store().cloned()
    }

    pub(super) fn is_shared(&self) -> bool {
        self.store().is_some()
    }

    pub(super) async fn read<T: DeserializeOwned>(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<Option<T>, Failure> {
        let Some(store) = self.store() else {
            return Ok(None);
        };
        let json = store
            .get(&key(caller, name))
            .await
            .map_err(|cause| self.unavailable(cause))?;
        json.map(|json| serde_json::from_str(&json))
            .transpose()
            .map_err(|cause| self.unavailable(cause))
    }

    pub(super) async fn write(
        &self,
        caller: &Caller,
        name: &str,
        value: &impl Serialize,
        lifetime: Duration,
    ) -> Result<(), Failure> {
        let Some(store) = self.store() else {
            return Ok(());
        };
        let json = serde_json::to_string(value).map_err(|cause| self.unavailable(cause))?;
        let written = store
            .set(
                &key(caller, name),
                ANYONE,
                json,
                SystemTime::now() + lifetime,
            )
            .await;
        written.map(drop).map_err(|cause| self.unavailable(cause))
    }

    pub(super) async fn remove(&self, caller: &Caller, name: &str) -> Result<(), Failure> {
        let Some(store) = self.store() else {
            return Ok(());
        };
        store
            .remove(&key(caller, name), ANYONE)
            .await
            .map_err(|cause| self.unavailable(cause))
    }

    /// Hands a text to whoever listens for this name, in any process. Only the first text counts.
    pub(super) async fn signal(
        &self,
        caller: &Caller,
        name: &str,
        text: &str,
    ) -> Result<(), Failure> {
        let key = key(caller, name);
        if let Some(listener) = lock(&self.listeners).remove(&key) {
            drop(listener.send(text.to_owned()));
            return Ok(());
        }
        let Some(store) = self.store() else {
            return Ok(());
        };
        let written = store
            .set(
                &key,
                &random_hex(8),
                text.to_owned(),
                SystemTime::now() + SIGNAL_LIFETIME,
            )
            .await;
        written.map(drop).map_err(|cause| self.unavailable(cause))
    }

    pub(super) fn listen(&self, caller: &Caller, name: &str) -> Listener<'_> {
        let key = key(caller, name);
        let (sender, receiver) = oneshot::channel();
        lock(&self.listeners).insert(key.clone(), sender);
        Listener {
            board: self,
            key,
            receiver,
        }
    }
}

pub(super) struct Listener<'a> {
    board: &'a Board,
    key: String,
    receiver: oneshot::Receiver<String>,
}

impl Listener<'_> {
    pub(super) async fn heard(mut self) -> String {
        let since = Instant::now();
        let from_store = async {
            while let Some(store) = self.board.store() {
                pause_before_next_look(since).await;
                if let Ok(Some(text)) = store.get(&self.key).await {
                    return text;
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            Ok(text) = &mut self.receiver => text,
            text = from_store => text,
        }
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        lock(&self.board.listeners).remove(&self.key);
    }
}
