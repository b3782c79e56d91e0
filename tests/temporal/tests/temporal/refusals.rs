//! What cannot be run says why, and is not run.

use std::time::Duration;

use serde_json::{Value, json};
use test_support::{assert_error, depot};
use toolwright::{ErrorKind, Pinned, Policy, Registry, Request, Tool, tool};
use toolwright_temporal::Temporal;

use crate::site::{Site, free_address, labelled};

/// Fill the basket.
#[tool(manual, task, provides(basket))]
async fn fill() -> u32 {
    3
}

/// Count what is in the basket.
#[tool(manual, task, requires(basket))]
async fn count(basket: &u32) -> u32 {
    *basket
}

/// Sign in.
#[tool(manual, task)]
async fn sign_in(#[arg(secret)] password: &str) -> usize {
    password.len()
}

#[tokio::test]
async fn context_and_secrets_that_cannot_travel_are_refused_before_the_server_is_asked() {
    let build = |tool: Tool| {
        Registry::builder()
            .tool(tool)
            .executor(Temporal::new(free_address()))
            .build()
    };
    assert!(
        build(fill_tool())
            .unwrap_err()
            .to_string()
            .contains("`basket` cannot travel back from a worker")
    );
    assert!(
        build(sign_in_tool())
            .unwrap_err()
            .to_string()
            .contains("`password` would be stored on its way")
    );
    let session = build(count_tool()).unwrap().session();
    session.insert("basket", 3_u32);
    assert_error(
        &session.call("count", "{}").await,
        ErrorKind::MissingContext,
        &["`basket` cannot travel"],
    );

    let in_place = test_support::registry([fill_tool(), count_tool(), sign_in_tool()]).session();
    assert_eq!(
        [
            in_place.call("fill", "{}").await.text(),
            in_place.call("count", "{}").await.text()
        ],
        ["3", "3"]
    );
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_payload_past_the_limit() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let tools = site.caller().await;
    let call = async |bytes| tools.call("charge", labelled(&"x".repeat(bytes))).await;
    assert!(call(1_040_000).await.text().starts_with("charged xxx"));
    assert_error(
        &call(1 << 20).await,
        ErrorKind::InvalidArguments,
        &["was not run", "1048576 can travel"],
    );

    let without_store = depot::builder(&site.path(""))
        .executor(site.temporal())
        .build()
        .unwrap();
    let outcome = without_store
        .call("give", json!({"kind": "picture", "bytes": 2_000_000}))
        .await;
    assert_error(
        &outcome,
        ErrorKind::Failed,
        &["ran, but its result is too large", "one store"],
    );
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_worker_whose_tools_differ() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let depot = site.local().await.build().unwrap();
    let call = async |tool: Tool, arguments: Value| {
        let name = tool.spec().name().to_owned();
        let builder = Registry::builder().tool(tool).policy(Policy::new().task());
        builder
            .executor(site.temporal())
            .build()
            .unwrap()
            .call(&name, arguments)
            .await
    };
    let own = |name| depot.get(name).unwrap().clone();
    let unlike = call(own("add").with_name("charge"), json!({"a": 1})).await;
    assert_error(
        &unlike,
        ErrorKind::Denied,
        &["was not run", "another schema"],
    );
    assert_error(
        &call(own("add").with_name("sum"), json!({"a": 1})).await,
        ErrorKind::Denied,
        &["has no such task"],
    );
    let repinned = own("invoices").with_policy(Policy::new().pin("year", Pinned::literal(2024)));
    assert_error(
        &call(repinned, json!({})).await,
        ErrorKind::Denied,
        &["was not run"],
    );
    assert_eq!(
        call(own("add").with_purpose("Sum up."), json!({"a": 1}))
            .await
            .text(),
        "1"
    );
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn no_worker_on_the_queue_or_none_free_in_time_leaves_the_key_unused() {
    let site = Site::new();
    let builder = site
        .local()
        .await
        .executor(site.temporal().with_wait_limit(Duration::from_secs(3)));
    let session = builder.build().unwrap().session();
    let charge = async || {
        session
            .send(Request::new("charge", labelled("card")).with_idempotency_key("7"))
            .await
    };
    assert_error(
        &charge().await,
        ErrorKind::Failed,
        &["was not run", "no worker serves the queue", &site.queue],
    );

    let _worker = site.worker(&["--concurrency", "1"]).await;
    let held = session
        .start(Request::new("charge", labelled("held")))
        .await
        .unwrap();
    site.until_noted("began", "held").await;
    assert_error(
        &charge().await,
        ErrorKind::Timeout,
        &["was not run", "was free in time"],
    );
    site.release("held");
    assert_eq!(
        (held.wait().await.text(), charge().await.text()),
        ("charged held", "charged card")
    );
    assert_eq!(site.runs("card"), 1);
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_server_that_is_down_or_lacks_the_namespace() {
    let down = Site::at(free_address());
    let site = Site::new();
    let lost = site
        .local()
        .await
        .executor(site.temporal().with_namespace("absent"))
        .build()
        .unwrap();
    for (tools, trouble, cause) in [
        (down.caller().await, "cannot be reached", &*down.address),
        (lost, "refuses the request", "absent"),
    ] {
        let outcome = tools.call("charge", labelled("card")).await;
        assert_error(&outcome, ErrorKind::Failed, &[trouble, "was not run"]);
        let told_host = outcome.error().unwrap().source().unwrap().to_string();
        assert!(
            told_host.contains(cause) && !outcome.text().contains(cause),
            "{told_host}"
        );
    }
    let printed = down.run(&["worker"]).await;
    assert!(
        printed.contains(&format!("{} cannot be reached", down.address))
            && printed.ends_with("[exit 1]"),
        "{printed}"
    );
    site.configure("", "namespace = 'absent'");
    let printed = site.run(&["worker"]).await;
    assert!(
        printed.contains("absent") && printed.ends_with("[exit 1]"),
        "{printed}"
    );
}
