//! Where a tool runs, and how each way of going wrong comes back as data.

use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;
use test_support::{assert_error, call, registry};
use tokio::time::Instant;
use toolwright::{ErrorKind, Policy, Registry, RepairKind, Tool, tool};

use crate::types::echo;

/// Name the thread.
#[tool(manual)]
fn plain() -> String {
    format!("{:?}", std::thread::current().id())
}

/// Name the thread.
#[tool(manual, inline)]
fn in_place() -> String {
    plain()
}

/// Never finish.
#[tool(manual)]
async fn stall() {
    std::future::pending().await
}

#[tokio::test]
async fn a_plain_fn_runs_on_the_pool_unless_inline() {
    assert_ne!(call(plain_tool(), "{}").await.text(), plain());
    assert_eq!(call(in_place_tool(), "{}").await.text(), plain());
}

#[tokio::test]
async fn a_near_name_is_suggested_and_never_run() {
    let tools = registry(
        ["delete", "search_orders", "search_users"].map(|name| plain_tool().with_name(name)),
    );
    for (name, mentions) in [
        ("github.delete", &["`delete`"][..]),
        ("Delete", &["`delete`"]),
        ("search", &["`search_users` or `search_orders`"]),
        ("zzz", &["`delete`, `search_orders` and `search_users`"]),
    ] {
        assert_error(
            &tools.call(name, "{}").await,
            ErrorKind::UnknownTool,
            mentions,
        );
    }
    for name in [
        " delete\n",
        "functions.delete",
        "tools.delete",
        "default_api.delete",
    ] {
        let outcome = tools.call(name, "{}").await;
        assert!(!outcome.is_error());
        assert_eq!(outcome.repairs()[0].kind(), RepairKind::ToolName);
    }
}

#[tokio::test]
async fn a_panic_is_an_error_whose_text_only_the_host_reads() {
    #[derive(serde::Serialize, schemars::JsonSchema)]
    struct Unreadable;
    impl<'de> serde::Deserialize<'de> for Unreadable {
        fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
            <()>::deserialize(input).map(|()| panic!("kaboom"))
        }
    }
    let tools = [
        Tool::from_blocking_fn("pool", "Panic.", |_: Value, _| -> Result<(), _> {
            panic!("kaboom")
        }),
        Tool::from_fn(
            "at_once",
            "Panic.",
            |_: Value, _| -> std::future::Ready<Result<(), _>> { panic!("kaboom") },
        ),
        Tool::from_fn("later", "Panic.", |_: Value, _| async {
            tokio::task::yield_now().await;
            Ok(std::hint::black_box(None::<u8>).expect("kaboom"))
        }),
        echo::<Unreadable>(),
    ];
    for tool in tools {
        let outcome = call(tool, r#"{"value": null}"#).await;
        assert_error(&outcome, ErrorKind::Panicked, &["crashed"]);
        assert!(!outcome.text().contains("kaboom"));
        assert_eq!(
            outcome.error().unwrap().source().unwrap().to_string(),
            "kaboom"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn every_call_has_a_timeout() {
    let minute = Policy::new().timeout(Duration::from_secs(60));
    let own = stall_tool().with_policy(Policy::new().timeout(Duration::from_secs(2)));
    for (builder, seconds) in [
        (Registry::builder().tool(stall_tool()), 30),
        (
            Registry::builder()
                .tool(stall_tool())
                .policy(minute.clone()),
            60,
        ),
        (Registry::builder().tool(own).policy(minute), 2),
    ] {
        let started = Instant::now();
        assert_error(
            &builder.build().unwrap().call("stall", "{}").await,
            ErrorKind::Timeout,
            &[&format!("{seconds}s")],
        );
        assert_eq!(started.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn the_time_before_the_first_wait_counts() {
    /// Use up time without yielding, and then wait a little.
    #[tool(manual, timeout = "100ms")]
    async fn busy() {
        // The clock moves when `advance` is first polled.
        let mut advance = Box::pin(tokio::time::advance(Duration::from_millis(200)));
        let _ = advance
            .as_mut()
            .poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert_error(
        &call(busy_tool(), "{}").await,
        ErrorKind::Timeout,
        &["100ms"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_destructor_that_panics_at_a_timeout_is_caught() {
    struct Mine;
    impl Drop for Mine {
        fn drop(&mut self) {
            panic!("kaboom");
        }
    }
    /// Hold a value that panics when dropped.
    #[tool(manual)]
    async fn hold() {
        let _mine = Mine;
        stall().await;
    }
    assert_error(&call(hold_tool(), "{}").await, ErrorKind::Timeout, &[]);
}

#[tokio::test(start_paused = true)]
async fn a_stuck_thread_does_not_hold_up_its_timeout() {
    let (release, stuck) = mpsc::channel::<()>();
    let stuck = std::sync::Mutex::new(stuck);
    let tool = Tool::from_blocking_fn("stuck", "Block.", move |_: Value, _| {
        Ok(stuck.lock().unwrap().recv().is_ok())
    });
    // A paused clock does not advance by itself while the pool is busy.
    let (outcome, ()) =
        tokio::join!(biased; call(tool, "{}"), tokio::time::advance(Duration::from_secs(31)));
    assert_error(&outcome, ErrorKind::Timeout, &[]);
    drop(release);
}

#[test]
fn without_tokios_timer_a_call_still_ends() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let outcome = runtime.block_on(call(stall_tool(), "{}"));
    assert_error(&outcome, ErrorKind::Panicked, &[]);
    assert!(
        outcome
            .error()
            .unwrap()
            .source()
            .unwrap()
            .to_string()
            .contains("enable_time")
    );
}

#[tokio::test]
async fn an_endless_timeout_does_not_overflow() {
    assert!(
        !call(
            plain_tool().with_policy(Policy::new().timeout(Duration::MAX)),
            "{}"
        )
        .await
        .is_error()
    );
}
