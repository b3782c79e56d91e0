use serde_json::json;
use test_support::{assert_error, assert_says};
use toolwright::ErrorKind::InvalidArguments;
use toolwright_openapi::{Credential, ErrorKind, OpenApi};

use crate::{Server, api, json_body, names, one, schema_of};

#[tokio::test]
async fn yaml_keeps_words_and_codes_as_text() {
    let text = "\u{feff}# Rates.
openapi: 3.1
paths:
  /rates:
    get:
      operationId: 404
      parameters:
        - {name: on, in: query, schema: {type: string, enum: [no, se, 007, 1]}}
        - &day {name: day, in: query, schema: {type: string, default: 2024-01-31}}
      responses: {200: {description: Fine.}}
    delete: {operationId: forget, parameters: [*day]}
";
    let server = Server::start().await;
    let tools = server.tools(OpenApi::from_text(text).unwrap());
    let name = tools
        .tools()
        .map(|tool| tool.spec().name())
        .find(|name| name.contains("404"))
        .unwrap();
    assert_eq!(
        schema_of(&tools, name)["properties"]["on"]["enum"],
        json!(["no", "se", "007", "1"])
    );
    assert_eq!(
        schema_of(&tools, "forget")["properties"]["day"]["default"],
        "2024-01-31"
    );
}

#[tokio::test]
async fn swagger_has_bodies_forms_and_lists_of_its_own() {
    let list = |name, format| json!({"name": name, "in": "query", "type": "array", "items": {"type": "integer"}, "collectionFormat": format});
    let server = Server::start().await;
    let tools = server.tools(api(json!({
        "swagger": "2.0",
        "paths": {"/pets": {
            "get": {"operationId": "find", "parameters": [list("a", "csv"), list("b", "multi"), list("c", "pipes")]},
            "post": {"operationId": "add", "parameters": [{"name": "pet", "in": "body", "required": true, "schema": {"$ref": "#/definitions/Pet"}}]},
            "put": {"operationId": "rename", "parameters": [{"name": "name", "in": "formData", "type": "string", "required": true}]},
        }},
        "definitions": {"Pet": {"properties": {"name": {"type": "string", "x-nullable": true}}}},
    })));
    tools
        .call("find", json!({"a": [1, 2], "b": [3, 4], "c": [5, 6]}))
        .await
        .into_result()
        .unwrap();
    assert_eq!(server.only().line, "GET /pets?a=1,2&b=3&b=4&c=5%7C6");
    tools
        .call("add", json!({"name": null}))
        .await
        .into_result()
        .unwrap();
    assert_eq!(server.only().text(), r#"{"name":null}"#);
    tools
        .call("rename", json!({"name": "a b&c"}))
        .await
        .into_result()
        .unwrap();
    assert_eq!(server.only().text(), "name=a%20b%26c");
}

#[tokio::test]
async fn a_schema_has_what_a_client_may_send_and_only_the_definitions_that_it_needs() {
    let named = |name| json!({"$ref": format!("#/components/schemas/{name}")});
    let server = Server::start().await;
    let tools = server.tools(api(json!({
        "paths": {"/folders": {"post": {"operationId": "it", "requestBody": json_body(&json!({"allOf": [named("Stored"), named("Folder")], "required": ["id"]}))}}},
        "components": {"schemas": {
            "Stored": {"properties": {"id": {"type": "integer", "readOnly": true}, "password": {"type": "string", "writeOnly": true}}},
            "Folder": {"required": ["name"], "properties": {"name": {"type": "string"}, "children": {"type": "array", "items": named("Folder")}}},
            "Unrelated": {"properties": {"other": {"type": "string"}}},
        }},
    })));
    let schema = schema_of(&tools, "it");
    assert_eq!(
        Vec::from_iter(schema["properties"].as_object().unwrap().keys()).len(),
        3
    );
    assert_eq!(schema["required"], json!(["name"]));
    assert_eq!(
        Vec::from_iter(schema["$defs"].as_object().unwrap().keys()),
        ["Folder"]
    );

    let nested =
        r#"{"name":"a","password":"p","children":[{"name":"b","children":[{"name":"c"}]}]}"#;
    tools.call("it", nested).await.into_result().unwrap();
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&server.only().body).unwrap(),
        nested.parse::<serde_json::Value>().unwrap()
    );
    assert_error(
        &tools
            .call("it", json!({"name": "a", "children": [{}]}))
            .await,
        InvalidArguments,
        &["children[0].name"],
    );
    assert_error(
        &tools.call("it", json!({"name": "a", "id": 1})).await,
        InvalidArguments,
        &["id"],
    );
    assert!(server.take().is_empty());
}

