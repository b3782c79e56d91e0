//! A column has the type that every one of its values fits, and otherwise stays text.

use std::fmt::Write;

use super::evidence::{Evidence, Readings, Sample, boolean, is_missing_mark};
use super::numbers::{self, Style};
use super::table_file::toml_string;
use super::{ColumnType, Datum, Form, TableFile, dates};
use crate::{Engine, Error};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Boolean,
    Integer(Style),
    Decimal(Style),
    Date {
        day_first: bool,
    },
    Timestamp {
        day_first: bool,
    },
    Text,
    /// Every cell is empty, or a mark that other columns use for a missing value.
    Empty,
}

/// What holds for a whole file, where a column's own values leave it open: the user's word, or else the other columns'.
pub(super) struct Conventions<'a> {
    file: &'a TableFile,
    decimal_comma: Option<bool>,
    day_first: Option<bool>,
    suggests_decimal_point: bool,
    /// The marks that stand among numbers or dates.
    marks: Vec<&'a str>,
}

impl<'a> Conventions<'a> {
    pub(super) fn new(
        file: &'a TableFile,
        columns: &'a [Evidence],
        suggests_decimal_point: bool,
    ) -> Self {
        let agreed = |readings: fn(&Evidence) -> &Readings| {
            let mut proven = columns
                .iter()
                .filter_map(|column| readings(column).proven());
            proven
                .next()
                .filter(|first| proven.all(|other| other == *first))
        };
        let typed = columns.iter().filter(|column| {
            column.values > 0 && (column.numbers.is_open() || column.dates.is_open())
        });
        Self {
            file,
            decimal_comma: file
                .settings
                .decimal_comma
                .or(agreed(|column| &column.numbers)),
            day_first: file.settings.day_first.or(agreed(|column| &column.dates)),
            suggests_decimal_point,
            marks: typed
                .flat_map(|column| &column.marks)
                .map(|(mark, _)| mark.as_str())
                .collect(),
        }
    }

    pub(super) fn means_missing(&self, mark: &str) -> bool {
        self.marks.contains(&mark)
    }

    pub(super) fn kind(&self, name: &str, column: &Evidence) -> Result<Kind, Error> {
        if let Some(declared) = column.declared {
            return self.declared_kind(name, column, declared);
        }
        if column.values == 0 {
            let is_empty = column
                .marks
                .iter()
                .all(|(mark, _)| self.means_missing(mark));
            return Ok(if is_empty { Kind::Empty } else { Kind::Text });
        }
        if column.not_boolean.is_none() {
            Ok(Kind::Boolean)
        } else if column.numbers.is_open() {
            Ok(match self.number_kind(column)? {
                Kind::Integer(_) if column.figures.are_phone_numbers(name, column.values) => {
                    Kind::Text
                }
                Kind::Decimal(_) if column.figures.long_whole.is_some() => Kind::Text,
                kind => kind,
            })
        } else if column.dates.is_open() {
            self.date_kind(column)
        } else {
            Ok(Kind::Text)
        }
    }

    fn declared_kind(
        &self,
        name: &str,
        column: &Evidence,
        declared: ColumnType,
    ) -> Result<Kind, Error> {
        let odd = match declared {
            ColumnType::Text => return Ok(Kind::Text),
            ColumnType::Boolean => &column.not_boolean,
            ColumnType::Integer | ColumnType::Number => &column.numbers.odd,
            ColumnType::Date | ColumnType::Timestamp => &column.dates.odd,
        };
        if let Some(Sample { text, line }) = odd {
            let missing = self
                .file
                .setting(format!("missing = [{}]", toml_string(text)));
            let message = format!(
                "`{text}` does not fit the type that `types` gives `{name}`; correct the cell or, if it means that there is no value, {missing}"
            );
            return Err(self.file.error(Some(*line), message));
        }
        let found = match declared {
            ColumnType::Integer | ColumnType::Number => self.number_kind(column)?,
            ColumnType::Date | ColumnType::Timestamp => self.date_kind(column)?,
            _ => Kind::Boolean,
        };
        let too_fine = |has: &str, fits: &str| {
            Err(self.file.error(
                None,
                format!("`{name}` has {has}; in `types`, make it \"{fits}\""),
            ))
        };
        match (declared, found) {
            (ColumnType::Integer, Kind::Decimal(_)) => {
                too_fine("fractions or very large numbers", "number")
            }
            (ColumnType::Date, Kind::Timestamp { .. }) => too_fine("times of day", "timestamp"),
            (ColumnType::Number, Kind::Integer(style)) => Ok(Kind::Decimal(style)),
            (ColumnType::Timestamp, Kind::Date { day_first }) => Ok(Kind::Timestamp { day_first }),
            _ => Ok(found),
        }
    }

