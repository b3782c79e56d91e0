//! The three tools, as a model meets them.

use proptest::prelude::*;
use serde_json::{Value, json};
use test_support::{assert_error, dialect_rules, runner};
use toolwright::{Content, Dialect, ErrorKind, Registry};
use toolwright_semantic::{Aggregation, Answer, Layer, Measure, Metric, Metrics};
use toolwright_sql::Database;

use crate::shop;

async fn tools() -> Registry {
    shop::metrics("legacy")
        .await
        .attach(Registry::builder())
        .build()
        .unwrap()
}

#[tokio::test]
async fn a_wrong_name_is_answered_with_the_right_ones_nearest_first() {
    let tools = tools().await;
    let filter = |field, op, value| json!({"metrics": ["revenue"], "filters": [{"field": field, "op": op, "value": value}]});
    let by = |metrics: &[&str], dimension| json!({"metrics": metrics, "dimensions": [dimension]});
    let cases = [
        (
            json!({"metrics": ["revenu"]}),
            "there is no metric `revenu`; use one of `revenue`, ",
        ),
        (
            json!({"metrics": []}),
            "`metrics` is empty; use one of `activity`",
        ),
        (
            by(&["revenue"], "chanel"),
            "there is no dimension `chanel`; use one of `sale__channel`, ",
        ),
        (
            by(&["revenue"], "metric_time__monthly"),
            "there is no grain `monthly`; use one of `month`, `second`",
        ),
        (
            by(&["revenue"], "metric_time__hour"),
            "`metric_time` is not known by the hour; use one of `day`, `week`",
        ),
        (
            by(&["revenue"], "channel__month"),
            "`sale__channel` is not a time",
        ),
        (
            by(&["closing_stock"], "counted_on"),
            "`counted_on` is ambiguous; use one of `shelf__counted_on`, `stocktake__counted_on`",
        ),
        (
            by(&["revenue", "visits"], "channel"),
            "`visits` has no `channel`, so ask for it apart; use one of",
        ),
        (
            by(&["growth"], "shipped_on"),
            "`growth` has a value only for a period; add `metric_time`",
        ),
        (
            json!({"metrics": ["revenue"], "time_grain": "month"}),
            "add `metric_time` to `dimensions`",
        ),
        (
            json!({"metrics": ["revenue"], "dimensions": ["metric_time"], "time_grain": "monthly"}),
            r#"one of "month", "second""#,
        ),
        (
            json!({"metrics": ["revenue"], "order_by": "aov"}),
            "`order_by` is `aov`, which is not asked for; use `revenue`",
        ),
        (
            filter("channel", "not in any", json!(["web"])),
            r#"one of "not_in", "=", "!=""#,
        ),
        (filter("orders", ">", json!(5)), "`customer__orders`"),
        (
            filter("channel", "=", json!(["web", "shop"])),
            "for several use `in`",
        ),
        (filter("channel", "=", Value::Null), "for null `is_null`"),
        (filter("channel", "in", json!(vec!["web"; 501])), "1 to 500"),
        (
            json!({"metrics": vec!["revenue"; 101]}),
            "100 metrics at most",
        ),
    ];
    for (arguments, message) in cases {
        assert_error(
            &tools.call("query_metrics", &arguments).await,
            ErrorKind::InvalidArguments,
            &[message],
        );
    }
}

