use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use test_support::{assert_error, registry};
use toolwright::testing::Fixture;
use toolwright::{Call, ContextKey, ErrorKind, Registry, Request, Rich, Tool, ToolError, tool};

use crate::support::{SECOND, names};

/// Neither `Clone` nor `Serialize`, so that nothing can copy it or show it.
struct Table(Vec<u32>);

#[derive(Serialize)]
struct Filtered {
    #[serde(skip)]
    filtered: Table,
    summary: String,
}

/// Load the table.
#[tool(manual, provides(table), hide_result)]
async fn load(rows: Vec<u32>) -> Result<Table, ToolError> {
    if rows.is_empty() {
        Err(ToolError::failed("No rows."))
    } else {
        Ok(Table(rows))
    }
}

/// Keep the large rows.
#[tool(manual, requires(table), provides(filtered, summary))]
fn filter(table: &Table, least: u32) -> Rich<Filtered> {
    let rows: Vec<_> = table
        .0
        .iter()
        .copied()
        .filter(|row| *row >= least)
        .collect();
    Rich::new(Filtered {
        summary: format!("{} rows", rows.len()),
        filtered: Table(rows),
    })
}

/// Sum what was kept.
#[tool(manual, requires(filtered, unit))]
async fn total(filtered: &Table, unit: Option<&str>) -> String {
    format!("{}{}", filtered.0.iter().sum::<u32>(), unit.unwrap_or(""))
}

fn pipeline() -> Registry {
    registry([total_tool(), filter_tool(), load_tool()])
}

