use serde_json::json;
use test_support::{assert_error, assert_says, registry};
use toolwright::{ErrorKind, Policy, Registry, Tool, data};

use crate::{arguments, builder};

#[data]
struct Wanted {
    /// The order's number.
    id: u32,
    from: Option<String>,
}

async fn shop(others: usize) -> Registry {
    let order = Tool::from_fn(
        "shop_get-order",
        "Get an order.\n\nMore.",
        async |wanted: Wanted, _| {
            Ok(serde_json::value::RawValue::from_string(format!(
                r#"{{"z":1180591620717411303425,"id":{},"notes":"{}"}}"#,
                wanted.id,
                "x".repeat(300_000)
            ))?)
        },
    );
    let order = order.with_output_schema(json!({"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]})).read_only();
    let simple = |name: String, purpose| {
        Tool::from_fn(name, purpose, async |wanted: Wanted, _| Ok(wanted.id))
    };
    let tools = [
        order,
        simple("shop_mail".into(), "Send a mail."),
        simple("shop_payroll".into(), "Pay wages.").with_policy(Policy::new().roles(["admin"])),
        simple("other".into(), "Send a parcel."),
    ];
    let tools = registry(tools.into_iter().chain(
        (0..others).map(|number| simple(format!("shop_report_{number}"), "Give a report.")),
    ));
    let lambdas = builder()
        .grant("run_python", ["shop_*"])
        .start()
        .await
        .unwrap();
    tools.with_tool(lambdas.run_python(&tools)).unwrap()
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn it_gives_the_last_value_and_what_was_printed() {
    let tools = shop(0).await;
    let run = async |code| tools.call("run_python", arguments(code)).await;
    let code = "calls = [tool.shop_get_order.submit(id=n) for n in range(3)]\norder = calls[2].result()\nprint(list(order))\n[order['z'], len(order['notes'])]";
    assert_eq!(
        run(code).await.text(),
        r#"{"value":[1180591620717411303425,300000],"printed":"['z', 'id', 'notes']\n"}"#
    );
    assert_eq!(
        run("if __name__ == '__main__': print(1)").await.to_value(),
        json!({"value": null, "printed": "1\n"})
    );
    assert_eq!(
        run("{'rows': [1], 'mean': float('nan')}").await.to_value(),
        json!({"value": {"rows": [1], "mean": "nan"}})
    );
    assert_error(
        &run("tool.other(id=1)").await,
        ErrorKind::Failed,
        &["not among the tools"],
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn an_error_gives_its_line_and_what_had_been_done() {
    let tools = shop(0).await;
    let outcome = tools
        .call(
            "run_python",
            arguments("import json\ntool.shop_mail(id=1); print('sent')\njson.loads('{')"),
        )
        .await;
    assert_error(&outcome, ErrorKind::Failed, &["JSONDecodeError"]);
    assert_eq!(
        outcome.to_value()["metadata"],
        json!({"line": 3, "line_text": "json.loads('{')", "printed": "sent\n"})
    );
    assert_says(outcome.text(), &["do not repeat them: 1 of `shop_mail`"]);
    assert_eq!(
        tools
            .call("run_python", arguments("x = 1\nx = = 2"))
            .await
            .to_value()["metadata"]["line"],
        2
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn no_submitted_call_is_forgotten() {
    let tools = shop(0).await;
    let unread = tools
        .call(
            "run_python",
            arguments("tool.shop_mail.submit(id='x')\n'sent'"),
        )
        .await;
    assert_error(
        &unread,
        ErrorKind::Failed,
        &["1 submitted calls failed", "shop_mail"],
    );
    let raised = tools
        .call(
            "run_python",
            arguments("for n in range(20): tool.shop_mail.submit(id=n)\n1 / 0"),
        )
        .await;
    assert_says(raised.text(), &["ZeroDivisionError", "20 of `shop_mail`"]);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn its_description_has_signatures_and_the_rest_are_found_by_search() {
    let tools = shop(0).await;
    let purpose = tools.get("run_python").unwrap().spec().purpose();
    assert_says(
        purpose,
        &[
            "tool.shop_get_order(id: int, **{\"from\": str = ...}) -> {\"id\": int}\n    Get an order.\n    id: The order's number.\n",
        ],
    );
    assert!(!purpose.contains("payroll") && !purpose.contains("parcel"));

    let tools = shop(500).await;
    let purpose = tools.get("run_python").unwrap().spec().purpose();
    assert!(purpose.len() < 7_000 && purpose.contains("tool.search("));
    let found = tools
        .call(
            "run_python",
            arguments("[tool.search('send mails'), tool.search('wages')]"),
        )
        .await
        .to_value();
    assert!(
        found["value"][0]
            .as_str()
            .unwrap()
            .starts_with("tool.shop_mail(")
            && !found.to_string().contains("parcel"),
        "{found}"
    );
    assert_says(&found["value"][1], &["No tool"]);
}
