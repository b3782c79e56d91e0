use serde::Serialize;

use crate::files::TableFacts;
use crate::{Rows, Value};

/// A table or view.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Table {
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) description: Option<String>,
    columns: Vec<Column>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip)]
    is_from_file: bool,
}

/// A column of a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Column {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(rename = "key", skip_serializing_if = "std::ops::Not::not")]
    is_key: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip)]
    is_mixed: bool,
}

impl Table {
    /// Its schema, if SQL has to name that.
    pub fn schema(&self) -> Option<&str> {
        self.schema.as_deref()
    }

    /// Its name, as the database spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How SQL refers to it, quoted.
    pub fn reference(&self) -> String {
        self.schema
            .iter()
            .chain([&self.name])
            .map(|name| crate::quote_name(name))
            .collect::<Vec<_>>()
            .join(".")
    }

    /// Its comment in PostgreSQL, or what [`Database::describe`](crate::Database::describe) has said.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Its columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// What was passed over in its file, such as a title or a row of totals.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether it was loaded from a file, and so is read-only, except in a [temporary](crate::Database::temporary) database.
    pub fn is_from_file(&self) -> bool {
        self.is_from_file
    }

    pub(crate) fn add_facts(&mut self, facts: &TableFacts) {
        self.notes.clone_from(&facts.notes);
        for (column, facts) in self
            .columns
            .iter_mut()
            .zip(&facts.columns)
            .filter(|(column, facts)| column.name == facts.name)
        {
            column.description.clone_from(&facts.description);
            column.is_mixed = facts
                .mixed
                .as_ref()
                .is_some_and(|mixed| mixed.order_width.is_none());
        }
    }
}

impl Column {
    /// Its name, as the database spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its declared type in lower case, such as `integer`. In SQLite it may be empty.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// Whether it is part of the primary key.
    pub fn is_key(&self) -> bool {
        self.is_key
    }

    /// Whether it is text from a file although most of its values are numbers or dates, and its order as text would mislead.
    /// Calculating with it or ordering it is an error. To order it as text all the same, use `column || ''`.
    pub fn is_mixed(&self) -> bool {
        self.is_mixed
    }

    /// Its comment in PostgreSQL, or what reading its file found, such as its unit.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }
}

/// Each row is a column: its table's schema, name, comment and origin, and its own name, type, key and comment.
pub(crate) fn assemble(rows: Rows) -> Vec<Table> {
    let mut tables = Vec::<Table>::new();
    for row in rows.rows {
        let text = |index: usize| row[index].as_str().map(str::to_owned);
        let flag = |index: usize| matches!(row[index], Value::Bool(true) | Value::Integer(1..));
        let schema = text(0);
        let name = text(1).unwrap_or_default();
        let type_name = text(5).unwrap_or_default().to_lowercase();
        let column = Column {
            name: text(4).unwrap_or_default(),
            type_name,
            is_key: flag(6),
            description: text(7),
            is_mixed: false,
        };
        match tables
            .last_mut()
            .filter(|table| (&table.schema, &table.name) == (&schema, &name))
        {
            Some(table) => table.columns.push(column),
            None => tables.push(Table {
                schema,
                name,
                description: text(2),
                columns: vec![column],
                notes: Vec::new(),
                is_from_file: flag(3),
            }),
        }
    }
    tables
}
