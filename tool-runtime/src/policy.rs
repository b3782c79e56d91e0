use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::Caller;

/// Rules for running one tool ([`Tool::with_policy`](crate::Tool::with_policy)) or every tool of a
/// registry ([`RegistryBuilder::policy`](crate::RegistryBuilder::policy)).
///
/// | Rule | Set on a registry |
/// |---|---|
/// | timeout, backoff, queue | is the default, which a tool's own replaces |
/// | retries, cache | is the default for the tools where it is safe |
/// | concurrency, rate | counts the calls of all tools together, beside each tool's own limit |
/// | roles, `allow_if`, approval, keeping oversized results, being a task | holds for every tool |
/// | a pinned argument | holds for every member of that name, at any depth and in any spelling |
///
/// ```
/// use std::time::Duration;
/// use toolwright::{Pinned, Policy, Registry, tool};
///
/// /// List a tenant's payments.
/// #[tool(read_only)]
/// async fn payments(tenant: String) -> Vec<String> {
///     vec![tenant]
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let policy = Policy::new()
///     .timeout(Duration::from_secs(5))
///     .roles(["accounts"])
///     .pin("tenant", Pinned::caller_metadata("tenant"));
/// let tools = Registry::builder().tool(payments_tool().with_policy(policy)).build()?;
/// assert!(tools.call("payments", "{}").await.is_error()); // The caller lacks the role.
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Policy {
    pub(crate) timeout: Option<Duration>,
    pub(crate) retries: Option<u32>,
    pub(crate) backoff: Option<(Duration, Duration)>,
    pub(crate) cache: Option<Duration>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) rate: Option<Rate>,
    pub(crate) rate_per_caller: Option<Rate>,
    pub(crate) needs_approval: bool,
    pub(crate) question: Option<String>,
    pub(crate) keep_oversized: bool,
    task: Option<bool>,
    pub(crate) queue: Option<String>,
    pub(crate) conditions: Vec<Condition>,
    /// The conditions that are lists of roles, which can be told.
    pub(crate) roles: Vec<Vec<String>>,
    pub(crate) pinned: Vec<(String, Pinned)>,
}

type Condition = Arc<dyn Fn(&Caller) -> bool + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    pub(crate) runs: usize,
    pub(crate) period: Duration,
}

impl Policy {
    /// A policy that sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each attempt this long, its wait for a free slot included. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// Tries this many more times after a [transient](crate::ToolError::is_transient) error. The
    /// tool must be idempotent or read-only.
    pub fn retries(self, retries: u32) -> Self {
        Self {
            retries: Some(retries),
            ..self
        }
    }

    /// Waits `first` before the first retry and twice as long before each next, up to `cap`. The
    /// default is 200 ms up to 10 s.
    pub fn backoff(self, first: Duration, cap: Duration) -> Self {
        Self {
            backoff: Some((first, cap)),
            ..self
        }
    }

    /// Answers a caller's repeated call from memory for this long, and runs identical concurrent
    /// calls once. Errors are not kept. The tool must be read-only. Zero switches the cache off.
    pub fn cache(self, lifetime: Duration) -> Self {
        Self {
            cache: Some(lifetime),
            ..self
        }
    }

    /// Lets this many calls run at once. Others wait, in order, within their timeout.
    pub fn concurrency(self, calls: usize) -> Self {
        Self {
            concurrency: Some(calls),
            ..self
        }
    }

    /// Lets this many runs start in any one `period`, and denies the rest with the time to wait.
    /// A retry counts as a run, and an answer from the cache does not. With a [`RateStore`](crate::RateStore), the runs of
    /// all processes that share it count together.
    pub fn rate(self, runs: usize, period: Duration) -> Self {
        Self {
            rate: Some(Rate { runs, period }),
            ..self
        }
    }

    /// Like [`rate`](Self::rate), counted for each caller apart.
    pub fn rate_per_caller(self, runs: usize, period: Duration) -> Self {
        Self {
            rate_per_caller: Some(Rate { runs, period }),
            ..self
        }
    }

    /// Runs no call until someone has approved it. See [`Approvals`](crate::Approvals).
    pub fn needs_approval(self) -> Self {
        Self {
            needs_approval: true,
            ..self
        }
    }

    /// [Needs approval](Self::needs_approval), and asks for it in these words, such as `Refund {cents} cents of order {order}?`.
    ///
    /// Each `{name}` is that argument as JSON, with secrets masked. The person may see nothing else, so name all that matters.
    pub fn question(self, template: impl Into<String>) -> Self {
        Self {
            question: Some(template.into()),
            ..self.needs_approval()
        }
    }

    /// Keeps a result that is past the size limit whole, as an artifact, while the model reads its
    /// head. [`read_artifact_tool`](crate::read_artifact_tool) lets the model read on.
    pub fn keep_oversized(self) -> Self {
        Self {
            keep_oversized: true,
            ..self
        }
    }

    /// Runs on a worker where the registry has an [`executor`](crate::RegistryBuilder::executor), and otherwise in place.
    pub fn task(self) -> Self {
        Self {
            task: Some(true),
            ..self
        }
    }

