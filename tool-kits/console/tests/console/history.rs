//! The audit trail, and what it says about each tool.

use http::Method;
use serde_json::{Value, json};
use toolwright::{Caller, Registry};
use toolwright_console::{Console, Editing};
use toolwright_lava::Lava;
use toolwright_store::Store;

use crate::support::{Site, assert_refused};

async fn audited() -> (tempfile::TempDir, Registry, Console) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("store.db").to_str().unwrap())
        .await
        .unwrap();
    let tools = store
        .attach(test_support::showroom::builder())
        .build()
        .unwrap();
    (folder, tools.clone(), Console::new(tools).with_store(store))
}

async fn listed(site: &Site, query: &str) -> String {
    let page = site.get(&format!("/history/calls?{query}")).await;
    page["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["tool"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[tokio::test]
async fn another_callers_calls_show_only_where_the_host_says_so() {
    let (_folder, tools, console) = audited().await;
    let theirs = tools
        .session_for(Caller::new("other"))
        .call("weigh", "{}")
        .await;
    let _ = tools.call("add", r#"{"a": 1}"#).await;
    let own = Site::new(console.clone()).await;
    let all = Site::new(console.with_all_callers()).await;
    let route = format!("/history/calls/{}", theirs.record_id().unwrap());
    assert_eq!(
        [listed(&own, "").await, listed(&own, "caller=other").await],
        ["add", ""]
    );
    assert_refused(
        own.send(Method::GET, &route, Value::Null).await,
        404,
        "no call",
    );
    assert_eq!(
        own.get("/history/tools").await["tools"],
        json!([{"tool": "add", "calls": 1, "errors": 0}])
    );
    assert_eq!(own.get("/history/usage?tool=weigh").await["calls"], 0);

    assert_eq!(
        [listed(&all, "").await, listed(&all, "caller=other").await],
        ["add weigh", "weigh"]
    );
    assert_eq!(all.get(&route).await["text"], r#"{"grams":250}"#);
}

#[tokio::test]
async fn calls_are_filtered_and_paged() {
    let (_folder, tools, console) = audited().await;
    let _ = tools.call("absent", "{}").await;
    let parent = tools.call("restock", "{}").await;
    let site = Site::new(console).await;
    assert_eq!(listed(&site, "top_level=true").await, "restock absent");
    assert_eq!(
        listed(&site, &format!("parent={}", parent.record_id().unwrap())).await,
        "add weigh"
    );
    assert_eq!(
        [
            listed(&site, "ending=error").await,
            listed(&site, "ending=unknown_tool").await
        ],
        ["absent"; 2]
    );
    assert_eq!(
        [
            listed(&site, "ending=unfinished").await,
            listed(&site, "since=9999-01-01T00:00:00Z").await
        ],
        [""; 2]
    );
    let next = site.get("/history/calls?limit=3").await["next"].take();
    assert_eq!(
        listed(&site, &format!("after={}", next.as_str().unwrap())).await,
        "absent"
    );
    for (query, mentions) in [
        ("ending=well", "`ending`"),
        ("since=today", "`since`"),
        ("tools=add", "unknown field"),
    ] {
        assert_refused(
            site.send(Method::GET, &format!("/history/calls?{query}"), Value::Null)
                .await,
            400,
            mentions,
        );
    }
}

#[tokio::test]
async fn a_test_of_unsaved_code_is_marked_even_if_its_arguments_are_refused() {
    let (folder, _, console) = audited().await;
    let site =
        Site::new(console.with_editing(Editing::new(folder.path()).with_language(Lava::new())))
            .await;
    let draft = json!({"file": "say.lava", "code": "+++\ndescription = \"Say it.\"\n+++\nHello"});
    for arguments in [json!({}), json!("[")] {
        let call = json!({"tool": "say", "arguments": arguments, "draft": draft});
        site.start("/SESSION/calls", call)
            .await
            .until("outcome")
            .await;
    }
    site.call("weigh", Value::Null).await;
    let records = site.get("/history/calls").await["records"].take();
    let marks: Vec<_> = records
        .as_array()
        .unwrap()
        .iter()
        .map(|record| [&record["draft"], &record["kind"]])
        .collect();
    assert_eq!(
        json!(marks),
        json!([[false, null], [true, "invalid_arguments"], [true, null]])
    );
}

#[tokio::test]
async fn one_mistake_counts_as_one_whatever_its_value_and_position() {
    let (_folder, tools, console) = audited().await;
    let ship = |parcels: Value| {
        tools.call(
            "ship",
            json!({"order": 1, "to": {"city": "Oslo"}, "parcels": parcels}),
        )
    };
    let _ = ship(json!([{"grams": "heavy"}, {"grams": 0}])).await;
    let latest = ship(json!([{"grams": 1}, {"grams": -4, "gram": 1}])).await;
    let _ = ship(json!([{"grams": "1"}, {"grams": "2"}])).await;
    let _ = tools.call("add", json!({"a": i64::MAX, "b": 1})).await;
    let _ = tools
        .call(
            "sign_in",
            json!({"user": "clerk", "password": ["open sesame", "twice over"]}),
        )
        .await;

    let site = Site::new(console).await;
    let usage = site.get("/history/usage?tool=ship").await;
    assert_eq!(
        [
            &usage["calls"],
            &usage["errors"],
            &usage["repairs"][0]["calls"],
            &usage["faults"][1]["calls"]
        ],
        [3, 2, 1, 1]
    );
    let commonest = json!({"path": "parcels[].grams", "message": "expected an integer from 1 to 30000", "calls": 2, "example": latest.record_id()});
    assert_eq!(usage["faults"][0], commonest);
    assert_eq!(
        usage["latency"]["median_seconds"], usage["latency"]["max_seconds"],
        "only one call ran"
    );
    assert_eq!(
        site.get("/history/usage?tool=add").await["failures"][0]["message"],
        "the sum is too large"
    );
    let secret = site.get("/history/usage?tool=sign_in").await;
    assert!(secret["faults"][0]["path"] == "password" && !secret.to_string().contains("sesame"));
}
