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
pub(crate) struct MemoryArtifacts(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    by_caller: HashMap<String, Shelf>,
    count: usize,
    bytes: usize,
}

#[derive(Default)]
struct Shelf {
    files: VecDeque<(Artifact, Vec<u8>)>,
    bytes: usize,
}

impl Shelves {
    fn remove(&mut self, caller_id: &str, id: &str) -> Option<()> {
        let shelf = self.by_caller.get_mut(caller_id)?;
        let (_, bytes) = shelf.files.remove(
            shelf
                .files
                .iter()
                .position(|(artifact, _)| artifact.id() == id)?,
        )?;
        shelf.bytes -= bytes.len();
        (self.count, self.bytes) = (self.count - 1, self.bytes - bytes.len());
        if shelf.files.is_empty() {
            self.by_caller.remove(caller_id);
        }
        Some(())
    }

    fn make_room(&mut self, bytes: usize) -> Option<()> {
        while self.count >= MOST_ARTIFACTS || self.bytes + bytes > MOST_BYTES {
            let holding = |shelf: &Shelf| {
                if self.count >= MOST_ARTIFACTS {
                    shelf.files.len()
                } else {
                    shelf.bytes
                }
            };
            let oldest = self
                .by_caller
                .values()
                .filter_map(|shelf| Some((holding(shelf), &shelf.files.front()?.0)));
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
        let mut shelves = lock(&self.0);
        if bytes.len() > MOST_BYTES || shelves.make_room(bytes.len()).is_none() {
            return Box::pin(ready(Err(
                "the artifact is too large to keep in memory; set an artifact store".into(),
            )));
        }
        (shelves.count, shelves.bytes) = (shelves.count + 1, shelves.bytes + bytes.len());
        let shelf = shelves
            .by_caller
            .entry(artifact.caller_id().to_owned())
            .or_default();
        shelf.bytes += bytes.len();
        shelf.files.push_back((artifact, bytes));
        Box::pin(ready(Ok(())))
    }

    fn get<'a>(
        &'a self,
        caller_id: &'a str,
        id: &'a str,
    ) -> StoreFuture<'a, Option<(Artifact, Vec<u8>)>> {
        let shelves = lock(&self.0);
        let mut files = shelves
            .by_caller
            .get(caller_id)
            .into_iter()
            .flat_map(|shelf| &shelf.files);
        Box::pin(ready(Ok(files
            .find(|(artifact, _)| artifact.id() == id)
            .cloned())))
    }

    fn list<'a>(&'a self, caller_id: &'a str) -> StoreFuture<'a, Vec<Artifact>> {
        let shelves = lock(&self.0);
        let files = shelves
            .by_caller
            .get(caller_id)
            .into_iter()
            .flat_map(|shelf| &shelf.files);
        Box::pin(ready(Ok(files
            .map(|(artifact, _)| artifact.clone())
            .collect())))
    }

    fn remove<'a>(&'a self, caller_id: &'a str, id: &'a str) -> StoreFuture<'a, bool> {
        Box::pin(ready(Ok(lock(&self.0).remove(caller_id, id).is_some())))
    }
}
