//! 100,000 calls over 100 sessions. It is a program of its own, because it weighs the whole heap.

use std::alloc::System;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use test_support::workload::{self, SESSIONS, Workload};
use toolwright::{AuditSink, Record, StoreFuture};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const CALLS: usize = 100_000;

/// Digests of what was seen, in room that is taken beforehand.
#[derive(Clone)]
struct Seen(Arc<Mutex<Vec<u64>>>);

impl Seen {
    fn new() -> Self {
        Self(Arc::new(Mutex::new(Vec::with_capacity(CALLS))))
    }

    fn add(&self, id: &str, text: &str) {
        let mut digest = DefaultHasher::new();
        (id, text).hash(&mut digest);
        self.0.lock().unwrap().push(digest.finish());
    }

    fn sorted(&self) -> Vec<u64> {
        let mut digests = self.0.lock().unwrap().clone();
        digests.sort_unstable();
        digests
    }
}

impl AuditSink for Seen {
    fn end(&self, record: Record) -> StoreFuture<'static, ()> {
        self.add(record.id(), record.text().unwrap());
        Box::pin(async { Ok(()) })
    }
}

fn bytes_in_use() -> usize {
    let stats = HEAP.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

#[test]
fn each_call_has_one_outcome_and_one_record_and_memory_levels_off() {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(4)
        .max_blocking_threads(8)
        .enable_time()
        .build()
        .unwrap();
    let outcomes = Seen::new();
    let records = Seen::new();
    let workload = runtime.block_on(Workload::new(
        &workload::builder().audit(records.clone()).build().unwrap(),
    ));
    let rounds = CALLS / SESSIONS / 10;
    let [early, late] = [0..rounds / 5, rounds / 5..rounds].map(|rounds| {
        let outcomes = outcomes.clone();
        runtime.block_on(workload.run(rounds, move |outcome| {
            outcomes.add(outcome.record_id().unwrap(), outcome.text())
        }));
        bytes_in_use()
    });
    println!("{early} bytes in use after a fifth of the calls, {late} after all");
    // A leak of 8 bytes a call would show.
    assert!(late < early + 500_000, "{early} bytes grew to {late}");

    let mut outcomes = outcomes.sorted();
    assert!(outcomes == records.sorted(), "outcomes and records differ");
    outcomes.dedup();
    assert_eq!(outcomes.len(), CALLS);
}
