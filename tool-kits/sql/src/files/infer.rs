//! A column has the type that every one of its values fits, and otherwise stays text.

use std::fmt::Write;

use super::{Datum, Form, TableFile, dates, numbers};
use crate::{Engine, Error};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Boolean,
    Integer { decimal_comma: bool },
    Decimal { decimal_comma: bool },
    Date { day_first: bool },
    Timestamp { day_first: bool },
    Text,
}

/// What a column's values allow, under each of two conventions: indexed by whether the second one holds.
#[derive(Default)]
struct Readings {
    is_ruled_out: [bool; 2],
    /// Some value has a fraction, or a time of day.
    is_fine: [bool; 2],
    /// The first value that the two read differently, and its line.
    disputed: Option<(String, u64)>,
}

impl Readings {
    fn is_open(&self) -> bool {
        self.is_ruled_out != [true; 2]
    }

    fn add(&mut self, is_fine: [Option<bool>; 2], differ: bool, text: &str, line: u64) {
        for (convention, is_fine) in is_fine.into_iter().enumerate() {
            self.is_ruled_out[convention] |= is_fine.is_none();
            self.is_fine[convention] |= is_fine == Some(true);
        }
        if differ && self.disputed.is_none() {
            self.disputed = Some((text.to_owned(), line));
        }
    }

    /// The one convention that is left.
    fn proven(&self) -> Option<bool> {
        (self.is_ruled_out[0] != self.is_ruled_out[1]).then_some(self.is_ruled_out[0])
    }

    /// The convention, or the value that needs one when there is none to `assume`.
    fn settle(&self, assume: Option<bool>) -> Result<bool, &(String, u64)> {
        self.proven()
            .or(assume)
            .map_or_else(|| self.disputed.as_ref().map_or(Ok(false), Err), Ok)
    }
}

#[derive(Default)]
pub(super) struct Evidence {
    has_values: bool,
    is_not_boolean: bool,
    numbers: Readings,
    dates: Readings,
    /// Whether some time has no zone, and whether some has one.
    zones: [bool; 2],
    buffers: [String; 2],
}

impl Evidence {
    pub(super) fn has_values(&self) -> bool {
        self.has_values
    }

    pub(super) fn add(&mut self, text: &str, form: Form, line: u64) {
        if text.is_empty() {
            return;
        }
        self.has_values = true;
        self.is_not_boolean =
            self.is_not_boolean || form == Form::String || boolean(text).is_none();
        if self.numbers.is_open() {
            let [point, comma] = &mut self.buffers;
            let read = |decimal_comma: bool, buffer| {
                (!self.numbers.is_ruled_out[usize::from(decimal_comma)])
                    .then(|| numbers::read(text, form, decimal_comma, buffer))?
            };
            let [point, comma] = [read(false, point), read(true, comma)];
            let differ = point
                .zip(comma)
                .is_some_and(|(point, comma)| point.digits != comma.digits);
            self.numbers.add(
                [point, comma].map(|number| Some(number?.whole.is_none())),
                differ,
                text,
                line,
            );
        }
        if self.dates.is_open() {
            let [month_first, day_first] = dates::read(text);
            let differ = month_first
                .zip(day_first)
                .is_some_and(|(one, other)| one != other);
            self.dates.add(
                [month_first, day_first].map(|moment| Some(moment?.has_time())),
                differ,
                text,
                line,
            );
            if let Some(moment) = month_first.or(day_first) {
                self.zones[usize::from(moment.is_zoned)] = true;
            }
        }
    }
}

fn boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word))
        .map(|(_, flag)| flag)
}

