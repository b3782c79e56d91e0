//! `refunds [ask | approve] FOLDER`: an agent on the model that the environment names, a step in each process.

use std::error::Error;
use std::fs;

use toolwright::{Decision, Registry, tool};
use toolwright_agent::{Agent, Provider, Transcript, run_agent};
use toolwright_store::Store;

/// Refund an order.
#[tool(manual, needs_approval)]
async fn refund(order: u64) -> String {
    format!("refunded {order}")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let Ok([_, step, folder]) = <[String; 3]>::try_from(Vec::from_iter(std::env::args())) else {
        println!("{}", run_agent("Hello.", [refund_tool()]).await?);
        return Ok(());
    };
    let store = Store::open(&format!("sqlite:{folder}/store.db")).await?;
    let saved = format!("{folder}/talk.json");
    let tools = store
        .attach(Registry::builder().tool(refund_tool()))
        .build()?;
    let agent = Agent::new(Provider::from_env()?);
    let answer = if step == "ask" {
        agent.run("Refund order 7.", &tools).await?
    } else {
        for approval in tools.approvals().pending().await? {
            tools
                .approvals()
                .decide(approval.id(), Decision::Approve)
                .await?;
        }
        agent
            .load(Transcript::from_json(&fs::read_to_string(&saved)?)?, &tools)?
            .resume()
            .await?
    };
    fs::write(saved, answer.transcript().to_json())?;
    println!("{answer}");
    Ok(())
}
