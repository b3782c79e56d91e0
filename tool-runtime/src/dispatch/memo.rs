//! Remembers results, for the cache and for idempotency keys. Calls with one key take turns, so
//! that identical concurrent calls run once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;
use toolwright_core::__private::{extra, weight};

use crate::context::ContextValue;
use crate::id::Digest;
use crate::{BoxFuture, Limits, Outcome, lock};

#[derive(Clone)]
pub(super) struct Finished {
    pub(super) outcome: Outcome,
    pub(super) provided: Vec<ContextValue>,
    /// The build of the registry that it holds for, if other tools had a part in it.
    pub(super) only_for: Option<u128>,
}

impl From<Outcome> for Finished {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            provided: Vec::new(),
            only_for: None,
        }
    }
}

pub(super) struct Terms {
    pub(super) key: Digest,
    /// What every call under the key must agree on.
    pub(super) covers: Digest,
    pub(super) lifetime: Duration,
    /// The build of the registry that asks, where a result must be as fresh as the other tools.
    pub(super) build_id: Option<u128>,
}

#[derive(Default)]
pub(crate) struct Memo(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    slots: HashMap<Digest, Slot>,
    /// Keys by the tick of their last use.
    by_use: BTreeMap<u64, Digest>,
    tick: u64,
    bytes: usize,
}

struct Slot {
    cell: Cell,
    covers: Digest,
    /// When the key was first used, or last gave a new success.
    since: Instant,
    used: u64,
    bytes: usize,
}

type Cell = Arc<tokio::sync::Mutex<Option<Remembered>>>;

struct Remembered {
    finished: Finished,
    at: Instant,
    tick: u64,
}

impl Memo {
    /// The remembered result, or that of `run`. `None` if the key is in use on other terms.
    pub(super) async fn once(
        &self,
        terms: Terms,
        limits: &Limits,
        run: BoxFuture<'_, Finished>,
    ) -> Option<Finished> {
        let (cell, arrived, evicted) = {
            let mut shelf = lock(&self.0);
            (shelf.cell(&terms)?, shelf.tick, shelf.evict(limits))
        };
        drop(evicted);
        let mut remembered = cell.lock().await;
        if let Some(Remembered { finished, at, tick }) = &*remembered {
            // Calls that waited for a run share even its error. Later ones try again.
            let waited_for_it = *tick > arrived;
            let is_fresh = !finished.outcome.is_error() && at.elapsed() < terms.lifetime;
            let is_outdated = finished
                .only_for
                .zip(terms.build_id)
                .is_some_and(|(made_by, asker)| made_by != asker);
            if !is_outdated && (waited_for_it || is_fresh) {
                let mut finished = finished.clone();
                extra(&mut finished.outcome).cached = true;
                return Some(finished);
            }
        }
        let finished = run.await;
        let (tick, evicted) = {
            let mut shelf = lock(&self.0);
            (
                shelf.weigh(&terms.key, &cell, &finished.outcome, limits),
                shelf.evict(limits),
            )
        };
        drop(evicted);
        *remembered = Some(Remembered {
            finished: finished.clone(),
            at: Instant::now(),
            tick,
        });
        Some(finished)
    }
}

impl Shelf {
    fn cell(&mut self, terms: &Terms) -> Option<Cell> {
        self.tick += 1;
        let fresh = || Slot {
            cell: Cell::default(),
            covers: terms.covers,
            since: Instant::now(),
            used: 0,
            bytes: 0,
        };
        let slot = self.slots.entry(terms.key).or_insert_with(fresh);
        if slot.covers != terms.covers {
            if slot.since.elapsed() < terms.lifetime || Arc::strong_count(&slot.cell) > 1 {
                return None;
            }
            *slot = Slot {
                used: slot.used,
                bytes: slot.bytes,
                ..fresh()
            };
        }
        self.by_use.remove(&slot.used);
        slot.used = self.tick;
        self.by_use.insert(self.tick, terms.key);
        Some(slot.cell.clone())
    }

    fn weigh(&mut self, key: &Digest, cell: &Cell, outcome: &Outcome, limits: &Limits) -> u64 {
        if let Some(slot) = self
            .slots
            .get_mut(key)
            .filter(|slot| Arc::ptr_eq(&slot.cell, cell))
        {
            self.bytes -= slot.bytes;
            (slot.bytes, slot.since) = (weight(outcome), Instant::now());
            if slot.bytes <= limits.cache_bytes() {
                self.bytes += slot.bytes;
            } else {
                // It could never fit, so nothing else need go for it.
                self.by_use.remove(&slot.used);
                self.slots.remove(key);
            }
        }
        self.tick += 1;
        self.tick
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
