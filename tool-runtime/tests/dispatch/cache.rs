use test_support::{assert_error, registry};
use tokio::time::{Instant, advance, sleep};
use toolwright::{
    Call, Caller, Cancellation, ErrorKind, Limits, Policy, Registry, Request, Tool, ToolError, tool,
};

use crate::support::{Runs, SECOND};

fn cached(tool: Tool) -> Tool {
    tool.read_only()
        .with_policy(Policy::new().cache(60 * SECOND))
}

#[tokio::test(start_paused = true)]
async fn the_same_call_is_answered_from_the_cache_until_it_expires() {
    let tools = registry([cached(Runs::default().tool("read"))]);
    assert!(
        !tools
            .call("read", r#"{"a": 1, "b": [2]}"#)
            .await
            .is_cached()
    );
    let again = tools.call("read", "{'b': [2.0], 'a': 1}").await;
    assert_eq!(
        (again.text(), again.is_cached(), again.repairs().len()),
        ("1", true, 1)
    );
    assert_eq!(
        tools.call("read", r#"{"a": "1", "b": [2]}"#).await.text(),
        "2"
    );
    advance(59 * SECOND).await;
    assert_eq!(
        tools.call("read", r#"{"a": 1, "b": [2]}"#).await.text(),
        "3"
    );
}

#[tokio::test(start_paused = true)]
async fn no_entry_crosses_callers_or_tools() {
    let runs = Runs::default();
    let tools = registry([cached(runs.tool("read"))]);
    let read = async |tools: &Registry, caller| {
        tools
            .session_for(caller)
            .call("read", "{}")
            .await
            .into_text()
    };
    assert_eq!(
        [
            read(&tools, Caller::new("u1")).await,
            read(&tools, Caller::new("u1")).await
        ],
        ["1", "1"]
    );
    assert_eq!(read(&tools, Caller::new("u2")).await, "2");
    assert_eq!(
        read(&tools, Caller::new("u1").with_role("admin")).await,
        "3"
    );
    let replaced = tools
        .without_tool("read")
        .with_tool(cached(runs.tool("read")))
        .unwrap();
    assert_eq!(read(&replaced, Caller::new("u1")).await, "4");
}

#[tokio::test]
async fn an_entry_covers_the_context_and_a_hit_stores_what_a_run_would() {
    /// Double.
    #[tool(manual, read_only, cache = "1m", requires(once), provides(twice))]
    async fn double(once: &u8) -> u8 {
        once * 2
    }
    let session = registry([double_tool()]).session();
    session.insert("once", 1_u8);
    assert_eq!(session.call("double", "{}").await.text(), "2");
    assert!(session.remove("twice") && session.call("double", "{}").await.is_cached());
    assert_eq!(*session.get::<u8>("twice").unwrap(), 2);
    session.insert("once", 5_u8);
    assert_eq!(session.call("double", "{}").await.text(), "10");
}

#[tokio::test(start_paused = true)]
async fn identical_concurrent_calls_run_once_even_when_that_run_fails() {
    let runs = Runs::default();
    let started = Instant::now();
    let session = registry([cached(runs.failing("read", 1, ToolError::failed("Busy.")))]).session();
    let failed = session.send_all(vec![Request::new("read", "{}"); 20]).await;
    assert!(failed.iter().all(|outcome| outcome.is_error()));
    let again = session.send_all(vec![Request::new("read", "{}"); 20]).await;
    assert!(again.iter().all(|outcome| outcome.text() == "2"));
    assert_eq!((runs.count(), started.elapsed()), (2, 2 * SECOND));
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_call_that_runs_does_not_cancel_those_that_wait_for_it() {
    let session = registry([cached(Runs::default().tool("read"))]).session();
    let switch = Cancellation::new();
    let requests = [
        Request::new("read", "{}").with_cancellation(switch.clone()),
        Request::new("read", "{}"),
    ];
    let (outcomes, ()) = tokio::join!(session.send_all(requests), async {
        sleep(SECOND / 2).await;
        switch.cancel();
    });
    assert_eq!(
        (outcomes[0].error_kind(), outcomes[1].text()),
        (Some(ErrorKind::Cancelled), "2")
    );
}

#[tokio::test(start_paused = true)]
async fn the_least_recently_used_entry_makes_room() {
    for limits in [
        Limits::default().with_cache_entries(2),
        Limits::default().with_cache_bytes(2),
    ] {
        let tools = Registry::builder()
            .tool(cached(Runs::default().tool("read")))
            .limits(limits)
            .build()
            .unwrap();
        let mut texts = Vec::new();
        for key in ["a", "b", "a", "c", "a", "b"] {
            texts.push(
                tools
                    .call("read", format!(r#"{{"key": "{key}"}}"#))
                    .await
                    .into_text(),
            );
        }
        assert_eq!(texts, ["1", "2", "1", "3", "1", "4"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_idempotency_key_replays_for_one_caller_tool_and_set_of_arguments() {
    let runs = Runs::default();
    let tools = registry([runs.tool("charge"), runs.tool("refund")]);
    let send = async |caller: &str, tool: &str, arguments: &str| {
        tools
            .session_for(Caller::new(caller))
            .send(Request::new(tool, arguments).with_idempotency_key("k"))
            .await
    };

    assert_eq!(
        [
            send("u1", "charge", "{}").await.text(),
            send("u1", "charge", "").await.text()
        ],
        ["1", "1"]
    );
    assert_error(
        &send("u1", "charge", r#"{"a": 1}"#).await,
        ErrorKind::InvalidArguments,
        &["idempotency key"],
    );
    assert_eq!(
        [
            send("u2", "charge", "{}").await.text(),
            send("u1", "refund", "{}").await.text()
        ],
        ["2", "3"]
    );
    advance(24 * 60 * 60 * SECOND).await;
    assert_eq!(send("u1", "charge", r#"{"a": 1}"#).await.text(), "4");
}

#[tokio::test]
async fn a_minted_key_is_never_the_providers_call_id() {
    /// Tell the key.
    #[tool(manual)]
    async fn key(#[call] call: &Call) -> String {
        call.idempotency_key()
    }
    let outcomes = registry([key_tool()])
        .session()
        .send_all(vec![
            Request::new("key", "{}")
                .with_provider_call_id("call_0");
            2
        ])
        .await;
    assert!(outcomes[0].text().len() == 64 && outcomes[0].text() != outcomes[1].text());
}

#[tokio::test]
async fn a_result_covers_the_context_that_nested_calls_read() {
    /// Total the basket.
    #[toolwright::tool(manual, read_only, requires(basket))]
    async fn basket_total(basket: &u32) -> u32 {
        *basket
    }
    /// Summarise the basket.
    #[toolwright::tool(manual, read_only, cache = "5m")]
    async fn summary(#[call] call: &toolwright::Call) -> String {
        call.call("basket_total", "{}").await.into_text()
    }
    let tools = test_support::registry([basket_total_tool(), summary_tool()]);
    let [first, second] = [3_u32, 4].map(|basket| {
        let tab = tools.session_for(toolwright::Caller::new("user-7"));
        tab.insert("basket", basket);
        tab
    });
    assert_eq!(first.call("summary", "{}").await.text(), "3");
    assert!(first.call("summary", "{}").await.is_cached());
    assert_eq!(second.call("summary", "{}").await.text(), "4");
    second.insert("basket", 5_u32);
    assert_eq!(second.call("summary", "{}").await.text(), "5");
}

#[tokio::test]
async fn provided_values_count_towards_the_size_limit() {
    /// Load a document.
    #[toolwright::tool(manual, read_only, cache = "5m", provides(document), hide_result)]
    async fn load(bytes: usize) -> String {
        "x".repeat(bytes)
    }
    let limits = toolwright::Limits::default().with_cache_bytes(100_000);
    let session = toolwright::Registry::builder()
        .tool(load_tool())
        .limits(limits)
        .build()
        .unwrap()
        .session();
    for (bytes, is_kept) in [(10, true), (200_000, false)] {
        let arguments = format!(r#"{{"bytes": {bytes}}}"#);
        assert!(!session.call("load", &arguments).await.is_error());
        assert_eq!(session.call("load", &arguments).await.is_cached(), is_kept);
    }
}
