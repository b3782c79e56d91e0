//! A layer's definitions, matched with the tables and columns that a database has.

use std::collections::BTreeMap;

use toolwright_sql::{Column, Database, ErrorKind, Table, Value, quote_name};

use super::dialect::Dialect;
use super::translate::{Division, Kind, Term, translate};
use crate::define::{CustomGrain, Element, EntityKind};
use crate::error::unknown;
use crate::expression::{Expression, Token};
use crate::layer::{Definitions, check_plain};
use crate::{Aggregation, Error, Grain, Measure, Model};

const SAMPLED_ROWS: usize = 100;

/// What cannot be used holds its error, for the queries that need it.
pub(super) struct Binding {
    pub(super) dialect: Dialect,
    pub(super) models: Vec<Result<BoundModel, Error>>,
    /// By custom grain.
    calendars: BTreeMap<String, Result<Calendar, Error>>,
}

/// A time spine, for one of its custom grains.
pub(super) struct Calendar {
    /// A subquery with one row for each period `_t` of the base grain, and its `_label`.
    pub(super) sql: String,
    pub(super) base: Grain,
    /// Of the labels.
    pub(super) kind: Kind,
}

pub(super) struct BoundModel {
    pub(super) table: String,
    pub(super) elements: Vec<Result<Term, Error>>,
    /// By the name of the simple metric.
    pub(super) measures: BTreeMap<String, Result<Term, Error>>,
    /// The quoted column that is by itself the table's primary key.
    pub(super) primary_key: Option<String>,
    /// For each element, whether it is a [mixed](Column::is_mixed) column.
    pub(super) are_mixed: Vec<bool>,
}

impl Binding {
    pub(super) async fn new(layer: &Definitions, database: &Database) -> Result<Self, Error> {
        let tables = database.tables().await.map_err(Error::of_database)?;
        let dialect = Dialect::of(database.engine());
        let mut models = Vec::new();
        for model in &layer.models {
            models.push(match table_of(model, &tables) {
                Ok(table) => Ok(Binder {
                    database,
                    dialect,
                    table,
                }
                .model(model, layer)
                .await?),
                Err(message) => {
                    let of_file = model
                        .table
                        .rsplit('.')
                        .next()
                        .and_then(|name| database.load_error(name));
                    Err(model.place.error(
                        &model.name,
                        of_file.map_or(message, |error| error.to_string()),
                    ))
                }
            });
        }
        let mut calendars = BTreeMap::new();
        for (name, grain) in &layer.custom_grains {
            let calendar = match table_of(&grain.spine, &tables) {
                Ok(table) => {
                    Binder {
                        database,
                        dialect,
                        table,
                    }
                    .calendar(grain)
                    .await?
                }
                Err(message) => Err(grain.spine.place.error(name, message)),
            };
            calendars.insert(name.clone(), calendar);
        }
        Ok(Self {
            dialect,
            models,
            calendars,
        })
    }

    pub(super) fn calendar(&self, grain: &str) -> Result<&Calendar, Error> {
        match self.calendars.get(grain) {
            Some(calendar) => calendar.as_ref().map_err(Error::clone),
            None => Err(Error::failed(unknown(
                "custom grain",
                grain,
                self.calendars.keys().map(String::as_str),
            ))),
        }
    }

    pub(super) fn model(&self, index: usize) -> Result<&BoundModel, Error> {
        self.models[index].as_ref().map_err(Error::clone)
    }

    pub(super) fn errors(&self) -> impl Iterator<Item = &Error> {
        let terms = self
            .models
            .iter()
            .flatten()
            .flat_map(|model| model.elements.iter().chain(model.measures.values()));
        self.models
            .iter()
            .filter_map(|model| model.as_ref().err())
            .chain(terms.filter_map(|term| term.as_ref().err()))
            .chain(
                self.calendars
                    .values()
                    .filter_map(|calendar| calendar.as_ref().err()),
            )
    }

