use proptest::prelude::*;
use serde_json::{Map, Value, json};
use test_support::assert_says;
use toolwright_openapi::{OpenApi, Operations};

use crate::{Server, api, json_body, one};

fn all(api: OpenApi) -> Result<Operations, toolwright_openapi::Error> {
    api.with_base_url("http://127.0.0.1")
        .include(["*"])
        .operations("")
}

#[test]
fn a_description_has_limits_on_size_and_depth() {
    assert_says(
        OpenApi::from_text(&" ".repeat((128 << 20) + 1)).unwrap_err(),
        &["over 128 MiB"],
    );
    for start in ["{\"a\":", "a: "] {
        assert_says(
            OpenApi::from_text(&format!("{start}{}", "[".repeat(100_000))).unwrap_err(),
            &["cannot be read"],
        );
    }
    let levels: Vec<_> = (1..12)
        .map(|level| {
            format!(
                "a{level}: &a{level} [{}]",
                format!("*a{},", level - 1).repeat(10)
            )
        })
        .collect();
    assert_says(
        OpenApi::from_text(&format!("openapi: 3.0.0\na0: &a0 x\n{}", levels.join("\n")))
            .unwrap_err(),
        &["cannot be read"],
    );
}

#[test]
fn files_operations_and_parameters_are_counted() {
    let folder = tempfile::tempdir().unwrap();
    let references: Vec<_> = (0..5001)
        .map(|number| json!({"$ref": format!("{number}.json")}))
        .collect();
    std::fs::write(
        folder.path().join("api.json"),
        json!({"openapi": "3.0.0", "x": references}).to_string(),
    )
    .unwrap();
    assert_says(
        OpenApi::from_file(folder.path().join("api.json")).unwrap_err(),
        &["more than 5000 files"],
    );

    let paths: Map<_, _> = (0..20_001)
        .map(|number| (format!("/{number}"), json!({"get": {}})))
        .collect();
    assert_says(
        all(api(json!({"paths": paths}))).unwrap_err(),
        &["more than 20000 operations"],
    );

    let parameters: Vec<_> = (0..1001)
        .map(|number| json!({"name": number, "in": "query"}))
        .collect();
    assert_says(
        &all(one("get", "/", json!({"parameters": parameters})))
            .unwrap()
            .problems()[0],
        &["more than 1000 parameters"],
    );
}

#[test]
fn a_schema_stays_small_however_much_it_refers_to() {
    let named = |number: usize| json!({"$ref": format!("#/components/schemas/S{number}")});
    let wide = |number: usize| json!({"description": "x".repeat(500), "properties": {"a": named(number + 1), "b": named(number + 1)}});
    let doubling = |number: usize| json!({"allOf": [named(number + 1), named(number + 1)], "properties": {"a": {"allOf": [named(number + 1), named(0)]}}});
    for schema in [&wide as &dyn Fn(usize) -> Value, &doubling] {
        let schemas: Map<_, _> = (0..300)
            .map(|number| (format!("S{number}"), schema(number)))
            .collect();
        let description = json!({"paths": {"/": {"post": {"requestBody": json_body(&named(0))}}}, "components": {"schemas": schemas}});
        let operations = all(api(description)).unwrap();
        assert!(
            operations.tools()[0]
                .spec()
                .input_schema()
                .to_value()
                .to_string()
                .len()
                < 300_000
        );
    }
}

#[tokio::test]
async fn redirects_end() {
    let server = Server::start().await;
    for _ in 0..9 {
        server.answer(302, &[("location", "/")], "");
    }
    assert!(
        server
            .tools(one("get", "/", json!({})))
            .call("it", "{}")
            .await
            .is_error()
    );
    assert_eq!(server.take().len(), 6);
}

#[test]
fn any_description_gives_tools_that_can_be_registered_or_an_error() {
    let keys = "type properties items allOf oneOf required enum nullable readOnly $ref schema name in content application/json multipart/form-data \
        discriminator propertyName additionalProperties style minimum pattern default";
    let texts = "object array string query path header cookie a ( deepObject #/components/schemas/A #/components/schemas/A/items #";
    let word = |words: &'static str| prop::sample::select(Vec::from_iter(words.split(' ')));
    let leaf = prop_oneof![
        word(texts).prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        (-1..3).prop_map(Value::from),
        Just(Value::Null)
    ];
    let value = leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((word(keys), inner), 0..6).prop_map(Value::from_iter),
        ]
    });
    let held = test_support::runner(500).run(&[value.clone(), value.clone(), value], |[parameter, body, named]| {
        let operation = json!({"parameters": [{"name": "p", "in": "query", "schema": parameter}, parameter], "requestBody": json_body(&body)});
        let operations = all(api(json!({"paths": {"/{a}": {"post": operation}}, "components": {"schemas": {"A": named}}}))).unwrap();
        prop_assert!(operations.tools().len() == 1 || !operations.problems().is_empty());
        prop_assert!(toolwright::Registry::builder().tools(operations).build().is_ok());
        Ok(())
    });
    held.unwrap();
}

#[test]
fn a_large_default_is_not_copied_for_each_reference() {
    let members: Map<_, _> = (0..1000)
        .map(|number| (format!("m{number}"), json!({"$ref": "#/x"})))
        .collect();
    let description = json!({"x": {"default": vec![0; 100_000]}, "paths": {"/": {"post": {"requestBody": json_body(&json!({"properties": members}))}}}});
    assert!(
        all(api(description)).unwrap().tools()[0]
            .spec()
            .input_schema()
            .to_value()
            .to_string()
            .len()
            < 100_000
    );
}
