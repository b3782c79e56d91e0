//! Results in memory, for the cache and for idempotency keys. Calls under one key take turns.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;
use toolwright_core::__private::{extra, weight};

use super::pipeline::Finished;
use super::state::Dependencies;
use crate::id::Digest;
use crate::{Limits, lock};

#[derive(Default)]
pub(crate) struct Results(Mutex<Table>);

#[derive(Default)]
struct Table {
    slots: HashMap<Digest, Slot>,
    /// Keys by the tick of their last use.
    by_use: BTreeMap<u64, Digest>,
    tick: u64,
    bytes: usize,
}

struct Slot {
    cell: Arc<tokio::sync::Mutex<Option<Remembered>>>,
    used: u64,
    bytes: usize,
}

pub(super) struct Remembered {
    finished: Finished,
    /// The arguments that it is the result of.
    pub(super) arguments: Digest,
    pub(super) dependencies: Dependencies,
    at: Instant,
    tick: u64,
}

impl Remembered {
    pub(super) fn is_error(&self) -> bool {
        self.finished.outcome.is_error()
    }

    pub(super) fn is_younger_than(&self, lifetime: Duration) -> bool {
        self.at.elapsed() < lifetime
    }

    pub(super) fn replay(&self) -> Finished {
        let mut finished = self.finished.clone();
        extra(&mut finished.outcome).cached = true;
        finished
    }
}

/// The right to read and write one key's result. The next call under that key waits until this is dropped.
pub(super) struct Turn {
    results: Arc<Results>,
    key: Digest,
    limits: Limits,
    /// The tick at which this call began to wait.
    arrived: u64,
    cell: OwnedMutexGuard<Option<Remembered>>,
}

impl Results {
    pub(super) async fn turn(self: &Arc<Self>, key: Digest, limits: &Limits) -> Turn {
        let (cell, arrived, evicted) = {
            let mut table = lock(&self.0);
            (table.touch(key), table.tick, table.evict(limits))
        };
        drop(evicted);
        Turn {
            results: self.clone(),
            key,
            limits: *limits,
            arrived,
            cell: cell.lock_owned().await,
        }
    }
}

impl Turn {
    pub(super) fn remembered(&self) -> Option<&Remembered> {
        self.cell.as_ref()
    }

    /// Whether the result came while this call waited for its turn.
    pub(super) fn waited_for(&self, remembered: &Remembered) -> bool {
        remembered.tick > self.arrived
    }

    pub(super) fn remember(
        mut self,
        finished: Finished,
        arguments: Digest,
        dependencies: Dependencies,
    ) {
        let bytes = weight(&finished.outcome).saturating_add(finished.provided_bytes);
        let (tick, evicted) = {
            let mut table = lock(&self.results.0);
            table.weigh(
                &self.key,
                OwnedMutexGuard::mutex(&self.cell),
                bytes,
                &self.limits,
            );
            table.tick += 1;
            (table.tick, table.evict(&self.limits))
        };
        drop(evicted);
        *self.cell = Some(Remembered {
            finished,
            arguments,
            dependencies,
            at: Instant::now(),
            tick,
        });
    }
}

impl Table {
    fn touch(&mut self, key: Digest) -> Arc<tokio::sync::Mutex<Option<Remembered>>> {
        self.tick += 1;
        let slot = self.slots.entry(key).or_insert_with(|| Slot {
            cell: Arc::default(),
            used: 0,
            bytes: 0,
        });
        self.by_use.remove(&slot.used);
        slot.used = self.tick;
        self.by_use.insert(self.tick, key);
        slot.cell.clone()
    }

    fn weigh(
        &mut self,
        key: &Digest,
        cell: &Arc<tokio::sync::Mutex<Option<Remembered>>>,
        bytes: usize,
        limits: &Limits,
    ) {
        let Some(slot) = self
            .slots
            .get_mut(key)
            .filter(|slot| Arc::ptr_eq(&slot.cell, cell))
        else {
            return;
        };
        self.bytes -= slot.bytes;
        slot.bytes = bytes;
        if bytes <= limits.cache_bytes() {
            self.bytes += bytes;
        } else {
            // It could never fit, so nothing else need go for it.
            self.by_use.remove(&slot.used);
            self.slots.remove(key);
        }
    }

    /// Takes out the least recently used, but none that a call is at. They hold the user's values,
    /// so they are dropped once the lock is let go.
    fn evict(&mut self, limits: &Limits) -> Vec<Slot> {
        let mut evicted = Vec::new();
        while self.slots.len() > limits.cache_entries() || self.bytes > limits.cache_bytes() {
            let is_idle = |key: &&Digest| {
                self.slots
                    .get(*key)
                    .is_some_and(|slot| Arc::strong_count(&slot.cell) == 1)
            };
            let Some(slot) = self
                .by_use
                .values()
                .find(is_idle)
                .copied()
                .and_then(|key| self.slots.remove(&key))
            else {
                break;
            };
            self.by_use.remove(&slot.used);
            self.bytes -= slot.bytes;
            evicted.push(slot);
        }
        evicted
    }
}
