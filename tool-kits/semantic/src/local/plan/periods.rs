//! Tables of periods, which stand in for dbt's time spine.

use jiff::civil::DateTime;

use super::filter::{Filter, Operand, period_of};

use super::sources::Sources;
use super::{Binding, Kind, Planner, Scope, Series, Term, column};
use crate::expression::{Key, Label};
use crate::layer::Leaf;
use crate::request::Request;
use crate::time::{Length, Range};
use crate::{Error, Grain};

const EXTENT: &str = "_extent";
/// A filter's bound outside these years means "no bound", and is no reason to list millions of periods.
const LISTED_YEARS: std::ops::RangeInclusive<i16> = 1950..=2100;

/// The time from the query's first row to its last, over which the endless metrics are given.
#[derive(Default)]
pub(super) struct Extent {
    is_used: bool,
    /// The tables beside the scans that have such rows, each with its column of time.
    tables: Vec<(String, String)>,
}

/// A query for the `first` and the `last` time in a table.
fn span(time: &str, from: &str) -> String {
    format!("SELECT MIN({time}) AS first, MAX({time}) AS last {from}")
}

impl<'a> Planner<'a> {
    /// The whole periods that the query's filters touch.
    pub(super) fn needed(&self, request: &Request, leaves: &[Leaf]) -> Range {
        let Some(grain) = self.finest(leaves, &request.keys) else {
            return Range::default();
        };
        let hulls = request
            .conditions
            .iter()
            .filter_map(|alternatives| match &alternatives[..] {
                [condition] if self.layer.is_time_of(leaves, &condition.key) => {
                    Some(condition.hull())
                }
                _ => None,
            });
        let hulls: Vec<_> = hulls.collect();
        Range {
            start: hulls
                .iter()
                .filter_map(|hull| hull.start)
                .max()
                .map(|start| grain.floor(start)),
            end: hulls
                .iter()
                .filter_map(|hull| hull.end)
                .min()
                .map(|end| grain.ceil(end)),
        }
    }

    pub(super) fn span_of_rows(&self, leaf: Leaf) -> Result<String, Error> {
        let mut sources = Sources::new(self.layer, self.binding, leaf)?;
        Ok(span(&sources.time()?.sql, &sources.sql()))
    }

    pub(super) fn span_of(table: &str, time: &str) -> String {
        span(time, &format!("FROM {table}"))
    }

    /// Counts a table's rows in the extent.
    pub(super) fn note(&mut self, series: &Series, time: &Key) {
        if !series.is_endless && time.label.is_none() {
            self.extent
                .tables
                .push((series.table.clone(), column(time)));
        }
    }

    pub(super) fn extent_step(&self) -> Result<Option<(String, String)>, Error> {
        if !self.extent.is_used {
            return Ok(None);
        }
        let mut spans: Vec<_> = self
            .extent
            .tables
            .iter()
            .map(|(table, time)| Self::span_of(table, time))
            .collect();
        for scan in &self.scans {
            match self
                .times(&[scan.leaf()], scan.keys())
                .into_iter()
                .min_by_key(|key| (key.grain, key.label.is_some()))
            {
                Some(time) if scan.is_whole() && time.label.is_none() => {
                    spans.push(Self::span_of(&scan.name, &column(time)))
                }
                Some(_) => spans.push(self.span_of_rows(scan.leaf())?),
                None => {}
            }
        }
        spans.sort_unstable();
        spans.dedup();
        let body = match &spans[..] {
            [only] => only.clone(),
            _ => format!(
                "SELECT MIN(first) AS first, MAX(last) AS last\nFROM (\n{}\n) AS spans",
                spans.join("\nUNION ALL\n")
            ),
        };
        Ok(Some((EXTENT.to_owned(), body)))
    }

    pub(super) fn series(
        &mut self,
        stem: &str,
        unit: Grain,
        bounds: [&str; 2],
        anchor: Option<&str>,
        from: &str,
    ) -> String {
        let name = self.name(stem);
        self.steps.push((
            name.clone(),
            self.dialect.series(&name, unit, bounds, anchor, from),
        ));
        name
    }

