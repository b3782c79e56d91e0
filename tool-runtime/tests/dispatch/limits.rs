//! Arguments, schemas, and what the runtime holds in memory.

use std::time::Duration;

use serde_json::{Map, Value, json};
use test_support::{call, registry};
use tokio::time::{Instant, advance, sleep};
use toolwright::{
    Dialect, Limits, Policy, Registry, Request, Session, Tool, ToolError, read_artifact_tool,
};

use test_support::limits::{MIB, assert_limit, assert_limit_between, require, succeeded};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn idle() -> Tool {
    Tool::from_fn("work", "Do nothing.", async |_: Value, _| Ok(()))
}

fn taking(schema: Value) -> Tool {
    idle().with_input_schema(json!({"type": "object", "properties": {"value": schema}}))
}

fn sleeping(time: Duration) -> Tool {
    Tool::from_fn("work", "Sleep.", move |_: Value, _| async move {
        sleep(time).await;
        Ok(())
    })
}

#[test]
fn the_defaults_are_those_of_the_manual() {
    let listed = Limits::default()
        .with_argument_bytes(4 * MIB)
        .with_depth(128)
        .with_faults(20)
        .with_result_bytes(256 << 10)
        .with_call_depth(8)
        .with_artifact_bytes(64 * MIB)
        .with_cache_entries(10_000)
        .with_cache_bytes(64 * MIB);
    assert_eq!(registry([]).limits(), &listed);
}

#[tokio::test]
async fn faults_and_repairs_that_are_listed() {
    let send = async |items: Value| {
        call(
            taking(json!({"type": "array", "items": {"type": "integer"}})),
            &json!({"value": items}).to_string(),
        )
        .await
    };
    assert_limit(20, "counted", async |count| {
        require(
            send(json!(vec![[true; 2]; count]))
                .await
                .error()
                .unwrap()
                .faults()
                .len()
                == count,
            "counted",
        )
    })
    .await;
    assert_limit(1_000, "counted", async |count| {
        let outcome = send(json!(vec!["1"; count])).await;
        require(
            outcome.repairs()[count - 1].path() == format!("value[{}]", count - 1),
            "counted",
        )
    })
    .await;
}

#[tokio::test]
async fn quotes_around_arguments() {
    assert_limit(4, "object", async |layers| {
        let text = (0..layers).fold(r#"{"value": 1}"#.to_owned(), |text, _| {
            json!(text).to_string()
        });
        succeeded(call(taking(json!({"type": "integer"})), &text).await)
    })
    .await;
}

#[tokio::test]
async fn unions_stacked_in_a_schema() {
    assert_limit(32, "more than 32 deep", async |count| {
        let schema = (0..count).fold(
            json!({"type": "integer"}),
            |inner, n| json!({"anyOf": [inner, {"const": n}]}),
        );
        Registry::builder().tool(taking(schema)).build()
    })
    .await;
}

