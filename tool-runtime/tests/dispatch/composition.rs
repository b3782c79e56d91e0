use serde_json::{Value, json};
use test_support::{assert_error, registry};
use tokio::time::{Instant, sleep};
use toolwright::testing::{AuditLog, Fixture};
use toolwright::{
    Call, Caller, Cancellation, Channel, ErrorKind, Limits, Origin, Policy, Registry, Request,
    Tool, ToolError, tool,
};

use crate::support::{Runs, SECOND};

/// Call another tool.
#[tool(manual, timeout = "5s")]
async fn relay(to: &str, with: Option<Value>, #[call] call: &Call) -> Result<Value, ToolError> {
    call.call(to, with.unwrap_or_default()).await.into_result()
}

/// Wait, and say for whom.
#[tool(manual)]
async fn wait(seconds: u32, #[call] call: &Call) -> Value {
    sleep(seconds * SECOND).await;
    assert!(seconds != 3, "kaboom");
    json!([seconds, call.caller().id(), call.origin().channel()])
}

#[tokio::test(start_paused = true)]
async fn a_batch_runs_at_once_and_gives_one_outcome_each_in_order() {
    let session = registry([wait_tool()]).session();
    let switch = Cancellation::new();
    let started = Instant::now();
    let waiting = |seconds: u32| Request::new("wait", json!({"seconds": seconds}));
    let requests = [
        waiting(5),
        waiting(3),
        Request::new("wiat", ""),
        waiting(9).with_cancellation(switch.clone()),
        Request::new("wait", "{"),
        waiting(1),
    ];
    let (outcomes, ()) = tokio::join!(session.send_all(requests), async {
        sleep(2 * SECOND).await;
        switch.cancel();
    });
    let told = |outcome: &toolwright::Outcome| {
        outcome.error_kind().map_or_else(
            || outcome.to_value()[0].to_string(),
            |kind| kind.to_string(),
        )
    };
    assert_eq!(
        outcomes.iter().map(told).collect::<Vec<_>>(),
        [
            "5",
            "panicked",
            "unknown_tool",
            "cancelled",
            "invalid_arguments",
            "1"
        ]
    );
    assert_eq!(started.elapsed(), 5 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_large_batch_runs_in_waves() {
    let session = registry([Runs::default().tool("work")]).session();
    let started = Instant::now();
    assert_eq!(
        session
            .send_all(vec![Request::new("work", "{}"); 257])
            .await[256]
            .text(),
        "257"
    );
    assert_eq!(started.elapsed(), 2 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_nested_call_takes_the_same_road_for_the_same_caller() {
    let fixture = || {
        let admin = wait_tool()
            .with_name("purge")
            .with_policy(Policy::new().roles(["admin"]));
        Fixture::new(relay_tool())
            .with_builder(|tools| tools.tools([wait_tool(), admin]))
            .with_caller(Caller::new("u1"))
            .with_origin(Origin::new(Channel::Mcp))
    };
    let run = fixture()
        .call(json!({"to": "wait", "with": {"seconds": "1"}}))
        .await;
    assert_eq!(run.outcome().to_value(), json!([1, "u1", "mcp"]));
    let [inner, outer] = run.records() else {
        panic!()
    };
    assert_eq!(
        (inner.parent_id(), outer.parent_id(), inner.repairs().len()),
        (Some(outer.id()), None, 1)
    );
    assert_error(
        fixture().call(json!({"to": "purge"})).await.outcome(),
        ErrorKind::UnknownTool,
        &[],
    );
}

#[tokio::test(start_paused = true)]
async fn a_nested_call_ends_with_the_call_around_it() {
    let detached = Tool::from_fn(
        "detach",
        "Leave a call behind.",
        |_: Value, call: Call| async move {
            tokio::spawn(call.call("wait", r#"{"seconds": 20}"#));
            sleep(SECOND).await;
            Ok(())
        },
    );
    let log = AuditLog::default();
    let started = Instant::now();
    let tools = Registry::builder()
        .tools([relay_tool(), wait_tool(), detached])
        .audit(log.clone())
        .build()
        .unwrap();
    assert_error(
        &tools
            .call("relay", json!({"to": "wait", "with": {"seconds": 20}}))
            .await,
        ErrorKind::Timeout,
        &[],
    );
    assert_eq!(started.elapsed(), 5 * SECOND);
    assert!(!tools.call("detach", "{}").await.is_error());
    sleep(SECOND).await;
    let ends: Vec<_> = log
        .records()
        .iter()
        .filter(|record| record.tool() == "wait")
        .map(|record| record.error_kind())
        .collect();
    assert_eq!(ends, [Some(ErrorKind::Timeout), Some(ErrorKind::Cancelled)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn recursion_stops_at_the_depth_limit_and_does_not_wait_for_its_own_slot() {
    /// Go deeper.
    #[tool(manual)]
    async fn dive(left: u32, #[call] call: &Call) -> Result<Value, ToolError> {
        if left == 0 {
            Ok(json!("bottom"))
        } else {
            call.call("dive", json!({"left": left - 1}))
                .await
                .into_result()
        }
    }
    let one = Policy::new().concurrency(1);
    for (limits, most) in [
        (Limits::default(), 8),
        (Limits::default().with_call_depth(usize::MAX), 16),
    ] {
        let session = Registry::builder()
            .tool(dive_tool().with_policy(one.clone()))
            .policy(one.clone())
            .limits(limits)
            .build()
            .unwrap()
            .session();
        let dive = async |left| {
            tokio::spawn(session.send(Request::new("dive", json!({"left": left}))))
                .await
                .unwrap()
        };
        assert_eq!(dive(most).await.text(), "bottom");
        assert_error(
            &dive(most + 1).await,
            ErrorKind::Denied,
            &[&format!("{most} deep")],
        );
    }
}

#[tokio::test]
async fn a_plain_fn_calls_other_tools_and_gets_their_whole_result() {
    /// Measure another tool's result.
    #[tool(manual)]
    fn measure(#[call] call: &Call) -> usize {
        call.block_on(call.call("long", "{}")).text().len()
    }
    let long = Tool::from_blocking_fn("long", "Say much.", |_: Value, _| Ok("x".repeat(300_000)));
    assert_eq!(
        registry([measure_tool(), long])
            .call("measure", "{}")
            .await
            .text(),
        "300000"
    );
}
