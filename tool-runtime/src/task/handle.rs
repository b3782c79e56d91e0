//! Starting a call without waiting for it, and coming back to it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;

use foldhash::HashMap;
use toolwright_core::__private::{clip, weight};

use super::{Errand, Executor, Task, TaskState};
use crate::{
    Cancellation, ErrorKind, Event, Outcome, Progress, Request, Session, ToolError, id, lock,
};

const MOST_RUNNING: usize = 10_000;
const MOST_ENDED: usize = 1000;
const MOST_ENDED_BYTES: usize = 64 << 20;

/// The calls that this process has started.
#[derive(Default)]
pub(crate) struct Started(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    by_id: HashMap<String, Arc<Own>>,
    /// Oldest first, with the bytes that each holds.
    ended: VecDeque<(String, usize)>,
}

/// `accepted` and `over` are switches that are thrown at those moments.
#[derive(Default)]
struct Own {
    caller_id: String,
    arguments: id::Digest,
    is_remote: bool,
    cancellation: Cancellation,
    accepted: Cancellation,
    over: Cancellation,
    progress: Mutex<Option<Progress>>,
    outcome: OnceLock<Outcome>,
}

impl Shelf {
    fn retire(&mut self, id: String, bytes: usize) {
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
    /// Takes a call as far as its tool or its executor, and leaves it running. A call that ends before that is the error.
    ///
    /// A task that an executor has accepted outlives this process. Any other call ends with it.
    pub async fn start(&self, mut request: Request) -> Result<TaskHandle, Outcome> {
        let Ok(entry) = self.registry().find(&request.tool, self.caller()) else {
            return Err(self.send(request).await);
        };
        let options = &mut *request.options;
        let key = options
            .idempotency_key
            .get_or_insert_with(|| id::mint("start"));
        let handle = self.task(id::hex(&id::scoped_key(
            self.caller().id(),
            entry.name(),
            key,
        )));
        let fresh = Arc::new(Own {
            caller_id: self.caller().id().to_owned(),
            arguments: id::digest(&[request.arguments.text.as_bytes()]),
            is_remote: entry.is_remote,
            cancellation: Cancellation::child_of(options.cancellation.take()),
            ..Own::default()
        });
        let own = handle.enlist(&fresh)?;
        if own.arguments != fresh.arguments {
            // The road tells other arguments from another spelling of the same.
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
        let mut accepted = pin!(own.accepted.cancelled());
        let mut over = pin!(own.over.cancelled());
        poll_fn(|cx| {
            if accepted.as_mut().poll(cx).is_ready() {
                Poll::Ready(())
            } else {
                over.as_mut().poll(cx)
            }
        })
        .await;
        match own.outcome.get() {
            Some(outcome) if outcome.is_error() && !own.accepted.is_cancelled() => {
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

    /// How far it has come.
    pub async fn state(&self) -> Result<TaskState, ToolError> {
        match self.own() {
            Some(own) if own.over.is_cancelled() => Ok(TaskState::Ended),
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
            own.over.cancelled().await;
            if let Some(outcome) = own.outcome.get() {
                return outcome.clone();
            }
        }
        match self.remote().await {
            Ok((_, task)) => {
                let mut request =
                    Request::new(&task.tool, &task.arguments).with_origin(task.origin.clone());
                request.options.errand = Some(Errand::Join(Arc::new(task)));
                self.session.send(request).await
            }
            Err(error) => error.into(),
        }
    }

    /// Stops it, unless it has ended.
    pub async fn cancel(&self) -> Result<(), ToolError> {
        if let Some(own) = self
            .own()
            .filter(|own| !own.is_remote || own.over.is_cancelled())
        {
            own.cancellation.cancel();
            return Ok(());
        }
        let (executor, task) = self.remote().await?;
        executor.cancel(&task).await
    }

    fn shelf(&self) -> std::sync::MutexGuard<'_, Shelf> {
        lock(&self.session.registry().settings().started.0)
    }

    fn own(&self) -> Option<Arc<Own>> {
        self.shelf()
            .by_id
            .get(&self.id)
            .filter(|own| own.caller_id == self.session.caller().id())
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
        let task = executor
            .find(&self.id)
            .await?
            .filter(|task| task.caller.id == self.session.caller().id());
        Ok((executor, task.ok_or_else(unknown)?))
    }

    /// The call that has this id: one that is running still, or else the fresh one.
    fn enlist(&self, fresh: &Arc<Own>) -> Result<Arc<Own>, ToolError> {
        let mut shelf = self.shelf();
        let stands = |own: &&Arc<Own>| !own.over.is_cancelled() || own.arguments != fresh.arguments;
        if let Some(own) = shelf.by_id.get(&self.id).filter(stands) {
            return Ok(own.clone());
        }
        if shelf.by_id.len() - shelf.ended.len() >= MOST_RUNNING {
            return Err(ToolError::new(
                ErrorKind::Denied,
                format!("{MOST_RUNNING} started calls are running already. Wait for some."),
            ));
        }
        shelf.ended.retain(|(id, _)| *id != self.id);
        shelf.by_id.insert(self.id.clone(), fresh.clone());
        Ok(fresh.clone())
    }

    async fn drive(self, own: Arc<Own>, mut request: Request) {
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
        let mut shelf = self.shelf();
        let bytes = weight(&outcome);
        let is_settled = !own.is_remote || !own.accepted.is_cancelled() || !outcome.is_error();
        own.outcome.get_or_init(|| outcome);
        // A task may have gone on though the waiting for it failed, so later questions go to the executor.
        if is_settled {
            shelf.retire(self.id.clone(), bytes)
        } else {
            drop(shelf.by_id.remove(&self.id))
        }
        own.over.cancel();
    }
}