#[tokio::test]
async fn a_schema_as_it_is_written_out() {
    let declare = |tool: Tool| {
        let declarations = Dialect::Gemini.declare([&tool]);
        let mut findings = declarations.findings().iter().map(ToString::to_string);
        findings
            .find(|finding| finding.contains("too large"))
            .map_or(Ok(()), Err)
    };
    assert_limit(100, "too large", async |depth| {
        declare(taking((1..depth).fold(
            json!({"type": "integer"}),
            |inner, _| json!({"type": "array", "items": inner}),
        )))
    })
    .await;
    // The first copy of the definition is no growth.
    assert_limit_between(64, 66, "too large", async |copies| {
        let members: Map<_, _> = (0..copies)
            .map(|n| (format!("m{n}"), json!({"$ref": "#/$defs/long"})))
            .collect();
        let long = json!({"type": "string", "description": "x".repeat(64 << 10)});
        declare(idle().with_input_schema(
            json!({"type": "object", "properties": members, "$defs": {"long": long}}),
        ))
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_time_for_an_attempt() {
    assert_limit_between(29_999, 30_001, "30s", async |millis| {
        succeeded(call(sleeping(Duration::from_millis(millis as u64)), "{}").await)
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_wait_before_a_retry_doubles_up_to_its_cap() {
    let busy = Tool::from_fn("work", "Fail.", async |_: Value, _| {
        Err::<(), _>(ToolError::failed("Busy."))
    });
    let start = Instant::now();
    assert!(
        call(
            busy.idempotent().with_policy(Policy::new().retries(8)),
            "{}"
        )
        .await
        .is_error()
    );
    assert_eq!(
        start.elapsed().as_millis(),
        200 + 400 + 800 + 1_600 + 3_200 + 6_400 + 10_000 + 10_000
    );
}

#[tokio::test(start_paused = true)]
async fn calls_of_a_batch_at_once() {
    let session = registry([sleeping(Duration::from_secs(1))]).session();
    for (calls, rounds) in [(256, 1), (257, 2)] {
        let start = Instant::now();
        let outcomes = session
            .send_all(vec![Request::new("work", "{}"); calls])
            .await;
        let successes = outcomes
            .iter()
            .filter(|outcome| !outcome.is_error())
            .count();
        assert_eq!((successes, start.elapsed().as_secs()), (calls, rounds));
    }
}

#[tokio::test(start_paused = true)]
async fn idempotency_keys_that_are_remembered() {
    let open = || {
        Registry::builder()
            .tool(idle())
            .limits(Limits::default().with_cache_entries(3))
            .build()
            .unwrap()
    };
    let is_replayed = async |session: &Session, key: usize| {
        session
            .send(Request::new("work", "{}").with_idempotency_key(key.to_string()))
            .await
            .is_cached()
    };
    assert_limit(3, "forgotten", async |keys| {
        let session = open().session();
        for key in 0..keys {
            assert!(!is_replayed(&session, key).await);
        }
        require(is_replayed(&session, 0).await, "forgotten")
    })
    .await;
    assert_limit(DAY.as_secs() as usize - 1, "forgotten", async |seconds| {
        let session = open().session();
        assert!(!is_replayed(&session, 0).await);
        advance(Duration::from_secs(seconds as u64)).await;
        require(is_replayed(&session, 0).await, "forgotten")
    })
    .await;
}

#[tokio::test]
async fn the_life_of_an_approval() {
    let guarded = || {
        Registry::builder()
            .tool(idle())
            .policy(Policy::new().needs_approval())
    };
    for (builder, life) in [
        (guarded(), DAY),
        (guarded().approval_lifetime(Duration::MAX), 100 * 365 * DAY),
    ] {
        let tools = builder.build().unwrap();
        let outcome = tools.call("work", "{}").await;
        let approval = tools
            .approvals()
            .get(outcome.approval_id().unwrap())
            .await
            .unwrap()
            .unwrap();
        assert_eq!(approval.created_at() + life, approval.expires_at());
    }
}

#[tokio::test]
async fn approvals_in_memory() {
    let tools = registry([idle().with_policy(Policy::new().needs_approval())]);
    for _ in 0..10_000 {
        assert!(
            tools
                .session()
                .call("work", "{}")
                .await
                .approval_id()
                .is_some()
        );
    }
    let outcome = tools.session().call("work", "{}").await;
    assert_eq!(outcome.error_kind(), Some(toolwright::ErrorKind::Denied));
    assert!(
        format!("{:?}", outcome.error()).contains("at their limit"),
        "{outcome:?}"
    );
}

#[tokio::test]
async fn an_artifacts_name_and_page() {
    let session = registry([read_artifact_tool()]).session();
    let files = session.artifacts();
    assert_limit(255, "255 bytes", async |bytes| {
        files.save(&"x".repeat(bytes), "text/plain", "").await
    })
    .await;
    assert_limit(32 << 10, "paged", async |bytes| {
        let artifact = files
            .save("a.txt", "text/plain", "x".repeat(bytes))
            .await
            .unwrap();
        let page = succeeded(
            session
                .call("read_artifact", json!({"id": artifact.id()}))
                .await,
        )
        .unwrap();
        require(!page.text().contains("read on with offset 32768"), "paged")
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn started_calls_that_run() {
    let session = registry([sleeping(DAY)]).session();
    for _ in 0..10_000 {
        session.start(Request::new("work", "{}")).await.unwrap();
    }
    let refusal = session.start(Request::new("work", "{}")).await.unwrap_err();
    test_support::assert_error(
        &refusal,
        toolwright::ErrorKind::Denied,
        &["10000 started calls"],
    );
}

#[tokio::test]
async fn started_calls_that_have_ended() {
    // The newest outcome is kept beside the 64 MiB.
    for (most, bytes) in [(1_000, 0), (5, 16 * MIB - 4_096)] {
        let tool = Tool::from_fn("work", "Say much.", move |_: Value, _| {
            std::future::ready(Ok("x".repeat(bytes)))
        });
        assert_limit(most, "ended too long ago", async |count| {
            let limits = Limits::default().with_result_bytes(16 * MIB);
            let session = Registry::builder()
                .tool(tool.clone())
                .limits(limits)
                .build()
                .unwrap()
                .session();
            let mut handles = Vec::new();
            for _ in 0..count {
                let handle = session.start(Request::new("work", "{}")).await.unwrap();
                assert!(!handle.wait().await.is_error());
                handles.push(handle);
            }
            handles[0].state().await
        })
        .await;
    }
}

#[tokio::test]
async fn pending_approvals_of_a_caller() {
    assert_limit(100, "100 calls wait", async |count| {
        ask_for_approvals(count, 0).await
    })
    .await;
}

#[tokio::test]
async fn bytes_of_approvals_in_memory() {
    // The arguments are held twice: to show, and to send again.
    assert_limit(8, "at their limit", async |count| {
        ask_for_approvals(count, 4 * MIB - 100).await
    })
    .await;
}

async fn ask_for_approvals(count: usize, bytes: usize) -> Result<(), String> {
    let session = registry([idle().with_policy(Policy::new().needs_approval())]).session();
    for n in 0..count {
        let outcome = session
            .call("work", json!({"n": n, "text": "x".repeat(bytes)}))
            .await;
        outcome
            .approval_id()
            .ok_or_else(|| format!("{:?}", outcome.error()))?;
    }
    Ok(())
}

#[tokio::test]
async fn bytes_of_artifacts_in_memory() {
    assert_limit(256 * MIB, "pushed out", async |bytes| {
        let files = registry([]).session().artifacts();
        for size in [64 * MIB; 4].into_iter().chain([bytes - 256 * MIB]) {
            files.save("a", "text/plain", vec![0; size]).await.unwrap();
        }
        require(files.list().await.unwrap().len() == 5, "pushed out")
    })
    .await;
}
