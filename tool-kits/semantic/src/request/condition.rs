//! A query's filters. One on a time becomes ranges, which an index can serve.

use serde_json::Value;

use crate::expression::Key;
use crate::query::Filter;
use crate::time::{Length, Range, period, spelt};
use crate::{Grain, Operator};

const MOST_VALUES: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Condition {
    /// A time has the grain at which it is compared.
    pub(crate) key: Key,
    pub(crate) test: Test,
    pub(crate) subject: Subject,
    /// Its place among the query's filters.
    pub(crate) place: usize,
}

/// What a condition tests.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Subject {
    Dimension,
    Entity,
    /// This metric, for each of the entity that the key names.
    Metric(String),
    /// The metric that the key names, in each row of the result.
    Result,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    /// SQL's operator, and the values after it: none, one, or the list of an `IN`.
    Values(&'static str, Vec<Value>),
    /// In order of time.
    Within(Vec<Range>),
    /// A part of the text, in any letter case.
    Contains(String),
}

impl Condition {
    pub(super) fn new(
        key: Key,
        subject: Subject,
        place: usize,
        Filter {
            field, op, value, ..
        }: &Filter,
    ) -> Result<Self, String> {
        let value = value.as_ref().unwrap_or(&Value::Null);
        let values = match value {
            Value::Null => &[],
            Value::Array(values) => &values[..],
            value => std::slice::from_ref(value),
        };
        let (operator, counts) = match op {
            Operator::Equal => ("=", 1..=1),
            Operator::NotEqual => ("<>", 1..=1),
            Operator::Less => ("<", 1..=1),
            Operator::AtMost => ("<=", 1..=1),
            Operator::Greater => (">", 1..=1),
            Operator::AtLeast => (">=", 1..=1),
            Operator::In => ("IN", 1..=MOST_VALUES),
            Operator::NotIn => ("NOT IN", 1..=MOST_VALUES),
            Operator::IsNull => ("IS NULL", 0..=0),
            Operator::IsNotNull => ("IS NOT NULL", 0..=0),
            Operator::Contains => ("", 1..=1),
        };
        let is_scalar = |value: &Value| {
            value.is_number()
                || value.is_boolean()
                || value.as_str().is_some_and(|text| !text.contains('\0'))
        };
        if !counts.contains(&values.len()) || !values.iter().all(is_scalar) {
            let wanted = match counts.end() {
                0 => "no `value`; leave it out".to_owned(),
                1 => "one text, number or boolean as `value`; for several use `in`, and for null `is_null`".to_owned(),
                most => format!("a list of 1 to {most} texts, numbers or booleans as `value`"),
            };
            return Err(format!("the filter on `{field}` takes {wanted}"));
        }
        let grain = key.grain.filter(|_| key.label.is_none());
        let test = match grain {
            _ if *op == Operator::Contains => {
                if grain.is_some() || matches!(subject, Subject::Metric(_) | Subject::Result) {
                    return Err(format!(
                        "`contains` is for text, which `{field}` is not; use `=`, `>=` or `<`"
                    ));
                }
                Test::Contains(text_of(&values[0]))
            }
            Some(grain) if !values.is_empty() => Test::Within(ranges(field, *op, values, grain)?),
            _ => Test::Values(operator, values.to_vec()),
        };
        Ok(Self {
            key,
            test,
            subject,
            place,
        })
    }

    pub(crate) fn is_quoted_in(&self, message: &str) -> bool {
        let quoted = |value: &Value| format!("\"{}\"", text_of(value));
        matches!(&self.test, Test::Values(_, values) if values.iter().any(|value| message.contains(&quoted(value))))
    }

    /// The texts that it compares a dimension with for equality, which a slip would keep from matching.
    pub(crate) fn exact_texts(&self) -> Vec<&str> {
        match (&self.subject, &self.test) {
            (
                Subject::Dimension | Subject::Entity,
                Test::Values("=" | "<>" | "IN" | "NOT IN", values),
            ) => values.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// The least range that holds all that it lets through.
    pub(crate) fn hull(&self) -> Range {
        let ranges = if let Test::Within(ranges) = &self.test {
            &ranges[..]
        } else {
            &[]
        };
        Range {
            start: ranges.first().and_then(|first| first.start),
            end: ranges.last().and_then(|last| last.end),
        }
    }
}

pub(crate) fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// A time passes if the start of its period of this grain does.
fn ranges(field: &str, op: Operator, values: &[Value], grain: Grain) -> Result<Vec<Range>, String> {
    let bounds = |value: &Value| {
        let text = text_of(value);
        let (start, length) = period(&text).ok_or_else(|| {
            format!("`{text:.100}` is no time, which `{field}` is; write `2024-05-17`, `2024-05`, `2024-Q2`, `2024` or `2024-05-17 09:00`")
        })?;
        let first = grain.ceil(start);
        let end = grain.ceil(Length::one(length).after(start));
        let is_equality = matches!(
            op,
            Operator::Equal | Operator::NotEqual | Operator::In | Operator::NotIn
        );
        let is_part_of_year =
            grain == Grain::Year && matches!(length, Grain::Month | Grain::Quarter);
        if is_equality && (first == end || is_part_of_year) {
            return Err(format!(
                "`{field}` is a whole {grain}, and `{text:.100}` is only part of one; write `{}`, or filter by a finer grain",
                spelt(grain.floor(start))
            ));
        }
        Ok((first, end))
    };
    let mut periods = values
        .iter()
        .map(bounds)
        .collect::<Result<Vec<_>, String>>()?;
    periods.sort_unstable();
    periods.dedup_by(|later, earlier| {
        let touches = later.0 <= earlier.1;
        earlier.1 = if touches {
            earlier.1.max(later.1)
        } else {
            earlier.1
        };
        touches
    });
    let starts = periods.iter().map(|period| Some(period.0));
    let ends = periods.iter().map(|period| Some(period.1));
    let (start, end) = periods[0];
    let range = |(start, end)| Range { start, end };
    Ok(match op {
        Operator::Less => vec![range((None, Some(start)))],
        Operator::AtMost => vec![range((None, Some(end)))],
        Operator::Greater => vec![range((Some(end), None))],
        Operator::AtLeast => vec![range((Some(start), None))],
        Operator::NotEqual | Operator::NotIn => [None]
            .into_iter()
            .chain(ends)
            .zip(starts.chain([None]))
            .map(range)
            .collect(),
        _ => starts.zip(ends).map(range).collect(),
    })
}
