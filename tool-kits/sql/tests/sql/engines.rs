use std::time::Duration;

use serde_json::json;
use toolwright_sql::{Database, Engine, ErrorKind, Statement, TableFile, Value};

use crate::rows;

pub(crate) const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)";

test_support::on_both!(
    stocked =>
    values_are_bound_and_come_back_whole,
    a_query_cannot_write,
    rows_are_limited,
    a_query_that_never_ends_is_stopped,
    a_transaction_is_all_or_nothing,
    the_catalogue_has_tables_views_and_files,
    a_file_is_loaded_with_its_types,
    a_file_replaces_no_table,
    uploads_are_seen_by_their_own_handle_alone,
    no_statement_opens_a_transaction_or_changes_the_session,
    a_file_that_failed_gives_its_error_to_queries,
    an_imported_file_is_a_table_like_any_other,
);

async fn stocked(database: Database) -> Database {
    database
        .execute("CREATE TABLE teas (id INTEGER PRIMARY KEY, name TEXT NOT NULL)")
        .await
        .unwrap();
    assert_eq!(
        database
            .execute("INSERT INTO teas VALUES (1, 'Sencha'), (2, 'Assam')")
            .await
            .unwrap()
            .changed(),
        2
    );
    database
}

async fn values_are_bound_and_come_back_whole(database: Database) {
    let create = "CREATE TABLE cells (t TEXT, i BIGINT, d NUMERIC, f DOUBLE PRECISION, day DATE, at TIMESTAMP, b BOOLEAN, n TEXT)";
    database.execute(create).await.unwrap();
    let hostile = "'); DROP TABLE teas; -- $2 \\ é";
    let insert = Statement::new("INSERT INTO cells VALUES ($8, $1, $2, $3, $4, $5, $6, $7)")
        .bind(i64::MIN)
        .bind(Value::Decimal("19.90".into()));
    let insert = insert
        .bind(0.1 + 0.2)
        .bind("2024-02-29")
        .bind("2024-02-29 09:30:00.25")
        .bind(true)
        .bind(None::<&str>)
        .bind(hostile);
    database.execute(insert).await.unwrap();
    let want = json!([[
        hostile,
        i64::MIN,
        19.9,
        0.1 + 0.2,
        "2024-02-29",
        "2024-02-29 09:30:00.25",
        true,
        null
    ]]);
    assert_eq!(rows(&database, "SELECT * FROM cells").await, want);
    let unbound = database
        .query("SELECT name FROM teas WHERE id = $1")
        .await
        .unwrap_err();
    assert_eq!(
        unbound.to_string(),
        "the statement has 1 parameters, and 0 values are bound"
    );
    assert_eq!(
        database
            .query(r#"SELECT "nmae" FROM teas"#)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Statement
    );
}

async fn a_query_cannot_write(database: Database) {
    database
        .load(TableFile::from_bytes("cups.csv", "size\n1"))
        .await
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out").display().to_string();
    let writes = [
        "DELETE FROM teas".to_owned(),
        "DELETE FROM cups RETURNING size".to_owned(),
        "SELECT 1; DELETE FROM teas".to_owned(),
        "COMMIT; DELETE FROM teas".to_owned(),
        "WITH gone AS (DELETE FROM teas RETURNING id) SELECT * FROM gone".to_owned(),
        "WITH one AS (SELECT 3) INSERT INTO teas SELECT *, 'Oolong' FROM one RETURNING id"
            .to_owned(),
        "EXPLAIN ANALYZE DELETE FROM teas".to_owned(),
        "CREATE TEMP TABLE notes (text TEXT)".to_owned(),
        format!("ATTACH '{path}' AS other"),
        "ATTACH ':memory:' AS other".to_owned(),
        format!("VACUUM INTO '{path}'"),
        format!("COPY teas TO '{path}'"),
        "PRAGMA query_only = OFF".to_owned(),
        "PRAGMA journal_mode = WAL".to_owned(),
        "SET default_transaction_read_only = off".to_owned(),
        "SELECT set_config('transaction_read_only', 'off', false)".to_owned(),
        "BEGIN".to_owned(),
        "COMMIT".to_owned(),
    ];
    for write in &writes {
        assert!(database.query(write).await.is_err(), "{write}");
    }
    let mut transaction = database.begin().await.unwrap();
    for write in &writes {
        assert!(transaction.query(write).await.is_err(), "{write}");
    }
    transaction.commit().await.unwrap();
    assert_eq!(
        database
            .query("DELETE FROM teas RETURNING id")
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::ReadOnly
    );
    assert_eq!(
        rows(
            &database,
            "SELECT (SELECT count(*) FROM teas), (SELECT count(*) FROM cups)"
        )
        .await,
        json!([[2, 1]])
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

async fn rows_are_limited(database: Database) {
    let endless = database
        .query(Statement::new(format!("{ENDLESS} SELECT i FROM n")).with_row_limit(3))
        .await
        .unwrap();
    assert_eq!(
        serde_json::to_value(endless).unwrap(),
        json!({"columns": ["i"], "rows": [[1], [1], [1]], "cut": true})
    );
    assert!(
        !database
            .query(Statement::new("SELECT * FROM teas").with_row_limit(2))
            .await
            .unwrap()
            .is_cut()
    );
    let all = database
        .execute(Statement::new("UPDATE teas SET name = 'Tea' RETURNING id").with_row_limit(1))
        .await
        .unwrap();
    assert_eq!((all.rows().len(), all.changed()), (1, 2));
}

/// The statement holds a lock that the next one needs, so that shows whether the database has stopped it.
async fn a_query_that_never_ends_is_stopped(database: Database) {
    let endless = || {
        Statement::new(format!(
            "{ENDLESS} SELECT count(*) FROM n, teas WHERE id = 1"
        ))
    };
    let stopped = database
        .query(endless().with_timeout(Duration::from_millis(300)))
        .await;
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Timeout);
    let dropped = tokio::time::timeout(
        Duration::from_millis(300),
        database.query(endless().with_timeout(Duration::from_secs(3600))),
    );
    assert!(dropped.await.is_err());
    database.execute("DROP TABLE teas").await.unwrap();
}

async fn a_transaction_is_all_or_nothing(database: Database) {
    let count = async || rows(&database, "SELECT count(*) FROM teas").await[0][0].clone();
    let mut dropped = database.begin().await.unwrap();
    dropped.execute("DELETE FROM teas").await.unwrap();
    assert_eq!(
        dropped
            .query("SELECT * FROM teas")
            .await
            .unwrap()
            .rows()
            .len(),
        0
    );
    drop(dropped);
    assert_eq!(count().await, 2);

    let mut stopped = database.begin().await.unwrap();
    stopped.execute("DELETE FROM teas").await.unwrap();
    let endless = Statement::new(format!("{ENDLESS} SELECT count(*) FROM n"))
        .with_timeout(Duration::from_millis(100));
    assert!(stopped.query(endless).await.is_err() && stopped.commit().await.is_err());

    let mut kept = database.begin().await.unwrap();
    kept.execute("INSERT INTO teas VALUES (3, 'Oolong')")
        .await
        .unwrap();
    assert!(
        kept.execute("INSERT INTO teas VALUES (4, 'Mate'), (1, 'Again')")
            .await
            .is_err()
    );
    kept.commit().await.unwrap();
    assert_eq!(count().await, 3);
}

async fn the_catalogue_has_tables_views_and_files(database: Database) {
    database
        .execute("CREATE VIEW names AS SELECT name FROM teas")
        .await
        .unwrap();
    database
        .load(TableFile::from_bytes("cups 2024.csv", "Size \"ml\"\nlarge"))
        .await
        .unwrap();
    database.describe("Teas", "What we sell.");
    let tables = database.tables().await.unwrap();
    let want = json!([
        {"name": "cups_2024", "columns": [{"name": "Size \"ml\"", "type": "text"}]},
        {"name": "names", "columns": [{"name": "name", "type": "text"}]},
        {"name": "teas", "description": "What we sell.", "columns": [{"name": "id", "type": "integer", "key": true}, {"name": "name", "type": "text"}]},
    ]);
    assert_eq!(serde_json::to_value(&tables).unwrap(), want);
    assert_eq!(
        tables
            .iter()
            .map(|table| table.is_from_file())
            .collect::<Vec<_>>(),
        [true, false, false]
    );
}

async fn a_file_is_loaded_with_its_types(database: Database) {
    let text = "zip;price;day;at;ok;note\n00501;4,50;31.01.2024;2024-01-31 09:30;TRUE;\"a\\b\t\nc\"\n10001;3;;;false;\\N";
    database
        .load(TableFile::from_bytes("sales.csv", text))
        .await
        .unwrap();
    let want = json!([
        [
            "00501",
            4.5,
            "2024-01-31",
            "2024-01-31 09:30:00",
            true,
            "a\\b\t\nc"
        ],
        ["10001", 1.5, null, null, false, "\\N"]
    ]);
    let halved = "SELECT zip, CASE WHEN ok THEN price ELSE price / 2 END, day, at, ok, note FROM sales ORDER BY zip";
    assert_eq!(rows(&database, halved).await, want);
}

async fn a_file_replaces_no_table(database: Database) {
    let error = database
        .load(TableFile::from_bytes("TEAS.csv", "name\nMate"))
        .await
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "TEAS.csv: there is a table `TEAS` already; rename the file or, if it has been imported, take it out of `tables`"
    );
    assert_eq!(
        rows(&database, "SELECT count(*) FROM teas").await,
        json!([[2]])
    );
}

async fn uploads_are_seen_by_their_own_handle_alone(database: Database) {
    let mine = database.for_uploads().unwrap();
    let theirs = database.for_uploads().unwrap();
    mine.load(TableFile::from_bytes("teas.csv", "id\n2"))
        .await
        .unwrap();
    assert_eq!(
        rows(&mine, "SELECT id FROM uploads.teas").await,
        json!([[2]])
    );
    assert!(
        theirs.query("SELECT * FROM uploads.teas").await.is_err()
            && database.query("SELECT * FROM uploads.teas").await.is_err()
    );
    if database.engine() == Engine::Sqlite {
        assert_eq!(
            rows(
                &mine,
                "SELECT name FROM teas JOIN uploads.teas AS mine USING (id)"
            )
            .await,
            json!([["Assam"]])
        );
    }
}

async fn no_statement_opens_a_transaction_or_changes_the_session(database: Database) {
    for sql in [
        "BEGIN",
        "/* first */ start transaction",
        "; begin",
        "COMMIT",
        "SAVEPOINT a",
        "SET search_path = other",
    ] {
        let refused = database.execute(sql).await.unwrap_err().to_string();
        assert!(
            refused.contains("connections are shared"),
            "{sql}: {refused}"
        );
    }
    let mut transaction = database.begin().await.unwrap();
    transaction.execute("DELETE FROM teas").await.unwrap();
    assert!(transaction.execute("COMMIT").await.is_err());
    transaction.rollback().await.unwrap();
    database.execute("VACUUM").await.unwrap();
    assert_eq!(
        rows(&database, "SELECT count(*) FROM teas").await,
        json!([[2]])
    );
}

async fn a_file_that_failed_gives_its_error_to_queries(database: Database) {
    let broken = || TableFile::from_bytes("cafes 2024.csv", *b"name\ncaf\xe9");
    let uploads = database.for_uploads().unwrap();
    for (handle, sql) in [
        (&uploads, "SELECT * FROM uploads.cafes_2024"),
        (&database, "SELECT * FROM cafes_2024"),
    ] {
        let error = handle.load(broken()).await.unwrap_err();
        assert_eq!(
            handle.query(sql).await.unwrap_err().to_string(),
            error.to_string()
        );
        assert_eq!(handle.load_errors().len(), 1);
    }
    assert!(uploads.is_named_in(r#"SELECT * FROM "Uploads" . cafes_2024"#));
    assert!(!uploads.is_named_in(
        "SELECT file_uploads.cafes_2024, uploads.id, 'uploads.cafes_2024' FROM uploads"
    ));
    database
        .reload(broken().with_encoding("windows-1252"))
        .await
        .unwrap();
    assert_eq!(
        rows(&database, "SELECT * FROM cafes_2024").await,
        json!([["café"]])
    );
    assert!(database.load_errors().is_empty());
}

async fn an_imported_file_is_a_table_like_any_other(database: Database) {
    let file = |text: &str| TableFile::from_bytes("cups.csv", text);
    assert!(
        database
            .import(file("size\n1\n2\nbig"), None)
            .await
            .unwrap_err()
            .to_string()
            .contains("cups.csv:4")
    );
    assert!(
        database
            .import(file("size\n1"), Some("Teas"))
            .await
            .unwrap_err()
            .to_string()
            .contains("already")
    );
    assert_eq!(
        database
            .import(file("size\n1\nNA"), Some("mugs"))
            .await
            .unwrap(),
        ["mugs"]
    );
    assert_eq!(
        database
            .execute("UPDATE mugs SET size = 2 WHERE size IS NULL")
            .await
            .unwrap()
            .changed(),
        1
    );
    assert_eq!(
        rows(&database, "SELECT size FROM mugs ORDER BY 1").await,
        json!([[1], [2]])
    );
}

#[tokio::test]
async fn a_users_sqlite_file_is_left_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop.db");
    let location = format!("sqlite:{}", path.display());
    assert!(
        Database::open(&location)
            .await
            .unwrap_err()
            .to_string()
            .contains("check the path")
    );
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch("CREATE TABLE a (b); CREATE VIEW broken AS SELECT * FROM gone")
        .unwrap();
    let before = std::fs::read(&path).unwrap();
    for _ in 0..2 {
        let database = Database::open(&location).await.unwrap();
        database
            .load(TableFile::from_bytes("cups.csv", "size\n1"))
            .await
            .unwrap();
        assert_eq!(
            database
                .execute("DELETE FROM cups")
                .await
                .unwrap_err()
                .kind(),
            ErrorKind::ReadOnly
        );
        assert_eq!(database.tables().await.unwrap().len(), 2);
    }
    assert_eq!(std::fs::read(&path).unwrap(), before);
    assert!(
        Database::temporary()
            .unwrap()
            .query("SELECT zeroblob(100000000)")
            .await
            .unwrap_err()
            .to_string()
            .contains("too big")
    );
}

#[test]
fn a_decimal_is_a_json_number_only_if_nothing_is_lost() {
    for (digits, want) in [
        ("19.90", json!(19.9)),
        ("-7", json!(-7)),
        ("0.000", json!(0.0)),
        ("NaN", json!("NaN")),
    ] {
        assert_eq!(Value::Decimal(digits.into()).to_json(), want);
    }
    for long in ["0.12345678901234567890", "100000000000000000001"] {
        assert_eq!(Value::Decimal(long.into()).to_json(), json!(long));
    }
}