#[tokio::test]
async fn a_discriminator_chooses_the_alternative() {
    let pet = |member: &str| json!({"type": "object", "required": [member], "properties": {"kind": {"type": "string"}, member: {"type": "integer"}}});
    let either = json!({
        "oneOf": [{"$ref": "#/components/schemas/Cat"}, {"$ref": "#/components/schemas/Dog"}],
        "discriminator": {"propertyName": "kind", "mapping": {"cat": "#/components/schemas/Cat"}},
    });
    let server = Server::start().await;
    let tools = server.tools(api(json!({
        "paths": {"/pets": {"post": {"operationId": "it", "requestBody": json_body(&either)}}},
        "components": {"schemas": {"Cat": pet("lives"), "Dog": pet("tricks")}},
    })));
    for body in [
        r#"{"kind":"cat","lives":9}"#,
        r#"{"kind":"Dog","tricks":2}"#,
    ] {
        tools
            .call("it", format!(r#"{{"body":{body}}}"#))
            .await
            .into_result()
            .unwrap();
        assert_eq!(server.only().text(), body);
    }
    assert_error(
        &tools
            .call("it", json!({"body": {"kind": "cat", "tricks": 2}}))
            .await,
        InvalidArguments,
        &[],
    );
}

#[test]
fn every_operation_gets_a_name_of_its_own() {
    let long = "a_very_long_name_".repeat(6);
    let paths = json!({
        "/a/{id}": {"get": {}},
        "/b": {"get": {"operationId": "list"}},
        "/c": {"get": {"operationId": "list"}},
        "/d": {"get": {"operationId": "issues/list-for-repo"}},
        "/e": {"get": {"operationId": format!("{long}1")}},
        "/f": {"get": {"operationId": format!("{long}2")}},
    });
    let operations = api(json!({"paths": paths}))
        .with_base_url("http://127.0.0.1")
        .operations("x_")
        .unwrap();
    let names = names(operations.tools());
    assert_eq!(
        names[..4],
        [
            "x_get_a_id",
            "x_list",
            "x_list_get_c",
            "x_issues_list-for-repo"
        ]
    );
    assert!(
        names[4] != names[5]
            && names
                .iter()
                .all(|name| test_support::dialect_rules::is_tool_name(name)),
        "{names:?}"
    );
}

#[test]
fn an_operation_that_cannot_be_used_fails_alone() {
    let paths = json!({
        "/a": {"get": {"operationId": "broken", "parameters": [{"$ref": "#/components/parameters/Gone"}]}},
        "/b": {"get": {"operationId": "circular", "parameters": [{"$ref": "#/paths/~1b/get/parameters/0"}]}},
        "/c": {"get": {"operationId": "fine"}},
    });
    let operations = api(json!({"paths": paths}))
        .with_base_url("http://127.0.0.1")
        .operations("")
        .unwrap();
    assert_eq!(names(operations.tools()), ["fine"]);
    assert_says(
        &operations.problems()[0],
        &["`broken`", "#/components/parameters/Gone"],
    );
    assert_says(&operations.problems()[1], &["`circular`", "circle"]);
}

#[tokio::test]
async fn files_beside_it_are_read_and_no_others() {
    let elsewhere = Server::start().await;
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    };
    write("private.yaml", "{name: secret, in: query}");
    write(
        "api/paths/pets.yaml",
        "get: {operationId: pets, parameters: [{$ref: '../common.json#/limit'}, {$ref: '../api.yaml#/x-page'}]}",
    );
    write(
        "api/common.json",
        r##"{"limit": {"name": "limit", "in": "query", "schema": {"$ref": "#/count"}}, "count": {"type": "integer"}}"##,
    );
    write(
        "api/api.yaml",
        &format!(
            "openapi: 3.0.0
x-page: {{name: page, in: query}}
paths:
  /pets: {{$ref: paths/pets.yaml}}
  /above: {{get: {{operationId: above, parameters: [$ref: ../private.yaml]}}}}
  /remote: {{get: {{operationId: remote, parameters: [$ref: '{}/p.yaml']}}}}",
            elsewhere.url
        ),
    );
    let operations = OpenApi::from_file(folder.path().join("api/api.yaml"))
        .unwrap()
        .with_base_url("http://127.0.0.1")
        .operations("")
        .unwrap();
    assert_eq!(names(operations.tools()), ["pets"]);
    assert_eq!(
        operations.tools()[0].spec().input_schema().to_value()["properties"],
        json!({"limit": {"type": "integer"}, "page": {}})
    );
    assert_says(&operations.problems()[0], &["`above`", "`../private.yaml"]);
    assert_says(&operations.problems()[1], &["`remote`"]);
    assert!(elsewhere.take().is_empty());
}

#[tokio::test]
async fn from_a_url_its_own_origin_is_read_and_is_its_server() {
    let server = Server::start().await;
    let elsewhere = Server::start().await;
    let paths = json!({"/pets": {"$ref": "pets.json"}, "/remote": {"$ref": format!("{}/p.json", elsewhere.url)}});
    server.answer(302, &[("location", "/docs/api.json")], "");
    server.answer(200, &[], json!({"openapi": "3.1.0", "servers": [{"url": "/{v}", "variables": {"v": {"default": "v2"}}}], "paths": paths}).to_string());
    server.answer(200, &[], "get: {operationId: pets}");
    let operations = OpenApi::from_url(&server.url)
        .await
        .unwrap()
        .operations("")
        .unwrap();
    test_support::registry(operations)
        .call("pets", "{}")
        .await
        .into_result()
        .unwrap();
    assert_eq!(
        server.lines(),
        [
            "GET /",
            "GET /docs/api.json",
            "GET /docs/pets.json",
            "GET /v2/pets"
        ]
    );

    server.answer(302, &[("location", &elsewhere.url)], "");
    assert_says(
        OpenApi::from_url(&server.url).await.unwrap_err(),
        &["has moved to"],
    );
    assert!(elsewhere.take().is_empty());
}

#[tokio::test]
async fn a_fetched_description_cannot_send_secrets_to_another_host() {
    let server = Server::start().await;
    let elsewhere = Server::start().await;
    let other_host = elsewhere.url.replace("127.0.0.1", "localhost");
    let flows = json!({"clientCredentials": {"tokenUrl": other_host, "scopes": {}}});
    let description = json!({
        "openapi": "3.1.0",
        "servers": [{"url": other_host}],
        "components": {"securitySchemes": {"oauth": {"type": "oauth2", "flows": flows}}},
        "paths": {"/pets": {"get": {"operationId": "pets"}}},
    });
    let fetch = async || {
        server.answer(200, &[], description.to_string());
        OpenApi::from_url(&server.url).await.unwrap()
    };
    assert_eq!(fetch().await.operations("").unwrap().tools().len(), 1);
    for api in [
        fetch().await.with_credential(Credential::token("k-51e2")),
        fetch().await.with_header("x-key", "k-51e2"),
    ] {
        assert_says(api.operations("").unwrap_err(), &["base URL", &other_host]);
        assert!(api.with_base_url(&other_host).operations("").is_ok());
    }

    let api = fetch()
        .await
        .with_base_url(&server.url)
        .with_credential(Credential::client("desk", "k-51e2"));
    let outcome = test_support::registry(api.operations("").unwrap())
        .call("pets", "{}")
        .await;
    assert_says(outcome.text(), &["denied", "token URL"]);
    assert!(elsewhere.take().is_empty());
}

#[test]
fn what_is_no_description_is_refused_with_its_cause() {
    for (text, cause) in [
        ("{\"openapi\": ", "JSON"),
        ("a: [", "YAML"),
        ("<html>Sign in</html>", "no `openapi"),
        ("swagger: '1.2'", "no `openapi"),
    ] {
        let error = OpenApi::from_text(text).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Description);
        assert_says(error, &[cause]);
    }
    assert_eq!(
        OpenApi::from_file("absent.yaml").unwrap_err().kind(),
        ErrorKind::Unreadable
    );
    assert_says(
        one("get", "/a", json!({})).operations("").unwrap_err(),
        &["set the base URL"],
    );
}

