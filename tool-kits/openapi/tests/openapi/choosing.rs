use serde_json::{Map, json};
use test_support::assert_says;
use toolwright::{Caller, Pinned, Policy, Registry, Tool};
use toolwright_openapi::{ErrorKind, OpenApi};

use crate::{Server, api, names, one, schema_of};

fn shop() -> OpenApi {
    let operation = |id, tag| json!({"operationId": id, "tags": [tag]});
    let paths = json!({
        "/orders": {"get": operation("orders/list", "Orders"), "post": operation("orders/create", "Orders")},
        "/orders/{id}": {"put": operation("orders/replace", "Orders"), "delete": operation("orders/delete", "Admin")},
        "/users": {"get": operation("users/list", "Admin")},
    });
    api(json!({"paths": paths})).with_base_url("http://127.0.0.1")
}

#[test]
fn only_what_reads_is_taken_unless_more_is_included() {
    let check = |api: OpenApi, expected: &[&str]| {
        assert_eq!(names(api.operations("").unwrap().tools()), expected)
    };
    check(shop(), &["orders_list", "users_list"]);
    check(shop().exclude(["tag:admin"]), &["orders_list"]);
    check(
        shop().include(["orders/*"]).exclude(["method:delete"]),
        &["orders_list", "orders_create", "orders_replace"],
    );
    check(
        shop().include(["path:/orders/*"]),
        &["orders_replace", "orders_delete"],
    );
    check(
        shop().include(["POST /orders", "/users"]),
        &["orders_create", "users_list"],
    );
    check(shop().include([""; 0]), &[]);
}

#[test]
fn a_pattern_that_matches_nothing_is_an_error() {
    for api in [
        shop().include(["orders/lst"]),
        shop().exclude(["orders/lst"]),
        shop().with_name("orders/lst", "a"),
        shop().with_fields("orders/lst", ["id"]),
    ] {
        let error = api.operations("").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Settings);
        assert_says(error, &["did you mean `orders/list`?"]);
    }
}

#[test]
fn the_method_gives_the_hints() {
    let operations = shop().include(["orders/*"]).operations("").unwrap();
    let hints = |tool: &Tool| {
        (
            tool.spec().is_read_only(),
            tool.spec().is_idempotent(),
            tool.spec().is_destructive(),
        )
    };
    assert_eq!(
        Vec::from_iter(operations.tools().iter().map(hints)),
        [
            (true, true, false),
            (false, false, true),
            (false, true, true),
            (false, true, true)
        ]
    );
}

#[tokio::test]
async fn an_operation_is_renamed_reworded_and_pinned() {
    let server = Server::start().await;
    let api = one("get", "/tenants/{tenant}/orders", json!({}))
        .with_base_url(&server.url)
        .with_name("it", "orders")
        .with_purpose("it", "List your orders.");
    let builder = api.operations("shop_").unwrap().attach(Registry::builder());
    let tools = builder
        .policy(Policy::new().pin("tenant", Pinned::caller_id()))
        .build()
        .unwrap();
    assert_eq!(
        tools.get("orders").unwrap().spec().purpose(),
        "List your orders."
    );
    assert_eq!(schema_of(&tools, "orders")["properties"], json!({}));
    tools
        .session_for(Caller::new("north"))
        .call("orders", "{}")
        .await
        .into_result()
        .unwrap();
    assert_eq!(server.only().line, "GET /tenants/north/orders");
}

#[tokio::test]
async fn past_forty_operations_they_are_found_by_search() {
    let tools = |count| {
        let operation = |number| json!({"get": {"operationId": format!("op{number}"), "summary": if number == 7 { "List invoices" } else { "Do something" }}});
        let paths: Map<_, _> = (0..count)
            .map(|number| (format!("/{number}"), operation(number)))
            .collect();
        let own = Tool::from_fn("own", "Own.", |_: serde_json::Value, _| async { Ok(1) });
        let operations = api(json!({"paths": paths}))
            .with_base_url("http://127.0.0.1")
            .operations("")
            .unwrap();
        operations
            .attach(Registry::builder().tool(own))
            .build()
            .unwrap()
    };
    let declared = |tools: &Registry| {
        Vec::from_iter(
            tools
                .tools()
                .map(Tool::spec)
                .filter(|spec| !spec.is_deferred())
                .map(|spec| spec.name().to_owned()),
        )
    };
    assert_eq!(declared(&tools(40)).len(), 41);
    let tools = tools(41);
    assert_eq!(declared(&tools), ["own", "search_tools"]);
    assert_eq!(
        tools
            .session()
            .call("search_tools", json!({"query": "invoice"}))
            .await
            .to_value()[0]["name"],
        "op7"
    );
}

#[test]
fn a_repeated_id_is_excluded_wherever_it_stands() {
    let operation = json!({"get": {"operationId": "secrets"}});
    let api = api(json!({"paths": {"/v1": operation, "/v2": operation}})).exclude(["secrets"]);
    assert!(api.operations("").unwrap().tools().is_empty());
}
