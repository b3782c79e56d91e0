//! The stages of a call, each in the file of its name:
//!
//! ```text
//! find -> decode -> context -> steps -> idempotency_key -> approval -> cache -> limits -> retry -> timeout -> run
//! ```
//!
//! `find`, `decode`, `timeout` and `run` take part in every call. The others are in a tool's [`Pipelines`] only if
//! they are configured. Where there are none, nothing needs the state that stages share, and it is never made.
//! However a call ends, it ends in `ending`.

mod approval;
mod attempt;
mod cache;
mod context;
mod decode;
mod ending;
mod find;
mod idempotency_key;
mod key_lease;
mod limits;
mod oversized;
mod panics;
mod pipeline;
mod record;
mod results;
mod retry;
mod run;
#[cfg(feature = "tracing")]
mod span;
mod state;
mod steps;
mod timeout;

use std::pin::pin;
use std::sync::Arc;

use crate::registry::{Entry, Settings};
use crate::request::Options;
use crate::{Arguments, Call, Caller, Outcome, Registry, Repair, Request, Session};
use ending::Ending;
use panics::Guarded;
use pipeline::Finished;
use timeout::{Stop, Timed};

pub(crate) use approval::question_flaw;
pub(crate) use attempt::Attempt;
pub(crate) use ending::ASK_FOR_LESS;
pub(crate) use find::find;
pub(crate) use idempotency_key::{Keys, conflicting_key};
pub(crate) use limits::Limiter;
pub(crate) use panics::catch;
pub(crate) use pipeline::Pipelines;
pub(crate) use results::Results;
pub(crate) use retry::DEFAULT_BACKOFF;
pub(crate) use state::{CallState, Phase};
pub use steps::Next;

/// A call with no options. Without a session, it is for the caller `local`.
#[inline]
pub(crate) async fn call(
    registry: &Registry,
    session: Option<&Session>,
    name: &str,
    arguments: Arguments<'_>,
) -> Outcome {
    let caller = session.map_or(Caller::local_ref(), Session::caller);
    if let Some(entry) = find::without_stages(registry, name, caller) {
        return directly(registry.settings(), entry, &arguments).await;
    }
    let session = session
        .cloned()
        .unwrap_or_else(|| registry.session_for(Caller::local()));
    Box::pin(through_stages(session, name, &arguments, Box::default())).await
}

pub(crate) async fn send(session: Session, request: Request) -> Outcome {
    let Request {
        tool,
        arguments,
        options,
    } = request;
    let registry = session.registry();
    let entry = options
        .stands_alone()
        .then(|| find::without_stages(registry, &tool, session.caller()));
    let Some(entry) = entry.flatten() else {
        return Box::pin(through_stages(session, &tool, &arguments, options)).await;
    };
    let stop = Stop {
        cancellation: options.cancellation.as_ref(),
        deadline: options.deadline,
        parent: None,
    };
    if let Some(cause) = stop.has_come() {
        return ending::stopped(&tool, cause, Phase::NotStarted).into();
    }
    let work = pin!(directly(registry.settings(), entry, &arguments));
    match stop.unless_it_comes(work).await {
        Ok(outcome) => outcome,
        Err(cause) => ending::stopped(&tool, cause, Phase::Started).into(),
    }
}

/// From `decode` straight to `timeout` and `run`.
#[inline]
async fn directly(settings: &Settings, entry: &Entry, arguments: &Arguments<'_>) -> Outcome {
    let (mut outcome, repairs) = match decode::decode(settings, entry, arguments, &[], false, None)
    {
        Ok((job, decoded)) => (Timed::new(job, entry, entry.timeout).await, decoded.repairs),
        Err(error) => (error.into(), Vec::new()),
    };
    ending::present(
        &mut outcome,
        settings,
        entry.name(),
        repairs,
        settings.limits.result_bytes(),
        ASK_FOR_LESS,
    );
    outcome
}

async fn through_stages(
    session: Session,
    name: &str,
    arguments: &Arguments<'_>,
    options: Box<Options>,
) -> Outcome {
    let found = find::find(session.registry(), options.kind, name, session.caller()).cloned();
    let state = Arc::new(CallState::new(
        session,
        found.as_deref().ok(),
        name,
        arguments,
        options,
    ));
    #[cfg(feature = "tracing")]
    let span = span::open(&state, found.as_deref().ok());
    let call = async {
        let ending = Ending::new(&state);
        let finished = match found {
            Ok(entry) => {
                if name != entry.name() {
                    state.note_repairs(vec![Repair::of_tool_name()]);
                }
                until_stopped(&state, entry, arguments).await
            }
            Err(error) => error.into(),
        };
        ending.end(finished).await
    };
    #[cfg(feature = "tracing")]
    let call = span::within(span, call);
    call.await
}

/// One attempt at a task, on a worker.
pub(crate) async fn for_worker(
    state: &Arc<CallState>,
    entry: Arc<Entry>,
    arguments: &Arguments<'_>,
) -> Outcome {
    #[cfg(feature = "tracing")]
    let span = span::open(state, Some(&entry));
    let attempt = async {
        let ending = Ending::new(state);
        let finished = until_stopped(state, entry, arguments).await;
        ending.end(finished).await
    };
    #[cfg(feature = "tracing")]
    let attempt = span::within(span, attempt);
    attempt.await
}

async fn until_stopped(
    state: &Arc<CallState>,
    entry: Arc<Entry>,
    arguments: &Arguments<'_>,
) -> Finished {
    let call = Call {
        state: state.clone(),
        entry,
        attempt: Attempt::new(0, &state.over),
    };
    let name = call.spec().name();
    let stop = Stop {
        cancellation: Some(&state.over),
        deadline: state.options.deadline,
        parent: state.options.parent.as_ref(),
    };
    if let Some(cause) = stop.has_come() {
        return ending::stopped(name, cause, Phase::NotStarted).into();
    }
    let stages = Guarded::new(Box::pin(pipeline::start(&call, arguments)));
    match stop.unless_it_comes(stages).await {
        Ok(Ok(finished)) => finished,
        Ok(Err(panic)) => panics::panicked(name, panic).into(),
        Err(cause) => Box::pin(ending::stop(&call, cause)).await.into(),
    }
}
