//! The span of a run, named by OpenTelemetry's GenAI conventions. It holds no content.

use tracing::Span;
use tracing::field::Empty;

use crate::{Conversation, Error, Usage};

pub(crate) fn of_run(conversation: &Conversation) -> Span {
    let name = conversation.agent.origin.agent();
    tracing::info_span!(
        target: "toolwright",
        "invoke_agent",
        otel.name = format!("invoke_agent {}", name.unwrap_or_default()).trim_end(),
        otel.kind = "internal",
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = name,
        gen_ai.conversation.id = conversation.session.id(),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        "error.type" = Empty,
    )
}

pub(crate) fn record_usage(span: &Span, usage: Usage) {
    // OpenTelemetry has no unsigned integers, and would be given text.
    let signed = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
    span.record("gen_ai.usage.input_tokens", signed(usage.input()))
        .record("gen_ai.usage.output_tokens", signed(usage.output()))
        .record(
            "gen_ai.usage.cache_read.input_tokens",
            signed(usage.cached_input()),
        )
        .record(
            "gen_ai.usage.cache_creation.input_tokens",
            signed(usage.cache_write()),
        );
}

/// The message is left out, since a provider may quote the conversation in it.
pub(crate) fn record_error(span: &Span, error: &Error) {
    span.record("otel.status_code", "error")
        .record("error.type", tracing::field::debug(error.kind()));
}
