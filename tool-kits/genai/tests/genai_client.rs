//! A real genai client, against mock providers on loopback.

use genai::adapter::AdapterKind;
use genai::chat::ChatRequest;
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use test_support::clients::{PICTURE, Scene};
use toolwright_agent::Protocol;

#[tokio::test]
async fn a_run_finishes_with_each_provider() {
    for (protocol, adapter) in [
        (Protocol::Chat, AdapterKind::OpenAI),
        (Protocol::Messages, AdapterKind::Anthropic),
    ] {
        let scene = Scene::new(protocol);
        let target = ServiceTarget {
            model: ModelIden::from_static(adapter, "model"),
            endpoint: Endpoint::from_owned(format!("{}/", scene.mock.listen().await)),
            auth: AuthData::Key("key".into()),
        };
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
