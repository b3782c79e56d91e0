//! A model plans a trip with two tools. Without an API key, a script takes the model's turns.

use toolwright::{Registry, ToolError, tool};
use toolwright_agent::{Agent, Event, Provider, Script};

/// Get tomorrow's weather in a city.
#[tool(read_only)]
async fn forecast(
    /// The city's name in English.
    city: &str,
) -> Result<&'static str, ToolError> {
    match city {
        "Oslo" => Ok("snow, -4 °C"),
        "Lisbon" => Ok("sun, 17 °C"),
        _ => Err(ToolError::invalid_arguments(
            "there are forecasts only for Oslo and Lisbon",
        )),
    }
}

/// Price a stay in euros.
#[tool(read_only)]
async fn price_stay(
    /// How many nights.
    #[arg(min = 1)]
    nights: u16,
) -> u32 {
    u32::from(nights) * 85
}

fn stand_in() -> Script {
    Script::new()
        .call("forecast", r#"{"city": "Lisboa"}"#)
        .call("forecast", r#"{"city": "Lisbon"}"#)
        .call("price_stay", r#"{"nights": "3"}"#)
        .say("Lisbon will be sunny, and three nights cost 255 euros.")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let agent = match Provider::from_env() {
        Ok(provider) => Agent::new(provider),
        Err(cause) => {
            eprintln!("A script stands in for the model, because {cause}.");
            Agent::new(stand_in())
        }
    };
    let run = agent.run(
        "How is the weather in Lisbon, and what do three nights cost?",
        Registry::discover()?,
    );
    let run = run.with_events(|event| match event {
        Event::Text(text) => print!("{text}"),
        Event::CallEnded { call, outcome, .. } => {
            println!(
                "{}({}) -> {}",
                call.tool(),
                call.arguments(),
                outcome.text()
            )
        }
        _ => {}
    });
    println!("\n[{}]", run.await?.stop());
    Ok(())
}
