//! YAML as people write it, and what is wrong with it.

use proptest::prelude::*;
use serde_json::json;
use test_support::runner;
use toolwright_semantic::{
    Aggregation, Dimension, Entity, Grain, Input, Layer, Measure, Metric, Metrics, Model,
    PeriodValue, Query, Window,
};
use toolwright_sql::Database;

use crate::{rows, shop};

const MODEL: &str = "\
semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: ordered_on}
    entities: [{name: sale, type: primary, expr: id}]
    dimensions:
      - {name: ordered_on, type: time, type_params: {time_granularity: day}}
      - {name: channel, type: categorical}
    measures:
      - {name: revenue, agg: sum, expr: amount, create_metric: true}
      - {name: tins, agg: sum}
";

/// It fails if any definition does.
fn built(model: &str, metrics: &str) -> Result<Layer, toolwright_semantic::Error> {
    let layer = Layer::builder()
        .yaml("model.yml", model)
        .yaml("metrics.yml", format!("metrics:\n{metrics}"))
        .build()?;
    layer.errors().first().cloned().map_or(Ok(layer), Err)
}

#[track_caller]
fn assert_refused(built: Result<Layer, toolwright_semantic::Error>, start: &str) {
    let error = built
        .err()
        .unwrap_or_else(|| panic!("no error {start}"))
        .to_string();
    assert!(error.starts_with(start), "{error}");
}

#[test]
fn a_faulty_metric_is_named_with_its_file_and_line() {
    let simple = "type: simple, type_params: {measure: revenue}";
    let derived = |inputs: &str| {
        format!("type: derived, type_params: {{expr: revenue, metrics: [{inputs}]}}")
    };
    let filtered = |filter: &str| format!("{simple}, filter: \"{filter}\"");
    let cases = [
        (
            "type: simple, type_params: {measure: revenu}".to_owned(),
            "there is no measure `revenu`; use one of `revenue`",
        ),
        (
            "type: ratio, type_params: {numerator: revenue, denominator: tins}".to_owned(),
            "`tins` is a measure and no metric",
        ),
        (
            "type: ratio, type_params: {numerator: revenue}".to_owned(),
            "`denominator` is missing",
        ),
        (
            "type: simpel".to_owned(),
            "there is no `type` `simpel`; use one of `simple`",
        ),
        (
            "calculation_method: sum, expression: amount".to_owned(),
            "metrics from before dbt 1.6",
        ),
        (derived("m"), "metrics cannot form a cycle: `m` -> `m`"),
        (
            derived("revenue, revenue"),
            "two inputs are called `revenue`",
        ),
        (
            derived("{name: revenue, alias: r}"),
            "there is no input `revenue`; use `r`",
        ),
        (
            derived("{name: revenue, offset_window: 1 fortnight}"),
            "there is no grain `fortnight`",
        ),
        (
            derived("{name: revenue, offset_window: 2 hours}"),
            "its time is known only by the day",
        ),
        (
            derived("{name: revenue, offset_window: 99999999 years}"),
            "a length of time is 1 to 10000",
        ),
        (
            derived("{name: revenue, offset_windw: 1 day}"),
            "there is no key `offset_windw`; did you mean `offset_window`?",
        ),
        (format!("{simple}, filters: x"), "there is no key `filters`"),
        (
            format!("{simple}, fill_nulls_with: 0"),
            "`fill_nulls_with` has no meaning here",
        ),
        (
            "type: simple, type_params: {measure: revenue, window: 7 days}".to_owned(),
            "`window` has no meaning here",
        ),
        (
            "type: cumulative, type_params: {measure: tins, window: 1 day, grain_to_date: week}"
                .to_owned(),
            "it has both",
        ),
        (
            filtered("{{ Dimension('sale__chanel') }} = 'a'"),
            "for `orders`, there is no dimension `sale__chanel`; use one of `sale__channel`",
        ),
        (
            filtered("{{ TimeDimension('metric_time', 'hour') }} > 'a'"),
            "`metric_time` is not known by the hour",
        ),
        (
            filtered("{{ TimeDimension('metric_time', 'day', date_part_name='week') }} = 1"),
            "there is no date part `week`",
        ),
        (
            filtered("{{ Metric('m', group_by=['sale']) }} > 1"),
            "metrics cannot form a cycle",
        ),
        (
            filtered("{{ var('x') }} = 1"),
            "`{{ var('x') }}` has no value",
        ),
        (
            filtered("sale__channel = 'web'"),
            "a filter names a dimension as",
        ),
        (filtered("(1 = 1"), "its SQL lacks a closing `)`"),
        (
            filtered("1 = 1); DROP TABLE orders"),
            "its SQL has a `)` too many",
        ),
        (filtered("$1 = 1"), "`$` cannot stand"),
    ];
    for (body, message) in cases {
        assert_refused(
            built(MODEL, &format!("\n  - {{name: m, {body}}}")),
            &format!("metrics.yml:3: `m`: {message}"),
        );
    }
    let twice = format!("  - {{name: m, {simple}}}\n").repeat(2);
    assert_refused(
        built(MODEL, &twice),
        "metrics.yml:3: `m`: the metric at metrics.yml:2 has this name too",
    );
    assert_refused(
        built(MODEL, "  - name: m\n\t- x"),
        "metrics.yml:2: it cannot be read as YAML",
    );
}

