//! An idempotency key in a [`KeyStore`]. Its holder says every few seconds that it is alive. If it stops saying so,
//! only an idempotent tool is run again, so no clock decides whether an effect happens twice.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use toolwright_core::__private::{Packed, extra, weight};

use super::idempotency_key::{LIFETIME, conflicting_key, result_is_gone, still_running};
use super::state::CallState;
use crate::id::{self, Digest};
use crate::{BoxFuture, Call, ErrorKind, KeyStore, Outcome, StoreError, ToolError};

const RENEW_EVERY: Duration = Duration::from_secs(3);
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// A larger result is not stored, and a repeat in another process is told so.
const MOST_RESULT_BYTES: usize = 8 << 20;
/// How often the end of a run is written, a renewal apart, while the store is away.
const MOST_WRITES: u32 = 100;

/// A key's value in the store.
#[derive(Serialize, Deserialize)]
struct Stored {
    holder: String,
    /// A digest of the arguments, with secrets left out.
    arguments: String,
    /// `None` once the run has ended.
    alive_until: Option<SystemTime>,
    outcome: Option<Packed>,
}

pub(super) enum Claim {
    Taken(Lease),
    /// The key is another call's, or the store cannot be asked.
    Answer(Outcome),
}

/// Dropping it frees the key.
pub(super) struct Lease(oneshot::Sender<(End, oneshot::Sender<()>)>);

enum End {
    NotRun,
    Ran(Option<Box<Packed>>),
}

/// It works on a task of its own, so that a call which is dropped leaves no key half taken.
pub(super) async fn claim(
    store: &Arc<dyn KeyStore>,
    call: &Call,
    key: &Digest,
    longest_wait: Duration,
) -> Claim {
    let name = call.spec().name();
    let holder = Holder {
        store: store.clone(),
        key: id::hex(key),
        id: call.id().to_owned(),
        tool: name.to_owned(),
        arguments: id::hex(&call.state.arguments_digest_without_secrets()),
        is_idempotent: call.spec().is_idempotent(),
    };
    let (reply, claim) = oneshot::channel();
    tokio::spawn(holder.claim_and_hold(longest_wait, reply));
    claim
        .await
        .unwrap_or_else(|cause| Claim::Answer(unavailable(name, cause.into())))
}

impl Lease {
    /// `None` frees the key. The future ends once the store has been tried.
    pub(super) fn end(
        self,
        state: &CallState,
        outcome: Option<&Outcome>,
    ) -> BoxFuture<'static, ()> {
        let pack = |outcome: &Outcome| {
            let mut outcome = outcome.clone();
            state.secrets().scrub_outcome(&mut outcome);
            Box::new(outcome.into())
        };
        let end = match outcome {
            Some(outcome) => {
                End::Ran((weight(outcome) <= MOST_RESULT_BYTES).then(|| pack(outcome)))
            }
            None => End::NotRun,
        };
        let (tried, was_tried) = oneshot::channel();
        let _ = self.0.send((end, tried));
        Box::pin(async { drop(was_tried.await) })
    }
}

struct Holder {
    store: Arc<dyn KeyStore>,
    key: String,
    id: String,
    tool: String,
    arguments: String,
    is_idempotent: bool,
}

impl Holder {
    async fn claim_and_hold(self, longest_wait: Duration, reply: oneshot::Sender<Claim>) {
        match self.claim(longest_wait, &reply).await {
            Ok(None) => {
                let (lease, end) = oneshot::channel();
                let _ = reply.send(Claim::Taken(Lease(lease)));
                self.hold(end).await;
            }
            Ok(Some(answer)) => drop(reply.send(Claim::Answer(answer))),
            Err(cause) => {
                let _ = reply.send(Claim::Answer(unavailable(&self.tool, cause)));
                // The store may have taken it after all.
                let _ = self.store.remove(&self.key, &self.id).await;
            }
        }
    }

    /// `None` if the key is now ours.
    async fn claim(
        &self,
        longest_wait: Duration,
        reply: &oneshot::Sender<Claim>,
    ) -> Result<Option<Outcome>, StoreError> {
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        let mut is_free = true;
        loop {
            if is_free && self.say_alive().await? {
                return Ok(None);
            }
            let stored = self.store.get(&self.key).await?;
            let stored: Option<Stored> = stored.as_deref().map(serde_json::from_str).transpose()?;
            is_free = stored.is_none();
            if let Some(stored) = stored {
                if stored.arguments != self.arguments {
                    return Ok(Some(conflicting_key().into()));
                }
                match stored.alive_until {
                    None => return Ok(Some(self.replay(stored.outcome))),
                    Some(time) if time > SystemTime::now() => {}
                    Some(_) if self.is_idempotent => {
                        self.store.remove(&self.key, &stored.holder).await?;
                        is_free = true;
                    }
                    Some(_) => return Ok(Some(self.effect_is_unknown().into())),
                }
            }
            if reply.is_closed() || started.elapsed() >= longest_wait {
                return Ok(Some(still_running(&self.tool).into()));
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn hold(&self, mut end: oneshot::Receiver<(End, oneshot::Sender<()>)>) {
        let ended = loop {
            match timeout(RENEW_EVERY, &mut end).await {
                Ok(ended) => break ended.ok(),
                Err(_) => drop(self.say_alive().await),
            }
        };
        let (end, mut tried) = match ended {
            Some((end, tried)) => (end, Some(tried)),
            None => (End::NotRun, None),
        };
        for _ in 0..MOST_WRITES {
            let written = match &end {
                End::NotRun => self.store.remove(&self.key, &self.id).await,
                End::Ran(outcome) => self.set(None, outcome.as_deref().cloned()).await.map(drop),
            };
            drop(tried.take());
            if written.is_ok() {
                return;
            }
            sleep(RENEW_EVERY).await;
        }
    }

    async fn say_alive(&self) -> Result<bool, StoreError> {
        self.set(Some(SystemTime::now() + LONGEST_SILENCE), None)
            .await
    }

    async fn set(
        &self,
        alive_until: Option<SystemTime>,
        outcome: Option<Packed>,
    ) -> Result<bool, StoreError> {
        let stored = Stored {
            holder: self.id.clone(),
            arguments: self.arguments.clone(),
            alive_until,
            outcome,
        };
        let value = serde_json::to_string(&stored)?;
        self.store
            .set(&self.key, &self.id, value, SystemTime::now() + LIFETIME)
            .await
    }

    fn replay(&self, outcome: Option<Packed>) -> Outcome {
        let Some(outcome) = outcome else {
            return result_is_gone(&self.tool).into();
        };
        let mut outcome = Outcome::from(outcome);
        extra(&mut outcome).cached = true;
        outcome
    }

    fn effect_is_unknown(&self) -> ToolError {
        let message = format!(
            "`{}` was not run again: the process that ran it with this idempotency key has died, so its effect is unknown. Check whether it happened before you use a new key.",
            self.tool
        );
        ToolError::failed(message).permanent()
    }
}

fn unavailable(name: &str, cause: StoreError) -> Outcome {
    let message = format!(
        "`{name}` was not run, because its idempotency key could not be recorded. Try again later."
    );
    ToolError::new(ErrorKind::Denied, message)
        .with_source(cause)
        .into()
}
