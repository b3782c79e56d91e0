//! Tables whose files change.

use serde_json::json;
use test_support::on_both;
use toolwright_sql::{Database, ErrorKind, TableFile};

use crate::rows;

fn teas(text: &str) -> TableFile {
    TableFile::from_bytes("data/teas.csv", text)
}

async fn with_teas(database: Database) -> Database {
    database.load(teas("name,price\nSencha,4")).await.unwrap();
    database
}

on_both!(with_teas => a_reload_replaces_rows_and_columns, a_failed_reload_keeps_the_old_table, an_unloaded_file_frees_its_name);

async fn a_reload_replaces_rows_and_columns(database: Database) {
    assert_eq!(
        rows(&database, "SELECT * FROM teas").await,
        json!([["Sencha", 4]])
    );
    let names = database
        .reload(teas("name,price,stock\nAssam,3,9"))
        .await
        .unwrap();
    assert_eq!(names, ["teas"]);
    assert_eq!(
        rows(&database, "SELECT * FROM teas").await,
        json!([["Assam", 3, 9]])
    );
    assert_eq!(database.tables().await.unwrap().len(), 1);
}

async fn a_failed_reload_keeps_the_old_table(database: Database) {
    let ambiguous = database.reload(teas("name,picked\nAssam,01/02/2024")).await;
    assert_eq!(ambiguous.unwrap_err().kind(), ErrorKind::File);
    let rival = database
        .reload(TableFile::from_bytes("other/teas.csv", "a,b\n1,2"))
        .await;
    assert!(
        rival
            .unwrap_err()
            .to_string()
            .contains("a table `teas` already")
    );
    assert_eq!(
        rows(&database, "SELECT * FROM teas").await,
        json!([["Sencha", 4]])
    );
}

async fn an_unloaded_file_frees_its_name(database: Database) {
    database.unload("data/teas.csv").await.unwrap();
    assert!(database.tables().await.unwrap().is_empty());
    database
        .load(TableFile::from_bytes("other/teas.csv", "a,b\n1,2"))
        .await
        .unwrap();
    database.unload("data/teas.csv").await.unwrap();
    assert_eq!(rows(&database, "SELECT * FROM teas").await, json!([[1, 2]]));
}

#[tokio::test]
async fn on_sqlite_a_running_query_does_not_hold_a_reload_up() {
    let database = with_teas(Database::temporary().unwrap()).await;
    let endless = "WITH RECURSIVE n(i) AS (SELECT price FROM teas UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
    let reload = async {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        database.reload(teas("name,price\nAssam,3")).await.unwrap();
    };
    tokio::select! {
        ended = database.query(endless) => panic!("{ended:?}"),
        () = reload => {}
    }
    assert_eq!(
        rows(&database, "SELECT name FROM teas").await,
        json!([["Assam"]])
    );
}
