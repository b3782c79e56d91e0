//! Compiling a query, beside MetricFlow, and running it on a million rows, beside SQL written by hand.

mod cases;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use data::median;
use harness::Table;
use harness::table::{count, duration, ratio};
use serde_json::{Value as Json, json};
use toolwright_semantic::{Layer, Metrics, Query};
use toolwright_sql::{Database, TableFile, Value};

const ORDERS: u32 = 1_000_000;
const CUSTOMERS: u32 = 20_000;
const ROUNDS: usize = 15;
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn tables() -> [(&'static str, String); 3] {
    let mut random = fastrand::Rng::with_seed(1);
    let mut orders = "id,customer_id,ordered_on,channel,amount,tins\n".to_owned();
    for id in 0..ORDERS {
        let year = random.u16(2023..=2024);
        let month = random.usize(..12);
        let day = random.u8(1..=[
            31,
            28 + u8::from(year == 2024),
            31,
            30,
            31,
            30,
            31,
            31,
            30,
            31,
            30,
            31,
        ][month]);
        let customer = random.u32(..CUSTOMERS);
        let channel = ["web", "shop", "phone"][random.usize(..3)];
        let cents = random.u32(..10_000);
        orders += &format!(
            "{id},{customer},{year}-{:02}-{day:02},{channel},{}.{:02},{}\n",
            month + 1,
            cents / 100,
            cents % 100,
            random.u8(1..6)
        );
    }
    let customer = |id: u32| {
        format!(
            "{id},{},{}\n",
            ["FR", "DE", "US"][id as usize % 3],
            ["home", "trade"][id as usize % 2]
        )
    };
    let customers = format!(
        "id,country_code,segment\n{}",
        (0..CUSTOMERS).map(customer).collect::<String>()
    );
    [
        ("orders.csv", orders),
        ("customers.csv", customers),
        (
            "countries.csv",
            "code,region\nFR,EU\nDE,EU\nUS,NA\n".to_owned(),
        ),
    ]
}

async fn timed<T>(work: impl Future<Output = T>) -> (f64, T) {
    let start = Instant::now();
    let result = work.await;
    (start.elapsed().as_nanos() as f64, result)
}

fn metricflow_nanoseconds(models: &Path, queries: Vec<&Json>) -> Vec<f64> {
    let mut judge =
        Command::new(std::env::var("METRICFLOW_PYTHON").expect("run `benches/run semantic`"));
    judge
        .arg(format!("{ROOT}/scripts/semantic/judge.py"))
        .arg("timing")
        .args([models, models]);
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
    let seconds: Vec<f64> =
        serde_json::from_slice(&judge.wait_with_output().unwrap().stdout).unwrap();
    seconds.into_iter().map(|seconds| seconds * 1e9).collect()
}

/// Ours goes on for as long as an offset or a window reaches.
fn assert_same(name: &str, ours: &[Vec<Value>], theirs: &[Vec<Value>]) {
    let is_same = |(ours, theirs): (&Value, &Value)| {
        ours.as_f64()
            .zip(theirs.as_f64())
            .map_or(ours == theirs, |(ours, theirs)| {
                (ours - theirs).abs() < 1e-6 * (1.0 + theirs.abs())
            })
    };
    assert!(
        ours.len() >= theirs.len()
            && ours
                .iter()
                .flatten()
                .zip(theirs.iter().flatten())
                .all(is_same),
        "{name}"
    );
}

#[tokio::main]
async fn main() {
    let models = Path::new(ROOT).join("tool-kits/semantic/tests/semantic/legacy");
    let layer = Layer::load(["models.yml", "metrics.yml"].map(|file| models.join(file))).unwrap();
    let port = std::env::var("TOOLWRIGHT_TEST_POSTGRES_PORT").expect("run `benches/run semantic`");
    let databases = [
        Database::temporary(),
        Database::open(&format!("postgres://postgres@127.0.0.1:{port}/postgres")).await,
        Database::open(&format!(
            "duckdb:{}",
            std::env::var("EMPTY_DUCKDB").expect("run `benches/run semantic`")
        ))
        .await,
    ]
    .map(Result::unwrap);
    let questions = cases::all(databases[0].engine());
    let theirs = metricflow_nanoseconds(
        &models,
        questions.iter().map(|(_, query, _)| query).collect(),
    );
    let mut figures = vec![Vec::new(); questions.len()];
    for database in databases {
        for (name, text) in tables() {
            database
                .load(TableFile::from_bytes(name, text))
                .await
                .unwrap();
        }
        let metrics = Metrics::new(layer.clone(), database.clone());
        for (((name, query, sql), figures), theirs) in cases::all(database.engine())
            .into_iter()
            .zip(&mut figures)
            .zip(&theirs)
        {
            let query: Query = serde_json::from_value(query).unwrap();
            if figures.is_empty() {
                let mut times = Vec::new();
                for _ in 0..1_000 {
                    times.push(timed(async { metrics.sql(&query).await.unwrap() }).await.0);
                }
                let ours = median(times);
                figures.extend([
                    duration(ours),
                    duration(*theirs),
                    count(theirs / ours) + "×",
                ]);
            }
            let mut ours = Vec::new();
            let mut ratios = Vec::new();
            for _ in 0..ROUNDS {
                let (time, answer) = timed(metrics.query(&query)).await;
                let (hand_time, rows) = timed(database.query(&sql)).await;
                assert_same(name, answer.unwrap().rows(), rows.unwrap().rows());
                ours.push(time);
                ratios.push(time / hand_time);
            }
            figures.extend([duration(median(ours)), ratio(median(ratios), 1.0)]);
        }
    }
    let mut table = Table::new([
        "Query",
        "Compiling",
        "MetricFlow",
        "Faster by",
        "SQLite",
        "Of SQL by hand",
        "PostgreSQL",
        "Of SQL by hand",
        "DuckDB",
        "Of SQL by hand",
    ]);
    questions
        .iter()
        .zip(figures)
        .for_each(|((name, ..), figures)| table.row(name, figures));
    println!("{table}");
}
