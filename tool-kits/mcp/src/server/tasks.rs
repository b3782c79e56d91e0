//! The tasks extension. A task is a [job](super::jobs), or else a call that an executor has, which outlives every server.

use std::time::{Duration, SystemTime};

use toolwright::{ErrorKind, Progress, Session, TaskHandle, TaskState, ToolError};

use super::forms;
use super::jobs::{self, End, KEPT_FOR, Snapshot, Watcher};
use super::message::{Failure, Reply};
use super::service::{Exchange, with_result_type};
use crate::json::Object;
use crate::present;

const POLL_EVERY_MS: u32 = 1000;
const ON_WORKER: &str = "worker";

/// A task that an executor has. Its id holds all that the server must remember of it.
struct OnWorker<'a> {
    created_at: SystemTime,
    tool: &'a str,
    handle: TaskHandle,
}

impl<'a> OnWorker<'a> {
    fn named(id: &'a str, session: &Session) -> Option<Self> {
        let [ON_WORKER, seconds, tool, handle] = id.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let created_at =
            SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.parse::<u32>().ok()?.into());
        Some(Self {
            created_at,
            tool,
            handle: session.task(handle),
        })
    }
}

fn failure_of(error: ToolError) -> Failure {
    match error.kind() {
        ErrorKind::InvalidArguments => jobs::unknown(),
        _ => Failure::internal(error.message()),
    }
}

fn described(
    start: Object,
    id: &str,
    status: &str,
    created_at: SystemTime,
    updated_at: SystemTime,
) -> Object {
    let time = |time| humantime::format_rfc3339_millis(time).to_string();
    let lifetime = updated_at.duration_since(created_at).unwrap_or_default() + KEPT_FOR;
    start
        .with("taskId", id)
        .with("status", status)
        .with("createdAt", &time(created_at))
        .with("lastUpdatedAt", &time(updated_at))
        .with("ttlMs", &lifetime.as_millis())
        .with("pollIntervalMs", &POLL_EVERY_MS)
}

pub(super) fn created(id: &str, snapshot: &Snapshot) -> Object {
    described(
        Object::new().with("resultType", "task"),
        id,
        "working",
        snapshot.created_at,
        snapshot.updated_at,
    )
}

pub(super) fn created_on_worker(tool: &str, handle: &TaskHandle) -> Object {
    let seconds = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs();
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    let id = format!("{ON_WORKER}.{seconds}.{tool}.{}", handle.id());
    described(
        Object::new().with("resultType", "task"),
        &id,
        "working",
        now,
        now,
    )
}

fn working(describe: impl Fn(&str) -> Object, progress: Option<&Progress>) -> Object {
    let message = progress.map(|progress| {
        let total = progress
            .total()
            .map(|total| format!(" of {total}"))
            .unwrap_or_default();
        let doing = progress
            .message()
            .map(|message| format!(": {message}"))
            .unwrap_or_default();
        format!("{}{total}{doing}", progress.done())
    });
    describe("working").with_some("statusMessage", message)
}

/// A tool's own error completes its task.
fn ended(describe: impl Fn(&str) -> Object, end: End) -> Object {
    match (end.reply, end.error_kind) {
        (_, Some(ErrorKind::Cancelled)) => {
            describe("cancelled").with("statusMessage", "It may have done part of its work.")
        }
        (_, Some(ErrorKind::Panicked)) => describe("failed").with(
            "error",
            &Failure::internal("the tool panicked, and may have done part of its work"),
        ),
        (Err(failure), _) => describe("failed").with("error", &failure),
        (Ok(result), _) => describe("completed").with_object("result", &with_result_type(result)),
    }
}

fn task_id(exchange: &Exchange) -> Result<&str, Failure> {
    if !exchange.client.has_tasks {
        return Err(Failure::needs_tasks());
    }
    exchange
        .request
        .params
        .task_id
        .as_deref()
        .ok_or_else(|| Failure::missing("taskId"))
}

pub(super) async fn get(exchange: &Exchange, session: &Session) -> Reply {
    let id = task_id(exchange)?;
    if let Some(task) = OnWorker::named(id, session) {
        let describe = |status: &str| {
            described(
                Object::new(),
                id,
                status,
                task.created_at,
                SystemTime::now(),
            )
        };
        return Ok(match task.handle.state().await.map_err(failure_of)? {
            TaskState::Ended => {
                let outcome = task.handle.wait().await;
                let registry = session.registry();
                let result = present::result(
                    registry.get(task.tool),
                    &outcome,
                    registry.limits(),
                    true,
                    None,
                );
                ended(
                    describe,
                    End {
                        reply: Ok(result),
                        error_kind: outcome.error_kind(),
                    },
                )
            }
            TaskState::Running(progress) => working(describe, progress.as_ref()),
            _ => working(describe, None),
        });
    }
    let snapshot = Watcher::new(exchange, id).look().await?;
    let describe = |status: &str| {
        described(
            Object::new(),
            id,
            status,
            snapshot.created_at,
            snapshot.updated_at,
        )
    };
    Ok(match snapshot.end {
        Some(end) => ended(describe, end),
        None if snapshot.questions.is_empty() => working(describe, snapshot.progress.as_ref()),
        None => describe("input_required")
            .with_object("inputRequests", &forms::input_requests(&snapshot.questions)),
    })
}

pub(super) async fn update(exchange: &Exchange, session: &Session) -> Reply {
    let id = task_id(exchange)?;
    // A tool on a worker asks nothing.
    if let Some(task) = OnWorker::named(id, session) {
        return task
            .handle
            .state()
            .await
            .map(|_| Object::new())
            .map_err(failure_of);
    }
    let mut watcher = Watcher::new(exchange, id);
    let snapshot = watcher.look().await?;
    let answered = watcher.answer(&snapshot, &exchange.request).await?;
    watcher
        .wait_briefly_until(|snapshot| {
            !answered
                .iter()
                .any(|key| snapshot.questions.contains_key(key))
        })
        .await;
    Ok(Object::new())
}

pub(super) async fn cancel(exchange: &Exchange, session: &Session) -> Reply {
    let id = task_id(exchange)?;
    if let Some(task) = OnWorker::named(id, session) {
        return task
            .handle
            .cancel()
            .await
            .map(|()| Object::new())
            .map_err(failure_of);
    }
    let mut watcher = Watcher::new(exchange, id);
    if watcher.look().await?.end.is_none() {
        watcher.cancel().await?;
        watcher
            .wait_briefly_until(|snapshot| snapshot.end.is_some())
            .await;
    }
    Ok(Object::new())
}