    /// Runs in this process, even if an earlier policy or the registry's makes it a [`task`](Self::task).
    /// This is for code that no worker has, such as a draft.
    pub fn in_process(self) -> Self {
        Self {
            task: Some(false),
            ..self
        }
    }

    pub(crate) fn is_task(&self) -> bool {
        self.task == Some(true)
    }

    /// Is a [`task`](Self::task) for the workers of this queue, and not for those of the executor's own.
    pub fn queue(self, name: impl Into<String>) -> Self {
        Self {
            queue: Some(name.into()),
            ..self.task()
        }
    }

    /// Is for callers with at least one of these roles. See [`allow_if`](Self::allow_if).
    pub fn roles(mut self, roles: impl IntoIterator<Item: Into<String>>) -> Self {
        let roles: Vec<String> = roles.into_iter().map(Into::into).collect();
        self.roles.push(roles.clone());
        self.allow_if(move |caller| roles.iter().any(|role| caller.has_role(role)))
    }

    /// Is for callers that meet this condition, and any others set. For the rest the tool does not
    /// exist: it is neither listed, callable nor suggested.
    pub fn allow_if(mut self, condition: impl Fn(&Caller) -> bool + Send + Sync + 'static) -> Self {
        self.conditions.push(Arc::new(condition));
        self
    }

    /// Has the application set this argument. It leaves the schema, and a model that sends it is refused.
    ///
    /// A path names a nested member: `body.tenant_id`, or `rows[].tenant_id` for each item of a list.
    pub fn pin(mut self, argument: impl Into<String>, value: Pinned) -> Self {
        let argument = argument.into();
        self.pinned.retain(|(other, _)| *other != argument);
        self.pinned.push((argument, value));
        self
    }

    /// `later` replaces each setting that it makes, and adds its conditions.
    pub(crate) fn then(self, later: Self) -> Self {
        let mut merged = Self {
            timeout: later.timeout.or(self.timeout),
            retries: later.retries.or(self.retries),
            backoff: later.backoff.or(self.backoff),
            cache: later.cache.or(self.cache),
            concurrency: later.concurrency.or(self.concurrency),
            rate: later.rate.or(self.rate),
            rate_per_caller: later.rate_per_caller.or(self.rate_per_caller),
            needs_approval: self.needs_approval || later.needs_approval,
            question: later.question.or(self.question),
            keep_oversized: self.keep_oversized || later.keep_oversized,
            task: later.task.or(self.task),
            queue: later.queue.or(self.queue),
            conditions: [self.conditions, later.conditions].concat(),
            roles: [self.roles, later.roles].concat(),
            pinned: self.pinned,
        };
        for (argument, value) in later.pinned {
            merged = merged.pin(argument, value);
        }
        merged
    }

    /// What makes the policy impossible to meet, if anything does.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        let stops_all = |rate: &Rate| rate.runs == 0 || rate.period.is_zero();
        if self.timeout.is_some_and(|timeout| timeout.is_zero()) {
            Some("its timeout is zero; give it some time")
        } else if self.concurrency == Some(0) {
            Some("its concurrency is zero; allow at least one call")
        } else if self
            .queue
            .as_ref()
            .is_some_and(|name| name.trim().is_empty())
        {
            Some("its queue has no name; give it one")
        } else if self.rate.iter().chain(&self.rate_per_caller).any(stops_all) {
            Some("its rate has no runs or no period; allow at least one run in some time")
        } else {
            None
        }
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Policy")
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .field("cache", &self.cache)
            .field("concurrency", &self.concurrency)
            .field("rate", &self.rate)
            .field("rate_per_caller", &self.rate_per_caller)
            .field("needs_approval", &self.needs_approval)
            .field("is_task", &self.is_task())
            .field("queue", &self.queue)
            .field("pinned", &self.pinned)
            .finish_non_exhaustive()
    }
}

/// Where the value of a pinned argument comes from. See [`Policy::pin`].
#[derive(Clone, PartialEq)]
pub struct Pinned(pub(crate) Source);

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    Literal(Value),
    Secret(String),
    CallerId,
    CallerMetadata(String),
}

impl Pinned {
    /// The same value in every call.
    pub fn literal(value: impl Into<Value>) -> Self {
        Self(Source::Literal(value.into()))
    }

    /// A value that only the tool may see. It is masked in records, and wherever the tool's
    /// result, error or progress quotes it.
    pub fn secret(value: impl Into<String>) -> Self {
        Self(Source::Secret(value.into()))
    }

    /// The caller's id.
    pub fn caller_id() -> Self {
        Self(Source::CallerId)
    }

    /// The caller's metadata under this key. A caller without it is denied.
    pub fn caller_metadata(key: impl Into<String>) -> Self {
        Self(Source::CallerMetadata(key.into()))
    }
}

impl fmt::Debug for Pinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Source::Literal(_) => f.write_str("Pinned::literal(..)"),
            Source::Secret(_) => f.write_str("Pinned::secret(..)"),
            Source::CallerId => f.write_str("Pinned::caller_id()"),
            Source::CallerMetadata(key) => write!(f, "Pinned::caller_metadata({key:?})"),
        }
    }
}
