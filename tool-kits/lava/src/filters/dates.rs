//! Filters of dates, which are all in the zone of the run.

use jiff::civil::DateTime;
use jiff::{Span, Unit};

use super::Filter;
use crate::error::Result;
use crate::value::{Value, dates};

const MOST_PATTERN_BYTES: usize = 200;

pub(super) const FILTERS: &[Filter] = &[
    Filter::new("AsDateTime", 0, 0, |_, value, _| {
        Ok(value.as_written_date().map_or(Value::Null, Value::Date))
    }),
    Filter::new("Date", 0, 1, |_, value, [pattern, ..]| {
        with_date(&value, |time| {
            if pattern.is_empty() {
                Ok(Value::text(Value::Date(time).to_string()))
            } else {
                format(time, &pattern.as_text())
            }
        })
    }),
    Filter::new("DateAdd", 1, 2, |_, value, [amount, name, _]| {
        let amount = amount
            .as_integer()
            .ok_or("`DateAdd` takes a whole number")?;
        let span = match unit(name)? {
            Unit::Year => Span::new().try_years(amount),
            Unit::Month => Span::new().try_months(amount),
            Unit::Week => Span::new().try_weeks(amount),
            Unit::Day => Span::new().try_days(amount),
            Unit::Hour => Span::new().try_hours(amount),
            Unit::Minute => Span::new().try_minutes(amount),
            _ => Span::new().try_seconds(amount),
        };
        with_date(&value, |time| {
            Ok(Value::Date(
                span.and_then(|span| time.checked_add(span))
                    .map_err(|_| "the date is past the year 9999")?,
            ))
        })
    }),
    Filter::new("DateDiff", 2, 2, |_, start, [end, name, _]| {
        with_date(&start, |start| {
            with_date(end, |end| between(start, end, unit(name)?))
        })
    }),
    Filter::new("DaysSince", 0, 0, |_, value, _| {
        with_date(&value, |time| {
            between(time.date().into(), today(), Unit::Day)
        })
    }),
    Filter::new("DaysUntil", 0, 0, |_, value, _| {
        with_date(&value, |time| {
            between(today(), time.date().into(), Unit::Day)
        })
    }),
    Filter::new("ToMidnight", 0, 0, |_, value, _| {
        with_date(&value, |time| Ok(Value::Date(time.date().into())))
    }),
    Filter::new("SundayDate", 0, 0, |_, value, _| {
        with_date(&value, |time| {
            Ok(Value::Date(
                time.date()
                    .saturating_add(Span::new().days(6 - time.weekday().to_monday_zero_offset()))
                    .into(),
            ))
        })
    }),
];

fn today() -> DateTime {
    dates::now().date().into()
}

/// Nothing gives null.
fn with_date(value: &Value, then: impl FnOnce(DateTime) -> Result<Value>) -> Result<Value> {
    match value.as_written_date() {
        Some(time) => then(time),
        None if value.is_empty() => Ok(Value::Null),
        None => Err(format!(
            "`{:.40}` is not a date such as 2024-05-17, 2024-05-17 09:30 or 5/17/2024 9:30 AM",
            value.as_text()
        )
        .into()),
    }
}

fn unit(name: &Value) -> Result<Unit> {
    Ok(match &*name.as_text() {
        "y" | "Y" => Unit::Year,
        "M" => Unit::Month,
        "w" => Unit::Week,
        "d" | "" => Unit::Day,
        "h" => Unit::Hour,
        "m" => Unit::Minute,
        "s" => Unit::Second,
        _ => return Err("the unit is 'y', 'M', 'w', 'd', 'h', 'm' or 's'".into()),
    })
}

/// Whole units.
fn between(start: DateTime, end: DateTime, unit: Unit) -> Result<Value> {
    let span = start
        .until((unit, end))
        .map_err(|_| "the dates are too far apart")?;
    let counts = [
        span.get_years().into(),
        span.get_months().into(),
        span.get_weeks().into(),
        span.get_days().into(),
        span.get_hours().into(),
        span.get_minutes(),
        span.get_seconds(),
    ];
    let units = [
        Unit::Year,
        Unit::Month,
        Unit::Week,
        Unit::Day,
        Unit::Hour,
        Unit::Minute,
        Unit::Second,
    ];
    Ok(units
        .iter()
        .position(|own| *own == unit)
        .map_or(Value::Null, |place| Value::Integer(counts[place])))
}

/// In .NET's notation, as Lava has it, and in English.
fn format(time: DateTime, pattern: &str) -> Result<Value> {
    let mut rest = match pattern {
        "d" | "sd" => "M/d/yyyy",
        "D" => "dddd, MMMM d, yyyy",
        "t" | "st" => "h:mm tt",
        "g" => "M/d/yyyy h:mm tt",
        "s" | "o" => "yyyy-MM-ddTHH:mm:ss",
        _ if pattern.len() > MOST_PATTERN_BYTES => {
            return Err("a date's format passes the limit of 200 characters".into());
        }
        _ => pattern
            .strip_prefix('%')
            .filter(|single| single.len() == 1)
            .unwrap_or(pattern),
    };
    if rest.contains("%Y") || rest.contains("%d") {
        return Err("a date's format is such as 'yyyy-MM-dd HH:mm', with no `%`".into());
    }
    let mut text = String::new();
    while let Some(letter) = rest.chars().next() {
        let run = rest.len() - rest.trim_start_matches(letter).len();
        let code = match (letter, run) {
            ('y', 1 | 2) => "%y",
            ('y', _) => "%Y",
            ('M', _) => ["%-m", "%m", "%b", "%B"][run.min(4) - 1],
            ('d', _) => ["%-d", "%d", "%a", "%A"][run.min(4) - 1],
            ('H', _) => ["%-H", "%H"][run.min(2) - 1],
            ('h', _) => ["%-I", "%I"][run.min(2) - 1],
            ('m', _) => ["%-M", "%M"][run.min(2) - 1],
            ('s', _) => ["%-S", "%S"][run.min(2) - 1],
            ('t', _) => "%p",
            ('f', 2..=7) => ["%2f", "%3f", "%4f", "%5f", "%6f", "%7f"][run - 2],
            ('z' | 'K', _) => {
                text += &offset(time, if letter == 'K' { 3 } else { run })?;
                rest = &rest[run..];
                continue;
            }
            _ => {
                let after = &rest[letter.len_utf8()..];
                let literal;
                (literal, rest) = match letter {
                    '\'' | '"' => after.split_once(letter).unwrap_or((after, "")),
                    '\\' => after.split_at(after.chars().next().map_or(0, char::len_utf8)),
                    _ => rest.split_at(letter.len_utf8()),
                };
                text += literal;
                continue;
            }
        };
        text += &jiff::fmt::strtime::format(code, time).map_err(|cause| cause.to_string())?;
        rest = &rest[run..];
    }
    Ok(Value::text(text))
}

/// The zone's offset at that time, as `z`, `zz` and `zzz` give it: `-7`, `-07` and `-07:00`.
fn offset(time: DateTime, letters: usize) -> Result<String> {
    let seconds = dates::offset_seconds(time).ok_or("the date is out of range")?;
    let sign = if seconds < 0 { '-' } else { '+' };
    let hours = seconds.abs() / 3600;
    let minutes = seconds.abs() / 60 % 60;
    Ok(match letters {
        1 => format!("{sign}{hours}"),
        2 => format!("{sign}{hours:02}"),
        _ => format!("{sign}{hours:02}:{minutes:02}"),
    })
}
