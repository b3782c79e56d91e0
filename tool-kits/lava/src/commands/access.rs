//! The tables that a template may use, and their columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolwright_sql::{Column, Database, Table, Value as Cell, quote_name};

use crate::error::{Result, unknown};
use crate::value::{Value, dates};

/// What the application allows. It is applied when a template is loaded.
pub(crate) struct Access {
    /// By their names without letter case or underscores. None means that there is no database.
    entities: Option<BTreeMap<String, Arc<Entity>>>,
    is_restricted: bool,
    may_write: bool,
    database: Option<Database>,
}

pub(crate) struct Entity(pub(super) Table);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Integer,
    Number,
    Boolean,
    Date,
    Time,
    Other,
}

fn folded(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

impl Access {
    pub(crate) fn none() -> Self {
        Self {
            entities: None,
            is_restricted: false,
            may_write: false,
            database: None,
        }
    }

    pub(crate) fn new(
        database: &Database,
        tables: Vec<Table>,
        allowed: Option<&[String]>,
        may_write: bool,
    ) -> Self {
        let is_allowed = |table: &Table| {
            allowed.is_none_or(|names| {
                names
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(table.name()))
            })
        };
        let tables = tables
            .into_iter()
            .filter(|table| table.schema().is_none() && is_allowed(table))
            .map(|table| Arc::new(Entity(table)));
        let tables: Vec<_> = tables.collect();
        // A table's own name comes last, so that it wins over another's folded one.
        let names = [folded, str::to_lowercase].into_iter().flat_map(|name| {
            tables
                .iter()
                .map(move |table| (name(table.0.name()), table.clone()))
        });
        Self {
            entities: Some(names.collect()),
            is_restricted: allowed.is_some(),
            may_write,
            database: Some(database.clone()),
        }
    }

    pub(crate) fn has_command(&self, tag: &str) -> bool {
        self.entities.is_some()
            && (tag == "sql" || tag == "dbtransaction" || self.entity(tag).is_some())
    }

    /// With what the tag has before the table's name.
    pub(crate) fn entity(&self, tag: &str) -> Option<(&'static str, Arc<Entity>)> {
        ["", "modify", "delete"].into_iter().find_map(|verb| {
            Some((
                verb,
                self.entities
                    .as_ref()?
                    .get(tag.strip_prefix(verb)?)?
                    .clone(),
            ))
        })
    }

    pub(crate) fn unknown_tag(&self, tag: &str, others: &[&str]) -> String {
        let mut names = ["", "modify", "delete"]
            .into_iter()
            .filter_map(|verb| tag.strip_prefix(verb));
        if let Some(error) = names.find_map(|table| self.database.as_ref()?.load_error(table)) {
            return format!("`{tag}` needs a table whose file cannot be loaded: {error}");
        }
        let tables = self
            .entities
            .iter()
            .flat_map(BTreeMap::keys)
            .flat_map(|name| ["", "modify", "delete"].map(|verb| format!("{verb}{name}")));
        let tables: Vec<_> = tables.collect();
        match (tag, &self.entities) {
            ("sql" | "dbtransaction", None) => {
                format!(
                    "`{tag}` needs a database; set `database` or `tables`, and give the tool the type `execute`"
                )
            }
            (_, None) => unknown("tag", tag, others.iter().copied()),
            _ => unknown(
                "tag or usable table",
                tag,
                others
                    .iter()
                    .copied()
                    .chain(["sql", "dbtransaction"])
                    .chain(tables.iter().map(String::as_str)),
            ),
        }
    }

    pub(crate) fn check_sql(&self) -> Result<()> {
        if self.is_restricted {
            Err("the application allows only some tables, so `sql` cannot be used; use each table's own command, such as `{% singer where:'..' %}` for a table `singer`".into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_writes(&self) -> Result<()> {
        if self.may_write {
            Ok(())
        } else {
            Err("this writes to the database, which the application does not allow".into())
        }
    }
}

impl Entity {
    pub(super) fn column(&self, name: &str) -> Result<&Column> {
        let columns = || self.0.columns().iter();
        let found = columns()
            .find(|column| column.name() == name)
            .or_else(|| columns().find(|column| folded(column.name()) == folded(name)));
        found.ok_or_else(|| {
            unknown(
                &format!("column of `{}` called", self.0.name()),
                name,
                columns().map(Column::name),
            )
            .into()
        })
    }

    pub(super) fn key(&self) -> Result<&Column> {
        match self
            .0
            .columns()
            .iter()
            .filter(|column| column.is_key())
            .collect::<Vec<_>>()[..]
        {
            [key] => Ok(key),
            _ => self.column("id").map_err(|_| {
                format!(
                    "`{}` has no key of one column, and no column `id`; use `where` or `sql`",
                    self.0.name()
                )
                .into()
            }),
        }
    }
}

pub(super) fn name_of(column: &Column) -> String {
    quote_name(column.name())
}

pub(super) fn type_of(column: &Column) -> Type {
    let has = |parts: &[&str]| parts.iter().any(|part| column.type_name().contains(part));
    match () {
        () if has(&["interval", "point", "["]) => Type::Other,
        () if has(&["bool"]) => Type::Boolean,
        () if has(&["int"]) => Type::Integer,
        () if has(&["real", "floa", "doub", "num", "dec"]) => Type::Number,
        () if has(&["timestamp", "datetime"]) => Type::Time,
        () if has(&["date"]) => Type::Date,
        () => Type::Other,
    }
}

/// A value as the column's type. SQLite would keep, or compare, any text in any column.
pub(super) fn typed(column: &Column, value: &Value) -> Result<Cell> {
    let (cell, wanted) = match type_of(column) {
        _ if value.is_null() => return Ok(Cell::Null),
        Type::Other
            if value.depth() == 0
                && !matches!(value, Value::Text(_))
                && !column.type_name().is_empty() =>
        {
            return Ok(value.to_string().into());
        }
        Type::Other => return Ok(value.to_cell()),
        Type::Integer if matches!(&*value.as_text(), "true" | "false") => {
            (value.as_flag().map(|flag| i64::from(flag).into()), "")
        }
        Type::Integer | Type::Number => {
            (value.as_number().map(|number| number.to_cell()), "numbers")
        }
        Type::Boolean => (value.as_flag().map(Cell::Bool), "true or false"),
        Type::Date => (
            value.as_date().map(|time| time.date().to_string().into()),
            "dates such as 2024-05-17",
        ),
        Type::Time if column.type_name().contains("with time zone") => (
            value.as_date().and_then(dates::with_offset).map(Cell::Text),
            "times such as 2024-05-17 09:30",
        ),
        Type::Time => (
            value
                .as_date()
                .map(|time| format!("{} {}", time.date(), time.time()).into()),
            "times such as 2024-05-17 09:30",
        ),
    };
    cell.ok_or_else(|| {
        format!(
            "`{}` holds {wanted}, and not `{:.40}`",
            column.name(),
            value.as_text()
        )
        .into()
    })
}
