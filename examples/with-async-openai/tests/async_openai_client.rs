//! The example, against a mock provider on loopback.

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use test_support::clients::Scene;
use toolwright_agent::Protocol;

#[tokio::test]
async fn a_run_finishes() {
    let scene = Scene::new(Protocol::Chat);
    let client = Client::with_config(
        OpenAIConfig::new()
            .with_api_key("key")
            .with_api_base(scene.mock.listen().await),
    );
    let answer = with_async_openai::ask(
        &client,
        "model",
        &scene.session,
        "Draw three bars, and wipe everything.",
    )
    .await;
    scene.assert_finished(&answer.unwrap());
}

#[tokio::test]
async fn the_calls_of_a_turn_that_was_cut_off_do_not_run() {
    let scene = Scene::cut_off(Protocol::Chat);
    let config = OpenAIConfig::new()
        .with_api_key("key")
        .with_api_base(scene.mock.listen().await);
    let answer = with_async_openai::ask(
        &Client::with_config(config),
        "model",
        &scene.session,
        "Draw.",
    )
    .await;
    assert_eq!(
        answer.unwrap_err().to_string(),
        "the model's turn was cut off"
    );
    scene.assert_nothing_ran();
}
