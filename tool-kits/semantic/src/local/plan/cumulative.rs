//! Cumulative metrics. Where they can, they aggregate each day once and then combine the days.

use super::filter::Filter;
use super::offset::Step;
use super::scan::{Pairs, Rows};
use super::{Dialect, Planner, Scope, Series, clause, column, columns, filled, group_by, list};
use crate::expression::{Key, Label, METRIC_TIME};
use crate::time::{Length, Offset, Range};
use crate::{Aggregation, Error, Grain, Input, Metric, PeriodValue, Window};

/// A cumulative metric at its finest grain.
struct Accumulation<'s, 'a> {
    window: Window,
    /// The key of the days, or of whatever unit stands for them.
    clock: Key,
    unit: Grain,
    /// The keys that are `metric_time`, and the others.
    times: Vec<&'s Key>,
    others: Vec<&'s Key>,
    /// Those that choose the days to give.
    filters: &'s [Filter<'a>],
    scope: &'s Scope<'a>,
}

impl<'a> Planner<'a> {
    pub(super) fn cumulative(
        &mut self,
        metric: &'a Metric,
        input: &'a Input,
        (window, period_value): (Window, PeriodValue),
        offset: Option<Offset>,
        scope: &Scope<'a>,
    ) -> Result<Series, Error> {
        let simple = &self.layer.metrics[&input.name];
        let leaves = &self.layer.leaves[&input.name];
        let scope = &scope
            .with(metric, &metric.filters)
            .with(metric, &input.filters);
        let (Some(measure), Some(finest)) = (simple.measure(), self.finest(leaves, &scope.keys))
        else {
            return self.metric(&input.name, None, scope).map(|series| Series {
                fill: None,
                ..series
            });
        };
        if self
            .times(leaves, &scope.keys)
            .iter()
            .any(|key| matches!(key.label, Some(Label::Part(_))))
        {
            return Err(Error::of_field(
                "dimensions",
                format!(
                    "`{}` is cumulative, so it has no value for a date part; group by a grain",
                    metric.name
                ),
            ));
        }
        let (of_time, filters) = self.split(leaves, &scope.with(simple, &simple.filters).filters);
        let reaches = window
            .reach()
            .into_iter()
            .chain(offset.map(Offset::reach))
            .map(|reach| reach.grain);
        let unit = Some(self.layer.grain_of(leaves))
            .filter(|own| *own >= Grain::Hour)
            .unwrap_or(reaches.fold(finest.min(Grain::Day), Grain::min));
        let asked = self
            .times(leaves, &scope.keys)
            .into_iter()
            .find(|key| key.grain == Some(unit) && key.label.is_none())
            .cloned();
        let clock = asked.clone().unwrap_or(Key::new(METRIC_TIME, Some(unit)));
        let keys: Vec<_> = scope
            .keys
            .iter()
            .chain(asked.is_none().then_some(&clock))
            .cloned()
            .collect();

        let source = offset.map_or_else(
            || scope.clone(),
            |offset| self.earlier(scope, leaves, offset),
        );
        let start = source
            .needed
            .start
            .zip(window.reach())
            .map(|(start, reach)| unit.floor(reach.before(start)));
        let within = Range {
            start: start.filter(|start| start.year() > 0),
            ..source.needed
        };
        let within = if measure.snapshot.is_some() {
            Range::default()
        } else {
            within
        };
        let rows = Rows {
            metric: simple,
            measure,
            leaf: leaves[0],
            filters,
            within,
            pairs: None,
        };
        let times = self.times(leaves, &keys);
        let others = keys.iter().filter(|key| !times.contains(key)).collect();
        let chosen = if offset.is_some() { &[] } else { &of_time[..] };
        let accumulation = Accumulation {
            window,
            clock: clock.clone(),
            unit,
            times,
            others,
            filters: chosen,
            scope: &source,
        };
        let series = self.accumulate(rows, &accumulation, &keys)?;
        self.note(&series, &clock);

        let series = match offset {
            _ if measure.has_every_period => {
                self.completed(series, leaves, offset, &of_time, scope, &keys)?
            }
            Some(_) => self.along_periods(
                series,
                leaves,
                Step {
                    offset,
                    keeps_gaps: false,
                    filters: &of_time,
                    keys: &keys,
                },
                scope,
            )?,
            None => series,
        };
        let series = Series {
            value: filled(&series.value, measure.fill),
            ..series
        };
        Ok(if asked.is_some() {
            series
        } else {
            self.by_period(series, period_value, &clock, &scope.keys)
        })
    }

