use serde_json::{Value, json};
use test_support::{assert_error, assert_says};
use toolwright::{Caller, ErrorKind};
use toolwright_openapi::{Credential, OpenApi};

use crate::{JSON, Server, api, one, schema_of};

const SECRET: &str = "s3cr3t/t0ken+value";

/// `read` and `write` need every one of these schemes, and `open` needs none.
fn secured(schemes: &Value) -> OpenApi {
    let requirement: Value = schemes
        .as_object()
        .unwrap()
        .keys()
        .map(|name| (name.clone(), json!(["read", "write"])))
        .collect();
    let key = json!({"name": "key", "in": "query", "schema": {"type": "string"}});
    api(json!({
        "security": [requirement],
        "components": {"securitySchemes": schemes},
        "paths": {
            "/a": {"get": {"operationId": "read", "parameters": [key]}, "post": {"operationId": "write"}},
            "/open": {"get": {"operationId": "open", "security": []}},
        },
    }))
}

fn key_in(place: &str) -> Value {
    json!({"type": "apiKey", "in": place, "name": "key"})
}

#[tokio::test]
async fn a_credential_goes_where_its_scheme_says_and_only_where_it_is_needed() {
    let server = Server::start().await;
    let basic = json!({"type": "http", "scheme": "basic"});
    for (scheme, credential, header, expected) in [
        (key_in("header"), Credential::token("abc\n"), "key", "abc"),
        (
            key_in("cookie"),
            Credential::token("abc"),
            "cookie",
            "key=abc",
        ),
        (
            json!({"type": "http", "scheme": "bearer"}),
            Credential::token("abc"),
            "authorization",
            "Bearer abc",
        ),
        (
            json!({"type": "oauth2", "flows": {}}),
            Credential::token("abc"),
            "authorization",
            "Bearer abc",
        ),
        (
            basic.clone(),
            Credential::basic("a", "b"),
            "authorization",
            "Basic YTpi",
        ),
        (basic, Credential::token("a"), "authorization", "Basic YTo="),
    ] {
        let tools = server.tools(secured(&json!({"only": scheme})).with_credential(credential));
        tools.call("read", "{}").await.into_result().unwrap();
        assert_eq!(server.only().header(header), Some(expected));
        tools.call("open", "{}").await.into_result().unwrap();
        assert_eq!(server.only().header(header), None);
    }
    server
        .tools(one("get", "/", json!({})).with_credential(Credential::token("abc")))
        .call("it", "{}")
        .await
        .into_result()
        .unwrap();
    assert_eq!(server.only().header("authorization"), Some("Bearer abc"));
}

#[tokio::test]
async fn two_keys_are_sent_together_and_the_model_sets_neither() {
    let server = Server::start().await;
    let api = secured(&json!({"app": key_in("header"), "user": key_in("query")}));
    let tools = server.tools(
        api.clone()
            .with_credential_for("user", Credential::token("u&1"))
            .with_credential_for("app", Credential::token("a1")),
    );
    assert_eq!(schema_of(&tools, "read")["properties"], json!({}));
    tools.call("read", "{}").await.into_result().unwrap();
    let seen = server.only();
    assert_eq!(
        (&*seen.line, seen.header("key")),
        ("GET /a?key=u%261", Some("a1"))
    );
    assert_says(
        api.with_base_url(&server.url)
            .with_credential_for("usr", Credential::token("u"))
            .operations("")
            .unwrap_err(),
        &["fits none", "user"],
    );
}

#[tokio::test]
async fn each_caller_sends_their_own() {
    let server = Server::start().await;
    let credential = Credential::of_caller(|caller| {
        (caller.id() != "stranger").then(|| format!("token-of-{}", caller.id()))
    });
    let tools =
        server.tools(secured(&json!({"only": key_in("header")})).with_credential(credential));
    for id in ["north", "south"] {
        tools
            .session_for(Caller::new(id))
            .call("read", "{}")
            .await
            .into_result()
            .unwrap();
        assert_eq!(
            server.only().header("key"),
            Some(&*format!("token-of-{id}"))
        );
    }
    assert_error(
        &tools
            .session_for(Caller::new("stranger"))
            .call("read", "{}")
            .await,
        ErrorKind::Denied,
        &["no credential"],
    );
    assert!(server.take().is_empty());
}

#[tokio::test]
async fn a_client_keeps_its_token_until_it_is_refused() {
    let server = Server::start().await;
    let issuer = Server::start().await;
    let scheme = json!({"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": format!("{}/token", issuer.url)}}});
    let tools = server
        .tools(secured(&json!({"only": scheme})).with_credential(Credential::client("a", "b")));
    issuer.answer(
        200,
        &[JSON],
        r#"{"access_token": "first", "expires_in": 3600}"#,
    );
    let (first, second) = tokio::join!(tools.call("read", "{}"), tools.call("read", "{}"));
    assert!(!first.is_error() && !second.is_error());
    let asked = issuer.only();
    assert_eq!(
        (asked.text(), asked.header("authorization")),
        (
            "grant_type=client_credentials&scope=read%20write",
            Some("Basic YTpi")
        )
    );

    server.answer(401, &[], "");
    issuer.answer(200, &[JSON], r#"{"access_token": "second"}"#);
    assert!(!tools.call("write", "{}").await.is_error());
    let shown: Vec<_> = server
        .take()
        .iter()
        .map(|seen| seen.header("authorization").unwrap().to_owned())
        .collect();
    assert_eq!(
        shown,
        [
            "Bearer first",
            "Bearer first",
            "Bearer first",
            "Bearer second"
        ]
    );
}

