//! Removing old rows, in steps so small that calls are recorded in between.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime};

use crate::{Error, Store, column};

const RECORDS_A_STEP: usize = 500;
/// An artifact may be large.
const ARTIFACTS_A_STEP: usize = 16;
/// Each write adds at most four rows that expire, so removing them keeps up.
const WRITES_BETWEEN_REMOVALS: usize = 64;
const EXPIRED_A_STEP: usize = 512;

impl Store {
    /// Removes the records of the calls that came in before this time, and says how many.
    ///
    /// # Errors
    ///
    /// The store's database cannot be reached, or does not answer in time.
    pub async fn prune_history(&self, before: SystemTime) -> Result<usize, Error> {
        self.prune("toolwright_records", "started_at", before, RECORDS_A_STEP)
            .await
    }

    /// Removes the artifacts that were saved before this time, and says how many.
    ///
    /// # Errors
    ///
    /// The store's database cannot be reached, or does not answer in time.
    pub async fn prune_artifacts(&self, before: SystemTime) -> Result<usize, Error> {
        self.prune(
            "toolwright_artifacts",
            "created_at",
            before,
            ARTIFACTS_A_STEP,
        )
        .await
    }

    async fn prune(
        &self,
        table: &str,
        time: &str,
        before: SystemTime,
        step: usize,
    ) -> Result<usize, Error> {
        let oldest =
            format!("SELECT id FROM {table} WHERE {time} < $1 ORDER BY {time} LIMIT {step}");
        let sql = format!("DELETE FROM {table} WHERE id IN ({oldest}) RETURNING {time}");
        let mut removed = 0;
        loop {
            let started = Instant::now();
            match self.change(&sql, [column::time(before)]).await?.len() {
                0 => return Ok(removed),
                count => removed += count,
            }
            // SQLite has no queue for its lock, so another process gets it only while we leave it free.
            tokio::time::sleep(started.elapsed()).await;
        }
    }

    /// Now and then, removes keys and counted runs that have expired. Nothing reads them, so a failure can wait.
    pub(crate) async fn remove_some_expired(&self) {
        if !self
            .expiring_writes
            .fetch_add(1, Relaxed)
            .is_multiple_of(WRITES_BETWEEN_REMOVALS)
        {
            return;
        }
        for (table, key) in [
            ("toolwright_keys", "id"),
            ("toolwright_rates", "id, serial"),
        ] {
            let expired =
                format!("SELECT {key} FROM {table} WHERE expires_at <= $1 LIMIT {EXPIRED_A_STEP}");
            let sql =
                format!("DELETE FROM {table} WHERE expires_at <= $1 AND ({key}) IN ({expired})");
            let _ = self.change(sql, [column::now()]).await;
        }
    }
}
