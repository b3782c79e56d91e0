//! One small interface over SQLite and, with the features `postgres` and `duckdb`, PostgreSQL and DuckDB.
//!
//! ```
//! use toolwright_sql::{Database, Statement, TableFile};
//!
//! # #[tokio::main] async fn main() -> Result<(), toolwright_sql::Error> {
//! let database = Database::temporary()?;
//! database.load(TableFile::from_bytes("teas.csv", "name;price\nSencha;4,50\nAssam;3,20")).await?;
//! let rows = database.query(Statement::new("SELECT name FROM teas WHERE price > $1").bind(4)).await?;
//! assert_eq!(rows.rows(), [["Sencha".into()]]);
//! # Ok(()) }
//! ```

mod cache;
mod catalogue;
mod connection;
mod database;
mod engine;
mod error;
mod files;
mod guard;
mod loaded;
mod loading;
mod statement;
mod tokens;
mod transaction;
mod value;

pub use catalogue::{Column, Table};
pub use connection::Connection;
pub use database::Database;
pub use engine::Engine;
pub use error::{Error, ErrorKind};
pub use files::{ColumnType, TableFile};
pub use statement::{Rows, Statement};
pub use transaction::Transaction;
pub use value::Value;

/// A name as an identifier of SQL, in any engine, whatever characters it has.
pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
