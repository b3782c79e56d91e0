//! Statements and table files.

use std::time::Duration;

use futures_util::FutureExt;
use rust_xlsxwriter::Workbook;
use toolwright_sql::{Database, Error, ErrorKind, Statement, TableFile};

use test_support::limits::{MIB, assert_limit, ends_at, joined, padded, require, select_rows};

async fn load(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Vec<String>, Error> {
    Database::temporary()?
        .load(TableFile::from_bytes(name, bytes))
        .await
}

#[tokio::test]
async fn rows_of_a_result() {
    let database = Database::temporary().unwrap();
    // The row that passes 64 MiB is still given.
    for (most, value) in [(10_000, "i"), (4, "zeroblob(17 << 20)")] {
        assert_limit(most, "cut", async |count| {
            let rows = database.query(select_rows(count, value)).await.unwrap();
            assert_eq!(rows.rows().len(), most);
            require(!rows.is_cut(), "cut")
        })
        .await;
    }
}

#[tokio::test]
async fn a_value_in_sqlite() {
    let database = Database::temporary().unwrap();
    assert_limit(64 * MIB, "too big", async |bytes| {
        database
            .query(format!("SELECT length(zeroblob({bytes}))"))
            .await
    })
    .await;
}

#[tokio::test]
async fn columns_of_a_table_file() {
    let cause = "more than 1000 columns";
    assert_limit(1_000, cause, async |count| {
        load("a.csv", joined(count, ",", |n| format!("c{n}"))).await
    })
    .await;
    assert_limit(1_000, cause, async |count| {
        load(
            "a.jsonl",
            format!("{{{}}}", joined(count, ",", |n| format!(r#""c{n}": 1"#))),
        )
        .await
    })
    .await;
    assert_limit(1_000, cause, async |count| {
        let mut book = Workbook::new();
        book.add_worksheet()
            .write_row(0, 0, (0..count).map(|n| format!("c{n}")))
            .unwrap();
        load("a.xlsx", book.save_to_buffer().unwrap()).await
    })
    .await;
}

#[tokio::test]
async fn a_row_of_a_table_file() {
    assert_limit(16 * MIB - 1, "over 16 MiB", async |bytes| {
        load("a.jsonl", padded(r#"{"a": 1}"#, bytes)).await
    })
    .await;
}

#[tokio::test]
async fn the_place_of_the_header() {
    assert_limit(100, "no such column", async |line| {
        let database = Database::temporary().unwrap();
        let text = "Title,,\n".repeat(line - 1) + "name,origin,kind\nSencha,Japan,green\n";
        database
            .load(TableFile::from_bytes("teas.csv", text))
            .await
            .unwrap();
        database.query("SELECT origin FROM teas").await
    })
    .await;
}

#[tokio::test]
async fn sheets_of_a_workbook() {
    assert_limit(100, "more than 100 sheets", async |count| {
        let mut book = Workbook::new();
        book.add_worksheet()
            .write_column(0, 0, ["name", "Sencha"])
            .unwrap();
        for _ in 1..count {
            book.add_worksheet();
        }
        load("a.xlsx", book.save_to_buffer().unwrap()).await
    })
    .await;
}

#[tokio::test]
async fn the_time_for_a_statement() {
    let database = Database::temporary().unwrap();
    database.query("SELECT 1").await.unwrap();
    let endless = database.query(select_rows(usize::MAX >> 1, "count(*)"));
    let error = ends_at(Duration::from_secs(30), endless).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
}

#[tokio::test]
async fn connections_to_a_database() {
    assert_limit(8, "no connection was free", async |count| {
        let database = Database::temporary().unwrap();
        // A statement holds its connection until it is polled to its end.
        let endless = || Box::pin(database.query(select_rows(usize::MAX >> 1, "count(*)")));
        let mut others = Vec::from_iter((1..count).map(|_| endless()));
        assert!(
            others
                .iter_mut()
                .all(|other| other.now_or_never().is_none())
        );
        database
            .query(Statement::new("SELECT 1").with_timeout(Duration::from_secs(3)))
            .await
    })
    .await;
}
