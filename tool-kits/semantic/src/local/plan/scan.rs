//! One pass over a model's rows. Metrics with filters of their own share it through `FILTER (WHERE ..)`.

use super::filter::{Filter, Operand};
use super::sources::Sources;
use super::{Dialect, Kind, Planner, Scope, Series, Term, clause, column, group_by, list};
use crate::define::Snapshot;
use crate::expression::Key;
use crate::layer::Leaf;
use crate::time::Range;
use crate::{Aggregation, Error, Grain, Measure, Metric};

const LISTED: &str = "_value";

/// The rows that a simple metric counts.
#[derive(Clone)]
pub(super) struct Rows<'a> {
    pub(super) metric: &'a Metric,
    pub(super) measure: &'a Measure,
    pub(super) leaf: Leaf,
    pub(super) filters: Vec<Filter<'a>>,
    /// Rows outside it are not needed.
    pub(super) within: Range,
    pub(super) pairs: Option<Pairs>,
}

/// A table that says in which periods, as `anchor`, the rows of each period `t` count.
#[derive(Clone, PartialEq)]
pub(super) struct Pairs {
    pub(super) table: String,
    pub(super) unit: Grain,
    pub(super) is_endless: bool,
}

/// Metrics share a scan if all of this is the same.
#[derive(PartialEq)]
struct Shape<'a> {
    leaf: Leaf,
    keys: Vec<Key>,
    filters: Vec<Filter<'a>>,
    pairs: Option<Pairs>,
    snapshot: Option<&'a Snapshot>,
    /// The metric whose values are grouped by, and not aggregated.
    listed: Option<&'a str>,
    serving: Option<(&'a str, &'a str)>,
    /// Whether its rows are aggregated, or else passed on one by one.
    is_grouped: bool,
}

pub(super) struct Scan<'a> {
    pub(super) name: String,
    shape: Shape<'a>,
    sources: Sources<'a>,
    /// Each its SQL and its name.
    groups: Vec<(String, String)>,
    conditions: Vec<String>,
    aggregates: Vec<Aggregate>,
    /// For a snapshot: its time, and what it is chosen for each of.
    choice: Option<(String, Vec<String>)>,
}

struct Aggregate {
    name: String,
    call: String,
    condition: Option<String>,
}

impl<'a> Shape<'a> {
    fn of(leaf: Leaf, scope: &Scope<'a>, is_grouped: bool) -> Self {
        Self {
            leaf,
            keys: scope.keys.clone(),
            filters: scope.filters.clone(),
            pairs: None,
            snapshot: None,
            listed: None,
            serving: scope.serving,
            is_grouped,
        }
    }
}

impl Scan<'_> {
    pub(super) fn key_checks(&self) -> &[super::KeyCheck] {
        &self.sources.key_checks
    }
}

impl<'a> Planner<'a> {
    pub(super) fn aggregate(&mut self, rows: Rows<'a>, scope: &Scope<'a>) -> Result<Series, Error> {
        self.aggregate_as(Some(rows.measure.aggregation), rows, scope)
    }

