//! The caller's side: what takes the place of `retry`, `timeout` and `run`.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;
use toolwright_core::__private::{Canonical, clip, extra, names};

use super::result::Contents;
use super::{Executor, ExistingTask, Identity, Task, TaskResult, TaskState, VERSION, signature};
use crate::dispatch::{DEFAULT_BACKOFF, Passage, conflicting_key};
use crate::{Call, ErrorKind, Outcome, ToolError, id};

const PROGRESS_EVERY: Duration = Duration::from_millis(500);

/// On a worker, a task of the same queue runs in place, or full workers would wait for each other.
pub(crate) fn is_remote(call: &Call) -> bool {
    let own_queue = &call.entry.policy.queue;
    let runs_here = |call: &Call| match &call.passage.options.existing_task {
        Some(ExistingTask::Run(task, _)) => own_queue.is_none() || *own_queue == task.queue,
        _ => false,
    };
    match &call.passage.options.existing_task {
        Some(existing_task) => matches!(existing_task, ExistingTask::Join(_)),
        None => {
            call.entry.is_remote
                && !std::iter::successors(Some(call), |call| call.passage.options.parent.as_ref())
                    .any(runs_here)
        }
    }
}

/// A worker has shared values of its own, and nothing of the session's.
pub(crate) fn check_context(call: &Call) -> Result<(), ToolError> {
    let values = call.passage.session.values();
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
        "`{}` was not run: it runs on a worker, and this session's {} cannot travel there. The host must pass that as an argument or an artifact, or make it a shared value of the workers.",
        call.spec().name(),
        names(held, "and")
    );
    Err(ToolError::new(ErrorKind::MissingContext, message))
}

fn executor(passage: &Passage) -> Result<&dyn Executor, ToolError> {
    passage
        .settings()
        .executor
        .as_deref()
        .ok_or_else(|| ToolError::failed("This program has no executor of tasks."))
}

/// Whether this very call has a task already, which only an approved one can have.
pub(crate) async fn was_approved(call: &Call) -> Result<bool, ToolError> {
    if call.passage.options.idempotency_key.is_none() || !is_remote(call) {
        return Ok(call.passage.options.existing_task.is_some());
    }
    let earlier = executor(&call.passage)?
        .find(&call.idempotency_key())
        .await?;
    Ok(earlier
        .map(|task| same_call(call, task))
        .transpose()?
        .is_some())
}

fn same_call(call: &Call, earlier: Task) -> Result<Arc<Task>, ToolError> {
    let is_same = earlier.fingerprint == id::hex(&call.passage.arguments_digest());
    if is_same {
        Ok(Arc::new(earlier))
    } else {
        Err(conflicting_key())
    }
}

pub(crate) async fn run_remotely(call: &Call) -> Result<Outcome, ToolError> {
    let passage = &*call.passage;
    let executor = executor(&call.passage)?;
    let (task, is_repeat) = match &passage.options.existing_task {
        Some(ExistingTask::Join(task)) => (task.clone(), false),
        _ => {
            let task = Arc::new(pack(call, executor.payload_limit())?);
            // From here on it may exist, even if the answer never comes.
            passage.task.get_or_init(|| task.clone());
            match executor.submit(&task).await? {
                Some(earlier) => (same_call(call, earlier)?, true),
                None => (task, false),
            }
        }
    };
    passage.task.get_or_init(|| task.clone());
    if let Some(accepted) = &passage.options.accepted {
        let _ = accepted.set(());
    }

    let mut ending = executor.wait(&task);
    let mut relay = pin!(relay_progress(call, executor, &task));
    let ended = poll_fn(|cx| {
        let _ = relay.as_mut().poll(cx);
        ending.as_mut().poll(cx)
    });
    let TaskResult {
        body,
        attempts,
        ended_at,
        ..
    } = ended.await?;
    passage.note_task_end(&task, attempts, ended_at);
    let Contents { outcome, notes } = body.open(&passage.session, &task.tool).await?;
    notes
        .into_iter()
        .for_each(|(key, text)| passage.note(&key, text));
    let mut outcome = Outcome::from(outcome);
    extra(&mut outcome).cached = is_repeat;
    Ok(outcome)
}

/// It never ends.
async fn relay_progress(call: &Call, executor: &dyn Executor, task: &Task) {
    if call.passage.options.events.is_none() {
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

/// Stops the call's task, if it has one.
pub(crate) async fn cancel(passage: &Passage) -> Result<(), ToolError> {
    let Some(task) = passage.task.get() else {
        return Ok(());
    };
    executor(passage)?.cancel(task).await
}

fn pack(call: &Call, most_bytes: usize) -> Result<Task, ToolError> {
    let passage = &*call.passage;
    let entry = &*call.entry;
    let caller = call.caller();
    let name = call.spec().name();
    let holds_secret = || {
        let message = format!(
            "`{name}` was not run: it runs on a worker, and its call holds a secret, which would be stored on the way. The host must pin that secret on the workers."
        );
        ToolError::new(ErrorKind::Denied, message)
    };
    let is_secret = |key: &str| {
        passage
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
        parent_id: passage
            .options
            .parent
            .as_ref()
            .map(|parent| parent.id().to_owned()),
        provider_call_id: call.provider_call_id().map(|id| clip(id).into_owned()),
        repairs: passage.repairs(),
        depth: passage.depth,
        started_at: passage.started_at(),
        tool: name.to_owned(),
        signature: signature(entry),
        arguments: passage
            .arguments()
            .and_then(Canonical::resendable_text)
            .ok_or_else(holds_secret)?,
        fingerprint: id::hex(&passage.arguments_digest()),
        caller: Identity {
            id: caller.id().to_owned(),
            roles: caller.roles().map(str::to_owned).collect(),
            metadata: metadata
                .map(|(key, value)| (key.to_owned(), value.clone()))
                .collect(),
        },
        session_id: call.session_id().to_owned(),
        origin: call.origin().clone(),
        queue: entry.policy.queue.clone(),
        timeout: entry.timeout,
        retries: entry.policy.retries.unwrap_or(0),
        backoff: entry.policy.backoff.unwrap_or(DEFAULT_BACKOFF),
        deadline: call
            .deadline()
            .and_then(|deadline| SystemTime::now().checked_add(deadline - Instant::now())),
        idempotent: call.spec().is_idempotent(),
        result_bytes: (passage.depth == 0 && !entry.policy.keep_oversized)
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
    passage.secrets().scrub(&mut masked);
    if masked != sent {
        return Err(holds_secret());
    }
    match serde_json::to_vec(&task)?.len() {
        bytes if bytes > most_bytes => Err(ToolError::invalid_arguments(format!(
            "`{name}` was not run: it runs on a worker, and its call takes {bytes} bytes, where {most_bytes} can travel. Send less, or put the data in a file and send its id."
        ))),
        _ => Ok(task),
    }
}
