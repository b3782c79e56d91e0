//! Calls and answers as they run.

use http::Method;
use serde_json::{Value, json};
use test_support::showroom::builder;
use toolwright::{Call, Decision, Limits, Progress, Tool};
use toolwright_agent::{Agent, Script};
use toolwright_console::Console;

use crate::support::{Site, assert_refused, showroom};

#[tokio::test]
async fn arguments_are_an_object_or_a_models_text_and_every_kind_of_part_comes_back() {
    let site = Site::new(showroom()).await;
    assert_eq!(
        site.call("add", json!({"a": i64::MAX})).await["text"],
        i64::MAX.to_string()
    );
    assert_eq!(
        site.call("add", json!("{'a': 1}")).await["repairs"][0]["message"],
        "Python syntax"
    );
    assert_eq!(
        site.call("add", json!({"a": "one"})).await["faults"][0]["path"],
        "a"
    );
    let parts = site.call("chart", Value::Null).await["parts"].take();
    let kinds: Vec<_> = parts
        .as_array()
        .unwrap()
        .iter()
        .map(|part| part["type"].as_str().unwrap())
        .collect();
    assert_eq!(
        (kinds, &parts[2]["for_person"]),
        (
            vec!["table", "image", "audio", "file", "link"],
            &json!(false)
        )
    );
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_refused_in_json() {
    let site = Site::new(Console::new(
        builder()
            .limits(Limits::default().with_argument_bytes(1000))
            .build()
            .unwrap(),
    ))
    .await;
    let send = |body| site.send(Method::POST, "/SESSION/calls", body);
    assert_refused(
        send(json!({"tool": "add", "args": {}})).await,
        422,
        "unknown field `args`",
    );
    let most = 3 * (1000 + (1 << 20));
    assert_eq!(
        site.call("echo", json!("x".repeat(most - 100))).await["kind"],
        "invalid_arguments"
    );
    assert_refused(
        send(json!({"tool": "x".repeat(most)})).await,
        413,
        &format!("limit of {most} bytes"),
    );
}

#[tokio::test]
async fn a_call_ends_when_it_is_cancelled_or_its_reader_leaves_and_only_32_run_at_once() {
    let site = Site::new(showroom()).await;
    let sleep = json!({"tool": "sleep", "arguments": {"seconds": 3000}});
    let mut runs = Vec::new();
    for _ in 0..32 {
        runs.push(site.start("/SESSION/calls", sleep.clone()).await);
    }
    assert_refused(
        site.send(Method::POST, "/SESSION/calls", sleep).await,
        429,
        "32 calls",
    );
    let route = format!(
        "/runs/{}/cancel",
        runs[0].until("started").await["run_id"].as_str().unwrap()
    );
    site.ok(Method::POST, &route, Value::Null).await;
    assert_eq!(
        runs[0].until("outcome").await["outcome"]["kind"],
        "cancelled"
    );
    assert_eq!(runs[0].next().await, None);
    assert_refused(
        site.send(Method::POST, &route, Value::Null).await,
        404,
        "ended",
    );
    assert_eq!(site.call("sleepers", Value::Null).await["text"], "31");
    drop(runs);
    while site.call("sleepers", Value::Null).await["text"] != "0" {}
}

#[tokio::test]
async fn a_flood_of_progress_is_thinned_and_the_outcome_still_comes() {
    let flood = Tool::from_fn("flood", "Report.", async |_: Value, call: Call| {
        (0..200_000).for_each(|done| call.report(Progress::new(done)));
        Ok("done")
    });
    let site = Site::new(Console::new(test_support::registry([flood]))).await;
    let response = site
        .request(Method::POST, "/SESSION/calls")
        .header("content-type", "application/json")
        .body(r#"{"tool": "flood"}"#);
    let text = response.send().await.unwrap().text().await.unwrap();
    assert!(
        text.lines().count() < 1000 && text.lines().last().unwrap().contains(r#""text":"done""#)
    );
}

#[tokio::test]
async fn an_approval_is_decided_once_unless_the_registry_has_its_own_approver() {
    let site = Site::new(showroom()).await;
    let mut run = site
        .start(
            "/SESSION/calls",
            json!({"tool": "refund", "arguments": {"order": 7}}),
        )
        .await;
    let route = format!(
        "/runs/{}/decisions",
        run.until("started").await["run_id"].as_str().unwrap()
    );
    let verdict =
        json!({"approval_id": run.until("approval").await["approval_id"], "approve": true});
    assert_refused(
        site.send(
            Method::POST,
            &route,
            json!({"approval_id": "other", "approve": true}),
        )
        .await,
        404,
        "approval",
    );
    site.ok(Method::POST, &route, verdict.clone()).await;
    assert_eq!(run.until("outcome").await["outcome"]["text"], "refunded 7");
    assert_eq!(site.send(Method::POST, &route, verdict).await.0, 404);

    let strict = builder()
        .approver(async |_| Decision::Deny("Never.".into()))
        .build()
        .unwrap();
    assert_eq!(
        Site::new(Console::new(strict))
            .await
            .call("refund", json!({"order": 7}))
            .await["kind"],
        "denied"
    );
}

#[tokio::test]
async fn a_session_keeps_its_context_when_the_tools_change_and_the_oldest_of_33_ends() {
    let console = showroom();
    let site = Site::new(console.clone()).await;
    site.call("remember", json!({"text": "milk"})).await;
    console.replace_registry(console.registry().without_tool("remember"));
    assert_eq!(site.get("/status").await["revision"], 1);
    assert_eq!(
        site.call("remember", Value::Null).await["kind"],
        "unknown_tool"
    );
    for (others, is_kept) in [(31, true), (32, false)] {
        for _ in 0..others {
            site.ok(Method::POST, "/sessions", Value::Null).await;
        }
        match is_kept {
            true => assert_eq!(site.call("recall", Value::Null).await["text"], "milk"),
            false => assert_refused(
                site.send(Method::GET, "/SESSION", Value::Null).await,
                410,
                "Start a new one",
            ),
        }
    }
}

#[tokio::test]
async fn a_chat_shows_no_secret_and_takes_one_message_at_a_time() {
    let signing = json!({"user": "clerk", "password": "open sesame"});
    let script = Script::new()
        .call("sign_in", &signing)
        .call("signin", &signing)
        .call("refund", r#"{"order": 7}"#)
        .say("Done.");
    let site = Site::new(showroom().with_agent(Agent::new(script))).await;
    let many = json!({"artifacts": vec!["art_"; 21]});
    assert_refused(
        site.send(Method::POST, "/SESSION/chat", many).await,
        400,
        "20 files",
    );
    let mut run = site.start("/SESSION/chat", json!({"text": "Go."})).await;
    let route = format!(
        "/runs/{}/decisions",
        run.until("started").await["run_id"].as_str().unwrap()
    );
    let approval_id = run.until("approval").await["approval_id"].take();
    assert_refused(
        site.send(Method::POST, "/SESSION/chat", json!({"text": "More."}))
            .await,
        409,
        "still answering",
    );
    site.ok(
        Method::POST,
        &route,
        json!({"approval_id": approval_id, "approve": false}),
    )
    .await;
    assert_eq!(run.until("stopped").await["stop"], "done");

    let replay = async || {
        site.request(Method::GET, "/SESSION/chat")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };
    let all = replay().await;
    assert!(
        all.contains("a password of 11 letters")
            && all.contains("Done.")
            && !all.contains("sesame"),
        "{all}"
    );
    site.ok(Method::DELETE, "/SESSION/chat", Value::Null).await;
    assert_eq!(replay().await, "");
}

#[tokio::test]
async fn a_call_that_waits_for_approval_is_ended_when_the_console_stops() {
    let console = showroom();
    let mut site = Site::new(console.clone()).await;
    let listener = console.bind("127.0.0.1:0").await.unwrap();
    site.url = listener.url().split_once("/#").unwrap().0.to_owned();
    let serving = tokio::spawn(listener.serve());
    let session = site.ok(Method::POST, "/sessions", json!({})).await;
    let route = format!("/sessions/{}/calls", session["id"].as_str().unwrap());
    let mut run = site
        .start(&route, json!({"tool": "refund", "arguments": {"order": 7}}))
        .await;
    run.until("approval").await;
    serving.abort();
    assert_eq!(run.until("outcome").await["outcome"]["kind"], "cancelled");
}
