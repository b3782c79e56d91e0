//! The semantic layer. The first line says what the rest is: a `filter`, an `expr`, a `query`'s arguments, or YAML.

#![no_main]

use std::sync::LazyLock;

use toolwright::Registry;
use toolwright_fuzz::{block_on, database, split};
use toolwright_semantic::{Aggregation, Layer, Measure, Metric, Metrics};
use toolwright_sql::Database;

const MODEL: &str = "
models:
  - name: orders
    semantic_model: true
    agg_time_dimension: ordered_on
    columns:
      - {name: id, entity: {type: primary, name: sale}}
      - {name: ordered_on, granularity: day, dimension: {type: time}}
      - {name: channel, dimension: {type: categorical}}
      - {name: paid, dimension: {type: categorical}}
    metrics:
      - {name: revenue, type: simple, agg: sum, expr: amount}
";

static DATABASE: LazyLock<Database> = LazyLock::new(database);
static LAYER: LazyLock<Layer> =
    LazyLock::new(|| Layer::builder().yaml("model.yml", MODEL).build().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let sum = |sql| Metric::simple("fuzzed", Measure::new("orders", Aggregation::Sum, sql));
    let builder = Layer::builder().yaml("model.yml", MODEL);
    let builder = match split(text) {
        ("query", arguments) => {
            let tools = Metrics::new(LAYER.clone(), DATABASE.clone())
                .attach(Registry::builder())
                .build()
                .unwrap();
            return drop(block_on(tools.call("query_metrics", arguments)));
        }
        ("filter", filter) => builder.metric(sum("amount").with_filter(filter)),
        ("expr", sql) => builder.metric(sum(sql)),
        _ => builder.yaml("more.yml", text),
    };
    if let Ok(layer) = builder.build() {
        let metrics = Metrics::new(layer, DATABASE.clone());
        block_on(metrics.check());
    }
});
