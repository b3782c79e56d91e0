//! The tokens that a scripted model reads to do a task by calling tools itself, and by writing code for `run_python`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use harness::Table;
use harness::table::{count, ratio};
use serde_json::json;
use toolwright::{Dialect, Registry, tool};
use toolwright_agent::{Agent, Message, Query, Script, ToolCall, Turn};
use toolwright_lambda::Lambdas;

/// List the ids of the open orders.
#[tool(read_only)]
async fn list_orders() -> Vec<u32> {
    (1..=50).collect()
}

/// Get an order.
#[tool(read_only)]
async fn get_order(id: u32) -> serde_json::Value {
    let lines = [1, 2, 3].map(
        |line| json!({"sku": format!("TEA-{}", id * 7 + line), "count": line, "cents": 450 + id}),
    );
    json!({"id": id, "customer": id % 9, "placed": "2024-05-17", "state": "open", "lines": lines, "cents": 6 * (450 + id)})
}

/// Get a customer.
#[tool(read_only)]
async fn get_customer(id: u32) -> serde_json::Value {
    json!({"id": id, "region": "north", "since": "2021-02-01", "email": format!("customer{id}@example.com")})
}

/// Get the days that delivery to a region takes.
#[tool(read_only)]
async fn delivery_days(region: &str) -> usize {
    region.len()
}

type Calls = Vec<(&'static str, serde_json::Value)>;

/// The declarations and the whole conversation, which each request sends again.
fn bytes_of(query: &Query<'_>) -> usize {
    let bytes = |message: &Message| match message {
        Message::Turn(turn) => turn
            .calls()
            .iter()
            .map(|call| call.tool().len() + call.arguments().len())
            .sum(),
        Message::Results(results) => results.iter().map(|result| result.text().len()).sum(),
        _ => 0,
    };
    Dialect::Anthropic
        .declare(query.tools())
        .to_value()
        .to_string()
        .len()
        + query.messages().iter().map(bytes).sum::<usize>()
}

/// The model makes these calls in its turns, and then answers. The last result must hold the answer.
async fn tokens(tools: &Registry, turns: Vec<Calls>, answer: &str) -> f64 {
    let read = Arc::new(AtomicUsize::new(0));
    let mut script = Script::new();
    for calls in turns.into_iter().chain([Vec::new()]) {
        let read = read.clone();
        script = script.then(move |query| {
            read.fetch_add(bytes_of(query), Relaxed);
            let mut turn = Turn::new("Done.");
            for (tool, arguments) in calls {
                turn = turn.with_call(ToolCall::new(tool, arguments));
            }
            Ok(turn)
        });
    }
    let run = Agent::new(script).run("Do it.", tools).await.unwrap();
    assert!(
        run.calls().last().unwrap().1.text().contains(answer),
        "{:?}",
        run.calls().last()
    );
    read.load(Relaxed) as f64 / 4.0
}

#[tokio::main]
async fn main() {
    let plain = Registry::discover().unwrap();
    let lambdas = Lambdas::builder()
        .grant("run_python", ["*"])
        .start()
        .await
        .unwrap();
    let with_code = plain.with_tool(lambdas.run_python(&plain)).unwrap();
    let order = |id: u32| ("get_order", json!({"id": id}));
    let tasks: [(&str, Vec<Calls>, &str, &str); 3] = [
        (
            "The largest of 50 orders",
            vec![
                vec![("list_orders", json!({}))],
                (1..=50).map(order).collect(),
            ],
            "max(tool.get_order(id=id)['cents'] for id in tool.list_orders())",
            "3000",
        ),
        (
            "Three steps in sequence",
            vec![
                vec![order(7)],
                vec![("get_customer", json!({"id": 7}))],
                vec![("delivery_days", json!({"region": "north"}))],
            ],
            "customer = tool.get_customer(id=tool.get_order(id=7)['customer'])\ntool.delivery_days(region=customer['region'])",
            "5",
        ),
        (
            "One call",
            vec![vec![order(7)]],
            "tool.get_order(id=7)['state']",
            "open",
        ),
    ];
    let mut table = Table::new(["Task", "Without", "With `run_python`", "Ratio"]);
    for (task, turns, code, answer) in tasks {
        let without = tokens(&plain, turns, answer).await;
        let with = tokens(
            &with_code,
            vec![vec![("run_python", json!({"code": code}))]],
            answer,
        )
        .await;
        table.row(task, [count(without), count(with), ratio(with, without)]);
    }
    println!("{table}");
}
