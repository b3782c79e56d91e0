//! A table file, with its separator, header and types. It is JSON Lines if it starts with a brace, and otherwise CSV.

#![no_main]

use std::sync::LazyLock;

use toolwright_fuzz::{block_on, database};
use toolwright_sql::{Database, ErrorKind, TableFile, quote_name};

static DATABASE: LazyLock<Database> = LazyLock::new(database);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let database = &*DATABASE;
    let name = if bytes.starts_with(b"{") {
        "fuzzed.jsonl"
    } else {
        "fuzzed.csv"
    };
    match block_on(database.load(TableFile::from_bytes(name, bytes))) {
        Ok(tables) => {
            let table = quote_name(&tables[0]);
            block_on(database.query(format!("SELECT * FROM {table}")))
                .expect("a loaded table can be read");
        }
        Err(error) => assert_eq!(error.kind(), ErrorKind::File, "{error}"),
    }
});
