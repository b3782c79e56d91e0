//! A tea merchant's support desk. An agent settles one complaint, and then the same tools are served to MCP clients
//! and in the console. It needs no API key, and uses one if it is set.

mod stand_in;
mod tickets;

use std::error::Error;

use toolwright::{Decision, Registry, Session};
use toolwright_agent::{Agent, Event, Stop};
use toolwright_project::Project;
use toolwright_store::{Filter, Store};

const INSTRUCTIONS: &str =
    "You work at a tea merchant's support desk. Open a ticket first, and follow the handbook.";
const COMPLAINT: &str =
    "Two tins of order 1004 arrived dented. Settle it, and tell me which carrier damages more.";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let store = Store::open(&folder.path().join("desk.db").to_string_lossy()).await?;
    let own = store
        .attach(Registry::builder().toolset(tickets::Tickets::default()))
        .build()?;
    let project = Project::builder(env!("CARGO_MANIFEST_DIR"))
        .registry(own)
        .on_event(|event| eprintln!("{event}"))
        .open()
        .await?;
    let agent = project.config().agent(None).unwrap_or_else(|cause| {
        eprintln!("A script stands in for the model, because {cause}.");
        Agent::new(stand_in::StandIn)
    });
    let agent = agent.with_instructions(INSTRUCTIONS);

    settle(&agent, &project.session("clerk")?).await?;

    println!("\nThe audit trail:");
    for record in store.history(&Filter::new()).await?.records().iter().rev() {
        let ending = record.error_kind().map_or("success", |kind| kind.as_str());
        println!(
            "  {} called {}: {ending}",
            record.caller_id(),
            record.tool()
        );
    }

    let mcp = project
        .mcp_server()?
        .with_instructions(INSTRUCTIONS)
        .bind("127.0.0.1:0")
        .await?;
    let console = project
        .console()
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
    project.close().await;
    Ok(())
}

async fn settle(agent: &Agent, session: &Session) -> Result<(), Box<dyn Error>> {
    println!("> {COMPLAINT}");
    let mut conversation = agent.conversation(session)?;
    let tools = session.registry();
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
