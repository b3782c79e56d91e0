//! One metric's series, by its kind.

use super::scan::Rows;
use super::{Kind, Planner, Scope, Series, Term, filled, ratio};
use crate::define::Formula;
use crate::local::translate::{Division, translate};
use crate::time::{Offset, Range};
use crate::{Error, Grain, Measure, Metric};

const MOST_PARTS: usize = 1_000;
/// A formula's SQL holds that of its inputs, so a long one gets a table of its own.
const MOST_INLINED_BYTES: usize = 1_000;

impl<'a> Planner<'a> {
    pub(super) fn metric(
        &mut self,
        name: &str,
        offset: Option<Offset>,
        scope: &Scope<'a>,
    ) -> Result<Series, Error> {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            return Err(Error::of_query(format!(
                "these metrics have over {MOST_PARTS} parts; ask for fewer at once"
            )));
        }
        let metric = &self.layer.metrics[name];
        let leaves = &self.layer.leaves[name];
        let grains: Vec<_> = self
            .times(leaves, &scope.keys)
            .iter()
            .filter(|key| key.label.is_none())
            .filter_map(|key| key.grain)
            .collect();
        if offset.is_some()
            && grains.iter().min() == Some(&Grain::Week)
            && grains.iter().max() > Some(&Grain::Week)
        {
            return Err(Error::of_query(
                "a week can lie in two months, so ask for a metric with an offset by one or the other",
            ));
        }
        match (&metric.formula, offset) {
            (Formula::Simple(measure), _) => self.simple(metric, measure, offset, scope),
            (Formula::Cumulative(input, window, value), _) => {
                self.cumulative(metric, input, (*window, *value), offset, scope)
            }
            (_, None) => self.formula(metric, scope),
            (_, Some(_)) if self.has_label(leaves, &scope.keys) => Err(Error::of_field(
                "dimensions",
                format!(
                    "`{name}` is made of other metrics and has an offset, so it has no value for a date part or a custom grain"
                ),
            )),
            (_, Some(offset)) => {
                let (of_time, others) = self.split(leaves, &scope.filters);
                let series = self.formula(
                    metric,
                    &Scope {
                        filters: others,
                        ..self.earlier(scope, leaves, offset)
                    },
                )?;
                self.shifted(series, leaves, offset, &of_time, scope)
            }
        }
    }

    fn simple(
        &mut self,
        metric: &'a Metric,
        measure: &'a Measure,
        offset: Option<Offset>,
        scope: &Scope<'a>,
    ) -> Result<Series, Error> {
        let leaves = &self.layer.leaves[&metric.name];
        let filters = scope.with(metric, &metric.filters).filters;
        let (of_time, others) = self.split(leaves, &filters);
        let finest = self.finest(leaves, &scope.keys);
        let rows = Rows {
            metric,
            measure,
            leaf: leaves[0],
            filters: others,
            within: Range::default(),
            pairs: None,
        };
        // Where an offset leads from one period to the start of another, the periods can be moved whole.
        let has_label = self.has_label(leaves, &scope.keys);
        let moves_whole = |offset: &Offset| {
            !has_label
                && finest <= Some(offset.reach().grain)
                && !(finest == Some(Grain::Week) && matches!(offset, Offset::ToStartOf(_)))
        };
        let whole = offset.filter(moves_whole);
        let series = match (offset, whole) {
            (None, _) => {
                let within = if scope.leads.is_empty() {
                    Range::default()
                } else {
                    scope.needed
                };
                self.aggregate(
                    Rows {
                        filters,
                        within,
                        ..rows
                    },
                    scope,
                )?
            }
            (_, Some(offset)) => self.aggregate(
                Rows {
                    within: self.earlier(scope, leaves, offset).needed,
                    ..rows
                },
                scope,
            )?,
            (Some(offset), None) => {
                let pairs = self.offset_pairs(rows.leaf, offset, &of_time, &scope.keys)?;
                let series = self.aggregate(
                    Rows {
                        pairs: Some(pairs),
                        ..rows
                    },
                    scope,
                )?;
                self.times(leaves, &scope.keys)
                    .into_iter()
                    .for_each(|time| self.note(&series, time));
                series
            }
        };
        let series = match whole {
            _ if measure.has_every_period && finest.is_some() => {
                self.completed(series, leaves, whole, &of_time, scope, &scope.keys)?
            }
            Some(offset) => self.shifted(series, leaves, offset, &of_time, scope)?,
            None => series,
        };
        Ok(Series {
            value: filled(&series.value, measure.fill),
            fill: measure.fill,
            ..series
        })
    }

    /// A ratio, or a derived or a conversion metric.
    fn formula(&mut self, metric: &'a Metric, scope: &Scope<'a>) -> Result<Series, Error> {
        let scope = scope.with(metric, &metric.filters);
        let inputs = match &metric.formula {
            Formula::Conversion(conversion) => {
                self.conversion_inputs(metric, conversion, &scope)?
            }
            _ => self.inputs(metric, &scope)?,
        };
        let (merged, values) = self.merge(&inputs, &scope.keys);
        let (value, sees_other_rows) = match &metric.formula {
            Formula::Derived(expr, inputs) => {
                let term = translate(
                    &metric.name,
                    expr,
                    self.dialect,
                    Division::Exact,
                    &mut |token| {
                        let place = token.name().and_then(|name| {
                            inputs
                                .iter()
                                .position(|input| input.alias() == name.to_lowercase())
                        });
                        Ok(place.map(|place| Term::new(&values[place], Kind::Unknown)))
                    },
                )?;
                (format!("({})", term.sql), expr.has_word(&["over"]))
            }
            Formula::Conversion(conversion) if conversion.is_rate => {
                (ratio(&values[1], &values[0]), false)
            }
            Formula::Conversion(_) => (values[1].clone(), false),
            _ => (ratio(&values[0], &values[1]), false),
        };
        let series = Series {
            value,
            is_blank_elsewhere: false,
            ..merged
        };
        Ok(
            if sees_other_rows || series.value.len() > MOST_INLINED_BYTES {
                self.settled(&metric.name, series, &scope.keys)
            } else {
                series
            },
        )
    }

    fn inputs(&mut self, metric: &'a Metric, scope: &Scope<'a>) -> Result<Vec<Series>, Error> {
        let mut inputs = Vec::new();
        for input in metric.inputs() {
            let scope = scope.with(metric, &input.filters);
            inputs.push(match &input.custom_offset {
                Some((count, grain)) => self.with_custom_offset(input, *count, grain, &scope)?,
                None => self.metric(&input.name, input.offset, &scope)?,
            });
        }
        Ok(inputs)
    }
}
