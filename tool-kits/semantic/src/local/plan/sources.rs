//! The `FROM` of a scan: a model's table, and those that its dimensions need joined.

use super::filter::{Operand, period_of};
use super::{Binding, Term, identifier, list};
use crate::Error;
use crate::expression::{Key, Label, METRIC_TIME};
use crate::layer::{Definitions, Field, Hop, Leaf};

/// Each table is read through a subquery, so that a name in a definition can only mean its own model's column.
struct Source {
    path: Vec<Hop>,
    table: String,
    alias: String,
    /// Each a name and its SQL.
    columns: Vec<(String, String)>,
    condition: String,
}

/// A statement that gives a key if a join would find two rows for it, and so count twice whatever is joined to them.
#[derive(Clone)]
pub(in crate::local) struct KeyCheck {
    pub(in crate::local) sql: String,
    pub(in crate::local) model: usize,
    pub(in crate::local) element: usize,
}

pub(super) struct Sources<'a> {
    layer: &'a Definitions,
    binding: &'a Binding,
    leaf: Leaf,
    tables: Vec<Source>,
    /// Joins to the statement's own tables.
    joins: Vec<String>,
    /// What stands for `metric_time`, if not the rows' own time.
    clock: Option<Term>,
    pub(super) key_checks: Vec<KeyCheck>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(
        layer: &'a Definitions,
        binding: &'a Binding,
        leaf: Leaf,
    ) -> Result<Self, Error> {
        let mut sources = Self {
            layer,
            binding,
            leaf,
            tables: Vec::new(),
            joins: Vec::new(),
            clock: None,
            key_checks: Vec::new(),
        };
        sources.add(Vec::new(), leaf.model)?;
        Ok(sources)
    }

    fn add(&mut self, path: Vec<Hop>, model: usize) -> Result<usize, Error> {
        let table = self.binding.model(model)?.table.clone();
        let place = self.tables.len();
        let alias = identifier(&format!("{}_{place}", self.layer.models[model].name));
        self.tables.push(Source {
            path,
            table,
            alias,
            columns: Vec::new(),
            condition: String::new(),
        });
        Ok(place)
    }

    fn joined(&mut self, path: &[Hop]) -> Result<usize, Error> {
        let (None, Some((hop, before))) = (
            self.tables.iter().position(|table| table.path == path),
            path.split_last(),
        ) else {
            return Ok(self
                .tables
                .iter()
                .position(|table| table.path == path)
                .unwrap_or(0));
        };
        self.joined(before)?;
        let place = self.add(path.to_vec(), hop.model)?;
        let left = before.last().map_or(self.leaf.model, |hop| hop.model);
        let near = &self.layer.models[left];
        let far = &self.layer.models[hop.model];
        let partitions = far
            .elements
            .iter()
            .enumerate()
            .filter(|(_, theirs)| theirs.is_partition)
            .filter_map(|(to, theirs)| {
                Some((
                    near.elements
                        .iter()
                        .position(|own| own.is_partition && own.name == theirs.name)?,
                    to,
                ))
            });
        let mut conditions = Vec::new();
        let mut keys = Vec::new();
        for (from, to) in [(hop.from, hop.to)].into_iter().chain(partitions) {
            let key = self.at_own_grain(path, hop.model, to)?;
            conditions.push(format!(
                "{} = {key}",
                self.at_own_grain(before, left, from)?
            ));
            keys.push(key);
        }
        let mut validity = None;
        if let Some(((start, end), time)) = far.validity().zip(self.leaf.time) {
            let root = self.leaf.model;
            let mut instant = |path, model, element| {
                Ok::<_, Error>(self.binding.dialect.period(
                    crate::Grain::Second,
                    &self.at_own_grain(path, model, element)?,
                ))
            };
            let start = instant(path, hop.model, start)?;
            let end = instant(path, hop.model, end)?;
            let time = instant(&[], root, time)?;
            conditions.push(format!(
                "{time} >= {start} AND ({time} < {end} OR {end} IS NULL)"
            ));
            validity = Some((start, end));
        }
        let bound = self.binding.model(hop.model)?;
        if !bound.elements[hop.to]
            .as_ref()
            .is_ok_and(|key| bound.primary_key.as_ref() == Some(&key.sql))
        {
            let sql = repeated_key(&self.tables[place], &keys, validity);
            self.key_checks.push(KeyCheck {
                sql,
                model: hop.model,
                element: hop.to,
            });
        }
        self.tables[place].condition = conditions.join(" AND ");
        Ok(place)
    }

    /// A column of the subquery for this table.
    fn column(&mut self, place: usize, name: &str, term: &Term) -> Term {
        let table = &mut self.tables[place];
        let known = table
            .columns
            .iter()
            .position(|(_, sql)| *sql == term.sql)
            .unwrap_or_else(|| {
                let is_taken = table
                    .columns
                    .iter()
                    .any(|(known, _)| *known == identifier(name));
                let name = if is_taken {
                    format!("{name}__{}", table.columns.len())
                } else {
                    name.to_owned()
                };
                table.columns.push((identifier(&name), term.sql.clone()));
                table.columns.len() - 1
            });
        Term::new(
            format!("{}.{}", table.alias, table.columns[known].0),
            term.kind,
        )
    }

    fn stored(&mut self, path: &[Hop], model: usize, element: usize) -> Result<Term, Error> {
        let place = self.joined(path)?;
        let term = self.binding.model(model)?.elements[element]
            .as_ref()
            .map_err(Error::clone)?;
        Ok(self.column(
            place,
            &self.layer.models[model].elements[element].name,
            term,
        ))
    }

    pub(super) fn at_own_grain(
        &mut self,
        path: &[Hop],
        model: usize,
        element: usize,
    ) -> Result<String, Error> {
        let term = self.stored(path, model, element)?;
        let grain = self.layer.models[model].elements[element].grain();
        let key = Key::new("", grain);
        // A grain of a second stands for finer ones too.
        Ok(match grain.filter(|grain| *grain > crate::Grain::Second) {
            Some(grain) => period_of(self.binding.dialect, term, &key, grain).sql,
            None => term.sql,
        })
    }

    pub(super) fn measure(&mut self, metric: &str) -> Result<String, Error> {
        let term = self.binding.model(self.leaf.model)?.measures[metric]
            .as_ref()
            .map_err(Error::clone)?;
        Ok(if term.sql == "1" {
            term.sql.clone()
        } else {
            self.column(0, metric, term).sql
        })
    }

    /// One of the model's own, by its short name. An entity comes before a dimension.
    pub(super) fn own_element(&mut self, name: &str) -> Result<String, Error> {
        let elements = self.layer.models[self.leaf.model]
            .elements
            .iter()
            .enumerate();
        let found = elements
            .filter(|(_, element)| element.name == name)
            .min_by_key(|(_, element)| element.link().is_none());
        let (element, _) = found.ok_or_else(|| Error::failed(format!("there is no `{name}`")))?;
        self.at_own_grain(&[], self.leaf.model, element)
    }

    fn field(&self, name: &str) -> Result<Field, Error> {
        self.layer.locate(self.leaf, name).map_err(Error::of_query)
    }

    /// The rows' own time, as it is stored.
    pub(super) fn time(&mut self) -> Result<Term, Error> {
        let field = self.field(METRIC_TIME)?;
        self.stored(&[], field.model, field.element)
    }

    pub(super) fn key(&mut self, operand: Operand<'_>, key: &Key) -> Result<Term, Error> {
        let field = self.field(&key.name)?;
        let term = match self
            .clock
            .clone()
            .filter(|_| self.layer.is_time_of(&[self.leaf], key))
        {
            Some(clock) => clock,
            None => self.stored(&field.path, field.model, field.element)?,
        };
        if let Some(Label::CustomGrain(grain)) = &key.label {
            let calendar = self.binding.calendar(grain)?;
            let alias = identifier(&key.full_name());
            let period = self.binding.dialect.period(calendar.base, &term.sql);
            self.join(format!(
                "LEFT JOIN {} AS {alias} ON {alias}._t = {period}",
                calendar.sql
            ));
            return Ok(Term::new(format!("{alias}._label"), calendar.kind));
        }
        Ok(match (self.layer.element(&field).grain(), operand) {
            (Some(own), Operand::Key(_)) => period_of(self.binding.dialect, term, key, own),
            _ => term,
        })
    }

    /// Counts each row in every period that a table of `anchor` and `t` pairs with its own.
    pub(super) fn pair(&mut self, pairs: &str, unit: crate::Grain) -> Result<(), Error> {
        let own = period_of(
            self.binding.dialect,
            self.time()?,
            &Key::new("", Some(unit)),
            unit,
        );
        self.joins
            .push(format!("JOIN {pairs} ON {pairs}.t = {}", own.sql));
        self.clock = Some(Term::new(format!("{pairs}.anchor"), own.kind));
        Ok(())
    }

    pub(super) fn join(&mut self, join: String) {
        if !self.joins.contains(&join) {
            self.joins.push(join);
        }
    }

    pub(super) fn sql(&self) -> String {
        let tables = self.tables.iter().map(|source| match &*source.condition {
            "" => format!("FROM {}", source.sql()),
            condition => format!("LEFT JOIN {} ON {condition}", source.sql()),
        });
        tables
            .chain(self.joins.iter().cloned())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Source {
    fn sql(&self) -> String {
        let Self {
            table,
            alias,
            columns,
            ..
        } = self;
        let columns = list(columns.iter().map(|(name, sql)| {
            if name == sql {
                name.clone()
            } else {
                format!("{sql} AS {name}")
            }
        }));
        if columns.is_empty() {
            format!("{table} AS {alias}")
        } else {
            format!("(SELECT {columns} FROM {table}) AS {alias}")
        }
    }
}

/// With a start and an end of validity, two rows may share a key as long as their times do not overlap.
fn repeated_key(source: &Source, keys: &[String], validity: Option<(String, String)>) -> String {
    let key = &keys[0];
    let keys = keys.join(", ");
    let rows = format!("FROM {} WHERE {key} IS NOT NULL", source.sql());
    match validity {
        None => format!("SELECT {key} {rows} GROUP BY {keys} HAVING COUNT(*) > 1 LIMIT 1"),
        Some((start, end)) => format!(
            "SELECT _key FROM (SELECT {key} AS _key, {end} AS _end, LEAD({start}) OVER (PARTITION BY {keys} ORDER BY {start}) AS _next \
            {rows} AND {start} IS NOT NULL AND ({end} IS NULL OR {start} < {end})) AS spans \
            WHERE _next IS NOT NULL AND (_end IS NULL OR _next < _end) LIMIT 1"
        ),
    }
}
