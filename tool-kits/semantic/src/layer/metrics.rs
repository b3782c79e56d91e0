//! Follows every metric down to its models, and lists those that can be asked for.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::models::check_plain;
use super::{Definitions, Leaf};
use crate::catalogue::{Catalogue, Listing, Offers, common};
use crate::define::{Element, Formula};
use crate::error::{Place, unknown};
use crate::expression::{Expression, KEYWORDS, METRIC_TIME, Placeholder, Token};
use crate::time::Length;
use crate::{Aggregation, Error, Input, Measure, Metric, Model};

const MOST_DEPTH: usize = 12;
const MOST_PARTS: usize = 400;
/// With the keywords, all that a derived metric's SQL can say beside the names of its inputs.
const OTHER_WORDS: [&str; 16] = [
    "asc",
    "current",
    "desc",
    "false",
    "first",
    "following",
    "last",
    "null",
    "nulls",
    "order",
    "partition",
    "preceding",
    "row",
    "rows",
    "true",
    "unbounded",
];

#[derive(Clone, Default)]
struct Summary {
    leaves: BTreeSet<Leaf>,
    parts: usize,
    depth: usize,
    needs_time: bool,
    refusal: Option<Error>,
}

impl Summary {
    fn count(&mut self, part: &Self) {
        self.parts += part.parts;
        self.depth = self.depth.max(part.depth);
        self.refusal = self.refusal.take().or(part.refusal.clone());
    }
}

struct Checker<'a> {
    layer: &'a Definitions,
    measures: &'a HashMap<String, Measure>,
    summaries: BTreeMap<&'a str, Summary>,
    trail: Vec<&'a str>,
}

pub(super) fn check(
    layer: &Definitions,
    measures: &HashMap<String, Measure>,
) -> Result<(BTreeMap<String, Vec<Leaf>>, Catalogue), Error> {
    let mut checker = Checker {
        layer,
        measures,
        summaries: BTreeMap::new(),
        trail: Vec::new(),
    };
    let mut leaves = BTreeMap::new();
    let mut catalogue = Catalogue::default();
    let mut of_leaf = BTreeMap::<Leaf, Arc<Offers>>::new();
    let mut of_leaves = BTreeMap::new();
    for (name, metric) in &layer.metrics {
        let summary = checker.summary(name, &metric.place)?;
        leaves.insert(name.clone(), summary.leaves.iter().copied().collect());
        if let Some(refusal) = summary.refusal {
            catalogue.refused.insert(name.clone(), refusal);
        } else if !metric.is_hidden {
            let offers = of_leaves
                .entry(summary.leaves)
                .or_insert_with_key(|leaves| {
                    let mut offers = |leaf: &Leaf| {
                        of_leaf
                            .entry(*leaf)
                            .or_insert_with(|| layer.offers(*leaf).into())
                            .clone()
                    };
                    common(&leaves.iter().map(&mut offers).collect::<Vec<_>>())
                });
            let listing = Listing {
                kind: metric.kind().to_owned(),
                label: metric.label.clone(),
                description: metric
                    .description
                    .clone()
                    .or_else(|| metric.measure()?.description.clone()),
                needs_time: summary.needs_time,
                default_grain: metric.default_grain,
                offers: offers.clone(),
            };
            catalogue.metrics.insert(name.clone(), listing);
        }
    }
    Ok((leaves, catalogue))
}

impl<'a> Checker<'a> {
    fn error(&self, place: &Place, message: impl std::fmt::Display) -> Error {
        place.error(self.trail.last().unwrap_or(&""), message)
    }

