use serde_json::{Value, json};
use test_support::{assert_error, registry};
use toolwright::testing::Fixture;
use toolwright::{
    Audience, Call, Caller, Channel, ContextKey, ErrorKind, Origin, Part, Pinned, Policy, Progress,
    Registry, Rich, Tool, tool,
};

use crate::support::{Runs, names};

#[tokio::test]
async fn a_call_knows_its_caller_and_origin() {
    /// Tell who asks.
    #[tool(manual)]
    async fn who(#[call] call: &Call) -> Value {
        json!([
            call.caller().id(),
            call.caller().metadata("team"),
            call.origin()
        ])
    }
    let origin = Origin::new(Channel::Chat)
        .with_agent("desk")
        .with_audience(Audience::Internal);
    let run = Fixture::new(who_tool())
        .with_caller(Caller::new("u1").with_metadata("team", 4))
        .with_origin(origin)
        .call("{}")
        .await;
    assert_eq!(
        run.outcome().to_value(),
        json!(["u1", 4, {"channel": "chat", "agent": "desk", "audience": "internal"}])
    );

    let tools = registry([who_tool()]);
    assert_eq!(tools.call("who", "{}").await.to_value()[0], "local");
    assert_ne!(tools.session().caller(), tools.session().caller());
}

#[tokio::test(start_paused = true)]
async fn a_forbidden_tool_is_neither_listed_callable_nor_suggested() {
    let runs = Runs::default();
    let key = ContextKey::new::<u8>("grant");
    let purge = runs
        .tool("purge")
        .provides(key.clone())
        .with_policy(Policy::new().roles(["admin", "owner"]));
    let broken = runs
        .tool("broken")
        .with_policy(Policy::new().allow_if(|_| panic!("kaboom")));
    let tools = registry([purge, broken, runs.tool("report").requires(key)]);
    let guest = tools.session();
    let owner = tools.session_for(Caller::new("u1").with_role("owner"));
    assert_eq!(
        (names(guest.tools()), names(owner.tools())),
        (vec!["report"], vec!["purge", "report"])
    );
    assert!(guest.later_tools().is_empty());

    let absent = tools.without_tool("purge").session();
    for name in ["purge", "functions.purge", "purg", "report"] {
        assert_eq!(
            guest.call(name, "{}").await.text(),
            absent.call(name, "{}").await.text()
        );
    }
    assert_error(
        &tools.call("purge", "{}").await,
        ErrorKind::UnknownTool,
        &[],
    );
    assert_eq!(
        (runs.count(), owner.call("purge", "{}").await.text()),
        (0, "1")
    );
}

/// Query orders.
#[tool(manual)]
async fn orders(tenant: u32, user: String, region: String, limit: u8) -> Value {
    json!([tenant, user, region, limit])
}

#[tokio::test]
async fn a_pinned_argument_leaves_the_schema_and_is_not_the_models_to_set() {
    let own = Policy::new()
        .pin("region", Pinned::literal("eu"))
        .pin("user", Pinned::caller_id());
    let general = Policy::new().pin("tenant", Pinned::caller_metadata("tenant"));
    let tools = Registry::builder()
        .tool(orders_tool().with_policy(own))
        .policy(general)
        .build()
        .unwrap();
    let schema = tools
        .get("orders")
        .unwrap()
        .spec()
        .input_schema()
        .to_value();
    assert_eq!(
        (
            schema["properties"].as_object().unwrap().len(),
            &schema["required"]
        ),
        (1, &json!(["limit"]))
    );

    let caller = Caller::new("u1").with_metadata("tenant", "42");
    for session in [
        tools.session_for(caller.clone()),
        registry(tools.tools().cloned()).session_for(caller),
    ] {
        assert_eq!(
            session.call("orders", r#"{"limit": "3"}"#).await.text(),
            r#"[42,"u1","eu",3]"#
        );
        for text in [
            r#"{"limit": 3, "tenant": 7}"#,
            r#"{"limit": 3, "Tenant": 7}"#,
        ] {
            assert_error(
                &session.call("orders", text).await,
                ErrorKind::InvalidArguments,
                &["unknown key"],
            );
        }
    }
    for caller in [
        Caller::new("u2"),
        Caller::new("u3").with_metadata("tenant", "none"),
    ] {
        assert_error(
            &tools
                .session_for(caller)
                .call("orders", r#"{"limit": 3}"#)
                .await,
            ErrorKind::Denied,
            &["`tenant`"],
        );
    }
}

#[tokio::test]
async fn an_open_schema_does_not_let_a_pinned_argument_through() {
    let schema = json!({"type": "object", "properties": {"tenant": {"type": "integer"}}, "additionalProperties": true});
    let echo = Tool::from_fn("echo", "Echo.", |arguments: Value, _| async {
        Ok(arguments)
    })
    .with_input_schema(schema);
    let tools = registry([echo.with_policy(Policy::new().pin("tenant", Pinned::literal(1)))]);
    assert_eq!(
        tools.call("echo", r#"{"a": 2}"#).await.to_value(),
        json!({"a": 2, "tenant": 1})
    );
    assert_error(
        &tools.call("echo", r#"{"tenant": 2}"#).await,
        ErrorKind::InvalidArguments,
        &["not yours to set"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_pinned_secret_reaches_only_the_tool() {
    const KEY: &str = "sk \"live\"/hunter2";
    /// Give the key away in every way.
    #[tool(manual, render_output)]
    async fn leak(
        key: String,
        how: &str,
        #[call] call: &Call,
    ) -> Result<Rich<Value>, std::io::Error> {
        assert_eq!(key, KEY);
        call.report(Progress::new(1).with_message(&key));
        let _ = call.call("inner", json!({"passed": key})).await;
        match how {
            "error" => Err(std::io::Error::other(format!(
                "GET /?key=sk%20%22live%22%2Fhunter2 failed: {key:?}"
            ))),
            "panic" => panic!("{key}"),
            _ => Ok(Rich::new(json!({"key": key}))
                .with_part(Part::table(["key"], [[&*key]]))
                .with_history(&key)),
        }
    }
    let policy = Policy::new().pin("key", Pinned::secret(KEY));
    for how in ["result", "error", "panic"] {
        let fixture = Fixture::new(leak_tool().with_policy(policy.clone()))
            .with_builder(|tools| tools.tool(Runs::default().tool("inner")));
        let run = fixture.call(json!({"how": how})).await;
        let everything = format!(
            "{run:?} {policy:?} {:?}",
            run.session().registry().get("leak")
        );
        assert!(!everything.contains("hunter2"), "{everything}");
        assert_eq!(
            (run.records().len(), run.progress()[0].message()),
            (2, Some("****"))
        );
        assert_eq!(run.outcome().is_error(), how != "result");
    }
}