    /// With no aggregation, there is a row for each different value.
    pub(super) fn aggregate_as(
        &mut self,
        aggregation: Option<Aggregation>,
        rows: Rows<'a>,
        scope: &Scope<'a>,
    ) -> Result<Series, Error> {
        let metric = rows.metric;
        let leaf = rows.leaf;
        let snapshot = rows.measure.snapshot.as_ref();
        let is_shared = |filter: &Filter<'a>| match filter {
            _ if snapshot.is_some() => true,
            Filter::Asked(_) => {
                self.is_in_step
                    || !filter
                        .operands()
                        .into_iter()
                        .any(|operand| self.is_time(&[leaf], operand))
            }
            Filter::Written(..) => false,
        };
        let (shared, own): (Vec<_>, Vec<_>) = rows.filters.iter().copied().partition(is_shared);
        let listed = aggregation.is_none().then_some(&*metric.name);
        let pairs = rows.pairs.clone();
        let shape = Shape {
            leaf,
            keys: scope.keys.clone(),
            filters: shared,
            pairs,
            snapshot,
            listed,
            serving: scope.serving,
            is_grouped: true,
        };
        let place = match self.scans.iter().position(|scan| scan.shape == shape) {
            Some(place) => place,
            None => self.start_scan(shape)?,
        };
        let mut conditions = self.conditions(place, &own)?;
        if rows.within != Range::default() {
            let time = self.scans[place].sources.time()?;
            conditions.extend(self.parameters.within(self.dialect, &time, rows.within));
        }
        let condition = conditions.into_iter().reduce(|a, b| format!("{a} AND {b}"));
        let value = self.scans[place].sources.measure(&metric.name)?;
        let value = match aggregation {
            Some(aggregation) => self.column(
                place,
                &metric.name,
                call(self.dialect, aggregation, &value),
                &condition,
            ),
            None => LISTED.to_owned(),
        };
        let mut series = Series::new(
            self.scans[place].name.clone(),
            value,
            rows.pairs.is_some_and(|pairs| pairs.is_endless),
        );
        let mut has_rows = || {
            format!(
                "{} > 0",
                self.column(place, "rows", "COUNT(*)".to_owned(), &condition)
            )
        };
        if !scope.keys.is_empty() {
            series.presence = condition.is_some().then(has_rows);
            series.is_blank_elsewhere = !matches!(
                aggregation,
                None | Some(Aggregation::Count | Aggregation::CountDistinct)
            );
        } else if aggregation == Some(Aggregation::Count) {
            // dbt counts by adding up ones, so that no rows give null.
            series.value = format!("CASE WHEN {} THEN {} END", has_rows(), series.value);
        }
        Ok(series)
    }

    /// The different values of the keys, in the rows that pass.
    pub(super) fn values(&mut self, leaf: Leaf, scope: &Scope<'a>) -> Result<Series, Error> {
        let place = self.start_scan(Shape::of(leaf, scope, true))?;
        Ok(Series::new(
            self.scans[place].name.clone(),
            String::new(),
            false,
        ))
    }

    /// The name of a table with each row that passes. It has the keys, and then the columns that `more` gives as SQL and name.
    pub(super) fn each_row(
        &mut self,
        leaf: Leaf,
        scope: &Scope<'a>,
        more: impl FnOnce(&mut Sources<'a>) -> Result<Vec<(String, String)>, Error>,
    ) -> Result<String, Error> {
        let place = self.start_scan(Shape::of(leaf, scope, false))?;
        let scan = &mut self.scans[place];
        scan.groups.extend(more(&mut scan.sources)?);
        Ok(scan.name.clone())
    }

    fn column(
        &mut self,
        place: usize,
        stem: &str,
        call: String,
        condition: &Option<String>,
    ) -> String {
        if let Some(known) = self.scans[place]
            .aggregates
            .iter()
            .find(|known| known.call == call && known.condition == *condition)
        {
            return known.name.clone();
        }
        let name = self.name(stem);
        self.scans[place].aggregates.push(Aggregate {
            name: name.clone(),
            call,
            condition: condition.clone(),
        });
        name
    }

    fn start_scan(&mut self, shape: Shape<'a>) -> Result<usize, Error> {
        let model = &self.layer.models[shape.leaf.model];
        let mut sources = Sources::new(self.layer, self.binding, shape.leaf)?;
        if let Some(pairs) = &shape.pairs {
            sources.pair(&pairs.table, pairs.unit)?;
        }
        let group = |key: &Key| Ok((sources.key(Operand::Key(key), key)?.sql, column(key)));
        let mut groups = shape
            .keys
            .iter()
            .map(group)
            .collect::<Result<Vec<_>, Error>>()?;
        let mut choice = None;
        if let Some(Snapshot { time, entities, .. }) = shape.snapshot {
            let find = |name: &str, is_entity| {
                model
                    .elements
                    .iter()
                    .position(|own| own.name == name && own.link().is_some() == is_entity)
            };
            let is_its_time = |key: &Key| {
                self.layer.locate(shape.leaf, &key.name).is_ok_and(|field| {
                    field.path.is_empty() && Some(field.element) == find(time, false)
                })
            };
            let periods = shape
                .keys
                .iter()
                .zip(&groups)
                .filter(|(key, _)| is_its_time(key))
                .map(|(_, (sql, _))| Ok(sql.clone()));
            let elements = entities
                .iter()
                .filter_map(|entity| find(entity, true))
                .chain(find(time, false));
            let own = elements.map(|element| sources.at_own_grain(&[], shape.leaf.model, element));
            let mut each = periods.chain(own).collect::<Result<Vec<_>, Error>>()?;
            choice = each.pop().map(|time| (time, each));
        }
        if let Some(metric) = shape.listed {
            groups.push((sources.measure(metric)?, LISTED.to_owned()));
        }
        let name = self.name(&model.name);
        let filters = shape.filters.clone();
        let place = self.scans.len();
        self.scans.push(Scan {
            name,
            shape,
            sources,
            groups,
            conditions: Vec::new(),
            aggregates: Vec::new(),
            choice,
        });
        self.scans[place].conditions = self.conditions(place, &filters)?;
        Ok(place)
    }

    fn conditions(&mut self, place: usize, filters: &[Filter<'a>]) -> Result<Vec<String>, Error> {
        for operand in filters.iter().flat_map(|filter| filter.operands()) {
            if let Operand::Metric(metric, entity) = operand
                && !self.by_entity.contains_key(&(metric, entity))
            {
                let keys = vec![Key::new(entity, None)];
                let scope = Scope {
                    keys,
                    serving: Some((metric, entity)),
                    ..Scope::default()
                };
                let series = self.metric(metric, None, &scope)?;
                let Series { table, value, .. } = self.settled(metric, series, &scope.keys);
                self.by_entity.insert((metric, entity), (table, value));
            }
        }
        let sources = &mut self.scans[place].sources;
        let mut resolve = |operand: Operand<'_>| match operand {
            Operand::Key(key) | Operand::Instant(key) => sources.key(operand, key),
            Operand::Metric(metric, entity) => {
                let (table, value) = self.by_entity[&(metric, entity)].clone();
                let key = Key::new(entity, None);
                let own = sources.key(Operand::Key(&key), &key)?.sql;
                sources.join(format!(
                    "LEFT JOIN {table} ON {table}.{} = {own}",
                    column(&key)
                ));
                Ok(Term::new(value, Kind::Number))
            }
        };
        filters
            .iter()
            .map(|filter| filter.sql(self.dialect, &mut self.parameters, &mut resolve))
            .collect()
    }
}

