//! Where a request's context lives.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::Duration;

use lru::LruCache;
use tokio::time::Instant;
use toolwright::{Caller, Registry, Session};

use crate::lock;

pub(super) const MOST_SESSIONS: usize = 10_000;

/// A caller's id and tenant.
type Owner = (String, Option<String>);

/// One session for each caller: of one connection, or of all requests that have none.
pub(super) struct Sessions {
    by_caller: Mutex<LruCache<Owner, (Session, Instant)>>,
    longest_idle: Option<Duration>,
}

impl Sessions {
    pub(super) fn new(longest_idle: Option<Duration>) -> Self {
        let by_caller = LruCache::sparse(const { NonZeroUsize::new(MOST_SESSIONS).unwrap() });
        Self {
            by_caller: Mutex::new(by_caller),
            longest_idle,
        }
    }

    pub(super) fn of(&self, caller: &Caller, registry: &Registry) -> Session {
        let mut sessions = lock(&self.by_caller);
        let now = Instant::now();
        let is_stale = |used: &Instant| {
            self.longest_idle
                .is_some_and(|longest| now - *used > longest)
        };
        while sessions
            .peek_lru()
            .is_some_and(|(_, (_, used))| is_stale(used))
        {
            sessions.pop_lru();
        }
        let owner = (caller.id().to_owned(), caller.tenant().map(str::to_owned));
        match sessions.get_mut(&owner) {
            // A caller whose roles have changed must not keep the old ones, or what they gave access to.
            Some((session, used)) if session.caller() == caller => {
                if session.registry() != registry {
                    *session = session.with_registry(registry.clone());
                }
                *used = now;
                session.clone()
            }
            _ => {
                let session = registry.session_for(caller.clone());
                sessions.put(owner, (session.clone(), now));
                session
            }
        }
    }
}
