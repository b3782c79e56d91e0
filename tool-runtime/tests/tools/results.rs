//! What the model reads of each kind of result.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};
use test_support::{assert_error, call};
use toolwright::{ErrorKind, Limits, Outcome, Registry, Status, Tool, ToolError, tool};

use crate::types::Unit;

macro_rules! returning {
    ($type:ty, $value:expr) => {{
        /// Return a value.
        #[tool(manual)]
        fn give() -> $type {
            $value
        }
        give_tool()
    }};
}

async fn read(tool: Tool) -> (Status, String) {
    let outcome = call(tool, "{}").await;
    (outcome.status(), outcome.into_text())
}

#[tokio::test]
async fn a_result_is_judged_by_what_it_serialises_as() {
    for (tool, status, text) in [
        (
            returning!(&'static str, "a \"b\""),
            Status::Success,
            "a \"b\"",
        ),
        (
            returning!(Option<Cow<'static, str>>, Some("null".into())),
            Status::Success,
            "null",
        ),
        (returning!(Unit, Unit::Celsius), Status::Success, "celsius"),
        (
            returning!(Value, json!({"a": [1, "b"]})),
            Status::Success,
            r#"{"a":[1,"b"]}"#,
        ),
        (
            returning!((), ()),
            Status::Success,
            r#"{"status":"success"}"#,
        ),
        (
            returning!(std::io::Result<()>, Ok(())),
            Status::Success,
            r#"{"status":"success"}"#,
        ),
        (
            returning!(Option<Result<u8, String>>, Some(Ok(1))),
            Status::Success,
            "1",
        ),
        (returning!(Option<u8>, None), Status::NoData, "null"),
        (returning!(Value, Value::Null), Status::NoData, "null"),
        (
            returning!(std::collections::BTreeSet<u8>, [].into()),
            Status::NoData,
            "[]",
        ),
    ] {
        assert_eq!(read(tool).await, (status, text.to_owned()));
    }
}

#[tokio::test]
async fn an_err_never_passes_as_a_success() {
    type Aliased<T> = Result<T, String>;
    for tool in [
        returning!(Aliased<u8>, Err("out of stock".into())),
        returning!(Result<u8, Box<dyn std::error::Error>>, Err("out of stock".into())),
        returning!(Option<Aliased<u8>>, Some(Err("out of stock".into()))),
        returning!(Aliased<Aliased<u8>>, Ok(Err("out of stock".into()))),
        returning!(impl Serialize, Err::<u8, _>("out of stock")),
    ] {
        assert_eq!(
            call(tool, "{}").await.text(),
            r#"{"status":"error","kind":"failed","error":"out of stock"}"#
        );
    }
}

#[tokio::test]
async fn a_tool_error_keeps_its_kind_metadata_and_instructions() {
    let tool = returning!(
        Result<u8, ToolError>,
        Err(ToolError::invalid_arguments("No such page.").with_metadata("pages", 3).with_instruction("Ask for another."))
    );
    let want = r#"{"status":"error","kind":"invalid_arguments","error":"No such page.","metadata":{"pages":3},"instructions":["Ask for another."]}"#;
    assert_eq!(call(tool, "{}").await.text(), want);
}

#[tokio::test]
async fn a_number_that_json_cannot_hold_is_an_error() {
    assert_error(
        &call(returning!(f64, f64::NAN), "{}").await,
        ErrorKind::Failed,
        &["NaN"],
    );
    assert_error(
        &call(
            returning!(Vec<(u8, Option<f32>)>, vec![(1, Some(f32::INFINITY))]),
            "{}",
        )
        .await,
        ErrorKind::Failed,
        &["inf"],
    );
}

#[tokio::test]
async fn masking_hides_all_but_what_was_written_for_the_model() {
    let masked = async |tool| {
        Registry::builder()
            .tool(tool)
            .mask_errors()
            .build()
            .unwrap()
            .call("give", "{}")
            .await
    };
    for tool in [
        returning!(
            std::io::Result<u8>,
            Err(std::io::Error::other("/srv/private"))
        ),
        returning!(Result<u8, ToolError>, Err(std::io::Error::other("/srv/private").into())),
    ] {
        let outcome = masked(tool).await;
        assert!(
            outcome.is_error() && !outcome.text().contains("private"),
            "{}",
            outcome.text()
        );
        let source = outcome
            .error()
            .unwrap()
            .source()
            .unwrap()
            .downcast_ref::<std::io::Error>()
            .unwrap();
        assert_eq!(source.to_string(), "/srv/private");
    }
    let written =
        masked(returning!(Result<u8, ToolError>, Err(ToolError::failed("Out of stock.")))).await;
    assert_error(&written, ErrorKind::Failed, &["Out of stock."]);
}

async fn capped(tool: Tool, bytes: usize) -> Outcome {
    Registry::builder()
        .tool(tool)
        .limits(Limits::default().with_result_bytes(bytes))
        .build()
        .unwrap()
        .call("give", "{}")
        .await
}

#[tokio::test]
async fn a_huge_result_is_cut_and_says_so() {
    let outcome = call(returning!(String, "x".repeat(2_000_000)), "{}").await;
    assert!(outcome.is_cut() && !outcome.is_error());
    assert_eq!(
        &outcome.text()[256 << 10..],
        "\n[cut: this is the first 262144 of 2000000 bytes; ask for less]"
    );
}

#[tokio::test]
async fn a_cut_falls_between_characters() {
    assert!(
        capped(returning!(String, "é".repeat(9)), 5)
            .await
            .text()
            .starts_with("éé\n[cut: this is the first 4 of 18 bytes")
    );
    assert_eq!(
        capped(returning!(String, "é".repeat(9)), 18).await.text(),
        "é".repeat(9)
    );
}

#[tokio::test]
async fn a_cut_error_is_still_json() {
    let tool = returning!(Result<u8, ToolError>, Err(ToolError::failed("é".repeat(999)).with_metadata("log", "x".repeat(999))));
    let outcome = capped(tool, 101).await;
    assert_error(
        &outcome,
        ErrorKind::Failed,
        &["first 100 of 1998 bytes", "metadata"],
    );
    assert!(outcome.is_cut() && outcome.text().len() < 400);
}