#[tokio::test]
async fn what_authors_mean_is_kept_where_they_write_it_oddly() {
    let map = json!({"allOf": [{"type": "object", "additionalProperties": {"type": "string"}}, {"description": "Labels."}]});
    let body = json!({"required": ["kind"], "properties": {"labels": map, "url": {}, "path": {}}, "anyOf": [{"required": ["url"]}, {"required": ["path"]}]});
    let parameters = json!([
        {"name": "with", "in": "query", "schema": {"type": "array", "items": {"type": "string"}, "enum": ["a", "b"]}},
        {"name": "Accept", "in": "header", "schema": {"default": "application/vnd.preview+json"}},
    ]);
    let server = Server::start().await;
    let tools = server.tools(one(
        "post",
        "/",
        json!({"parameters": parameters, "requestBody": json_body(&body)}),
    ));
    for wrong in [
        json!({"url": 1}),
        json!({"kind": 1}),
        json!({"kind": 1, "url": 1, "labels": "a"}),
        json!({"kind": 1, "url": 1, "with": ["c"]}),
    ] {
        assert_error(&tools.call("it", wrong).await, InvalidArguments, &[]);
    }
    tools
        .call("it", json!({"kind": 1, "url": 1, "with": ["b"]}))
        .await
        .into_result()
        .unwrap();
    let seen = server.only();
    assert_eq!(
        (&*seen.line, seen.header("accept")),
        ("POST /?with=b", Some("application/vnd.preview+json"))
    );

    let tools = server.tools(one(
        "post",
        "/",
        json!({"requestBody": {"content": {"*/*": {"schema": {"type": "string"}}}}}),
    ));
    tools
        .call("it", json!({"body": "a \"b\""}))
        .await
        .into_result()
        .unwrap();
    assert_eq!(server.only().text(), "a \"b\"");
}

