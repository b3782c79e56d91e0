//! Seeded queries over the whole shop. `SEMANTIC_QUERIES` and `SEMANTIC_SEED` try more, and others.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use jiff::ToSpan;
use serde_json::{Value, json};
use toolwright::Registry;
use toolwright_semantic::Metrics;
use toolwright_sql::Database;

use crate::shop::{self, Dice, FIRST_DAY};
use crate::{difference, rows};

const GRAINS: [&str; 6] = ["hour", "day", "week", "month", "quarter", "year"];

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn has_any(metrics: &[&str], marks: &[&str]) -> bool {
    metrics
        .iter()
        .any(|name| marks.iter().any(|mark| name.contains(mark)))
}

fn is_time(field: &str) -> bool {
    ["_time", "_on", "_at"]
        .iter()
        .any(|ending| field.ends_with(ending))
}

fn with_grain(dice: &mut Dice, field: &str, metrics: &[&str]) -> String {
    let is_own = field == "metric_time";
    let grains = match () {
        () if field.ends_with("starts_on")
            || is_own && has_any(metrics, &["target", "attainment"]) =>
        {
            &GRAINS[3..]
        }
        () if field.ends_with("_at")
            || is_own
                && metrics
                    .iter()
                    .all(|name| name.contains("visit") && !name.contains("orders")) =>
        {
            &GRAINS[..4]
        }
        () => &["day", "day", "week", "month", "month", "quarter", "year"],
    };
    if is_time(field) {
        format!("{field}__{}", dice.pick(grains))
    } else {
        field.to_owned()
    }
}

fn filter(dice: &mut Dice, field: &str) -> Value {
    let mut value = || match field.rsplit("__").next().unwrap() {
        "hour" => json!(format!(
            "2024-02-{} {:02}:00:00",
            20 + dice.below(10),
            dice.below(24)
        )),
        "day" | "week" => {
            json!((FIRST_DAY + (dice.below(24) as i32 * dice.pick(&[7, 7, 6])).days()).to_string())
        }
        "month" | "quarter" | "year" => {
            json!(dice.pick(&[
                "2023-10-01",
                "2023-12-01",
                "2024-01-01",
                "2024-02-15",
                "2024-04-01"
            ]))
        }
        "is_gift" | "is_large" => json!(dice.below(2) == 0),
        "tins" | "shelf" | "customer" | "sale" | "visit" => json!(1 + dice.below(5)),
        "channel" | "device" => json!(dice.pick(&["web", "shop", "phone", "desk"])),
        "segment" => json!(dice.pick(&["home", "café", "o'clock"])),
        "region" => json!(dice.pick(&["EU", "NA", "SA"])),
        _ => json!(dice.pick(&["gold", "green", "front"])),
    };
    let mut values = [value(), value()];
    let op = dice.pick(&[
        "=",
        "!=",
        "<",
        "<=",
        ">",
        ">=",
        ">=",
        "in",
        "not_in",
        "is_null",
        "is_not_null",
    ]);
    if ["=", "!=", "in", "not_in"].contains(&op) {
        values = values.map(|value| start_of_period(field, value));
    }
    match op {
        op if op.ends_with("null") => json!({"field": field, "op": op}),
        op if op.ends_with("in") => json!({"field": field, "op": op, "value": values}),
        op => json!({"field": field, "op": op, "value": values[0]}),
    }
}

/// A test for equality with a time that starts no period is refused.
fn start_of_period(field: &str, value: Value) -> Value {
    let Some(Ok(day)) = value.as_str().map(str::parse::<jiff::civil::Date>) else {
        return value;
    };
    json!(
        match field.rsplit("__").next().unwrap() {
            "week" => day - day.weekday().to_monday_zero_offset().days(),
            "month" => day.first_of_month(),
            "quarter" => day.first_of_month() - ((day.month() - 1) % 3).months(),
            "year" => day.first_of_year(),
            _ => return value,
        }
        .to_string()
    )
}

