//! Limits on concurrency and rate, for one tool or for a whole registry.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::policy::Rate;
use crate::{Call, ErrorKind, Policy, ToolError, lock};

#[derive(Default)]
pub(crate) struct Gate {
    concurrency: Option<usize>,
    slots: Option<Arc<Semaphore>>,
    meters: Vec<Meter>,
}

struct Meter {
    rate: Rate,
    per_caller: bool,
    starts: Arc<Mutex<Starts>>,
}

/// When the runs of the last period began.
#[derive(Default)]
struct Starts {
    by_caller: HashMap<String, VecDeque<Instant>>,
    /// Idle callers are forgotten whenever there are this many.
    sweep_at: usize,
}

impl Gate {
    pub(crate) fn new(policy: &Policy) -> Self {
        let meter = |(rate, per_caller): (Option<Rate>, bool)| {
            Some(Meter {
                rate: rate?,
                per_caller,
                starts: Arc::default(),
            })
        };
        Self {
            concurrency: policy.concurrency,
            slots: policy
                .concurrency
                .map(|calls| Arc::new(Semaphore::new(calls.min(Semaphore::MAX_PERMITS)))),
            meters: [(policy.rate_per_caller, true), (policy.rate, false)]
                .into_iter()
                .filter_map(meter)
                .collect(),
        }
    }

    /// Counts on from the gate that this one replaces.
    pub(crate) fn continue_from(&mut self, old: &Self) {
        if self.concurrency == old.concurrency {
            self.slots.clone_from(&old.slots);
        }
        for meter in &mut self.meters {
            if let Some(old) = old
                .meters
                .iter()
                .find(|old| old.per_caller == meter.per_caller)
            {
                meter.starts = old.starts.clone();
            }
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.slots.is_none() && self.meters.is_empty()
    }
}

impl Starts {
    fn recent(&mut self, caller: &str, period: Duration, now: Instant) -> &mut VecDeque<Instant> {
        let is_recent = |start: &Instant| now.duration_since(*start) < period;
        if self.by_caller.len() >= self.sweep_at {
            self.by_caller
                .retain(|_, starts| starts.back().is_some_and(is_recent));
            self.sweep_at = 2 * self.by_caller.len() + 64;
        }
        let starts = self.by_caller.entry(caller.to_owned()).or_default();
        while starts.pop_front_if(|start| !is_recent(start)).is_some() {}
        starts
    }
}

/// Counts one run against every rate that applies, or against none if one of them is used up.
pub(super) fn count_run(call: &Call) -> Result<(), ToolError> {
    let meters = call
        .entry
        .gate
        .meters
        .iter()
        .chain(&call.passage.settings().gate.meters);
    // Always the tool's locks before the registry's, so that two calls cannot wait for each other.
    let mut locked: Vec<_> = meters.map(|meter| (meter, lock(&meter.starts))).collect();
    let (now, mut windows) = (Instant::now(), Vec::new());
    for (meter, starts) in &mut locked {
        let Rate { runs, period } = meter.rate;
        let recent = starts.recent(
            if meter.per_caller {
                call.caller().id()
            } else {
                ""
            },
            period,
            now,
        );
        // After a reload that lowered the rate, there can be more starts than it allows.
        if let Some(oldest) = recent
            .len()
            .checked_sub(runs)
            .and_then(|index| recent.get(index))
        {
            let seconds = period
                .saturating_sub(now.duration_since(*oldest))
                .as_secs_f64()
                .ceil() as u64;
            let name = call.spec().name();
            let message = format!(
                "`{name}` was not run: the limit of {runs} in {period:?} is used up. Try again in {seconds}s."
            );
            return Err(ToolError::new(ErrorKind::Denied, message)
                .with_metadata("retry_after_seconds", seconds));
        }
        windows.push(recent);
    }
    windows.into_iter().for_each(|recent| recent.push_back(now));
    Ok(())
}

/// A nested call works in the slots that the calls around it hold, or it would wait for them for ever.
pub(super) async fn wait_for_turn(call: &Call) -> Vec<OwnedSemaphorePermit> {
    let around = std::iter::successors(call.passage.options.parent.as_ref(), |outer| {
        outer.passage.options.parent.as_ref()
    });
    // A step's call comes before any attempt, and holds no slot.
    let holders: Vec<_> = around
        .filter(|outer| outer.attempt.permits().is_some())
        .collect();
    let own = call.entry.gate.slots.as_ref().filter(|_| {
        !holders
            .iter()
            .any(|outer| outer.entry.identity == call.entry.identity)
    });
    let general = call
        .passage
        .settings()
        .gate
        .slots
        .as_ref()
        .filter(|_| holders.is_empty());
    // The registry's slot comes first, as it does for a nested call, so that the two cannot deadlock.
    let mut permits = Vec::new();
    for slots in [general, own].into_iter().flatten() {
        permits.extend(slots.clone().acquire_owned().await);
    }
    permits
}
