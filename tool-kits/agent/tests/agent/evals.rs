//! Scoring a model's calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::{Value, json};
use toolwright::Tool;
use toolwright_agent::{Agent, Case, Eval, Script, ToolCall, Turn, Usage};

use crate::support::*;

fn adding(a: i64) -> Case {
    Case::new("Add.").expecting("add", json!({"a": a}))
}

#[tokio::test]
async fn each_kind_of_run_is_counted_as_what_it_is() {
    let right = Turn::default()
        .with_call(ToolCall::new("add", r#"{"a": 1, "b": 5}"#))
        .with_usage(Usage::new(10, 2));
    let script = Script::new()
        .turn(right)
        .call("functions.add", r#"{"a": "1"}"#)
        .call("add", r#"{"a": 2}"#)
        .call("add", r#"{"a": "one"}"#)
        .call("wait", r#"{"seconds": 0}"#)
        .say("It is 1.")
        .say("")
        .say("")
        .say("");
    let report = Eval::new([adding(1)])
        .with_runs(7)
        .run(&Agent::new(script), [add_tool(), wait_tool()])
        .await
        .unwrap();
    let expected = json!({"runs": 7, "right_tool": 4, "right_arguments": 2, "calls": 5, "repaired": 1, "refused": 1, "malformed": 1, "tokens": 12});
    assert_eq!(json!(report.total()), expected);
    assert_eq!(
        report.confusions(),
        [(Some("add"), None, 2), (Some("add"), Some("wait"), 1)]
    );
}

#[tokio::test]
async fn a_case_may_expect_no_call_or_several_in_any_order() {
    let script = Script::new()
        .say("Hello.")
        .call("add", r#"{"a": 1}"#)
        .call("add", r#"{"a": 1}"#)
        .call("add", r#"{"a": 2}"#);
    let cases = [
        Case::new("Hi."),
        Case::new("Bye."),
        Case::new("Add twice.")
            .expecting("add", json!({}))
            .expecting("add", json!({"a": 1.0})),
    ];
    let report = Eval::new(cases)
        .with_runs(1)
        .run(&Agent::new(script), [add_tool()])
        .await
        .unwrap();
    assert_eq!(
        report
            .cases()
            .map(|(_, score)| score.right_arguments)
            .collect::<Vec<_>>(),
        [1, 0, 1]
    );
    assert_eq!(report.confusions(), [(None, Some("add"), 1)]);
}

#[tokio::test]
async fn a_tool_that_writes_is_scored_and_runs_only_on_request() {
    let payments = Arc::new(AtomicU32::new(0));
    let count = payments.clone();
    let pay = Tool::from_fn("pay", "Pay.", move |_: Value, _| {
        std::future::ready(Ok(count.fetch_add(1, SeqCst)))
    });
    let eval = || Eval::new([Case::new("Pay.").expecting("pay", json!({}))]).with_runs(1);
    for (eval, paid) in [(eval(), 0), (eval().with_writes(), 1)] {
        let report = eval
            .run(&Agent::new(Script::new().call("pay", "{}")), [pay.clone()])
            .await
            .unwrap();
        assert_eq!(
            (report.total().accuracy(), payments.load(SeqCst)),
            (1.0, paid)
        );
    }
}

#[tokio::test]
async fn a_wrong_case_or_a_model_that_cannot_be_asked_is_an_error_and_no_score() {
    for (cases, said) in [
        (
            vec![adding(1), Case::new("Sum.").expecting("sum", json!({}))],
            "no such tool",
        ),
        (
            vec![Case::new("Add.").expecting("add", json!({"c": 1}))],
            "the argument `c`",
        ),
        (vec![], "no cases"),
        (vec![adding(1)], "no turn left"),
    ] {
        assert_says(
            Eval::new(cases)
                .run(&Agent::new(Script::new()), [add_tool()])
                .await
                .unwrap_err(),
            &[said],
        );
    }
}
