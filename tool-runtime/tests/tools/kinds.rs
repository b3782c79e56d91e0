//! Prompts and resources in a registry.

use test_support::{assert_error, registry};
use toolwright::{Caller, ErrorKind, Policy, Registry, Request, ToolKind, prompt, resource};

/// Review a change.
#[prompt(manual)]
async fn review(number: u32) -> String {
    format!("Review change {number}.")
}

/// A change.
#[resource(manual, uri = "git://changes/{number}")]
async fn change(number: u32) -> String {
    format!("change {number}")
}

#[tokio::test]
async fn no_model_sees_them_and_roles_and_rebuilding_hold_for_them() {
    let guarded = change_resource().with_policy(Policy::new().roles(["staff"]));
    let tools = registry([review_prompt(), guarded])
        .to_builder()
        .strict()
        .build()
        .unwrap();
    let guest = tools.session();
    let staff = tools.session_for(Caller::new("a").with_role("staff"));
    assert_eq!(
        (
            staff.tools().count(),
            staff.prompts().count(),
            staff.resources().count()
        ),
        (0, 1, 1)
    );
    assert_error(
        &staff.call("review", r#"{"number":7}"#).await,
        ErrorKind::UnknownTool,
        &[],
    );

    let read = Request::new("change", r#"{"number":"7"}"#).with_kind(ToolKind::Resource);
    assert_eq!(staff.send(read.clone()).await.text(), "change 7");
    assert_error(&guest.send(read.clone()).await, ErrorKind::UnknownTool, &[]);
    assert_error(
        &staff.send(read.with_kind(ToolKind::Prompt)).await,
        ErrorKind::UnknownTool,
        &[],
    );
}

#[test]
fn a_uri_must_fit_the_arguments() {
    for (uri, says) in [
        ("git://changes/{id}", "names `id`"),
        ("git://changes", "add `{number}`"),
        ("git://changes/{number", "not a URI template"),
        ("git://{number}{number}", "not a URI template"),
        ("changes/{number}", "not a URI template"),
        ("git://{?number}/changes", "not a URI template"),
        ("git://changes/{number}", "both at"),
    ] {
        let other = change_resource().with_name("other").into_resource(uri);
        let error = Registry::builder()
            .tools([change_resource(), other])
            .build()
            .unwrap_err();
        assert!(error.to_string().contains(says), "{uri}: {error}");
    }
}
