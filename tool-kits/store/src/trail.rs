//! Writing the audit trail.

use std::collections::HashMap;
use std::future::ready;

use toolwright::{AuditSink, Record, StoreFuture};

use crate::database::{Connection, Value};
use crate::worker::Answer;
use crate::{Error, Store};

const COLUMNS: usize = 9;
/// Statements take a power of two of rows, up to this, so that only a few need preparing.
const MOST_ROWS_A_STATEMENT: usize = 64;

pub(crate) struct Row {
    id: String,
    has_ended: bool,
    values: [Value; COLUMNS],
}

impl Row {
    fn of(record: &Record) -> Result<Self, Error> {
        let values = [
            Value::key(record.id()),
            Value::time(record.started_at()),
            Value::key(record.caller_id()),
            Value::key(record.session_id()),
            Value::key(record.tool()),
            record.parent_id().map_or(Value::Text(None), Value::key),
            Value::Text(record.status().map(|status| status.as_str().to_owned())),
            Value::Text(record.error_kind().map(|kind| kind.as_str().to_owned())),
            Value::json(record)?,
        ];
        Ok(Self {
            id: record.id().to_owned(),
            has_ended: record.status().is_some(),
            values,
        })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(crate) fn size(&self) -> usize {
        self.values.iter().map(Value::size).sum()
    }
}

/// Writes the rows in one transaction. Of two for one call, the later stands.
pub(crate) fn commit(connection: &mut dyn Connection, rows: &[&Row]) -> Result<(), Error> {
    let latest: HashMap<&str, usize> = rows
        .iter()
        .enumerate()
        .map(|(index, row)| (&*row.id, index))
        .collect();
    let rows: Vec<_> = rows
        .iter()
        .enumerate()
        .filter(|(index, row)| latest[&*row.id] == *index)
        .map(|(_, row)| row)
        .collect();
    connection.script("BEGIN")?;
    let mut rest = &rows[..];
    while let Some(power) = rest.len().min(MOST_ROWS_A_STATEMENT).checked_ilog2() {
        let (now, later) = rest.split_at(1 << power);
        let parameters: Vec<_> = now.iter().flat_map(|row| &row.values).collect();
        connection.query(upsert(power as usize), &parameters)?;
        rest = later;
    }
    connection.script("COMMIT")
}

/// The statement for two to the `power` rows.
fn upsert(power: usize) -> &'static str {
    static STATEMENTS: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| {
        let row = |row: usize| {
            (1..=COLUMNS)
                .map(|column| format!("${}", row * COLUMNS + column))
                .collect::<Vec<_>>()
                .join(",")
        };
        let statement = |power: u32| {
            format!(
                "INSERT INTO toolwright_records
                     (id, started_at, caller_id, session_id, tool, parent_id, status, error_kind, body)
                 VALUES ({})
                 ON CONFLICT (id) DO UPDATE
                     SET status = excluded.status, error_kind = excluded.error_kind, body = excluded.body",
                (0..1 << power).map(row).collect::<Vec<_>>().join("),(")
            )
        };
        (0..=MOST_ROWS_A_STATEMENT.ilog2()).map(statement).collect()
    });
    &STATEMENTS[power]
}

impl Store {
    /// Waits until the record of every call that has ended is committed.
    pub async fn flush(&self) -> Result<(), Error> {
        self.writer.record(None).within(self.timeout).await
    }

    fn hand_over(&self, record: &Record) -> StoreFuture<'static, ()> {
        let answer = Row::of(record).map(|row| self.writer.record(Some(row)));
        let timeout = self.timeout;
        if self.is_durable {
            Box::pin(async move { Ok(answer?.within(timeout).await?) })
        } else {
            Box::pin(ready(
                answer.and_then(Answer::was_queued).map_err(Into::into),
            ))
        }
    }
}

impl AuditSink for Store {
    fn begin(&self, record: &Record) -> StoreFuture<'static, ()> {
        if self.is_durable {
            self.hand_over(record)
        } else {
            Box::pin(ready(Ok(())))
        }
    }

    fn end(&self, record: Record) -> StoreFuture<'static, ()> {
        self.hand_over(&record)
    }
}
