//! Spans named by OpenTelemetry's conventions for tool execution, and events for the causes of errors.
//! They hold no arguments or results.

use tracing::field::Empty;
use tracing::{Instrument, Level, Span};

use super::CallState;
use crate::registry::Entry;
use crate::{ErrorKind, Outcome};

#[inline]
pub(super) fn is_wanted() -> bool {
    tracing::span_enabled!(target: "toolwright", Level::INFO)
}

pub(super) fn open(state: &CallState, entry: Option<&Entry>) -> Span {
    // A name that a model made up must not become the name of a span.
    let name = entry.map_or_else(
        || "execute_tool".to_owned(),
        |entry| format!("execute_tool {}", entry.name()),
    );
    let span = tracing::info_span!(
        target: "toolwright",
        "execute_tool",
        otel.name = name,
        otel.kind = "internal",
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        "gen_ai.tool.type" = "function",
        gen_ai.tool.name = state.tool,
        gen_ai.tool.description = entry.map(|entry| entry.tool.spec().purpose()),
        gen_ai.tool.call.id = state.options.provider_call_id.as_deref().unwrap_or(&state.id),
        gen_ai.agent.name = state.origin.agent(),
        gen_ai.conversation.id = state.session.id(),
        "error.type" = Empty,
    );
    #[cfg(feature = "opentelemetry")]
    if let Some(parent) = &state.options.trace {
        crate::trace::propagation::set_parent(&span, parent);
    }
    span
}

pub(super) async fn within(span: Span, call: impl Future<Output = Outcome>) -> Outcome {
    let outcome = call.instrument(span.clone()).await;
    if let Some(kind) = outcome.error_kind() {
        span.record("otel.status_code", "error")
            .record("error.type", kind.as_str());
    }
    outcome
}

/// Logs what the model is not shown of an error.
pub(super) fn log_cause(tool: &str, outcome: &Outcome) {
    let Some(error) = outcome.error() else { return };
    let Some(cause) = error.cause() else { return };
    let kind = error.kind().as_str();
    match error.kind() {
        ErrorKind::Panicked => {
            tracing::error!(target: "toolwright", tool, kind, cause, "a tool panicked")
        }
        _ => {
            tracing::warn!(target: "toolwright", tool, kind, error = error.message(), cause, "a call failed")
        }
    }
}
