//! Filters as SQL. Every value of a query is bound.

use std::collections::HashMap;

use jiff::civil::DateTime;
use serde_json::Value as Json;
use toolwright_sql::Value;

use super::{Dialect, Kind, Planner, Term};
use crate::expression::{Expression, Key, Label, Placeholder, Token};
use crate::layer::Leaf;
use crate::local::translate::{Division, translate};
use crate::request::{Condition, Subject, Test, text_of};
use crate::time::{Range, spelt};
use crate::{Error, Grain};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filter<'a> {
    /// One of them must hold.
    Asked(&'a [Condition]),
    /// With the name of its metric.
    Written(&'a str, &'a Expression),
}

/// What a filter can name.
#[derive(Clone, Copy)]
pub(super) enum Operand<'a> {
    /// At its grain, or else at its default one.
    Key(&'a Key),
    /// A time as it is stored, which an index may hold.
    Instant(&'a Key),
    Metric(&'a str, &'a str),
}

#[derive(Default)]
pub(super) struct Parameters {
    values: Vec<Value>,
    /// PostgreSQL gives a parameter one type, so a value is used again only for the same field.
    known: HashMap<(String, String), String>,
}

impl Parameters {
    pub(super) fn add(&mut self, value: Value) -> String {
        self.values.push(value);
        format!("${}", self.values.len())
    }

    fn shared(&mut self, field: &str, value: Value) -> String {
        let key = (field.to_owned(), format!("{value:?}"));
        let name = self
            .known
            .get(&key)
            .cloned()
            .unwrap_or_else(|| self.add(value));
        self.known.entry(key).or_insert(name).clone()
    }

    pub(super) fn time(&mut self, dialect: Dialect, time: DateTime) -> String {
        let name = self.shared("", spelt(time).into());
        match dialect {
            Dialect::Sqlite => name,
            _ if Grain::Day.floor(time) == time => format!("CAST({name} AS date)"),
            _ => format!("CAST({name} AS timestamp)"),
        }
    }

    /// Nothing, if the range has no bounds.
    pub(super) fn within(&mut self, dialect: Dialect, time: &Term, range: Range) -> Option<String> {
        // A table of periods has a row for each that holds any of the range.
        let start = range.start.map(|start| {
            if let Kind::Time(Some(unit)) = time.kind {
                unit.floor(start)
            } else {
                start
            }
        });
        let comparison = |(operator, bound): (&str, Option<DateTime>)| {
            // As text, a `T` before the hour would sort after every time of that day.
            let is_exact = dialect != Dialect::Sqlite || Grain::Day.floor(bound?) == bound?;
            let time = if is_exact {
                time.sql.clone()
            } else {
                dialect.period(Grain::Second, &time.sql)
            };
            Some(format!("{time} {operator} {}", self.time(dialect, bound?)))
        };
        [(">=", start), ("<", range.end)]
            .into_iter()
            .filter_map(comparison)
            .reduce(|a, b| format!("{a} AND {b}"))
    }

    fn value(
        &mut self,
        dialect: Dialect,
        condition: &Condition,
        kind: Kind,
        given: &Json,
    ) -> Result<String, Error> {
        let field = &match &condition.subject {
            Subject::Metric(metric) => format!("{}__{metric}", condition.key.name),
            _ => condition.key.full_name(),
        };
        let text = text_of(given);
        let wrong = |wanted| {
            Error::of_field(
                format!("filters[{}].value", condition.place),
                format!("the filter on `{field}` needs {wanted}, and not `{text:.100}`"),
            )
        };
        let value = match (kind, given) {
            (Kind::Boolean, _) | (Kind::Unknown, Json::Bool(_)) => {
                match &*text.trim().to_lowercase() {
                    "true" | "1" => Value::Bool(true),
                    "false" | "0" => Value::Bool(false),
                    _ => return Err(wrong("true or false")),
                }
            }
            (Kind::Number, Json::Bool(flag)) => Value::Integer((*flag).into()),
            (Kind::Number, _) | (Kind::Unknown, Json::Number(_)) => {
                match (text.trim().parse(), text.trim().parse::<f64>()) {
                    (Ok(whole), _) => Value::Integer(whole),
                    (_, Ok(number)) if number.is_finite() => Value::Float(number),
                    _ => return Err(wrong("a number")),
                }
            }
            _ => Value::Text(text),
        };
        // PostgreSQL would read it as the column's own type, which may be narrower.
        Ok(match (dialect, kind, value) {
            (Dialect::Postgres, Kind::Number, whole @ Value::Integer(_)) => {
                format!("CAST({} AS bigint)", self.shared(field, whole))
            }
            (Dialect::Postgres, Kind::Number, number) => {
                format!("CAST({} AS numeric)", self.shared(field, number))
            }
            (.., value) => self.shared(field, value),
        })
    }

    pub(super) fn into_values(self) -> Vec<Value> {
        self.values
    }
}

impl<'a> Filter<'a> {
    pub(super) fn operands(self) -> Vec<Operand<'a>> {
        match self {
            Self::Asked(alternatives) => alternatives.iter().map(Operand::tested_by).collect(),
            Self::Written(_, expr) => expr.placeholders().map(Operand::of).collect(),
        }
    }

    pub(super) fn sql(
        self,
        dialect: Dialect,
        parameters: &mut Parameters,
        resolve: &mut dyn FnMut(Operand<'_>) -> Result<Term, Error>,
    ) -> Result<String, Error> {
        let sql = match self {
            Self::Written(owner, expr) => {
                let mut resolve = |token: &Token| match token {
                    Token::Placeholder(placeholder) => resolve(Operand::of(placeholder)).map(Some),
                    _ => Ok(None),
                };
                translate(owner, expr, dialect, Division::Exact, &mut resolve)?.sql
            }
            Self::Asked(alternatives) => {
                let each = alternatives
                    .iter()
                    .map(|condition| test(condition, dialect, parameters, resolve));
                each.collect::<Result<Vec<_>, _>>()?.join(" OR ")
            }
        };
        Ok(format!("({sql})"))
    }
}

fn test(
    condition: &Condition,
    dialect: Dialect,
    parameters: &mut Parameters,
    resolve: &mut dyn FnMut(Operand<'_>) -> Result<Term, Error>,
) -> Result<String, Error> {
    Ok(match &condition.test {
        Test::Within(ranges) => {
            let time = resolve(Operand::Instant(&condition.key))?;
            let each = ranges
                .iter()
                .filter_map(|range| parameters.within(dialect, &time, *range));
            each.collect::<Vec<_>>().join(" OR ")
        }
        Test::Contains(part) => {
            let text = resolve(Operand::tested_by(condition))?;
            dialect.contains(
                &text.sql,
                &parameters.shared("contains", part.as_str().into()),
            )
        }
        Test::Values(operator, values) => {
            let Term { sql, kind } = resolve(Operand::tested_by(condition))?;
            let values = values
                .iter()
                .map(|value| parameters.value(dialect, condition, kind, value));
            match values.collect::<Result<Vec<_>, _>>()?.join(", ") {
                values if operator.ends_with("IN") => format!("{sql} {operator} ({values})"),
                value => format!("{sql} {operator} {value}").trim_end().to_owned(),
            }
        }
    })
}

impl<'a> Operand<'a> {
    fn of(placeholder: &'a Placeholder) -> Self {
        match placeholder {
            Placeholder::Key(key) => Self::Key(key),
            Placeholder::Metric { name, entity } => Self::Metric(name, entity),
        }
    }

    fn tested_by(condition: &'a Condition) -> Self {
        match &condition.subject {
            Subject::Metric(metric) => Self::Metric(metric, &condition.key.name),
            _ => Self::Key(&condition.key),
        }
    }

    /// Of the dimension or the entity that the rows must have.
    pub(super) fn name(self) -> &'a str {
        match self {
            Self::Key(key) | Self::Instant(key) => &key.name,
            Self::Metric(_, entity) => entity,
        }
    }

    pub(super) fn key(self) -> Option<&'a Key> {
        if let Self::Key(key) | Self::Instant(key) = self {
            Some(key)
        } else {
            None
        }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn is_time(&self, leaves: &[Leaf], operand: Operand<'_>) -> bool {
        operand
            .key()
            .is_some_and(|key| self.layer.is_time_of(leaves, key))
    }

    /// The filters that name nothing but `metric_time`, and the others.
    pub(super) fn split(
        &self,
        leaves: &[Leaf],
        filters: &[Filter<'a>],
    ) -> (Vec<Filter<'a>>, Vec<Filter<'a>>) {
        filters.iter().partition(|filter| {
            let operands = filter.operands();
            !operands.is_empty()
                && operands
                    .into_iter()
                    .all(|operand| self.is_time(leaves, operand))
        })
    }
}

/// A term's period for a key, or that period's date part. Without a grain, `metric_time` means its day and any other time its own grain.
pub(super) fn period_of(dialect: Dialect, time: Term, key: &Key, own: Grain) -> Term {
    let grain = key
        .grain
        .unwrap_or(if key.name == crate::expression::METRIC_TIME {
            own.max(Grain::Day)
        } else {
            own
        });
    let kind = Kind::Time(Some(grain));
    let period = if time.kind == kind {
        time
    } else {
        Term::new(dialect.period(grain, &time.sql), kind)
    };
    match key.label {
        Some(Label::Part(part)) => Term::new(dialect.part(part, &period.sql), Kind::Number),
        _ => period,
    }
}
