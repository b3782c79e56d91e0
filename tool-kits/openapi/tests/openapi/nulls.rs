//! What becomes of a null in a body, at each depth.

use serde_json::{Value, json};
use toolwright::{Dialect, ErrorKind, Registry};

use crate::{Server, api};

const MERGE_PATCH: &str = "application/merge-patch+json";

/// `it` takes a person as a body of this type, and `replace` takes one as plain JSON.
fn people(server: &Server, method: &str, media_type: &str, parameters: &Value) -> Registry {
    let body =
        |media_type: &str| json!({"content": {media_type: {"schema": {"$ref": "#/x/Person"}}}});
    let address = json!({"$ref": "#/x/Address"});
    let text = json!({"type": "string"});
    server.tools(api(json!({
        "paths": {
            "/first": {"put": {"operationId": "replace", "requestBody": body("application/json")}},
            "/second": {method: {"operationId": "it", "parameters": parameters, "requestBody": body(media_type)}},
        },
        "x": {
            "Address": {"type": "object", "properties": {"city": text, "kind": {"type": "string", "enum": ["home"]}}},
            "Person": {"type": "object", "properties": {
                "name": text,
                "inline": {"type": "object", "properties": {"note": text}},
                "home": address,
                "work": {"allOf": [address, {"properties": {"floor": {"type": "integer"}}}]},
                "either": {"oneOf": [address, text]},
                "labels": {"type": "object", "additionalProperties": text},
                "earlier": {"type": "array", "items": address},
                "boss": {"$ref": "#/x/Person"},
            }},
        },
    })))
}

fn nulls() -> [Value; 7] {
    [
        json!({"name": null}),
        json!({"inline": {"note": null}}),
        json!({"home": {"city": null, "kind": null}}),
        json!({"work": {"city": null, "floor": null}}),
        json!({"either": {"city": null}}),
        json!({"labels": {"team": null}}),
        json!({"boss": {"boss": {"name": null, "home": null}}}),
    ]
}

async fn sent(server: &Server, tools: &Registry, name: &str, arguments: &Value) -> Value {
    let outcome = tools.call(name, arguments).await;
    assert!(!outcome.is_error(), "{arguments}: {}", outcome.text());
    server.only().text().parse().unwrap()
}

#[tokio::test]
async fn a_merge_patch_sends_null_at_any_depth() {
    let server = Server::start().await;
    let side_by_side = people(&server, "patch", MERGE_PATCH, &json!([]));
    let clash = json!([{"name": "name", "in": "query", "schema": {"type": "string"}}]);
    let as_one_argument = people(&server, "post", "Application/Merge-Patch+JSON", &clash);
    for patch in nulls() {
        assert_eq!(sent(&server, &side_by_side, "it", &patch).await, patch);
        assert_eq!(
            sent(&server, &as_one_argument, "it", &json!({"body": patch})).await,
            patch
        );
    }
}

#[tokio::test]
async fn a_partial_update_refuses_a_null_that_it_may_not_send() {
    let server = Server::start().await;
    let plain = people(&server, "patch", "application/json", &json!([]));
    for arguments in nulls() {
        let error = plain
            .call("it", &arguments)
            .await
            .into_result()
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArguments, "{arguments}");
    }
    let outcome = plain.call("it", json!({"home": {"city": null}})).await;
    assert!(
        outcome
            .text()
            .contains("this cannot be null; send a value, or leave it out"),
        "{}",
        outcome.text()
    );

    // A list is replaced whole, so a null inside it removes nothing.
    let patch = people(&server, "patch", MERGE_PATCH, &json!([]));
    assert!(
        patch
            .call("it", json!({"earlier": [{"city": null}]}))
            .await
            .is_error()
    );
    assert!(server.take().is_empty());
}

#[tokio::test]
async fn an_update_by_post_or_put_refuses_it_too() {
    let server = Server::start().await;
    let tools = people(&server, "post", "application/json", &json!([]));
    for name in ["it", "replace"] {
        for arguments in nulls() {
            let error = tools
                .call(name, &arguments)
                .await
                .into_result()
                .unwrap_err();
            assert_eq!(
                error.kind(),
                ErrorKind::InvalidArguments,
                "{name} {arguments}"
            );
        }
    }
    assert!(server.take().is_empty());
}

#[tokio::test]
async fn strict_mode_is_not_used_where_its_nulls_would_be_refused() {
    let server = Server::start().await;
    let schema = json!({"properties": {"name": {"type": "string"}}});
    // A GET's optional body is not sent.
    let body = json!({"content": {"application/json": {"schema": schema}}});
    for (method, is_strict) in [("get", true), ("put", false), ("patch", false)] {
        let tools = server.tools(crate::one(method, "/a", json!({"requestBody": body})));
        let declared = Dialect::OpenAiStrict
            .declare([tools.get("it").unwrap().spec()])
            .to_value();
        assert_eq!(declared[0]["strict"] == true, is_strict, "{declared}");
    }
}
