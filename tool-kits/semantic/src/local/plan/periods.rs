//! Tables of periods, which stand in for dbt's time spine, and the offsets and the gap filling that use them.

use jiff::civil::DateTime;

use super::filter::{Filter, Operand, period_of};
use super::scan::Pairs;
use super::sources::Sources;
use super::{Binding, Kind, Planner, Scope, Series, Term, clause, column, columns, list};
use crate::expression::{Key, Label};
use crate::layer::Leaf;
use crate::request::Request;
use crate::time::{Length, Offset, Range};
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

    /// What is wanted of a metric that is then moved by an offset.
    pub(super) fn earlier(&self, scope: &Scope<'a>, leaves: &[Leaf], offset: Offset) -> Scope<'a> {
        let grain = self.finest(leaves, &scope.keys).unwrap_or(Grain::Day);
        let start = scope
            .needed
            .start
            .map(|start| grain.floor(offset.reach().before(start)))
            .filter(|start| start.year() > 0);
        Scope {
            needed: Range {
                start,
                ..scope.needed
            },
            leads: [&scope.leads[..], &[offset.reach()]].concat(),
            ..scope.clone()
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

    fn source_of(&self, period: &str, grain: Grain, offset: Offset) -> String {
        match offset {
            Offset::By(length) if length.splits(grain) => "NULL".to_owned(),
            Offset::By(length) => self.dialect.before(grain, period, length),
            Offset::ToStartOf(start) => self
                .dialect
                .as_period(grain, &self.dialect.period(start, period)),
        }
    }

    /// For an offset that does not lead from one period to another, and so has to move each day by itself.
    pub(super) fn offset_pairs(
        &mut self,
        leaf: Leaf,
        offset: Offset,
        filters: &[Filter<'a>],
        keys: &[Key],
    ) -> Result<Pairs, Error> {
        let own = self.layer.grain_of(&[leaf]);
        let unit = if own < Grain::Hour {
            offset
                .reach()
                .grain
                .min(self.finest(&[leaf], keys).unwrap_or(Grain::Day))
                .min(Grain::Day)
        } else {
            own
        };
        let spine = self.spine_past(&self.span_of_rows(leaf)?, unit, unit, offset.reach());
        let mut conditions = self.on_spine(&[leaf], unit, filters)?;
        if let (Offset::ToStartOf(_), Some(grain)) = (offset, self.finest(&[leaf], keys)) {
            conditions.push(format!(
                "t = {}",
                self.source_of("t", unit, Offset::ToStartOf(grain))
            ));
        }
        let body = format!(
            "SELECT t AS anchor, {} AS t\nFROM {spine}{}",
            self.source_of("t", unit, offset),
            clause("WHERE", conditions, " AND ")
        );
        Ok(Pairs {
            table: self.step("pairs", body),
            unit,
            is_endless: false,
        })
    }

    /// Each period has the value of an earlier one, if that has any.
    pub(super) fn shifted(
        &mut self,
        series: Series,
        leaves: &[Leaf],
        offset: Offset,
        filters: &[Filter<'a>],
        scope: &Scope<'a>,
    ) -> Result<Series, Error> {
        self.along_periods(
            series,
            leaves,
            Step {
                offset: Some(offset),
                keeps_gaps: false,
                filters,
                keys: &scope.keys,
            },
            scope,
        )
    }

    /// Every period has a row. Where there is no data, its other dimensions are null.
    pub(super) fn completed(
        &mut self,
        series: Series,
        leaves: &[Leaf],
        offset: Option<Offset>,
        filters: &[Filter<'a>],
        scope: &Scope<'a>,
        keys: &[Key],
    ) -> Result<Series, Error> {
        let series = self.along_periods(
            series,
            leaves,
            Step {
                offset,
                keeps_gaps: true,
                filters,
                keys,
            },
            scope,
        )?;
        // A filter on a dimension that is shown also drops the rows in which that is null.
        let layer = self.layer;
        let binding = self.binding;
        let dialect = self.dialect;
        let mut shown = |operand: Operand<'_>| {
            let missing = || Error::failed("it is not shown");
            let wanted = operand.key().ok_or_else(missing)?;
            let field = layer
                .locate(leaves[0], &wanted.name)
                .map_err(Error::failed)?;
            let is_it = |key: &&Key| {
                key.grain == wanted.grain.or(layer.element(&field).grain())
                    && key.label == wanted.label
                    && layer
                        .locate(leaves[0], &key.name)
                        .is_ok_and(|own| own.is(&field))
            };
            let key = keys.iter().find(is_it).ok_or_else(missing)?;
            let kind = binding.model(field.model)?.elements[field.element]
                .clone()?
                .kind;
            Ok(Term::new(
                column(key),
                match (&key.label, key.grain) {
                    (Some(Label::Part(_)), _) => Kind::Number,
                    (Some(Label::CustomGrain(grain)), _) => binding.calendar(grain)?.kind,
                    (None, Some(grain)) => Kind::Time(Some(grain)),
                    (None, None) => kind,
                },
            ))
        };
        let mut conditions = Vec::new();
        for filter in self.split(leaves, &scope.filters).1 {
            if filter
                .operands()
                .into_iter()
                .all(|operand| shown(operand).is_ok())
            {
                conditions.push(filter.sql(dialect, &mut self.parameters, &mut shown)?);
            }
        }
        Ok(Series {
            presence: conditions.into_iter().reduce(|a, b| format!("{a} AND {b}")),
            ..series
        })
    }

    pub(super) fn along_periods(
        &mut self,
        series: Series,
        leaves: &[Leaf],
        step: Step<'_, 'a>,
        scope: &Scope<'a>,
    ) -> Result<Series, Error> {
        let times = self.times(leaves, step.keys);
        let own = self.layer.grain_of(leaves);
        let Some((time, grain)) = times
            .iter()
            .filter_map(|key| Some((*key, key.grain?)))
            .min_by_key(|(key, grain)| (*grain, key.label.is_some()))
        else {
            return Err(Error::of_query(
                "a metric with an offset has a value only for a period; add `metric_time` to `dimensions`",
            ));
        };

        let unit = if step.filters.is_empty() {
            grain.min(own.max(Grain::Day))
        } else {
            own.max(Grain::Hour).min(grain)
        };
        let is_endless = step.keeps_gaps || series.is_endless;
        let spine = match step.offset {
            Some(offset) if !is_endless => self.spine_past(
                &Self::span_of(&series.table, &column(time)),
                unit,
                grain,
                offset.reach(),
            ),
            _ => self.spine_of_query(
                unit,
                self.finest(leaves, &scope.keys).unwrap_or(grain),
                scope,
            ),
        };
        let conditions = clause("WHERE", self.on_spine(leaves, unit, step.filters)?, " AND ");
        let is_each_once = grain == unit && time.label.is_none();
        let distinct = if is_each_once { "" } else { "DISTINCT " };
        let periods = format!(
            "SELECT {distinct}{}\nFROM {spine}{conditions}",
            list(self.periods("t", unit, &times)?)
        );
        let matches = match step.offset {
            Some(offset) => vec![format!(
                "known.{} = {}",
                column(time),
                self.source_of(&format!("periods.{}", column(time)), grain, offset)
            )],
            None => columns(times.iter().copied())
                .map(|name| format!("known.{name} = periods.{name}"))
                .collect(),
        };
        let value = self.name("value");
        let keys = step.keys.iter().map(|key| {
            format!(
                "{}.{}",
                if times.contains(&key) {
                    "periods"
                } else {
                    "known"
                },
                column(key)
            )
        });
        let body = format!(
            "SELECT {}, known.{value}\nFROM ({periods}) AS periods\n{} ({}) AS known ON {}",
            list(keys),
            if step.keeps_gaps { "LEFT JOIN" } else { "JOIN" },
            series.select(columns(step.keys).chain([format!("{} AS {value}", series.value)])),
            matches.join(" AND "),
        );
        let moved = Series::new(
            self.step(
                if step.keeps_gaps {
                    "every_period"
                } else {
                    "offset"
                },
                body,
            ),
            value,
            is_endless,
        );
        self.note(&moved, time);
        Ok(moved)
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

/// How a series is laid along a table of periods.
pub(super) struct Step<'s, 'a> {
    pub(super) offset: Option<Offset>,
    pub(super) keeps_gaps: bool,
    /// Those that choose the periods.
    pub(super) filters: &'s [Filter<'a>],
    pub(super) keys: &'s [Key],
}