    /// `place` is where it is named.
    fn summary(&mut self, name: &'a str, place: &Place) -> Result<Summary, Error> {
        if let Some(summary) = self.summaries.get(name) {
            return Ok(summary.clone());
        }
        let Some(metric) = self.layer.metrics.get(name) else {
            let measure =
                format!("`{name}` is a measure and no metric; give it `create_metric: true`");
            let other = unknown(
                "metric",
                name,
                self.layer.metrics.keys().map(String::as_str),
            );
            return Err(self.error(
                place,
                if self.measures.contains_key(name) {
                    measure
                } else {
                    other
                },
            ));
        };
        if let Some(start) = self.trail.iter().position(|earlier| *earlier == name) {
            let cycle = self.trail[start..].join("` -> `");
            return Err(self.error(
                place,
                format!("metrics cannot form a cycle: `{cycle}` -> `{name}`"),
            ));
        }
        self.trail.push(name);
        let too_large = format!(
            "it is made of metrics over {MOST_DEPTH} deep or over {MOST_PARTS} in all; simplify it"
        );
        let summary = if self.trail.len() > MOST_DEPTH {
            None
        } else {
            Some(self.summarise(metric)?)
        };
        let summary =
            summary.filter(|summary| summary.depth <= MOST_DEPTH && summary.parts <= MOST_PARTS);
        let summary = summary.ok_or_else(|| self.error(&metric.place, too_large))?;
        self.trail.pop();
        self.summaries.insert(name, summary.clone());
        Ok(summary)
    }

    fn summarise(&mut self, metric: &'a Metric) -> Result<Summary, Error> {
        let mut summary = Summary {
            parts: 1,
            ..Summary::default()
        };
        for input in metric.inputs() {
            let mut part = self.summary(&input.name, &input.place)?;
            self.check_filters(&input.filters, &mut part)?;
            self.check_reach(
                input.offset.map(|offset| offset.reach()),
                &input.place,
                &mut part,
            )?;
            summary.count(&part);
            summary.needs_time |= part.needs_time;
            summary.leaves.extend(part.leaves);
        }
        match &metric.formula {
            Formula::Simple(measure) => {
                check_plain(&metric.name, &measure.expr)?;
                summary.leaves.insert(
                    self.leaf(measure)
                        .map_err(|message| self.error(&measure.expr.place, message))?,
                );
            }
            Formula::Ratio(_) => {}
            Formula::Derived(expr, inputs) => check_derived(metric, expr, inputs)?,
            Formula::Cumulative(input, window, _) => {
                if self.layer.metrics[&input.name].measure().is_none() || input.offset.is_some() {
                    return Err(self.error(
                        &input.place,
                        "its input must be a simple metric, with no offset",
                    ));
                }
                self.check_reach(window.reach(), &metric.place, &mut summary)?;
            }
            Formula::Conversion => {
                summary.refusal =
                    Some(self.error(&metric.place, "conversion metrics are not supported"));
            }
        }
        self.check_filters(&metric.filters, &mut summary)?;
        Ok(Summary {
            depth: summary.depth + 1,
            ..summary
        })
    }

    fn leaf(&self, measure: &Measure) -> Result<Leaf, String> {
        let models = &self.layer.models;
        let index = models.iter().position(|model| model.name == measure.model);
        let index = index.ok_or_else(|| {
            unknown(
                "model",
                &measure.model,
                models.iter().map(|model| &*model.name),
            )
        })?;
        let model = &models[index];
        let is_time = |element: &Element| element.grain().is_some();
        if let Aggregation::Percentile(fraction) | Aggregation::DiscretePercentile(fraction) =
            measure.aggregation
            && !(0.0..=1.0).contains(&fraction)
        {
            return Err("a percentile is from 0 to 1, such as 0.95".to_owned());
        }
        if measure.fill.is_some_and(|fill| !fill.is_finite()) {
            return Err("nulls must be filled with a finite number".to_owned());
        }
        if let Some(snapshot) = &measure.snapshot {
            find(model, "time dimension", &snapshot.time, is_time)?;
            for entity in &snapshot.entities {
                find(model, "entity", entity, |element| element.link().is_some())?;
            }
        }
        let mut times = (0..model.elements.len()).filter(|place| is_time(&model.elements[*place]));
        let time = match (&measure.time, times.next(), times.next()) {
            (Some(name), ..) => Some(find(model, "time dimension", name, is_time)?),
            (None, only, None) => only,
            _ => {
                return Err(format!(
                    "`{}` has several time dimensions; choose one as `agg_time_dimension`",
                    model.name
                ));
            }
        };
        Ok(Leaf { model: index, time })
    }