/// Where a column's own values leave a convention open, the user's word settles it, or else the other columns.
pub(super) fn kinds(
    file: &TableFile,
    columns: &[Evidence],
    suggests_decimal_point: bool,
) -> Result<Vec<Kind>, Error> {
    let agreed = |readings: fn(&Evidence) -> &Readings| {
        let mut proven = columns
            .iter()
            .filter_map(|column| readings(column).proven());
        proven
            .next()
            .filter(|first| proven.all(|other| other == *first))
    };
    let decimal_comma = file.decimal_comma.or(agreed(|column| &column.numbers));
    let day_first = file.day_first.or(agreed(|column| &column.dates));
    let kind = |column: &Evidence| {
        let Evidence { numbers, dates, .. } = column;
        Ok(if !column.has_values {
            Kind::Text
        } else if !column.is_not_boolean {
            Kind::Boolean
        } else if numbers.is_open() {
            let is_usual = suggests_decimal_point
                && numbers
                    .disputed
                    .as_ref()
                    .is_some_and(|(text, _)| text.contains('.'));
            let decimal_comma =
                numbers.settle(decimal_comma.or(is_usual.then_some(false))).map_err(|(text, line)| {
                    file.error(
                        Some(*line),
                        format!("`{text}` could have decimals or thousands; set `decimal_comma` to true or false"),
                    )
                })?;
            if numbers.is_fine[usize::from(decimal_comma)] {
                Kind::Decimal { decimal_comma }
            } else {
                Kind::Integer { decimal_comma }
            }
        } else if dates.is_open() && column.zones != [true; 2] {
            let day_first = dates.settle(day_first).map_err(|(text, line)| {
                file.error(Some(*line), format!("`{text}` could have the day or the month first; set `day_first` to true or false, or write dates as 2024-01-31"))
            })?;
            if dates.is_fine[usize::from(day_first)] {
                Kind::Timestamp { day_first }
            } else {
                Kind::Date { day_first }
            }
        } else {
            Kind::Text
        })
    };
    columns.iter().map(kind).collect()
}

impl Kind {
    pub(super) fn declared(self, engine: Engine) -> &'static str {
        match (self, engine) {
            (Self::Boolean, _) => "BOOLEAN",
            (Self::Integer { .. }, Engine::Sqlite) => "INTEGER",
            (Self::Integer { .. }, Engine::Postgres) => "BIGINT",
            // SQLite's NUMERIC would make 19.0 an integer, and its divisions whole.
            (Self::Decimal { .. }, Engine::Sqlite) => "REAL",
            (Self::Decimal { .. }, Engine::Postgres) => "NUMERIC",
            (Self::Date { .. }, _) => "DATE",
            (Self::Timestamp { .. }, _) => "TIMESTAMP",
            (Self::Text, _) => "TEXT",
        }
    }

    pub(super) fn read<'a>(
        self,
        text: &'a str,
        form: Form,
        buffer: &'a mut String,
    ) -> Option<Datum<'a>> {
        let trimmed = text.trim();
        Some(match self {
            // Only a format with types can tell space that is meant from space that is not.
            Self::Text if form == Form::String && !text.is_empty() => Datum::Text(text),
            _ if trimmed.is_empty() => Datum::Null,
            Self::Text => Datum::Text(trimmed),
            Self::Boolean => Datum::Bool(boolean(trimmed)?),
            Self::Integer { decimal_comma } => {
                Datum::Integer(numbers::read(trimmed, form, decimal_comma, buffer)?.whole?)
            }
            Self::Decimal { decimal_comma } => {
                Datum::Decimal(numbers::read(trimmed, form, decimal_comma, buffer)?.digits)
            }
            Self::Date { .. } if trimmed.len() == 10 && trimmed.as_bytes()[4] == b'-' => {
                Datum::Text(trimmed)
            }
            Self::Date { day_first } | Self::Timestamp { day_first } => {
                let time = dates::read(trimmed)[usize::from(day_first)]?.time;
                buffer.clear();
                match self {
                    Self::Date { .. } => write!(buffer, "{}", time.date()),
                    _ => write!(buffer, "{} {}", time.date(), time.time()),
                }
                .ok()?;
                Datum::Text(buffer)
            }
        })
    }
}
