use serde_json::json;
use test_support::assert_error;
use tokio::time::timeout;
use toolwright::testing::AuditLog;
use toolwright::{
    AuditSink, Caller, ErrorKind, Policy, Record, Registry, RepairKind, Request, Status,
    StoreFuture, Tool, ToolError, tool,
};

use crate::support::{Runs, SECOND};

fn audited(tool: Tool) -> (Registry, AuditLog) {
    let log = AuditLog::default();
    (
        Registry::builder()
            .tool(tool)
            .audit(log.clone())
            .build()
            .unwrap(),
        log,
    )
}

#[tokio::test(start_paused = true)]
async fn a_record_tells_the_whole_call() {
    let policy = Policy::new()
        .retries(1)
        .backoff(SECOND, SECOND)
        .cache(60 * SECOND);
    let (tools, log) = audited(
        Runs::default()
            .failing("read", 1, ToolError::failed(""))
            .read_only()
            .with_policy(policy),
    );
    let session = tools.session_for(Caller::new("u1"));
    let request = Request::new("tools.read", "{'a': 1.10}").with_provider_call_id("c1");
    let outcome = session.send(request.clone()).await;
    let _ = session.send(request).await;
    let [first, second] = &log.records()[..] else {
        panic!()
    };
    assert_eq!(
        (Some(first.id()), first.caller_id(), first.session_id()),
        (outcome.record_id(), "u1", session.id())
    );
    assert_eq!(
        (first.tool(), first.provider_call_id(), first.arguments()),
        ("read", Some("c1"), Some(r#"{"a":1.10}"#))
    );
    assert_eq!(
        first
            .repairs()
            .iter()
            .map(|repair| repair.kind())
            .collect::<Vec<_>>(),
        [RepairKind::ToolName, RepairKind::PythonLiteral]
    );
    assert_eq!(
        (
            first.status(),
            first.text(),
            first.attempts(),
            first.duration()
        ),
        (Some(Status::Success), Some("2"), 2, Some(3 * SECOND))
    );
    assert_eq!(
        (first.is_cached(), second.is_cached(), second.attempts()),
        (false, true, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn refused_and_dropped_calls_are_recorded() {
    let (tools, log) = audited(Runs::default().tool("work"));
    assert!(
        tools.call("wrok", "{}").await.is_error() && tools.call("work", "{\"a").await.is_error()
    );
    assert!(timeout(SECOND / 2, tools.call("work", "{}")).await.is_err());
    let records = log.records();
    let told: Vec<_> = records
        .iter()
        .map(|record| {
            (
                record.tool(),
                record.arguments().unwrap(),
                record.error_kind().unwrap(),
                record.attempts(),
            )
        })
        .collect();
    assert_eq!(
        told,
        [
            ("wrok", "{}", ErrorKind::UnknownTool, 0),
            ("work", "{\"a", ErrorKind::InvalidArguments, 0),
            ("work", "{}", ErrorKind::Cancelled, 1)
        ]
    );
}

#[tokio::test]
async fn no_record_holds_a_secret_argument() {
    /// Sign in.
    #[tool(manual)]
    async fn sign_in(user: String, #[arg(secret)] password: String) -> String {
        format!("{user}:{password}")
    }
    let (tools, log) = audited(sign_in_tool());
    for (name, arguments) in [
        ("sign_in", json!({"user": "u1", "Password": "hunter2"})),
        ("sign_in", json!({"user": "u1", "pasword": "hunter2"})),
        ("login", json!({"password": "hunter2"})),
    ] {
        let _ = tools.call(name, arguments).await;
    }
    let records = log.records();
    assert!(!json!(records).to_string().contains("hunter2"));
    let arguments: Vec<_> = records
        .iter()
        .map(|record| {
            record
                .arguments()
                .map(|text| serde_json::from_str(text).unwrap())
        })
        .collect();
    assert_eq!(
        arguments,
        [Some(json!({"user": "u1", "password": "****"})), None, None]
    );
}

struct Broken {
    from_the_start: bool,
}

impl AuditSink for Broken {
    fn begin(&self, _: &Record) -> StoreFuture<'static, ()> {
        Box::pin(std::future::ready(if self.from_the_start {
            Err("disk full".into())
        } else {
            Ok(())
        }))
    }

    fn end(&self, _: Record) -> StoreFuture<'static, ()> {
        panic!("kaboom")
    }
}

#[tokio::test(start_paused = true)]
async fn a_failing_sink_stops_a_tool_before_it_runs_and_keeps_its_result_after() {
    let runs = Runs::default();
    let call = async |from_the_start| {
        Registry::builder()
            .tool(runs.tool("work"))
            .audit(Broken { from_the_start })
            .build()
            .unwrap()
            .call("work", "{}")
            .await
    };
    assert_error(
        &call(true).await,
        ErrorKind::Denied,
        &["could not be recorded"],
    );
    let outcome = call(false).await;
    assert_eq!(
        (outcome.text(), outcome.audit_error().unwrap().to_string()),
        ("1", "kaboom".into())
    );
}
