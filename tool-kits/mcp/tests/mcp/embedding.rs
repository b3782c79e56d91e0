use serde_json::{Value, json};
use toolwright::Request;
use toolwright_mcp::{call_tool, list_tools};

#[tokio::test]
async fn a_handler_of_ones_own_gets_results_in_any_type() {
    let session = test_support::desk::registry().session();
    assert_eq!(
        list_tools::<Value>(&session).unwrap()["tools"][0]["name"],
        "add"
    );
    let result: Value = call_tool(&session, Request::new("weigh", "{}"))
        .await
        .unwrap();
    assert_eq!(result["structuredContent"], json!({"grams": 250}));
    assert_eq!(
        call_tool::<Value>(&session, Request::new("gone", "{}"))
            .await
            .unwrap()["isError"],
        true
    );
    assert!(list_tools::<u8>(&session).is_err());
}
