//! Parquet, a row at a time. A row's number stands for its line.

use bytes::Bytes;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;
use serde_json::Value;

use super::table_file::TOO_LARGE_UNPACKED;
use super::{EachRow, Form, MOST_COLUMNS, OwnedCell, Row, Sheet, TableFile, borrowed};
use crate::Error;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

pub(super) struct Parquet(pub(super) TableFile);

impl Parquet {
    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        self.0
            .error(None, format!("it cannot be read as Parquet ({cause})"))
    }

    fn open(&self) -> Result<Box<dyn FileReader>, Error> {
        let reader: Box<dyn FileReader> = match self.0.bytes() {
            Some(bytes) => Box::new(
                SerializedFileReader::new(Bytes::from_owner(bytes))
                    .map_err(|cause| self.damaged(cause))?,
            ),
            None => Box::new(
                SerializedFileReader::new(self.0.open_on_disk()?)
                    .map_err(|cause| self.damaged(cause))?,
            ),
        };
        let chunks = reader
            .metadata()
            .row_groups()
            .iter()
            .flat_map(|group| group.columns());
        let mut room = self.0.most_unpacked_bytes();
        for chunk in chunks {
            let bytes = chunk
                .uncompressed_size()
                .unsigned_abs()
                .max(chunk.num_values().unsigned_abs());
            room = room
                .checked_sub(bytes)
                .ok_or_else(|| self.0.error(None, TOO_LARGE_UNPACKED))?;
            if chunk.column_descr().converted_type() == ConvertedType::INTERVAL {
                return Err(self.damaged(format!(
                    "`{}` holds intervals; write them as numbers or text",
                    chunk.column_descr().name()
                )));
            }
        }
        Ok(reader)
    }
}

impl Sheet for Parquet {
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error> {
        let reader = self.open()?;
        let fields = reader.metadata().file_metadata().schema().get_fields();
        if fields.len() > MOST_COLUMNS {
            return Err(super::too_wide(&self.0, 1));
        }
        let names: Vec<_> = fields.iter().map(|field| field.name().to_owned()).collect();
        for (line, row) in (1..).zip(
            reader
                .get_row_iter(None)
                .map_err(|cause| self.damaged(cause))?,
        ) {
            let row = row.map_err(|cause| self.damaged(cause))?;
            let cells: Vec<_> = row
                .get_column_iter()
                .zip(fields)
                .map(|((_, value), field)| cell(value, field))
                .collect();
            each(Row {
                line,
                names: &names,
                cells: &borrowed(&cells),
            })?;
        }
        Ok(names)
    }
}

/// The reader gives nanoseconds, which pandas writes, as plain numbers.
fn cell(value: &Field, field: &Type) -> OwnedCell {
    match (value, field.get_basic_info().logical_type_ref()) {
        (Field::Long(nanoseconds), Some(LogicalType::Timestamp(_))) => {
            timestamp(SignedDuration::from_nanos(*nanoseconds))
        }
        (Field::Long(nanoseconds), Some(LogicalType::Time(_))) => {
            time(SignedDuration::from_nanos(*nanoseconds))
        }
        _ => spelt(value),
    }
}

fn spelt(value: &Field) -> OwnedCell {
    match value {
        Field::Null => (String::new(), Form::Free),
        Field::Str(text) => (text.clone(), Form::String),
        Field::Bytes(bytes) => (
            bytes
                .as_utf8()
                .ok()
                .filter(|text| !text.contains('\0'))
                .map_or_else(|| toolwright_common::hex(bytes.data()), str::to_owned),
            Form::String,
        ),
        Field::Float16(number) => (format!("{:?}", number.to_f32()), Form::Literal),
        Field::Float(number) => (format!("{number:?}"), Form::Literal),
        Field::Double(number) => (format!("{number:?}"), Form::Literal),
        Field::Date(days) => timestamp(SignedDuration::from_hours(24 * i64::from(*days))),
        Field::TimestampMillis(count) => timestamp(SignedDuration::from_millis(*count)),
        Field::TimestampMicros(count) => timestamp(SignedDuration::from_micros(*count)),
        Field::TimeMillis(count) => time(SignedDuration::from_millis((*count).into())),
        Field::TimeMicros(count) => time(SignedDuration::from_micros(*count)),
        Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => {
            (nested(value).to_string(), Form::String)
        }
        // A decimal with no fraction is printed with its point.
        _ => (
            value.to_string().trim_end_matches('.').to_owned(),
            Form::Literal,
        ),
    }
}

fn timestamp(since_epoch: SignedDuration) -> OwnedCell {
    let text = EPOCH.checked_add(since_epoch).map_or_else(
        |_| "out of range".to_owned(),
        |time| format!("{} {}", time.date(), time.time()),
    );
    (text, Form::String)
}

fn time(since_midnight: SignedDuration) -> OwnedCell {
    (
        EPOCH.time().wrapping_add(since_midnight).to_string(),
        Form::String,
    )
}

fn nested(value: &Field) -> Value {
    match value {
        Field::Null => Value::Null,
        Field::Group(row) => row
            .get_column_iter()
            .map(|(name, member)| (name.clone(), nested(member)))
            .collect(),
        Field::ListInternal(list) => list.elements().iter().map(nested).collect(),
        Field::MapInternal(map) => map
            .entries()
            .iter()
            .map(|(key, member)| (spelt(key).0, nested(member)))
            .collect(),
        _ => match spelt(value) {
            (text, Form::Literal) => text.parse().unwrap_or(Value::String(text)),
            (text, _) => Value::String(text),
        },
    }
}
