//! Answers a repeated call from memory, and runs identical concurrent calls once.

use std::sync::Arc;
use std::time::Duration;

use super::pipeline::{Configured, Finished, Rest, Stage};
use super::state::Dependencies;
use crate::id::{self, Digest};
use crate::registry::Entry;
use crate::{BoxFuture, Call};

pub(super) fn stage(entry: &Entry) -> Configured {
    entry
        .policy
        .cache
        .map(|lifetime| Arc::new(Cache { lifetime }) as _)
}

struct Cache {
    lifetime: Duration,
}

impl Stage for Cache {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        Box::pin(async move {
            let settings = call.state.settings();
            let key = key(call);
            let turn = settings.cache.turn(key, &settings.limits).await;
            if let Some(remembered) = turn.remembered() {
                // Calls that waited for a run share even its error. Later ones try again.
                let is_fresh = turn.waited_for(remembered)
                    || !remembered.is_error() && remembered.is_younger_than(self.lifetime);
                if is_fresh && still_hold(&remembered.dependencies, call) {
                    for (name, identity) in &remembered.dependencies.context {
                        call.state.note_for_outer_calls(name, *identity);
                    }
                    return remembered.replay();
                }
            }
            let finished = rest.run(call).await;
            turn.remember(finished.clone(), key, call.state.dependencies());
            finished
        })
    }

    fn reads_arguments(&self) -> bool {
        true
    }
}

/// All that the tool could read by itself, and so answer differently for.
fn key(call: &Call) -> Digest {
    id::digest(&[
        &call.entry.identity.to_le_bytes(),
        &[call.kind() as u8],
        &call.caller().fingerprint(),
        &serde_json::to_vec(call.origin()).unwrap_or_default(),
        &call.state.arguments_digest(),
        &call.state.context_digest(),
    ])
}

/// What it read through other tools is known only once it has run, so it is checked and is not in the key.
fn still_hold(dependencies: &Dependencies, call: &Call) -> bool {
    let session = &call.state.session;
    let values = session.values();
    let is_unchanged = |(name, identity): &(String, Option<u128>)| {
        session.find(&values, name).map(|value| value.identity) == *identity
    };
    !dependencies.has_used_request
        && dependencies
            .build_id
            .is_none_or(|id| id == call.state.settings().build_id)
        && dependencies.context.iter().all(is_unchanged)
}
