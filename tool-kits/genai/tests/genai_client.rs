//! A real genai client, against mock providers on loopback.

use genai::adapter::AdapterKind;
use genai::chat::ChatRequest;
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use test_support::clients::{PICTURE, Scene};
use toolwright_agent::Protocol;

async fn target(scene: &Scene, adapter: AdapterKind) -> ServiceTarget {
    ServiceTarget {
        model: ModelIden::from_static(adapter, "model"),
        endpoint: Endpoint::from_owned(format!("{}/", scene.mock.listen().await)),
        auth: AuthData::Key("key".into()),
    }
}

#[tokio::test]
async fn a_run_finishes_with_each_provider() {
    for (protocol, adapter) in [
        (Protocol::Chat, AdapterKind::OpenAI),
        (Protocol::Messages, AdapterKind::Anthropic),
    ] {
        let scene = Scene::new(protocol);
        let target = target(&scene, adapter).await;
        let client = Client::new().unwrap();
        let request = ChatRequest::from_user("Draw three bars, and wipe everything.")
            .with_tools(toolwright_genai::tools(&scene.session));
        let response = client
            .exec_chat(target.clone(), request.clone(), None)
            .await
            .unwrap();
        let request =
            request.append_messages(toolwright_genai::answer(&scene.session, response).await);
        let response = client.exec_chat(target, request, None).await.unwrap();
        assert!(
            scene
                .assert_finished(response.first_text().unwrap())
                .contains(PICTURE)
        );
    }
}

#[tokio::test]
async fn tools_are_not_strict_and_the_calls_of_a_turn_that_was_cut_off_do_not_run() {
    for (protocol, adapter) in [
        (Protocol::Chat, AdapterKind::OpenAI),
        (Protocol::Responses, AdapterKind::OpenAIResp),
        (Protocol::Messages, AdapterKind::Anthropic),
    ] {
        let scene = Scene::cut_off(protocol);
        let request =
            ChatRequest::from_user("Draw.").with_tools(toolwright_genai::tools(&scene.session));
        let client = Client::new().unwrap();
        let response = client
            .exec_chat(target(&scene, adapter).await, request, None)
            .await;
        let messages = toolwright_genai::answer(&scene.session, response.unwrap()).await;
        assert!(
            format!("{messages:?}").contains("was cut off"),
            "{messages:?}"
        );
        scene.assert_nothing_ran();
        let declared = scene.mock.last_body()["tools"][0].to_string();
        assert!(declared.contains(r#""strict":false"#), "{declared}");
    }
}
