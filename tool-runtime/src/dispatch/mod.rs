//! The one road of every call:
//!
//! ```text
//! find -> decode -> context -> your steps -> approve -> cache -> retry -> timeout -> run
//! ```

mod attempt;
mod gate;
mod guard;
mod memo;
mod passage;
#[cfg(feature = "tracing")]
mod span;
mod trail;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use toolwright_core::__private::{self as edit, Decoded, PinnedValue, Reading, names};

use crate::context::ContextValue;
use crate::handler::{Job, Running};
use crate::registry::{Entry, Settings};
use crate::request::Options;
use crate::task;
use crate::{
    Arguments, Call, Caller, ErrorKind, Next, Outcome, Registry, Repair, Session, ToolError,
    approval, id,
};
use guard::{Guarded, Timed, panicked};
use memo::Finished;
use trail::Trail;

pub(crate) use attempt::{Attempt, DEFAULT_BACKOFF};
pub(crate) use gate::Gate;
pub(crate) use guard::catch;
pub(crate) use memo::Memo;
pub(crate) use passage::Passage;

/// How long the first success under an idempotency key answers for its repeats.
const REPLAY_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
pub(crate) const ASK_FOR_LESS: &str = "ask for less";

/// A call with no options. Where no step is configured between decoding and running, it goes from
/// one to the other, and the state that those steps share is never made.
#[inline]
pub(crate) async fn dispatch(
    registry: &Registry,
    session: Option<&Session>,
    name: &str,
    arguments: Arguments<'_>,
) -> Outcome {
    let Some(entry) = bare_entry(registry, name) else {
        let session = session
            .cloned()
            .unwrap_or_else(|| registry.session_for(Caller::local()));
        return Box::pin(travel(session, name, &arguments, Box::default())).await;
    };
    let settings = registry.settings();
    let (mut outcome, repairs) = match decode(settings, entry, &arguments, &[], false, None) {
        Ok((job, decoded)) => (Timed::new(job, entry, entry.timeout).await, decoded.repairs),
        Err(error) => (error.into(), Vec::new()),
    };
    if settings.mask_errors {
        edit::mask_foreign_error(&mut outcome, entry.name());
    }
    conclude(
        &mut outcome,
        repairs,
        settings.limits.result_bytes(),
        ASK_FOR_LESS,
    );
    outcome
}

#[inline]
pub(crate) fn bare_entry<'a>(registry: &'a Registry, name: &str) -> Option<&'a Arc<Entry>> {
    let entry = registry.entry(name).filter(|entry| entry.is_bare);
    #[cfg(feature = "tracing")]
    let entry = entry.filter(|_| !span::is_wanted());
    entry
}

/// The whole road.
pub(crate) async fn travel(
    session: Session,
    name: &str,
    arguments: &Arguments<'_>,
    options: Box<Options>,
) -> Outcome {
    let found = session.registry().find(name, session.caller()).cloned();
    let passage = Arc::new(Passage::new(
        session,
        found.as_deref().ok(),
        name,
        arguments,
        options,
    ));
    #[cfg(feature = "tracing")]
    let span = span::open(&passage, found.as_deref().ok());
    let journey = async {
        let trail = Trail::new(&passage);
        let outcome = match found {
            Ok(entry) => arrive(&passage, entry, name, arguments).await,
            Err(error) => error.into(),
        };
        trail.close(outcome).await
    };
    #[cfg(feature = "tracing")]
    let journey = span::within(span, journey);
    journey.await
}

