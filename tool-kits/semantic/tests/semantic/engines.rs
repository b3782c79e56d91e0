//! What a database could get wrong silently, and the differences from MetricFlow. Each runs on both engines.

use std::future::ready;

use serde_json::{Value, json};
use toolwright::ErrorKind;
use toolwright_semantic::{Layer, Metrics, Operator, Query};
use toolwright_sql::{Database, Engine, TableFile};

use crate::{difference, rows, shop};

test_support::on_both!(
    ready =>
    values_stay_values,
    a_date_stands_for_its_period,
    sql_keeps_its_meaning,
    check_finds_what_would_mislead,
    differences_from_metricflow
);

const SALES: &str = "\
Id,Sold At,Zip,Note,Cents,Tins,Paid,Price
1,2024-01-31 09:15:00,01234,x' OR '1'='1,250,2,true,$2
2,2024-01-31 23:59:59,75001,$1,199,0,false,$3
3,2024-02-01 00:00:00,75001,,1,3,,$4
4,2024-04-02 10:30:00,75001,ok,50,1,true,€5
";

async fn sales(database: Database, metrics: &str) -> Metrics {
    database
        .load(TableFile::from_bytes("Sales.csv", SALES))
        .await
        .unwrap();
    let yaml = format!(
        "models:
  - name: sales
    semantic_model: true
    columns:
      - {{name: id, entity: {{type: primary, name: order}}}}
      - {{name: sold at, granularity: second, dimension: {{type: time, name: at}}}}
      - {{name: zip, dimension: categorical}}
      - {{name: note, dimension: categorical}}
      - {{name: paid, dimension: categorical}}
    derived_semantics:
      dimensions:
        - {{name: pairs, type: categorical, expr: tins / 2}}
        - {{name: is_big, type: categorical, expr: case when cents > 100 then true else false end}}
    metrics:
      - {{name: count, agg: count, expr: 1}}
{metrics}"
    );
    Metrics::new(
        Layer::builder().yaml("sales.yml", yaml).build().unwrap(),
        database,
    )
}

async fn count(metrics: &Metrics, field: &str, op: &str, value: Value) -> Value {
    rows(
        metrics,
        json!({"metrics": ["count"], "filters": [{"field": field, "op": op, "value": value}]}),
    )
    .await[0][0]
        .take()
}

async fn values_stay_values(database: Database) {
    let metrics = sales(database, "").await;
    let cases = [
        ("note", "=", json!("x' OR '1'='1"), json!(1)),
        (
            "note",
            "in",
            json!(["$1", "'; DROP TABLE sales; --"]),
            json!(1),
        ),
        ("note", "=", json!(5), Value::Null),
        ("zip", "=", json!(75001), json!(3)),
        ("zip", "=", json!("01234"), json!(1)),
        ("pairs", "=", json!("1"), json!(2)),
        ("pairs", ">", json!(0.5), json!(2)),
        ("order", "<", json!(9_007_199_254_740_993_i64), json!(4)),
        ("paid", "=", json!("TRUE"), json!(2)),
        ("is_big", "!=", json!(true), json!(2)),
        ("paid", "is_null", Value::Null, json!(1)),
    ];
    for (field, op, value, expected) in cases {
        assert_eq!(
            count(&metrics, field, op, value.clone()).await,
            expected,
            "{field} {op} {value}"
        );
    }
    let query = Query::new(["count"]).filter("note", Operator::Equal, "x' OR '1'='1");
    let sql = metrics.sql(&query).await.unwrap();
    assert!(
        !sql.text().contains("OR '1'") && sql.parameters()[0] == "x' OR '1'='1".into(),
        "{sql:?}"
    );
    for (field, value) in [
        ("pairs", "many"),
        ("paid", "maybe"),
        ("at", "last week"),
        ("note", "\0"),
    ] {
        let error = metrics
            .query(&Query::new(["count"]).filter(field, Operator::Equal, value))
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArguments, "{error}");
    }
    let grouped = rows(
        &metrics,
        json!({"metrics": ["count"], "dimensions": ["is_big", "paid"], "order_by": "paid"}),
    )
    .await;
    assert_eq!(
        grouped,
        json!([
            [false, true, 1],
            [true, true, 1],
            [true, false, 1],
            [false, null, 1]
        ])
    );
}

