//! A tea merchant's support desk: its tools, and the agent's work on one complaint.

mod stand_in;
mod tickets;

use std::error::Error;
use std::path::Path;

use toolwright::{Decision, Registry, Session};
use toolwright_agent::{Agent, Event, Stop};
use toolwright_project::Project;
use toolwright_store::Store;

/// For the agent, and for MCP clients.
pub const INSTRUCTIONS: &str =
    "You work at a tea merchant's support desk. Open a ticket first, and follow the handbook.";
const COMPLAINT: &str =
    "Two tins of order 1004 arrived dented. Settle it, and tell me which carrier damages more.";

/// The folder's tools, with those for tickets.
pub async fn open(folder: &Path, store: &Store) -> Result<Project, Box<dyn Error>> {
    let own = store
        .attach(Registry::builder().toolset(tickets::Tickets::default()))
        .build()?;
    Ok(Project::builder(folder)
        .registry(own)
        .on_event(|event| eprintln!("{event}"))
        .open()
        .await?)
}

/// An agent on the model whose key is set, or else on a script.
pub fn agent(project: &Project) -> Agent {
    let agent = project.config().agent(None).unwrap_or_else(|cause| {
        eprintln!("A script stands in for the model, because {cause}.");
        Agent::new(stand_in::StandIn)
    });
    agent.with_instructions(INSTRUCTIONS)
}

/// Has the agent settle the complaint, and prints what happens.
pub async fn settle(agent: &Agent, session: &Session) -> Result<(), Box<dyn Error>> {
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
