//! Follows every metric down to its models, and lists those that can be asked for.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::models::check_plain;
use super::{Definitions, Leaf};
use crate::catalogue::{Catalogue, Listing, Offers, common};
use crate::define::{Conversion, Element, Formula};
use crate::error::{Faults, Place, unknown};
use crate::expression::{Expression, KEYWORDS, Label, METRIC_TIME, Placeholder, Token};
use crate::time::Length;
use crate::{Aggregation, Error, Grain, Input, Measure, Metric, Model};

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
}

impl Summary {
    fn count(&mut self, part: &Self) {
        self.parts += part.parts;
        self.depth = self.depth.max(part.depth);
    }
}

struct Checker<'a> {
    layer: &'a Definitions,
    measures: &'a HashMap<String, Result<Measure, Error>>,
    faults: &'a Faults,
    summaries: BTreeMap<&'a str, Summary>,
    trail: Vec<&'a str>,
}

pub(super) fn check(
    layer: &Definitions,
    measures: &HashMap<String, Result<Measure, Error>>,
    faults: &mut Faults,
) -> (BTreeMap<String, Vec<Leaf>>, Catalogue) {
    let mut checker = Checker {
        layer,
        measures,
        faults,
        summaries: BTreeMap::new(),
        trail: Vec::new(),
    };
    let mut leaves = BTreeMap::new();
    let mut catalogue = Catalogue {
        dimensions: Arc::new(layer.all_offers()),
        custom_grains: layer
            .custom_grains
            .iter()
            .map(|(name, grain)| (name.clone(), grain.base))
            .collect(),
        ..Catalogue::default()
    };
    let mut refusals = Vec::new();
    let mut of_leaf = BTreeMap::<Leaf, Arc<Offers>>::new();
    let mut of_leaves = BTreeMap::new();
    for (name, metric) in &layer.metrics {
        checker.trail.clear();
        let summary = match checker.summary(name, &metric.place) {
            Ok(summary) => summary,
            Err(error) => {
                refusals.push((name, error));
                continue;
            }
        };
        leaves.insert(name.clone(), summary.leaves.iter().copied().collect());
        if metric.is_hidden {
            continue;
        }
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
    for (name, error) in refusals {
        faults.refuse_metric(name, error);
    }
    catalogue.refused = faults.metrics.clone();
    (leaves, catalogue)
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
        if let Some(error) = self.faults.metrics.get(name) {
            return Err(error.clone());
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
            if let Some((count, grain)) = &input.custom_offset {
                self.check_custom_offset(input, *count, grain, &mut part)?;
            }
            summary.count(&part);
            summary.needs_time |= part.needs_time;
            summary.leaves.extend(part.leaves);
        }
        match &metric.formula {
            Formula::Simple(measure) => {
                if let Some(error) = self.faults.models.get(&measure.model) {
                    return Err(error.clone());
                }
                check_plain(&metric.name, &measure.expr)?;
                summary.leaves.insert(
                    self.leaf(measure)
                        .map_err(|message| self.error(&measure.expr.place, message))?,
                );
            }
            Formula::Ratio(_) => {}
            Formula::Derived(expr, inputs) => check_derived(metric, expr, inputs)?,
            Formula::Cumulative(input, window, _) => {
                if self.layer.metrics[&input.name].measure().is_none()
                    || input.offset.is_some()
                    || input.custom_offset.is_some()
                {
                    return Err(self.error(
                        &input.place,
                        "its input must be a simple metric, with no offset",
                    ));
                }
                self.check_reach(window.reach(), &metric.place, &mut summary)?;
            }
            Formula::Conversion(conversion) => {
                summary.leaves = [self
                    .base_of(conversion)
                    .map_err(|message| self.error(&metric.place, message))?]
                .into();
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

    /// A conversion metric has the dimensions of its base events alone.
    fn base_of(&self, conversion: &Conversion) -> Result<Leaf, String> {
        let mut leaves = Vec::new();
        for (side, input) in conversion.inputs.iter().enumerate() {
            let measure = self.layer.metrics[&input.name].measure();
            let is_plain = |measure: &&Measure| {
                measure.snapshot.is_none()
                    && input.offset.is_none()
                    && input.custom_offset.is_none()
            };
            let measure = measure
                .filter(is_plain)
                .ok_or("its inputs must be simple, additive metrics, with no offset")?;
            let leaf = self.leaf(measure)?;
            let model = &self.layer.models[leaf.model];
            self.layer.locate(leaf, METRIC_TIME)?;
            find(model, "entity", &conversion.entity, |element| {
                element.link().is_some()
            })?;
            for property in &conversion.constant_properties {
                find(model, "dimension or entity", &property[side], |_| true)?;
            }
            leaves.push(leaf);
        }
        conversion.window.map(Length::check).transpose()?;
        Ok(leaves[0])
    }

    fn base_grain(&self, custom: &str, place: &Place) -> Result<Grain, Error> {
        let grains = &self.layer.custom_grains;
        let known = grains
            .keys()
            .map(String::as_str)
            .chain(Grain::ALL.map(Grain::name));
        let found = grains.get(custom).map(|grain| grain.base);
        found.ok_or_else(|| {
            self.error(
                place,
                format!(
                    "{}, or add it to the `custom_granularities` of a time spine",
                    unknown("grain", custom, known)
                ),
            )
        })
    }

    fn check_custom_offset(
        &self,
        input: &Input,
        count: u32,
        custom: &str,
        part: &mut Summary,
    ) -> Result<(), Error> {
        let grain = self.base_grain(custom, &input.place)?;
        if self.layer.metrics[&input.name].measure().is_none() {
            return Err(self.error(&input.place, format!("only a simple metric can have an offset in `{custom}`; offset the inputs of `{}`", input.name)));
        }
        self.check_reach(Some(Length { count, grain }), &input.place, part)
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
                    Placeholder::Key(key) => match &key.label {
                        Some(Label::CustomGrain(custom)) => {
                            (&key.name, Some(self.base_grain(custom, &filter.place)?))
                        }
                        _ => (&key.name, key.grain),
                    },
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