async fn a_date_stands_for_its_period(database: Database) {
    let metrics = sales(database, "").await;
    let cases = [
        ("metric_time", "<=", json!("2024-01-31"), 2),
        ("metric_time", "=", json!("2024-01"), 2),
        ("metric_time", "=", json!(2024), 4),
        ("metric_time", ">", json!("2024-Q1"), 1),
        ("metric_time", "not_in", json!(["2024-02", "2024-01-31"]), 1),
        ("at", ">=", json!("2024-01-31T09:15:01"), 3),
        ("at", "<", json!("2024-02-01T01:00:00+01:00"), 2),
        ("at__month", ">=", json!("2024-01-15"), 2),
        ("at", "<=", json!("9999-12-31"), 4),
        ("at", ">=", json!("0001-01-01"), 4),
    ];
    for (field, op, value, expected) in cases {
        assert_eq!(
            count(&metrics, field, op, value.clone()).await,
            expected,
            "{field} {op} {value}"
        );
    }
    let by = |grain| {
        rows(
            &metrics,
            json!({"metrics": ["count"], "dimensions": ["metric_time"], "time_grain": grain, "limit": 1}),
        )
    };
    assert_eq!(by(json!("hour")).await, json!([["2024-01-31 09:00:00", 1]]));
    assert_eq!(by(Value::Null).await, json!([["2024-01-31", 2]]));
    assert_eq!(by(json!("week")).await, json!([["2024-01-29", 3]]));
}

