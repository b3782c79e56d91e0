use std::sync::Arc;

use toolwright::testing::AuditLog;
use toolwright::{Caller, Dialect, ErrorKind, Registry};

use crate::service::{AppState, User};
use crate::tools::registry;

#[tokio::test]
async fn null_clears_the_assignee_within_one_tenant() {
    let tools = registry(Arc::default()).unwrap();
    let north = tools.session_for(Caller::new("user-1").with_tenant("north"));
    let south = tools.session_for(Caller::new("user-2").with_tenant("south"));
    let created = north
        .call(
            "create_issue",
            r#"{"title": "Leak", "assignee": "dev@example.com"}"#,
        )
        .await;
    assert!(!created.is_error());

    let renamed = north
        .call("update_issue", r#"{"id": 1, "title": "Drip"}"#)
        .await;
    assert_eq!(renamed.to_value()["assignee"], "dev@example.com");
    let cleared = north
        .call("update_issue", r#"{"id": 1, "assignee": null}"#)
        .await;
    assert!(cleared.to_value()["assignee"].is_null() && !cleared.is_error());

    let foreign = south
        .call("update_issue", r#"{"id": 1, "title": "Mine"}"#)
        .await;
    assert_eq!(foreign.error().unwrap().message(), "issue 1 not found");
}

#[test]
fn every_tool_is_described_and_fits_its_providers() {
    let tools = registry(Arc::default()).unwrap();
    let report = toolwright::check(tools.tools(), &[Dialect::OpenAi, Dialect::Anthropic]);
    assert!(report.is_clean(), "{report}");
}

fn audited() -> (Registry, AuditLog) {
    let log = AuditLog::default();
    (
        registry(Arc::default())
            .unwrap()
            .to_builder()
            .audit(log.clone())
            .build()
            .unwrap(),
        log,
    )
}

#[tokio::test]
async fn errors_are_split_between_the_model_and_the_record() {
    let (tools, log) = audited();
    let north = tools.session_for(Caller::new("user-1").with_tenant("north"));
    let invalid = north
        .call("create_issue", r#"{"title": "Two\nlines"}"#)
        .await;
    assert!(invalid.text().contains("`title`: must be one line"));
    assert!(north.call("update_issue", r#"{"id": 9}"#).await.is_error());
    assert_eq!(log.records()[1].attempts(), 1);
    assert_eq!(
        north
            .call("delete_issue", r#"{"id": 1}"#)
            .await
            .error_kind(),
        Some(ErrorKind::UnknownTool)
    );

    assert!(
        !north
            .call("create_issue", r#"{"title": "Leak"}"#)
            .await
            .is_error()
    );
    let reminded = north.call("remind_assignee", r#"{"id": 1}"#).await;
    assert_eq!(reminded.error().unwrap().message(), "nobody was reminded");
    let cause =
        "the mail could not be sent: smtp://mailer:****@mail.invalid refused the connection";
    assert_eq!(log.records()[4].cause(), Some(cause));
}

#[tokio::test]
async fn an_issue_that_is_opened_over_mcp_is_in_the_rest_api_of_its_tenant_alone() {
    let mut state = AppState::default();
    for tenant in ["north", "south"] {
        state.users_by_token.insert(
            format!("{tenant}-token"),
            User {
                id: "user-1".into(),
                tenant: tenant.into(),
                is_admin: false,
            },
        );
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, crate::app(Arc::new(state)).unwrap()).into_future());

    let remote = || toolwright_mcp::Remote::http(format!("{url}/mcp"));
    assert!(remote().mount("").await.is_err());
    let mounted = remote().with_token("north-token").mount("").await.unwrap();
    let client = Registry::builder().tools(mounted).build().unwrap();
    assert!(
        !client
            .call("create_issue", r#"{"title": "Leak"}"#)
            .await
            .is_error()
    );
    assert!(
        !client.get("create_issue").unwrap().spec().is_destructive()
            && client.get("update_issue").unwrap().spec().is_destructive()
    );

    let issues = async |token| {
        reqwest::Client::new()
            .get(format!("{url}/issues"))
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };
    assert_eq!(
        issues("north-token").await,
        r#"[{"id":1,"title":"Leak","assignee":null}]"#
    );
    assert_eq!(issues("south-token").await, "[]");
}

#[test]
fn the_guide_quotes_this_code() {
    let sources = [
        include_str!("main.rs"),
        include_str!("service.rs"),
        include_str!("tools.rs"),
        include_str!("tests.rs"),
    ]
    .concat();
    let blocks = include_str!("../../../docs/guides/existing-service.md")
        .split("```rust\n")
        .skip(1);
    let items: Vec<_> = blocks
        .flat_map(|block| block.split("```").next().unwrap().trim().split("\n\n"))
        .collect();
    assert!(items.len() > 10);
    for item in items {
        assert!(sources.contains(item), "the example has no\n{item}");
    }
}
