//! What a model is told when its question is nearly right.

use serde_json::{Value, json};
use toolwright::{Outcome, Policy, Registry};
use toolwright_semantic::{Metrics, Operator, Query};
use toolwright_sql::Database;

use crate::{rows, shop};

async fn metrics() -> Metrics {
    Metrics::new(
        shop::whole_layer(),
        shop::filled(Database::temporary().unwrap()).await,
    )
}

async fn ask(metrics: &Metrics, query: Value) -> Outcome {
    let tools = metrics.attach(Registry::builder()).build().unwrap();
    tools.call("query_metrics", &query.to_string()).await
}

fn revenue_where(field: &str, op: &str, value: Value) -> Value {
    json!({"metrics": ["revenue"], "filters": [{"field": field, "op": op, "value": value}]})
}

#[tokio::test]
async fn a_dimension_lists_its_values() {
    let metrics = metrics().await;
    let channels = metrics.query(&Query::values_of("channel")).await.unwrap();
    assert_eq!(
        json!(channels.rows()),
        json!([["phone"], ["shop"], ["web"], [null]])
    );
    // No customer is in South America.
    assert_eq!(
        rows(&metrics, json!({"dimensions": ["region"]})).await,
        json!([["EU"], ["NA"], ["SA"], [null]])
    );
    let some = Query::values_of("segment")
        .filter("segment", Operator::Contains, "É")
        .or("segment", Operator::Equal, "home");
    assert_eq!(
        json!(metrics.query(&some).await.unwrap().rows()),
        json!([["café"], ["home"]])
    );
}

#[tokio::test]
async fn a_value_that_does_not_occur_is_named_with_the_nearest() {
    let metrics = metrics().await;
    for (op, value) in [
        ("=", json!("Webb")),
        ("!=", json!("Webb")),
        ("in", json!(["shop", "Webb"])),
    ] {
        let answer = ask(&metrics, revenue_where("channel", op, value))
            .await
            .to_value();
        assert_eq!(
            answer["notes"],
            json!(["`sale__channel` is never `Webb` in these rows; the nearest values are `web`."]),
            "{op}"
        );
    }
    for (field, value) in [("channel", json!(["shop", "web"])), ("tins", json!(["3"]))] {
        assert_eq!(
            ask(&metrics, revenue_where(field, "in", value))
                .await
                .to_value()
                .get("notes"),
            None
        );
    }
}

#[tokio::test]
async fn a_pinned_filter_shows_nothing_of_the_rows_that_it_keeps_out() {
    let own = json!([{"field": "channel", "op": "=", "value": "webs"}]);
    let pinned = Policy::new().pin("filters", toolwright::Pinned::literal(own));
    let tools = metrics()
        .await
        .attach(Registry::builder())
        .configure("query_metrics", |tool| tool.with_policy(pinned))
        .build()
        .unwrap();
    for query in [
        json!({"metrics": ["revenue"]}),
        json!({"dimensions": ["channel"]}),
        json!({"saved_query": "web_by_week"}),
    ] {
        let answer = tools
            .call("query_metrics", &query.to_string())
            .await
            .to_value();
        assert!(
            answer["rows"] == json!([]) || answer["rows"] == json!([[null]]),
            "{answer}"
        );
        assert_eq!(answer.get("notes"), None);
    }
}

#[tokio::test]
async fn a_fault_names_its_field() {
    let metrics = metrics().await;
    let cases = [
        (
            json!({"metrics": ["revenue", "ordrs"]}),
            "metrics[1]",
            "`orders`",
        ),
        (
            json!({"metrics": ["web_by_week"]}),
            "metrics[0]",
            "`saved_query`",
        ),
        (
            json!({"metrics": ["revenue"], "dimensions": ["chanel"]}),
            "dimensions[0]",
            "`sale__channel`",
        ),
        (
            json!({"metrics": ["revenue"], "dimensions": ["metric_time__fiscal_year"]}),
            "dimensions[0]",
            "`fiscal_quarter`",
        ),
        (
            json!({"metrics": ["rolling_revenue"], "dimensions": ["metric_time__extract_dow"]}),
            "dimensions",
            "cumulative",
        ),
        (
            json!({"dimensions": ["metric_time"]}),
            "dimensions[0]",
            "add one to `metrics`",
        ),
        (
            json!({"dimensions": ["channel", "device"]}),
            "dimensions",
            "apart",
        ),
        (
            json!({"metrics": ["revenue"], "order_by": "orders"}),
            "order_by",
            "`revenue`",
        ),
        (
            json!({"saved_query": "web_by_weak"}),
            "saved_query",
            "`web_by_week`",
        ),
        (
            json!({"saved_query": "web_by_week", "metrics": ["cost"]}),
            "saved_query",
            "leave them out",
        ),
        (
            revenue_where("chanel", "=", json!("web")),
            "filters[0].field",
            "`sale__channel`",
        ),
        (
            revenue_where("orders", ">", json!(3)),
            "filters[0].field",
            "`customer__orders`",
        ),
        (
            revenue_where("tins", "=", json!("many")),
            "filters[0].value",
            "a number",
        ),
        (
            revenue_where("metric_time", "contains", json!("2024")),
            "filters[0].value",
            "is for text",
        ),
        (
            revenue_where("metric_time__year", "=", json!("2024-03")),
            "filters[0].value",
            "write `2024-01-01`",
        ),
        (
            revenue_where("metric_time__year", "=", json!("2024-01")),
            "filters[0].value",
            "only part of one",
        ),
        (
            revenue_where("metric_time__week", "!=", json!("2024-03-05")),
            "filters[0].value",
            "write `2024-03-04`",
        ),
    ];
    for (query, path, words) in cases {
        let outcome = ask(&metrics, query.clone()).await;
        let faults = outcome
            .error()
            .map(|error| error.faults())
            .unwrap_or_default();
        assert!(
            matches!(faults, [fault] if fault.path() == path && fault.message().contains(words)),
            "{query}: {}",
            outcome.text()
        );
    }
}

#[tokio::test]
async fn a_saved_query_is_listed_and_takes_more_filters() {
    let metrics = metrics().await;
    assert!(metrics.check().await.is_empty());
    let tools = metrics.attach(Registry::builder()).build().unwrap();
    let list = tools.call("list_metrics", "{}").await.to_value();
    assert_eq!(
        list["saved_queries"]["web_by_week"]["dimensions"],
        json!(["metric_time__week"])
    );
    assert_eq!(
        list["custom_grains"],
        json!(["metric_time__fiscal_quarter"])
    );

    let saved = Query::saved("web_by_week").filter("metric_time", Operator::Equal, "2024-01");
    let spelt = Query::new(["revenue", "orders"])
        .by("metric_time__week")
        .filter("channel", Operator::Equal, "web")
        .filter("metric_time", Operator::Equal, "2024-01");
    assert_eq!(
        metrics.query(&saved).await.unwrap(),
        metrics.query(&spelt).await.unwrap()
    );
}
