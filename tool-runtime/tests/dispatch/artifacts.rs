use serde_json::{Value, json};
use test_support::{assert_error, registry};
use toolwright::{
    Call, Caller, ErrorKind, Limits, Policy, Registry, Tool, ToolError, read_artifact_tool, tool,
};

/// Copy a file in capitals.
#[tool(manual)]
fn shout(id: &str, #[call] call: &Call) -> Result<String, ToolError> {
    let files = call.artifacts();
    let (_, bytes) = call.block_on(files.read(id))?;
    Ok(call
        .block_on(files.save("loud.txt", "text/plain", bytes.to_ascii_uppercase()))?
        .id()
        .to_owned())
}

#[tokio::test]
async fn files_belong_to_a_caller_and_record_their_session() {
    let tools = registry([shout_tool()]);
    let [first, later, other] = ["u1", "u1", "u2"].map(|id| tools.session_for(Caller::new(id)));
    let upload = first
        .artifacts()
        .save("a.txt", "text/plain", "abc")
        .await
        .unwrap();
    assert_eq!(
        (
            upload.name(),
            upload.media_type(),
            upload.size(),
            upload.session_id()
        ),
        ("a.txt", "text/plain", 3, first.id())
    );
    assert_eq!(
        upload.sha256(),
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );

    let outcome = later.call("shout", json!({"id": upload.id()})).await;
    assert_eq!(
        first.artifacts().read(outcome.text()).await.unwrap(),
        (outcome.artifacts()[0].clone(), b"ABC".to_vec())
    );
    assert_error(
        &other.call("shout", json!({"id": upload.id()})).await,
        ErrorKind::InvalidArguments,
        &["no artifact"],
    );
    assert!(
        other.artifacts().list().await.unwrap().is_empty()
            && !other.artifacts().remove(upload.id()).await.unwrap()
    );
    assert!(first.artifacts().remove(upload.id()).await.unwrap());
    assert_eq!(first.artifacts().list().await.unwrap(), outcome.artifacts());
}

#[tokio::test]
async fn names_types_and_sizes_are_checked() {
    let files = Registry::builder()
        .limits(Limits::default().with_artifact_bytes(2))
        .build()
        .unwrap()
        .session()
        .artifacts();
    assert!(
        files
            .save("résumé 2.pdf", "application/pdf", "ab")
            .await
            .is_ok()
    );
    for (name, media_type, bytes, cause) in [
        ("../a", "text/plain", "", "not a file name"),
        ("a\r\nb", "text/plain", "", "not a file name"),
        ("a", "text", "", "not a media type"),
        ("a", "text/plain", "abc", "2 at most"),
    ] {
        assert!(
            files
                .save(name, media_type, bytes)
                .await
                .unwrap_err()
                .message()
                .contains(cause)
        );
    }
}

#[tokio::test]
async fn in_memory_the_caller_who_holds_most_makes_room() {
    let tools = registry([]);
    let modest = tools.session().artifacts();
    let greedy = tools.session().artifacts();
    modest.save("a", "text/plain", "").await.unwrap();
    for _ in 0..10_005 {
        greedy.save("b", "text/plain", "").await.unwrap();
    }
    assert_eq!(
        (
            modest.list().await.unwrap().len(),
            greedy.list().await.unwrap().len()
        ),
        (1, 9_999)
    );
}

#[tokio::test]
async fn an_oversized_result_is_kept_whole_and_can_be_read_on() {
    let whole: String = (0..400).map(|number| format!("é{number} ")).collect();
    let text = whole.clone();
    let long = Tool::from_blocking_fn("long", "Say much.", move |_: Value, _| Ok(text.clone()));
    let builder = Registry::builder()
        .tools([long, read_artifact_tool()])
        .policy(Policy::new().keep_oversized());
    let session = builder
        .limits(Limits::default().with_result_bytes(500))
        .build()
        .unwrap()
        .session();
    let outcome = session.call("long", "{}").await;
    let id = outcome.artifacts()[0].id();
    assert!(
        outcome.is_cut()
            && outcome
                .text()
                .ends_with(&format!("the whole is the artifact {id}]"))
    );

    let mut read = String::new();
    while read.len() < whole.len() {
        let page = session
            .call("read_artifact", json!({"id": id, "offset": read.len()}))
            .await;
        assert!(!page.is_cut() && !page.is_error());
        read.push_str(page.text().split("\n[bytes").next().unwrap());
    }
    assert_eq!(read, whole);
}
