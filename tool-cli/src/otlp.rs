//! Exports spans by OTLP, when OpenTelemetry's standard variables say where to.

use std::sync::OnceLock;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Metadata;
use tracing_subscriber::filter::{LevelFilter, filter_fn};
use tracing_subscriber::prelude::*;

use crate::log::AnyLayer;
use crate::{arguments, screen};

static PROVIDER: OnceLock<SdkTracerProvider> = OnceLock::new();

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_ascii_lowercase())
        .filter(|value| !value.is_empty())
}

fn is_wanted() -> bool {
    let has_endpoint = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        .or(variable("OTEL_EXPORTER_OTLP_ENDPOINT"))
        .is_some();
    let is_chosen = variable("OTEL_TRACES_EXPORTER")
        .map_or(has_endpoint, |exporters| exporters.contains("otlp"));
    is_chosen && variable("OTEL_SDK_DISABLED").as_deref() != Some("true")
}

pub(crate) fn layer() -> Option<AnyLayer> {
    if !is_wanted() {
        return None;
    }
    let provider = provider()
        .inspect_err(|cause| screen::remark(format!("warning: no traces are exported: {cause}")))
        .ok()?;
    // Events hold the causes of errors, which may quote a call.
    let is_ours = |metadata: &Metadata<'_>| metadata.is_span() && metadata.target() == "toolwright";
    let layer = tracing_opentelemetry::layer()
        .with_tracer(PROVIDER.get_or_init(|| provider).tracer("toolwright"))
        .with_location(false)
        .with_threads(false)
        .with_tracked_inactivity(false);
    Some(
        layer
            .with_filter(filter_fn(is_ours).with_max_level_hint(LevelFilter::INFO))
            .boxed(),
    )
}

fn provider() -> Result<SdkTracerProvider, String> {
    let protocol =
        variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL").or(variable("OTEL_EXPORTER_OTLP_PROTOCOL"));
    let protocol = match protocol.as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => {
            return Err(format!(
                "this program does not speak {other}; use the protocol http/protobuf, whose usual port is 4318"
            ));
        }
    };
    let exporter = SpanExporter::builder()
        .with_http()
        .with_protocol(protocol)
        .build()
        .map_err(|cause| cause.to_string())?;
    let mut resource = Resource::builder();
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
    if !is_named {
        resource = resource.with_service_name(arguments::program());
    }
    Ok(SdkTracerProvider::builder()
        .with_resource(resource.build())
        .with_batch_exporter(exporter)
        .build())
}

/// Sends the spans that are still waiting.
pub(crate) async fn stop() {
    if let Some(provider) = PROVIDER.get()
        && let Ok(Err(cause)) = tokio::task::spawn_blocking(|| provider.shutdown()).await
    {
        screen::remark(format!("warning: some traces were not exported: {cause}"));
    }
}
