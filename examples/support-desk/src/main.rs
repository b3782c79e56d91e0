//! A tea merchant's support desk. An agent settles one complaint, and then the same tools are served to MCP clients
//! and in the console. It needs no API key, and uses one if it is set.

use std::error::Error;

use support_desk::{INSTRUCTIONS, settle};
use toolwright_store::{Filter, Store};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let store = Store::open(&folder.path().join("desk.db").to_string_lossy()).await?;
    let project = support_desk::open(env!("CARGO_MANIFEST_DIR").as_ref(), &store).await?;
    let agent = support_desk::agent(&project);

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
