//! Finds the values that a tool requires, in its session or among the registry's shared ones.

use std::sync::Arc;

use toolwright_core::__private::names;

use super::pipeline::{Configured, Finished, Rest, Stage};
use super::run;
use crate::context::{ContextValue, Values};
use crate::registry::Entry;
use crate::{BoxFuture, Call, ContextKey, ErrorKind, Session, Tool, ToolError};

pub(super) fn stage(entry: &Entry) -> Configured {
    (!entry.tool.spec().requires().is_empty()).then(|| Arc::new(Context) as _)
}

struct Context;

impl Stage for Context {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        match run::runner(call).find_context(call) {
            Ok(values) => {
                call.state.note_context(values);
                rest.run(call)
            }
            Err(error) => Box::pin(async { error.into() }),
        }
    }
}

/// For a tool that runs in this process.
pub(super) fn find(call: &Call) -> Result<Vec<ContextValue>, ToolError> {
    let session = &call.state.session;
    let values = call
        .state
        .options
        .values
        .clone()
        .unwrap_or_else(|| session.values());
    let mut found = Vec::new();
    for key in call.spec().requires() {
        let value = session.find(&values, key.name());
        // Even that it was absent may shape the result of a call around this one.
        call.state
            .note_for_outer_calls(key.name(), value.map(|value| value.identity));
        found.extend(value.cloned());
    }
    let lacking = session.lacking(&values, &call.entry.tool);
    let reasons: Vec<_> = lacking.map(|key| explain(session, &values, key)).collect();
    if reasons.is_empty() {
        return Ok(found);
    }
    let message = format!(
        "`{}` was not run, because it lacks context. {}",
        call.spec().name(),
        reasons.join(" ")
    );
    Err(ToolError::new(ErrorKind::MissingContext, message))
}

fn explain(session: &Session, values: &Values, key: &ContextKey) -> String {
    let name = key.name();
    let state = match session.find(values, name) {
        Some(value) => format!(
            "`{name}` is a `{}`, and must be a `{}`",
            value.key.type_name(),
            key.type_name()
        ),
        None => format!("`{name}` is not there yet"),
    };
    let provides = |tool: &&Tool| {
        tool.spec()
            .provides()
            .iter()
            .any(|provided| provided.name() == name)
    };
    let providers: Vec<_> = session
        .tools()
        .filter(provides)
        .map(|tool| tool.spec().name())
        .collect();
    if providers.is_empty() {
        format!("{state}. None of your tools provides it, so the user or the application must.")
    } else {
        format!("{state}. Call {} first.", names(providers, "or"))
    }
}