pub(crate) async fn arrive(
    passage: &Arc<Passage>,
    entry: Arc<Entry>,
    name: &str,
    arguments: &Arguments<'_>,
) -> Outcome {
    if name != entry.name() {
        passage.note_repairs(vec![Repair::of_tool_name()]);
    }
    let call = Call {
        passage: passage.clone(),
        entry,
        attempt: Attempt::new(0, &passage.over),
    };
    let guarded = Guarded::new(Box::pin(admit(&call, arguments)));
    let mut outcome = match guard::unless_stopped(&call, guarded).await {
        Ok(Ok(Ok(outcome))) => outcome,
        Ok(Ok(Err(error))) => error.into(),
        Err(stopped) => match Box::pin(task::cancel(passage)).await {
            Ok(()) => stopped.into(),
            Err(cause) => stopped
                .with_instruction("Its task could not be stopped, and may still be running.")
                .with_source(cause.to_string())
                .into(),
        },
        Ok(Err(panic)) => panicked(call.spec().name(), panic).into(),
    };
    let settings = passage.settings();
    if outcome.is_error() {
        // A step's own error, or the text of its panic, has not been through an attempt.
        if settings.mask_errors {
            edit::mask_foreign_error(&mut outcome, call.spec().name());
        }
        passage.secrets().scrub_outcome(&mut outcome);
    } else if let provided @ [_, ..] = &passage.take_provided()[..] {
        // Only a replaced value's destructor can panic here, and the new values are in by then.
        let _ = catch(|| passage.session.store(provided.to_vec()));
    }
    // What one tool gives another is read by no model, and a worker leaves the cutting to the caller.
    let limit = if passage.depth == 0 && passage.work().is_none() {
        settings.limits.result_bytes()
    } else {
        usize::MAX
    };
    let keeps =
        call.entry.policy.keep_oversized && outcome.text().len() > limit && !outcome.is_error();
    let advice = if keeps {
        keep_whole(&call, &mut outcome).await
    } else {
        None
    };
    conclude(
        &mut outcome,
        passage.repairs(),
        limit,
        advice.as_deref().unwrap_or(ASK_FOR_LESS),
    );
    outcome
}

/// Decodes the call and finds its context, and then hands it to the user's steps.
async fn admit(call: &Call, arguments: &Arguments<'_>) -> Result<Outcome, ToolError> {
    let (passage, entry, settings) = (&*call.passage, &*call.entry, call.passage.settings());
    if passage.depth > settings.limits.call_depth() {
        let most = settings.limits.call_depth();
        let message = format!(
            "`{}` was not run: tools may call each other only {most} deep.",
            entry.name()
        );
        return Err(ToolError::new(ErrorKind::Denied, message));
    }
    let pinned = entry.pinned_for(call.caller())?;
    let first = call.for_attempt(passage.work().map_or(1, |(_, attempt)| attempt));
    let keep = entry.keeps_arguments
        || passage.options.idempotency_key.is_some()
        || passage.options.existing_task.is_some();
    let (job, decoded) = decode(
        settings,
        entry,
        arguments,
        &pinned,
        keep,
        Some(first.clone()),
    )?;
    passage.note_decoded(decoded);
    passage.note_context(find_context(call)?);
    if let Some((task, _)) = passage.work() {
        task.check_arguments(call)?;
        return Ok(attempt::run(&first, job, task.timeout()).await.outcome);
    }
    let onward = Onward {
        arguments,
        pinned,
        first: (first, job),
    };
    Ok(Next {
        call,
        steps: &settings.steps,
        onward,
    }
    .run()
    .await)
}

#[inline]
fn decode(
    settings: &Settings,
    entry: &Entry,
    arguments: &Arguments<'_>,
    pinned: &[PinnedValue],
    keep: bool,
    call: Option<Call>,
) -> Result<(Job, Decoded), ToolError> {
    let (tool, text, respelt) = (entry.name(), &*arguments.text, arguments.respelt);
    let reading = Reading {
        tool,
        text,
        respelt,
        strict: settings.strict,
        limits: &settings.limits,
        pinned,
        keep,
    };
    // A `Deserialize` impl and a default are the user's code.
    catch(|| {
        entry
            .tool
            .0
            .handler
            .prepare(&entry.decoder, &reading, Running(call))
    })
    .unwrap_or_else(|panic| Err(panicked(tool, panic)))
}

fn find_context(call: &Call) -> Result<Vec<ContextValue>, ToolError> {
    let (session, tool) = (&call.passage.session, &call.entry.tool);
    if tool.spec().requires().is_empty() {
        return Ok(Vec::new());
    }
    if task::is_remote(call) {
        return task::check_context(call).map(|()| Vec::new());
    }
    let values = call
        .passage
        .options
        .values
        .clone()
        .unwrap_or_else(|| session.values());
    let explain = |key: &crate::ContextKey| {
        let name = key.name();
        let state = match session.find(&values, name) {
            Some(held) => format!(
                "`{name}` is a `{}`, and must be a `{}`",
                held.key.type_name(),
                key.type_name()
            ),
            None => format!("`{name}` is not there yet"),
        };
        let provides = |other: &&crate::Tool| {
            other
                .spec()
                .provides()
                .iter()
                .any(|provided| provided.name() == name)
        };
        match &session
            .tools()
            .filter(provides)
            .map(|other| other.spec().name())
            .collect::<Vec<_>>()[..]
        {
            [] => format!("{state}. None of your tools provides it, so the user or the host must."),
            providers => format!(
                "{state}. Call {} first.",
                names(providers.iter().copied(), "or")
            ),
        }
    };
    match &session
        .lacking(&values, tool)
        .map(explain)
        .collect::<Vec<_>>()[..]
    {
        [] => Ok(tool
            .spec()
            .requires()
            .iter()
            .filter_map(|key| session.find(&values, key.name()))
            .cloned()
            .collect()),
        lacks => {
            let message = format!(
                "`{}` was not run, because it lacks context. {}",
                tool.spec().name(),
                lacks.join(" ")
            );
            Err(ToolError::new(ErrorKind::MissingContext, message))
        }
    }
}

