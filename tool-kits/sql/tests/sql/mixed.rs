//! A column that is mostly numbers or dates, and had to stay text.

use serde_json::json;
use test_support::on_both;
use toolwright_sql::{ColumnType, Database, ErrorKind, Statement, TableFile};

use crate::rows;

fn birds() -> TableFile {
    TableFile::from_bytes(
        "birds.csv",
        "name,mass,zip,seen\nAda,950,00501,1/25/2024\nBo,4200,10001,12/31/2023\nCy,heavy,20001,never\nDi,10100,00601,9/13/2023",
    )
}

async fn with_birds(database: Database) -> Database {
    database.load(birds()).await.unwrap();
    database
        .load(TableFile::from_bytes("nests.csv", "name,mass\nAda,12"))
        .await
        .unwrap();
    database
}

on_both!(with_birds => it_is_not_taken_for_numbers, it_can_be_read_as_text, a_setting_resolves_it);

async fn it_is_not_taken_for_numbers(database: Database) {
    for sql in [
        "SELECT sum(mass) FROM birds",
        "SELECT avg(DISTINCT b.\"mass\") FROM birds b JOIN nests USING (name)",
        "SELECT max(MASS) FROM Birds",
        "SELECT * FROM birds ORDER BY mass DESC",
        "SELECT * FROM birds ORDER BY 2",
        "SELECT mass AS m FROM birds ORDER BY m",
        "SELECT name FROM birds WHERE mass > 900",
        "SELECT name FROM birds WHERE '900' < (mass)",
        "SELECT name FROM birds WHERE mass BETWEEN 1 AND 2",
        "SELECT name FROM birds WHERE mass = 950.0",
        "SELECT name FROM birds WHERE mass IN (950)",
        "SELECT mass / 1000 FROM birds",
        "SELECT rank() OVER (ORDER BY mass) FROM birds",
        "SELECT sum(CASE WHEN name <> 'Cy' THEN coalesce(mass, '0') END) FROM birds",
        "WITH b(n, m) AS (SELECT name, mass FROM birds) SELECT max(x) FROM (SELECT m AS x FROM b) AS c",
        "SELECT name FROM nests UNION SELECT mass FROM birds ORDER BY 1",
        "SELECT name FROM nests WHERE mass < (SELECT mass FROM birds LIMIT 1)",
        "SELECT mass FROM birds WHERE mass > 900 AND ?! oops",
    ] {
        let error = database.query(sql).await.expect_err(sql);
        let said = error.to_string();
        assert!(
            error.kind() == ErrorKind::File
                && said.contains("birds.csv:4 has `heavy`")
                && said.contains(r#"missing = ["heavy"]"#),
            "{sql}: {said}"
        );
    }
    let others = [
        Statement::new("SELECT name FROM birds WHERE zip = $1").bind(501),
        Statement::new("SELECT name FROM birds WHERE zip > $1").bind("600"),
        "SELECT sum(zip) FROM birds".into(),
        "SELECT name FROM birds WHERE zip = '501'".into(),
        "SELECT min(seen) FROM birds".into(),
        format!("SELECT mass{} FROM birds", " + 1".repeat(9_000)).into(),
    ];
    for statement in others {
        assert_eq!(
            database.query(statement).await.unwrap_err().kind(),
            ErrorKind::File
        );
    }
    let mut transaction = database.begin().await.unwrap();
    assert_eq!(
        transaction
            .query("SELECT sum(mass) FROM birds")
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::File
    );
}

async fn it_can_be_read_as_text(database: Database) {
    for (sql, want) in [
        (
            "SELECT name FROM birds WHERE mass = 'heavy' OR mass LIKE '9%' ORDER BY name",
            json!([["Ada"], ["Cy"]]),
        ),
        (
            "SELECT count(DISTINCT mass), min(zip) FROM birds WHERE zip >= '00600'",
            json!([[3, "00601"]]),
        ),
        (
            "SELECT max(n.mass) FROM nests n JOIN birds USING (name)",
            json!([[12]]),
        ),
        (
            "SELECT max(mass) FROM (SELECT length(mass) AS mass FROM birds) AS lengths",
            json!([[5]]),
        ),
        (
            "SELECT mass FROM birds ORDER BY mass || '' LIMIT 1",
            json!([["10100"]]),
        ),
    ] {
        assert_eq!(rows(&database, sql).await, want, "{sql}");
    }
    let tables = database.tables().await.unwrap();
    assert_eq!(
        tables[0]
            .columns()
            .iter()
            .map(|column| column.is_mixed())
            .collect::<Vec<_>>(),
        [false, true, false, true]
    );
}

async fn a_setting_resolves_it(database: Database) {
    database
        .reload(birds().with_missing(["heavy", "never"]))
        .await
        .unwrap();
    assert_eq!(
        rows(&database, "SELECT max(mass), min(seen) FROM birds").await,
        json!([[10100, "2023-09-13"]])
    );
    database
        .reload(birds().with_type("mass", ColumnType::Text))
        .await
        .unwrap();
    assert_eq!(
        rows(&database, "SELECT max(mass) FROM birds").await,
        json!([["heavy"]])
    );
}

#[tokio::test]
async fn sqlites_lenient_cast_is_refused_and_uploads_are_checked_too() {
    let uploads = Database::for_files().unwrap().for_uploads().unwrap();
    uploads.load(birds()).await.unwrap();
    assert!(
        uploads
            .query("SELECT sum(CAST(mass AS REAL)) FROM uploads.birds")
            .await
            .unwrap_err()
            .to_string()
            .contains("`to_real`")
    );
    assert_eq!(
        rows(
            &uploads,
            "SELECT sum(to_integer(mass)) FROM birds WHERE mass <> 'heavy'"
        )
        .await,
        json!([[15250]])
    );
}
