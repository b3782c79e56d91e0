//! An offset by periods of a custom grain, such as one fiscal quarter.

use super::scan::{Pairs, Rows};
use super::{Planner, Scope, Series, clause, filled};
use crate::expression::Label;
use crate::time::Range;
use crate::{Error, Input};

impl<'a> Planner<'a> {
    /// By the custom grain alone, each period has the whole of an earlier one. Otherwise each day has the day at the same
    /// place in the earlier period.
    pub(super) fn with_custom_offset(
        &mut self,
        input: &'a Input,
        count: u32,
        grain: &str,
        scope: &Scope<'a>,
    ) -> Result<Series, Error> {
        let metric = &self.layer.metrics[&input.name];
        let leaves = &self.layer.leaves[&input.name];
        let Some(measure) = metric.measure() else {
            return Err(input.place.error(
                &input.name,
                "only a simple metric can have an offset by a custom grain",
            ));
        };
        let calendar = self.binding.calendar(grain)?;
        let unit = calendar.base;
        let (of_time, filters) = self.split(leaves, &scope.with(metric, &metric.filters).filters);
        let times = self.times(leaves, &scope.keys);
        if times.iter().any(|key| key.grain < Some(unit)) {
            return Err(Error::of_field(
                "dimensions",
                format!("an offset in `{grain}` is known only by the {unit}"),
            ));
        }
        let numbered = format!(
            "SELECT _t, DENSE_RANK() OVER (ORDER BY _start) AS _period, ROW_NUMBER() OVER (PARTITION BY _label ORDER BY _t) AS _place\n\
             FROM (SELECT _t, _label, MIN(_t) OVER (PARTITION BY _label) AS _start FROM {} AS spine WHERE _label IS NOT NULL) AS spine",
            calendar.sql
        );
        let numbered = self.step("calendar", numbered);
        let conditions = clause("WHERE", self.on_spine(leaves, unit, &of_time)?, " AND ");
        let given = format!(
            "SELECT t, _period, _place FROM (SELECT _t AS t, _period, _place FROM {numbered}) AS spine{conditions}"
        );
        let is_whole = times
            .iter()
            .all(|key| key.label == Some(Label::CustomGrain(grain.to_owned())));
        let (given, same_place) = if is_whole {
            (
                format!("SELECT MIN(t) AS t, _period FROM ({given}) AS given GROUP BY _period"),
                "",
            )
        } else {
            (given, " AND earlier._place = given._place")
        };
        // As in MetricFlow, the last days of a longer period have no day to go to, and give a row whose time is null.
        let join = if is_whole || !conditions.is_empty() {
            "JOIN"
        } else {
            "LEFT JOIN"
        };
        let body = format!(
            "SELECT given.t AS anchor, earlier._t AS t\nFROM {numbered} AS earlier {join} ({given}) AS given ON earlier._period = given._period - {count}{same_place}"
        );
        let pairs = Pairs {
            table: self.step("pairs", body),
            unit,
            is_endless: false,
        };
        let rows = Rows {
            metric,
            measure,
            leaf: leaves[0],
            filters,
            within: Range::default(),
            pairs: Some(pairs),
        };
        let mut series = self.aggregate(rows, scope)?;
        for time in times {
            self.note(&series, time);
        }
        if measure.has_every_period {
            series = self.completed(series, leaves, None, &of_time, scope, &scope.keys)?;
        }
        Ok(Series {
            value: filled(&series.value, measure.fill),
            fill: measure.fill,
            ..series
        })
    }
}