/// It has the metric, and none if it would meet one of the differences from MetricFlow that the manual lists.
fn query(dice: &mut Dice, catalogue: &Value, metric: &str) -> Option<Value> {
    let names: Vec<_> = catalogue
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    let metrics: BTreeSet<_> = (0..dice.pick(&[0, 0, 1, 1, 2, 3]))
        .map(|_| dice.pick(&names))
        .chain([metric])
        .collect();
    let metrics: Vec<_> = metrics.into_iter().collect();
    let has = |field: &&Value| {
        metrics.iter().all(|name| {
            catalogue[name]["dimensions"]
                .as_array()
                .unwrap()
                .contains(field)
        })
    };
    let fields = catalogue[metric]["dimensions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(has)
        .map(|field| field.as_str().unwrap());
    let fields: Vec<_> = fields
        .filter(|field| {
            !field.contains("valid_")
                && !field.ends_with("__country")
                && !field.starts_with("shelf__counted")
        })
        .collect();
    let needs_time = metrics
        .iter()
        .any(|name| catalogue[name]["needs_metric_time"] == true);
    let mut grouped: BTreeSet<_> = (0..dice.below(3)).map(|_| dice.pick(&fields)).collect();
    grouped.extend((needs_time || dice.below(2) == 0).then_some("metric_time"));
    let dimensions: Vec<_> = grouped
        .iter()
        .map(|field| with_grain(dice, field, &metrics))
        .collect();
    let mut filters = Vec::new();
    for _ in 0..dice.pick(&[0, 0, 1, 1, 2]) {
        let field = if dice.below(3) == 0 {
            "metric_time"
        } else {
            dice.pick(&fields)
        };
        let field = with_grain(dice, field, &metrics);
        filters.push(filter(dice, &field));
    }
    if has_any(&metrics, &["gapless", "lifetime"])
        && grouped.contains("metric_time")
        && !has_any(&metrics, &["target", "attainment"])
        && dice.below(2) == 0
    {
        filters.extend(
            [(">=", "2023-10-11"), ("<", "2024-05-09")]
                .map(|(op, value)| json!({"field": "metric_time__day", "op": op, "value": value})),
        );
    }
    let filtered: Vec<_> = filters
        .iter()
        .map(|filter| filter["field"].as_str().unwrap())
        .collect();
    let named = || {
        dimensions
            .iter()
            .map(String::as_str)
            .chain(filtered.iter().copied())
    };
    let times = |fields: &mut dyn Iterator<Item = &str>| {
        fields
            .filter(|field| is_time(field.rsplit_once("__").unwrap_or_default().0))
            .count()
    };
    let is_cumulative = has_any(&metrics, &["lifetime", "rolling", "to_date"]);
    let is_offset = has_any(&metrics, &["growth", "ago", "nested"]);
    let differences = [
        (is_cumulative || is_offset) && named().any(|field| field.ends_with("tier")),
        is_cumulative && times(&mut named()) > 0 && !grouped.contains("metric_time"),
        has_any(&metrics, &["nested"])
            && filtered
                .iter()
                .any(|field| !dimensions.iter().any(|own| own == field)),
        (is_offset || has_any(&metrics, &["gapless", "stock"]))
            && times(&mut dimensions.iter().map(String::as_str)) > 1,
    ];
    let is_too_long = is_cumulative
        && (grouped.contains("sale")
            || grouped.contains("visit")
            || grouped.contains("customer") && grouped.len() > 2);
    (!differences.contains(&true) && !is_too_long)
        .then(|| json!({"metrics": metrics, "dimensions": dimensions, "filters": filters, "limit": 10_000}))
}

/// Each metric leads a query in turn.
async fn queries(metrics: &Metrics) -> Vec<Value> {
    let tools = metrics.clone().attach(Registry::builder()).build().unwrap();
    let catalogue = tools.call("list_metrics", "{}").await.to_value()["metrics"].take();
    let mut dice = Dice::new(setting("SEMANTIC_SEED", 2) as u8);
    let names = catalogue
        .as_object()
        .unwrap()
        .keys()
        .cycle()
        .take(setting("SEMANTIC_QUERIES", 320));
    names
        .map(|name| {
            std::iter::repeat_with(|| query(&mut dice, &catalogue, name))
                .flatten()
                .next()
                .unwrap()
        })
        .collect()
}

fn judged(queries: &[Value]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in shop::tables() {
        std::fs::write(folder.path().join(format!("{name}.csv")), text).unwrap();
    }
    let start = |queries: &[Value]| {
        let mut judge =
            Command::new(std::env::var("METRICFLOW_PYTHON").expect("run `scripts/test semantic`"));
        judge
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../../scripts/semantic/judge.py"
            ))
            .arg("rows")
            .arg(shop::folder("legacy"))
            .arg(folder.path());
        let mut judge = judge
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        judge
            .stdin
            .take()
            .unwrap()
            .write_all(json!(queries).to_string().as_bytes())
            .unwrap();
        judge
    };
    let judges: Vec<_> = queries
        .chunks(queries.len().div_ceil(2))
        .map(start)
        .collect();
    judges
        .into_iter()
        .flat_map(|judge| {
            serde_json::from_slice::<Vec<Value>>(&judge.wait_with_output().unwrap().stdout).unwrap()
        })
        .collect()
}

