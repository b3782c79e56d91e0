//! One key is one run. Once the tool has started, a repeat gets that run's outcome, be it a success or an error.
//! A call that ends before that leaves its key free.
//!
//! Calls of this process take turns in memory. With a [`KeyStore`](crate::KeyStore), the one whose turn it is also takes
//! the key there. A task's key is its executor's to keep.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashSet;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::key_lease::{self, Claim, Lease};
use super::pipeline::{Configured, Finished, Rest, Stage};
use super::results::{Results, Turn};
use super::run;
use super::state::{CallState, Dependencies};
use crate::id::Digest;
use crate::{BoxFuture, Call, ErrorKind, ToolError, lock};

pub(super) const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// Without a store. They take about 150 MB.
const MOST_SPENT: usize = 2_000_000;

pub(super) fn stage() -> Configured {
    Some(Arc::new(IdempotencyKey))
}

struct IdempotencyKey;

impl Stage for IdempotencyKey {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        Box::pin(async move {
            let options = &call.state.options;
            let Some(key) = options
                .idempotency_key
                .as_ref()
                .filter(|_| !options.is_key_minted)
            else {
                return rest.run(call).await;
            };
            if let Err(answer) = take(call, call.scoped_key(key)).await {
                return answer;
            }
            let finished = rest.run(call).await;
            if let Some(stored) = settle(&call.state, &finished) {
                stored.await;
            }
            finished
        })
    }

    fn reads_arguments(&self) -> bool {
        true
    }
}

/// The keys that this process knows of.
#[derive(Default)]
pub(crate) struct Keys {
    results: Arc<Results>,
    /// Without a store, a key is remembered here even once its result has had to make room.
    spent: Mutex<Spent>,
}

#[derive(Default)]
struct Spent {
    keys: HashSet<[u8; 16]>,
    oldest_first: VecDeque<(Instant, [u8; 16])>,
}

/// A key that a call has taken. It is in the call's state, so that any ending settles it.
pub(super) struct HeldKey {
    key: Digest,
    turn: Turn,
    lease: Option<Lease>,
    runs_here: bool,
}

/// An error is the answer that the call gets without running.
async fn take(call: &Call, key: Digest) -> Result<(), Finished> {
    let settings = call.state.settings();
    let name = call.spec().name();
    let runs_here = run::runner(call).runs_here();
    // A repeat waits as long as the first call may run. A task may wait in its queue besides.
    let attempts = call.entry.policy.retries.unwrap_or(0).saturating_add(1);
    let longest_wait = if runs_here {
        call.entry.timeout.saturating_mul(attempts)
    } else {
        Duration::MAX
    };
    let started = Instant::now();
    let turn = tokio::time::timeout(
        longest_wait,
        settings.keys.results.turn(key, &settings.limits),
    );
    let turn = turn.await.map_err(|_| still_running(name))?;

    if let Some(remembered) = turn
        .remembered()
        .filter(|remembered| remembered.is_younger_than(LIFETIME))
    {
        // A task's error may be that of waiting for it, so a later call asks the executor.
        if runs_here || !remembered.is_error() || turn.waited_for(remembered) {
            let is_same_call = remembered.arguments == call.state.arguments_digest();
            return Err(if is_same_call {
                remembered.replay()
            } else {
                conflicting_key().into()
            });
        }
    }
    let lease = match &settings.key_store {
        _ if !runs_here => None,
        Some(store) => match key_lease::claim(
            store,
            call,
            &key,
            longest_wait.saturating_sub(started.elapsed()),
        )
        .await
        {
            Claim::Taken(lease) => Some(lease),
            Claim::Answer(outcome) => return Err(outcome.into()),
        },
        None => lock(&settings.keys.spent)
            .check(&key, name)
            .map(|()| None)?,
    };
    *lock(&call.state.key) = Some(HeldKey {
        key,
        turn,
        lease,
        runs_here,
    });
    Ok(())
}

