//! The caller's side: what takes the place of `retry`, `timeout` and `run`.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;
use toolwright_core::__private::{Canonical, clip, extra, names};

use super::result::Contents;
use super::{Executor, ExistingTask, Identity, Task, TaskResult, TaskState, VERSION, signature};
use crate::dispatch::{CallState, DEFAULT_BACKOFF, Phase, conflicting_key};
use crate::{Call, ErrorKind, Outcome, ToolError, TraceContext, id};

const PROGRESS_EVERY: Duration = Duration::from_millis(500);

/// A worker has shared values of its own, and nothing of the session's.
pub(crate) fn check_context(call: &Call) -> Result<(), ToolError> {
    let values = call.state.session.values();
    let held: Vec<_> = call
        .spec()
        .requires()
        .iter()
        .map(|key| key.name())
        .filter(|name| values.contains_key(*name))
        .collect();
    if held.is_empty() {
        return Ok(());
    }
    let message = format!(
        "`{}` was not run: it runs on a worker, and this session's {} cannot travel there. The application must pass that as an argument or an artifact, or make it a shared value of the workers.",
        call.spec().name(),
        names(held, "and")
    );
    Err(ToolError::new(ErrorKind::MissingContext, message))
}

fn executor(state: &CallState) -> Result<&dyn Executor, ToolError> {
    state
        .settings()
        .executor
        .as_deref()
        .ok_or_else(|| ToolError::failed("This program has no executor of tasks."))
}

fn same_call(call: &Call, earlier: Task) -> Result<Arc<Task>, ToolError> {
    let is_same = earlier.fingerprint == id::hex(&call.state.arguments_digest());
    if is_same {
        Ok(Arc::new(earlier))
    } else {
        Err(conflicting_key())
    }
}

/// Whether this very call has a task already.
pub(crate) async fn has_task(call: &Call) -> Result<bool, ToolError> {
    if call.state.options.idempotency_key.is_none() {
        return Ok(false);
    }
    let earlier = executor(&call.state)?.find(&call.idempotency_key()).await?;
    Ok(earlier
        .map(|task| same_call(call, task))
        .transpose()?
        .is_some())
}

pub(crate) async fn submit_and_wait(call: &Call) -> Result<Outcome, ToolError> {
    let state = &*call.state;
    let executor = executor(state)?;
    let (task, is_repeat) = match &state.options.existing_task {
        Some(ExistingTask::Join(task)) => (task.clone(), false),
        _ => {
            let task = Arc::new(pack(call, executor.payload_limit())?);
            // From here on it may exist, even if the answer never comes.
            state.note_task(task.clone());
            match executor.submit(&task).await? {
                Some(earlier) => (same_call(call, earlier)?, true),
                None => (task, false),
            }
        }
    };
    state.note_task(task.clone());
    if let Some(accepted) = &state.options.accepted {
        let _ = accepted.set(());
    }
    let mut ending = pin!(wait(state, &task));
    let mut relay = pin!(relay_progress(call, executor, &task));
    let ended = poll_fn(|cx| {
        let _ = relay.as_mut().poll(cx);
        ending.as_mut().poll(cx)
    });
    let mut outcome = ended.await?;
    extra(&mut outcome).cached = is_repeat;
    Ok(outcome)
}

/// An error means that the waiting failed, and the task may go on.
pub(crate) async fn wait(state: &CallState, task: &Task) -> Result<Outcome, ToolError> {
    let TaskResult {
        body,
        attempts,
        ended_at,
        ..
    } = executor(state)?.wait(task).await?;
    state.note_task_end(attempts, ended_at);
    let Contents { outcome, notes } = body.open(&state.session, &task.tool).await?;
    for (key, text) in notes {
        state.note(&key, &text);
    }
    Ok(outcome.into())
}

