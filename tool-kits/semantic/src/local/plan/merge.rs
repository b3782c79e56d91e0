//! Metrics side by side, with a row for each group that any of them has.

use super::{Dialect, Planner, Series, columns, filled, group_by, list};
use crate::expression::Key;

impl Planner<'_> {
    /// Gives the table and its rows as a series with no value, and each metric's value in it.
    pub(super) fn merge(&mut self, all: &[Series], keys: &[Key]) -> (Series, Vec<String>) {
        let mut tables = Vec::<Series>::new();
        for series in all {
            match tables.iter_mut().find(|known| known.table == series.table) {
                Some(known) => {
                    known.presence = either(known.presence.take(), series.presence.as_deref())
                }
                None => tables.push(Series {
                    value: String::new(),
                    fill: None,
                    ..series.clone()
                }),
            }
        }
        if let [table] = &tables[..] {
            return (
                table.clone(),
                all.iter().map(|series| value_in(table, series)).collect(),
            );
        }
        // A full join would not match nulls. Grouping the stacked rows does.
        let names: Vec<_> = all.iter().map(|_| self.name("value")).collect();
        let branches = tables.iter().enumerate().map(|(place, table)| {
            let values = all
                .iter()
                .zip(&names)
                .map(|(series, name)| match self.dialect {
                    _ if series.table == table.table => {
                        format!("{} AS {name}", value_in(table, series))
                    }
                    // PostgreSQL takes each column's type from the first two branches.
                    Dialect::Postgres if place == 0 => {
                        format!(
                            "(SELECT {} FROM {} WHERE FALSE) AS {name}",
                            series.value, series.table
                        )
                    }
                    _ => format!("NULL AS {name}"),
                });
            table.select(columns(keys).chain(values))
        });
        let body = format!(
            "SELECT {}\nFROM (\n{}\n) AS stacked{}",
            list(columns(keys).chain(names.iter().map(|name| format!("MAX({name}) AS {name}")))),
            branches.collect::<Vec<_>>().join("\nUNION ALL\n"),
            group_by(keys.len()),
        );
        let merged = Series::new(
            self.step("merged", body),
            String::new(),
            all.iter().any(|series| series.is_endless),
        );
        (
            merged,
            all.iter()
                .zip(&names)
                .map(|(series, name)| filled(name, series.fill))
                .collect(),
        )
    }
}

fn either(known: Option<String>, other: Option<&str>) -> Option<String> {
    known.zip(other).map(|(known, other)| {
        if known == other {
            known
        } else {
            format!("{known} OR {other}")
        }
    })
}

/// In a table that may have more rows than the metric has.
fn value_in(table: &Series, series: &Series) -> String {
    match series
        .presence
        .as_ref()
        .filter(|_| series.presence != table.presence && !series.is_blank_elsewhere)
    {
        Some(presence) => filled(
            &format!("CASE WHEN {presence} THEN {} END", series.value),
            series.fill,
        ),
        None => series.value.clone(),
    }
}
