//! Tables that are kept from one start to the next.

use std::path::Path;

use serde_json::json;
use test_support::engines::new_postgres;
use toolwright_sql::{ColumnType, Database, TableFile};

use crate::rows;

async fn start(location: &str, folder: &Path, files: &[TableFile]) -> Database {
    Database::open(location)
        .await
        .unwrap()
        .with_cache(folder.join("cache"), files)
        .await
        .unwrap()
}

/// A table that can be read before `load` was not read from its file.
async fn only_what_changed_is_read_again(location: &str, folder: &Path) {
    let file = |name: &str| TableFile::new(name).in_folder(folder);
    let names = async |database: &Database| {
        database
            .tables()
            .await
            .unwrap()
            .iter()
            .map(|table| table.name().to_owned())
            .collect::<Vec<_>>()
    };
    let mut files = ["changed.csv", "kept.csv", "retyped.csv", "unwanted.csv"]
        .map(file)
        .to_vec();
    for name in ["changed.csv", "kept.csv", "retyped.csv", "unwanted.csv"] {
        std::fs::write(folder.join(name), "Title\nname,mass\nAda,1\nBo,heavy").unwrap();
    }
    let first = start(location, folder, &files).await;
    for file in &files {
        first.load(file.clone()).await.unwrap();
    }
    let beside = start(location, folder, &files).await;
    assert!(names(&beside).await.is_empty());
    drop((first, beside));

    std::fs::write(
        folder.join("changed.csv"),
        "Title\nname,mass\nAda,2\nBo,heavy",
    )
    .unwrap();
    files[2] = file("retyped.csv").with_type("mass", ColumnType::Text);
    files.pop();
    let second = start(location, folder, &files).await;
    assert_eq!(names(&second).await, ["kept"]);
    assert_eq!(second.tables().await.unwrap()[0].notes().len(), 1);
    assert!(
        second
            .query("SELECT sum(mass) FROM kept")
            .await
            .unwrap_err()
            .to_string()
            .contains("kept.csv:4")
    );
    for file in &files {
        second.load(file.clone()).await.unwrap();
    }
    assert_eq!(
        rows(
            &second,
            "SELECT changed.mass, kept.mass FROM changed JOIN kept USING (name) WHERE name = 'Ada'"
        )
        .await,
        json!([["2", "1"]])
    );

    second
        .import(file("retyped.csv").with_missing(["heavy"]), Some("kept"))
        .await
        .unwrap();
    drop(second);
    let third = start(location, folder, &files).await;
    assert_eq!(
        rows(&third, "SELECT max(mass) FROM kept").await,
        json!([[1]])
    );
    assert!(
        third
            .load(file("kept.csv"))
            .await
            .unwrap_err()
            .to_string()
            .contains("take it out of `tables`")
    );
}

#[tokio::test]
async fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.db");
    std::fs::write(&path, "").unwrap();
    let location = path.to_str().unwrap();
    only_what_changed_is_read_again(location, folder.path()).await;

    std::fs::write(folder.path().join("cache/0/files"), "damaged".repeat(1000)).unwrap();
    let file = TableFile::new(folder.path().join("changed.csv"));
    let database = start(location, folder.path(), std::slice::from_ref(&file)).await;
    database.load(file).await.unwrap();
    assert_eq!(
        rows(&database, "SELECT count(*) FROM changed").await,
        json!([[2]])
    );
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn on_postgres() {
    only_what_changed_is_read_again(&new_postgres().await, tempfile::tempdir().unwrap().path())
        .await;
}
