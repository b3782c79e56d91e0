//! From a request to one statement.
//!
//! Each model's rows are aggregated by themselves, in one [scan] for all the metrics that can share it. All that
//! follows works on those few rows: [periods] fills gaps and applies offsets, [cumulative] adds up windows, and
//! [merge] puts the metrics side by side.

mod conversion;
mod cumulative;
mod custom_offset;
mod filter;
mod merge;
mod periods;
mod scan;
mod sources;
mod statement;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use toolwright_sql::quote_name;

use super::binding::Binding;
use super::dialect::Dialect;
use super::translate::{Division, Kind, Term, translate};
use crate::define::Formula;
use crate::expression::Key;
use crate::layer::{Definitions, Leaf};
use crate::request::Request;
use crate::time::{Length, Offset, Range};
use crate::{Error, Grain, Measure, Metric, Sql};
use filter::{Filter, Operand, Parameters};
use scan::{Rows, Scan};
pub(super) use sources::KeyCheck;

const MOST_PARTS: usize = 1_000;
/// A formula's SQL holds that of its inputs, so a long one gets a table of its own.
const MOST_INLINED_BYTES: usize = 1_000;
/// PostgreSQL cuts a longer name short.
const MOST_NAME_BYTES: usize = 60;

pub(super) struct Compiled {
    pub(super) sql: Sql,
    /// For each key, whether its values are booleans.
    pub(super) booleans: Vec<bool>,
    pub(super) key_checks: Vec<KeyCheck>,
}

/// A metric's values: an expression over one of the statement's tables, which has a column for each key.
#[derive(Clone)]
struct Series {
    table: String,
    value: String,
    /// Which of the table's rows the metric has, if not all.
    presence: Option<String>,
    /// Whether `value` is by itself null, or its fill, in the table's other rows.
    is_blank_elsewhere: bool,
    /// Its value in a row that only another metric has.
    fill: Option<f64>,
    /// Whether it would go on for ever, and so ends where the query's data does.
    is_endless: bool,
}

/// What is wanted of a metric.
#[derive(Clone, Default)]
struct Scope<'a> {
    keys: Vec<Key>,
    /// The query's, and those of the metrics that this one is part of.
    filters: Vec<Filter<'a>>,
    /// No time outside this is used.
    needed: Range,
    /// The offsets that will be applied to it.
    leads: Vec<Length>,
    /// The metric that is being computed for a filter, whose scans no other may share.
    serving: Option<(&'a str, &'a str)>,
}

struct Planner<'a> {
    layer: &'a Definitions,
    binding: &'a Binding,
    dialect: Dialect,
    /// The statement's tables, but for its scans: each a name and a body.
    steps: Vec<(String, String)>,
    scans: Vec<Scan<'a>>,
    parameters: Parameters,
    extent: periods::Extent,
    /// By metric and entity, for filters.
    by_entity: HashMap<(&'a str, &'a str), (String, String)>,
    /// Whether every metric filters its rows by time just as the query does.
    is_in_step: bool,
    names: usize,
    parts: usize,
}

/// With no metrics, the keys' values are those in the rows of `root`, or else of the model that is nearest to them.
pub(super) fn compile(
    layer: &Definitions,
    binding: &Binding,
    request: &Request,
    root: Option<Leaf>,
) -> Result<Compiled, Error> {
    let mut leaves: Vec<_> = request
        .metrics
        .iter()
        .flat_map(|name| &layer.leaves[name])
        .copied()
        .collect();
    let mut filters: Vec<_> = request
        .conditions
        .iter()
        .map(|alternatives| Filter::Asked(alternatives))
        .collect();
    if let Some(saved) = &request.saved {
        filters.extend(
            saved
                .filters
                .iter()
                .map(|filter| Filter::Written(&saved.name, filter)),
        );
    }
    for operand in filters.iter().flat_map(|filter| filter.operands()) {
        if let Operand::Metric(name, _) = operand
            && !layer.leaves.contains_key(name)
        {
            return Err(Error::failed(format!(
                "a filter names `{name}`, which is no metric that can be used"
            )));
        }
    }
    if leaves.is_empty() {
        let filtered = filters
            .iter()
            .flat_map(|filter| filter.operands())
            .map(Operand::name);
        let names: Vec<_> = request
            .keys
            .iter()
            .map(|key| &*key.name)
            .chain(filtered)
            .collect();
        let apart = || {
            Error::of_field(
                "dimensions",
                "no model has all these dimensions and filters; ask for them apart, or add a metric",
            )
        };
        leaves.push(root.or_else(|| layer.root_for(&names)).ok_or_else(apart)?);
    }
    let mut planner = Planner {
        layer,
        binding,
        dialect: binding.dialect,
        steps: Vec::new(),
        scans: Vec::new(),
        parameters: Parameters::default(),
        extent: periods::Extent::default(),
        by_entity: HashMap::new(),
        is_in_step: request
            .metrics
            .iter()
            .all(|name| !layer.catalogue.metrics[name].needs_time),
        names: 0,
        parts: 0,
    };
    let scope = Scope {
        keys: request.keys.clone(),
        filters,
        needed: planner.needed(request, &leaves),
        ..Scope::default()
    };
    let all = request
        .metrics
        .iter()
        .map(|name| planner.metric(name, None, &scope))
        .collect::<Result<Vec<_>, _>>()?;
    let (merged, values) = if all.is_empty() {
        (planner.values(leaves[0], &scope)?, Vec::new())
    } else {
        planner.merge(&all, &scope.keys)
    };
    let is_boolean = |key: &Key| {
        let field = layer.locate(leaves[0], &key.name).map_err(Error::failed)?;
        Ok(binding.model(field.model)?.elements[field.element]
            .as_ref()
            .is_ok_and(|term| term.kind == Kind::Boolean))
    };
    let booleans = request
        .keys
        .iter()
        .map(is_boolean)
        .collect::<Result<_, Error>>()?;
    let mut key_checks = Vec::<KeyCheck>::new();
    for check in planner.scans.iter().flat_map(Scan::key_checks) {
        if key_checks.iter().all(|known| known.sql != check.sql) {
            key_checks.push(check.clone());
        }
    }
    let is_mixed = |key: &Key| {
        let field = layer.locate(leaves[0], &key.name).ok();
        field.is_some_and(|field| {
            binding
                .model(field.model)
                .is_ok_and(|model| model.are_mixed[field.element])
        })
    };
    let are_mixed: Vec<_> = request.keys.iter().map(is_mixed).collect();
    Ok(Compiled {
        sql: planner.finish(request, &merged, &values, &are_mixed)?,
        booleans,
        key_checks,
    })
}

