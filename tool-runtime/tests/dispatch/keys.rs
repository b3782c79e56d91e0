//! One key is one run, however the first call ends.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::Value;
use test_support::{assert_error, registry};
use tokio::time::timeout;
use toolwright::{ErrorKind, Limits, Policy, Registry, Request, Tool, ToolError};

use crate::support::{Runs, SECOND};

fn keyed(key: &str) -> Request {
    Request::new("charge", "{}").with_idempotency_key(key)
}

#[tokio::test]
async fn a_plain_fn_holds_its_key_until_it_has_really_ended() {
    for is_dropped in [false, true] {
        let (release, released) = mpsc::channel::<()>();
        let released = Mutex::new(released);
        let runs = Arc::new(AtomicU32::new(0));
        let counter = runs.clone();
        let charge = Tool::from_blocking_fn("charge", "Charge.", move |_: Value, _| {
            let run = counter.fetch_add(1, SeqCst) + 1;
            let _ = released.lock().unwrap().recv();
            Ok(run)
        });
        let session = registry([charge.with_policy(Policy::new().timeout(SECOND / 2))]).session();
        if is_dropped {
            let started = async {
                while runs.load(SeqCst) == 0 {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
            };
            tokio::select! {
                _ = session.send(keyed("k")) => {}
                () = started => {}
            }
        } else {
            assert_error(&session.send(keyed("k")).await, ErrorKind::Timeout, &[]);
        }
        assert_error(
            &session.send(keyed("k")).await,
            ErrorKind::Timeout,
            &["not run again"],
        );
        drop(release);
        assert_eq!(
            (session.send(keyed("k")).await.text(), runs.load(SeqCst)),
            ("1", 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_async_tool_that_was_dropped_or_failed_is_not_run_again() {
    let runs = Runs::default();
    let session =
        registry([runs.failing("charge", 2, ToolError::failed("The bank hung up."))]).session();
    assert!(
        timeout(SECOND / 2, session.send(keyed("dropped")))
            .await
            .is_err()
    );
    assert_error(
        &session.send(keyed("dropped")).await,
        ErrorKind::Cancelled,
        &["may have done part"],
    );
    for _ in 0..2 {
        assert_error(
            &session.send(keyed("failed")).await,
            ErrorKind::Failed,
            &["hung up"],
        );
    }
    assert_eq!(runs.count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_never_started_says_so_and_leaves_its_key_free() {
    let runs = Runs::default();
    let session = registry([runs
        .tool("charge")
        .with_policy(Policy::new().concurrency(1))])
    .session();
    let queued = keyed("second").with_deadline(tokio::time::Instant::now() + SECOND / 2);
    let (_, queued) = tokio::join!(session.send(keyed("first")), session.send(queued));
    assert_error(&queued, ErrorKind::Timeout, &["was not run"]);
    assert_eq!(session.send(keyed("second")).await.text(), "2");
}

#[tokio::test(start_paused = true)]
async fn a_key_whose_result_made_room_is_still_not_run_again() {
    let runs = Runs::default();
    let tools = Registry::builder()
        .tool(runs.tool("charge"))
        .limits(Limits::default().with_cache_entries(1))
        .build();
    let session = tools.unwrap().session();
    for key in ["a", "b", "c"] {
        assert!(!session.send(keyed(key)).await.is_error());
    }
    assert_error(
        &session.send(keyed("a")).await,
        ErrorKind::Failed,
        &["no longer kept"],
    );
    assert_eq!(runs.count(), 3);
}
