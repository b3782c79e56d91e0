//! Tools that run elsewhere. The caller takes a call as far as `retry`, and a worker takes each attempt from there.

mod handle;
mod result;
pub(crate) mod submit;
mod work;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::registry::Entry;
use crate::{Caller, Decision, Origin, Progress, Record, Repair, ToolError, TraceContext, id};

pub(crate) use handle::Started;
pub use handle::TaskHandle;
pub use result::TaskResult;

pub use work::TaskAttempt;

const VERSION: u32 = 1;

/// What the methods of an [`Executor`] return. An error is written for the model.
pub type TaskFuture<'a, T> = crate::BoxFuture<'a, Result<T, ToolError>>;

/// Keeps [tasks](crate::Policy::task), and has workers give each attempt to
/// [`Registry::run_task`](crate::Registry::run_task). The crate `toolwright-temporal` has one.
pub trait Executor: Send + Sync + 'static {
    /// Accepts a task. If it has one of that id already, it gives that one, and leaves it as it is.
    fn submit<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, Option<Task>>;

    /// The task of this id, running or ended.
    fn find<'a>(&'a self, id: &'a str) -> TaskFuture<'a, Option<Task>>;

    /// How far it has come.
    fn state<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, TaskState>;

    /// Waits for its end. An error means that the waiting failed, and the task may go on.
    fn wait<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, TaskResult>;

    /// Stops it, unless it has ended.
    fn cancel<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, ()>;

    /// The most JSON that it carries, for a task and again for its result.
    fn payload_limit(&self) -> usize;
}

/// How far a task has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum TaskState {
    /// It waits for a worker, or for its next attempt.
    Queued,
    /// It runs, and this is the latest that it has reported.
    Running(Option<Progress>),
    /// [`TaskHandle::wait`] gives its outcome at once.
    Ended,
}

/// A call that has been repaired, authorised and approved, as it travels to a worker. It holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    version: u32,
    id: String,
    pub(crate) call_id: String,
    parent_id: Option<String>,
    provider_call_id: Option<String>,
    repairs: Vec<Repair>,
    /// The id of its approval, and the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    approval: Option<(String, Decision)>,
    pub(crate) depth: usize,
    pub(crate) started_at: SystemTime,
    tool: String,
    /// Of the tool as the caller knows it.
    signature: String,
    /// JSON, without the pinned ones.
    arguments: String,
    /// Of the arguments with the pinned ones.
    fingerprint: String,
    caller: Identity,
    session_id: String,
    origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trace: Option<TraceContext>,
    queue: Option<String>,
    timeout: Duration,
    retries: u32,
    backoff: (Duration, Duration),
    deadline: Option<SystemTime>,
    idempotent: bool,
    /// Where the caller will cut the result's text, unless it needs the whole.
    result_bytes: Option<usize>,
    most_bytes: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Identity {
    id: String,
    roles: Vec<String>,
    metadata: BTreeMap<String, Value>,
}

/// A call that is about a task which exists already.
#[derive(Clone)]
pub(crate) enum ExistingTask {
    /// This is a worker, and this is the attempt.
    Run(Arc<Task>, u32),
    /// Only its result is wanted.
    Join(Arc<Task>),
}

impl Task {
    /// The call's [idempotency key](crate::Call::idempotency_key).
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The queue that the tool names, if it does.
    pub fn queue(&self) -> Option<&str> {
        self.queue.as_deref()
    }

    /// The time for each attempt, which the worker holds it to.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// How often it is tried again after a transient error.
    pub fn retries(&self) -> u32 {
        self.retries
    }

    /// The wait before the first retry. Each later one is twice the one before.
    pub fn first_backoff(&self) -> Duration {
        self.backoff.0
    }

    /// The longest wait before a retry.
    pub fn longest_backoff(&self) -> Duration {
        self.backoff.1
    }

    /// When all its attempts must be over.
    pub fn deadline(&self) -> Option<SystemTime> {
        self.deadline
    }

    /// Whether it may run again when nobody knows how far an attempt came.
    pub fn is_idempotent(&self) -> bool {
        self.idempotent
    }

    pub(crate) fn as_first_call(&self, record: Record) -> Record {
        let Self {
            call_id: id,
            parent_id,
            provider_call_id,
            session_id,
            origin,
            repairs,
            started_at,
            approval,
            ..
        } = self.clone();
        let (approval_id, decision) = approval.unzip();
        Record {
            id,
            parent_id,
            provider_call_id,
            session_id,
            origin,
            repairs,
            started_at,
            approval_id,
            decision,
            ..record
        }
    }

    fn caller(&self) -> Caller {
        let mut caller = Caller::new(&self.caller.id);
        for role in &self.caller.roles {
            caller = caller.with_role(role);
        }
        for (key, value) in &self.caller.metadata {
            caller = caller.with_metadata(key, value.clone());
        }
        caller
    }
}

/// What caller and worker must agree on. Rewording a description does not change it.
fn signature(entry: &Entry) -> String {
    fn essence(schema: &Value) -> Value {
        let is_prose = |key: &str, value: &Value| {
            (key == "description" || key == "title") && value.is_string()
        };
        match schema {
            Value::Object(members) => {
                let kept = members.iter().filter(|(key, value)| !is_prose(key, value));
                // Sorted, whether or not this build of serde_json keeps the order.
                let sorted: BTreeMap<_, _> = kept
                    .map(|(key, value)| (key.clone(), essence(value)))
                    .collect();
                sorted.into_iter().collect()
            }
            Value::Array(items) => items.iter().map(essence).collect(),
            other => other.clone(),
        }
    }
    let spec = entry.tool.spec();
    id::hex(&id::digest(&[
        essence(&spec.input_schema().to_value())
            .to_string()
            .as_bytes(),
        &[spec.is_idempotent().into()],
    ]))
}