/// Gives the call's key its result, unless it holds none. The future ends once the store has been told, and need not be polled.
pub(super) fn settle(
    state: &Arc<CallState>,
    finished: &Finished,
) -> Option<BoxFuture<'static, ()>> {
    let outliving = lock(&state.outliving).take();
    let held = lock(&state.key).take()?;
    let was_given_up = matches!(
        finished.outcome.error_kind(),
        Some(ErrorKind::Timeout | ErrorKind::Cancelled)
    );
    if let (Some((attempt, thread)), true, Some(runtime)) =
        (outliving, was_given_up, &state.runtime)
    {
        runtime.spawn(hold_until_thread_ends(
            held,
            attempt,
            thread,
            finished.clone(),
        ));
        return None;
    }
    // A call that has paused is resumed with its key.
    let has_run =
        !finished.outcome.is_error() || (state.attempts() > 0 && state.paused_for().is_none());
    held.end(state, has_run.then_some(finished))
}

/// A plain `fn` cannot be stopped, so a repeat waits for it, and gets what it really gave.
async fn hold_until_thread_ends(
    held: HeldKey,
    attempt: Call,
    thread: JoinHandle<run::Ran>,
    given_up: Finished,
) {
    let finished = match thread.await {
        Ok(ran) => Some(run::finish(&attempt, ran.unwrap_or_else(Into::into))),
        // It was still waiting for a thread.
        Err(cause) if cause.is_cancelled() && attempt.attempt() == 1 => None,
        Err(_) => Some(given_up),
    };
    held.end(&attempt.state, finished.as_ref());
}

impl HeldKey {
    /// `None` frees the key.
    fn end(self, state: &CallState, finished: Option<&Finished>) -> Option<BoxFuture<'static, ()>> {
        let stored = self
            .lease
            .map(|lease| lease.end(state, finished.map(|finished| &finished.outcome)));
        if let Some(finished) = finished {
            if self.runs_here && stored.is_none() {
                lock(&state.settings().keys.spent).add(&self.key);
            }
            self.turn.remember(
                finished.clone(),
                state.arguments_digest(),
                Dependencies::default(),
            );
        }
        stored
    }
}

impl Spent {
    fn check(&mut self, key: &Digest, name: &str) -> Result<(), ToolError> {
        while let Some((_, expired)) = self
            .oldest_first
            .pop_front_if(|(at, _)| at.elapsed() >= LIFETIME)
        {
            self.keys.remove(&expired);
        }
        if self.keys.contains(&short(key)) {
            return Err(result_is_gone(name));
        }
        if self.keys.len() >= MOST_SPENT {
            let message = format!(
                "`{name}` was not run, because no more idempotency keys can be kept just now. Try again later."
            );
            let cause = format!(
                "{MOST_SPENT} keys were used within a day; attach a store, which has no such limit"
            );
            return Err(ToolError::new(ErrorKind::Denied, message).with_source(cause));
        }
        Ok(())
    }

    fn add(&mut self, key: &Digest) {
        self.keys.insert(short(key));
        self.oldest_first.push_back((Instant::now(), short(key)));
    }
}

fn short(key: &Digest) -> [u8; 16] {
    std::array::from_fn(|index| key[index])
}

pub(crate) fn conflicting_key() -> ToolError {
    ToolError::invalid_arguments(
        "This idempotency key was used before with other arguments. Send the same arguments, or a new key.",
    )
}

pub(super) fn still_running(name: &str) -> ToolError {
    let message = format!(
        "`{name}` was not run again: an earlier call with this idempotency key has not ended, so its effect is unknown. Ask again later with the same key."
    );
    ToolError::new(ErrorKind::Timeout, message).permanent()
}

pub(super) fn result_is_gone(name: &str) -> ToolError {
    let message = format!(
        "`{name}` was not run again: it has run with this idempotency key already, and that result is no longer kept."
    );
    ToolError::failed(message).permanent()
}
