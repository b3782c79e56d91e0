//! Values to and from DuckDB, which gives its results as Arrow's arrays.

use duckdb::arrow::array::{Array, AsArray};
use duckdb::arrow::datatypes::{DataType, Float64Type, Int64Type, TimeUnit};
use duckdb::arrow::util::display::array_value_to_string;
use duckdb::types::Value as Bound;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::{Error, ErrorKind, Value};

pub(super) fn parameter(value: &Value) -> Bound {
    match value {
        Value::Null => Bound::Null,
        Value::Bool(flag) => Bound::Boolean(*flag),
        Value::Integer(number) => Bound::BigInt(*number),
        Value::Float(number) => Bound::Double(*number),
        Value::Decimal(digits) => match (digits.parse(), crate::value::exact_float(digits)) {
            (Ok(whole), _) => Bound::BigInt(whole),
            (_, Some(float)) => Bound::Double(float),
            _ => Bound::Text(digits.clone()),
        },
        Value::Text(text) | Value::Json(text) => Bound::Text(text.clone()),
        Value::Bytes(bytes) => Bound::Blob(bytes.clone()),
        Value::List(_) => Bound::Text(value.to_json().to_string()),
    }
}

pub(super) fn cell(column: &dyn Array, index: usize) -> Result<Value, Error> {
    if column.is_null(index) {
        return Ok(Value::Null);
    }
    let text = || array_value_to_string(column, index).map_err(unreadable);
    Ok(match column.data_type() {
        DataType::Null => Value::Null,
        DataType::Boolean => Value::Bool(column.as_boolean().value(index)),
        DataType::Int64 => Value::Integer(column.as_primitive::<Int64Type>().value(index)),
        DataType::Float64 => Value::Float(column.as_primitive::<Float64Type>().value(index)),
        DataType::Float32 => text()?.parse().map_or(Value::Null, Value::Float),
        DataType::Utf8 => column.as_string::<i32>().value(index).into(),
        DataType::Binary => Value::Bytes(column.as_binary::<i32>().value(index).to_vec()),
        DataType::Timestamp(unit, zone) => time(column, index, *unit, zone.is_some())?,
        DataType::List(_) => Value::List(cells(&column.as_list::<i32>().value(index))?),
        DataType::FixedSizeList(..) => {
            Value::List(cells(&column.as_fixed_size_list().value(index))?)
        }
        DataType::Map(..) => Value::List(cells(&column.as_map().value(index))?),
        DataType::Struct(fields) => {
            let mut members = indexmap::IndexMap::new();
            for (field, values) in fields.iter().zip(column.as_struct().columns()) {
                members.insert(field.name(), cell(values, index)?);
            }
            Value::Json(serde_json::to_string(&members).map_err(unreadable)?)
        }
        kind if kind.is_numeric() => {
            let digits = text()?;
            digits
                .parse()
                .map_or(Value::Decimal(digits), Value::Integer)
        }
        _ => Value::Text(text()?),
    })
}

fn cells(items: &dyn Array) -> Result<Vec<Value>, Error> {
    (0..items.len()).map(|index| cell(items, index)).collect()
}

fn time(column: &dyn Array, index: usize, unit: TimeUnit, has_zone: bool) -> Result<Value, Error> {
    let counts = duckdb::arrow::compute::cast(&column.slice(index, 1), &DataType::Int64)
        .map_err(unreadable)?;
    let count = counts.as_primitive::<Int64Type>().value(0);
    let since_1970 = match unit {
        TimeUnit::Second => SignedDuration::from_secs(count),
        TimeUnit::Millisecond => SignedDuration::from_millis(count),
        TimeUnit::Microsecond => SignedDuration::from_micros(count),
        TimeUnit::Nanosecond => SignedDuration::from_nanos(count),
    };
    let time = Offset::UTC.to_datetime(Timestamp::from_duration(since_1970).map_err(unreadable)?);
    Ok(Value::Text(format!(
        "{} {}{}",
        time.date(),
        time.time(),
        if has_zone { "Z" } else { "" }
    )))
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Statement,
        format!("a value cannot be read ({cause}); cast its column to VARCHAR"),
    )
}