    /// Of an offset or a window.
    fn check_reach(
        &self,
        reach: Option<Length>,
        place: &Place,
        summary: &mut Summary,
    ) -> Result<(), Error> {
        let Some(reach) = reach else { return Ok(()) };
        summary.needs_time = true;
        reach
            .check()
            .map_err(|message| self.error(place, message))?;
        for leaf in &summary.leaves {
            self.layer
                .locate(*leaf, METRIC_TIME)
                .map_err(|message| self.error(place, message))?;
            let finest = self.layer.grain_of(&[*leaf]);
            if reach.grain < finest {
                return Err(self.error(
                    place,
                    format!("its time is known only by the {finest}; count in {finest}s"),
                ));
            }
        }
        Ok(())
    }

    fn check_filters(
        &mut self,
        filters: &'a [Expression],
        summary: &mut Summary,
    ) -> Result<(), Error> {
        for filter in filters {
            if let Some(flaw) = filter.flaw() {
                return Err(self.error(&filter.place, flaw));
            }
            let is_column = |token: &Token| token.name().is_some_and(|name| name.contains("__"));
            if filter.placeholders().next().is_none() && filter.all_tokens().any(is_column) {
                return Err(self.error(
                    &filter.place,
                    "a filter names a dimension as `{{ Dimension('entity__name') }}`",
                ));
            }
            for placeholder in filter.placeholders() {
                let mut leaves = summary.leaves.clone();
                let (name, grain) = match placeholder {
                    Placeholder::Key(key) => (&key.name, key.grain),
                    Placeholder::Metric { name, entity } => {
                        let part = self.summary(name, &filter.place)?;
                        if part.needs_time {
                            return Err(self.error(
                                &filter.place,
                                format!("`{name}` has a value only by time, so it cannot filter"),
                            ));
                        }
                        summary.count(&part);
                        leaves.extend(part.leaves);
                        (entity, None)
                    }
                };
                for leaf in leaves {
                    let field = self
                        .layer
                        .locate(leaf, name)
                        .map_err(|message| self.error(&filter.place, message))?;
                    if let Some(grain) = grain.filter(|grain| {
                        self.layer
                            .element(&field)
                            .grain()
                            .is_none_or(|own| own > *grain)
                    }) {
                        return Err(self.error(
                            &filter.place,
                            format!("`{name}` is not known by the {grain}"),
                        ));
                    }
                }
            }
        }
        Ok(())
    }
}

fn find(
    model: &Model,
    what: &str,
    name: &str,
    is_of_kind: impl Fn(&Element) -> bool,
) -> Result<usize, String> {
    let known = model
        .elements
        .iter()
        .filter(|element| is_of_kind(element))
        .map(|element| &*element.name);
    let found = model
        .elements
        .iter()
        .position(|element| is_of_kind(element) && element.name == name);
    found.ok_or_else(|| format!("in `{}`, {}", model.name, unknown(what, name, known)))
}

fn check_derived(metric: &Metric, expr: &Expression, inputs: &[Input]) -> Result<(), Error> {
    check_plain(&metric.name, expr)?;
    let mut aliases = HashSet::new();
    if let Some(input) = inputs.iter().find(|input| !aliases.insert(input.alias())) {
        return Err(input.place.error(
            &metric.name,
            format!(
                "two inputs are called `{}`; give one an alias",
                input.alias()
            ),
        ));
    }
    if inputs.is_empty() {
        return Err(metric.place.error(
            &metric.name,
            "it has no inputs; list the metrics that its `expr` uses",
        ));
    }
    let names = expr
        .all_tokens()
        .filter(|token| !token.is_word(&KEYWORDS) && !token.is_word(&OTHER_WORDS));
    let is_column = |name: &str| name.contains("__") && expr.has_word(&["over"]);
    match names
        .filter_map(Token::name)
        .find(|name| !aliases.contains(&*name.to_lowercase()) && !is_column(name))
    {
        Some(name) => Err(expr.place.error(
            &metric.name,
            unknown("input", name, inputs.iter().map(Input::alias)),
        )),
        None => Ok(()),
    }
}