/// MetricFlow's rows go on to the ends of its time spine, where ours end with the data or with the filters.
async fn within_our_extent(
    metrics: &Metrics,
    query: &Value,
    ours: &[Value],
    theirs: &mut Vec<Value>,
) {
    let names: Vec<_> = query["metrics"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|name| name.as_str().unwrap())
        .collect();
    let is_bounded = query["filters"].to_string().contains("2023-10-11");
    if !has_any(&names, &["gapless", "lifetime"]) || is_bounded {
        return;
    }
    let own_time = if has_any(&names, &["gapless_visits"]) {
        "visit__started_at__"
    } else {
        "sale__ordered_on__"
    };
    let dimensions = query["dimensions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|field| field.as_str().unwrap());
    let times = dimensions
        .enumerate()
        .filter(|(_, field)| field.starts_with("metric_time__") || field.starts_with(own_time));
    let Some((column, field)) =
        times.min_by_key(|(_, field)| GRAINS.iter().position(|grain| field.ends_with(grain)))
    else {
        return;
    };
    let plain = if own_time.starts_with("visit") {
        "visits"
    } else if has_any(&names, &["lifetime_shipments"]) {
        "shipments"
    } else {
        "orders"
    };
    let data = rows(metrics, json!({"metrics": [plain], "dimensions": [field]})).await;
    let periods = ours.iter().filter_map(|row| row[column].as_str());
    let periods: BTreeSet<_> = periods
        .chain(
            data.as_array()
                .unwrap()
                .iter()
                .filter_map(|row| row[0].as_str()),
        )
        .collect();
    theirs.retain(|row| {
        row[column].as_str().is_none_or(|time| {
            (*periods.first().unwrap()..=periods.last().unwrap()).contains(&time)
        })
    });
}

#[tokio::test]
#[ignore = "needs MetricFlow and PostgreSQL: scripts/test semantic"]
async fn rows_are_those_of_metricflow() {
    let sqlite = shop::metrics("legacy").await;
    let mut engines = vec![
        ("SQLite", Database::temporary().unwrap()),
        ("PostgreSQL", test_support::engines::postgres().await),
    ];
    if let Ok(file) = std::env::var("EMPTY_DUCKDB") {
        engines.push((
            "DuckDB",
            Database::open(&format!("duckdb:{file}")).await.unwrap(),
        ));
    }
    let mut all = Vec::new();
    for (engine, database) in engines {
        all.push((
            engine,
            Metrics::new(shop::whole_layer(), shop::filled(database).await),
        ));
    }
    let mut queries = queries(&sqlite).await;
    queries.extend(crate::kinds::queries(
        setting("SEMANTIC_SEED", 2) as u8,
        queries.len() * 3 / 8,
    ));
    let mut faults = Vec::new();
    let mut with_rows = 0;
    for (query, verdict) in queries.iter().zip(judged(&queries)) {
        let Some(theirs) = verdict["rows"].as_array() else {
            faults.push(format!(
                "{query}\n  MetricFlow: {:.600}",
                verdict["error"].to_string()
            ));
            continue;
        };
        with_rows += usize::from(!theirs.is_empty());
        for (engine, metrics) in &all {
            let fault = match metrics
                .query(&serde_json::from_value(query.clone()).unwrap())
                .await
            {
                Ok(answer) => {
                    let ours = json!(answer.rows()).as_array().unwrap().clone();
                    let mut theirs = theirs.clone();
                    within_our_extent(&sqlite, query, &ours, &mut theirs).await;
                    difference(
                        query["dimensions"].as_array().map_or(1, Vec::len),
                        &json!(ours),
                        &json!(theirs),
                    )
                }
                Err(error) => Some(error.to_string()),
            };
            faults.extend(fault.map(|fault| format!("{query}\n  {engine}: {fault}")));
        }
    }
    println!(
        "{} queries on {} engines, {with_rows} with rows",
        queries.len(),
        all.len()
    );
    assert!(
        faults.is_empty(),
        "{} differ:\n{}",
        faults.len(),
        faults.join("\n")
    );
    assert!(with_rows * 4 > queries.len() * 3);
}

#[tokio::test]
async fn the_latest_form_gives_the_rows_of_its_legacy_twin() {
    let legacy = shop::metrics("legacy").await;
    let latest = shop::metrics("latest").await;
    let asked = queries(&legacy).await;
    assert_eq!(asked, queries(&latest).await);
    for query in asked {
        assert_eq!(
            rows(&latest, query.clone()).await,
            rows(&legacy, query.clone()).await,
            "{query}"
        );
    }
}
