//! What only PostgreSQL has.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::json;
use test_support::engines::{as_ordinary_role, new_postgres, server};
use toolwright_sql::{Connection, Database, ErrorKind, Statement, TableFile, Value};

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
        ("ARRAY[[1, 2], [3, NULL]]", json!([[1, 2], [3, null]])),
        ("'{}'::int[]", json!([])),
        ("'192.0.2.1/24'::inet", json!("192.0.2.1/24")),
        ("ARRAY[point(1, 2)]; ", json!(["(1,2)"])),
        ("int4range(1, 5) -- a range", json!("[1,5)")),
        ("ROW(1, 'a')", json!("(1,a)")),
        ("'09:30+02'::timetz", json!("09:30:00+02")),
        ("'pg_class'::regclass", json!("pg_class")),
        ("'green tea'::tsvector", json!("'green' 'tea'")),
    ] {
        assert_eq!(rows(&database, format!("SELECT {sql}")).await[0][0], want);
    }
    let ordered = database
        .query("SELECT n, n::money AS n FROM generate_series(1, 2) n ORDER BY 1 DESC")
        .await
        .unwrap();
    assert_eq!(
        serde_json::to_value(ordered).unwrap(),
        json!({"columns": ["n", "n"], "rows": [[2, "$2.00"], [1, "$1.00"]]})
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
async fn each_process_has_its_own_files_and_loads_lost_ones_again() {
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
    let schemas = "FROM pg_namespace WHERE nspname LIKE 'toolwright_files_%'";
    let unlogged = "SELECT count(*) FROM pg_class WHERE relpersistence = 'u'";
    assert_eq!(rows(&first, unlogged).await, json!([[0]]));
    assert!(
        first
            .execute("DELETE FROM cups")
            .await
            .unwrap_err()
            .to_string()
            .contains("toolwright import")
    );

    // As if neither had been used for a day.
    let age = format!(
        "DO $$ DECLARE s text; BEGIN FOR s IN SELECT nspname {schemas} LOOP EXECUTE format('COMMENT ON SCHEMA %I IS %L', s, 1); END LOOP; END $$"
    );
    first.execute(age).await.unwrap();
    let third = with_cups(3).await;
    let count = format!("SELECT count(*) {schemas}");
    assert_eq!(rows(&third, &count).await, json!([[1]]));
    assert_eq!(rows(&first, "SELECT * FROM cups").await, json!([[1]]));
    first.close().await;
    assert_eq!(rows(&third, &count).await, json!([[1]]));
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn a_file_may_have_the_name_of_a_system_column() {
    let database = Database::open(&new_postgres().await).await.unwrap();
    database
        .load(TableFile::from_bytes("boxes.csv", "xmin,xmax\n1,2"))
        .await
        .unwrap();
    assert_eq!(
        rows(&database, "SELECT xmax - xmin FROM boxes").await,
        json!([[1]])
    );
    assert_eq!(database.tables().await.unwrap().len(), 1);
    assert_eq!(
        database
            .execute("DELETE FROM boxes")
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::ReadOnly
    );
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn nothing_is_left_in_a_session_for_a_poolers_next_client() {
    let url = new_postgres().await;
    let database = Database::open(&url).await.unwrap();
    database
        .load(TableFile::from_bytes("cups.csv", "size\n1"))
        .await
        .unwrap();
    for kind in ["a", "b", "c"] {
        database
            .execute(format!("CREATE TYPE {kind} AS ENUM ('x')"))
            .await
            .unwrap();
    }
    for kind in ["a", "b", "a"] {
        assert_eq!(
            rows(&database, format!("SELECT 'x'::{kind} FROM cups")).await,
            json!([["x"]])
        );
    }
    let mut transaction = database.begin().await.unwrap();
    for kind in ["b", "c"] {
        transaction
            .query(format!("SELECT 'x'::{kind} FROM cups"))
            .await
            .unwrap();
    }
    transaction.commit().await.unwrap();
    let left = "SELECT current_setting('search_path') LIKE '%toolwright%', count(*) FROM pg_prepared_statements";
    let mut other = Connection::open(&url).await.unwrap();
    assert_eq!(
        other.execute(left).await.unwrap().rows(),
        [[false.into(), 0.into()]]
    );
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn a_role_with_too_many_rights_is_found_out() {
    let url = new_postgres().await;
    let admin = Database::open(&url).await.unwrap();
    let app = Database::open(&as_ordinary_role(&url)).await.unwrap();
    assert_eq!(
        admin.refuse_superuser().await.unwrap_err().kind(),
        ErrorKind::Privileges
    );
    app.refuse_superuser().await.unwrap();
    admin
        .execute("CREATE TABLE toolwright_records (body TEXT)")
        .await
        .unwrap();
    app.refuse_readable_store().await.unwrap();
    admin
        .execute("GRANT SELECT (body) ON toolwright_records TO app")
        .await
        .unwrap();
    assert_eq!(
        app.refuse_readable_store().await.unwrap_err().kind(),
        ErrorKind::Privileges
    );
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn directly_it_takes_the_locations_that_psql_takes() {
    let root = std::env::var("TOOLWRIGHT_TEST_POSTGRES_CERTIFICATE").unwrap();
    let beside = |name: &str| root.replace("server.crt", name);
    let folder = tempfile::tempdir().unwrap();
    let passwords = folder.path().join("pgpass");
    toolwright_common::file::create_private(&passwords, "*:*:*:guarded:hush-hush").unwrap();
    let url = |user: &str, host: &str, keys: &str| {
        server(&format!("postgres?{keys}")).replace("postgres@127.0.0.1", &format!("{user}@{host}"))
    };
    // The certificate is for 127.0.0.1 alone.
    for (url, problem) in [
        (
            url(
                "app",
                "127.0.0.1",
                &format!("sslmode=verify-full&sslrootcert={root}"),
            ),
            "",
        ),
        (
            url(
                "app",
                "localhost",
                &format!("sslmode=verify-ca&sslrootcert={root}"),
            ),
            "",
        ),
        (
            url(
                "app",
                "localhost",
                &format!("sslmode=verify-full&sslrootcert={root}"),
            ),
            "not valid for name",
        ),
        (
            url(
                "app",
                "localhost",
                &format!("sslmode=verify-ca&sslrootcert={}", beside("client.crt")),
            ),
            "sslrootcert=FILE",
        ),
        (
            url(
                "app",
                "localhost",
                "sslmode=allow&client_encoding=UTF8&gssencmode=disable",
            ),
            "",
        ),
        (
            url(
                "certified",
                "127.0.0.1",
                &format!(
                    "sslrootcert={root}&sslcert={}&sslkey={}",
                    beside("client.crt"),
                    beside("client.key")
                ),
            ),
            "",
        ),
        (
            url("certified", "127.0.0.1", &format!("sslrootcert={root}")),
            "client certificate",
        ),
        (
            url(
                "guarded",
                "127.0.0.1",
                &format!("passfile={}", passwords.display()),
            ),
            "",
        ),
        (url("guarded", "127.0.0.1", ""), "password"),
    ] {
        let said = Database::open(&url)
            .await
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
        assert!(
            said.contains(problem) && said.is_empty() == problem.is_empty(),
            "{url}: {said}"
        );
    }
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
