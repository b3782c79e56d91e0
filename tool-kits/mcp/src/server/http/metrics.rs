//! What `/metrics` gives Prometheus.

use std::time::Duration;

use axum::body::Body;
use http::{Response, StatusCode};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use toolwright::{ErrorKind, Outcome, Tool};

use super::{plain, typed};

const SECONDS: [f64; 11] = [
    0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0,
];

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    registry: Registry,
    calls: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    responses: Family<[(&'static str, u16); 1], Counter>,
    unrecorded: Counter,
    running: Gauge,
    sessions: Gauge,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("toolwright"),
            calls: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            responses: Family::default(),
            unrecorded: Counter::default(),
            running: Gauge::default(),
            sessions: Gauge::default(),
        };
        let registry = &mut metrics.registry;
        registry.register(
            "calls",
            "Calls that have ended, by their status or the kind of their error",
            metrics.calls.clone(),
        );
        registry.register(
            "call_duration_seconds",
            "How long calls took, waits included",
            metrics.durations.clone(),
        );
        registry.register(
            "http_responses",
            "HTTP responses",
            metrics.responses.clone(),
        );
        registry.register(
            "unrecorded_calls",
            "Calls whose audit record the store did not take",
            metrics.unrecorded.clone(),
        );
        registry.register(
            "running_calls",
            "Calls that are running or waiting",
            metrics.running.clone(),
        );
        registry.register(
            "sessions",
            "Sessions that this process holds",
            metrics.sessions.clone(),
        );
        metrics
    }

    /// A name that is no tool's is not a label, or a client could make as many as it likes.
    pub(crate) fn count_call(&self, tool: Option<&Tool>, outcome: &Outcome, duration: Duration) {
        let name = tool.map_or("", |tool| tool.spec().name());
        let ending = outcome
            .error_kind()
            .map_or(outcome.status().as_str(), ErrorKind::as_str);
        self.calls
            .get_or_create(&[("tool", name.to_owned()), ("outcome", ending.to_owned())])
            .inc();
        self.durations
            .get_or_create(&[("tool", name.to_owned())])
            .observe(duration.as_secs_f64());
        if outcome.audit_error().is_some() {
            self.unrecorded.inc();
        }
    }

    pub(super) fn count_response(&self, status: StatusCode) {
        self.responses
            .get_or_create(&[("status", status.as_u16())])
            .inc();
    }

    pub(super) fn response(&self, running_calls: usize, sessions: usize) -> Response<Body> {
        self.running.set(running_calls as i64);
        self.sessions.set(sessions as i64);
        let mut text = String::new();
        match prometheus_client::encoding::text::encode(&mut text, &self.registry) {
            Ok(()) => typed(
                StatusCode::OK,
                "application/openmetrics-text; version=1.0.0; charset=utf-8",
                text,
            ),
            Err(cause) => plain(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()),
        }
    }
}
