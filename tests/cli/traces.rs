//! Traces, as an OTLP receiver gets them.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use test_support::assert_says;
use test_support::mock::{Mock, Said};
use toolwright_agent::Protocol;

use crate::agent::run_with;

async fn receiver() -> (String, Arc<Mutex<Vec<Span>>>) {
    let spans = Arc::new(Mutex::new(Vec::new()));
    let sink = spans.clone();
    let receive = async move |body: Bytes| {
        let resources = ExportTraceServiceRequest::decode(body)
            .unwrap()
            .resource_spans;
        let scopes = resources
            .into_iter()
            .flat_map(|resource| resource.scope_spans);
        sink.lock()
            .unwrap()
            .extend(scopes.flat_map(|scope| scope.spans));
    };
    let routes = axum::Router::new().route("/v1/traces", axum::routing::post(receive));
    (test_support::http::serve(routes).await, spans)
}

#[tokio::test]
async fn one_trace_goes_from_the_agent_through_mcp_to_the_tool() {
    let (url, spans) = receiver().await;
    let mock = Mock::new(Protocol::Chat)
        .say(Said::call(
            "a",
            "far_remember",
            r#"{"text":"private note"}"#,
        ))
        .say("Private answer.");
    let mount = r#"[mcp.far]
command = "desk"
args = ["-C", "far", "serve"]
env = { OTEL_EXPORTER_OTLP_ENDPOINT = { env = "OTEL_EXPORTER_OTLP_ENDPOINT" } }"#;
    let script =
        format!("mkdir far; OTEL_EXPORTER_OTLP_ENDPOINT={url} desk agent 'Private prompt.'");
    assert_eq!(
        run_with(&mock, "openai-chat:small", mount, &script).await,
        "[far_remember: success]\nPrivate answer.\n"
    );

    let spans = spans.lock().unwrap();
    let with_parent = |span: &Span| {
        let parent = spans
            .iter()
            .find(|other| other.span_id == span.parent_span_id && other.trace_id == span.trace_id);
        format!(
            "{} < {}",
            span.name,
            parent.map_or("nothing", |parent| &parent.name)
        )
    };
    let mut tree: Vec<_> = spans.iter().map(with_parent).collect();
    tree.sort();
    let expected = [
        "chat small < invoke_agent desk",
        "chat small < invoke_agent desk",
        "execute_tool far_remember < invoke_agent desk",
        "execute_tool remember < execute_tool far_remember",
        "invoke_agent desk < nothing",
    ];
    assert_eq!(tree, expected);
    let attribute = |name: &str, key: &str| {
        let span = spans.iter().find(|span| span.name == name).unwrap();
        format!(
            "{:?}",
            span.attributes
                .iter()
                .find(|attribute| attribute.key == key)
        )
    };
    assert_says(attribute("chat small", "gen_ai.request.model"), &["small"]);
    assert_says(
        attribute("chat small", "gen_ai.usage.cache_read.input_tokens"),
        &["IntValue(40)"],
    );
    assert_says(
        attribute("invoke_agent desk", "gen_ai.usage.input_tokens"),
        &["IntValue(200)"],
    );
    assert!(!format!("{spans:?}").to_lowercase().contains("private"));
}

#[tokio::test]
async fn nothing_is_exported_when_the_sdk_is_switched_off() {
    let (url, spans) = receiver().await;
    let script = format!(
        "export OTEL_EXPORTER_OTLP_ENDPOINT={url}; OTEL_SDK_DISABLED=true desk call weigh {{}}; desk call whoami {{}}"
    );
    run_with(&Mock::new(Protocol::Chat), "openai-chat:small", "", &script).await;
    assert_eq!(
        spans
            .lock()
            .unwrap()
            .iter()
            .map(|span| &*span.name)
            .collect::<Vec<_>>(),
        ["execute_tool whoami"]
    );
}
