//! A fresh database, and a way to reach into it behind the store's back.

use std::time::Duration;

use tempfile::TempDir;
use toolwright::Record;
use toolwright_store::{Filter, Store};

pub(crate) struct Database {
    pub(crate) location: String,
    folder: Option<TempDir>,
}

impl Database {
    pub(crate) fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            location: folder
                .path()
                .join("new folder/store.db")
                .display()
                .to_string(),
            folder: Some(folder),
        }
    }

    pub(crate) fn postgres(name: &str) -> Self {
        let name = &name[..name.len().min(60)];
        Self::server().run(&format!("CREATE DATABASE {name}"));
        Self {
            location: Self::server()
                .location
                .replace("/postgres?", &format!("/{name}?")),
            folder: None,
        }
    }

    pub(crate) fn server() -> Self {
        let port: u16 = std::env::var("TOOLWRIGHT_TEST_POSTGRES_PORT")
            .expect("run `scripts/test postgres`")
            .parse()
            .unwrap();
        Self {
            location: format!(
                "postgres://postgres@127.0.0.1:{port}/postgres?application_name=tests"
            ),
            folder: None,
        }
    }

    pub(crate) fn is_sqlite(&self) -> bool {
        self.folder.is_some()
    }

    /// A loaded machine must not turn into a timeout.
    pub(crate) async fn open(&self) -> Store {
        Store::open(&self.location)
            .await
            .unwrap()
            .with_timeout(Duration::from_secs(120))
    }

    pub(crate) fn run(&self, sql: &str) {
        self.hold(sql)();
    }

    /// Runs `sql`, and keeps its connection open until the result is called.
    pub(crate) fn hold(&self, sql: &str) -> Box<dyn FnOnce()> {
        if self.is_sqlite() {
            let connection = rusqlite::Connection::open(&self.location).unwrap();
            connection.execute_batch(sql).unwrap();
            return Box::new(move || drop(connection));
        }
        let mut client = tokio::task::block_in_place(|| {
            postgres::Client::connect(&self.location, postgres::NoTls).unwrap()
        });
        tokio::task::block_in_place(|| client.batch_execute(sql).unwrap());
        Box::new(move || tokio::task::block_in_place(|| drop(client)))
    }

    /// Makes every write of a record fail, until it is called with `false`.
    pub(crate) fn refuse_records(&self, refuse: bool) {
        self.run(if refuse {
            "ALTER TABLE toolwright_records RENAME TO away"
        } else {
            "ALTER TABLE away RENAME TO toolwright_records"
        });
    }
}

/// Every page.
pub(crate) async fn history(store: &Store, filter: Filter) -> Vec<Record> {
    let mut page = store.history(&filter).await.unwrap();
    let mut records = page.records().to_vec();
    while let Some(cursor) = page.next_cursor() {
        page = store.history(&filter.clone().cursor(cursor)).await.unwrap();
        assert!(!page.records().is_empty());
        records.extend_from_slice(page.records());
    }
    records
}