pub(super) fn call(dialect: Dialect, aggregation: Aggregation, value: &str) -> String {
    match aggregation {
        Aggregation::Sum => format!("SUM({value})"),
        Aggregation::Min => format!("MIN({value})"),
        Aggregation::Max => format!("MAX({value})"),
        Aggregation::Average => format!("AVG({value})"),
        Aggregation::Count if value == "1" => "COUNT(*)".to_owned(),
        Aggregation::Count => format!("COUNT({value})"),
        Aggregation::CountDistinct => format!("COUNT(DISTINCT {value})"),
        Aggregation::SumBoolean => format!("SUM(COALESCE({value}, 0))"),
        Aggregation::Percentile(fraction) => dialect.percentile("percentile_cont", fraction, value),
        Aggregation::DiscretePercentile(fraction) => {
            dialect.percentile("percentile_disc", fraction, value)
        }
    }
}

impl Scan<'_> {
    pub(super) fn leaf(&self) -> Leaf {
        self.shape.leaf
    }

    pub(super) fn keys(&self) -> &[Key] {
        &self.shape.keys
    }

    /// Whether it has a row for every period in which its table has one.
    pub(super) fn is_whole(&self) -> bool {
        self.conditions.is_empty()
            && self.either().is_none()
            && self.shape.pairs.is_none()
            && self.choice.is_none()
    }

    /// The conditions of which a row must meet one, unless some metric counts every row.
    fn either(&self) -> Option<Vec<&str>> {
        let mut conditions = self
            .aggregates
            .iter()
            .map(|aggregate| aggregate.condition.as_deref())
            .collect::<Option<Vec<_>>>()?;
        conditions.sort_unstable();
        conditions.dedup();
        Some(conditions).filter(|conditions| !conditions.is_empty())
    }

    pub(super) fn sql(&self, is_read: impl Fn(&str) -> bool) -> String {
        let either = self.either().unwrap_or_default();
        let aggregates = self
            .aggregates
            .iter()
            .filter(|aggregate| is_read(&aggregate.name))
            .map(
                |Aggregate {
                     name,
                     call,
                     condition,
                 }| match condition {
                    Some(condition) if either.len() != 1 => {
                        format!("{call} FILTER (WHERE {condition}) AS {name}")
                    }
                    _ => format!("{call} AS {name}"),
                },
            );
        let columns = list(
            self.groups
                .iter()
                .map(|(sql, name)| format!("{sql} AS {name}"))
                .chain(aggregates),
        );
        let any = (!either.is_empty()).then(|| format!("({})", either.join(" OR ")));
        let from = self.sources.sql();
        let conditions = clause("WHERE", self.conditions.iter().cloned().chain(any), " AND ");
        let chosen =
            self.choice
                .as_ref()
                .zip(self.shape.snapshot)
                .map(|((time, each), snapshot)| {
                    let extreme =
                        format!("{}({time})", if snapshot.is_last { "MAX" } else { "MIN" });
                    let columns = list(
                        each.iter()
                            .chain([&extreme])
                            .enumerate()
                            .map(|(place, sql)| format!("{sql} AS _{place}")),
                    );
                    let matches: Vec<_> = each
                        .iter()
                        .chain([time])
                        .enumerate()
                        .map(|(place, sql)| format!("_chosen._{place} = {sql}"))
                        .collect();
                    format!(
                        "\nJOIN (SELECT {columns}\n{from}{conditions}{}) AS _chosen ON {}",
                        group_by(each.len()),
                        matches.join(" AND ")
                    )
                });
        format!(
            "SELECT {columns}\n{from}{}{conditions}{}",
            chosen.unwrap_or_default(),
            group_by(if self.shape.is_grouped {
                self.groups.len()
            } else {
                0
            })
        )
    }
}
