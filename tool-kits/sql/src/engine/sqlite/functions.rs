//! Functions that other databases have, and this build of SQLite lacks.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jiff::civil::Date;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result};

/// They are outside SQLite's own limit on memory, so all statements together may hold 1 GiB of them.
const MOST_HELD_NUMBERS: usize = 128 << 20;
static HELD_NUMBERS: AtomicUsize = AtomicUsize::new(0);

pub(super) fn register(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function("date_trunc", 2, flags, date_trunc)?;
    // SQLite's own `lower` knows only ASCII.
    connection.create_scalar_function("casefold", 1, flags, |context| {
        Ok(context
            .get::<Option<String>>(0)?
            .map(|text| text.to_lowercase()))
    })?;
    for (name, round) in [
        ("floor", f64::floor as fn(f64) -> f64),
        ("ceil", f64::ceil),
        ("ceiling", f64::ceil),
    ] {
        connection.create_scalar_function(name, 1, flags, move |context| {
            match context.get_raw(0) {
                ValueRef::Integer(whole) => Ok(Value::Integer(whole)),
                _ => Ok(context.get::<Option<f64>>(0)?.map(round).into()),
            }
        })?;
    }
    for (name, apply) in [
        ("sqrt", f64::sqrt as fn(f64) -> f64),
        ("exp", f64::exp),
        ("ln", f64::ln),
        ("log10", f64::log10),
    ] {
        connection.create_scalar_function(name, 1, flags, move |context| {
            number(context.get_raw(0))?
                .map(|x| finite(name, apply(x)))
                .transpose()
        })?;
    }
    for (name, apply) in [
        ("power", f64::powf as fn(f64, f64) -> f64),
        ("pow", f64::powf),
        ("mod", |x, y| x % y),
    ] {
        connection.create_scalar_function(name, 2, flags, move |context| {
            let operands = number(context.get_raw(0))?.zip(number(context.get_raw(1))?);
            operands.map(|(x, y)| finite(name, apply(x, y))).transpose()
        })?;
    }
    connection.create_aggregate_function("median", 1, flags, Percentile { interpolates: true })?;
    connection.create_scalar_function("to_real", 1, flags, |context| number(context.get_raw(0)))?;
    connection.create_scalar_function("to_integer", 1, flags, |context| {
        match context.get_raw(0) {
            ValueRef::Integer(whole) => Ok(Some(whole)),
            value => {
                let whole = value
                    .as_str()
                    .ok()
                    .and_then(|text| text.trim().parse().ok());
                Ok(whole.or(number(value)?.map(|number| number.round() as i64)))
            }
        }
    })?;
    connection.create_aggregate_function(
        "percentile_cont",
        2,
        flags,
        Percentile { interpolates: true },
    )?;
    connection.create_aggregate_function(
        "percentile_disc",
        2,
        flags,
        Percentile {
            interpolates: false,
        },
    )
}

fn refusal(message: impl Into<String>) -> Error {
    Error::UserFunctionError(message.into().into())
}

/// SQLite would give null for NaN, and its row would then go uncounted.
fn finite(function: &str, result: f64) -> Result<f64> {
    if result.is_finite() {
        Ok(result)
    } else {
        Err(refusal(format!(
            "`{function}` has no result for one of these numbers"
        )))
    }
}

/// SQLite's own casts take the digits that a text starts with, or else zero.
fn number(value: ValueRef<'_>) -> Result<Option<f64>> {
    match value {
        ValueRef::Null | ValueRef::Text([]) => Ok(None),
        ValueRef::Integer(whole) => Ok(Some(whole as f64)),
        ValueRef::Real(number) => Ok(Some(number)),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            let text = String::from_utf8_lossy(bytes);
            text.trim()
                .parse()
                .map(Some)
                .map_err(|_| refusal(format!("`{text:.40}` is not a number")))
        }
    }
}

