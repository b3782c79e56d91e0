use serde_json::{Value, json};
use test_support::{assert_error, call};
use toolwright::{
    Content, ErrorKind, Outcome, Part, Reply, Rich, Schema, Status, Tool, ToolError, data, tool,
};

#[data(result)]
struct Row {
    name: String,
    age: Option<u8>,
}

fn row() -> Row {
    Row {
        name: "a".into(),
        age: None,
    }
}

#[test]
fn a_reply_has_an_envelope_without_empty_members() {
    for (reply, status, text) in [
        (
            Reply::success(row()),
            Status::Success,
            r#"{"status":"success","content":{"name":"a","age":null}}"#,
        ),
        (
            Reply::success(()),
            Status::Success,
            r#"{"status":"success"}"#,
        ),
        (
            Reply::success([0; 0]),
            Status::NoData,
            r#"{"status":"no_data"}"#,
        ),
        (
            Reply::no_data().with_instruction("Ask."),
            Status::NoData,
            r#"{"status":"no_data","instructions":["Ask."]}"#,
        ),
        (
            Reply::success("a\"b")
                .with_metadata("page", 1)
                .with_metadata("more", true),
            Status::Success,
            r#"{"status":"success","content":"a\"b","metadata":{"page":1,"more":true}}"#,
        ),
        (
            Reply::error(ToolError::failed("Gone.")).with_metadata("id", 7),
            Status::Error,
            r#"{"status":"error","kind":"failed","error":"Gone.","metadata":{"id":7}}"#,
        ),
    ] {
        let outcome = Outcome::new(&reply);
        assert_eq!((outcome.status(), outcome.text()), (status, text));
    }
    assert_error(
        &Outcome::new(&Reply::success(f64::NAN)),
        ErrorKind::Failed,
        &["NaN"],
    );
}

#[tokio::test]
async fn parts_and_history_change_neither_the_text_nor_the_output_schema() {
    /// Show a row.
    #[tool(manual, output_schema)]
    fn show() -> Result<Rich<Row>, ToolError> {
        let rich = Rich::new(row()).with_part(Part::image("image/png", [1, 2]).for_model());
        Ok(rich
            .with_part(Part::link("More", "https://example.com").for_person())
            .with_history("a row")
            .with_history_key("row"))
    }
    let outcome = call(show_tool(), "{}").await;
    assert_eq!(outcome.text(), r#"{"name":"a","age":null}"#);
    assert_eq!(
        (outcome.history_text(), outcome.history_key()),
        (Some("a row"), Some("row"))
    );
    let viewers: Vec<_> = outcome
        .parts()
        .iter()
        .map(|part| (part.is_for_model(), part.is_for_person()))
        .collect();
    assert_eq!(viewers, [(true, false), (false, true)]);
    assert!(
        matches!(outcome.parts()[0].content(), Content::Image { data, .. } if **data == [1, 2])
    );

    let schema = show_tool().spec().output_schema().cloned().unwrap();
    assert_eq!(schema, Schema::of_output::<Row>());
    assert!(
        jsonschema::is_valid(&schema.to_value(), &outcome.to_value())
            && !jsonschema::is_valid(&schema.to_value(), &json!({}))
    );
}

#[tokio::test]
async fn an_error_from_a_closure_can_carry_parts_and_stay_out_of_history() {
    let tool = Tool::from_fn("fail", "Fail.", |_: Value, _| async {
        Ok(Rich::new(Reply::error(ToolError::failed("No.")))
            .with_part(Part::markdown("**Why**"))
            .without_history())
    });
    let outcome = call(tool, "{}").await;
    assert_error(&outcome, ErrorKind::Failed, &["No."]);
    assert_eq!(
        (outcome.parts(), outcome.history_text()),
        (&[Part::markdown("**Why**")][..], None)
    );
    assert_eq!(Outcome::new("plain").history_text(), Some("plain"));
}

#[tokio::test]
async fn render_output_shows_the_person_the_whole_result() {
    /// List rows.
    #[tool(manual, render_output, hide_result)]
    async fn rows() -> Vec<Row> {
        vec![row()]
    }
    let outcome = call(rows_tool(), "{}").await;
    assert_eq!(outcome.text(), r#"{"status":"success"}"#);
    assert_eq!(
        outcome.parts(),
        [Part::table(["name", "age"], [[json!("a"), Value::Null]]).for_person()]
    );

    let long = Tool::from_fn("long", "Say much.", |_: Value, _| async {
        Ok("x".repeat(300_000))
    });
    let outcome = call(long.render_output(), "{}").await;
    assert!(
        outcome.is_cut() && outcome.parts() == [Part::markdown("x".repeat(300_000)).for_person()]
    );

    let reply = Tool::from_fn("reply", "Reply.", |_: Value, _| async {
        Ok(Reply::success([1]).with_instruction("Hush."))
    });
    assert_eq!(
        call(reply.render_output(), "{}").await.parts(),
        [Part::markdown("    [\n      1\n    ]").for_person()]
    );
}

#[test]
fn a_client_gets_the_models_parts_as_words_and_pictures() {
    use toolwright::{Limits, Outcome, Part, Rich};
    let parts = [
        Part::markdown("**hot**"),
        Part::markdown("private").for_person(),
        Part::image("image/png", *b"png"),
        Part::image("image/svg+xml", *b"<svg/>"),
    ];
    let outcome = Outcome::new(&parts.into_iter().fold(Rich::new("tea"), Rich::with_part));
    assert_eq!(
        outcome.images().collect::<Vec<_>>(),
        [("image/png", &b"png"[..])]
    );
    assert_eq!(
        outcome.text_with_parts(&Limits::default()),
        "tea\n\n**hot**\n\n[The tool gave a file of the type image/svg+xml, which cannot be shown to you.]"
    );
    assert!(
        outcome
            .text_with_parts(&Limits::default().with_result_bytes(9))
            .starts_with("tea\n\n**hot**\n[cut: ")
    );
}
