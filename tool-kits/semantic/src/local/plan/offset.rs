//! Lays a metric along a table of periods, to move it by an offset or to fill its gaps.

use super::filter::{Filter, Operand};
use super::scan::Pairs;
use super::{Kind, Planner, Scope, Series, Term, clause, column, columns, list};
use crate::expression::{Key, Label};
use crate::layer::Leaf;
use crate::time::{Offset, Range};
use crate::{Error, Grain};

/// How a series is laid along a table of periods.
pub(super) struct Step<'s, 'a> {
    pub(super) offset: Option<Offset>,
    pub(super) keeps_gaps: bool,
    /// Those that choose the periods.
    pub(super) filters: &'s [Filter<'a>],
    pub(super) keys: &'s [Key],
}

impl<'a> Planner<'a> {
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