    fn accumulate(
        &mut self,
        rows: Rows<'a>,
        how: &Accumulation<'_, 'a>,
        keys: &[Key],
    ) -> Result<Series, Error> {
        let names_time = |filter: &Filter<'a>| {
            filter
                .operands()
                .into_iter()
                .any(|operand| self.is_time(&[rows.leaf], operand))
        };
        let needs_rows = rows.measure.snapshot.is_some() || rows.filters.iter().any(names_time);
        let parts = match rows.measure.aggregation {
            Aggregation::Percentile(_) | Aggregation::DiscretePercentile(_) => vec![],
            _ if needs_rows => vec![],
            Aggregation::Average => vec![Some(Aggregation::Sum), Some(Aggregation::Count)],
            Aggregation::CountDistinct => vec![None],
            aggregation => vec![Some(aggregation)],
        };
        if parts.is_empty() {
            let pairs = self.window_pairs(&self.span_of_rows(rows.leaf)?, rows.leaf, how)?;
            return self.aggregate(
                Rows {
                    pairs: Some(pairs),
                    ..rows
                },
                &Scope {
                    keys: keys.to_vec(),
                    ..how.scope.clone()
                },
            );
        }
        let daily = Scope {
            keys: how
                .others
                .iter()
                .copied()
                .chain([&how.clock])
                .cloned()
                .collect(),
            ..how.scope.clone()
        };
        let parts = parts
            .into_iter()
            .map(|part| self.aggregate_as(part, rows.clone(), &daily))
            .collect::<Result<Vec<_>, _>>()?;
        let first = &parts[0];
        let last = &parts[parts.len() - 1];
        let day = column(&how.clock);
        let values = [
            format!("{day} AS _day"),
            format!("{} AS _a", first.value),
            format!("{} AS _b", last.value),
        ];
        let presence = match &first.presence {
            Some(presence) => format!("{day} IS NOT NULL AND {presence}"),
            None => format!("{day} IS NOT NULL"),
        };
        let body = Series {
            presence: Some(presence),
            ..first.clone()
        }
        .select(columns(how.others.iter().copied()).chain(values));
        let days = self.step("days", body);
        match (how.window, self.frame(&rows, how)) {
            (Window::Last(..), None) => self.sliding(&days, &rows, how),
            (_, frame) => self.running(days, &frame.unwrap_or_default(), &rows, how),
        }
    }

    /// A window of whole days as the frame of a window function, which DuckDB runs faster than a join.
    fn frame(&self, rows: &Rows<'a>, how: &Accumulation<'_, 'a>) -> Option<String> {
        let Window::Last(count, grain) = how.window else {
            return None;
        };
        let (days, unit) = Length { count, grain }.plainly();
        let is_of_days = days > 0 && unit == Grain::Day && how.unit == Grain::Day;
        let can_be_combined = rows.measure.aggregation != Aggregation::CountDistinct;
        // With other dimensions, `running` would list every day for each of their values.
        let is_one_series = how.others.is_empty();
        (self.dialect == Dialect::DuckDb && is_of_days && can_be_combined && is_one_series)
            .then(|| format!(" RANGE INTERVAL '{} day' PRECEDING", days - 1))
    }

    /// The days to give, as the `t` of a query.
    fn days_to_give(
        &mut self,
        span: &str,
        leaf: crate::layer::Leaf,
        how: &Accumulation<'_, 'a>,
    ) -> Result<String, Error> {
        let spine = match how.window.reach() {
            Some(reach) => self.spine_past(span, how.unit, how.unit, reach),
            None => self.spine_of_query(
                how.unit,
                self.finest(&[leaf], &how.scope.keys).unwrap_or(how.unit),
                how.scope,
            ),
        };
        Ok(format!(
            "(SELECT t FROM {spine}{}) AS given",
            clause(
                "WHERE",
                self.on_spine(&[leaf], how.unit, how.filters)?,
                " AND "
            )
        ))
    }

    /// Each day to give, with each day of its window. To list them lets the database join by equality.
    fn window_pairs(
        &mut self,
        span: &str,
        leaf: crate::layer::Leaf,
        how: &Accumulation<'_, 'a>,
    ) -> Result<Pairs, Error> {
        let dialect = self.dialect;
        let unit = how.unit;
        let given = self.days_to_give(span, leaf, how)?;
        let next = |time: &str| dialect.after(unit, &dialect.period(unit, time), Length::one(unit));
        let start = match how.window {
            Window::AllTime => format!(
                "(SELECT {} FROM ({span}) AS span)",
                dialect.period(unit, "first")
            ),
            Window::Last(count, grain) => next(&dialect.before(unit, "t", Length { count, grain })),
            Window::ToDate(grain) => next(&dialect.before(
                Grain::Second,
                &dialect.period(grain, "t"),
                Length::one(Grain::Second),
            )),
        };
        let table = self.series(
            "pairs",
            unit,
            [&start, &next("t")],
            Some("t"),
            &format!(" FROM {given}"),
        );
        Ok(Pairs {
            table,
            unit,
            is_endless: how.window == Window::AllTime,
        })
    }

    fn sliding(
        &mut self,
        days: &str,
        rows: &Rows<'a>,
        how: &Accumulation<'_, 'a>,
    ) -> Result<Series, Error> {
        let pairs = self
            .window_pairs(&Self::span_of(days, "_day"), rows.leaf, how)?
            .table;
        let value = self.name(&rows.metric.name);
        let keys = columns(how.others.iter().copied())
            .chain(self.periods("anchor", how.unit, &how.times)?);
        let combined = match rows.measure.aggregation {
            Aggregation::CountDistinct => "COUNT(DISTINCT _a)".to_owned(),
            aggregation => combined(aggregation, ""),
        };
        let groups = group_by(how.others.len() + how.times.len());
        let body = format!(
            "SELECT {}, {combined} AS {value}\nFROM {days} JOIN {pairs} ON t = _day{groups}",
            list(keys)
        );
        Ok(Series::new(self.step("window", body), value, false))
    }

    /// The days with data and the days to give are put in one order, and added up along it.
    fn running(
        &mut self,
        mut days: String,
        frame: &str,
        rows: &Rows<'a>,
        how: &Accumulation<'_, 'a>,
    ) -> Result<Series, Error> {
        let others: String = columns(how.others.iter().copied())
            .map(|name| name + ", ")
            .collect();
        let restart = if let Window::ToDate(grain) = how.window {
            Some(self.dialect.period(grain, "_day"))
        } else {
            None
        };
        let partition = columns(how.others.iter().copied())
            .chain(restart)
            .collect::<Vec<_>>();
        let span = Self::span_of(&days, "_day");
        if rows.measure.aggregation == Aggregation::CountDistinct {
            // A value counts on the day that it is first seen.
            let groups = list(partition.iter().cloned().chain([format!("{days}._a")]));
            let body = format!(
                "SELECT {others}MIN(_day) AS _day, CASE WHEN _a IS NULL THEN 0 ELSE 1 END AS _a, 0 AS _b\nFROM {days}\nGROUP BY {groups}"
            );
            days = self.step("first_seen", body);
        }
        let given = self.days_to_give(&span, rows.leaf, how)?;
        let groups = if others.is_empty() {
            String::new()
        } else {
            format!(
                ", (SELECT DISTINCT {} FROM {days}) AS seen",
                others.trim_end_matches(", ")
            )
        };
        let value = self.name(&rows.metric.name);
        let has_data = self.name("has_data");
        // DuckDB takes a window's name only once in a statement.
        let so_far = self.name("so_far");
        let body = format!(
            "SELECT {others}{}, {} AS {value}, _data IS NULL AND COUNT(_data) OVER {so_far} > 0 AS {has_data}\n\
             FROM (\nSELECT {others}_day, _a, _b, 1 AS _data FROM {days}\nUNION ALL\nSELECT {others}t, NULL, NULL, NULL FROM {given}{groups}\n) AS days\n\
             WINDOW {so_far} AS ({}\nORDER BY _day{frame})",
            list(self.periods("_day", how.unit, &how.times)?),
            combined(rows.measure.aggregation, &format!(" OVER {so_far}")),
            clause("PARTITION BY", partition, ", "),
        );
        let series = Series {
            presence: Some(has_data),
            ..Series::new(
                self.step("running", body),
                value,
                how.window == Window::AllTime,
            )
        };
        let keys: Vec<_> = how
            .others
            .iter()
            .chain(&how.times)
            .copied()
            .cloned()
            .collect();
        Ok(self.settled(&rows.metric.name, series, &keys))
    }

    /// From a value for each day to one for each period that is asked for.
    fn by_period(
        &mut self,
        series: Series,
        period_value: PeriodValue,
        clock: &Key,
        keys: &[Key],
    ) -> Series {
        let value = self.name("value");
        let own = &series.value;
        let day = column(clock);
        let pick = |order| {
            format!(
                "FIRST_VALUE({own}) OVER (PARTITION BY {} ORDER BY {day}{order}) AS {value}",
                list(columns(keys))
            )
        };
        let body = match period_value {
            PeriodValue::Average => {
                series.select(columns(keys).chain([format!("AVG({own}) AS {value}")]))
                    + &group_by(keys.len())
            }
            PeriodValue::First => series.select(columns(keys).chain([pick("")])).replacen(
                "SELECT",
                "SELECT DISTINCT",
                1,
            ),
            PeriodValue::Last => series
                .select(columns(keys).chain([pick(" DESC")]))
                .replacen("SELECT", "SELECT DISTINCT", 1),
        };
        Series::new(self.step("by_period", body), value, series.is_endless)
    }
}

/// The aggregate of several days, from the parts `_a` and `_b` of each.
fn combined(aggregation: Aggregation, over: &str) -> String {
    match aggregation {
        Aggregation::Min => format!("MIN(_a){over}"),
        Aggregation::Max => format!("MAX(_a){over}"),
        Aggregation::Average => {
            format!("CAST(SUM(_a){over} AS DOUBLE PRECISION) / NULLIF(SUM(_b){over}, 0)")
        }
        _ => format!("SUM(_a){over}"),
    }
}
