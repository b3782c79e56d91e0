/// A place in a distributed trace, in the form of [W3C Trace Context](https://www.w3.org/TR/trace-context/).
///
/// It crosses MCP and tasks by itself. Use it to carry a trace over a transport of your own. It has no effect without the
/// feature `opentelemetry` and a subscriber with the layer of `tracing-opentelemetry`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TraceContext {
    traceparent: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    tracestate: String,
}

impl TraceContext {
    /// From the values that another process sent. A `traceparent` that is not valid is ignored when it is used.
    pub fn new(traceparent: impl Into<String>, tracestate: Option<&str>) -> Self {
        /// The most that the standard asks to be passed on.
        const MOST_STATE_BYTES: usize = 512;
        let tracestate = tracestate.filter(|state| state.len() <= MOST_STATE_BYTES);
        Self {
            traceparent: traceparent.into(),
            tracestate: tracestate.unwrap_or_default().to_owned(),
        }
    }

    /// That of the current span, if it is being traced.
    pub fn current() -> Option<Self> {
        #[cfg(feature = "opentelemetry")]
        return propagation::current();
        #[cfg(not(feature = "opentelemetry"))]
        None
    }

    /// The value of `traceparent`.
    pub fn traceparent(&self) -> &str {
        &self.traceparent
    }

    /// The value of `tracestate`, if there is one.
    pub fn tracestate(&self) -> Option<&str> {
        Some(self.tracestate.as_str()).filter(|state| !state.is_empty())
    }
}

#[cfg(feature = "opentelemetry")]
pub(crate) mod propagation {
    use std::collections::HashMap;

    use opentelemetry::Context;
    use opentelemetry::propagation::TextMapPropagator;
    use opentelemetry::trace::TraceContextExt;
    use opentelemetry_sdk::propagation::TraceContextPropagator;
    use tracing::Span;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    use super::TraceContext;

    pub(super) fn current() -> Option<TraceContext> {
        let span = Some(Span::current()).filter(|span| !span.is_disabled())?;
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&span.context(), &mut headers);
        Some(TraceContext::new(
            headers.remove("traceparent")?,
            headers.get("tracestate").map(String::as_str),
        ))
    }

    pub(crate) fn set_parent(span: &Span, parent: &TraceContext) {
        let TraceContext {
            traceparent,
            tracestate,
        } = parent.clone();
        let headers = HashMap::from([
            ("traceparent".to_owned(), traceparent),
            ("tracestate".to_owned(), tracestate),
        ]);
        let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
        if context.span().span_context().is_valid() {
            // It fails where nothing exports the span.
            let _ = span.set_parent(context);
        }
    }
}
