//! What the targets share. libFuzzer aborts on any panic, also on one that the product would catch.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use toolwright_sql::{Database, TableFile};

pub fn block_on<F: Future>(future: F) -> F::Output {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(future)
}

/// With the table `orders`.
pub fn database() -> Database {
    let orders =
        "id,ordered_on,channel,amount,paid\n1,2024-05-17,web,12.5,true\n2,2024-06-01,shop,3,false";
    let database = Database::temporary().unwrap();
    block_on(database.load(TableFile::from_bytes("orders.csv", orders))).unwrap();
    database
}

/// The first line, which chooses what is fuzzed, and the rest.
pub fn split(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}