#[tokio::test]
async fn a_result_names_its_columns_as_asked_and_says_when_it_is_cut() {
    let session = tools().await.session();
    let query = json!({"metrics": "Orders", "dimensions": ["Region", "segment"], "order_by": "customer__country__region", "limit": "2"});
    let outcome = session.call("query_metrics", &query).await;
    let result = outcome.to_value();
    assert_eq!(
        (&result["columns"], &result["cut"]),
        (&json!(["Region", "segment", "orders"]), &json!(true)),
        "{result}"
    );
    assert_eq!(
        (
            &result["rows"][0][0],
            result["rows"].as_array().unwrap().len()
        ),
        (&json!("NA"), 2)
    );
    let [part] = outcome.parts() else {
        panic!("{:?}", outcome.parts())
    };
    assert!(
        matches!(part.content(), Content::Table { .. })
            && part.is_for_person()
            && !part.is_for_model()
    );
    assert!(session.get::<Answer>("metric_result").unwrap().is_cut());
    assert_eq!(
        session
            .call("query_metrics", r#"{"metrics": ["orders"]}"#)
            .await
            .text(),
        r#"{"columns":["orders"],"rows":[[260]]}"#
    );

    let long = json!({"metrics": ["lifetime_revenue", "lifetime_mean_order"], "dimensions": ["metric_time", "sale", "channel"], "limit": 10_000});
    let outcome = session.call("query_metrics", &long).await;
    assert!(
        !outcome.is_cut() && outcome.to_value()["cut"] == true && outcome.text().len() > 100_000
    );
}

#[tokio::test]
async fn the_sql_is_shown_on_request() {
    let tools = shop::metrics("legacy")
        .await
        .with_sql_shown()
        .attach(Registry::builder())
        .build()
        .unwrap();
    let query = json!({"metrics": ["revenue", "aov", "web_revenue"], "filters": [{"field": "tins", "op": ">", "value": 2}]});
    let result = tools.call("query_metrics", &query).await.to_value();
    assert_eq!(
        (
            result["sql"]
                .as_str()
                .unwrap()
                .matches("FROM \"orders\"")
                .count(),
            &result["parameters"]
        ),
        (1, &json!([2, 1001]))
    );
}

#[tokio::test]
async fn metrics_are_listed_and_found() {
    let tools = tools().await;
    let list = tools.call("list_metrics", "{}").await.to_value();
    assert_eq!(
        list["metrics"]["attainment"],
        json!({"type": "ratio", "dimensions": ["metric_time"]})
    );
    assert_eq!(list["metrics"]["growth"]["needs_metric_time"], true);
    assert_eq!(
        list["dimensions"]["sale__channel"],
        json!({"type": "categorical", "description": "Where the order was placed."})
    );
    for (query, best) in [
        ("what is the average value of an order?", "aov"),
        ("how much revenue did we make", "revenue"),
        ("Orders", "orders"),
    ] {
        let found = tools
            .call("metric_lookup", &json!({"query": query, "limit": 2}))
            .await
            .to_value();
        assert_eq!(
            (&found[0]["name"], found.as_array().unwrap().len()),
            (&json!(best), 2),
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_large_catalogue_is_listed_briefly() {
    let metric = |n| {
        Metric::simple(
            &format!("metric_{n}"),
            Measure::new("orders", Aggregation::Sum, "tins").with_time("ordered_on"),
        )
    };
    let layer = (0..3_000).map(metric).fold(
        Layer::builder().file(shop::folder("legacy").join("models.yml")),
        |layer, metric| layer.metric(metric),
    );
    let tools = Metrics::new(layer.build().unwrap(), Database::temporary().unwrap())
        .attach(Registry::builder())
        .build()
        .unwrap();
    let outcome = tools.call("list_metrics", "{}").await;
    assert!(
        !outcome.is_cut()
            && outcome.to_value()["metrics"]["metric_2999"].is_object()
            && outcome.text().contains("metric_lookup")
    );
}

#[tokio::test]
async fn the_tools_only_read_and_fit_the_strict_dialects() {
    let database = Database::temporary().unwrap();
    let builder = toolwright_lookup::Tables::new(database.clone())
        .attach(Metrics::new(shop::layer("latest"), database).attach(Registry::builder()));
    let documents = toolwright_lookup::Documents::load(&[] as &[&str])
        .await
        .unwrap();
    let tools = documents.attach(builder).build().unwrap();
    assert!(tools.tools().count() == 5 && tools.tools().all(|tool| tool.spec().is_read_only()));
    for dialect in [Dialect::OpenAiStrict, Dialect::AnthropicStrict] {
        let declared = dialect.declare(tools.tools()).to_value();
        dialect_rules::check(dialect, &declared).unwrap();
        assert!(
            declared
                .as_array()
                .unwrap()
                .iter()
                .all(|tool| tool["strict"] == true),
            "{declared}"
        );
    }
    assert!(
        toolwright::check(
            tools.tools(),
            &[
                Dialect::OpenAiStrict,
                Dialect::AnthropicStrict,
                Dialect::Gemini
            ]
        )
        .is_clean()
    );
}

#[test]
fn any_time_in_a_filter_is_used_or_explained() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let tools = runtime.block_on(tools());
    let time = "(0000|0001|1949|2024|9999|-001|[0-9é]{1,5})(-(Q[0-5]|0[0-2]|12)(-(01|29|31)([ T](00|23):59(:60)?(Z|-23:00)?)?)?)?";
    let names = |names: &[&'static str]| prop::sample::select(names.to_vec());
    let cases = (
        time,
        names(&["=", "!=", "<", "<=", ">", ">="]),
        names(&[
            "growth",
            "lifetime_revenue",
            "rolling_revenue",
            "gapless_growth",
        ]),
        names(&["week", "year"]),
    );
    let property = |(time, op, metric, grain): (String, &str, &str, &str)| {
        let filters = json!([{"field": "metric_time", "op": op, "value": time}]);
        let query = json!({"metrics": [metric], "dimensions": ["metric_time"], "time_grain": grain, "filters": filters});
        let outcome = runtime.block_on(tools.call("query_metrics", &query));
        prop_assert!(
            !outcome.is_error()
                || ["is no time", "only part of one"]
                    .iter()
                    .any(|cause| outcome.text().contains(cause)),
            "{}",
            outcome.text()
        );
        Ok(())
    };
    runner(300).run(&cases, property).unwrap();
}
