use std::io::Write;
use std::sync::{Arc, Mutex};

use test_support::registry;
use toolwright::{Call, Request, tool};
use tracing_subscriber::fmt::format::FmtSpan;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn calls_have_spans_by_the_conventions_and_without_arguments() {
    /// Call on.
    #[tool(manual)]
    async fn span_outer(word: String, #[call] call: &Call) -> String {
        let _ = call.call("span_inner", "{}").await;
        word
    }
    /// Fail.
    #[tool(manual)]
    fn span_inner() -> anyhow::Result<()> {
        tracing::info!("on the pool");
        Err(anyhow::anyhow!("db://app:hunter2@host is down").context("no"))
    }
    // Global, because the pool's threads must see it. Lines of other tests are passed over below.
    let log = Log::default();
    let writer = log.clone();
    let lines = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_writer(move || writer.clone());
    lines.with_span_events(FmtSpan::CLOSE).init();
    let tools = registry([span_outer_tool(), span_inner_tool()]);
    let request = Request::new("span_outer", r#"{"word": "hunter2"}"#).with_provider_call_id("c1");
    assert!(
        !tools.session().send(request).await.is_error()
            && tools.call("span_inner", "{}").await.is_error()
    );

    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    let has_line = |texts: &[&str]| {
        log.lines()
            .any(|line| texts.iter().all(|text| line.contains(text)))
    };
    assert!(has_line(&[
        r#"otel.name="execute_tool span_outer""#,
        r#"gen_ai.operation.name="execute_tool""#,
        r#"gen_ai.tool.call.id="c1""#
    ]));
    assert!(has_line(&[
        r#"gen_ai.tool.name="span_outer""#,
        r#"gen_ai.tool.name="span_inner""#,
        "on the pool"
    ]));
    assert_eq!(
        log.lines()
            .filter(|line| line.contains("span_inner") && line.contains(r#"error.type="failed""#))
            .count(),
        2
    );
    assert!(has_line(&[
        "WARN",
        r#"tool="span_inner""#,
        r#"cause="db://app:****@host is down""#
    ]));
    assert!(!log.contains("hunter2"));
}
