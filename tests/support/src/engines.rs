//! One test on SQLite and on the PostgreSQL that `scripts/with-postgres` starts.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use toolwright_sql::Database;

/// The URL of a database on that server.
pub fn server(database: &str) -> String {
    let port = std::env::var("TOOLWRIGHT_TEST_POSTGRES_PORT").expect("run it with `scripts/test`");
    format!("postgres://postgres@127.0.0.1:{port}/{database}")
}

/// The URL of an empty database there.
pub async fn new_postgres() -> String {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, SeqCst));
    Database::open(&server("postgres"))
        .await
        .unwrap()
        .execute(format!("CREATE DATABASE {name} OWNER app"))
        .await
        .unwrap();
    server(&name)
}

/// The same URL for the role that owns each new database, and is no superuser.
pub fn as_ordinary_role(url: &str) -> String {
    url.replace("postgres@", "app@")
}

/// An empty database there.
pub async fn postgres() -> Database {
    Database::open(&new_postgres().await).await.unwrap()
}

/// Runs each function on both, with what the first makes of an empty database.
#[macro_export]
macro_rules! on_both {
    ($prepare:ident => $($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn on_sqlite() {
                super::$test(super::$prepare(toolwright_sql::Database::temporary().unwrap()).await).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL, which scripts/test starts"]
            async fn on_postgres() {
                super::$test(super::$prepare($crate::engines::postgres().await).await).await;
            }
        }
    )*};
}
