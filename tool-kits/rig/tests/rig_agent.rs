//! A real rig agent, against mock providers on loopback.

use rig_agent::AgentBuilder;
use rig_core::providers::anthropic::AnthropicConfig;
use rig_core::providers::openai::OpenAIConfig;
use test_support::clients::{PICTURE, Scene};
use toolwright_agent::Protocol;

async fn run(scene: &Scene, builder: AgentBuilder) -> String {
    let agent = builder
        .max_tokens(100)
        .dynamic_tools(toolwright_rig::tools(&scene.session))
        .build();
    let response = agent
        .prompt("Draw three bars, and wipe everything.")
        .max_turns(2)
        .await
        .unwrap();
    scene.assert_finished(&response.output())
}

#[tokio::test]
async fn a_run_over_chat_completions() {
    let scene = Scene::new(Protocol::Chat);
    let client = OpenAIConfig::new("key")
        .with_base_url(scene.mock.listen().await)
        .client();
    assert!(
        run(&scene, AgentBuilder::new(client.chat("gpt-5.2")))
            .await
            .contains(PICTURE)
    );
}

#[tokio::test]
async fn a_run_over_messages() {
    let scene = Scene::new(Protocol::Messages);
    let client = AnthropicConfig::new("key")
        .with_base_url(scene.mock.listen().await)
        .client();
    assert!(
        run(
            &scene,
            AgentBuilder::new(client.completion("claude-sonnet-4-5"))
        )
        .await
        .contains(PICTURE)
    );
}