/// SQLite's own functions give null for a date that they cannot read, and its row would then go uncounted.
fn date_trunc(context: &mut Context<'_>) -> Result<Option<String>> {
    let text = match context.get_raw(1) {
        ValueRef::Null | ValueRef::Text([]) => return Ok(None),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes),
        _ => {
            return Err(refusal(
                "a number is not a date; read seconds since 1970 with datetime(x, 'unixepoch')",
            ));
        }
    };
    let date = date_of(&text)
        .ok_or_else(|| refusal(format!("`{text:.40}` is not a date such as 2024-05-17")))?;
    let with_time = |kept: usize| {
        let time = text.get(11..).unwrap_or_default();
        let length = time
            .bytes()
            .take(kept)
            .take_while(|byte| byte.is_ascii_digit() || *byte == b':')
            .count();
        [&text[..10], " ", &time[..length], &"00:00:00"[length..]].concat()
    };
    let grain = context.get_raw(0).as_str().unwrap_or_default();
    let is = |name: &str| grain.eq_ignore_ascii_case(name);
    Ok(Some(match () {
        () if is("day") => text[..10].to_owned(),
        () if is("month") => [&text[..8], "01"].concat(),
        () if is("week") => {
            let days = jiff::SignedDuration::from_hours(
                24 * i64::from(date.weekday().to_monday_zero_offset()),
            );
            date.saturating_sub(days).to_string()
        }
        () if is("quarter") => [
            &text[..5],
            ["01", "04", "07", "10"][usize::from(date.month().unsigned_abs() - 1) / 3],
            "-01",
        ]
        .concat(),
        () if is("year") => [&text[..5], "01-01"].concat(),
        () if is("hour") => with_time(2),
        () if is("minute") => with_time(5),
        () if is("second") => with_time(8),
        () => {
            return Err(refusal(
                "date_trunc takes second, minute, hour, day, week, month, quarter or year first",
            ));
        }
    }))
}

fn date_of(text: &str) -> Option<Date> {
    let [y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, rest @ ..] = text.as_bytes() else {
        return None;
    };
    let number = |digits: &[&u8]| {
        digits.iter().try_fold(0, |all, digit| {
            digit
                .is_ascii_digit()
                .then(|| all * 10 + i16::from(**digit - b'0'))
        })
    };
    let date = Date::new(
        number(&[y0, y1, y2, y3])?,
        number(&[m0, m1])? as i8,
        number(&[d0, d1])? as i8,
    )
    .ok();
    date.filter(|_| matches!(rest, [] | [b' ' | b'T', b'0'..=b'2', b'0'..=b'9', ..]))
}

struct Percentile {
    interpolates: bool,
}

#[derive(Default)]
struct Sample {
    numbers: Vec<f64>,
    fraction: f64,
}

impl Drop for Sample {
    fn drop(&mut self) {
        HELD_NUMBERS.fetch_sub(self.numbers.len(), Relaxed);
    }
}

impl Aggregate<Sample, Option<f64>> for Percentile {
    fn init(&self, context: &mut Context<'_>) -> Result<Sample> {
        let fraction = if context.len() == 1 {
            Some(0.5)
        } else {
            context.get(1).ok()
        };
        let fraction = fraction.filter(|fraction| (0.0..=1.0).contains(fraction));
        Ok(Sample {
            numbers: Vec::new(),
            fraction: fraction.ok_or_else(|| refusal("a percentile is from 0 to 1"))?,
        })
    }

    fn step(&self, context: &mut Context<'_>, sample: &mut Sample) -> Result<()> {
        if let Some(number) = context
            .get(0)
            .map_err(|_| refusal("a percentile is of numbers, and not of text"))?
        {
            sample.numbers.push(number);
            if HELD_NUMBERS.fetch_add(1, Relaxed) >= MOST_HELD_NUMBERS {
                return Err(refusal(
                    "there are too many numbers for a percentile; filter the rows",
                ));
            }
        }
        Ok(())
    }

    /// As standard SQL defines them.
    fn finalize(&self, _: &mut Context<'_>, sample: Option<Sample>) -> Result<Option<f64>> {
        let Some(mut sample) = sample.filter(|sample| !sample.numbers.is_empty()) else {
            return Ok(None);
        };
        let count = sample.numbers.len() as f64;
        let place = if self.interpolates {
            sample.fraction * (count - 1.0)
        } else {
            (sample.fraction * count).ceil().max(1.0) - 1.0
        };
        let (_, &mut low, above) = sample
            .numbers
            .select_nth_unstable_by(place as usize, f64::total_cmp);
        let high = above.iter().copied().min_by(f64::total_cmp).unwrap_or(low);
        Ok(Some(if place.fract() == 0.0 {
            low
        } else {
            low + (high - low) * place.fract()
        }))
    }
}
