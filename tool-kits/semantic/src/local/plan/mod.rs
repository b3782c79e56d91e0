//! From a request to one statement.
//!
//! Each model's rows are aggregated by themselves, in one [scan] for all the metrics that can share it. All that
//! follows works on those few rows: [periods] fills gaps and applies offsets, [cumulative] adds up windows, and
//! [merge] puts the metrics side by side.

mod conversion;
mod cumulative;
mod custom_offset;
mod filter;
mod fragments;
mod merge;
mod metric;
mod offset;
mod periods;
mod scan;
mod sources;
mod statement;

use std::collections::HashMap;

use super::binding::Binding;
use super::dialect::Dialect;
use super::translate::{Kind, Term};
use crate::expression::Key;
use crate::layer::{Definitions, Leaf};
use crate::request::Request;
use crate::time::{Length, Range};
use crate::{Error, Grain, Metric, Sql};
use filter::{Filter, Operand, Parameters};
use fragments::{clause, column, columns, filled, group_by, identifier, list, ratio};
use scan::Scan;
pub(super) use sources::KeyCheck;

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
