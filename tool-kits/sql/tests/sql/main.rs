//! The SQL kit. What is in `on_both!` runs on SQLite, and with `scripts/test postgres` on PostgreSQL.

mod cache;
mod cells;
#[cfg(feature = "duckdb")]
mod duckdb;
mod engines;
mod files;
mod formats;
mod limits;
mod mixed;
mod postgres;
mod reloading;
mod rows;
mod sqlite_only;
mod writers;

use serde_json::Value;
use toolwright_sql::{Database, Statement};

#[cfg(not(feature = "duckdb"))]
#[tokio::test]
async fn duckdb_without_its_feature_says_how_to_get_it() {
    let error = Database::open("duckdb:dev.duckdb").await.unwrap_err();
    assert!(error.to_string().contains("--features duckdb"), "{error}");
}

async fn rows(database: &Database, statement: impl Into<Statement>) -> Value {
    serde_json::to_value(database.query(statement).await.unwrap().rows()).unwrap()
}
