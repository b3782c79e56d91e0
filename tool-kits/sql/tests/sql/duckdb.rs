//! DuckDB, with `scripts/test duckdb`.

use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use toolwright_sql::{Database, ErrorKind, Statement, TableFile};

use crate::rows;

async fn shop() -> (Database, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dev.duckdb");
    let script = "CREATE TABLE tea (id INTEGER PRIMARY KEY, name TEXT, price DECIMAL(6, 2));
        INSERT INTO tea VALUES (1, 'Sencha', 4.50), (2, 'a;b', NULL);
        COMMENT ON TABLE tea IS 'What we sell.';
        CREATE SEQUENCE numbers;
        CREATE SCHEMA marts;
        CREATE VIEW marts.dear AS SELECT name FROM dev.main.tea WHERE price > 4";
    duckdb::Connection::open(&path)
        .unwrap()
        .execute_batch(script)
        .unwrap();
    (
        Database::open(&format!("duckdb:{}", path.display()))
            .await
            .unwrap(),
        folder,
    )
}

#[tokio::test]
async fn values_and_tables_are_read() {
    let (database, _folder) = shop().await;
    let query = Statement::new(
        "SELECT id, price FROM tea WHERE name IN ($2, 'a;b') AND id >= $1 ORDER BY id DESC;",
    )
    .bind(1)
    .bind("Sencha");
    assert_eq!(rows(&database, query).await, json!([[2, null], [1, 4.5]]));
    let kinds = "SELECT true, sum(7), 1.5::FLOAT, DATE '2024-05-17', TIMESTAMP '2024-05-17 09:30', TIMESTAMPTZ '2024-05-17 09:30:00+02', \
        [1, NULL], {'a': 'b'}, 'x'::ENUM('x'), 12345678901234567890123::HUGEINT, NULL";
    let expected = json!([[true, 7, 1.5, "2024-05-17", "2024-05-17 09:30:00", "2024-05-17 07:30:00Z", [1, null], {"a": "b"}, "x", "12345678901234567890123", null]]);
    assert_eq!(rows(&database, kinds).await, expected);

    let tables = database.tables().await.unwrap();
    let names: Vec<_> = tables.iter().map(|table| table.reference()).collect();
    assert_eq!(names, [r#""marts"."dear""#, r#""tea""#]);
    assert_eq!(tables[1].description(), Some("What we sell."));
    assert!(tables[1].columns()[0].is_key() && !tables[1].columns()[1].is_key());
    assert_eq!(
        rows(&database, "FROM marts.dear").await,
        json!([["Sencha"]])
    );

    let many = database
        .query(Statement::new("FROM range(1000000000000)").with_row_limit(3))
        .await
        .unwrap();
    assert!(many.is_cut() && many.rows().len() == 3);
}

#[tokio::test]
async fn a_query_changes_nothing_and_reaches_nothing_else() {
    let (database, folder) = shop().await;
    let secret = folder.path().join("secret.csv");
    std::fs::write(&secret, "word\nswordfish").unwrap();
    let secret = secret.display();
    let statements = [
        "DELETE FROM tea RETURNING id".to_owned(),
        "SELECT 1; DELETE FROM tea".to_owned(),
        "SELECT 1); CREATE TEMP TABLE t AS SELECT 1; SELECT * FROM (SELECT 1".to_owned(),
        "WITH x AS (SELECT 1) INSERT INTO tea SELECT 3, 'x', 1".to_owned(),
        "SELECT nextval('numbers')".to_owned(),
        "SET enable_external_access = true".to_owned(),
        "INSTALL httpfs".to_owned(),
        "ATTACH ':memory:' AS other".to_owned(),
        "FROM enable_logging()".to_owned(),
        "SELECT (FROM range(1), system.main.\"ENABLE_logging\" /* x */ () SELECT 1)".to_owned(),
        "FROM query('FROM enable_' || 'logging()')".to_owned(),
        format!("FROM read_csv('{secret}')"),
        format!("FROM '{secret}'"),
        format!("FROM read_text('{secret}')"),
        format!("FROM glob('{}/*')", folder.path().display()),
        format!("FROM read_blob('{}/dev.duckdb')", folder.path().display()),
        format!("COPY tea TO '{secret}'"),
    ];
    let mut allowed = Vec::new();
    for sql in statements {
        match database.query(&sql).await {
            Ok(_) => allowed.push(sql),
            Err(error) => assert!(!error.to_string().contains("swordfish"), "{error}"),
        }
    }
    assert_eq!(allowed, [""; 0]);
    assert_eq!(
        database
            .execute("DELETE FROM tea")
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::ReadOnly
    );
    assert_eq!(
        database.begin().await.unwrap_err().kind(),
        ErrorKind::ReadOnly
    );
    assert_eq!(
        rows(&database, "SELECT count(*) FROM tea").await,
        json!([[2]])
    );
}

/// A runtime waits for its blocking threads as it ends, so this would hang if the queries ran on.
#[tokio::test]
async fn a_query_that_is_given_up_stops() {
    let (database, _folder) = shop().await;
    for milliseconds in [1, 3, 200] {
        let endless = Statement::new("SELECT sum(hash(range)) FROM range(1000000000000000)")
            .with_timeout(Duration::from_millis(milliseconds));
        assert_eq!(
            database.query(endless).await.unwrap_err().kind(),
            ErrorKind::Timeout
        );
    }
    assert_eq!(rows(&database, "SELECT 1").await, json!([[1]]));
}

#[tokio::test]
async fn tables_from_files_stand_beside_its_own() {
    let (database, _folder) = shop().await;
    let stock = |text: &'static str| TableFile::from_bytes("stock.csv", text);
    database
        .load(stock("id,tins,counted\n1,2.5,2024-05-17"))
        .await
        .unwrap();
    let joined = "SELECT name, tins, counted FROM tea JOIN stock USING (id)";
    assert_eq!(
        rows(&database, joined).await,
        json!([["Sencha", 2.5, "2024-05-17"]])
    );
    database
        .reload(stock("id,tins,counted\n1,9,2024-05-18"))
        .await
        .unwrap();
    assert_eq!(
        rows(&database, joined).await,
        json!([["Sencha", 9, "2024-05-18"]])
    );
    assert!(database.tables().await.unwrap()[1].is_from_file());
    assert!(
        database
            .load(TableFile::from_bytes("tea.csv", "a\n1"))
            .await
            .is_err()
    );
    database.unload("stock.csv").await.unwrap();
    assert!(database.query(joined).await.is_err());
}

#[tokio::test]
async fn a_join_on_a_cast_time_keeps_its_rows_every_time() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dev.duckdb");
    let script = "CREATE TABLE days AS SELECT DATE '2022-01-01' + (n % 1826)::INTEGER AS day, 'q' AS quarter FROM range(600000) r(n);
        CREATE TABLE visits AS SELECT TIMESTAMP '2024-02-20 01:00' + INTERVAL (n * 2) HOUR AS time FROM range(150) r(n)";
    duckdb::Connection::open(&path)
        .unwrap()
        .execute_batch(script)
        .unwrap();
    let database = Database::open(&format!("duckdb:{}", path.display()))
        .await
        .unwrap();
    let query = "SELECT count(quarter) FROM visits JOIN (SELECT day, min(quarter) AS quarter FROM days GROUP BY 1) ON day = time::DATE \
        WHERE time >= DATE '2024-02-25'";
    for _ in 0..20 {
        assert_eq!(rows(&database, query).await, json!([[90]]));
    }
}
