//! Pins of members that are nested, or spelt otherwise.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use test_support::{assert_error, assert_says};
use toolwright::{
    Caller, Decision, ErrorKind, Pinned, Policy, Registry, Schema, Session, Tool, data,
};

#[data]
#[serde(rename_all = "camelCase")]
struct Scope {
    tenant_id: String,
    limit: Option<u8>,
}

#[data]
struct Row {
    tenant_id: String,
    name: String,
}

#[data]
struct Import {
    scope: Option<Scope>,
    rows: Vec<Row>,
    extra: Option<Row>,
}

fn import() -> Tool {
    Tool::from_fn("import", "Import.", async |import: Import, _| Ok(import))
}

fn pin(name: &str) -> Policy {
    Policy::new().pin(name, Pinned::caller_metadata("tenant"))
}

fn north(tool: Tool, policy: Policy) -> Session {
    let tools = Registry::builder()
        .tool(tool)
        .policy(policy)
        .build()
        .unwrap();
    tools.session_for(Caller::new("user-7").with_tenant("north"))
}

fn advertised(session: &Session) -> String {
    session
        .tools()
        .next()
        .unwrap()
        .spec()
        .input_schema()
        .to_value()
        .to_string()
        .to_lowercase()
}

#[tokio::test]
async fn a_registrys_pin_covers_every_depth_and_spelling() {
    let session = north(import(), pin("tenant_id"));
    assert!(!advertised(&session).contains("tenant"));
    let outcome = session
        .call("import", json!({"rows": [{"name": "a"}, {"name": "b"}]}))
        .await;
    let rows = json!([{"tenant_id": "north", "name": "a"}, {"tenant_id": "north", "name": "b"}]);
    assert_eq!(
        outcome.to_value(),
        json!({"scope": {"tenantId": "north", "limit": null}, "rows": rows, "extra": null})
    );
    for arguments in [
        json!({"rows": [{"name": "a", "tenant_id": "south"}]}),
        json!({"rows": [{"name": "a", "TenantID": "south"}]}),
        json!({"rows": [], "scope": {"tenantId": "south"}}),
        json!({"rows": [], "scope": r#"{"tenant_id": "south"}"#}),
    ] {
        assert_error(
            &session.call("import", arguments).await,
            ErrorKind::InvalidArguments,
            &["unknown key"],
        );
    }
}

#[tokio::test]
async fn a_path_pins_one_member() {
    let session = north(import().with_policy(pin("rows[].tenant_id")), Policy::new());
    let value = session
        .call(
            "import",
            json!({"rows": [{"name": "a"}], "scope": {"tenantId": "all"}}),
        )
        .await
        .to_value();
    assert_eq!(
        (&value["rows"][0]["tenant_id"], &value["scope"]["tenantId"]),
        (&json!("north"), &json!("all"))
    );

    let error = Registry::builder()
        .tool(import().with_policy(pin("tenant_id")))
        .build()
        .unwrap_err();
    assert_says(error, &["give its path", "`rows[].tenant_id`"]);
}

#[tokio::test]
async fn a_pin_reaches_through_references_of_an_open_schema() {
    let schema = json!({
        "type": "object",
        "properties": {"body": {"anyOf": [{"$ref": "#/$defs/Body"}, {"type": "null"}]}},
        "$defs": {"Body": {"type": "object", "properties": {"tenant_id": {"type": "string"}}, "required": ["tenant_id"], "additionalProperties": true}},
    });
    let tool = Tool::from_fn("echo", "Echo.", async |arguments: Value, _| Ok(arguments))
        .with_input_schema(Schema::from(schema));
    let session = north(tool, pin("tenant_id"));
    assert!(!advertised(&session).contains("tenant"));
    assert_eq!(
        session.call("echo", json!({"body": null})).await.to_value(),
        json!({"body": {"tenant_id": "north"}})
    );
    for key in ["tenant_id", "tenantId"] {
        assert_error(
            &session.call("echo", json!({"body": {key: "south"}})).await,
            ErrorKind::InvalidArguments,
            &["not yours to set"],
        );
    }
}

#[test]
fn a_member_that_a_pin_cannot_reach_stops_the_build() {
    #[data]
    enum Target {
        One(Row),
        All,
    }
    #[data]
    struct Tree {
        tenant_id: String,
        children: Vec<Tree>,
    }
    #[data]
    struct Awkward {
        by_name: BTreeMap<String, Row>,
        target: Target,
        pair: (u8, Row),
        tree: Tree,
    }
    let tool = Tool::from_fn("awkward", "Take.", async |_: Awkward, _| Ok(()));
    let error = Registry::builder()
        .tool(tool)
        .policy(pin("tenant_id"))
        .build()
        .unwrap_err();
    assert_says(
        error,
        &[
            "`awkward`",
            "`by_name.*`",
            "`target.One.tenant_id`",
            "`pair.*`",
            "`tree.children[]`",
        ],
    );
}

#[tokio::test]
async fn a_call_with_nested_pins_can_be_resumed() {
    let session = north(import(), pin("tenant_id").needs_approval());
    let asked = session
        .call("import", json!({"rows": [{"name": "a"}]}))
        .await;
    let id = asked.approval_id().unwrap();
    session
        .registry()
        .approvals()
        .decide(id, Decision::Approve)
        .await
        .unwrap();
    assert_eq!(
        session.resume(id).await.to_value()["rows"][0]["tenant_id"],
        "north"
    );
}

#[test]
fn a_schema_whose_references_multiply_is_refused() {
    let mut definitions = json!({"0": {"properties": {"tenant_id": {"type": "string"}}}});
    for level in 1..=40 {
        let inner = json!({"$ref": format!("#/$defs/{}", level - 1)});
        definitions[level.to_string()] = json!({"properties": {"left": inner, "right": inner}});
    }
    let schema = json!({"type": "object", "properties": {"tree": {"$ref": "#/$defs/40"}}, "$defs": definitions});
    let tool = Tool::from_fn("echo", "Echo.", async |_: Value, _| Ok(()))
        .with_input_schema(Schema::from(schema));
    let error = Registry::builder()
        .tool(tool)
        .policy(pin("tenant_id"))
        .build()
        .unwrap_err();
    assert_says(error, &["too large to search"]);
}
