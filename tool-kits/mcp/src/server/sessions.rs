//! The conversations that this process holds: sessions of the handshake revisions, and contexts that a handle names.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lru::LruCache;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use toolwright::{Caller, Cancellation, Registry, Session};

use super::board::{Board, pause_before_next_look};
use super::message::Failure;
use super::quota::{MOST_PER_CALLER, Owner, owner};
use crate::lock;

const MOST_IN_ALL: usize = 10_000;
const LONGEST_IDLE: Duration = Duration::from_secs(60 * 60);
const RENEW_EVERY: Duration = Duration::from_secs(60);

pub(super) struct Conversation {
    pub(super) id: String,
    session: Mutex<Session>,
    pub(super) settings: Mutex<Settings>,
    /// Those that were made through this process.
    pub(super) subscriptions: Mutex<BTreeSet<String>>,
    /// When its settings were last put on the board.
    shared_at: Mutex<Option<Instant>>,
    /// By the JSON of their ids.
    pub(super) requests: Mutex<HashMap<String, Cancellation>>,
    /// Cancelled once this process no longer holds it.
    pub(super) dropped: Cancellation,
}

/// What a client has said of itself, which every process must know.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Settings {
    pub(super) can_ask: bool,
}

impl Conversation {
    pub(super) fn new(id: String, session: Session) -> Arc<Self> {
        Arc::new(Self {
            id,
            session: Mutex::new(session),
            settings: Mutex::default(),
            subscriptions: Mutex::default(),
            shared_at: Mutex::default(),
            requests: Mutex::default(),
            dropped: Cancellation::new(),
        })
    }

    pub(super) fn session(&self, caller: &Caller, registry: &Registry) -> Session {
        let mut session = lock(&self.session);
        // A caller whose roles have changed must not keep the old ones, or what they gave access to.
        if session.caller() != caller {
            *session = registry.session_for(caller.clone());
        } else if session.registry() != registry {
            *session = session.with_registry(registry.clone());
        }
        session.clone()
    }

    pub(super) fn cancel_requests(&self) {
        lock(&self.requests).values().for_each(Cancellation::cancel);
    }

    pub(super) async fn share(&self, board: &Board, caller: &Caller) -> Result<(), Failure> {
        let settings = lock(&self.settings).clone();
        board
            .write(
                caller,
                &name_on_board(&self.id),
                &settings,
                LONGEST_IDLE + RENEW_EVERY,
            )
            .await?;
        *lock(&self.shared_at) = Some(Instant::now());
        Ok(())
    }

    /// Takes over what other processes have been told, and says whether the session is on the board.
    async fn read_settings(&self, board: &Board, caller: &Caller) -> Result<bool, Failure> {
        let Some(settings) = board.read(caller, &name_on_board(&self.id)).await? else {
            return Ok(false);
        };
        *lock(&self.settings) = settings;
        Ok(true)
    }

    /// Waits until its client ends it through another process.
    pub(super) async fn ended_elsewhere(&self, board: &Board, caller: &Caller) {
        let since = Instant::now();
        while board.is_shared() {
            if board.read::<bool>(caller, &ended_name(&self.id)).await == Ok(Some(true)) {
                return;
            }
            pause_before_next_look(since).await;
        }
        std::future::pending().await
    }
}

fn ended_name(id: &str) -> String {
    format!("ended/{id}")
}

fn name_on_board(id: &str) -> String {
    format!("session/{id}")
}

#[derive(Default)]
pub(super) struct Conversations(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_caller: HashMap<Owner, LruCache<String, Held>>,
    count: usize,
}

struct Held {
    conversation: Arc<Conversation>,
    used_at: Instant,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.conversation.dropped.cancel();
    }
}

impl Conversations {
    pub(super) fn get(&self, caller: &Caller, id: &str) -> Option<Arc<Conversation>> {
        let mut table = lock(&self.0);
        let own = table.by_caller.get_mut(&owner(caller))?;
        own.peek(id)
            .filter(|held| held.used_at.elapsed() <= LONGEST_IDLE)?;
        let held = own.get_mut(id)?;
        held.used_at = Instant::now();
        Some(held.conversation.clone())
    }

    /// Past a limit, the caller who has the most loses the one that they have used least lately.
    pub(super) fn insert(&self, caller: &Caller, conversation: Arc<Conversation>) {
        let mut dropped = Vec::new();
        let Table { by_caller, count } = &mut *lock(&self.0);
        if *count >= MOST_IN_ALL {
            by_caller.retain(|_, own| !own.is_empty());
            dropped.extend(
                by_caller
                    .values_mut()
                    .max_by_key(|own| own.len())
                    .and_then(LruCache::pop_lru),
            );
        }
        let own = by_caller
            .entry(owner(caller))
            .or_insert_with(LruCache::unbounded);
        while own.len() >= MOST_PER_CALLER
            || own
                .peek_lru()
                .is_some_and(|(_, held)| held.used_at.elapsed() > LONGEST_IDLE)
        {
            dropped.extend(own.pop_lru());
        }
        dropped.extend(own.push(
            conversation.id.clone(),
            Held {
                conversation,
                used_at: Instant::now(),
            },
        ));
        *count = *count + 1 - dropped.len();
    }

    pub(super) fn count(&self) -> usize {
        lock(&self.0).count
    }

    fn remove(&self, caller: &Caller, id: &str) {
        let mut table = lock(&self.0);
        let removed = table
            .by_caller
            .get_mut(&owner(caller))
            .and_then(|own| own.pop(id));
        table.count -= usize::from(removed.is_some());
    }

    /// The session of this id, whichever process opened it.
    pub(super) async fn find(
        &self,
        board: &Board,
        registry: &Registry,
        caller: &Caller,
        id: &str,
    ) -> Result<Option<Arc<Conversation>>, Failure> {
        let own = self.get(caller, id);
        if !board.is_shared() {
            return Ok(own);
        }
        let is_own = own.is_some();
        let conversation = own.unwrap_or_else(|| {
            Conversation::new(id.to_owned(), registry.session_for(caller.clone()))
        });
        let shared_at = *lock(&conversation.shared_at);
        match conversation.read_settings(board, caller).await {
            Ok(false) if !is_own || shared_at.is_some() => {
                self.remove(caller, id);
                return Ok(None);
            }
            Err(failure) if !is_own => return Err(failure),
            Ok(_) if shared_at.is_none_or(|time| time.elapsed() > RENEW_EVERY) => {
                drop(conversation.share(board, caller).await)
            }
            _ => {}
        }
        // Another request may have taken it in meanwhile.
        Ok(Some(self.get(caller, id).unwrap_or_else(|| {
            self.insert(caller, conversation.clone());
            conversation
        })))
    }

    pub(super) async fn end(
        &self,
        board: &Board,
        caller: &Caller,
        conversation: &Conversation,
    ) -> Result<(), Failure> {
        conversation.cancel_requests();
        self.remove(caller, &conversation.id);
        board
            .write(caller, &ended_name(&conversation.id), &true, RENEW_EVERY)
            .await?;
        board.remove(caller, &name_on_board(&conversation.id)).await
    }
}
