use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::Value;
use test_support::{assert_error, call, registry};
use tokio::time::{Instant, advance, sleep};
use toolwright::testing::Fixture;
use toolwright::{
    Call, Caller, Cancellation, ContextKey, ErrorKind, Next, Outcome, Policy, Progress, Registry,
    Request, Step, Tool, ToolError, tool,
};

use crate::support::{Runs, SECOND};

fn flaky(runs: &Runs, failures: u32, error: ToolError, policy: Policy) -> Tool {
    runs.failing("flaky", failures, error)
        .idempotent()
        .with_policy(policy)
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_up_to_a_cap() {
    let runs = Runs::default();
    let started = Instant::now();
    let policy = Policy::new().retries(4).backoff(10 * SECOND, 25 * SECOND);
    assert_eq!(
        call(flaky(&runs, 4, ToolError::failed("Busy."), policy), "{}")
            .await
            .text(),
        "5"
    );
    assert_eq!(started.elapsed(), (5 + 10 + 20 + 25 + 25) * SECOND);
}

#[tokio::test(start_paused = true)]
async fn only_transient_errors_are_retried() {
    for (error, want) in [
        (ToolError::failed("Busy."), 3),
        (ToolError::failed("Gone.").permanent(), 1),
        (ToolError::invalid_arguments("No."), 1),
        (ToolError::new(ErrorKind::Denied, "No."), 1),
    ] {
        let runs = Runs::default();
        let outcome = call(
            flaky(&runs, 9, error.clone(), Policy::new().retries(2)),
            "{}",
        )
        .await;
        assert_eq!(
            (outcome.error_kind(), runs.count()),
            (Some(error.kind()), want)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_its_own_timeout_and_the_same_key() {
    static KEYS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    /// Be slow at first.
    #[tool(manual, idempotent, retries = 1, timeout = "1s")]
    async fn slow(word: String, #[call] call: &Call) -> String {
        KEYS.lock().unwrap().push(call.idempotency_key());
        sleep(if call.attempt() == 1 {
            2 * SECOND
        } else {
            SECOND / 2
        })
        .await;
        word
    }
    assert_eq!(call(slow_tool(), "{'word': 'again'}").await.text(), "again");
    assert!(matches!(&KEYS.lock().unwrap()[..], [first, second] if first == second));
}

#[tokio::test(start_paused = true)]
async fn a_registrys_retries_spare_tools_that_are_not_idempotent() {
    let safe = Runs::default();
    let risky = Runs::default();
    let tools = [
        safe.failing("safe", 9, ToolError::failed("")).read_only(),
        risky.failing("risky", 9, ToolError::failed("")),
    ];
    let tools = Registry::builder()
        .tools(tools)
        .policy(Policy::new().retries(2))
        .build()
        .unwrap();
    assert!(
        tools.call("safe", "{}").await.is_error() && tools.call("risky", "{}").await.is_error()
    );
    assert_eq!((safe.count(), risky.count()), (3, 1));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_spans_all_attempts() {
    let policy = Policy::new().retries(9).backoff(SECOND, SECOND);
    for (millis, kind, want) in [
        (0, ErrorKind::Timeout, 0),
        (2500, ErrorKind::Timeout, 2),
        (3500, ErrorKind::Failed, 2),
    ] {
        let runs = Runs::default();
        let session =
            registry([flaky(&runs, 99, ToolError::failed("Busy."), policy.clone())]).session();
        let outcome = session
            .send(
                Request::new("flaky", "{}")
                    .with_deadline(Instant::now() + Duration::from_millis(millis)),
            )
            .await;
        assert_eq!(
            (outcome.error_kind(), runs.count()),
            (Some(kind), want),
            "at {millis} ms"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn concurrency_is_limited_for_a_tool_or_for_all_together() {
    let runs = Runs::default();
    let two = Policy::new().concurrency(2);
    let each =
        Registry::builder().tools(["a", "b"].map(|name| runs.tool(name).with_policy(two.clone())));
    let together = Registry::builder()
        .tools(["a", "b"].map(|name| runs.tool(name)))
        .policy(two);
    for (builder, seconds) in [(each, 2), (together, 4)] {
        let started = Instant::now();
        let outcomes = builder
            .build()
            .unwrap()
            .session()
            .send_all(
                ["a", "b"]
                    .repeat(4)
                    .into_iter()
                    .map(|name| Request::new(name, "{}")),
            )
            .await;
        assert!(outcomes.iter().all(|outcome| !outcome.is_error()));
        assert_eq!(started.elapsed(), seconds * SECOND);
    }
}

#[tokio::test(start_paused = true)]
async fn a_thread_that_outlives_its_timeout_keeps_its_slot_and_hears_of_it() {
    let (release, stuck) = mpsc::channel::<()>();
    let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
    let stuck = Mutex::new(stuck);
    let tool = Tool::from_blocking_fn("stuck", "Block.", move |_: Value, call: Call| {
        tell.send(call.is_cancelled())?;
        let _ = stuck.lock().unwrap().recv();
        Ok(tell.send(call.is_cancelled())?)
    });
    let tools = registry([tool.with_policy(Policy::new().concurrency(1))]);
    let time_out_once_started = async {
        assert_eq!(told.recv().await, Some(false));
        advance(31 * SECOND).await;
    };
    let (first, ()) = tokio::join!(biased; tools.call("stuck", "{}"), time_out_once_started);
    let (second, ()) = tokio::join!(biased; tools.call("stuck", "{}"), advance(31 * SECOND));
    assert_eq!(
        [first.error_kind(), second.error_kind()],
        [Some(ErrorKind::Timeout); 2]
    );
    drop((release, tools));
    assert_eq!((told.recv().await, told.recv().await), (Some(true), None));
}

#[tokio::test(start_paused = true)]
async fn a_rate_denies_with_the_time_to_wait() {
    let policy = Policy::new()
        .rate_per_caller(2, 60 * SECOND)
        .rate(3, 60 * SECOND);
    let tools = registry([Runs::default().tool("ping").with_policy(policy)]);
    let [first, second] = ["u1", "u2"].map(|id| tools.session_for(Caller::new(id)));
    assert!(
        !first.call("ping", "{}").await.is_error() && !first.call("ping", "{}").await.is_error()
    );
    let refused = first.call("ping", "{}").await;
    assert_error(&refused, ErrorKind::Denied, &["limit of 2", "58s"]);
    assert_eq!(refused.to_value()["metadata"]["retry_after_seconds"], 58);
    assert_eq!(second.call("ping", "{}").await.text(), "3");
    assert_error(
        &second.call("ping", "{}").await,
        ErrorKind::Denied,
        &["limit of 3"],
    );
    advance(57 * SECOND).await;
    assert_eq!(first.call("ping", "{}").await.text(), "4");
}

#[tokio::test(start_paused = true)]
async fn cancelling_ends_a_running_call_and_spares_a_later_one_its_run() {
    let runs = Runs::default();
    let switch = Cancellation::new();
    let started = Instant::now();
    let session = registry([runs.tool("work")]).session();
    let request = Request::new("work", "{}").with_cancellation(switch.clone());
    let (outcome, ()) = tokio::join!(session.send(request.clone()), async {
        sleep(SECOND / 4).await;
        switch.cancel();
    });
    assert_error(&outcome, ErrorKind::Cancelled, &["part of its work"]);
    assert_error(
        &session.send(request).await,
        ErrorKind::Cancelled,
        &["not run"],
    );
    assert_eq!((runs.count(), started.elapsed()), (1, SECOND / 4));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_stopped_while_it_awaits_approval_says_that_it_has_not_run() {
    let session = registry([Runs::default()
        .tool("work")
        .with_policy(Policy::new().needs_approval())])
    .session();
    let request = Request::new("work", "{}")
        .with_approver(|_| std::future::pending::<Option<toolwright::Decision>>());
    let outcome = session
        .send(request.with_deadline(Instant::now() + SECOND))
        .await;
    assert_error(
        &outcome,
        ErrorKind::Timeout,
        &["was not run: it was still waiting for approval"],
    );
}

#[tokio::test]
async fn progress_is_heard_until_the_call_ends() {
    let kept = Arc::new(Mutex::new(None));
    let keep = kept.clone();
    let tool = Tool::from_blocking_fn("work", "Work.", move |_: Value, call: Call| {
        call.report(Progress::new(1).with_total(2));
        *keep.lock().unwrap() = Some(call);
        Ok(())
    });
    let (hear, heard) = mpsc::channel();
    let request = Request::new("work", "{}")
        .with_provider_call_id("c1")
        .with_events(move |event| hear.send(event).unwrap());
    assert!(!registry([tool]).session().send(request).await.is_error());
    kept.lock()
        .unwrap()
        .take()
        .unwrap()
        .report(Progress::new(2));
    let [
        toolwright::Event::Progress {
            tool,
            provider_call_id,
            progress,
            ..
        },
    ] = &heard.iter().collect::<Vec<_>>()[..]
    else {
        panic!()
    };
    assert_eq!(
        (
            &**tool,
            provider_call_id.as_deref(),
            progress.done(),
            progress.total()
        ),
        ("work", Some("c1"), 1.0, Some(2.0))
    );
}

struct Wrap(&'static str);

impl Step for Wrap {
    async fn around(&self, _: &Call, next: Next<'_>) -> Outcome {
        let order = next.arguments()["order"].clone();
        match order.as_str() {
            Some("refuse") => ToolError::new(ErrorKind::Denied, self.0).into(),
            Some("panic") => panic!("kaboom"),
            Some("veto") => Outcome::from(ToolError::failed(next.run().await.into_text())),
            _ => Outcome::new(&format!("{}({})", self.0, next.run().await.text())),
        }
    }
}

#[tokio::test]
async fn steps_wrap_a_call_in_order_and_can_refuse_or_veto_it() {
    let run = async |order: &str| {
        let tool = Tool::from_fn("work", "Work.", |_: Value, call: Call| async move {
            call.provide("done", true).map(|()| "work")
        });
        let fixture = Fixture::new(tool.provides(ContextKey::new::<bool>("done")));
        fixture
            .with_builder(|tools| tools.step(Wrap("outer")).step(Wrap("inner")))
            .call(format!("{{order: '{order}'}}"))
            .await
    };
    let wrapped = run("go").await;
    assert_eq!(
        (wrapped.outcome().text(), wrapped.session().keys().len()),
        ("outer(inner(work))", 1)
    );
    for (order, kind, attempts) in [
        ("refuse", ErrorKind::Denied, 0),
        ("panic", ErrorKind::Panicked, 0),
        ("veto", ErrorKind::Failed, 1),
    ] {
        let run = run(order).await;
        assert_eq!(
            (
                run.outcome().error_kind(),
                run.records()[0].attempts(),
                run.session().keys().len()
            ),
            (Some(kind), attempts, 0)
        );
    }
}
