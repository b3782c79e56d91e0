//! Arithmetic is in decimals of 28 digits, so that 0.1 and 0.2 make 0.3.

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};

use super::{Filter, size};
use crate::error::Result;
use crate::value::Value;

const MOST_PLACES: usize = 28;

pub(super) const FILTERS: &[Filter] = &[
    Filter::new("Plus", 1, 1, |_, a, [b, ..]| plus(&a, b)),
    Filter::new("Minus", 1, 1, |_, a, [b, ..]| {
        compute(&a, b, i64::checked_sub, Decimal::checked_sub)
    }),
    Filter::new("Times", 1, 1, |_, a, [b, ..]| {
        compute(&a, b, i64::checked_mul, Decimal::checked_mul)
    }),
    Filter::new("DividedBy", 1, 2, |_, a, [b, places, _]| {
        let quotient = compute(
            &a,
            b,
            |a, b| a.checked_div(b).filter(|_| a % b == 0),
            Decimal::checked_div,
        )?;
        if places.is_null() {
            Ok(quotient)
        } else {
            round(
                &quotient,
                size(places, 0),
                RoundingStrategy::MidpointAwayFromZero,
            )
        }
    }),
    Filter::new("Modulo", 1, 1, |_, a, [b, ..]| {
        compute(&a, b, i64::checked_rem, Decimal::checked_rem)
    }),
    Filter::new("AtLeast", 1, 1, |_, a, [b, ..]| {
        number(if decimal(&a)? < decimal(b)? { b } else { &a })
    }),
    Filter::new("AtMost", 1, 1, |_, a, [b, ..]| {
        number(if decimal(&a)? > decimal(b)? { b } else { &a })
    }),
    Filter::new("Abs", 0, 0, |_, a, _| {
        compute(
            &a,
            &Value::Null,
            |a, _| a.checked_abs(),
            |a, _| Some(a.abs()),
        )
    }),
    Filter::new("Ceiling", 0, 0, |_, a, _| {
        round(&a, 0, RoundingStrategy::ToPositiveInfinity)
    }),
    Filter::new("Floor", 0, 0, |_, a, _| {
        round(&a, 0, RoundingStrategy::ToNegativeInfinity)
    }),
    Filter::new("Round", 0, 1, |_, a, [places, ..]| {
        let strategy = RoundingStrategy::MidpointAwayFromZero;
        let Some(tens @ ..0) = places.as_integer() else {
            return round(&a, size(places, 0), strategy);
        };
        let unit = Value::Integer(10_i64.pow(tens.unsigned_abs().min(18) as u32));
        let units = compute(&a, &unit, |_, _| None, Decimal::checked_div)?;
        compute(
            &round(&units, 0, strategy)?,
            &unit,
            i64::checked_mul,
            Decimal::checked_mul,
        )
    }),
    Filter::new("AsInteger", 0, 0, |_, value, _| {
        Ok(written(&value)
            .as_integer()
            .map_or(Value::Null, Value::Integer))
    }),
    Filter::new("AsDecimal", 0, 0, |_, value, _| {
        Ok(written(&value)
            .as_decimal()
            .map_or(Value::Null, Value::Decimal))
    }),
    Filter::new("AsDouble", 0, 0, |_, value, _| {
        Ok(written(&value)
            .as_decimal()
            .map_or(Value::Null, Value::Decimal))
    }),
    Filter::new("AsBoolean", 0, 0, |_, value, _| {
        Ok(value.as_flag().map_or(Value::Null, Value::Bool))
    }),
    Filter::new("Format", 1, 1, |_, value, [pattern, ..]| {
        written(&value)
            .as_decimal()
            .map_or(Ok(value), |number| format(number, &pattern.as_text()))
    }),
    Filter::new("FormatAsCurrency", 0, 1, |_, value, [symbol, ..]| {
        let Some(number) = written(&value).as_decimal() else {
            return Ok(value);
        };
        let symbol = if symbol.is_null() {
            "$".into()
        } else {
            symbol.as_text()
        };
        let digits = format(number, "N2")?.to_string();
        Ok(Value::text(match digits.strip_prefix('-') {
            Some(digits) => format!("-{symbol}{digits}"),
            None => format!("{symbol}{digits}"),
        }))
    }),
];

/// Null for what is no number.
fn written(value: &Value) -> Value {
    value.as_written_number().unwrap_or_default()
}

