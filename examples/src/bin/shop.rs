//! A model asks a tea shop's semantic layer for numbers, and fixes a wrong name by itself. It needs no API key.

use std::path::Path;

use toolwright::{Registry, run_tool};
use toolwright_agent::{Agent, Event, Message, Script, ToolCall, Turn};
use toolwright_semantic::{Layer, Metrics};
use toolwright_sql::Database;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shop = Path::new(env!("CARGO_MANIFEST_DIR")).join("shop");
    let database = Database::temporary()?;
    for table in ["orders.csv", "customers.csv"] {
        database.load(shop.join("data").join(table)).await?;
    }
    let layer = Layer::load([shop.join("models/shop.yml")])?;
    let tools = Metrics::new(layer, database)
        .attach(Registry::builder())
        .build()?;

    let model = Script::new()
        .call(
            "query_metrics",
            r#"{"metrics": ["revenue", "aov"], "dimensions": ["channel"]}"#,
        )
        .call(
            "query_metrics",
            r#"{"metrics": ["total_revenue"], "dimensions": ["country"]}"#,
        )
        .then(|query| Ok(fixed(query.messages())))
        .say("The web brings in the most, and so do the Netherlands.");
    let agent = Agent::new(model);
    let run = agent
        .run(
            "Which channel and which country bring in the most?",
            tools.clone(),
        )
        .with_events(|event| match event {
            Event::Text(text) => println!("{text}"),
            Event::CallEnded { call, outcome, .. } => {
                println!(
                    "{}({})\n  {}",
                    call.tool(),
                    call.arguments(),
                    outcome.text()
                )
            }
            _ => {}
        });
    run.await?;

    tools.install()?;
    println!("\nThe same through run_tool:");
    println!(
        "  {}",
        run_tool(
            "query_metrics",
            r#"{"metrics": ["revenue", "aov"], "dimensions": ["channel"]}"#
        )
        .await
    );
    println!(
        "  {}",
        run_tool("query_metrics", r#"{"metrics": ["not_a_metric"]}"#).await
    );
    Ok(())
}

/// Does what a model would: it reads the error, and asks again with the first name that it offers.
fn fixed(messages: &[Message]) -> Turn {
    let error = if let Some(Message::Results(results)) = messages.last() {
        results[0].text()
    } else {
        ""
    };
    let (_, names) = error.split_once("use one of `").unwrap_or_default();
    let offered = names.split('`').next().unwrap_or_default();
    let arguments = format!(
        r#"{{"metrics": ["{offered}"], "dimensions": ["country"], "order_by": "{offered}"}}"#
    );
    Turn::default().with_call(ToolCall::new("query_metrics", arguments))
}