/// Stops the task that this call started. One that it only joined is another call's, and goes on.
pub(crate) async fn cancel_own_task(state: &CallState) -> Result<(), ToolError> {
    let Some(task) = state.task().filter(|_| state.phase() != Phase::Joined) else {
        return Ok(());
    };
    let executor = executor(state)?;
    // The answer to submitting it may not have come, and would have said that its key was in use.
    if state.options.idempotency_key.is_some()
        && let Some(found) = executor.find(task.id()).await?
        && found.call_id != task.call_id
    {
        state.note_task(Arc::new(found));
        return Ok(());
    }
    executor.cancel(&task).await
}

/// It never ends.
async fn relay_progress(call: &Call, executor: &dyn Executor, task: &Task) {
    if call.state.options.events.is_none() {
        return std::future::pending().await;
    }
    let mut told = None;
    loop {
        tokio::time::sleep(PROGRESS_EVERY).await;
        if let Ok(TaskState::Running(Some(progress))) = executor.state(task).await
            && told.replace(progress.clone()).as_ref() != Some(&progress)
        {
            call.report(progress);
        }
    }
}

fn pack(call: &Call, most_bytes: usize) -> Result<Task, ToolError> {
    let state = &*call.state;
    let entry = &*call.entry;
    let caller = call.caller();
    let name = call.spec().name();
    let holds_secret = || {
        let message = format!(
            "`{name}` was not run: it runs on a worker, and its call holds a secret, which would be stored on the way. The application must pin that secret on the workers."
        );
        ToolError::new(ErrorKind::Denied, message)
    };
    let is_secret = |key: &str| {
        state
            .session
            .registry()
            .entries()
            .any(|entry| entry.secret_metadata().any(|own| own == key))
    };
    let metadata = caller.all_metadata().filter(|(key, _)| !is_secret(key));
    let task = Task {
        version: VERSION,
        id: call.idempotency_key(),
        call_id: call.id().to_owned(),
        parent_id: state
            .options
            .parent
            .as_ref()
            .map(|parent| parent.id().to_owned()),
        provider_call_id: call.provider_call_id().map(|id| clip(id).into_owned()),
        repairs: state.repairs(),
        approval: state.approval(),
        depth: state.depth,
        started_at: state.started_at(),
        tool: name.to_owned(),
        signature: signature(entry),
        arguments: state
            .arguments()
            .and_then(Canonical::resendable_text)
            .ok_or_else(holds_secret)?,
        fingerprint: id::hex(&state.arguments_digest()),
        caller: Identity {
            id: caller.id().to_owned(),
            roles: caller.roles().map(str::to_owned).collect(),
            metadata: metadata
                .map(|(key, value)| (key.to_owned(), value.clone()))
                .collect(),
        },
        session_id: call.session_id().to_owned(),
        origin: call.origin().clone(),
        trace: TraceContext::current(),
        queue: entry.policy.queue.clone(),
        timeout: entry.timeout,
        retries: entry.policy.retries.unwrap_or(0),
        backoff: entry.policy.backoff.unwrap_or(DEFAULT_BACKOFF),
        deadline: call
            .deadline()
            .and_then(|deadline| SystemTime::now().checked_add(deadline - Instant::now())),
        idempotent: call.spec().is_idempotent(),
        result_bytes: (state.depth == 0 && !entry.policy.keep_oversized)
            .then(|| call.limits().result_bytes()),
        most_bytes,
    };
    // An outer call may have passed its secret on as an ordinary argument.
    let sent = format!(
        "{} {}",
        task.arguments,
        serde_json::to_string(&task.caller)?
    );
    let mut masked = sent.clone();
    state.secrets().scrub(&mut masked);
    // A tenant that is kept back as a secret would be no tenant on the worker.
    if masked != sent || task.caller().tenant() != caller.tenant() {
        return Err(holds_secret());
    }
    match serde_json::to_vec(&task)?.len() {
        bytes if bytes > most_bytes => Err(ToolError::invalid_arguments(format!(
            "`{name}` was not run: it runs on a worker, and its call takes {bytes} bytes, where {most_bytes} can travel. Send less, or put the data in a file and send its id."
        ))),
        _ => Ok(task),
    }
}
