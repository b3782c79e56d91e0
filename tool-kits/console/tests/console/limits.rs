//! The console, and the history behind it.

use http::Method;
use serde_json::{Value, json};
use toolwright_agent::{Agent, Script};
use toolwright_console::Console;
use toolwright_store::{Filter, Store};

use crate::support::{Site, showroom};
use test_support::limits::{MIB, assert_limit, assert_limit_between, require};

async fn chat(site: &Site, message: Value) -> Result<(), String> {
    let request = site
        .request(Method::POST, "/SESSION/chat")
        .header("content-type", "application/json");
    let response = request.body(message.to_string()).send().await.unwrap();
    let status = response.status();
    let text = response.text().await.unwrap();
    if status == 200 { Ok(()) } else { Err(text) }
}

#[tokio::test]
async fn pages_of_history() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("store.db").to_str().unwrap())
        .await
        .unwrap()
        .buffered();
    let tools = store
        .attach(test_support::showroom::builder())
        .build()
        .unwrap();
    for _ in 0..1_001 {
        assert!(!tools.call("add", r#"{"a": 1}"#).await.is_error());
    }
    store.flush().await.unwrap();
    for (filter, records) in [
        (Filter::new(), 50),
        (Filter::new().limit(1_000), 1_000),
        (Filter::new().limit(1_001), 1_000),
    ] {
        let page = store.history(&filter).await.unwrap();
        assert_eq!(
            (page.records().len(), page.next_cursor().is_some()),
            (records, true)
        );
    }

    let site = Site::new(Console::new(tools).with_store(store)).await;
    for (query, records) in [("", 50), ("limit=200", 200), ("limit=201", 200)] {
        assert_eq!(
            site.get(&format!("/history/calls?{query}")).await["records"]
                .as_array()
                .unwrap()
                .len(),
            records
        );
    }
    let usage = site.get("/history/usage?tool=add").await;
    assert_eq!(
        (&usage["calls"], &usage["sampled"]),
        (&json!(1_001), &json!(1_000))
    );
}

#[tokio::test]
async fn files_in_a_message_and_in_the_list() {
    let caller = toolwright::Caller::new("owner");
    let console = showroom()
        .with_caller(caller.clone())
        .with_agent(Agent::new(Script::new().say("Done.")));
    let files = console.registry().session_for(caller).artifacts();
    let mut ids = Vec::new();
    let site = Site::new(console).await;
    for count in [200, 201] {
        while ids.len() < count {
            ids.push(
                files
                    .save("a.txt", "text/plain", "a")
                    .await
                    .unwrap()
                    .id()
                    .to_owned(),
            );
        }
        let listed = site.get("/SESSION").await["artifacts"].take();
        assert_eq!(
            (listed.as_array().unwrap().len(), &listed[199]["id"]),
            (200, &json!(ids[count - 200]))
        );
    }
    assert_limit(20, "20 files", async |count| {
        chat(&site, json!({"artifacts": ids[..count]})).await
    })
    .await;
}

#[tokio::test]
async fn events_that_are_shown_after_a_reload() {
    assert_limit_between(16 * MIB - 1_024, 16 * MIB, "not shown", async |bytes| {
        let site =
            Site::new(showroom().with_agent(Agent::new(Script::new().say("x".repeat(bytes)))))
                .await;
        chat(&site, json!({"text": "The oldest."})).await.unwrap();
        let replay = site
            .request(Method::GET, "/SESSION/chat")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap();
        require(replay.contains("The oldest."), "not shown")
    })
    .await;
}
