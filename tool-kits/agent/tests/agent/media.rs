//! Pictures, files, uploads and artifacts.

use test_support::registry;
use toolwright::{Call, Part, Rich, ToolError, read_artifact_tool, tool};
use toolwright_agent::{Agent, Prompt, Protocol};

use crate::support::*;
use test_support::mock::{Mock, PROTOCOLS, Said};

/// Show things.
#[tool(manual)]
async fn show() -> Rich<&'static str> {
    Rich::new(r##"{"$ref": "#"}"##)
        .with_part(Part::image("image/png", *b"picture!!").for_model())
        .with_part(Part::file("a.pdf", "application/pdf", *b"document!").for_model())
        .with_part(Part::audio("audio/wav", *b"a sound!!").for_model())
        .with_part(Part::file("a.csv", "text/csv", *b"x,y").for_model())
        .with_part(Part::markdown("For the person.").for_person())
}

const PICTURE: &str = "cGljdHVyZSEh";
const DOCUMENT: &str = "ZG9jdW1lbnQh";
const SOUND: &str = "YSBzb3VuZCEh";

#[tokio::test]
async fn a_prompts_pictures_and_files_reach_the_model() {
    for protocol in PROTOCOLS {
        let prompt = Prompt::new("What are these?")
            .with_image("IMAGE/JPG", *b"picture!!")
            .with_file("a.pdf", "application/pdf", *b"document!")
            .with_file("a.zip", "application/zip", *b"archive");
        let mock = Mock::new(protocol).say("Things.").say("Things.");
        Agent::new(mock.over_http().await)
            .run(prompt.clone(), [])
            .await
            .unwrap();
        assert_says(
            mock.last_body(),
            &[
                PICTURE,
                "image/jpeg",
                DOCUMENT,
                "(application/zip, 7 bytes) is not shown",
            ],
        );
        Agent::new(mock.in_memory().without_media())
            .run(prompt, [])
            .await
            .unwrap();
        assert_eq!(
            mock.last_body().to_string().matches("is not shown").count(),
            3
        );
    }
}

#[tokio::test]
async fn a_tools_parts_go_to_whom_they_are_for_where_the_provider_takes_them() {
    for (protocol, place) in PROTOCOLS.into_iter().zip([
        "/input/3/output",
        "/messages/4/content",
        "/messages/2/content/0/content",
        "/contents/2/parts/0/functionResponse/parts",
    ]) {
        let mock = Mock::new(protocol)
            .say(Said::call("a", "show", "{}").and_call("b", "add", r#"{"a":1}"#))
            .say("Seen.");
        let answer = Agent::new(mock.over_http().await)
            .run("Show.", [show_tool(), add_tool()])
            .await
            .unwrap();
        let body = mock.last_body();
        let text = mock.last_body().to_string();
        assert_says(body.pointer(place).unwrap(), &[PICTURE, DOCUMENT]);
        assert_eq!(
            (text.contains(SOUND), text.contains("x,y")),
            (protocol == Protocol::Gemini, true)
        );
        assert_eq!(
            (text.contains("For the person."), answer.parts().count()),
            (false, 1)
        );
    }
}

#[tokio::test]
async fn each_upload_and_each_saved_artifact_is_announced_once() {
    /// Write a report.
    #[tool(manual)]
    async fn report(#[call] call: &Call) -> Result<Rich<()>, ToolError> {
        call.artifacts()
            .save("report.md", "text/markdown", b"# Sales")
            .await?;
        Ok(Rich::new(()).without_history())
    }
    let session = registry([report_tool(), read_artifact_tool()]).session();
    session
        .artifacts()
        .save("earlier.txt", "text/plain", b"earlier")
        .await
        .unwrap();
    let mock = Mock::new(Protocol::Chat)
        .say(Said::call("a", "report", "{}"))
        .say("Written.")
        .say("Yes.");
    let mut conversation = Agent::new(mock.in_memory()).conversation(&session).unwrap();
    conversation
        .send(Prompt::new("Report.").with_upload("sales.csv", "text/csv", *b"private rows"))
        .await
        .unwrap();
    conversation.send("Sure?").await.unwrap();

    let sent = mock.last_body().to_string();
    let artifacts = session.artifacts().list().await.unwrap();
    assert_eq!((artifacts.len(), sent.contains("private rows")), (3, false));
    for artifact in artifacts {
        let news = format!(
            r#"id {}, name \"{}\", type {}"#,
            artifact.id(),
            artifact.name(),
            artifact.media_type()
        );
        assert_eq!(sent.matches(&news).count(), 1, "{news} in {sent}");
    }
}
