//! What a caller has uploaded is read when they next look something up, and is kept apart for them.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use lru::LruCache;
use toolwright::{Artifact, Call, Part, Rich, ToolError};

use crate::lock;

/// Another caller's is dropped to make room, and read again when they are back.
const MOST_CALLERS: usize = 64;
const MOST_UPLOADS: usize = 50;

type CallerCache<T> = Arc<tokio::sync::Mutex<Option<T>>>;

/// A caller's id and tenant.
type Owner = (String, Option<String>);

pub(crate) struct PerCaller<T>(Mutex<LruCache<Owner, CallerCache<T>>>);

impl<T> PerCaller<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(LruCache::new(
            const { NonZeroUsize::new(MOST_CALLERS).unwrap() },
        )))
    }

    /// The caller's latest uploads of a kind, oldest first, and the place for what is made of them. An upload
    /// replaces an earlier one of its name.
    pub(crate) async fn of(
        &self,
        call: &Call,
        is_wanted: fn(&str) -> bool,
    ) -> Result<Option<(Vec<Artifact>, CallerCache<T>)>, ToolError> {
        let mut all = call.artifacts().list().await?;
        let mut latest = Vec::<Artifact>::new();
        all.sort_by_key(Artifact::created_at);
        for artifact in all
            .into_iter()
            .rev()
            .filter(|artifact| is_wanted(artifact.name()))
        {
            if latest.len() < MOST_UPLOADS
                && latest.iter().all(|later| later.name() != artifact.name())
            {
                latest.insert(0, artifact);
            }
        }
        let caller = call.caller();
        let owner = (caller.id().to_owned(), caller.tenant().map(str::to_owned));
        let mut callers = lock(&self.0);
        if latest.is_empty() {
            callers.pop(&owner);
            return Ok(None);
        }
        Ok(Some((
            latest,
            callers.get_or_insert(owner, CallerCache::default).clone(),
        )))
    }
}

/// A lookup's result stays a plain list, so the uploads that could not be read are told beside it.
pub(crate) fn with_problems<T>(result: T, problems: &[String]) -> Rich<T> {
    let part = |problem| Part::markdown(format!("An upload was left out. {problem}"));
    problems
        .iter()
        .map(part)
        .fold(Rich::new(result), Rich::with_part)
}