    /// Every `t` from the first of a span to past its last, by a period and by as far as the rows reach.
    pub(super) fn spine_past(
        &mut self,
        span: &str,
        unit: Grain,
        grain: Grain,
        reach: Length,
    ) -> String {
        let lengths = [Length::one(grain), reach, Length::one(reach.grain)];
        let end = lengths.into_iter().fold("last".to_owned(), |end, length| {
            self.dialect.after(unit, &end, length)
        });
        self.series(
            "spine",
            unit,
            [&self.dialect.period(unit, "first"), &end],
            None,
            &format!(" FROM ({span}) AS span"),
        )
    }

    /// Every `t` of the whole periods that the filters ask for, or else that the query has rows in.
    pub(super) fn spine_of_query(
        &mut self,
        unit: Grain,
        grain: Grain,
        scope: &Scope<'a>,
    ) -> String {
        let dialect = self.dialect;
        let mut given = |bound: Option<DateTime>| {
            Some(self.parameters.time(
                dialect,
                bound.filter(|bound| LISTED_YEARS.contains(&bound.year()))?,
            ))
        };
        let start = given(scope.needed.start);
        let end = given(scope.needed.end);
        let from = if start.is_some() && end.is_some() {
            String::new()
        } else {
            format!(" FROM {EXTENT}")
        };
        self.extent.is_used |= !from.is_empty();
        let earlier = |start: String, lead: &Length| {
            dialect.period(grain, &dialect.before(Grain::Second, &start, *lead))
        };
        let start = start.unwrap_or_else(|| {
            scope
                .leads
                .iter()
                .fold(dialect.period(grain, "first"), earlier)
        });
        let end = end.unwrap_or_else(|| {
            dialect.after(grain, &dialect.period(grain, "last"), Length::one(grain))
        });
        self.series(
            "spine",
            unit,
            [&dialect.period(unit, &start), &end],
            None,
            &from,
        )
    }

    /// Filters that name only `metric_time`, for the `t` of a spine.
    pub(super) fn on_spine(
        &mut self,
        leaves: &[Leaf],
        unit: Grain,
        filters: &[Filter<'a>],
    ) -> Result<Vec<String>, Error> {
        let dialect = self.dialect;
        let own = self.layer.grain_of(leaves);
        let binding = self.binding;
        let time = Term::new("t", Kind::Time(Some(unit)));
        let mut resolve = |operand: Operand<'_>| match operand {
            Operand::Key(key) => value_of(binding, time.clone(), key, own),
            _ => Ok(time.clone()),
        };
        filters
            .iter()
            .map(|filter| filter.sql(dialect, &mut self.parameters, &mut resolve))
            .collect()
    }

    /// The column of each key, from a time in periods of the unit.
    pub(super) fn periods(
        &self,
        time: &str,
        unit: Grain,
        keys: &[&Key],
    ) -> Result<Vec<String>, Error> {
        let time = Term::new(time, Kind::Time(Some(unit)));
        keys.iter()
            .map(|key| {
                Ok(format!(
                    "{} AS {}",
                    value_of(self.binding, time.clone(), key, unit)?.sql,
                    column(key)
                ))
            })
            .collect()
    }
}

/// A key's value for a time that is in no model's table.
fn value_of(binding: &Binding, time: Term, key: &Key, own: Grain) -> Result<Term, Error> {
    let Some(Label::CustomGrain(grain)) = &key.label else {
        return Ok(period_of(binding.dialect, time, key, own));
    };
    let calendar = binding.calendar(grain)?;
    let period = binding.dialect.period(calendar.base, &time.sql);
    Ok(Term::new(
        format!(
            "(SELECT _label FROM {} AS calendar WHERE _t = {period})",
            calendar.sql
        ),
        calendar.kind,
    ))
}
