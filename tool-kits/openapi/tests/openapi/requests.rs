use proptest::prelude::*;
use serde_json::{Value, json};
use test_support::assert_error;
use toolwright::ErrorKind::InvalidArguments;

use crate::{Server, json_body, one, schema_of};

#[tokio::test]
async fn every_style_is_written_as_the_specification_shows() {
    let server = Server::start().await;
    let values = [r#""blue""#, r#"["blue","black"]"#, r#"{"R":100,"G":200}"#];
    for (place, style, explode, expected) in [
        (
            "path",
            "simple",
            false,
            ["blue", "blue,black", "R,100,G,200"],
        ),
        (
            "path",
            "simple",
            true,
            ["blue", "blue,black", "R=100,G=200"],
        ),
        (
            "path",
            "label",
            false,
            [".blue", ".blue,black", ".R,100,G,200"],
        ),
        (
            "path",
            "label",
            true,
            [".blue", ".blue.black", ".R=100.G=200"],
        ),
        (
            "path",
            "matrix",
            false,
            [";c=blue", ";c=blue,black", ";c=R,100,G,200"],
        ),
        (
            "path",
            "matrix",
            true,
            [";c=blue", ";c=blue;c=black", ";R=100;G=200"],
        ),
        (
            "query",
            "form",
            false,
            ["?c=blue", "?c=blue,black", "?c=R,100,G,200"],
        ),
        (
            "query",
            "form",
            true,
            ["?c=blue", "?c=blue&c=black", "?R=100&G=200"],
        ),
        (
            "query",
            "spaceDelimited",
            false,
            ["?c=blue", "?c=blue%20black", "?c=R%20100%20G%20200"],
        ),
        (
            "query",
            "pipeDelimited",
            false,
            ["?c=blue", "?c=blue%7Cblack", "?c=R%7C100%7CG%7C200"],
        ),
        (
            "query",
            "deepObject",
            true,
            [
                "?c=blue",
                "?c%5B0%5D=blue&c%5B1%5D=black",
                "?c%5BR%5D=100&c%5BG%5D=200",
            ],
        ),
        (
            "header",
            "simple",
            false,
            ["blue", "blue,black", "R,100,G,200"],
        ),
        (
            "header",
            "simple",
            true,
            ["blue", "blue,black", "R=100,G=200"],
        ),
        (
            "cookie",
            "form",
            false,
            ["c=blue", "c=blue,black", "c=R,100,G,200"],
        ),
    ] {
        let parameter =
            json!({"name": "c", "in": place, "style": style, "explode": explode, "schema": {}});
        let tools = server.tools(one(
            "get",
            if place == "path" { "/{c}" } else { "/" },
            json!({"parameters": [parameter]}),
        ));
        for (value, expected) in values.iter().zip(expected) {
            tools
                .call("it", format!(r#"{{"c":{value}}}"#))
                .await
                .into_result()
                .unwrap();
            let seen = server.only();
            let sent = seen
                .header("c")
                .or(seen.header("cookie"))
                .unwrap_or(&seen.line["GET /".len()..]);
            assert_eq!(sent, expected, "{place} {style} {explode}");
        }
    }
}

fn text_in(place: &str, name: &str) -> Value {
    json!({"name": name, "in": place, "schema": {"type": "string"}})
}

#[test]
fn any_text_arrives_as_itself_or_nothing_is_sent() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(Server::start());
    let pieces = vec![
        "a", "/", "\\", ".", "..", "?", "#", "&", "=", ";", "%2e", "%", "+", " ", "\r\n", "@", ":",
        "{q}", "é", "\0", "\"",
    ];
    let texts = prop::collection::vec(prop::sample::select(pieces), 0..5)
        .prop_map(|pieces| pieces.concat());
    for place in ["path", "query", "header", "cookie"] {
        let tools = server.tools(one(
            "get",
            if place == "path" { "/a/{p}/z" } else { "/a" },
            json!({"parameters": [text_in(place, "p")]}),
        ));
        let sent = std::cell::Cell::new(0);
        let held = test_support::runner(200).run(&texts, |text| {
            let outcome = runtime.block_on(tools.call("it", json!({"p": text})));
            if outcome.is_error() {
                prop_assert_eq!(
                    (outcome.error_kind(), server.take().len()),
                    (Some(InvalidArguments), 0)
                );
                return Ok(());
            }
            sent.set(sent.get() + 1);
            let seen = server.only();
            let written = match place {
                "path" => seen
                    .line
                    .strip_prefix("GET /a/")
                    .and_then(|rest| rest.strip_suffix("/z")),
                "query" => seen.line.strip_prefix("GET /a?p="),
                "cookie" => seen
                    .header("cookie")
                    .and_then(|cookie| cookie.strip_prefix("p=")),
                _ => {
                    prop_assert_eq!(seen.header("p"), Some(&*text));
                    return Ok(());
                }
            };
            let written = written.unwrap();
            prop_assert!(
                !written.contains(['/', '?', '#', '&', '=', ';', '+', ' ']),
                "{written}"
            );
            prop_assert_eq!(
                percent_encoding::percent_decode_str(written)
                    .decode_utf8()
                    .unwrap(),
                text
            );
            Ok(())
        });
        held.unwrap();
        assert!(sent.get() > 60, "{place}: {sent:?}");
    }
}

#[tokio::test]
async fn an_argument_cannot_climb_the_path_or_add_a_parameter() {
    let server = Server::start().await;
    let filter = json!({"name": "filter", "in": "query", "schema": {"type": "object"}});
    let tags = json!({"name": "tags", "in": "query", "explode": false, "schema": {"type": "array", "items": {"type": "string"}}});
    let tools = server.tools(one(
        "delete",
        "/files/{name}",
        json!({"parameters": [filter, tags, text_in("query", "owner")]}),
    ));
    for name in [
        "..",
        ".",
        "",
        "../admin",
        "a/../../b",
        "..\\a",
        "/etc",
        "..;x",
    ] {
        assert_error(
            &tools.call("it", json!({"name": name})).await,
            InvalidArguments,
            &["name"],
        );
    }
    assert_error(
        &tools
            .call("it", json!({"name": "a", "filter": {"Owner": "other"}}))
            .await,
        InvalidArguments,
        &["another parameter"],
    );
    assert_error(
        &tools
            .call("it", json!({"name": "a", "tags": ["a,b"]}))
            .await,
        InvalidArguments,
        &["none may hold"],
    );
    assert!(server.take().is_empty());
}

#[tokio::test]
async fn null_absence_and_digits_are_kept_and_no_default_is_added() {
    let server = Server::start().await;
    let members = json!({"owner": {"type": "string", "nullable": true}, "state": {"type": "string", "default": "open"}, "amount": {"type": "number"}});
    let limit =
        json!({"name": "limit", "in": "query", "schema": {"type": "integer", "default": 30}});
    let tools = server.tools(one(
        "patch",
        "/a",
        json!({"parameters": [limit], "requestBody": json_body(&json!({"properties": members}))}),
    ));
    for arguments in [
        "{}",
        r#"{"owner":null}"#,
        r#"{"amount":12345678901234567890.10}"#,
    ] {
        tools.call("it", arguments).await.into_result().unwrap();
        let seen = server.only();
        assert_eq!(
            (&*seen.line, seen.text(), seen.header("content-type")),
            ("PATCH /a", arguments, Some("application/json"))
        );
    }
}

#[tokio::test]
async fn names_that_clash_or_that_providers_refuse_are_kept_apart() {
    let server = Server::start().await;
    let parameters = [
        text_in("query", "id"),
        text_in("query", "$filter"),
        text_in("header", "Host"),
    ];
    let body = json_body(&json!({"properties": {"id": {"type": "string"}}}));
    let tools = server.tools(one(
        "put",
        "/a/{id}",
        json!({"parameters": parameters, "requestBody": body}),
    ));
    assert_eq!(schema_of(&tools, "it")["properties"].get("Host"), None);
    tools
        .call(
            "it",
            json!({"id": "1", "query_id": "2", "filter": "3", "body": {"id": "4"}}),
        )
        .await
        .into_result()
        .unwrap();
    let seen = server.only();
    assert_eq!(
        (&*seen.line, seen.text()),
        ("PUT /a/1?id=2&%24filter=3", r#"{"id":"4"}"#)
    );
}

#[tokio::test]
async fn a_form_repeats_lists_and_follows_its_encoding() {
    let server = Server::start().await;
    let schema = json!({"properties": {"tags": {"type": "array"}, "meta": {"type": "object"}, "place": {"type": "object"}}});
    let content = json!({"application/x-www-form-urlencoded": {"schema": schema, "encoding": {"meta": {"style": "deepObject"}}}});
    let tools = server.tools(one(
        "post",
        "/a",
        json!({"requestBody": {"content": content}}),
    ));
    tools
        .call(
            "it",
            r#"{"tags":["a","b c"],"meta":{"k":"v"},"place":{"x":1}}"#,
        )
        .await
        .into_result()
        .unwrap();
    assert_eq!(
        server.only().text(),
        "tags=a&tags=b%20c&meta%5Bk%5D=v&place=%7B%22x%22%3A1%7D"
    );
    tools.call("it", "{}").await.into_result().unwrap();
    assert_eq!(server.only().header("content-type"), None);
}

#[tokio::test]
async fn a_file_comes_from_the_callers_own_artifact() {
    let server = Server::start().await;
    let tools = server.tools(one("put", "/a", json!({"requestBody": {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}})));
    let session = tools.session_for(toolwright::Caller::new("north"));
    let artifact = session
        .artifacts()
        .save("a.bin", "application/zip", [0, 255, 13])
        .await
        .unwrap();
    let arguments = json!({"body": artifact.id()});
    assert!(
        tools
            .session_for(toolwright::Caller::new("south"))
            .call("it", &arguments)
            .await
            .is_error()
    );
    session.call("it", &arguments).await.into_result().unwrap();
    let seen = server.only();
    assert_eq!(
        (&seen.body[..], seen.header("content-type")),
        (&[0, 255, 13][..], Some("application/zip"))
    );
}

#[tokio::test]
async fn an_empty_list_is_not_sent_as_absence_and_an_undeclared_object_stays_one_value() {
    let server = Server::start().await;
    let parameters = json!([{"name": "ids", "in": "query", "schema": {"type": "array"}}, {"name": "v", "in": "query"}, {"name": "f", "in": "query", "schema": {"type": "object"}}]);
    let tools = server.tools(one(
        "delete",
        "/items?action=list",
        json!({"parameters": parameters}),
    ));
    for wrong in [
        json!({"ids": []}),
        json!({"f": {}}),
        json!({"f": {"action": "drop"}}),
        json!({"f": {"ids[]": 1}}),
    ] {
        assert_error(
            &tools.call("it", wrong).await,
            InvalidArguments,
            &["leave it out"],
        );
    }
    tools
        .call("it", json!({"v": {"a": 1}}))
        .await
        .into_result()
        .unwrap();
    assert_eq!(
        server.only().line,
        "DELETE /items?action=list&v=%7B%22a%22%3A1%7D"
    );
}

#[tokio::test]
async fn a_pin_holds_wherever_its_name_is_sent() {
    let server = Server::start().await;
    let pinned = |api: toolwright_openapi::OpenApi| {
        let builder = toolwright::Registry::builder().tools(
            api.with_base_url(&server.url)
                .include(["*"])
                .operations("")
                .unwrap(),
        );
        builder
            .map(|tool| {
                tool.with_policy(
                    toolwright::Policy::new().pin("owner", toolwright::Pinned::caller_id()),
                )
            })
            .build()
            .unwrap()
    };
    let schema = json!({"properties": {"owner": {"type": "string"}, "o": {"type": "object"}}});
    let tools = pinned(one(
        "put",
        "/{owner}",
        json!({"requestBody": json_body(&schema)}),
    ));
    assert_error(
        &tools.call("it", json!({"body": {"owner": "other"}})).await,
        InvalidArguments,
        &["the application sets `owner`"],
    );
    tools
        .call("it", json!({"body": {"owner": "local"}}))
        .await
        .into_result()
        .unwrap();
    assert_eq!(server.only().line, "PUT /local");

    let content =
        json!({"multipart/form-data": {"schema": schema, "encoding": {"o": {"explode": true}}}});
    let tools = pinned(one(
        "put",
        "/",
        json!({"requestBody": {"content": content}}),
    ));
    assert_error(
        &tools.call("it", json!({"o": {"owner": "other"}})).await,
        InvalidArguments,
        &["another field"],
    );
}
