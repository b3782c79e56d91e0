//! Limits on rate and concurrency, for one tool and for a whole registry. A rate is counted here. A slot is waited
//! for inside `timeout`, since that wait counts against the attempt's time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::pipeline::{Configured, Finished, Rest, Stage};
use crate::id::{self, Digest};
use crate::policy::Rate;
use crate::registry::{Entry, Settings};
use crate::{BoxFuture, Call, ErrorKind, Policy, RateStore, RateWindow, ToolError, lock};

pub(super) fn stage(entry: &Entry, settings: &Settings) -> Configured {
    (entry.limiter.has_limits() || settings.limiter.has_limits()).then(|| Arc::new(Limits) as _)
}

struct Limits;

impl Stage for Limits {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        Box::pin(async move {
            match count_run(call).await {
                Ok(()) => rest.run(call).await,
                Err(refusal) => refusal.into(),
            }
        })
    }
}

#[derive(Default)]
pub(crate) struct Limiter {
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
    by_caller: HashMap<Digest, VecDeque<Instant>>,
    /// Idle callers are forgotten whenever there are this many.
    sweep_at: usize,
}

impl Limiter {
    pub(crate) fn new(policy: &Policy) -> Self {
        let meter = |rate: Option<Rate>, per_caller| {
            Some(Meter {
                rate: rate?,
                per_caller,
                starts: Arc::default(),
            })
        };
        let meters = [
            meter(policy.rate_per_caller, true),
            meter(policy.rate, false),
        ];
        Self {
            concurrency: policy.concurrency,
            slots: policy
                .concurrency
                .map(|calls| Arc::new(Semaphore::new(calls.min(Semaphore::MAX_PERMITS)))),
            meters: meters.into_iter().flatten().collect(),
        }
    }

    /// Counts on from the limiter that this one replaces.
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

    fn has_limits(&self) -> bool {
        self.slots.is_some() || !self.meters.is_empty()
    }
}

impl Starts {
    fn recent(&mut self, caller: Digest, period: Duration, now: Instant) -> &mut VecDeque<Instant> {
        let is_recent = |start: &Instant| now.duration_since(*start) < period;
        if self.by_caller.len() >= self.sweep_at {
            self.by_caller
                .retain(|_, starts| starts.back().is_some_and(is_recent));
            self.sweep_at = 2 * self.by_caller.len() + 64;
        }
        let starts = self.by_caller.entry(caller).or_default();
        while starts.pop_front_if(|start| !is_recent(start)).is_some() {}
        starts
    }
}

/// Counts one run against every rate that applies, or against none if one of them is used up.
pub(super) async fn count_run(call: &Call) -> Result<(), ToolError> {
    let settings = call.state.settings();
    if call.entry.limiter.meters.is_empty() && settings.limiter.meters.is_empty() {
        return Ok(());
    }
    let full = match &settings.rate_store {
        Some(store) => count_in_store(&**store, call).await?,
        None => count_in_memory(call),
    };
    let Some((Rate { runs, period }, wait)) = full else {
        return Ok(());
    };
    let seconds = wait.as_secs_f64().ceil() as u64;
    let name = call.spec().name();
    let message = format!(
        "`{name}` was not run: the limit of {runs} in {period:?} is used up. Try again in {seconds}s."
    );
    Err(ToolError::new(ErrorKind::Denied, message).with_metadata("retry_after_seconds", seconds))
}

/// Always the tool's before the registry's, so that two calls cannot wait for each other's locks. Each comes with the
/// tool that it is for.
fn meters(call: &Call) -> impl Iterator<Item = (&Meter, &str)> {
    let own = call
        .entry
        .limiter
        .meters
        .iter()
        .map(|meter| (meter, call.spec().name()));
    own.chain(
        call.state
            .settings()
            .limiter
            .meters
            .iter()
            .map(|meter| (meter, "")),
    )
}

/// Gives the rate that is used up, and for how long.
fn count_in_memory(call: &Call) -> Option<(Rate, Duration)> {
    let mut locked: Vec<_> = meters(call)
        .map(|(meter, _)| (meter, lock(&meter.starts)))
        .collect();
    let now = Instant::now();
    let mut windows = Vec::new();
    for (meter, starts) in &mut locked {
        let caller = if meter.per_caller {
            id::digest_for(call.caller(), &[])
        } else {
            Digest::default()
        };
        let recent = starts.recent(caller, meter.rate.period, now);
        // After a reload that lowered the rate, there can be more starts than it allows.
        if let Some(oldest) = recent
            .len()
            .checked_sub(meter.rate.runs)
            .and_then(|index| recent.get(index))
        {
            return Some((
                meter.rate,
                meter
                    .rate
                    .period
                    .saturating_sub(now.duration_since(*oldest)),
            ));
        }
        windows.push(recent);
    }
    for recent in windows {
        recent.push_back(now);
    }
    None
}

async fn count_in_store(
    store: &dyn RateStore,
    call: &Call,
) -> Result<Option<(Rate, Duration)>, ToolError> {
    let window = |(meter, tool): (&Meter, &str)| {
        let scope = [tool.as_bytes()];
        let key = if meter.per_caller {
            id::digest_for(call.caller(), &scope)
        } else {
            id::digest(&scope)
        };
        RateWindow {
            key: id::hex(&key),
            runs: meter.rate.runs,
            period: meter.rate.period,
        }
    };
    let unavailable = |cause| {
        let message = format!(
            "`{}` was not run, because its rate could not be recorded. Try again later.",
            call.spec().name()
        );
        ToolError::new(ErrorKind::Denied, message).with_source(cause)
    };
    let windows = meters(call).map(window).collect();
    let Some((index, wait)) = store.count_run(windows).await.map_err(unavailable)? else {
        return Ok(None);
    };
    let (meter, _) = meters(call)
        .nth(index)
        .ok_or_else(|| unavailable("the store named no window of this call".into()))?;
    Ok(Some((meter.rate, wait)))
}

/// A nested call works in the slots that the calls around it hold, or it would wait for them for ever.
pub(super) async fn wait_for_slots(call: &Call) -> Vec<OwnedSemaphorePermit> {
    // A step's call comes before any attempt, and holds no slot.
    let holders: Vec<_> = call
        .state
        .outer_calls()
        .filter(|outer| outer.attempt.permits().is_some())
        .collect();
    let is_inside_itself = holders
        .iter()
        .any(|outer| outer.entry.identity == call.entry.identity);
    let own = call
        .entry
        .limiter
        .slots
        .as_ref()
        .filter(|_| !is_inside_itself);
    let general = call
        .state
        .settings()
        .limiter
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
