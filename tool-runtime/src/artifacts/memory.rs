use std::collections::VecDeque;
use std::future::ready;
use std::sync::Mutex;

use foldhash::HashMap;

use super::ArtifactStore;
use crate::{Artifact, StoreFuture, lock};

const MOST_ARTIFACTS: usize = 10_000;
const MOST_BYTES: usize = 256 << 20;

/// When it is full, the caller who holds the most makes room, so that nobody can push out the files
/// of a modest one.
#[derive(Default)]
pub(crate) struct MemoryArtifacts(Mutex<AllFiles>);

#[derive(Default)]
struct AllFiles {
    by_caller: HashMap<String, CallerFiles>,
    count: usize,
    bytes: usize,
}

#[derive(Default)]
struct CallerFiles {
    files: VecDeque<(Artifact, Vec<u8>)>,
    bytes: usize,
}

impl AllFiles {
    fn remove(&mut self, caller_id: &str, id: &str) -> Option<()> {
        let own = self.by_caller.get_mut(caller_id)?;
        let (_, bytes) = own.files.remove(
            own.files
                .iter()
                .position(|(artifact, _)| artifact.id() == id)?,
        )?;
        own.bytes -= bytes.len();
        (self.count, self.bytes) = (self.count - 1, self.bytes - bytes.len());
        if own.files.is_empty() {
            self.by_caller.remove(caller_id);
        }
        Some(())
    }

    fn make_room(&mut self, bytes: usize) -> Option<()> {
        while self.count >= MOST_ARTIFACTS || self.bytes + bytes > MOST_BYTES {
            let holding = |own: &CallerFiles| {
                if self.count >= MOST_ARTIFACTS {
                    own.files.len()
                } else {
                    own.bytes
                }
            };
            let oldest = self
                .by_caller
                .values()
                .filter_map(|own| Some((holding(own), &own.files.front()?.0)));
            let (_, artifact) = oldest.max_by_key(|(holding, artifact)| {
                (*holding, std::cmp::Reverse(artifact.created_at()))
            })?;
            let artifact = artifact.clone();
            self.remove(artifact.caller_id(), artifact.id())?;
        }
        Some(())
    }
}

impl ArtifactStore for MemoryArtifacts {
    fn insert(&self, artifact: Artifact, bytes: Vec<u8>) -> StoreFuture<'_, ()> {
        let mut all = lock(&self.0);
        if bytes.len() > MOST_BYTES || all.make_room(bytes.len()).is_none() {
            return Box::pin(ready(Err(
                "the artifact is too large to keep in memory; set an artifact store".into(),
            )));
        }
        (all.count, all.bytes) = (all.count + 1, all.bytes + bytes.len());
        let own = all
            .by_caller
            .entry(artifact.caller_id().to_owned())
            .or_default();
        own.bytes += bytes.len();
        own.files.push_back((artifact, bytes));
        Box::pin(ready(Ok(())))
    }

    fn get<'a>(
        &'a self,
        caller_id: &'a str,
        id: &'a str,
    ) -> StoreFuture<'a, Option<(Artifact, Vec<u8>)>> {
        let all = lock(&self.0);
        let mut files = all
            .by_caller
            .get(caller_id)
            .into_iter()
            .flat_map(|own| &own.files);
        Box::pin(ready(Ok(files
            .find(|(artifact, _)| artifact.id() == id)
            .cloned())))
    }

    fn list<'a>(&'a self, caller_id: &'a str) -> StoreFuture<'a, Vec<Artifact>> {
        let all = lock(&self.0);
        let files = all
            .by_caller
            .get(caller_id)
            .into_iter()
            .flat_map(|own| &own.files);
        Box::pin(ready(Ok(files
            .map(|(artifact, _)| artifact.clone())
            .collect())))
    }

    fn remove<'a>(&'a self, caller_id: &'a str, id: &'a str) -> StoreFuture<'a, bool> {
        Box::pin(ready(Ok(lock(&self.0).remove(caller_id, id).is_some())))
    }
}
