//! The span of one turn's request, named by OpenTelemetry's GenAI conventions. It holds no content.

use tracing::Instrument;
use tracing::field::Empty;

use super::Provider;
use crate::span::{record_error, record_usage};
use crate::{Error, Protocol, Turn};

pub(super) async fn around_request(
    provider: &Provider,
    request: impl Future<Output = Result<Turn, Error>>,
) -> Result<Turn, Error> {
    let (operation, vendor) = match provider.protocol {
        Protocol::Responses | Protocol::Chat => ("chat", "openai"),
        Protocol::Messages => ("chat", "anthropic"),
        Protocol::Gemini => ("generate_content", "gcp.gemini"),
    };
    let span = tracing::info_span!(
        target: "toolwright",
        "chat",
        otel.name = format!("{operation} {}", provider.model),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = operation,
        gen_ai.provider.name = vendor,
        gen_ai.request.model = provider.model,
        server.address = provider.endpoint().ok().map(|endpoint| endpoint.host_name().to_owned()),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        "error.type" = Empty,
    );
    let turn = request.instrument(span.clone()).await;
    match &turn {
        Ok(turn) => record_usage(&span, turn.usage()),
        Err(error) => record_error(&span, error),
    }
    turn
}
