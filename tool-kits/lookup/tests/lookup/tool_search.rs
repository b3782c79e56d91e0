use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::{Caller, Decision, Policy, Registry, Tool};
use toolwright_agent::{Agent, Query, Script, Stop, ToolCall, Turn};
use toolwright_lookup::ToolSearch;

use crate::found;

fn thousands() -> Registry {
    let schema = json!({"type": "object", "properties": {"parcel": {"type": "integer", "description": "Its tracking number."}}});
    let tool = |name: &str, purpose: &str| {
        Tool::from_fn(name, purpose, |arguments: Value, _| async { Ok(arguments) })
    };
    let builder = Registry::builder()
        .tools((0..3000).map(|number| {
            tool(
                &format!("report_{number}"),
                &format!("Give report {number}."),
            )
        }))
        .tool(tool("help", "Explain."))
        .tool(
            tool("reroute", "Send a delivery elsewhere.")
                .with_input_schema(schema)
                .with_policy(Policy::new().needs_approval()),
        )
        .tool(
            tool("payroll", "Pay the delivery drivers.")
                .with_policy(Policy::new().roles(["accounts"])),
        );
    ToolSearch::new()
        .with_always_declared(["help"])
        .attach(builder)
        .build()
        .unwrap()
}

#[tokio::test]
async fn a_search_gives_only_the_callers_tools() {
    let tools = thousands();
    let anyone = tools.session();
    let accountant = tools.session_for(Caller::new("a").with_role("accounts"));
    assert_eq!(
        found(&accountant, "search_tools", "pay for a delivery", "name").await,
        ["payroll", "reroute"]
    );
    assert_eq!(
        found(&anyone, "search_tools", "pay for a delivery", "name").await,
        ["reroute"]
    );
    assert_eq!(
        found(&anyone, "search_tools", "payroll", "name").await,
        [""; 0]
    );
    assert_eq!(
        found(&anyone, "search_tools", "tracking", "name").await,
        ["reroute"]
    );
    assert_eq!(
        found(&anyone, "search_tools", "report_7", "name").await[0],
        "report_7"
    );
    assert_eq!(anyone.get::<Vec<Tool>>("found_tools").unwrap().len(), 5);
    assert!(
        ToolSearch::new()
            .with_always_declared(["absent"])
            .attach(Registry::builder())
            .build()
            .is_err()
    );
}

#[tokio::test]
async fn an_agent_declares_a_few_and_calls_the_rest_by_the_one_road() {
    let tools = thousands();
    let declared = Arc::new(Mutex::new(Vec::new()));
    let calling = |tool: &'static str, arguments: Value| {
        let declared = declared.clone();
        move |query: &Query<'_>| {
            declared.lock().unwrap().push(
                query
                    .tools()
                    .iter()
                    .map(|tool| tool.spec().name())
                    .collect::<Vec<_>>()
                    .join(" "),
            );
            Ok(Turn::default().with_call(ToolCall::new(tool, arguments)))
        }
    };
    let script = Script::new()
        .then(calling("search_tools", json!({"query": "delivery"})))
        .then(calling(
            "call_tool",
            json!({"name": "payroll", "arguments": {}}),
        ))
        .then(calling(
            "call_tool",
            json!({"name": "reroute", "parcel": 7}),
        ))
        .then(calling(
            "call_tool",
            json!({"name": "reroute", "arguments": r#"{"parcel": "7"}"#}),
        ))
        .say("Done.");
    let mut conversation = Agent::new(script).conversation(&tools).unwrap();
    let waiting = conversation.send("Reroute parcel 7.").await.unwrap();
    let texts: Vec<_> = waiting
        .calls()
        .iter()
        .map(|(_, outcome)| outcome.text())
        .collect();
    assert!(
        texts[0].contains("tracking number")
            && texts[1].contains("unknown_tool")
            && texts[2].contains("no other key"),
        "{texts:?}"
    );
    assert_eq!(waiting.stop(), Stop::Approval);

    tools
        .approvals()
        .decide(waiting.approval_ids()[0], Decision::Approve)
        .await
        .unwrap();
    let answer = conversation.resume().await.unwrap();
    assert_eq!(
        (answer.calls()[0].0.tool(), answer.calls()[0].1.text()),
        ("reroute", r#"{"parcel":7}"#)
    );
    assert_eq!(
        *declared.lock().unwrap(),
        ["help search_tools call_tool"; 4]
    );
}

#[tokio::test]
async fn the_plain_tool_with_the_right_verb_comes_before_special_ones() {
    let tool =
        |name: &str, purpose: &str| Tool::from_fn(name, purpose, |_: Value, _| async { Ok(()) });
    let tools = [
        tool(
            "delete_repo_invoice_reminder",
            "Delete a reminder of an invoice. The invoice stays with its repository.",
        ),
        tool("get_invoice", "Get an invoice."),
        tool(
            "delete_invoice",
            "Delete an invoice for good, with all its lines and payments.",
        ),
    ];
    let tools = ToolSearch::new()
        .attach(Registry::builder().tools(tools))
        .build()
        .unwrap();
    let found = tools
        .call("search_tools", json!({"query": "Erase that invoice"}))
        .await
        .to_value();
    assert_eq!(found[0]["name"], "delete_invoice");
}