#[test]
fn a_faulty_model_is_named_with_its_file_and_line() {
    let cases = [
        (
            "agg: sum}",
            "agg: mode}",
            "11: `tins`: there is no `agg` `mode`",
        ),
        (
            "agg: sum}",
            "agg: sum, filter: a}",
            "11: `tins`: a measure has no filter",
        ),
        (
            "agg: sum}",
            "agg: percentile}",
            "11: `tins`: `percentile` is missing",
        ),
        (
            "agg: sum, e",
            "agg: percentile, agg_params: {percentile: 95}, e",
            "10: `revenue`: a percentile is from 0 to 1",
        ),
        (
            "expr: amount",
            "expr: sum(amount)",
            "10: `revenue`: its `expr` cannot aggregate",
        ),
        (
            "dimension: ordered_on",
            "dimension: channel",
            "10: `revenue`: in `orders`, there is no time dimension `channel`",
        ),
        (
            ", type_params: {time_granularity: day}",
            "",
            "7: `ordered_on`: a time dimension needs `time_granularity`",
        ),
        (
            "type: primary",
            "type: foreign",
            "2: `orders`: its dimensions are named after its primary entity",
        ),
        (
            "type: primary",
            "type: natural",
            "2: `orders`: it keeps history",
        ),
        (
            "name: channel",
            "name: ordered_on",
            "8: `ordered_on`: `orders` has this name at model.yml:7 too",
        ),
        (
            "ref('orders')",
            "var('orders')",
            "3: `orders`: `model` must be such as",
        ),
    ];
    for (old, new, message) in cases {
        assert_refused(
            built(&MODEL.replacen(old, new, 1), ""),
            &format!("model.yml:{message}"),
        );
    }
}

