//! SQLite without the store.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::Connection;

/// The floor: one table without indexes, `batch` rows a commit, synced as the store syncs.
pub fn insert(path: &Path, body: &str, rows: usize, batch: usize) -> Duration {
    let run = || -> rusqlite::Result<Duration> {
        let connection = Connection::open(path)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (body TEXT)",
        )?;
        let mut insert = connection.prepare("INSERT INTO t VALUES (?)")?;
        let start = Instant::now();
        for _ in 0..rows / batch {
            connection.execute_batch("BEGIN")?;
            (0..batch).try_for_each(|_| insert.execute([body]).map(drop))?;
            connection.execute_batch("COMMIT")?;
        }
        Ok(start.elapsed())
    };
    run().expect("a writable database")
}

/// How many calls another connection sees with their outcome.
pub fn ended_records(path: &Path) -> usize {
    let sql = "SELECT count(*) FROM toolwright_records WHERE status IS NOT NULL";
    let count = Connection::open(path)
        .and_then(|connection| connection.query_row(sql, [], |row| row.get::<_, u32>(0)));
    count.expect("a readable store") as usize
}
