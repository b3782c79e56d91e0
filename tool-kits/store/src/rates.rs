//! Rates. Each run is a numbered row, so a window of N runs is full while the Nth newest is still inside it.

use std::time::Duration;

use toolwright::{RateStore, RateWindow, StoreFuture};
use toolwright_sql::Value;

use crate::connection::{Connection, Rows};
use crate::database::Work;
use crate::{Error, Store, column};

impl RateStore for Store {
    fn count_run(&self, windows: Vec<RateWindow>) -> StoreFuture<'_, Option<(usize, Duration)>> {
        Box::pin(async move {
            self.remove_some_expired().await;
            let rows = self
                .writer
                .run(Work::CountRun(windows), self.timeout)
                .await?;
            let Some(full) = rows.first() else {
                return Ok(None);
            };
            let position = usize::try_from(column::integer(&full[0])?)?;
            let wait = Duration::from_micros(column::integer(&full[1])?.unsigned_abs());
            Ok(Some((position, wait)))
        })
    }
}

/// Gives no row if the run was counted. Otherwise it gives the full window's position, and the microseconds to wait.
pub(crate) async fn count_run(
    connection: &mut Connection,
    windows: &[RateWindow],
) -> Result<Rows, Error> {
    begin_alone(connection, windows).await?;
    let now = column::integer(&column::now())?;
    for (position, window) in (0..).zip(windows) {
        let id = column::key(window.key());
        let period = i64::try_from(window.period().as_micros()).unwrap_or(i64::MAX);
        let runs = i64::try_from(window.runs()).unwrap_or(i64::MAX);

        let sql = "SELECT serial FROM toolwright_rates WHERE id = $1 ORDER BY serial DESC LIMIT 1";
        let serial =
            first_integer(connection.query(sql, vec![id.clone()]).await?)?.unwrap_or(0) + 1;
        let sql = "SELECT started_at FROM toolwright_rates WHERE id = $1 AND serial = $2";
        let oldest = first_integer(
            connection
                .query(sql, vec![id.clone(), Value::Integer(serial - runs)])
                .await?,
        )?;
        let wait = oldest.map_or(0, |started_at| started_at.saturating_add(period) - now);
        if wait > 0 {
            connection.script("ROLLBACK").await?;
            return Ok(vec![vec![Value::Integer(position), Value::Integer(wait)]]);
        }

        let sql = "INSERT INTO toolwright_rates (id, serial, started_at, expires_at) VALUES ($1, $2, $3, $4)";
        let row = vec![
            id,
            Value::Integer(serial),
            Value::Integer(now),
            Value::Integer(now.saturating_add(period)),
        ];
        connection.query(sql, row).await?;
    }
    connection.script("COMMIT").await?;
    Ok(Vec::new())
}

/// No other process counts in these windows until the transaction ends.
async fn begin_alone(connection: &mut Connection, windows: &[RateWindow]) -> Result<(), Error> {
    connection.begin().await?;
    if connection.is_sqlite() {
        return Ok(());
    }
    // In one order, so that two processes cannot wait for each other.
    let mut keys: Vec<_> = windows.iter().map(RateWindow::key).collect();
    keys.sort_unstable();
    for key in keys {
        let sql = "SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))";
        connection.query(sql, vec![column::key(key)]).await?;
    }
    Ok(())
}

fn first_integer(rows: Rows) -> Result<Option<i64>, Error> {
    rows.first().map(|row| column::integer(&row[0])).transpose()
}
