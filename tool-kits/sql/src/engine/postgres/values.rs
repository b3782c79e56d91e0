//! Values on the wire. Parameters go as text, which the server reads as whatever type it needs there.

use std::fmt::Write;

use bytes::{Buf, BytesMut};
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use tokio_postgres::Row;
use tokio_postgres::types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};
use toolwright_common::hex;

use crate::{Error, ErrorKind, Value};

type Failure = Box<dyn std::error::Error + Send + Sync>;

const MOST_DIMENSIONS: u32 = 6;
const EPOCH: DateTime = date(2000, 1, 1).at(0, 0, 0, 0);

#[derive(Debug)]
pub(super) struct Parameter<'a>(pub(super) &'a Value);

impl Parameter<'_> {
    /// As text, bytes would be twice their size.
    fn raw_bytes(&self, kind: &Type) -> Option<&[u8]> {
        match self.0 {
            Value::Bytes(bytes) if *kind == Type::BYTEA => Some(bytes),
            _ => None,
        }
    }
}

impl ToSql for Parameter<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        if let Some(bytes) = self.raw_bytes(kind) {
            out.extend_from_slice(bytes);
            return Ok(IsNull::No);
        }
        Ok(spelt(self.0)
            .map(|text| out.extend_from_slice(text.as_bytes()))
            .map_or(IsNull::Yes, |()| IsNull::No))
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, kind: &Type) -> Format {
        if self.raw_bytes(kind).is_some() {
            Format::Binary
        } else {
            Format::Text
        }
    }

    to_sql_checked!();
}

fn spelt(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => flag.to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Decimal(text) | Value::Text(text) | Value::Json(text) => text.clone(),
        Value::Bytes(bytes) => format!(r"\x{}", hex(bytes)),
        Value::List(items) => {
            let quoted =
                |text: String| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
            let item = |item: &Value| {
                spelt(item).map(|text| {
                    if let Value::List(_) = item {
                        text
                    } else {
                        quoted(text)
                    }
                })
            };
            format!(
                "{{{}}}",
                items
                    .iter()
                    .map(|value| item(value).unwrap_or_else(|| "NULL".to_owned()))
                    .collect::<Vec<_>>()
                    .join(",")
            )
        }
    })
}

/// The types that [`Cell`] reads, apart from enums, domains and arrays.
const READABLE: [&str; 26] = [
    "text",
    "varchar",
    "bpchar",
    "name",
    "char",
    "citext",
    "xml",
    "unknown",
    "void",
    "bool",
    "int2",
    "int4",
    "int8",
    "oid",
    "float4",
    "float8",
    "numeric",
    "bytea",
    "json",
    "jsonb",
    "uuid",
    "date",
    "timestamp",
    "timestamptz",
    "time",
    "interval",
];

pub(super) fn is_readable(kind: &Type) -> bool {
    match kind.kind() {
        Kind::Domain(inner) | Kind::Array(inner) => is_readable(inner),
        Kind::Enum(_) => true,
        Kind::Composite(_) => false,
        _ => READABLE.contains(&kind.name()),
    }
}

/// What makes a column of this type readable.
pub(super) fn cast(kind: &Type) -> &'static str {
    match kind.kind() {
        _ if is_readable(kind) => "",
        Kind::Array(_) => "::text[]",
        _ => "::text",
    }
}

pub(super) fn of(row: &Row) -> Result<Vec<Value>, Error> {
    let cell = |(index, column): (usize, &tokio_postgres::Column)| {
        row.try_get(index).map(|Cell(value)| value).map_err(|_| {
            let message = format!(
                "the column `{}` has a `{}` that cannot be read; cast it with `::text`",
                column.name(),
                column.type_()
            );
            Error::new(ErrorKind::Statement, message)
        })
    };
    row.columns().iter().enumerate().map(cell).collect()
}

struct Cell(Value);

