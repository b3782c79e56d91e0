//! A real model calls real tools. `scripts/test local-model` serves one at `LOCAL_MODEL_URL`.

mod shop;

use std::hash::{BuildHasher, RandomState};

use toolwright::{Registry, tool};
use toolwright_agent::{Agent, Protocol, Provider, Stop};

/// Get the current temperature in a city.
#[tool(manual, read_only, requires(degrees))]
async fn get_temperature(
    /// The name of the city.
    city: String,
    degrees: &u64,
) -> String {
    format!("It is {degrees} degrees Celsius in {city}.")
}

#[tokio::test]
#[ignore = "needs a model: scripts/test local-model"]
async fn the_answer_comes_from_the_tools_result() {
    let url = std::env::var("LOCAL_MODEL_URL").unwrap();
    for protocol in [Protocol::Chat, Protocol::Responses, Protocol::Messages] {
        for streams in [true, false] {
            // The model cannot know or guess it.
            let degrees = 31 + RandomState::new().hash_one(0) % 60;
            let tools = Registry::builder()
                .tool(get_temperature_tool())
                .shared("degrees", degrees)
                .build()
                .unwrap();
            let provider = Provider::new(protocol, &url, "smollm2").with_max_output_tokens(200);
            let agent = Agent::new(if streams {
                provider
            } else {
                provider.without_streaming()
            })
            .with_turn_limit(4);
            let answer = agent
                .run("What is the temperature in Oslo right now?", tools)
                .await
                .unwrap();
            println!("{protocol}: {answer}");
            assert_eq!(answer.stop(), Stop::Done);
            assert!(answer.calls()[0].1.text().contains("Oslo") && answer.usage().total() > 0);
            assert!(
                answer.text().contains(&degrees.to_string()),
                "{}",
                answer.transcript().to_json()
            );
        }
    }
}
