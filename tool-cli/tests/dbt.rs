//! `examples/dbt-shop`, built by dbt and read by the program: `scripts/test duckdb`.

#![cfg(feature = "duckdb")]

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

fn run(program: &mut Command) -> String {
    let output = program.output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success(),
        "{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}

fn toolwright(folder: &Path, arguments: &[&str]) -> String {
    run(Command::new(env!("CARGO_BIN_EXE_toolwright"))
        .current_dir(folder)
        .args(arguments))
}

#[test]
#[ignore = "needs dbt: scripts/test duckdb"]
fn a_project_is_queried_from_its_manifest_and_its_database() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    run(Command::new("cp")
        .args(["-R", "../examples/dbt-shop/."])
        .arg(folder));
    run(Command::new(std::env::var("DBT").unwrap())
        .arg("build")
        .env("DO_NOT_TRACK", "1")
        .current_dir(folder));
    toolwright(folder, &["check"]);

    let cases = [
        (
            json!({"metrics": ["revenue", "orders", "main_revenue", "home_revenue"]}),
            json!([[101.15, 6, 46.4, 83.25]]),
        ),
        (
            json!({"metrics": ["revenue"], "dimensions": ["metric_time__fiscal_quarter"]}),
            json!([["FY2023-4", 20.5], ["FY2024-1", 49.65], ["FY2024-2", 31.0]]),
        ),
        (
            json!({"metrics": ["growth", "recent_revenue"], "dimensions": ["metric_time__month"], "limit": 2}),
            json!([["2024-01-01", null, 12.5], ["2024-02-01", 3.5, 20.5]]),
        ),
        (json!({"metrics": ["sign_up_to_order"]}), json!([[0.5]])),
        (
            json!({"dimensions": ["segment"]}),
            json!([["cafe"], ["home"]]),
        ),
        (
            json!({"saved_query": "web_by_month"}),
            json!([
                ["2024-01-01", 12.5],
                ["2024-02-01", 24.0],
                ["2024-04-01", 9.9]
            ]),
        ),
    ];
    for (query, rows) in cases {
        let answer: Value = serde_json::from_str(&toolwright(
            folder,
            &["call", "query_metrics", &query.to_string()],
        ))
        .unwrap();
        assert_eq!(answer["rows"], rows, "{query}");
    }
}
