//! A tool's rules, as data to show.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::Registry;
use crate::policy::Rate;

/// The rules that a registry holds one tool's calls to. It serialises for display, and holds no pinned value.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PolicySummary {
    /// For each attempt.
    timeout_seconds: f64,
    retries: u32,
    cache_seconds: Option<f64>,
    /// How many of its calls may run at once.
    concurrency: Option<usize>,
    /// How many calls of all tools may run at once.
    shared_concurrency: Option<usize>,
    rates: Vec<RateSummary>,
    needs_approval: bool,
    keeps_oversized: bool,
    task: bool,
    /// Whether it is a task, and the registry has an executor.
    remote: bool,
    queue: Option<String>,
    /// A caller needs one role from each list.
    roles: Vec<Vec<String>>,
    /// Whether code decides who may call it.
    has_conditions: bool,
    /// The arguments that the application sets.
    pinned: Vec<String>,
    /// The arguments that a caller sends, and that are masked in records.
    secrets: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct RateSummary {
    runs: usize,
    seconds: f64,
    per_caller: bool,
    /// Whether it counts the calls of all tools together.
    shared: bool,
}

impl PolicySummary {
    /// Whether roles or conditions keep it from some callers.
    pub fn is_restricted(&self) -> bool {
        self.has_conditions || !self.roles.is_empty()
    }

    /// The arguments that a caller sends, and that must not be shown.
    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    /// Whether it is a [task](crate::Policy::task).
    pub fn is_task(&self) -> bool {
        self.task
    }

    /// Whether its calls go to the registry's executor, and so outlive this process.
    pub fn is_remote(&self) -> bool {
        self.remote
    }

    /// The queue that it names.
    pub fn queue(&self) -> Option<&str> {
        self.queue.as_deref()
    }
}

impl Registry {
    /// The rules for the tool, prompt or resource of this name: its own, with the registry's.
    pub fn policy_of(&self, name: &str) -> Option<PolicySummary> {
        let entry = self
            .entry(name)
            .or_else(|| self.0.others.iter().find(|entry| entry.name() == name))?;
        let both = &entry.policy;
        let own = &entry.tool.0.policy;
        let shared = &self.settings().policy;
        let rate = |rate: Option<Rate>, per_caller, shared| {
            rate.map(|Rate { runs, period }| RateSummary {
                runs,
                seconds: period.as_secs_f64(),
                per_caller,
                shared,
            })
        };
        let rates = [(own, false), (shared, true)]
            .into_iter()
            .flat_map(|(policy, is_shared)| {
                [
                    rate(policy.rate, false, is_shared),
                    rate(policy.rate_per_caller, true, is_shared),
                ]
            });
        Some(PolicySummary {
            timeout_seconds: entry.timeout.as_secs_f64(),
            retries: both.retries.unwrap_or(0),
            cache_seconds: both.cache.as_ref().map(Duration::as_secs_f64),
            concurrency: own.concurrency,
            shared_concurrency: shared.concurrency,
            rates: rates.flatten().collect(),
            needs_approval: both.needs_approval,
            keeps_oversized: both.keep_oversized,
            task: both.is_task(),
            remote: entry.is_remote,
            queue: both.queue.clone(),
            roles: both.roles.clone(),
            has_conditions: both.conditions.len() > both.roles.len(),
            pinned: both.pinned.iter().map(|(name, _)| name.clone()).collect(),
            secrets: entry.decoder.sent_secrets().cloned().collect(),
        })
    }
}