/// What is left of the road after the user's steps.
pub(crate) struct Onward<'a> {
    arguments: &'a Arguments<'a>,
    pinned: Vec<PinnedValue>,
    first: (Call, Job),
}

impl Onward<'_> {
    pub(crate) async fn run(self, call: &Call) -> Outcome {
        let settings = call.passage.settings();
        let finished = match &call.passage.options.idempotency_key {
            None => self.approved(call).await,
            Some(key) => {
                let terms = memo::Terms {
                    key: call.scoped_key(key),
                    covers: call.passage.arguments_digest(),
                    lifetime: REPLAY_LIFETIME,
                    build_id: None,
                };
                let replay = settings
                    .replays
                    .once(terms, &settings.limits, Box::pin(self.approved(call)))
                    .await;
                replay.unwrap_or_else(|| Outcome::from(conflicting_key()).into())
            }
        };
        call.passage.note_provided(finished.provided);
        finished.outcome
    }

    async fn approved(self, call: &Call) -> Finished {
        let (passage, entry, settings) = (&call.passage, &call.entry, call.passage.settings());
        if entry.policy.needs_approval {
            let approved = match Box::pin(task::was_approved(call)).await {
                Ok(true) => Ok(()),
                Ok(false) => {
                    passage.awaits_approval.store(true, Relaxed);
                    let decided = Box::pin(approval::obtain(call)).await;
                    passage.awaits_approval.store(false, Relaxed);
                    decided
                }
                Err(error) => Err(error.into()),
            };
            if let Err(refusal) = approved {
                return refusal.into();
            }
        }
        let Some(lifetime) = entry.policy.cache else {
            return self.attempts(call).await;
        };
        // All that the tool could read, and so answer differently for.
        let origin = serde_json::to_vec(call.origin()).unwrap_or_default();
        let key = id::digest(&[
            &entry.identity.to_le_bytes(),
            &call.caller().fingerprint(),
            &origin,
            &passage.arguments_digest(),
            &passage.context_digest(),
        ]);
        let run = async {
            let mut finished = self.attempts(call).await;
            finished.only_for = passage
                .used_other_tools
                .load(Relaxed)
                .then_some(settings.build_id);
            finished
        };
        let terms = memo::Terms {
            key,
            covers: key,
            lifetime,
            build_id: Some(settings.build_id),
        };
        let cached = settings
            .cache
            .once(terms, &settings.limits, Box::pin(run))
            .await;
        cached.unwrap_or_else(|| {
            Outcome::from(ToolError::failed(
                "The cache holds another call under this one's key.",
            ))
            .into()
        })
    }
}

pub(crate) fn conflicting_key() -> ToolError {
    ToolError::invalid_arguments(
        "This idempotency key was used before with other arguments. Send the same arguments, or a new key.",
    )
}

/// Saves a result that is about to be cut, and gives the advice that says where it is.
async fn keep_whole(call: &Call, outcome: &mut Outcome) -> Option<String> {
    let (extension, media_type) = if edit::is_json(outcome) {
        ("json", "application/json")
    } else {
        ("txt", "text/plain")
    };
    let name = format!("{}.{extension}", call.spec().name());
    let mut text = outcome.text().to_owned();
    call.passage.secrets().scrub(&mut text);
    let artifacts = call.passage.session.artifacts();
    let saved = Guarded::new(Box::pin(artifacts.save(&name, media_type, text))).await;
    let Ok(Ok(artifact)) = saved else {
        return Some(format!("the whole could not be kept, so {ASK_FOR_LESS}"));
    };
    let advice = format!("the whole is the artifact {}", artifact.id());
    edit::extra(outcome).artifacts.push(artifact);
    Some(advice)
}

#[inline]
fn conclude(outcome: &mut Outcome, repairs: Vec<Repair>, limit: usize, advice: &str) {
    if outcome.text().len() > limit {
        edit::cut(outcome, limit, advice);
    }
    if !repairs.is_empty() {
        edit::extra(outcome).repairs = repairs;
    }
}