#[tokio::test]
async fn a_client_that_gets_no_token_sends_nothing() {
    let server = Server::start().await;
    let issuer = Server::start().await;
    let tools = server.tools(
        one("get", "/", json!({}))
            .with_token_url(&issuer.url)
            .with_credential(Credential::client("a", SECRET)),
    );
    for _ in 0..2 {
        issuer.answer(
            400,
            &[JSON],
            json!({"error_description": format!("{SECRET} is wrong")}).to_string(),
        );
    }
    let outcome = tools.call("it", "{}").await;
    assert_error(&outcome, ErrorKind::Denied, &["is wrong"]);
    assert!(!format!("{outcome:?}").contains("s3cr3t") && server.take().is_empty());
}

#[tokio::test]
async fn a_credential_that_the_server_repeats_is_masked() {
    let server = Server::start().await;
    let api = secured(&json!({"only": key_in("query")}))
        .with_credential(Credential::token(SECRET))
        .with_header("X-Session-Token", "s3cr3t-session");
    assert!(!format!("{api:?}").contains("s3cr3t"));
    let tools = server.tools(api.clone());
    let link = "</other?key=s3cr3t%2Ft0ken%2Bvalue&cursor=2>; rel=\"next\"";
    for status in [200, 400] {
        server.answer(
            status,
            &[JSON, ("link", link)],
            format!(
                r#"["{SECRET}", "s3cr3t\/t0ken+value", "s3cr3t%2Ft0ken%2Bvalue", "s3cr3t-session"]"#
            ),
        );
        let outcome = tools.call("read", "{}").await;
        assert!(
            !format!("{outcome:?}").contains("s3cr3t"),
            "{}",
            outcome.text()
        );
    }
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let outcome = Server {
        url: format!("http://{closed}"),
        ..server
    }
    .tools(api)
    .call("write", "{}")
    .await;
    assert_error(&outcome, ErrorKind::Failed, &["Nothing was sent"]);
    assert!(!format!("{outcome:?}").contains("s3cr3t"));
}

#[tokio::test]
async fn credentials_follow_a_redirect_only_within_the_origin() {
    let server = Server::start().await;
    let elsewhere = Server::start().await;
    let api = secured(&json!({"app": key_in("header"), "user": key_in("query")}))
        .with_header("X-Plan", "gold");
    let tools = server.tools(
        api.with_credential_for("app", Credential::token(SECRET))
            .with_credential_for("user", Credential::token("user-key")),
    );
    server.answer(307, &[("location", "/b")], "");
    server.answer(302, &[("location", &format!("{}/file", elsewhere.url))], "");
    elsewhere.answer(302, &[("location", &format!("{}/back", server.url))], "");
    assert!(!tools.call("read", "{}").await.is_error());
    let seen = server.take();
    assert_eq!(
        (&*seen[1].line, seen[1].header("key")),
        ("GET /b?key=user-key", Some(SECRET))
    );
    for (seen, line) in [(&elsewhere.only(), "GET /file"), (&seen[2], "GET /back")] {
        assert_eq!(
            (&*seen.line, seen.header("key"), seen.header("x-plan")),
            (line, None, None)
        );
    }

    for (tool, query) in [("write", ""), ("read", "?key=user-key")] {
        server.answer(
            307,
            &[("location", &format!("{}/{query}", elsewhere.url))],
            "",
        );
        assert_error(&tools.call(tool, "{}").await, ErrorKind::Failed, &["307"]);
    }
    assert!(elsewhere.take().is_empty());
}

#[tokio::test]
async fn with_a_credential_for_each_caller_nobody_calls_as_the_application() {
    let server = Server::start().await;
    let operation =
        |id: &str, security: Value| json!({"get": {"operationId": id, "security": security}});
    let paths = json!({"/a": operation("either", json!([{"app": []}, {"user": []}])), "/b": operation("misspelt", json!([{"usr": []}])), "/c": operation("app", json!([{"app": []}]))});
    let schemes = json!({"app": key_in("header"), "user": {"type": "http", "scheme": "bearer"}});
    let api = api(json!({"paths": paths, "components": {"securitySchemes": schemes}}))
        .with_base_url(&server.url)
        .with_credential_for("app", Credential::token("shared"));
    let operations = api
        .with_credential(Credential::of_caller(|_| None))
        .operations("")
        .unwrap();
    assert_says(&operations.problems()[0], &["`app`", "the caller's own"]);
    let tools = test_support::registry(operations);
    for tool in ["either", "misspelt"] {
        assert_error(
            &tools.call(tool, "{}").await,
            ErrorKind::Denied,
            &["no credential"],
        );
    }
}

#[tokio::test]
async fn each_part_of_a_credential_is_masked_in_files_too_and_other_numbers_are_kept() {
    let server = Server::start().await;
    let api = secured(&json!({"only": {"type": "http", "scheme": "basic"}}))
        .with_credential(Credential::token("user:12345678"));
    let session = server
        .tools(api.with_header("Cookie", "a=b; sid=s3cr3t/Ab+c"))
        .session();
    server.answer(
        200,
        &[JSON],
        r#"[12345678, 9912345678, "s3cr3t/Ab%2Bc s3cr3t%2fAb%2bc"]"#,
    );
    assert_eq!(
        session.call("read", "{}").await.text(),
        r#"["****",9912345678,"**** ****"]"#
    );
    server.answer(200, &[("content-disposition", "attachment")], "s3cr3t/Ab+c");
    let outcome = session.call("read", "{}").await;
    assert_eq!(
        session
            .artifacts()
            .read(outcome.artifacts()[0].id())
            .await
            .unwrap()
            .1,
        b"****"
    );
}