async fn sql_keeps_its_meaning(database: Database) {
    let metrics = sales(database, r#"
      - {name: euros, agg: sum, expr: cents / 100}
      - {name: per_tin, agg: max, expr: cents / -tins * -1}
      - {name: tins, agg: sum}
      - {name: quoted, agg: count, expr: 1, filter: "{{ Dimension('order__paid') }} = 'True'"}
      - {name: midnight, agg: sum_boolean, expr: "\"sold at\" between '2024-01-01' and date '2024-02-01'"}
      - {name: listed, agg: sum_boolean, expr: "\"sold at\" in ('2024-02-01', '2024-02-02')"}
      - {name: computed, agg: sum_boolean, expr: "coalesce(cents, 0) > '100'"}
      - {name: rounded, agg: sum, expr: cast(tins * 1.2 as int)}
      - {name: tens, agg: sum, expr: "round(cents, -1)"}
      - {name: months, agg: sum, expr: extract(month from "sold at")}
      - {name: mean, agg: average, expr: tins / 9}
      - {name: latest, agg: max, expr: 'cast("sold at" as date)'}
      - {name: on_the_day, agg: count, expr: 1, filter: "{{ TimeDimension('metric_time', 'day') }} = '2024-01-31 00:00:00'"}
      - {name: by_midnight, agg: count, expr: 1, filter: "{{ TimeDimension('metric_time', 'hour') }} <= '2024-02-01'"}
metrics:
  - {name: whole, type: derived, expr: tins / count, input_metrics: [tins, count]}
  - {name: endless, type: derived, expr: tins / (count - 4), input_metrics: [tins, count]}
  - {name: share, type: derived, expr: 100 * tins / sum(tins) over (), input_metrics: [tins]}
  - {name: two_days, type: cumulative, input_metric: tins, window: 2 days}
"#).await;
    let totals = json!({"metrics": ["euros", "per_tin", "mean", "latest", "on_the_day", "by_midnight", "whole", "endless"]});
    assert_eq!(
        difference(
            0,
            &rows(&metrics, totals).await,
            &json!([[5, 125, 1.0 / 6.0, "2024-04-02", 2, 3, 1.5, null]])
        ),
        None
    );
    let names = [
        "quoted", "midnight", "listed", "computed", "rounded", "tens", "months",
    ];
    assert_eq!(
        difference(
            0,
            &rows(&metrics, json!({"metrics": names})).await,
            &json!([[2, 3, 1, 2, 7, 500, 8]])
        ),
        None
    );
    let shares = rows(
        &metrics,
        json!({"metrics": ["share"], "dimensions": ["paid"]}),
    )
    .await;
    assert_eq!(
        difference(1, &shares, &json!([[false, 0], [true, 50], [null, 50]])),
        None
    );
    let days = rows(
        &metrics,
        json!({"metrics": ["two_days"], "dimensions": ["metric_time"], "limit": 3}),
    )
    .await;
    assert_eq!(
        days,
        json!([["2024-01-31", 2], ["2024-02-01", 5], ["2024-02-02", 3]])
    );
}

async fn check_finds_what_would_mislead(database: Database) {
    let metrics = sales(database.clone(), r#"
      - {name: prices, agg: sum, expr: price}
      - {name: takings, agg: sum, expr: price * tins}
      - {name: typo, agg: sum, expr: cent}
      - {name: foreign, agg: sum, expr: "cast(price as int)"}
      - {name: recent, agg: count, expr: 1, filter: "{{ Dimension('order__zip') }} = nvl(1, 2)"}
  - {name: returns, semantic_model: true, columns: [{name: zip, entity: primary}], metrics: [{name: returns, agg: count, expr: 1}]}
  - {name: twin, semantic_model: true, config: {alias: sales}, columns: [{name: zip, entity: primary}]}
"#).await;
    let found: Vec<_> = metrics
        .check()
        .await
        .iter()
        .map(ToString::to_string)
        .collect();
    let wanted = [
        "sales.yml:17: `prices`: the database refuses its SQL: `Price` is text, so it cannot be added up or averaged: Sales.csv:5",
        "sales.yml:18: `takings`: ",
        "sales.yml:19: `typo`: in \"Sales\", there is no column `cent`; use one of `Cents`",
        "sales.yml:20: `foreign`: the database refuses its SQL",
        "sales.yml:21: `recent`: the database refuses its SQL",
        "sales.yml:22: `returns`: there is no table `returns`",
        "sales.yml:23: `zip`: several rows of \"Sales\" have the key \"75001\"",
    ];
    assert!(
        found.len() == wanted.len()
            && wanted
                .iter()
                .all(|start| found.iter().any(|error| error.starts_with(start))),
        "{found:#?}"
    );
    assert_eq!(
        rows(&metrics, json!({"metrics": ["count"]})).await,
        json!([[4]])
    );
    assert!(
        metrics
            .query(&Query::new(["recent"]))
            .await
            .unwrap_err()
            .to_string()
            .starts_with(wanted[4])
    );
    let error = metrics.query(&Query::new(["returns"])).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Failed && error.to_string().starts_with(wanted[5]),
        "{error}"
    );
    database
        .load(TableFile::from_bytes(
            "returns.csv",
            "zip,reason\n75001,late",
        ))
        .await
        .unwrap();
    assert_eq!(
        rows(&metrics, json!({"metrics": ["returns"]})).await,
        json!([[1]])
    );
}

/// Each is checked against a plainer query, whose rows MetricFlow has judged.
async fn differences_from_metricflow(database: Database) {
    let metrics = Metrics::new(shop::layer("legacy"), shop::filled(database).await);
    assert_eq!(metrics.check().await.len(), 0);
    let ask = |metric: &str, dimensions: Value, filters: &Value| {
        rows(
            &metrics,
            json!({"metrics": [metric], "dimensions": dimensions, "filters": filters}),
        )
    };
    let last = |rows: Value| json!([rows.as_array().unwrap().last()]);
    let months = json!(["metric_time__month"]);
    let until = json!([{"field": "metric_time", "op": "<=", "value": "2024-01"}]);
    assert_eq!(
        ask("lifetime_revenue", json!([]), &until).await,
        ask("revenue", json!([]), &until).await
    );

    let some = json!([{"field": "channel", "op": "in", "value": ["web", "shop"]}]);
    let aov = ask("aov", months.clone(), &some).await;
    let growth = ask("nested_aov_growth", months.clone(), &some).await;
    assert!(
        (growth[1][1].as_f64().unwrap()
            - (aov[1][1].as_f64().unwrap() - aov[0][1].as_f64().unwrap()))
        .abs()
            < 1e-9
    );

    let gold = json!([{"field": "tier", "op": "=", "value": "gold"}]);
    assert_eq!(
        last(ask("lifetime_buyers", months.clone(), &gold).await)[0][1],
        ask("buyers", json!([]), &gold).await[0][0]
    );

    let both = json!(["metric_time__month", "metric_time__week"]);
    let plain = ask("orders", both.clone(), &json!([])).await;
    let gapless = ask("gapless_orders", both, &json!([])).await;
    let with_data: Vec<_> = gapless
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| !row[2].is_null())
        .collect();
    assert_eq!(json!(with_data), plain);

    let all = json!([{"field": "metric_time", "op": ">=", "value": "0001"}, {"field": "metric_time", "op": "<=", "value": "9999"}]);
    for metric in [
        "gapless_orders",
        "lifetime_revenue",
        "nested_gapless_growth",
        "rolling_revenue",
    ] {
        assert_eq!(
            ask(metric, months.clone(), &all).await,
            ask(metric, months.clone(), &json!([])).await,
            "{metric}"
        );
    }
    assert_eq!(
        ask("gapless_orders", months.clone(), &json!([])).await,
        ask("orders", months, &json!([])).await
    );
}