#[tokio::test]
async fn other_spellings_give_the_same_rows() {
    let database = shop::filled(Database::temporary().unwrap()).await;
    let query = json!({"metrics": ["web"], "dimensions": ["metric_time"], "time_grain": "month"});
    let plain = "  - {name: web, type: simple, type_params: {measure: revenue}, filter: \"{{ Dimension('sale__channel') }} = 'web'\"}";
    let expected = rows(
        &Metrics::new(built(MODEL, plain).unwrap(), database.clone()),
        query.clone(),
    )
    .await;
    assert_eq!(expected.as_array().unwrap().len(), 6);
    let wordy = r#"
  - name: Web
    label: Web revenue
    description: "{{ doc('web') }}"
    type: SIMPLE
    config: {meta: {owner: sales, 1: [a, {b: c}]}, group: sales}
    tags: [daily]
    filter:
      - |
        -- It's the shop's own site.
        {{- Dimension( name="sale__channel", entity_path=[] ) -}} ILIKE 'web' {# not 'phone' #}
      - "{{ Dimension('metric_time').grain('day') }} > DATE '2020-01-01'"
    type_params:
      measure: {name: REVENUE, filter: null, alias: r, join_to_timespine: false}
      window: null
      metrics: []
  - {name: web, type: ratio, config: {enabled: false}}
saved_queries: [{name: q, query_params: {metrics: [web]}}]
---
version: 2
models: {shop: {+materialized: table}}
sources: [{name: raw, tables: [{name: orders}]}]
"#;
    let models = [
        MODEL.replace('\n', "\r\n"),
        format!("\u{feff}---\n{MODEL}"),
        MODEL
            .replace("agg: sum", "agg: SUM")
            .replace("day", "DAY")
            .replace("type: time", "type: Time")
            .replace("true", "True"),
        MODEL.replace("ref('orders')", "\"{{ ref('shop', 'ORDERS') }}\""),
        MODEL.replace("ref('orders')", "source(\"raw\", \"orders\")"),
        MODEL.replace(
            "model: ref('orders')",
            "node_relation: {alias: orders, schema_name: marts}",
        ),
        MODEL.replace("ref('orders')", "ref('fct')")
            + "models: [{name: fct, config: {alias: orders}, columns: [{name: id, tests: [unique]}]}]",
        MODEL.replace(
            "expr: amount",
            "expr: 'cast(Amount AS decimal(10, 2)) * 100 / 100 /* euros */'",
        ),
        MODEL.replace("type: time,", "type: time, expr: cast(ordered_on as DATE),"),
        MODEL.replace(
            "type: time,",
            "type: time, expr: \"date_trunc('DAY', orders.ordered_on::timestamp)\",",
        ),
        MODEL.replace("    defaults: {agg_time_dimension: ordered_on}\n", ""),
        format!(
            "common: &sum {{agg: sum}}\n{}",
            MODEL.replace("agg: sum", "<<: *sum")
        ),
    ];
    for model in models {
        let metrics = Metrics::new(
            built(&model, wordy).unwrap_or_else(|error| panic!("{error}\n{model}")),
            database.clone(),
        );
        let found = rows(&metrics, query.clone()).await;
        assert_eq!(crate::difference(1, &found, &expected), None, "{model}");
    }
}

#[tokio::test]
async fn a_layer_in_rust_gives_the_rows_of_its_yaml() {
    let time = |name| Dimension::time(name, Grain::Day);
    let orders = Model::new("orders")
        .with_entity(Entity::primary("sale").with_expr("id"))
        .with_entity(Entity::foreign("customer").with_expr("customer_id"))
        .with_dimension(time("ordered_on"))
        .with_dimension(Dimension::categorical("channel"));
    let tiers = Model::new("history")
        .with_table("tiers")
        .with_entity(Entity::natural("customer").with_expr("customer_id"));
    let tiers = [
        Dimension::categorical("tier"),
        time("valid_from").valid_from(),
        time("valid_to").valid_to(),
    ]
    .into_iter()
    .fold(tiers, Model::with_dimension);
    let stock = Model::new("stock")
        .with_entity(Entity::unique("row").with_expr("rowid"))
        .with_entity(Entity::foreign("shelf"))
        .with_dimension(time("counted_on"));
    let revenue = || Measure::new("orders", Aggregation::Sum, "amount");
    let all = [
        Metric::simple("revenue", revenue()),
        Metric::simple(
            "gapless_filled_revenue",
            revenue().with_every_period().with_nulls_as(0.0),
        ),
        Metric::simple("gold_revenue", revenue())
            .with_filter("{{ Dimension('customer__tier') }} = 'gold'"),
        Metric::simple(
            "opening_stock",
            Measure::new("stock", Aggregation::Sum, "tins").at_first("counted_on", &["shelf"]),
        ),
        Metric::ratio("aov", "revenue", "count"),
        Metric::derived(
            "growth",
            "revenue - earlier",
            [
                Input::new("revenue"),
                Input::new("revenue")
                    .with_alias("earlier")
                    .with_offset(1, Grain::Month),
            ],
        ),
        Metric::cumulative(
            "to_date_revenue",
            "revenue",
            Window::ToDate(Grain::Month),
            PeriodValue::Last,
        ),
    ];
    let count = Metric::simple("count", Measure::new("orders", Aggregation::Count, "*")).hidden();
    let layer = all.into_iter().fold(
        Layer::builder()
            .model(orders)
            .model(tiers)
            .model(stock)
            .metric(count),
        |layer, metric| layer.metric(metric),
    );
    let metrics = Metrics::new(
        layer.build().unwrap(),
        shop::filled(Database::temporary().unwrap()).await,
    );
    let names = [
        "revenue",
        "gapless_filled_revenue",
        "gold_revenue",
        "opening_stock",
        "aov",
        "growth",
        "to_date_revenue",
    ];
    let query = json!({"metrics": names, "dimensions": ["metric_time__month"]});
    assert_eq!(
        rows(&metrics, query.clone()).await,
        rows(&shop::metrics("legacy").await, query).await
    );
    assert!(metrics.query(&Query::new(["count"])).await.is_err());

    let line = line!() + 1;
    let aov = Metric::ratio("aov", "revenue", "orders");
    let faulty = Layer::builder().metric(aov).build();
    assert_refused(
        faulty,
        &format!("{}:{line}: `aov`: there is no metric `revenue`", file!()),
    );
}

#[test]
fn a_file_that_would_exhaust_memory_or_the_stack_is_refused() {
    let chain = |inputs: &str, count| {
        let link = |n| {
            format!(
                "  - {{name: m{n}, type: derived, type_params: {{expr: a, metrics: [{inputs}]}}}}\n"
            )
            .replace('#', &format!("m{}", n + 1))
        };
        (0..count).map(link).collect::<String>()
            + &format!("  - {{name: m{count}, type: simple, type_params: {{measure: tins}}}}")
    };
    let laughs = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |all, n| {
        all + &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
    });
    let with_expr = |sql: String| MODEL.replace("expr: amount", &format!("expr: '{sql}'"));
    let cases = [
        (
            MODEL.to_owned(),
            chain("{name: '#', alias: a}", 2_000),
            "simplify it",
        ),
        (
            MODEL.to_owned(),
            chain("{name: '#', alias: a}, {name: '#', alias: b}", 10),
            "simplify it",
        ),
        (laughs, String::new(), "cannot be read as YAML"),
        ("[".repeat(100_000), String::new(), "cannot be read as YAML"),
        (
            with_expr("(".repeat(10_000)),
            String::new(),
            "nested more than 40 deep",
        ),
        (
            with_expr(format!("a{}", "::int".repeat(10_000))),
            String::new(),
            "nested more than 40 deep",
        ),
    ];
    for (model, metrics, message) in cases {
        let error = built(&model, &metrics).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn any_sql_gives_rows_or_an_error_that_says_where() {
    let pieces = [
        "amount",
        "tins",
        " ",
        "/",
        "-",
        "--",
        "/*",
        "*/",
        "(",
        ")",
        "'",
        "\"",
        "::",
        "date",
        "cast(",
        " as ",
        "case ",
        " end",
        "when ",
        ".",
        "1e",
        "é",
        "{{",
        "}}",
        "Dimension(",
        "'sale__channel'",
        "[",
        ",",
        "over",
        "^",
        "\n",
    ];
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let database = runtime.block_on(shop::filled(Database::temporary().unwrap()));
    let sql = prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..9)
        .prop_map(|pieces| pieces.concat());
    let property = |(sql, is_filter): (String, bool)| {
        let metric = Metric::simple(
            "m",
            Measure::new(
                "orders",
                Aggregation::Sum,
                if is_filter { "tins" } else { &sql },
            ),
        );
        let metric = if is_filter {
            metric.with_filter(&sql)
        } else {
            metric
        };
        let errors = match Layer::builder()
            .yaml("model.yml", MODEL)
            .metric(metric)
            .build()
        {
            Ok(layer) => runtime.block_on(Metrics::new(layer, database.clone()).check()),
            Err(error) => vec![error],
        };
        prop_assert!(
            errors
                .iter()
                .all(|error| error.to_string().starts_with(file!())),
            "{errors:?}"
        );
        Ok(())
    };
    runner(1_500).run(&(sql, any::<bool>()), property).unwrap();
}

#[test]
fn a_damaged_file_gives_a_layer_or_an_error_that_says_where() {
    let text = ["models.yml", "metrics.yml"]
        .map(|file| std::fs::read_to_string(shop::folder("latest").join(file)).unwrap())
        .concat();
    let property = |(start, length, patch): (usize, usize, String)| {
        let damaged = [
            &text[..start],
            &patch,
            &text[(start + length).min(text.len())..],
        ]
        .concat();
        let error = Layer::builder().yaml("all.yml", damaged).build().err();
        prop_assert!(error.is_none_or(|error| error.to_string().starts_with("all.yml:")));
        Ok(())
    };
    runner(120)
        .run(
            &(0..text.len(), 0..40usize, "[-:{}\\[\\],&*a0 \n]{0,3}"),
            property,
        )
        .unwrap();
}
