//! Conversion metrics. Each later event is paired with the nearest base event before it, and takes that one's dimensions.

use super::filter::Filter;
use super::scan::call;
use super::sources::Sources;
use super::{Planner, Scope, Series, columns, filled, group_by, list};
use crate::define::Conversion;
use crate::{Aggregation, Error, Grain, Input, Metric};

impl<'a> Planner<'a> {
    /// The base metric, and the later events that count.
    pub(super) fn conversion_inputs(
        &mut self,
        metric: &'a Metric,
        conversion: &'a Conversion,
        scope: &Scope<'a>,
    ) -> Result<Vec<Series>, Error> {
        let [base, later] = &conversion.inputs;
        let base_scope = scope.with(metric, &base.filters);
        let all = self.metric(&base.name, None, &base_scope)?;

        let layer = self.layer;
        let leaves = &layer.leaves[&base.name];
        let grain = layer.grain_of(&[leaves[0], layer.leaves[&later.name][0]]);
        let starts = self.events(conversion, 0, grain, &base_scope)?;
        let ends = self.events(
            conversion,
            1,
            grain,
            &Scope::default().with(metric, &later.filters),
        )?;
        let mut matches: Vec<_> = (0..=conversion.constant_properties.len())
            .map(|place| format!("base._key{place} = later._key{place}"))
            .collect();
        matches.push("base._time <= later._time".to_owned());
        if let Some(window) = conversion.window {
            let unit = grain.min(window.grain);
            let start = self.dialect.before(unit, "later._time", window);
            matches.push(format!(
                "{} > {start}",
                self.dialect.as_period(unit, "base._time")
            ));
        }
        // Of base events at the same time, the same one is chosen on every run.
        let order = ["base._time DESC".to_owned()]
            .into_iter()
            .chain(columns(&scope.keys).map(|key| format!("{key} NULLS LAST")));
        let rank = format!(
            "ROW_NUMBER() OVER (PARTITION BY later._id ORDER BY {}) AS _rank",
            list(order)
        );
        let pairs = format!(
            "SELECT {}\nFROM {starts} AS base JOIN {ends} AS later ON {}",
            list(columns(&scope.keys).chain(["later._value".to_owned(), rank])),
            matches.join(" AND ")
        );

        let Some(measure) = layer.metrics[&later.name].measure() else {
            return Err(metric
                .place
                .error(&metric.name, "its inputs must be simple metrics"));
        };
        let value = self.name(&metric.name);
        let mut aggregate = call(self.dialect, measure.aggregation, "_value");
        if measure.aggregation == Aggregation::Count && scope.keys.is_empty() {
            aggregate = format!("CASE WHEN COUNT(*) > 0 THEN {aggregate} END");
        }
        let body = format!(
            "SELECT {}\nFROM ({pairs}) AS pairs\nWHERE _rank = 1{}",
            list(columns(&scope.keys).chain([format!("{aggregate} AS {value}")])),
            group_by(scope.keys.len())
        );
        let mut converted = Series::new(self.step("converted", body), value, false);
        if measure.has_every_period && self.finest(leaves, &scope.keys).is_some() {
            let (of_time, _) = self.split(leaves, &scope.filters);
            converted = self.completed(converted, leaves, None, &of_time, scope, &scope.keys)?;
        }
        Ok(vec![
            all,
            Series {
                value: filled(&converted.value, measure.fill),
                fill: measure.fill,
                ..converted
            },
        ])
    }

    /// A table of one side's events, with their `_time` and what they must agree in, from `_key0` on.
    fn events(
        &mut self,
        conversion: &'a Conversion,
        side: usize,
        grain: Grain,
        scope: &Scope<'a>,
    ) -> Result<String, Error> {
        let Input { name, .. } = &conversion.inputs[side];
        let metric = &self.layer.metrics[name];
        let mut scope = scope.clone();
        scope.filters.extend(
            metric
                .filters
                .iter()
                .map(|filter| Filter::Written(name, filter)),
        );
        let dialect = self.dialect;
        let more = |sources: &mut Sources<'a>| {
            let mut columns = vec![(
                dialect.period(grain, &sources.time()?.sql),
                "_time".to_owned(),
            )];
            let properties = conversion
                .constant_properties
                .iter()
                .map(|names| &names[side]);
            for (place, name) in [&conversion.entity]
                .into_iter()
                .chain(properties)
                .enumerate()
            {
                columns.push((sources.own_element(name)?, format!("_key{place}")));
            }
            if side == 1 {
                columns.push((sources.measure(name)?, "_value".to_owned()));
                columns.push(("ROW_NUMBER() OVER ()".to_owned(), "_id".to_owned()));
            }
            Ok(columns)
        };
        self.each_row(self.layer.leaves[name][0], &scope, more)
    }
}
