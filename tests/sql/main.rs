//! The SQL kit. What is in `on_both!` runs on SQLite, and with `scripts/test postgres` on PostgreSQL.

mod engines;
mod files;
mod postgres;

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::Value;
use toolwright_sql::{Database, Statement};

fn server(database: &str) -> String {
    let port = std::env::var("TOOLWRIGHT_TEST_POSTGRES_PORT").expect("run `scripts/test postgres`");
    format!("postgres://postgres@127.0.0.1:{port}/{database}")
}

/// The URL of an empty database.
async fn new_postgres() -> String {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let name = format!("sql_{}_{}", std::process::id(), MADE.fetch_add(1, SeqCst));
    Database::open(&server("postgres")).await.unwrap().execute(format!("CREATE DATABASE {name}")).await.unwrap();
    server(&name)
}

async fn rows(database: &Database, statement: impl Into<Statement>) -> Value {
    serde_json::to_value(database.query(statement).await.unwrap().rows()).unwrap()
}
