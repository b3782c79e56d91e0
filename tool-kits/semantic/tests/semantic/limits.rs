//! The semantic layer's definitions and queries.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use toolwright::Registry;
use toolwright_semantic::{DbtService, Error, Layer, Metrics, Query};
use toolwright_sql::Database;

use test_support::http::{serve, serve_text};
use test_support::limits::select_rows;
use test_support::limits::{MIB, assert_limit, ends_at, joined, require, succeeded};

const MODEL: &str = "
semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: day}
    entities: [{name: sale, type: primary, expr: id}]
    dimensions: [{name: day, type: time, type_params: {time_granularity: day}}]
    measures: [{name: m0, agg: sum, expr: amount, create_metric: true}]
";

/// Fails if any definition is left out.
fn layer(yaml: String) -> Result<Layer, Error> {
    let other = "semantic_models: [{name: other, model: ref('other'), entities: [{name: other, type: primary}]}]";
    let layer = Layer::builder()
        .yaml("a.yml", yaml)
        .yaml("b.yml", other)
        .build()?;
    match layer.errors().first() {
        Some(error) => Err(error.clone()),
        None => Ok(layer),
    }
}

fn with_metrics(metrics: &str) -> Result<Layer, Error> {
    layer(format!("{MODEL}metrics: [{metrics}]"))
}

fn derived(name: &str, inputs: &str) -> String {
    format!("{{name: {name}, type: derived, type_params: {{expr: a0, metrics: [{inputs}]}}}}")
}

/// A metric of this many parts, itself included.
fn wide(name: &str, parts: usize) -> String {
    derived(
        name,
        &joined(parts - 1, ",", |n| format!("{{name: m0, alias: a{n}}}")),
    )
}

async fn over_orders(layer: Layer, orders: usize) -> Metrics {
    let database = Database::temporary().unwrap();
    let rows = select_rows(orders, "i AS id, 1 AS amount, '2024-05-17' AS day");
    database
        .execute(format!("CREATE TABLE orders AS {rows}"))
        .await
        .unwrap();
    Metrics::new(layer, database)
}