#[tokio::test]
async fn values_pass_from_tool_to_tool() {
    let session = pipeline().session();
    assert_eq!(
        session.call("load", r#"{"rows": [1, 5, 9]}"#).await.text(),
        r#"{"status":"success","stored":["table"]}"#
    );
    assert_eq!(
        session.call("filter", r#"{"least": 5}"#).await.text(),
        r#"{"summary":"2 rows"}"#
    );
    assert_eq!(session.call("total", "{}").await.text(), "14");
    session.insert("unit", String::from(" kg"));
    assert_eq!(session.call("total", "{}").await.text(), "14 kg");
    assert_eq!(*session.get::<String>("summary").unwrap(), "2 rows");
    assert!(session.registry().session().get::<Table>("table").is_none());
    assert_eq!(
        session.keys().len(),
        4,
        "a result is stored only where its tool provides it"
    );
}

#[tokio::test]
async fn a_value_is_lent_and_never_set_by_the_model() {
    /// Tell where the table lies.
    #[tool(manual, requires(table))]
    fn address(table: &Table) -> usize {
        std::ptr::from_ref(table).addr()
    }
    let session = registry([address_tool()]).session();
    let table = Arc::new(Table(vec![]));
    session.insert_arc("table", table.clone());
    assert_eq!(
        session.call("address", "{}").await.to_value(),
        json!(Arc::as_ptr(&table).addr())
    );
    assert_eq!(
        address_tool().spec().input_schema().to_value()["properties"],
        json!({})
    );
    assert_error(
        &session.call("address", r#"{"table": [1]}"#).await,
        ErrorKind::InvalidArguments,
        &["`table`: unknown"],
    );
}

#[tokio::test]
async fn a_missing_value_names_the_tools_that_provide_it() {
    let session = pipeline().session();
    assert_error(
        &session.call("total", "{}").await,
        ErrorKind::MissingContext,
        &["`filtered`", "Call `filter` first"],
    );
    session.insert("table", 5_u8);
    assert_error(
        &session.call("filter", r#"{"least": 1}"#).await,
        ErrorKind::MissingContext,
        &["`u8`", "Table", "`load`"],
    );
    assert_error(
        &registry([total_tool()]).call("total", "{}").await,
        ErrorKind::MissingContext,
        &["None of your tools"],
    );
}

#[tokio::test]
async fn a_session_lists_what_is_usable_now_and_later() {
    let session = pipeline().session();
    assert_eq!(
        (names(session.usable_tools()), names(session.later_tools())),
        (vec!["load"], vec!["filter", "total"])
    );
    session.insert("table", Table(vec![]));
    assert_eq!(
        (names(session.usable_tools()), names(session.later_tools())),
        (vec!["filter", "load"], vec!["total"])
    );
    assert!(
        pipeline()
            .without_tool("load")
            .session()
            .later_tools()
            .is_empty()
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_fails_or_times_out_stores_nothing() {
    let hasty = Tool::from_fn(
        "hasty",
        "Provide, and go wrong.",
        |arguments: Value, call: Call| async move {
            call.provide("count", 1_u8)?;
            if arguments["stall"] == true {
                std::future::pending::<()>().await;
            }
            Err::<(), _>(ToolError::failed("Too late."))
        },
    );
    let session = registry([hasty.provides(ContextKey::new::<u8>("count"))]).session();
    assert_error(
        &session.call("hasty", "{}").await,
        ErrorKind::Failed,
        &["Too late."],
    );
    assert_error(
        &session.call("hasty", r#"{"stall": true}"#).await,
        ErrorKind::Timeout,
        &[],
    );
    assert!(session.keys().is_empty());
}

#[tokio::test]
async fn a_closure_reads_and_stores_only_what_it_declares() {
    let double = Tool::from_blocking_fn("double", "Double.", |_: Value, call: Call| {
        call.provide("twice", *call.get::<u8>("once")? * 2)
    });
    let reads = double.clone().requires(ContextKey::new::<u8>("once"));
    let run = async |tool| {
        Fixture::new(tool)
            .with_context("once", 4_u8)
            .call("{}")
            .await
    };
    assert_eq!(
        run(reads.clone().provides(ContextKey::new::<u8>("twice")))
            .await
            .session()
            .get::<u8>("twice"),
        Some(Arc::new(8))
    );
    assert_error(
        run(reads).await.outcome(),
        ErrorKind::Failed,
        &["does not declare"],
    );
    assert_error(
        run(double).await.outcome(),
        ErrorKind::MissingContext,
        &["`once`"],
    );
}

#[tokio::test]
async fn a_shared_value_serves_every_session_unless_it_has_its_own() {
    type Greeter = Arc<dyn Fn(&str) -> String + Send + Sync>;
    /// Greet.
    #[tool(manual, requires(greeter))]
    async fn greet(greeter: &Greeter) -> String {
        greeter("you")
    }
    let greeter =
        |word: &'static str| Arc::new(move |name: &str| format!("{word} {name}")) as Greeter;
    let tools = Registry::builder()
        .tool(greet_tool())
        .shared("greeter", greeter("hello"))
        .build()
        .unwrap();
    let session = tools.session();
    session.insert("greeter", greeter("hi"));
    assert_eq!(session.call("greet", "{}").await.text(), "hi you");
    assert_eq!(tools.call("greet", "{}").await.text(), "hello you");
}

#[test]
fn types_that_disagree_fail_the_build() {
    /// Perhaps load the table.
    #[tool(manual, provides(table), hide_result)]
    async fn maybe() -> Option<Table> {
        None
    }
    let problem = |builder: toolwright::RegistryBuilder| builder.build().unwrap_err().to_string();
    let mismatch = problem(Registry::builder().tools([maybe_tool(), filter_tool()]));
    assert!(
        mismatch.contains("`filter`")
            && mismatch.contains("`maybe`")
            && mismatch.contains("Option<"),
        "{mismatch}"
    );
    assert!(
        problem(
            Registry::builder()
                .tool(filter_tool())
                .shared("table", 1_u8)
        )
        .contains("shares it as a `u8`")
    );
    assert!(
        problem(
            Registry::builder()
                .tool(load_tool())
                .shared("table", Table(vec![]))
        )
        .contains("replace a shared value")
    );
}

#[derive(Serialize)]
struct Pair {
    left: u32,
    right: u32,
}

/// Store a number twice.
#[tool(manual, provides(left, right))]
async fn write(number: u32) -> Pair {
    Pair {
        left: number,
        right: number,
    }
}

/// Read both.
#[tool(manual, requires(left, right))]
async fn read(left: &u32, right: &u32) -> [u32; 2] {
    let first = *left;
    tokio::task::yield_now().await;
    [first, *right]
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_calls_never_see_half_a_change() {
    let session = registry([write_tool(), read_tool()]).session();
    assert!(!session.call("write", r#"{"number": 0}"#).await.is_error());
    let workers = (0..4).map(|worker| {
        let session = session.clone();
        tokio::spawn(async move {
            for round in 0..500 {
                assert!(
                    !session
                        .call("write", json!({"number": worker * 500 + round}))
                        .await
                        .is_error()
                );
                let pair = session.call("read", "{}").await.to_value();
                assert!(pair[0].is_u64() && pair[0] == pair[1], "{pair}");
            }
        })
    });
    for worker in workers.collect::<Vec<_>>() {
        worker.await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_sees_the_context_from_before_it() {
    let session = registry([write_tool(), read_tool()]).session();
    assert!(!session.call("write", r#"{"number": 1}"#).await.is_error());
    let read = Request::new("read", "{}").with_deadline(tokio::time::Instant::now() + SECOND);
    let outcomes = session
        .send_all([Request::new("write", r#"{"number": 2}"#), read])
        .await;
    assert_eq!(outcomes[1].text(), "[1,1]");
    assert_eq!(session.call("read", "{}").await.text(), "[2,2]");
}