impl<'a> FromSql<'a> for Cell {
    fn from_sql(kind: &Type, mut raw: &'a [u8]) -> Result<Self, Failure> {
        let text = |raw| std::str::from_utf8(raw).map(str::to_owned);
        Ok(Self(match (kind.kind(), kind.name()) {
            (Kind::Domain(inner), _) => return Self::from_sql(inner, raw),
            (Kind::Array(item), _) => array(item, raw)?,
            (Kind::Enum(_), _)
            | (_, "text" | "varchar" | "bpchar" | "name" | "char" | "citext" | "xml" | "unknown") => {
                text(raw)?.into()
            }
            (_, "void") => Value::Null,
            (_, "bool") => (raw.try_get_u8()? != 0).into(),
            (_, "int2" | "int4" | "int8") => raw.try_get_int(raw.len())?.into(),
            (_, "oid") => raw.try_get_u32()?.into(),
            // Widened as it is, 0.1 would become 0.10000000149.
            (_, "float4") => raw.try_get_f32()?.to_string().parse::<f64>()?.into(),
            (_, "float8") => raw.try_get_f64()?.into(),
            (_, "numeric") => Value::Decimal(numeric(raw)?),
            (_, "bytea") => raw.to_vec().into(),
            (_, "json") => Value::Json(text(raw)?),
            (_, "jsonb") => Value::Json(text(raw.get(1..).unwrap_or_default())?),
            (_, "uuid") if raw.len() == 16 => [0..4, 4..6, 6..8, 8..10, 10..16]
                .map(|part| hex(&raw[part]))
                .join("-")
                .into(),
            (_, "date") => match raw.try_get_i32()? {
                days @ (i32::MIN | i32::MAX) => infinity(days > 0),
                days => EPOCH
                    .date()
                    .checked_add(jiff::Span::new().try_days(days)?)?
                    .to_string()
                    .into(),
            },
            (_, name @ ("timestamp" | "timestamptz")) => match raw.try_get_i64()? {
                micros @ (i64::MIN | i64::MAX) => infinity(micros > 0),
                micros => {
                    let time = EPOCH.checked_add(SignedDuration::from_micros(micros))?;
                    format!(
                        "{} {}{}",
                        time.date(),
                        time.time(),
                        if name == "timestamptz" { "Z" } else { "" }
                    )
                    .into()
                }
            },
            (_, "time") => match raw.try_get_i64()? {
                86_400_000_000 => "24:00:00".into(),
                micros => EPOCH
                    .time()
                    .checked_add(SignedDuration::from_micros(micros))?
                    .to_string()
                    .into(),
            },
            (_, "interval") => interval(raw)?.into(),
            _ => return Err("an unknown type".into()),
        }))
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self(Value::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// The length of each dimension, and then the items, each after its length in bytes.
fn array(kind: &Type, mut raw: &[u8]) -> Result<Value, Failure> {
    let dimensions = raw.try_get_u32()?;
    let _flags_and_type = raw.try_get_u64()?;
    let mut lengths = Vec::new();
    for _ in 0..dimensions.min(MOST_DIMENSIONS) {
        lengths.push(raw.try_get_u32()? as usize);
        let _lower_bound = raw.try_get_i32()?;
    }
    let mut items = Vec::new();
    while !raw.is_empty() {
        items.push(match usize::try_from(raw.try_get_i32()?) {
            Ok(length) => Cell::from_sql(kind, raw.split_off(..length).ok_or("a short array")?)?.0,
            Err(_) => Value::Null,
        });
    }
    for &length in lengths.iter().skip(1).rev() {
        items = items
            .chunks(length.max(1))
            .map(|row| Value::List(row.to_vec()))
            .collect();
    }
    Ok(Value::List(items))
}

fn infinity(is_positive: bool) -> Value {
    if is_positive { "infinity" } else { "-infinity" }.into()
}

/// Groups of four digits, with the place of the first and the number of decimals to show.
fn numeric(mut raw: &[u8]) -> Result<String, Failure> {
    let count = raw.try_get_u16()?;
    let first = raw.try_get_i16()?;
    let sign = raw.try_get_u16()?;
    let scale = raw.try_get_u16()?;
    let groups: Vec<u16> = (0..count)
        .map(|_| raw.try_get_u16())
        .collect::<Result<_, _>>()?;
    let group = |place: i32| {
        usize::try_from(i32::from(first) - place)
            .ok()
            .and_then(|index| groups.get(index))
            .unwrap_or(&0)
    };
    let mut digits = match sign {
        0 => String::new(),
        0x4000 => "-".to_owned(),
        0xD000 => return Ok("Infinity".to_owned()),
        0xF000 => return Ok("-Infinity".to_owned()),
        _ => return Ok("NaN".to_owned()),
    };
    let highest = i32::from(first.max(0));
    write!(digits, "{}", group(highest))?;
    (0..highest)
        .rev()
        .try_for_each(|place| write!(digits, "{:04}", group(place)))?;
    let decimals: String = (1..=scale.div_ceil(4))
        .map(|place| format!("{:04}", group(-i32::from(place))))
        .collect();
    Ok(if scale == 0 {
        digits
    } else {
        format!("{digits}.{}", &decimals[..scale.into()])
    })
}

/// In ISO 8601, such as `P1M2DT3600S`.
fn interval(mut raw: &[u8]) -> Result<String, Failure> {
    let micros = raw.try_get_i64()?;
    let days = raw.try_get_i32()?;
    let months = raw.try_get_i32()?;
    let seconds = format!(
        "{}{}.{:06}",
        if micros < 0 { "-" } else { "" },
        micros.unsigned_abs() / 1_000_000,
        micros.unsigned_abs() % 1_000_000
    );
    Ok(format!(
        "P{months}M{days}DT{}S",
        seconds.trim_end_matches('0').trim_end_matches('.')
    ))
}
