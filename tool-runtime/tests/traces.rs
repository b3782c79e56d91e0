//! A trace crosses processes. It is a program of its own, because a subscriber is global.

use std::sync::Mutex;

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use toolwright::{
    Executor, Policy, Registry, Request, Task, TaskAttempt, TaskFuture, TaskResult, TaskState,
    TraceContext, tool,
};
use tracing_subscriber::prelude::*;

const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

/// Say which trace this is.
#[tool(manual)]
async fn trace() -> String {
    let context = TraceContext::current().unwrap();
    format!(
        "{} {}",
        &context.traceparent()[3..35],
        context.tracestate().unwrap_or_default()
    )
}

/// Runs a task from its JSON, in a tokio task that has no span.
struct Elsewhere(Registry, Mutex<String>);

impl Executor for Elsewhere {
    fn submit<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, Option<Task>> {
        *self.1.lock().unwrap() = serde_json::to_string(task).unwrap();
        self.find("")
    }

    fn find<'a>(&'a self, _: &'a str) -> TaskFuture<'a, Option<Task>> {
        Box::pin(async { Ok(None) })
    }

    fn state<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, TaskState> {
        Box::pin(async { Ok(TaskState::Queued) })
    }

    fn wait<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, TaskResult> {
        let attempt = TaskAttempt::new(serde_json::from_str(&self.1.lock().unwrap()).unwrap(), 1);
        let worker = self.0.clone();
        Box::pin(async { Ok(tokio::spawn(async move { worker.run_task(attempt).await }).await?) })
    }

    fn cancel<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, ()> {
        Box::pin(async { Ok(()) })
    }

    fn payload_limit(&self) -> usize {
        1 << 20
    }
}

#[tokio::test]
async fn a_callers_trace_reaches_the_worker_and_a_broken_one_starts_anew() {
    assert_eq!(TraceContext::current(), None);
    let tracer = SdkTracerProvider::builder().build().tracer("test");
    tracing_subscriber::registry()
        .with(tracing_opentelemetry::layer().with_tracer(tracer))
        .init();
    let builder = || Registry::builder().tool(trace_tool().with_policy(Policy::new().task()));
    let executor = Elsewhere(builder().build().unwrap(), Mutex::default());
    let session = builder().executor(executor).build().unwrap().session();
    let send = |parent| {
        session.send(
            Request::new("trace", "{}")
                .with_trace_context(TraceContext::new(parent, Some("shop=1"))),
        )
    };

    assert_eq!(
        send(PARENT).await.text(),
        "0af7651916cd43dd8448eb211c80319c shop=1"
    );
    let anew = send("00-0af7651916cd43dd8448eb211c80319c-nonsense").await;
    assert!(!anew.is_error() && !anew.text().starts_with("0af7651916"));
}