/// Nothing counts as zero. Other text is refused, since a sum that left it out would be wrong.
fn number(value: &Value) -> Result<Value> {
    match value.as_written_number() {
        Some(number) => Ok(number),
        None if value.is_empty() => Ok(Value::Integer(0)),
        None => Err(format!("`{:.40}` is not a number", value.as_text()).into()),
    }
}

fn decimal(value: &Value) -> Result<Decimal> {
    Ok(number(value)?.as_decimal().unwrap_or_default())
}

pub(super) fn plus(a: &Value, b: &Value) -> Result<Value> {
    compute(a, b, i64::checked_add, Decimal::checked_add)
}

fn compute(
    a: &Value,
    b: &Value,
    whole: fn(i64, i64) -> Option<i64>,
    exact: fn(Decimal, Decimal) -> Option<Decimal>,
) -> Result<Value> {
    if let (Value::Integer(a), Value::Integer(b)) = (number(a)?, number(b)?)
        && let Some(result) = whole(a, b)
    {
        return Ok(Value::Integer(result));
    }
    let a = decimal(a)?;
    let b = decimal(b)?;
    Ok(shortest(exact(a, b).ok_or(if b.is_zero() {
        "a number is divided by zero"
    } else {
        "a number passed the limit of 28 digits"
    })?))
}

/// As Liquid writes a fraction: with no zeros at its end but one.
fn shortest(number: Decimal) -> Value {
    let mut number = number.normalize();
    number.rescale(number.scale().max(1));
    Value::Decimal(number)
}

fn round(value: &Value, places: usize, strategy: RoundingStrategy) -> Result<Value> {
    let rounded = decimal(value)?.round_dp_with_strategy(places.min(MOST_PLACES) as u32, strategy);
    let is_whole = places == 0 || matches!(number(value)?, Value::Integer(_));
    Ok(rounded
        .to_i64()
        .filter(|_| is_whole)
        .map_or_else(|| shortest(rounded), Value::Integer))
}

/// .NET's `N2`, `F2`, `C`, `P0` and `D5`, and its patterns such as `#,##0.00`.
fn format(number: Decimal, pattern: &str) -> Result<Value> {
    let standard = pattern.split_at_checked(1).and_then(|(letter, digits)| {
        let zeros = |default| {
            Some("0".repeat(if digits.is_empty() {
                default
            } else {
                digits.parse::<usize>().ok()?.min(MOST_PLACES)
            }))
        };
        match &*letter.to_uppercase() {
            "N" => Some(format!("#,##0.{}", zeros(2)?)),
            "F" => Some(format!("0.{}", zeros(2)?)),
            "C" => Some(format!("$#,##0.{}", zeros(2)?)),
            "P" => Some(format!("#,##0.{}%", zeros(2)?)),
            "D" => zeros(1),
            _ => None,
        }
    });
    let pattern = standard.as_deref().unwrap_or(pattern);
    let start = pattern
        .find(['#', '0'])
        .ok_or("a format is such as 'N2', 'C' or '#,##0.00'")?;
    let (before, rest) = pattern.split_at(start - usize::from(pattern[..start].ends_with('.')));
    let (digits, after) = rest.split_at(rest.find(|c| !"#0,.".contains(c)).unwrap_or(rest.len()));
    if after.contains(['#', '0']) || pattern.len() > 100 {
        return Err(
            "a format can have text only before and after its digits, and 100 characters in all"
                .into(),
        );
    }
    let (whole_pattern, fraction_pattern) = digits.split_once('.').unwrap_or((digits, ""));
    let number = if pattern.contains('%') {
        number
            .checked_mul(100.into())
            .ok_or("the number is too large")?
    } else {
        number
    };
    let number = number
        .round_dp_with_strategy(
            fraction_pattern.len().min(MOST_PLACES) as u32,
            RoundingStrategy::MidpointAwayFromZero,
        )
        .normalize();
    let text = number.abs().to_string();
    let zeros = |pattern: &str| pattern.matches('0').count();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let mut whole = format!(
        "{:0>1$}",
        whole.trim_start_matches('0'),
        zeros(whole_pattern)
    );
    let fraction = format!("{fraction:0<0$}", zeros(fraction_pattern));
    for place in (1..whole.len())
        .rev()
        .skip(2)
        .step_by(3)
        .filter(|_| whole_pattern.contains(','))
    {
        whole.insert(place, ',');
    }
    let sign = if number < Decimal::ZERO { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    Ok(Value::text(format!(
        "{sign}{before}{whole}{point}{fraction}{after}"
    )))
}