    /// A key that two rows share would count twice each row that is joined to it.
    pub(super) async fn repeated_keys(
        &self,
        layer: &Definitions,
        database: &Database,
    ) -> Result<Vec<Error>, Error> {
        let mut errors = Vec::new();
        for (model, bound) in layer
            .models
            .iter()
            .zip(&self.models)
            .filter(|(model, _)| model.validity().is_none())
        {
            let Ok(bound) = bound else { continue };
            let usable = || {
                model
                    .elements
                    .iter()
                    .zip(&bound.elements)
                    .filter_map(|(element, term)| Some((element, &term.as_ref().ok()?.sql)))
            };
            let partitions: String = usable()
                .filter(|(element, _)| element.is_partition)
                .map(|(_, sql)| format!(", {sql}"))
                .collect();
            for (entity, key) in usable().filter(|(element, _)| {
                matches!(
                    element.link(),
                    Some(EntityKind::Primary | EntityKind::Unique)
                )
            }) {
                let is_joined = |other: &Model| {
                    other.name != model.name
                        && other
                            .elements
                            .iter()
                            .any(|own| own.link().is_some() && own.name == entity.name)
                };
                if !layer.models.iter().any(is_joined) {
                    continue;
                }
                let table = &bound.table;
                let sql = format!(
                    "SELECT {key} FROM {table} WHERE ({key}) IS NOT NULL GROUP BY 1{partitions} HAVING COUNT(*) > 1 LIMIT 1"
                );
                if let [row] = database
                    .query(sql)
                    .await
                    .map_err(Error::of_database)?
                    .rows()
                {
                    let message = format!(
                        "several rows of {table} have the key {}; fix the data, or make it `foreign`",
                        row[0].to_json()
                    );
                    errors.push(entity.expr.place.error(&entity.name, message));
                }
            }
        }
        Ok(errors)
    }
}

/// dbt's names have no letter case, and its schemas are chosen when it runs.
fn table_of<'a>(model: &Model, tables: &'a [Table]) -> Result<&'a Table, String> {
    let (schema, name) = model
        .table
        .rsplit_once('.')
        .map_or((None, &*model.table), |(schema, name)| (Some(schema), name));
    let mut named: Vec<_> = tables
        .iter()
        .filter(|table| table.name().to_lowercase() == name.to_lowercase())
        .collect();
    let rank = |table: &Table| match (table.schema(), schema) {
        (Some(own), Some(wanted)) if own.eq_ignore_ascii_case(wanted) => (0, table.name() != name),
        (own, _) => (if own.is_none() { 1 } else { 2 }, table.name() != name),
    };
    named.sort_by_key(|table| rank(table));
    match named[..] {
        [] => Err(unknown(
            "table",
            &model.table,
            tables.iter().map(Table::name),
        )),
        [best, next, ..] if rank(best) == rank(next) => Err(format!(
            "`{name}` could be {} or {}; put one's schema on the search path",
            best.reference(),
            next.reference()
        )),
        [best, ..] => Ok(best),
    }
}

struct Binder<'a> {
    database: &'a Database,
    dialect: Dialect,
    table: &'a Table,
}

