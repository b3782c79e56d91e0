//! From the call's text, and the pinned values, to typed arguments.

use std::sync::Arc;

use toolwright_core::__private::{Decoded, PinnedValue, Reading};

use super::panics::{catch, panicked};
use super::pipeline::{Configured, Finished, Input, Rest, Stage};
use crate::handler::{Job, Running};
use crate::registry::{Entry, Settings};
use crate::{Arguments, BoxFuture, Call, ErrorKind, ToolError};

#[inline]
pub(super) fn decode(
    settings: &Settings,
    entry: &Entry,
    arguments: &Arguments<'_>,
    pinned: &[PinnedValue],
    keep: bool,
    call: Option<Call>,
) -> Result<(Job, Decoded), ToolError> {
    let tool = entry.name();
    let reading = Reading {
        tool,
        text: &arguments.text,
        respelt: arguments.respelt,
        strict: entry.is_strict,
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

/// With `keep`, the call's state gets the arguments as JSON.
pub(super) fn first_attempt(
    call: &Call,
    input: Input<'_>,
    keep: bool,
) -> Result<(Call, Job), ToolError> {
    let state = &call.state;
    let most = state.settings().limits.call_depth();
    if state.depth > most {
        let message = format!(
            "`{}` was not run: tools may call each other only {most} deep.",
            call.spec().name()
        );
        return Err(ToolError::new(ErrorKind::Denied, message));
    }
    let attempt = call.for_attempt(state.work().map_or(1, |(_, number)| number));
    let (job, decoded) = decode(
        state.settings(),
        &call.entry,
        input.arguments,
        input.pinned,
        keep,
        Some(attempt.clone()),
    )?;
    state.note_decoded(decoded);
    Ok((attempt, job))
}

/// A tool takes its arguments by value, so each retry decodes them again.
pub(super) fn next_attempt(
    call: &Call,
    input: Input<'_>,
    number: u32,
) -> Result<(Call, Job), ToolError> {
    let attempt = call.for_attempt(number);
    let (job, _) = decode(
        call.state.settings(),
        &call.entry,
        input.arguments,
        input.pinned,
        false,
        Some(attempt.clone()),
    )?;
    Ok((attempt, job))
}

/// Pins go into the arguments as JSON, and secrets are found there.
pub(super) fn stage(entry: &Entry) -> Configured {
    let is_needed = !entry.policy.pinned.is_empty() || entry.decoder.takes_secrets();
    is_needed.then(|| Arc::new(AsJson) as _)
}

struct AsJson;

impl Stage for AsJson {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        rest.run(call)
    }

    fn reads_arguments(&self) -> bool {
        true
    }
}

/// On a worker, the arguments with its own pins must be those that were approved.
pub(super) fn task_stage() -> Configured {
    Some(Arc::new(SameAsTask))
}

struct SameAsTask;

impl Stage for SameAsTask {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        match call
            .state
            .work()
            .map(|(task, _)| task.check_arguments(call))
        {
            Some(Err(error)) => Box::pin(async { error.into() }),
            _ => rest.run(call),
        }
    }

    fn reads_arguments(&self) -> bool {
        true
    }
}
