//! Who gets in, and what a browser may do with what it gets.

use http::Method;
use serde_json::{Value, json};
use test_support::showroom::{MARKUP, builder};
use toolwright::{Caller, Limits};
use toolwright_console::Console;

use crate::support::{Site, assert_refused, showroom};

#[tokio::test]
async fn every_route_needs_the_token_and_the_page_does_not() {
    let site = Site::new(showroom()).await;
    let described = site.description["paths"].as_object().unwrap();
    let routes = described.iter().flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .keys()
            .map(move |method| (&**method, &**path))
    });
    let wrong = [
        String::new(),
        "Bearer ".to_owned(),
        format!("Bearer {}", &site.token[1..]),
        format!("Basic {}", site.token),
    ];
    for (method, path) in routes.chain([("get", "/openapi.json"), ("get", "/absent")]) {
        for authorization in &wrong {
            let url = format!("{}/api/v1{path}?token={}", site.url, site.token);
            let request = site
                .client
                .request(method.to_uppercase().parse().unwrap(), url);
            assert_eq!(
                request
                    .header("authorization", authorization)
                    .send()
                    .await
                    .unwrap()
                    .status(),
                401,
                "{path}"
            );
        }
    }
    let page = site.client.get(&site.url).send().await.unwrap();
    assert_eq!(page.url().path(), "/admin/tools/");
    assert!(
        page.headers()["content-security-policy"]
            .to_str()
            .unwrap()
            .starts_with("default-src 'none'")
    );
    assert!(page.text().await.unwrap().contains(r#"src="app.js""#));
    assert_eq!(
        site.client
            .get(format!("{}/app.js", site.url))
            .send()
            .await
            .unwrap()
            .status(),
        200
    );
}

#[tokio::test]
async fn a_token_is_new_for_each_console_and_is_not_printed() {
    let console = showroom();
    assert_ne!(console.token(), showroom().token());
    assert!(
        !format!(
            "{console:?} {:?}",
            console.clone().bind("127.0.0.1:0").await.unwrap()
        )
        .contains(console.token())
    );

    let listener = console.with_token(" ").bind("127.0.0.1:0").await.unwrap();
    let url = listener.url().replace("#token=", "api/v1/status");
    tokio::spawn(listener.serve());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    assert_eq!(
        client
            .get(url)
            .header("authorization", "Bearer  ")
            .send()
            .await
            .unwrap()
            .status(),
        401
    );
}

#[tokio::test]
async fn only_its_own_names_and_its_own_page_pass() {
    let site = Site::new(showroom().with_allowed_host("https://Tools.example.com/")).await;
    for (headers, status) in [
        (&[("host", "LOCALHOST:9")][..], 200),
        (&[("host", "[::1]:9"), ("origin", "http://[::1]:9")], 200),
        (
            &[
                ("host", "tools.example.com:8443"),
                ("origin", "https://tools.example.com:8443"),
            ],
            200,
        ),
        (&[("origin", "https://tools.example.com")], 200),
        (&[("host", "example.com")], 403),
        (
            &[
                ("host", "localhost.example.com"),
                ("origin", "http://localhost.example.com"),
            ],
            403,
        ),
        (
            &[("host", "localhost:9"), ("origin", "http://localhost:10")],
            403,
        ),
        (&[("origin", "https://tools.example.com:444")], 403),
        (&[("origin", "null")], 403),
        (&[("sec-fetch-site", "same-site")], 403),
    ] {
        let request = headers.iter().fold(
            site.request(Method::GET, "/status"),
            |request, (name, value)| request.header(*name, *value),
        );
        assert_eq!(
            request.send().await.unwrap().status(),
            status,
            "{headers:?}"
        );
    }
    assert_eq!(
        site.client
            .get(&site.url)
            .header("host", "example.com")
            .send()
            .await
            .unwrap()
            .status(),
        403
    );
}

#[tokio::test]
async fn an_upload_comes_back_whole_in_a_form_that_cannot_run_and_only_to_its_caller() {
    let tools = builder()
        .limits(Limits::default().with_artifact_bytes(MARKUP.len()))
        .build()
        .unwrap();
    let site = Site::new(Console::new(tools.clone())).await;
    let upload = |name: &str, text: String| {
        site.request(Method::POST, &format!("/SESSION/artifacts?name={name}"))
            .body(text)
            .send()
    };
    assert_eq!(upload("a.html", MARKUP.into()).await.unwrap().status(), 200);
    assert_eq!(
        upload("a.html", format!("{MARKUP}!"))
            .await
            .unwrap()
            .status(),
        413
    );
    assert_eq!(
        upload("..%2Fa.html", String::new()).await.unwrap().status(),
        400
    );

    let listed = site.get("/SESSION").await["artifacts"].take();
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed[0]["media_type"]),
        (1, &json!("text/html"))
    );
    let route = format!("/artifacts/{}", listed[0]["id"].as_str().unwrap());
    let response = site.request(Method::GET, &route).send().await.unwrap();
    let headers = [
        "content-type",
        "content-disposition",
        "x-content-type-options",
        "content-security-policy",
    ];
    assert_eq!(
        headers.map(|name| response.headers()[name].to_str().unwrap()),
        [
            "application/octet-stream",
            "attachment",
            "nosniff",
            "default-src 'none'; sandbox"
        ]
    );
    assert_eq!(response.text().await.unwrap(), MARKUP);

    let other = Site::new(Console::new(tools).with_caller(Caller::new("other"))).await;
    for method in [Method::GET, Method::DELETE] {
        assert_refused(
            other.send(method, &route, Value::Null).await,
            404,
            "no file",
        );
    }
    site.ok(Method::DELETE, &route, Value::Null).await;
}