impl<'a> Planner<'a> {
    fn metric(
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

    /// Whether `metric_time` is asked for as a date part or by a custom grain.
    fn has_label(&self, leaves: &[Leaf], keys: &[Key]) -> bool {
        self.times(leaves, keys)
            .iter()
            .any(|key| key.label.is_some())
    }

    /// A name for a table or a column that no other in the statement has.
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        let stem: String = stem
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
            .take(40)
            .collect();
        format!("_{}_{stem}", self.names)
    }

    fn step(&mut self, stem: &str, body: String) -> String {
        let name = self.name(stem);
        self.steps.push((name.clone(), body));
        name
    }

    /// The same values as a plain column of a table that has just their rows.
    fn settled(&mut self, stem: &str, series: Series, keys: &[Key]) -> Series {
        let value = self.name(stem);
        let body = series.select(columns(keys).chain([format!("{} AS {value}", series.value)]));
        Series {
            table: self.step("values", body),
            value,
            presence: None,
            ..series
        }
    }

    /// Those of the keys that are `metric_time`, by that name or another.
    fn times<'k>(&self, leaves: &[Leaf], keys: &'k [Key]) -> Vec<&'k Key> {
        keys.iter()
            .filter(|key| key.grain.is_some() && self.layer.is_time_of(leaves, key))
            .collect()
    }

    fn finest(&self, leaves: &[Leaf], keys: &[Key]) -> Option<Grain> {
        self.times(leaves, keys)
            .iter()
            .filter_map(|key| key.grain)
            .min()
    }
}

impl<'a> Scope<'a> {
    fn with(&self, owner: &'a Metric, filters: &'a [crate::expression::Expression]) -> Self {
        let written = filters
            .iter()
            .map(|filter| Filter::Written(&owner.name, filter));
        Self {
            filters: self.filters.iter().copied().chain(written).collect(),
            ..self.clone()
        }
    }
}

impl Series {
    fn new(table: String, value: String, is_endless: bool) -> Self {
        Self {
            table,
            value,
            presence: None,
            is_blank_elsewhere: false,
            fill: None,
            is_endless,
        }
    }

    fn select(&self, columns: impl IntoIterator<Item = String>) -> String {
        format!(
            "SELECT {}\nFROM {}{}",
            list(columns),
            self.table,
            clause("WHERE", self.presence.clone(), "")
        )
    }
}

fn identifier(name: &str) -> String {
    if name.len() <= MOST_NAME_BYTES {
        return quote_name(name);
    }
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    quote_name(&format!(
        "{}_{:x}",
        &name[..name.floor_char_boundary(MOST_NAME_BYTES - 17)],
        hasher.finish()
    ))
}

fn column(key: &Key) -> String {
    identifier(&key.full_name())
}

fn columns<'k>(keys: impl IntoIterator<Item = &'k Key>) -> impl Iterator<Item = String> {
    keys.into_iter().map(column)
}

fn ratio(numerator: &str, denominator: &str) -> String {
    format!("(CAST({numerator} AS DOUBLE PRECISION) / NULLIF({denominator}, 0))")
}

fn filled(value: &str, fill: Option<f64>) -> String {
    fill.map_or_else(
        || value.to_owned(),
        |fill| format!("COALESCE({value}, {fill})"),
    )
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// On a line of its own, or nothing if there are no items.
fn clause(keyword: &str, items: impl IntoIterator<Item = String>, separator: &str) -> String {
    let items: Vec<_> = items.into_iter().collect();
    if items.is_empty() {
        String::new()
    } else {
        format!("\n{keyword} {}", items.join(separator))
    }
}

fn group_by(count: usize) -> String {
    clause("GROUP BY", (1..=count).map(|place| place.to_string()), ", ")
}
