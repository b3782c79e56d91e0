use axum::extract::Request;
use serde_json::{Map, Value, json};
use test_support::assert_says;

use crate::Folder;

/// It answers with the request's target and `Authorization`, in capitals so that no token is masked.
async fn echo() -> String {
    let answer = async |request: Request| {
        format!(
            "{} {:?}",
            request.uri(),
            request
                .headers()
                .get("authorization")
                .map(|value| value.to_str().unwrap())
        )
        .to_uppercase()
    };
    test_support::http::serve(axum::Router::new().fallback(answer)).await
}

fn description(count: usize) -> String {
    let operations = |number| json!({"get": {"operationId": format!("get{number}")}, "delete": {"operationId": format!("delete{number}")}});
    let paths: Map<_, _> = (0..count)
        .map(|number| (format!("/{{team}}/{number}"), operations(number)))
        .collect();
    json!({"openapi": "3.1.0", "paths": paths}).to_string()
}

#[tokio::test]
async fn operations_take_the_callers_token_and_the_usual_policies() {
    let folder = Folder::new(&format!(
        "store = false
tools = ['*.lava']
[openapi.crm]
spec = 'crm.json'
base_url = '{}/v1'
caller_token = 'crm_token'
[callers.clerk]
secrets = {{ crm_token = {{ env = 'CARGO_PKG_NAME' }} }}
[policies.crm_get0]
pin = {{ team = 'north' }}",
        echo().await
    ));
    folder.write("crm.json", &description(1));
    folder.write(
        "me.lava",
        "+++\ndescription = 'Who asks.'\n+++\n{{ CurrentPerson | ToJSON }}",
    );
    let project = folder.open().await;
    assert!(project.registry().get("crm_delete0").is_none());
    let session = project.session("clerk").unwrap();
    let outcome = session.call("crm_get0", "{}").await;
    assert_eq!(
        outcome.text(),
        r#"/V1/NORTH/0 SOME("BEARER TOOLWRIGHT-PROJECT")"#
    );
    assert_eq!(crate::call(&project, "crm_get0").await, "denied");

    let person = session.call("me", "{}").await;
    for shown in [person.text(), &format!("{:?}", session.caller())] {
        assert!(
            shown.contains("clerk") && !shown.contains("toolwright-project"),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn a_callers_token_is_refused_in_their_metadata() {
    let folder = Folder::new(
        "store = false\n[openapi.crm]\nspec = 'crm.json'\nbase_url = 'http://127.0.0.1'\ncaller_token = 'crm'\n\
         [callers.clerk]\nmetadata = { crm = 'clerks-token' }",
    );
    folder.write("crm.json", &description(1));
    assert_says(
        folder.builder().open().await.unwrap_err(),
        &["[callers.clerk]", "secrets = { crm = { env"],
    );
}

#[tokio::test]
async fn a_description_is_followed_and_a_large_one_is_searched() {
    let folder = Folder::new(
        "store = false\n[openapi.crm]\nspec = 'crm.json'\nbase_url = 'http://127.0.0.1'\n[policies.crm_get0]\nretries = 1",
    );
    let project = folder.open().await;
    assert_says(&project.problems()[0], &["crm.json cannot be read"]);

    folder.write("crm.json", &description(41));
    project.reload().await.unwrap();
    let tools = project.registry();
    let declared: Vec<_> = tools
        .tools()
        .filter(|tool| !tool.spec().is_deferred())
        .map(|tool| tool.spec().name())
        .collect();
    assert_eq!(declared, ["count", "search_tools"]);
    assert_eq!(
        tools
            .session()
            .call("search_tools", json!({"query": "crm_get7"}))
            .await
            .to_value()[0]["name"],
        Value::from("crm_get7")
    );

    folder.write("crm.json", "{");
    let _ = project.reload().await;
    assert_says(&project.problems()[0], &["cannot be read as JSON"]);
    assert!(project.registry().get("crm_get7").is_some());
}

#[tokio::test]
async fn a_setting_that_does_not_fit_stops_the_start() {
    let folder = Folder::new(
        "store = false\n[openapi.crm]\nspec = 'crm.json'\nbase_url = 'http://127.0.0.1'\ninclude = ['*']\nexclude = ['delet0']",
    );
    folder.write("crm.json", &description(1));
    assert_says(
        folder.builder().open().await.unwrap_err(),
        &["toolwright.toml:2", "did you mean `delete0`?"],
    );
}
