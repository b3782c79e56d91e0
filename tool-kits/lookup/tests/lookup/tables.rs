use std::time::Duration;

use serde_json::json;
use test_support::assert_error;
use toolwright::{Dialect, ErrorKind, Policy, Registry, ToolError, tool};
use toolwright_lookup::{Documents, Ranking, Tables, ToolSearch};
use toolwright_sql::{Database, Rows, TableFile};

use crate::found;
use crate::index::Meanings;

async fn shop() -> Database {
    let database = Database::temporary().unwrap();
    for (name, text) in [
        (
            "orders.csv",
            "id,customerName,shipped_on,total,coupon,channel\n1,Ada,2024-01-31,4.5,,web",
        ),
        (
            "order_lines.csv",
            "order_id,order_number,order_date\n1,2,2024-01-31",
        ),
        ("teas.csv", "name,origin\nSencha,Japan"),
    ] {
        database
            .load(TableFile::from_bytes(name, text))
            .await
            .unwrap();
    }
    database.describe("teas", "The products that we sell.");
    database
}

async fn with_sql() -> Registry {
    Tables::new(shop().await)
        .with_sql()
        .attach(Registry::builder())
        .build()
        .unwrap()
}

#[tokio::test]
async fn a_table_is_found_by_name_description_or_column_and_an_exact_name_wins() {
    let session = with_sql().await.session();
    for (query, want) in [
        ("Orders", &["orders", "order_lines"][..]),
        ("order lines", &["order_lines", "orders"]),
        ("the order number of all orders", &["orders", "order_lines"]),
        ("Which customer?", &["orders"]),
        ("product", &["teas"]),
        ("", &["order_lines", "orders", "teas"]),
        ("weather", &[]),
    ] {
        assert_eq!(
            found(&session, "table_lookup", query, "name").await,
            want,
            "{query}"
        );
    }
    session
        .get::<Database>("database")
        .unwrap()
        .execute("CREATE TABLE weather (rain REAL)")
        .await
        .unwrap();
    let want = json!([{"name": "weather", "columns": [{"name": "rain", "type": "real"}]}]);
    assert_eq!(
        session
            .call("table_lookup", r#"{"query": "rain"}"#)
            .await
            .to_value(),
        want
    );
}

#[tokio::test]
async fn tables_are_embedded_once() {
    let meanings = Meanings::default();
    let tables = Tables::new(shop().await).with_ranking(Ranking::blended(meanings.clone()));
    let session = tables
        .attach(Registry::builder())
        .build()
        .unwrap()
        .session();
    for _ in 0..2 {
        assert_eq!(
            found(&session, "table_lookup", "beverages", "name").await,
            ["teas"]
        );
    }
    assert_eq!(
        (meanings.0.lock().unwrap().len(), session.tools().count()),
        (3 + 2, 1)
    );
}

#[tokio::test]
async fn sql_reads_and_a_mistake_is_the_models_to_mend() {
    let tools = with_sql()
        .await
        .to_builder()
        .policy(Policy::new().timeout(Duration::from_secs(2)))
        .build()
        .unwrap();
    let session = tools.session();
    let run = |sql: &str| session.call("run_sql", json!({"sql": sql, "limit": 1}));
    assert_eq!(
        run("SELECT name FROM teas;").await.text(),
        r#"{"columns":["name"],"rows":[["Sencha"]]}"#
    );
    assert_eq!(
        session.get::<Rows>("sql_result").unwrap().rows(),
        [["Sencha".into()]]
    );
    assert_eq!(run("SELECT 1 UNION SELECT 2").await.to_value()["cut"], true);
    assert_error(
        &run("SELECT colour FROM teas").await,
        ErrorKind::InvalidArguments,
        &["no such column: colour"],
    );
    assert_error(
        &run("DROP TABLE teas").await,
        ErrorKind::InvalidArguments,
        &["read-only"],
    );
    assert_error(
        &run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n")
            .await,
        ErrorKind::Timeout,
        &[],
    );
}

#[tokio::test]
async fn an_uploaded_table_is_found_and_queried_by_its_owner_alone() {
    let tools = with_sql().await;
    let owner = tools.session();
    let other = tools.session();
    let join = json!({"sql": "SELECT origin, stars FROM uploads.ratings JOIN teas USING (name)"});
    for stars in [4, 5] {
        owner
            .artifacts()
            .save(
                "ratings.csv",
                "text/csv",
                format!("name;stars\nSencha;{stars}"),
            )
            .await
            .unwrap();
        assert_eq!(
            found(&owner, "table_lookup", "stars", "schema").await,
            ["uploads"]
        );
        assert_eq!(
            owner.call("run_sql", &join).await.to_value()["rows"],
            json!([["Japan", stars]])
        );
    }
    other
        .artifacts()
        .save("ragged.csv", "text/csv", "a,b\n1,2\n1,2,3\n4,5")
        .await
        .unwrap();
    let nothing = other.call("table_lookup", r#"{"query": "ratings"}"#).await;
    assert!(nothing.text() == "[]" && format!("{:?}", nothing.parts()).contains("ragged.csv:3"));
    assert_error(
        &other.call("run_sql", &join).await,
        ErrorKind::InvalidArguments,
        &["no such table"],
    );
}

#[tokio::test]
async fn a_users_tool_reads_the_database() {
    /// Count the teas.
    #[tool(manual, requires(database))]
    async fn count(database: &Database) -> Result<usize, ToolError> {
        Ok(database.query("SELECT * FROM teas").await?.rows().len())
    }
    assert_eq!(
        with_sql()
            .await
            .with_tool(count_tool())
            .unwrap()
            .call("count", "")
            .await
            .text(),
        "1"
    );
}

#[tokio::test]
async fn every_lookup_is_read_only_described_and_strict() {
    let builder = Documents::load([""; 0])
        .await
        .unwrap()
        .attach(with_sql().await.to_builder());
    let tools = ToolSearch::new().attach(builder).build().unwrap();
    let report = toolwright::check(tools.tools(), Dialect::ALL);
    assert!(
        report.is_clean()
            && tools.tools().len() == 4
            && tools.tools().all(|tool| tool.spec().is_read_only()),
        "{report}"
    );
}