    fn number_kind(&self, column: &Evidence) -> Result<Kind, Error> {
        let numbers = &column.numbers;
        let is_usual = self.suggests_decimal_point
            && numbers
                .disputed
                .as_ref()
                .is_some_and(|sample| sample.text.contains('.'));
        // Prices in these currencies are written with a decimal point.
        let is_english = matches!(column.figures.unit.as_deref(), Some("£" | "$" | "US$"))
            && self.suggests_decimal_point;
        let assumed = self
            .decimal_comma
            .or((is_usual || is_english).then_some(false));
        let decimal_comma = numbers.settle(assumed).map_err(|Sample { text, line }| {
            let setting = self.file.setting("decimal_comma = true");
            self.file.error(Some(*line), format!("`{text}` could have decimals or thousands; {setting} if a comma comes before decimals, or else `false`"))
        })?;
        let style = Style {
            decimal_comma,
            is_declared: column.declared.is_some(),
        };
        Ok(if numbers.is_fine[usize::from(decimal_comma)] {
            Kind::Decimal(style)
        } else {
            Kind::Integer(style)
        })
    }

    fn date_kind(&self, column: &Evidence) -> Result<Kind, Error> {
        let day_first = column.dates.settle(self.day_first).map_err(|Sample { text, line }| {
            let setting = self.file.setting("day_first = true");
            self.file.error(Some(*line), format!("`{text}` could have the day or the month first; write dates as 2024-01-31, or {setting}, or `false`"))
        })?;
        Ok(if column.dates.is_fine[usize::from(day_first)] {
            Kind::Timestamp { day_first }
        } else {
            Kind::Date { day_first }
        })
    }
}

impl Kind {
    pub(super) fn declared(self, engine: Engine) -> &'static str {
        match (self, engine) {
            (Self::Boolean, _) => "BOOLEAN",
            (Self::Integer(_), Engine::Sqlite) => "INTEGER",
            (Self::Integer(_), _) => "BIGINT",
            // SQLite's NUMERIC would make 19.0 an integer, and its divisions whole.
            (Self::Decimal(_), Engine::Sqlite) => "REAL",
            (Self::Decimal(_), Engine::Postgres) => "NUMERIC",
            (Self::Decimal(_), Engine::DuckDb) => "DOUBLE",
            (Self::Date { .. }, _) => "DATE",
            (Self::Timestamp { .. }, _) => "TIMESTAMP",
            (Self::Text | Self::Empty, _) => "TEXT",
        }
    }

    /// `None` if the cell does not fit.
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
            _ if is_missing_mark(trimmed) => Datum::Null,
            Self::Empty => return None,
            Self::Boolean => Datum::Bool(boolean(trimmed, true)?),
            Self::Integer(style) => {
                Datum::Integer(numbers::read(trimmed, form, style, buffer)?.whole?)
            }
            Self::Decimal(style) => {
                Datum::Decimal(numbers::read(trimmed, form, style, buffer)?.digits)
            }
            Self::Date { .. }
                if matches!(
                    trimmed.as_bytes(),
                    [_, _, _, _, b'-', b'0' | b'1', _, b'-', _, _]
                ) =>
            {
                Datum::Text(trimmed)
            }
            Self::Date { day_first } | Self::Timestamp { day_first } => {
                let time = dates::read_declared(trimmed)[usize::from(day_first)]?.time;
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
