//! A record as a row, and writing many in one commit.

use std::collections::HashMap;
use std::sync::LazyLock;

use toolwright::Record;
use toolwright_sql::Value;

use crate::connection::Connection;
use crate::{Error, column};

const COLUMNS: usize = 10;
/// Statements take a power of two of rows, up to this, so that only a few need preparing.
const MOST_ROWS_A_STATEMENT: usize = 64;

#[derive(Clone)]
pub(crate) struct Row {
    id: String,
    has_ended: bool,
    values: [Value; COLUMNS],
}

impl Row {
    pub(crate) fn of(record: &Record) -> Result<Self, Error> {
        let values = [
            column::key(record.id()),
            column::time(record.started_at()),
            column::key(record.caller_id()),
            column::key(record.session_id()),
            column::key(record.tool()),
            record.parent_id().map_or(Value::Null, column::key),
            Value::from(record.status().map(|status| status.as_str().to_owned())),
            Value::from(record.error_kind().map(|kind| kind.as_str().to_owned())),
            record.tenant().map_or(Value::Null, column::key),
            column::json(record)?,
        ];
        Ok(Self {
            id: record.id().to_owned(),
            has_ended: record.status().is_some(),
            values,
        })
    }

    /// The same record with its JSON in ASCII, for a database whose encoding lacks one of its characters.
    pub(crate) fn with_ascii_body(mut self) -> Self {
        if let [.., Value::Text(json)] = &mut self.values {
            let mut ascii = String::with_capacity(json.len());
            for unit in json.encode_utf16() {
                match u8::try_from(unit) {
                    Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
                    _ => ascii += &format!("\\u{unit:04x}"),
                }
            }
            *json = ascii;
        }
        self
    }

    /// The same with a digest in each column that is not ASCII. A filter on that column will not find it.
    pub(crate) fn with_ascii_columns(mut self) -> Self {
        for value in &mut self.values[..COLUMNS - 1] {
            if let Value::Text(text) = value
                && !text.is_ascii()
            {
                *value = column::digest(text);
            }
        }
        self
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(crate) fn size(&self) -> usize {
        self.values.iter().map(column::size).sum()
    }
}

/// Writes the rows in one transaction. Of two for one call, the later stands.
pub(crate) async fn commit(connection: &mut Connection, rows: &[&Row]) -> Result<(), Error> {
    let rows = latest(rows);
    connection.begin().await?;
    let mut rest = &rows[..];
    while let Some(power) = rest.len().min(MOST_ROWS_A_STATEMENT).checked_ilog2() {
        let (now, later) = rest.split_at(1 << power);
        let sql = upsert(connection.is_sqlite(), power);
        let parameters = now.iter().flat_map(|row| row.values.clone()).collect();
        connection.query(sql, parameters).await?;
        rest = later;
    }
    connection.script("COMMIT").await
}

/// Writes a small row and takes it back, to learn whether the database takes any record at all.
pub(crate) async fn probe(connection: &mut Connection) -> Result<(), Error> {
    connection.begin().await?;
    let sql = "INSERT INTO toolwright_records (id, started_at, caller_id, session_id, tool, body) VALUES ('', 0, '', '', '', '');
        DELETE FROM toolwright_records WHERE id = '';
        COMMIT";
    connection.script(sql).await
}

fn latest<'a>(rows: &[&'a Row]) -> Vec<&'a Row> {
    let numbered = || rows.iter().copied().enumerate();
    let last: HashMap<&str, usize> = numbered().map(|(index, row)| (&*row.id, index)).collect();
    numbered()
        .filter(|(index, row)| last[&*row.id] == *index)
        .map(|(_, row)| row)
        .collect()
}

/// The statement for two to the `power` rows.
fn upsert(is_sqlite: bool, power: u32) -> &'static str {
    // SQLite would search its list of names for each of the hundreds of `$N`.
    static SQLITE: LazyLock<Vec<String>> = LazyLock::new(|| upserts(|_| "?".to_owned()));
    static POSTGRES: LazyLock<Vec<String>> =
        LazyLock::new(|| upserts(|number| format!("${number}")));
    let statements = if is_sqlite { &SQLITE } else { &POSTGRES };
    &statements[power as usize]
}

fn upserts(placeholder: fn(usize) -> String) -> Vec<String> {
    let row = |row: usize| {
        (1..=COLUMNS)
            .map(|column| placeholder(row * COLUMNS + column))
            .collect::<Vec<_>>()
            .join(",")
    };
    let statement = |power: u32| {
        format!(
            "INSERT INTO toolwright_records
                 (id, started_at, caller_id, session_id, tool, parent_id, status, error_kind, tenant, body)
             VALUES ({})
             ON CONFLICT (id) DO UPDATE
                 SET status = excluded.status, error_kind = excluded.error_kind, body = excluded.body",
            (0..1 << power).map(row).collect::<Vec<_>>().join("),(")
        )
    };
    (0..=MOST_ROWS_A_STATEMENT.ilog2()).map(statement).collect()
}
