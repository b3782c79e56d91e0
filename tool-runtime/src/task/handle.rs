//! Starting a call without waiting for it, and coming back to it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;

use foldhash::HashMap;
use tokio::sync::SetOnce;
use toolwright_core::__private::{clip, weight};

use super::{Executor, ExistingTask, Task, TaskState};
use crate::{
    Cancellation, ErrorKind, Event, Outcome, Progress, Request, Session, ToolError, id, lock,
};

const MOST_RUNNING: usize = 10_000;
const MOST_ENDED: usize = 1000;
const MOST_ENDED_BYTES: usize = 64 << 20;

/// The calls that this process has started.
#[derive(Default)]
pub(crate) struct Started(Mutex<StartedCalls>);

#[derive(Default)]
struct StartedCalls {
    by_id: HashMap<String, Arc<StartedCall>>,
    /// Oldest first, with the bytes that each holds.
    ended: VecDeque<(String, usize)>,
}

#[derive(Default)]
struct StartedCall {
    caller_id: String,
    tenant: Option<String>,
    arguments: id::Digest,
    is_remote: bool,
    cancellation: Cancellation,
    /// Set once its tool or its executor has the call.
    accepted: Arc<SetOnce<()>>,
    ended: SetOnce<()>,
    progress: Mutex<Option<Progress>>,
    outcome: OnceLock<Outcome>,
}

impl StartedCalls {
    fn mark_ended(&mut self, id: String, bytes: usize) {
        self.ended.push_back((id, bytes));
        while self.ended.len() > MOST_ENDED
            || self
                .ended
                .iter()
                .rev()
                .skip(1)
                .map(|(_, bytes)| bytes)
                .sum::<usize>()
                > MOST_ENDED_BYTES
        {
            self.ended.pop_front().map(|(id, _)| self.by_id.remove(&id));
        }
    }
}

/// A call that goes on by itself, from [`Session::start`] or [`Session::task`].
#[derive(Clone, Debug)]
pub struct TaskHandle {
    session: Session,
    id: String,
}

impl Session {
    /// Takes a call as far as its tool or its executor, and leaves it running.
    ///
    /// A task that an executor has accepted outlives this process. Any other call ends with it.
    ///
    /// # Errors
    ///
    /// The call ends before that, as when its arguments are invalid. The error is its outcome.
    pub async fn start(&self, mut request: Request) -> Result<TaskHandle, Outcome> {
        let Ok(entry) = crate::dispatch::find(
            self.registry(),
            request.options.kind,
            &request.tool,
            self.caller(),
        ) else {
            return Err(self.send(request).await);
        };
        let options = &mut *request.options;
        options.is_key_minted = options.idempotency_key.is_none();
        let key = options
            .idempotency_key
            .get_or_insert_with(|| id::mint("start"));
        let handle = self.task(id::hex(&id::scoped_key(self.caller(), entry.name(), key)));
        let fresh = Arc::new(StartedCall {
            caller_id: self.caller().id().to_owned(),
            tenant: self.caller().tenant().map(str::to_owned),
            arguments: id::digest(&[request.arguments.text.as_bytes()]),
            is_remote: entry.is_remote,
            cancellation: Cancellation::child_of(options.cancellation.take()),
            ..StartedCall::default()
        });
        let own = handle.register(&fresh)?;
        if own.arguments != fresh.arguments {
            // The stages tell other arguments from another spelling of the same.
            let outcome = self.send(request).await;
            return if outcome.is_error() && !outcome.is_cached() {
                Err(outcome)
            } else {
                Ok(handle)
            };
        }
        if Arc::ptr_eq(&own, &fresh) {
            tokio::spawn(handle.clone().drive(fresh, request));
        }
        let mut accepted = pin!(own.accepted.wait());
        let mut ended = pin!(own.ended.wait());
        poll_fn(|cx| {
            if accepted.as_mut().poll(cx).is_ready() {
                Poll::Ready(())
            } else {
                ended.as_mut().poll(cx).map(drop)
            }
        })
        .await;
        match own.outcome.get() {
            Some(outcome) if outcome.is_error() && !own.accepted.initialized() => {
                Err(outcome.clone())
            }
            _ => Ok(handle),
        }
    }

    /// The handle with this id, which may come from another process. Another caller's id is as unknown as any.
    pub fn task(&self, id: impl Into<String>) -> TaskHandle {
        TaskHandle {
            session: self.clone(),
            id: id.into(),
        }
    }
}

