//! What only PostgreSQL has.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::json;
use test_support::engines::{new_postgres, server};
use toolwright_sql::{Database, ErrorKind, Statement, TableFile, Value};

use crate::rows;

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn its_types_come_back_whole() {
    let database = Database::open(&new_postgres().await).await.unwrap();
    for (sql, want) in [
        ("-7::int2", json!(-7)),
        ("0.1::float4", json!(0.1)),
        ("'NaN'::float8", json!("NaN")),
        (
            "12345678901234567890.000000000000000001",
            json!("12345678901234567890.000000000000000001"),
        ),
        (
            "'1999-12-31 23:30:00-02'::timestamptz",
            json!("2000-01-01 01:30:00Z"),
        ),
        ("'1900-03-01'::date", json!("1900-03-01")),
        ("'infinity'::date", json!("infinity")),
        ("'09:30:00.5'::time", json!("09:30:00.5")),
        (
            "'1 year 2 days 90.5 seconds'::interval",
            json!("P12M2DT90.5S"),
        ),
        (
            "'67e55044-10b1-426f-9247-bb680e5fe0c8'::uuid",
            json!("67e55044-10b1-426f-9247-bb680e5fe0c8"),
        ),
        (r#"'{"a": [1]}'::jsonb"#, json!({"a": [1]})),
        (
            "'[0.12345678901234567890]'::jsonb",
            json!("[0.12345678901234567890]"),
        ),
        ("ARRAY[1, NULL]", json!([1, null])),
        (r"'\x010203'::bytea", json!("AQID")),
    ] {
        assert_eq!(rows(&database, format!("SELECT {sql}")).await[0][0], want);
    }
    assert!(
        database
            .query("SELECT point(1, 2) AS p")
            .await
            .unwrap_err()
            .to_string()
            .contains("cast it with `::text`")
    );
    let list = Value::List(vec!["a\",\\}".into(), Value::Null]);
    assert_eq!(
        database
            .query(Statement::new("SELECT $1::text[]").bind(list.clone()))
            .await
            .unwrap()
            .rows(),
        [[list]]
    );

    let mut runner = test_support::runner(1);
    for _ in 0..300 {
        let digits = r"-?[0-9]{0,3}[1-9]0{0,9}(\.0{0,9}[0-9]{1,9})?|0\.0{0,9}[0-9]{1,5}"
            .new_tree(&mut runner)
            .unwrap()
            .current();
        let both = database
            .query(Statement::new("SELECT $1::numeric, $1::numeric::text").bind(digits))
            .await
            .unwrap();
        assert_eq!(
            both.rows()[0][0],
            Value::Decimal(both.rows()[0][1].as_str().unwrap().into())
        );
    }
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn nothing_that_a_query_sets_outlasts_it() {
    let database = Database::open(&new_postgres().await).await.unwrap();
    database
        .query("SELECT set_config('search_path', 'other', false), pg_advisory_lock(1)")
        .await
        .unwrap();
    let left = "SELECT current_setting('search_path') = 'other', (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())";
    assert_eq!(rows(&database, left).await, json!([[false, 0]]));
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn each_process_has_its_own_files_and_clears_away_those_of_the_dead() {
    let url = new_postgres().await;
    let with_cups = async |size: u8| {
        let database = Database::open(&url).await.unwrap();
        database
            .load(TableFile::from_bytes("cups.csv", format!("size\n{size}")))
            .await
            .unwrap();
        database
    };
    let first = with_cups(1).await;
    let second = with_cups(2).await;
    assert_eq!(
        (
            rows(&first, "SELECT * FROM cups").await,
            rows(&second, "SELECT * FROM cups").await
        ),
        (json!([[1]]), json!([[2]]))
    );
    drop(first);
    let locks = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()";
    while rows(&second, locks).await != json!([[1]]) {}
    let schemas = "SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'toolwright_files_%'";
    assert_eq!(rows(&with_cups(3).await, schemas).await, json!([[2]]));
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn tls_verifies_the_server_and_errors_hide_the_password() {
    let url = server("postgres?sslmode=require").replace("postgres@", "postgres:hush-hush@");
    let refused = Database::open(&url).await.unwrap_err();
    assert!(
        refused.kind() == ErrorKind::Connection
            && refused.to_string().contains("certificate")
            && !refused.to_string().contains("hush"),
        "{refused}"
    );
}