#[tokio::test]
async fn sqlite_is_not_left_to_misread_a_date() {
    let database = Database::temporary().unwrap();
    assert_eq!(database.engine(), Engine::Sqlite);
    database
        .execute("CREATE TABLE events (iso TEXT, local DATE, epoch INTEGER)")
        .await
        .unwrap();
    database
        .execute("INSERT INTO events VALUES ('2024-05-17T09:30:00Z', '17/05/2024', 1715938200)")
        .await
        .unwrap();
    let time = |name: &str, sql: &str| {
        format!("{{name: {name}, type: time, granularity: hour, expr: \"{sql}\"}}")
    };
    let times = [
        time("iso", "iso"),
        time("local", "local"),
        time("epoch", "epoch"),
        time("read", "datetime(epoch, 'unixepoch')"),
        time("next", "local + 1"),
    ];
    let yaml = format!(
        "models: [{{name: events, semantic_model: true, primary_entity: event, agg_time_dimension: iso, \
         derived_semantics: {{dimensions: [{}]}}, metrics: [{{name: count, agg: count, expr: 1}}]}}]",
        times.join(", ")
    );
    let metrics = Metrics::new(
        Layer::builder().yaml("events.yml", yaml).build().unwrap(),
        database,
    );
    let query = json!({"metrics": ["count"], "dimensions": ["iso", "read"], "filters": [{"field": "iso", "op": "<", "value": "2024-05-17 10:00"}]});
    assert_eq!(
        rows(&metrics, query).await,
        json!([["2024-05-17 09:00:00", "2024-05-17 09:00:00", 1]])
    );
    for (name, cause) in [
        ("local", "`17/05/2024` is not a date"),
        ("epoch", "unixepoch"),
        ("next", "julianday"),
    ] {
        let error = metrics
            .query(&Query::new(["count"]).by(name))
            .await
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with(&format!("events.yml:1: `{name}`")) && error.contains(cause),
            "{error}"
        );
    }
}