impl Binder<'_> {
    /// The outer error is that the database cannot be reached.
    async fn model(&self, model: &Model, layer: &Definitions) -> Result<BoundModel, Error> {
        let keys: Vec<_> = self
            .table
            .columns()
            .iter()
            .filter(|column| column.is_key())
            .collect();
        let mut bound = BoundModel {
            table: self.table.reference(),
            elements: Vec::new(),
            measures: BTreeMap::new(),
            primary_key: if let [key] = keys[..] {
                Some(quote_name(key.name()))
            } else {
                None
            },
            are_mixed: model
                .elements
                .iter()
                .map(|element| self.is_mixed(&element.expr))
                .collect(),
        };
        for element in &model.elements {
            bound.elements.push(self.element(element).await?);
        }
        for (name, metric) in &layer.metrics {
            if let Some(measure) = metric
                .measure()
                .filter(|measure| measure.model == model.name && layer.leaves.contains_key(name))
            {
                bound
                    .measures
                    .insert(name.clone(), self.measure(name, measure).await?);
            }
        }
        Ok(bound)
    }

    async fn calendar(
        &self,
        CustomGrain { spine, base }: &CustomGrain,
    ) -> Result<Result<Calendar, Error>, Error> {
        let time = self.element(&spine.elements[0]).await?;
        let label = self.element(&spine.elements[1]).await?;
        Ok(time.and_then(|time| {
            let Term { mut sql, kind } = label?;
            if matches!(kind, Kind::Time(_)) {
                sql = self.dialect.period(*base, &sql);
            }
            let period = self.dialect.period(*base, &time.sql);
            let table = self.table.reference();
            let sql =
                format!("(SELECT {period} AS _t, MIN({sql}) AS _label FROM {table} GROUP BY 1)");
            Ok(Calendar {
                sql,
                base: *base,
                kind,
            })
        }))
    }

    async fn element(
        &self,
        Element {
            name, expr, role, ..
        }: &Element,
    ) -> Result<Result<Term, Error>, Error> {
        let term =
            check_plain(name, expr).and_then(|()| self.translated(name, expr, Division::Native));
        let (crate::define::Role::Time(_), Ok(Term { sql, kind })) = (role, &term) else {
            return self.sampled(name, expr, term).await;
        };
        // In SQLite, only a file's column is sure to hold what it declares.
        let is_trusted = self.dialect != Dialect::Sqlite || self.table.is_from_file();
        let column = self
            .column(&expr.text)
            .filter(|_| is_trusted && *kind == Kind::Time(None));
        if let Some(column) = column {
            return Ok(Ok(Term::new(
                sql,
                Kind::Time((column.type_name() == "date").then_some(Grain::Day)),
            )));
        }
        let time = if self.dialect != Dialect::Sqlite {
            format!("CAST({sql} AS timestamp)")
        } else {
            sql.clone()
        };
        let read = self
            .sampled(
                name,
                expr,
                Ok(Term::new(
                    self.dialect.period(Grain::Day, &time),
                    Kind::Unknown,
                )),
            )
            .await?;
        Ok(read.map(|_| Term::new(time, Kind::Time(None))))
    }

    async fn measure(
        &self,
        name: &str,
        Measure {
            expr, aggregation, ..
        }: &Measure,
    ) -> Result<Result<Term, Error>, Error> {
        let is_count = matches!(aggregation, Aggregation::Count | Aggregation::CountDistinct);
        if *aggregation == Aggregation::Count && expr.text == "*" {
            return Ok(Ok(Term::new("1", Kind::Number)));
        }
        let term = self
            .sampled(name, expr, self.translated(name, expr, Division::Exact))
            .await?;
        Ok(term.and_then(|term| match (term.kind, aggregation) {
            (Kind::Time(_), Aggregation::Min | Aggregation::Max) => Ok(term),
            (Kind::Text, Aggregation::Min | Aggregation::Max)
                if self.column(&expr.text).is_none() =>
            {
                Ok(term)
            }
            (Kind::Text | Kind::Time(_), _) if !is_count => {
                let of_file = self
                    .column(&expr.text)
                    .filter(|_| self.table.is_from_file())
                    .and_then(Column::description);
                let reason = of_file
                    .map(|description| format!(". {description}"))
                    .unwrap_or_default();
                Err(expr.place.error(
                    name,
                    format!(
                        "`{}` is text or a time, and no number; fix the data, or cast it{reason}",
                        expr.text
                    ),
                ))
            }
            // PostgreSQL takes neither for the other.
            (Kind::Boolean, _) if !is_count => Ok(Term::new(
                format!("CAST({} AS INTEGER)", term.sql),
                Kind::Number,
            )),
            (Kind::Number, Aggregation::SumBoolean) => Ok(Term::new(
                format!("CAST(({}) <> 0 AS INTEGER)", term.sql),
                Kind::Number,
            )),
            (_, Aggregation::SumBoolean) => Ok(Term::new(
                format!("CAST({} AS INTEGER)", term.sql),
                Kind::Number,
            )),
            _ => Ok(term),
        }))
    }

    fn is_mixed(&self, expr: &Expression) -> bool {
        let name = if let [token] = expr.tokens() {
            token.name()
        } else {
            None
        };
        self.column(name.unwrap_or(&expr.text))
            .is_some_and(Column::is_mixed)
    }

    /// A file's header may be in any letter case.
    fn column(&self, name: &str) -> Option<&Column> {
        let columns = || self.table.columns().iter();
        let folded = name.to_lowercase();
        columns()
            .find(|column| column.name() == name)
            .or_else(|| columns().find(|column| column.name().to_lowercase() == folded))
    }

    fn translated(&self, name: &str, expr: &Expression, division: Division) -> Result<Term, Error> {
        // A number beside a mixed column stays a number, so that the database refuses it and names the cell.
        let kind = |column: &Column| {
            if column.is_mixed() {
                Kind::Unknown
            } else {
                Kind::of_type(column.type_name())
            }
        };
        let term = |column: &Column| Term::new(quote_name(column.name()), kind(column));
        match (self.column(&expr.text), expr.tokens()) {
            (_, [Token::Number(digits)]) => Ok(Term::new(digits, Kind::Number)),
            (Some(column), _) => Ok(term(column)),
            (None, [token @ (Token::Word(column) | Token::Quoted(column))])
                if self.column(column).is_none()
                    && !token.is_word(&["true", "false", "null", "current_date"]) =>
            {
                let known = unknown(
                    "column",
                    column,
                    self.table.columns().iter().map(Column::name),
                );
                Err(expr
                    .place
                    .error(name, format!("in {}, {known}", self.table.reference())))
            }
            _ => translate(name, expr, self.dialect, division, &mut |token| {
                Ok(token.name().and_then(|name| self.column(name)).map(term))
            }),
        }
    }

    /// Tries SQL that is more than a column on a few rows, which also shows what kind of value it has.
    async fn sampled(
        &self,
        name: &str,
        expr: &Expression,
        term: Result<Term, Error>,
    ) -> Result<Result<Term, Error>, Error> {
        let is_plain = |term: &Term| {
            term.kind != Kind::Unknown
                && matches!(
                    expr.tokens(),
                    [Token::Word(_) | Token::Quoted(_) | Token::Number(_)]
                )
        };
        let is_mixed_column = |term: &Term| {
            self.is_mixed(expr)
                && self
                    .table
                    .columns()
                    .iter()
                    .any(|column| quote_name(column.name()) == term.sql)
        };
        let term = match term {
            Ok(term) if !is_plain(&term) && !is_mixed_column(&term) => term,
            settled => return Ok(settled),
        };
        let sql = format!(
            "SELECT {} FROM {} LIMIT {SAMPLED_ROWS}",
            term.sql,
            self.table.reference()
        );
        let rows = match self.database.query(sql).await {
            Ok(rows) => rows,
            Err(cause) if cause.kind() == ErrorKind::Connection => {
                return Err(Error::of_database(cause));
            }
            Err(cause) => {
                return Ok(Err(expr
                    .place
                    .error(name, format!("the database refuses its SQL: {cause}"))));
            }
        };
        let seen = rows.rows().iter().flatten().find_map(|value| match value {
            Value::Null => None,
            Value::Bool(_) => Some(Kind::Boolean),
            Value::Integer(_) | Value::Float(_) | Value::Decimal(_) => Some(Kind::Number),
            Value::Text(_) => Some(Kind::Text),
            _ => Some(Kind::Unknown),
        });
        Ok(Ok(Term {
            kind: seen
                .filter(|_| term.kind == Kind::Unknown)
                .unwrap_or(term.kind),
            ..term
        }))
    }
}