impl TaskHandle {
    /// What [`Session::task`] takes.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The task's current state.
    ///
    /// # Errors
    ///
    /// The caller has no task with this id, or the executor cannot be reached.
    pub async fn state(&self) -> Result<TaskState, ToolError> {
        match self.own() {
            Some(own) if own.ended.initialized() => Ok(TaskState::Ended),
            Some(own) if !own.is_remote => Ok(TaskState::Running(lock(&own.progress).clone())),
            _ => {
                let (executor, task) = self.remote().await?;
                executor.state(&task).await
            }
        }
    }

    /// Its outcome, which passes this registry's steps and completes the call's audit record. Dropping the
    /// future stops only the waiting.
    pub async fn wait(&self) -> Outcome {
        if let Some(own) = self.own() {
            own.ended.wait().await;
            if let Some(outcome) = own.outcome.get() {
                return outcome.clone();
            }
        }
        match self.remote().await {
            Ok((_, task)) => {
                let mut request =
                    Request::new(&task.tool, &task.arguments).with_origin(task.origin.clone());
                request.options.existing_task = Some(ExistingTask::Join(Arc::new(task)));
                self.session.send(request).await
            }
            Err(error) => error.into(),
        }
    }

    /// Stops it, unless it has ended.
    ///
    /// # Errors
    ///
    /// The caller has no task with this id, or the executor cannot be reached.
    pub async fn cancel(&self) -> Result<(), ToolError> {
        if let Some(own) = self
            .own()
            .filter(|own| !own.is_remote || own.ended.initialized())
        {
            own.cancellation.cancel();
            return Ok(());
        }
        let (executor, task) = self.remote().await?;
        executor.cancel(&task).await
    }

    fn started(&self) -> std::sync::MutexGuard<'_, StartedCalls> {
        lock(&self.session.registry().settings().started.0)
    }

    fn own(&self) -> Option<Arc<StartedCall>> {
        self.started()
            .by_id
            .get(&self.id)
            .filter(|own| {
                self.session
                    .caller()
                    .owns(&own.caller_id, own.tenant.as_deref())
            })
            .cloned()
    }

    async fn remote(&self) -> Result<(&dyn Executor, Task), ToolError> {
        let unknown = || {
            ToolError::invalid_arguments(format!(
                "There is no task `{}`. It may have ended too long ago.",
                clip(&self.id)
            ))
        };
        let executor = self
            .session
            .registry()
            .settings()
            .executor
            .as_deref()
            .ok_or_else(unknown)?;
        let task = executor.find(&self.id).await?.filter(|task| {
            self.session
                .caller()
                .owns(&task.caller.id, task.caller().tenant())
        });
        Ok((executor, task.ok_or_else(unknown)?))
    }

    /// The call that has this id: one that is running still, or else the fresh one.
    fn register(&self, fresh: &Arc<StartedCall>) -> Result<Arc<StartedCall>, ToolError> {
        let mut started = self.started();
        let stands =
            |own: &&Arc<StartedCall>| !own.ended.initialized() || own.arguments != fresh.arguments;
        if let Some(own) = started.by_id.get(&self.id).filter(stands) {
            return Ok(own.clone());
        }
        if started.by_id.len() - started.ended.len() >= MOST_RUNNING {
            return Err(ToolError::new(
                ErrorKind::Denied,
                format!("{MOST_RUNNING} started calls are running already. Wait for some."),
            ));
        }
        started.ended.retain(|(id, _)| *id != self.id);
        started.by_id.insert(self.id.clone(), fresh.clone());
        Ok(fresh.clone())
    }

    async fn drive(self, own: Arc<StartedCall>, mut request: Request) {
        let options = &mut *request.options;
        (options.cancellation, options.accepted) =
            (Some(own.cancellation.clone()), Some(own.accepted.clone()));
        if !own.is_remote {
            let own = own.clone();
            let sink = options.events.take();
            options.events = Some(Arc::new(move |event: Event| {
                let Event::Progress { progress, .. } = &event;
                *lock(&own.progress) = Some(progress.clone());
                sink.iter().for_each(|sink| sink(event.clone()));
            }));
        }
        let outcome = self.session.send(request).await;
        let mut started = self.started();
        let bytes = weight(&outcome);
        let is_settled = !own.is_remote || !own.accepted.initialized() || !outcome.is_error();
        own.outcome.get_or_init(|| outcome);
        // A task may have gone on though the waiting for it failed, so later questions go to the executor.
        if is_settled {
            started.mark_ended(self.id.clone(), bytes)
        } else {
            drop(started.by_id.remove(&self.id))
        }
        let _ = own.ended.set(());
    }
}
