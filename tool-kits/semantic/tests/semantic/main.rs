//! The semantic kit. `scripts/test semantic` adds the comparison with MetricFlow, on SQLite and on PostgreSQL,
//! and `scripts/test duckdb` that on DuckDB.

mod definitions;
mod engines;
mod generated;
mod hosted;
mod kinds;
mod limits;
mod projects;
mod questions;
mod shop;
mod tools;

use serde_json::{Value, json};
use toolwright_semantic::Metrics;

async fn rows(metrics: &Metrics, query: Value) -> Value {
    let answer = metrics
        .query(&serde_json::from_value(query.clone()).unwrap())
        .await;
    serde_json::to_value(
        answer
            .unwrap_or_else(|error| panic!("{query}: {error}"))
            .rows(),
    )
    .unwrap()
}

/// The first rows that differ, in the order of their keys.
fn difference(keys: usize, ours: &Value, theirs: &Value) -> Option<String> {
    let [mut ours, mut theirs] = [ours, theirs].map(|rows| rows.as_array().unwrap().clone());
    for rows in [&mut ours, &mut theirs] {
        rows.sort_by_cached_key(|row| json!(row.as_array().unwrap()[..keys]).to_string());
    }
    let is_same = |(ours, theirs): (&Value, &Value)| match ours.as_f64().zip(theirs.as_f64()) {
        Some((ours, theirs)) => (ours - theirs).abs() <= 1e-9 * (1.0 + theirs.abs()),
        None => ours == theirs,
    };
    let are_same = |(ours, theirs): &(&Value, &Value)| {
        ours.as_array()
            .unwrap()
            .iter()
            .zip(theirs.as_array().unwrap())
            .all(is_same)
    };
    let place = ours.iter().zip(&theirs).take_while(are_same).count();
    let row = |rows: &[Value]| {
        format!(
            "{} of {}",
            rows.get(place).unwrap_or(&Value::Null),
            rows.len()
        )
    };
    (place < ours.len().max(theirs.len())).then(|| {
        format!(
            "at row {place}, ours is {} and theirs {}",
            row(&ours),
            row(&theirs)
        )
    })
}