#[tokio::test]
async fn the_size_of_a_yaml_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    // To be refused for its first byte shows that it was read, and spares parsing it.
    for (bytes, cause) in [
        (16 * MIB, "cannot be read as YAML"),
        (16 * MIB + 1, "limit of 16 MiB"),
    ] {
        std::fs::write(&file, "]".repeat(bytes)).unwrap();
        let said = Layer::load([file.path()]).unwrap_err().to_string();
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn the_depth_of_yaml() {
    let cause = "more than 24 deep";
    for (open, close) in [("[", "]"), ("{a: ", "}")] {
        assert_limit(24, cause, async |depth| {
            layer(format!(
                "a: {}x{}",
                open.repeat(depth - 1),
                close.repeat(depth - 1)
            ))
        })
        .await;
    }
    assert_limit(24, cause, async |depth| {
        layer(joined(depth, "\n", |level| " ".repeat(level) + "a:"))
    })
    .await;
}

#[tokio::test]
async fn nodes_of_yaml() {
    // The map, its key and the list are nodes too.
    assert_limit(250_000, "250000 keys and values", async |nodes| {
        layer(format!("a:\n{}", "- x\n".repeat(nodes - 3)))
    })
    .await;
}

#[tokio::test]
async fn an_expression() {
    let with_expr = |sql: String| layer(MODEL.replace("amount", &format!("'{sql}'")));
    assert_limit(64 << 10, "over 64 KiB", async |bytes| {
        with_expr(format!("1 +{}1", " ".repeat(bytes - 4)))
    })
    .await;
    assert_limit(40, "more than 40 deep", async |depth| {
        with_expr(format!("{}1{}", "(".repeat(depth), ")".repeat(depth)))
    })
    .await;
}

#[tokio::test]
async fn metrics_inside_a_metric() {
    let link = |n: usize| {
        derived(
            &format!("m{}", n + 1),
            &format!("{{name: m{n}, alias: a0}}"),
        )
    };
    assert_limit(12, "over 12 deep", async |depth| {
        with_metrics(&joined(depth - 1, ",", link))
    })
    .await;
    assert_limit(400, "over 400 in all", async |parts| {
        with_metrics(&wide("wide", parts))
    })
    .await;
}

#[tokio::test]
async fn parts_of_a_query() {
    assert_limit(1_000, "over 1000 parts", async |parts| {
        let layer =
            with_metrics(&[wide("a", 400), wide("b", 400), wide("c", parts - 800)].join(","))
                .unwrap();
        over_orders(layer, 1)
            .await
            .sql(&Query::new(["a", "b", "c"]))
            .await
    })
    .await;
}

#[tokio::test]
async fn an_offset() {
    assert_limit(10_000, "1 to 10000", async |days| {
        with_metrics(&derived(
            "earlier",
            &format!("{{name: m0, alias: a0, offset_window: {days} days}}"),
        ))
    })
    .await;
}

#[tokio::test]
async fn joins_to_a_dimension() {
    let model = |n: usize| {
        let entities = format!(
            "[{{name: e{n}, type: primary}}, {{name: e{}, type: foreign}}]",
            n + 1
        );
        let dimensions = format!("[{{name: d{n}, type: categorical}}]");
        format!(
            "  - {{name: t{n}, model: ref('t{n}'), entities: {entities}, dimensions: {dimensions}}}\n"
        )
    };
    let models =
        MODEL.replace("expr: id}", "expr: id}, {name: e0, type: foreign}") + &joined(3, "", model);
    assert_limit(2, "there is no dimension", async |joins| {
        let path = joined(joins, "__", |n| format!("e{n}"));
        let filter = format!("\"{{{{ Dimension('{path}__d{}') }}}} = 1\"", joins - 1);
        layer(format!("{models}metrics: [{{name: far, type: simple, type_params: {{measure: m0}}, filter: {filter}}}]"))
    })
    .await;
}

#[tokio::test]
async fn the_size_of_a_query() {
    let tools = over_orders(with_metrics("").unwrap(), 1)
        .await
        .attach(Registry::builder())
        .build()
        .unwrap();
    let filter = |values| json!({"field": "sale", "op": "in", "value": Vec::from_iter(0..values)});
    let ask = async |member: &str, value: Value| {
        let mut query = json!({"metrics": ["m0"]});
        query[member] = value;
        succeeded(tools.call("query_metrics", query).await)
    };
    assert_limit(100, "100 metrics", async |count| {
        ask("metrics", json!(vec!["m0"; count])).await
    })
    .await;
    assert_limit(20, "20 dimensions", async |count| {
        ask("dimensions", json!(vec!["sale"; count])).await
    })
    .await;
    assert_limit(50, "50 filters", async |count| {
        ask("filters", json!(vec![filter(500); count])).await
    })
    .await;
    assert_limit(500, "1 to 500", async |count| {
        ask("filters", json!([filter(count)])).await
    })
    .await;
    assert_limit(10_000, "limit", async |count| {
        ask("limit", json!(count)).await
    })
    .await;
    assert_limit(50, "limit", async |count| {
        succeeded(
            tools
                .call("metric_lookup", json!({"query": "m0", "limit": count}))
                .await,
        )
    })
    .await;
}

#[tokio::test]
async fn rows_of_an_answer() {
    let by_sale = || Query::new(["m0"]).by("sale");
    for (most, query) in [(1_000, by_sale()), (10_000, by_sale().limit(10_000))] {
        assert_limit(most, "cut", async |orders| {
            let answer = over_orders(with_metrics("").unwrap(), orders)
                .await
                .query(&query)
                .await
                .unwrap();
            assert_eq!(answer.rows().len(), most);
            require(!answer.is_cut(), "cut")
        })
        .await;
    }
}

#[tokio::test]
async fn a_reply_of_dbts_service() {
    // What is read is then refused for its first byte, which spares parsing it.
    assert_limit(64 * MIB, "over 64 MiB", async |bytes| {
        let service = DbtService::new(7, "token").with_host(&serve_text("]".repeat(bytes)).await);
        let said = Metrics::hosted(service)
            .query(&Query::new(["m0"]))
            .await
            .unwrap_err()
            .to_string();
        if said.contains("HTTP 200") {
            Ok(())
        } else {
            Err(said)
        }
    })
    .await;
}

#[tokio::test]
async fn the_time_for_a_query_from_rust() {
    let database = Database::temporary().unwrap();
    let rows = select_rows(usize::MAX >> 1, "i AS id, 1 AS amount, '2024-05-17' AS day");
    database
        .execute(format!("CREATE VIEW orders AS {rows}"))
        .await
        .unwrap();
    let metrics = Metrics::new(with_metrics("").unwrap(), database);
    let query = Query::new(["m0"]);
    metrics.sql(&query).await.unwrap();
    let said = ends_at(Duration::from_secs(60), metrics.query(&query))
        .await
        .unwrap_err()
        .to_string();
    assert!(said.contains("took too long"), "{said}");
}

#[tokio::test(start_paused = true)]
async fn the_time_for_a_reply_of_dbts_service() {
    let silent = serve(axum::Router::new().fallback(std::future::pending::<()>)).await;
    let metrics = Metrics::hosted(DbtService::new(7, "token").with_host(&silent));
    let start = Instant::now();
    let said = metrics
        .query(&Query::new(["m0"]))
        .await
        .unwrap_err()
        .to_string();
    // A request that timed out is not sent again.
    assert!(
        said.contains("timed out") && start.elapsed().as_secs() == 30,
        "{said} after {:?}",
        start.elapsed()
    );
}
