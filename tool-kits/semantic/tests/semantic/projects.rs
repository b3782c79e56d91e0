//! dbt projects as they are.

use serde_json::json;
use toolwright_semantic::{Layer, Metrics, Query};
use toolwright_sql::{Database, TableFile};

use crate::rows;

const MODELS: &str = "
semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: day}
    entities: [{name: sale, type: primary, expr: id}]
    dimensions:
      - {name: day, type: time, type_params: {time_granularity: day}}
      - {name: channel, type: categorical}
      - {name: band, type: categorical, expr: \"{{ bands('amount') }}\"}
    measures:
      - {name: revenue, agg: sum, expr: amount, create_metric: true}
      - {name: usual, agg: mode, expr: amount, create_metric: true}
  - name: visits
    model: ref('visits')
    dimensions: [{name: day, type: time}]
    measures: [{name: visits, agg: sum, expr: '1', create_metric: true}]
";

async fn over_orders(layer: Layer) -> Metrics {
    let database = Database::temporary().unwrap();
    let orders =
        "id,day,channel,amount\n1,2024-05-17,web,10\n2,2024-05-18,shop,20\n3,2024-05-19,phone,40";
    database
        .load(TableFile::from_bytes("orders.csv", orders))
        .await
        .unwrap();
    Metrics::new(layer, database)
}

#[tokio::test]
async fn one_definition_fails_alone() {
    let metrics = "
metrics:
  - {name: twice_usual, type: derived, type_params: {expr: usual * 2, metrics: [usual]}}
  - {name: earlier, type: derived, type_params: {expr: revenue, metrics: [{name: revenue, offset_window: 1 fiscal_year}]}}
  - {name: twice, type: derived, type_params: {expr: revenue * 2, metrics: [revenue]}}
saved_queries: [{name: lost, query_params: {metrics: [usual]}}]
";
    let layer = Layer::builder()
        .yaml("models.yml", MODELS)
        .yaml("metrics.yml", metrics)
        .yaml("other.yml", "a: [")
        .build()
        .unwrap();
    assert_eq!(layer.errors().len(), 6, "{:#?}", layer.errors());
    let metrics = over_orders(layer).await;
    assert_eq!(
        rows(&metrics, json!({"metrics": ["revenue", "twice"]})).await,
        json!([[70, 140]])
    );
    assert_eq!(metrics.check().await.len(), 6);
    let cases = [
        (Query::new(["usual"]), "there is no `agg` `mode`"),
        (Query::new(["twice_usual"]), "there is no `agg` `mode`"),
        (Query::new(["visits"]), "needs `time_granularity`"),
        (Query::new(["earlier"]), "there is no grain `fiscal_year`"),
        (Query::new(["revenue"]).by("band"), "is not supported"),
        (Query::saved("lost"), "there is no `agg` `mode`"),
    ];
    for (query, cause) in cases {
        let error = metrics.query(&query).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_broken_metric_is_not_replaced_by_its_measure() {
    let others = "metrics:\n  - {name: all, type: simple, type_params: {measure: revenue}}\n";
    for own in [
        "metrics:\n  - {name: revenue, type: simple, type_params: {measure: revenue}, filtr: x}",
        "metrics:\n  - {name: revenue, filter: [",
    ] {
        let layer = Layer::builder()
            .yaml("models.yml", MODELS)
            .yaml("others.yml", others)
            .yaml("own.yml", own)
            .build()
            .unwrap();
        let error = over_orders(layer)
            .await
            .query(&Query::new(["revenue"]))
            .await
            .unwrap_err();
        assert!(error.to_string().contains("own.yml:"), "{error}");
    }
}

#[test]
fn files_that_define_nothing_are_an_error() {
    for text in [
        "",
        "version: 2\nmodels: [{name: orders}]",
        "semantic_modles: [{name: orders}]",
    ] {
        let error = Layer::builder()
            .yaml("schema.yml", text)
            .build()
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("schema.yml: no semantic model or metric"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn variables_come_from_the_project_or_their_defaults() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("models/shop.yml");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    let filter = "{{ Dimension('sale__channel') }} IN ('{{ var('main', 'shop') }}', '{{ var('other', default='phone') }}')";
    std::fs::write(&file, format!("{MODELS}metrics: [{{name: some, type: simple, type_params: {{measure: revenue}}, filter: \"{filter}\"}}]")).unwrap();
    let total = async || {
        rows(
            &over_orders(Layer::load([&file]).unwrap()).await,
            json!({"metrics": ["some"]}),
        )
        .await
    };
    assert_eq!(total().await, json!([[60]]));
    let project =
        "name: tea\nvars:\n  main: phone\n  tea: {main: web}\n  another_package: {other: shop}";
    std::fs::write(folder.path().join("dbt_project.yml"), project).unwrap();
    assert_eq!(total().await, json!([[50]]));
}

#[tokio::test]
async fn a_manifest_is_read() {
    let filter = json!({"where_filters": [{"where_sql_template": "{{ Dimension('sale__channel') }} <> 'shop'"}]});
    let aggregation = json!({"semantic_model": "sales", "agg": "max", "agg_params": null, "agg_time_dimension": null});
    let manifest = json!({
        "semantic_models": [{
            "name": "sales",
            "description": "EMOJI",
            "node_relation": {"alias": "orders", "schema_name": "main", "database": "dev"},
            "defaults": {"agg_time_dimension": "day"},
            "entities": [{"name": "sale", "type": "primary", "expr": "id", "role": null}],
            "dimensions": [
                {"name": "day", "type": "time", "expr": null, "type_params": {"time_granularity": "day", "validity_params": null}},
                {"name": "channel", "type": "categorical", "type_params": null},
            ],
            "measures": [{"name": "amount", "agg": "sum", "expr": null, "create_metric": false}],
        }],
        "metrics": [
            {"name": "most", "type": "simple", "filter": null, "type_params": {"measure": null, "expr": "amount", "metric_aggregation_params": aggregation}},
            {"name": "lately", "type": "cumulative", "filter": filter, "type_params": {
                "measure": {"name": "amount", "filter": null, "join_to_timespine": false},
                "window": null, "metrics": [], "input_measures": [{"name": "amount"}],
                "cumulative_type_params": {"window": {"count": 3, "granularity": "day"}, "period_agg": "first"},
            }},
        ],
        "project_configuration": {"time_spines": []},
    });
    let text = manifest.to_string().replace("EMOJI", r"\ud83c\udf75");
    let layer = Layer::builder()
        .yaml("semantic_manifest.json", text)
        .build()
        .unwrap();
    assert!(layer.errors().is_empty(), "{:?}", layer.errors());
    let query = json!({"metrics": ["most", "lately"], "dimensions": ["metric_time"], "limit": 3});
    assert_eq!(
        rows(&over_orders(layer).await, query).await,
        json!([
            ["2024-05-17", 10, 10],
            ["2024-05-18", 20, 10],
            ["2024-05-19", 40, 50]
        ])
    );
}
