//! A table that has been read once, and can be loaded.

use std::ops::Range;

use super::kind::{Conventions, Kind};
use super::survey::survey;
use super::{ColumnFacts, EMPTY, Form, Sheet, TableFacts, TableFile, column_name, distinct};
use crate::{Engine, Error, quote_name};

/// A cell on its way into the database.
pub(crate) enum Datum<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Decimal(&'a str),
    Text(&'a str),
}

pub(crate) struct Plan {
    pub(crate) facts: TableFacts,
    file: TableFile,
    sheet: Box<dyn Sheet>,
    /// For each of the table's columns, which of the sheet's it is. One with neither a name nor a value is left out.
    columns: Vec<(usize, Kind)>,
    data: Range<u64>,
}

impl Plan {
    pub(super) fn new(
        file: &TableFile,
        name: String,
        sheet: Box<dyn Sheet>,
    ) -> Result<Self, Error> {
        let survey = survey(file, &*sheet)?;
        let conventions = Conventions::new(file, &survey.columns, sheet.suggests_decimal_point());
        let mut facts = TableFacts {
            name,
            notes: survey.notes,
            columns: Vec::new(),
        };
        let mut columns = Vec::new();
        let mut taken = Vec::new();
        for (index, (header, evidence)) in survey.header.iter().zip(&survey.columns).enumerate() {
            if header.trim().is_empty() && evidence.values == 0 && evidence.marks.is_empty() {
                continue;
            }
            let name = distinct(column_name(header, index), &mut taken);
            let kind = conventions.kind(&name, evidence)?;
            let unit = survey.units.get(index).and_then(Option::as_deref);
            facts.columns.push(ColumnFacts::new(
                file,
                name,
                kind,
                evidence,
                &conventions,
                unit,
            ));
            columns.push((index, kind));
        }
        if columns.is_empty() {
            return Err(file.error(None, EMPTY));
        }
        for typed in file
            .settings
            .types
            .keys()
            .filter(|typed| !taken.iter().any(|name| name.to_lowercase() == **typed))
        {
            facts.notes.push(format!(
                "The setting `types` names `{typed}`, which is no column here."
            ));
        }
        Ok(Self {
            facts,
            file: file.clone(),
            sheet,
            columns,
            data: survey.data,
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.facts.name
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    /// Each column's name and type.
    pub(crate) fn columns(&self, engine: Engine) -> impl Iterator<Item = (&str, &'static str)> {
        let names = self.facts.columns.iter().map(|column| column.name.as_str());
        names.zip(
            self.columns
                .iter()
                .map(move |(_, kind)| kind.declared(engine)),
        )
    }

    pub(crate) fn definitions(&self, engine: Engine) -> String {
        let definitions: Vec<_> = self
            .columns(engine)
            .map(|(name, kind)| format!("{} {kind}", quote_name(name)))
            .collect();
        definitions.join(", ")
    }

    pub(crate) fn row_count(&self) -> u64 {
        self.data.end - self.data.start
    }

    /// Hands over every cell with its column, row after row. There are [`row_count`](Self::row_count) rows.
    pub(crate) fn each_datum(
        &self,
        each: &mut dyn FnMut(usize, Datum<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let changed = |line| {
            self.file
                .error(line, "it changed while it was loaded; load it again")
        };
        let missing = &self.file.settings.missing;
        let mut buffer = String::new();
        let mut rows = 0;
        self.sheet.scan(&mut |row| {
            rows += 1;
            if !self.data.contains(&(rows - 1)) {
                return Ok(());
            }
            for (column, &(index, kind)) in self.columns.iter().enumerate() {
                let cell = row
                    .cells
                    .get(index)
                    .filter(|(text, _)| !missing.iter().any(|mark| mark == text.trim()));
                let (text, form) = cell.copied().unwrap_or(("", Form::Free));
                each(
                    column,
                    kind.read(text, form, &mut buffer)
                        .ok_or_else(|| changed(Some(row.line)))?,
                )?;
            }
            Ok(())
        })?;
        if rows < self.data.end {
            Err(changed(None))
        } else {
            Ok(())
        }
    }
}
