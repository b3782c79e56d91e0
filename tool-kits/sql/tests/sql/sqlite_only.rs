//! What only SQLite has.

use serde_json::json;
use tempfile::TempDir;
use toolwright_sql::{Database, ErrorKind, TableFile};

use crate::rows;

async fn made_with(script: &str) -> (Database, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.db");
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch(script)
        .unwrap();
    (
        Database::open(path.to_str().unwrap()).await.unwrap(),
        folder,
    )
}

#[tokio::test]
async fn virtual_tables_and_old_views_can_be_read() {
    let (database, _folder) = made_with(
        r#"CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('green tea');
        CREATE VIRTUAL TABLE places USING rtree(id, west, east); INSERT INTO places VALUES (1, 2, 3);
        CREATE TABLE teas (name); INSERT INTO teas VALUES ('Sencha');
        CREATE VIEW kinds AS SELECT name, "green" AS kind FROM teas"#,
    )
    .await;
    assert_eq!(
        rows(&database, "SELECT body FROM notes WHERE notes MATCH 'tea'").await,
        json!([["green tea"]])
    );
    assert_eq!(
        rows(&database, "SELECT id FROM places WHERE west < 5").await,
        json!([[1]])
    );
    assert_eq!(
        rows(
            &database,
            r#"SELECT "kind" FROM kinds WHERE name <> 'it''s'"#
        )
        .await,
        json!([["green"]])
    );
    assert_eq!(database.tables().await.unwrap().len(), 4);
    for sql in [
        "DELETE FROM places_node RETURNING nodeno",
        "DELETE FROM places",
        "INSERT INTO notes VALUES ('x')",
        "PRAGMA page_size = 512",
        r#"SELECT "knid" FROM kinds"#,
    ] {
        assert!(database.query(sql).await.is_err(), "{sql}");
    }
}

#[tokio::test]
async fn a_store_in_the_same_file_is_out_of_reach() {
    let (database, folder) = made_with("CREATE TABLE toolwright_records (body); CREATE VIEW bodies AS SELECT body FROM toolwright_records; CREATE TABLE loot (body)").await;
    for sql in [
        "SELECT body FROM toolwright_records",
        "SELECT count(*) FROM main.TOOLWRIGHT_RECORDS",
        "SELECT * FROM bodies",
    ] {
        assert!(
            database
                .query(sql)
                .await
                .unwrap_err()
                .to_string()
                .contains("no tool can use it"),
            "{sql}"
        );
    }
    let copy = format!("VACUUM INTO '{}'", folder.path().join("copy").display());
    for sql in [
        "INSERT INTO loot SELECT body FROM toolwright_records",
        "DELETE FROM toolwright_records",
        "ALTER TABLE toolwright_records RENAME TO mine",
        "DROP TABLE toolwright_records",
        &copy,
    ] {
        assert!(database.execute(sql).await.is_err(), "{sql}");
    }
}

#[tokio::test]
async fn a_write_that_would_not_last_is_an_error() {
    let (with_own, _folder) = made_with("CREATE TABLE teas (name)").await;
    let without = Database::for_files().unwrap();
    for database in [&with_own, &without] {
        database
            .load(TableFile::from_bytes("cups.csv", "size\n1"))
            .await
            .unwrap();
        for sql in [
            "UPDATE cups SET size = 2",
            "DELETE FROM cups",
            "DROP TABLE cups",
            "ALTER TABLE cups ADD COLUMN a",
            "CREATE TABLE files.more (a)",
        ] {
            let error = database.execute(sql).await.unwrap_err();
            assert!(
                error.kind() == ErrorKind::ReadOnly
                    && error.to_string().contains("toolwright import"),
                "{sql}: {error}"
            );
        }
    }
    with_own
        .execute("INSERT INTO teas SELECT size FROM cups")
        .await
        .unwrap();
    assert!(
        without
            .execute("CREATE TABLE notes (text)")
            .await
            .unwrap_err()
            .to_string()
            .contains("set `database`")
    );

    let temporary = Database::temporary().unwrap();
    temporary
        .load(TableFile::from_bytes("cups.csv", "size\n1"))
        .await
        .unwrap();
    assert_eq!(
        temporary
            .execute("DELETE FROM cups")
            .await
            .unwrap()
            .changed(),
        1
    );
}

#[cfg(unix)]
#[tokio::test]
async fn copies_of_data_are_private_and_go_with_close() {
    use std::os::unix::fs::PermissionsExt;
    let database = Database::temporary().unwrap();
    let uploads = database.for_uploads().unwrap();
    let files = uploads.execute("PRAGMA database_list").await.unwrap();
    let folders: Vec<_> = files
        .rows()
        .iter()
        .filter_map(|row| std::path::Path::new(row[2].as_str()?).parent())
        .collect();
    assert!(
        folders.len() == 3
            && folders
                .iter()
                .all(|folder| folder.metadata().unwrap().permissions().mode() & 0o777 == 0o700)
    );
    database.close().await;
    assert!(folders.iter().all(|folder| !folder.exists()));
    assert!(uploads.query("SELECT 1").await.is_err());
}

#[tokio::test]
async fn it_has_the_usual_mathematics() {
    let database = Database::for_files().unwrap();
    let sql = "SELECT sqrt(9), ln(1), log10(100), exp(0), mod(7, 4), median(column1) FROM (VALUES (1), (2), (9))";
    assert_eq!(
        rows(&database, sql).await,
        json!([[3.0, 0.0, 2.0, 1.0, 3.0, 2.0]])
    );
    assert!(database.query("SELECT sqrt(-1)").await.is_err());
}
