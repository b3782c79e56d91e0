//! Headers, replies, merge fields and keys.

use proptest::prelude::*;
use serde_json::{Value, json};
use test_support::{assert_error, runner};
use toolwright::testing::Fixture;
use toolwright::{Audience, Caller, Channel, ErrorKind, Origin};
use toolwright_lava::Lava;

use crate::{call, lava, load};

#[tokio::test]
async fn parameters_are_a_schema_and_typed_variables() {
    let file = r#"+++
description = "Plan."
[[parameters]]
name = "from"
type = "Date"
required = true
description = "The first day."
[[parameters]]
name = "days"
type = "number"
default = 7
[[parameters]]
name = "teams"
collection = true
allowed = ["Choir", "Band"]
+++
{{ from | DateAdd:days }} {{ teams | Join:'+' }}"#;
    let tool = lava().tool("plan", file).await.unwrap();
    let properties = json!({
        "from": {"type": "string", "format": "date", "description": "The first day."}, "days": {"type": "number", "default": 7},
        "teams": {"type": "array", "items": {"type": "string", "enum": ["Choir", "Band"]}},
    });
    assert_eq!(
        tool.spec().input_schema().to_value(),
        json!({"type": "object", "properties": properties, "required": ["from"], "additionalProperties": false})
    );
    let call = |arguments| test_support::call(tool.clone(), arguments);
    assert_eq!(
        call(r#"{"from": "2024-02-25", "teams": "choir"}"#)
            .await
            .to_value()["content"],
        "2024-03-03 Choir"
    );
    for (arguments, name) in [
        (r#"{"from": "2024-02-30"}"#, "from"),
        (r#"{"from": "2024-02-01", "days": "few"}"#, "days"),
    ] {
        assert_error(&call(arguments).await, ErrorKind::InvalidArguments, &[name]);
    }
    let mistakes = [
        (
            "\"Date\"",
            "\"Dat\"",
            "plan.lava:3:1: `from`: there is no type `Dat`; did you mean `date`?",
        ),
        (
            "default = 7",
            "default = 'x'",
            "plan.lava:8:1: `days`: expected a number",
        ),
        (
            "required",
            "requird",
            "plan.lava:6:1: unknown field `requird`",
        ),
        (
            "Join",
            "Jion",
            "plan.lava:17:38: there is no filter `Jion`; did you mean `Join`?",
        ),
        (
            "{{ from",
            "{{ form",
            "plan.lava:17:4: there is no variable `form`; did you mean `from`?",
        ),
        ("+++\n{{", "{{", "plan.lava:1:1: a tool's file starts with"),
    ];
    for (old, new, start) in mistakes {
        let error = lava()
            .tool("plan", &file.replace(old, new))
            .await
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[tokio::test]
async fn the_result_filters_build_a_reply() {
    let assign = |pipeline: &str| format!("{{% assign r = {pipeline} %}}");
    let cases = [
        (" \n".to_owned(), json!({"status": "no_data"})),
        (
            assign("'Success' | AgentToolResult"),
            json!({"status": "no_data"}),
        ),
        (
            assign("'success' | AgentToolResult:many"),
            json!({"status": "no_data"}),
        ),
        (
            "{% assign none = '[]' | FromJSON %}".to_owned()
                + &assign("'Success' | AgentToolResult:none | AgentToolMetadata:'HasMore',false")
                + &assign("r | AgentToolInstructions:'Drop repeats.'"),
            json!({"status": "no_data", "metadata": {"HasMore": false}, "instructions": ["Drop repeats."]}),
        ),
        (
            assign("'Success' | AgentToolResult:1 | AgentToolInstructions:'Old.'")
                + "text"
                + &assign("'Success' | AgentToolResult:false"),
            json!({"status": "success", "content": false}),
        ),
        (
            "{% assign e = 'a,b' | Split:',' %}{% assign m = '' | AddToDictionary:'Page',2 %}"
                .to_owned()
                + &assign(
                    "'ERROR' | AgentToolResult:e | AgentToolMetadata:m | AgentToolInstructions:'Ask.'",
                ),
            json!({"status": "error", "kind": "failed", "error": "a\nb", "metadata": {"Page": 2}, "instructions": ["Ask."]}),
        ),
        (
            assign(
                "'Success' | AgentToolResult:1 | AgentToolReferenceRoute:'See','//other.example/a'",
            ),
            json!({"status": "success", "content": 1, "metadata": {"referenceUrl": {"text": "See", "url": "https://site.example/other.example/a"}}}),
        ),
        (
            assign("'Success' | AgentToolResult:1 | AgentToolReferenceRoute:'See','/staff',true"),
            json!({"status": "success", "content": 1}),
        ),
    ];
    for (template, expected) in cases {
        assert_eq!(
            call(
                &lava().with_site("https://site.example/"),
                &template,
                json!({"many": []})
            )
            .await
            .to_value(),
            expected,
            "{template}"
        );
    }
    let kept = call(
        &lava(),
        &assign("'Success' | AgentToolResult:'long','first' | AgentToolHistoryContent:'short'"),
        json!({}),
    )
    .await;
    assert_eq!(
        (kept.history_text(), kept.history_key()),
        (Some("short"), Some("first"))
    );
    assert_eq!(
        call(
            &lava(),
            &assign("'Success' | AgentToolResult:1 | AgentToolNoHistory"),
            json!({})
        )
        .await
        .history_text(),
        None
    );
    assert_error(
        &call(&lava(), &assign("'Fine' | AgentToolResult"), json!({})).await,
        ErrorKind::Failed,
        &["t.lava:5:24", "'Success' or 'Error'"],
    );
}

#[tokio::test]
async fn only_an_execute_tool_sees_its_caller_and_origin() {
    let template = "{{ AgentContext.AgentType }} {{ AgentContext.AudienceType }} {{ AgentContext.AgentName }} {{ CurrentPerson.Id }} {{ CurrentPerson.NickName }}.";
    let run = async |tool| {
        let origin = Origin::new(Channel::Chat)
            .with_agent("desk")
            .with_audience(Audience::Internal);
        Fixture::new(tool)
            .with_origin(origin)
            .with_caller(Caller::new("7").with_metadata("NickName", "Clerk"))
            .call("{}")
            .await
            .outcome()
            .to_value()
    };
    assert_eq!(
        run(load(&lava(), template).await.unwrap()).await["content"],
        "Chat Internal desk 7 Clerk."
    );
    let prompt = lava()
        .tool(
            "p",
            &format!("+++\ndescription = 'P.'\ntype = 'prompt'\n+++\nBe kind.{template}"),
        )
        .await
        .unwrap();
    let session = test_support::registry([prompt.clone()]).session();
    let as_prompt = toolwright::Request::new("p", "{}").with_kind(toolwright::ToolKind::Prompt);
    assert_eq!(session.prompts().count(), 1);
    assert_eq!(session.send(as_prompt).await.text(), "Be kind.    .");
    assert_eq!(
        run(prompt).await,
        json!({"status": "success", "content": "Follow these instructions now.", "instructions": ["Be kind.    ."]})
    );
}

#[tokio::test]
async fn a_salt_is_made_once_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let key = async |file: &str| {
        call(
            &Lava::new().with_salt_file(folder.path().join(file)),
            "{{ 1 | ToIdHash }}",
            json!({}),
        )
        .await
        .to_value()["content"]
            .take()
    };
    assert!(
        key("a/salt").await.is_string()
            && key("a/salt").await == key("a/salt").await
            && key("a/salt").await != key("b").await
    );
    std::fs::write(folder.path().join("stored"), "version 1\nexample salt\n").unwrap();
    std::fs::write(folder.path().join("newer"), "version 2\nexample salt\n").unwrap();
    assert_eq!(
        (key("stored").await, key("newer").await),
        (json!("OkVrmkZ9pj"), Value::Null)
    );
}

#[test]
fn text_that_is_no_key_gives_null() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let template = "{% for key in many %}{% assign id = key | FromIdHash %}{% assign again = id | ToIdHash %}{% if id and again != key %}{{ key }}{% endif %}{% endfor %}";
    let property = |mut keys: Vec<String>| {
        keys.push("XX6ELJax7Vl2X".to_owned());
        prop_assert_eq!(
            runtime
                .block_on(call(&lava(), template, json!({"many": keys})))
                .to_value(),
            json!({"status": "no_data"})
        );
        Ok(())
    };
    runner(50)
        .run(
            &prop::collection::vec("[a-zA-Z0-9]{9,14}|[a-zé0-9]{0,40}", 200),
            property,
        )
        .unwrap();
}

#[tokio::test]
async fn the_example_lists_gets_and_updates_by_key() {
    let database = toolwright_sql::Database::temporary().unwrap();
    database
        .load("../../examples/choir/data/singer.csv")
        .await
        .unwrap();
    let lava = lava().with_database(database);
    let mut tools = Vec::new();
    for name in ["list_singers", "get_singer", "update_singer"] {
        tools.push(
            lava.read(format!("../../examples/choir/tools/{name}.lava"))
                .await
                .unwrap(),
        );
    }
    assert_eq!(
        tools
            .iter()
            .map(|tool| tool.spec().is_read_only())
            .collect::<Vec<_>>(),
        [true, true, false]
    );
    let tools = test_support::registry(tools);
    let key = tools
        .call("list_singers", r#"{"voice": "Alto"}"#)
        .await
        .to_value()["content"][0]["IdKey"]
        .take();
    assert!(
        !tools
            .call(
                "update_singer",
                json!({"singerIdKey": key, "voice": "Tenor"})
            )
            .await
            .is_error()
    );
    assert_eq!(
        tools
            .call("get_singer", json!({"singerIdKey": key}))
            .await
            .to_value()["content"]["Voice"],
        "Tenor"
    );
    assert_error(
        &tools.call("get_singer", r#"{"singerIdKey": "1"}"#).await,
        ErrorKind::Failed,
        &["list_singers"],
    );
}
