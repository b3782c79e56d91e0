//! A tea merchant's support desk. An agent settles one complaint, and then the same tools are served to MCP clients
//! and in the console. It needs no API key, and uses one if it is set.

mod stand_in;
mod tickets;
mod tools;

use std::error::Error;

use toolwright::{Caller, Decision, Registry};
use toolwright_agent::{Agent, Event, Provider, Stop};
use toolwright_console::Console;
use toolwright_mcp::Server;
use toolwright_store::{Filter, Store};

const INSTRUCTIONS: &str =
    "You work at a tea merchant's support desk. Open a ticket first, and follow the handbook.";
const COMPLAINT: &str =
    "Two tins of order 1004 arrived dented. Settle it, and tell me which carrier damages more.";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    std::env::set_current_dir(env!("CARGO_MANIFEST_DIR"))?;
    let folder = tempfile::tempdir()?;
    let store = Store::open(&folder.path().join("desk.db").to_string_lossy()).await?;
    let tools = tools::registry(&store).await?;
    let agent = Provider::from_env()
        .map(Agent::new)
        .unwrap_or_else(|cause| {
            eprintln!("A script stands in for the model, because {cause}.");
            Agent::new(stand_in::StandIn)
        });
    let agent = agent.with_instructions(INSTRUCTIONS);

    settle(&agent, &tools).await?;

    println!("\nThe audit trail:");
    for record in store.history(&Filter::new()).await?.records().iter().rev() {
        let ending = record.error_kind().map_or("success", |kind| kind.as_str());
        println!(
            "  {} called {}: {ending}",
            record.caller_id(),
            record.tool()
        );
    }

    let mcp = Server::new(tools.clone())
        .with_instructions(INSTRUCTIONS)
        .bind("127.0.0.1:0")
        .await?;
    let console = Console::new(tools)
        .with_agent(agent)
        .with_store(store)
        .with_all_callers()
        .bind("127.0.0.1:0")
        .await?;
    println!(
        "\nServing until Ctrl-C.\nMCP: {}\nConsole: {}",
        mcp.url(),
        console.url()
    );
    tokio::select! {
        ended = mcp.serve() => ended?,
        ended = console.serve() => ended?,
        ended = tokio::signal::ctrl_c() => ended?,
    }
    Ok(())
}

async fn settle(agent: &Agent, tools: &Registry) -> Result<(), Box<dyn Error>> {
    println!("> {COMPLAINT}");
    let mut conversation = agent.conversation(tools.session_for(Caller::new("clerk")))?;
    let mut answer = conversation.send(COMPLAINT).with_events(show).await?;
    while answer.stop() == Stop::Approval {
        // At a real desk a person decides, in any process that has the store.
        for approval in tools.approvals().pending().await? {
            println!(
                "A supervisor approves {} {}.",
                approval.tool(),
                approval.arguments()
            );
            tools
                .approvals()
                .decide(approval.id(), Decision::Approve)
                .await?;
        }
        answer = conversation.resume().with_events(show).await?;
    }
    println!();
    Ok(())
}

fn show(event: Event) {
    match event {
        Event::Text(text) => print!("{text}"),
        Event::CallEnded { call, outcome, .. } if outcome.approval_id().is_none() => {
            println!("{} {}\n  {}", call.tool(), call.arguments(), outcome.text());
        }
        _ => {}
    }
}