#[tokio::test]
async fn chat_history_and_editing_are_off_until_the_host_turns_them_on() {
    let site = Site::new(showroom()).await;
    let status = site.get("/status").await;
    assert_eq!(
        [
            &status["has_chat"],
            &status["has_history"],
            &status["editing"]
        ],
        [&json!(false), &json!(false), &Value::Null]
    );
    let draft = json!({"file": "a.lava", "code": ""});
    for (method, route, body, mentions) in [
        (
            Method::POST,
            "/SESSION/chat",
            json!({"text": "Hello"}),
            "No model",
        ),
        (Method::GET, "/history/calls", Value::Null, "no history"),
        (Method::GET, "/files", Value::Null, "Editing is off"),
        (
            Method::PUT,
            "/files/a.lava",
            json!({"code": ""}),
            "Editing is off",
        ),
        (Method::POST, "/drafts", draft.clone(), "Editing is off"),
        (
            Method::POST,
            "/SESSION/calls",
            json!({"tool": "a", "draft": draft}),
            "Editing is off",
        ),
    ] {
        assert_refused(site.send(method, route, body).await, 403, mentions);
    }
}

#[tokio::test]
async fn the_catalogue_has_only_the_callers_tools_and_no_pinned_value() {
    let site = Site::new(showroom()).await;
    let catalogue = site.get("/tools").await.to_string();
    assert!(
        catalogue.contains("sign_in")
            && !catalogue.contains("ledger")
            && !catalogue.contains("pinned-tenant")
    );
    assert!(!site.get("/findings").await.to_string().contains("ledger"));
    assert_refused(
        site.send(Method::GET, "/tools/ledger", Value::Null).await,
        404,
        "no tool",
    );
    let policy = site.get("/tools/sign_in").await["policy"].take();
    assert_eq!(
        [&policy["pinned"], &policy["secrets"]],
        [&json!(["tenant"]), &json!(["password"])]
    );

    let clerk = Site::new(showroom().with_caller(Caller::new("clerk").with_role("accounts"))).await;
    assert_eq!(
        clerk.get("/tools/ledger").await["policy"]["roles"],
        json!([["accounts"]])
    );
}