#[tokio::test]
async fn inherited_members_and_nulls_are_sent() {
    let server = Server::start().await;
    let description = "
openapi: 3.0.0
x-numbers: [89014103211118510720, .inf, 1e999]
paths:
  /pets:
    post: {operationId: parent, requestBody: {content: {application/json: {schema: {$ref: '#/x/Pet'}}}}}
    put: {operationId: child, requestBody: {content: {application/json: {schema: {$ref: '#/x/Cat'}}}}}
    patch: {operationId: patch, requestBody: {content: {application/merge-patch+json: {schema: {$ref: '#/x/Cat'}}}}}
x:
  Pet: {properties: {t: {type: string}, o: {properties: {x: {}}}}, discriminator: {propertyName: t}, oneOf: [$ref: '#/x/Cat']}
  Cat:
    allOf:
      - $ref: '#/x/Pet'
      - properties: {n: {type: string, enum: [1.10]}, o: {properties: {y: {}}}, m: {$ref: '#/x/Pet', x-nullable: true}}";
    let tools = server.tools(OpenApi::from_text(description).unwrap());
    let cat = json!({"t": "Cat", "n": "1.10", "o": {"x": 1, "y": 2}, "m": null});
    for (tool, arguments, body) in [
        ("parent", json!({"body": cat}), &cat),
        ("child", cat.clone(), &cat),
        ("patch", json!({"t": null}), &json!({"t": null})),
    ] {
        tools.call(tool, arguments).await.into_result().unwrap();
        assert_eq!(
            server.only().text().parse::<serde_json::Value>().unwrap(),
            *body
        );
    }
}
