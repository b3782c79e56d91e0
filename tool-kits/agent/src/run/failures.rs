//! Notices a model that is stuck on one failing call.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use toolwright::Outcome;

use crate::ToolCall;

/// In how many turns one call may fail.
const MOST_FAILURES: u32 = 4;

#[derive(Default)]
pub(super) struct Failures {
    counts: HashMap<String, u32>,
    succeeded: HashSet<String>,
}

impl Failures {
    /// Takes one turn's calls, and says whether the model is stuck. A success that is new may have
    /// removed the cause, so the counts start again.
    pub(super) fn is_stuck_after(&mut self, calls: &[(ToolCall, Outcome)]) -> bool {
        let mut failed = HashSet::new();
        for (call, outcome) in calls {
            if outcome.is_error() {
                failed.insert(identity(call));
            } else if self.succeeded.insert(identity(call)) {
                self.counts.clear();
            }
        }
        for call in failed {
            *self.counts.entry(call).or_default() += 1;
        }
        self.counts.values().any(|&count| count >= MOST_FAILURES)
    }
}

fn identity(call: &ToolCall) -> String {
    match serde_json::from_str::<Value>(call.arguments()) {
        Ok(mut arguments) => {
            arguments.sort_all_objects();
            format!("{} {arguments}", call.tool())
        }
        Err(_) => format!("{} {}", call.tool(), call.arguments()),
    }
}
