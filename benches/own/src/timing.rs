//! Wall-clock time per call.

use std::time::{Duration, Instant};

use crate::Case;

/// Long enough to hide the clock's own cost, and short enough that most batches are not preempted.
const SHORTEST_BATCH: Duration = Duration::from_micros(500);

/// The median nanoseconds per call of each case, over `rounds` batches.
///
/// The cases take turns, so a busy spell on the machine falls on all of them alike.
pub fn median_nanoseconds(cases: &[Case], rounds: usize) -> Vec<f64> {
    let batch_sizes: Vec<_> = cases.iter().map(batch_size).collect();
    let mut samples = vec![Vec::with_capacity(rounds); cases.len()];
    for _ in 0..rounds {
        for ((case, &calls), samples) in cases.iter().zip(&batch_sizes).zip(&mut samples) {
            samples.push(time(case, calls).as_nanos() as f64 / f64::from(calls));
        }
    }
    samples.into_iter().map(median).collect()
}

fn batch_size(case: &Case) -> u32 {
    let mut calls = 1;
    // A second look keeps one preemption from ending the search early.
    while time(case, calls) < SHORTEST_BATCH || time(case, calls) < SHORTEST_BATCH {
        calls *= 2;
    }
    calls
}

fn time(case: &Case, calls: u32) -> Duration {
    let start = Instant::now();
    case.repeat(calls);
    start.elapsed()
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
