//! The tables of a plan, put together as one statement.

use super::filter::{Filter, Operand};
use super::{Dialect, Kind, Planner, Series, Term, clause, column, columns, identifier, list};
use crate::request::Request;
use crate::{Error, Sql};

/// A name and a body.
type Table = (String, String);

impl Planner<'_> {
    pub(super) fn finish(
        mut self,
        request: &Request,
        merged: &Series,
        values: &[String],
        are_mixed: &[bool],
    ) -> Result<Sql, Error> {
        self.steps.extend(self.extent_step()?);
        let named = values
            .iter()
            .zip(&request.metrics)
            .map(|(value, name)| format!("{value} AS {}", identifier(name)));
        let presence = self.result_condition(request, merged, values)?;
        let select = Series {
            presence,
            ..merged.clone()
        }
        .select(columns(&request.keys).chain(named));
        let is_read = |name: &str| {
            select.contains(name) || self.steps.iter().any(|(_, body)| body.contains(name))
        };
        let mut tables: Vec<_> = self
            .scans
            .iter()
            .map(|scan| (scan.name.clone(), scan.sql(is_read)))
            .collect();
        tables.append(&mut self.steps);
        // Elsewhere, `RECURSIVE` lets a table name one that stands after it.
        if self.dialect == Dialect::DuckDb {
            tables = in_order_of_use(tables);
        }
        let tables = list(
            tables
                .iter()
                .map(|(name, body)| format!("{name} AS (\n{body}\n)")),
        );
        let order = order(request, are_mixed);
        let limit = self.parameters.add((request.limit as i64 + 1).into());
        Ok(Sql {
            text: format!("WITH RECURSIVE {tables}\n{select}{order}\nLIMIT {limit}"),
            parameters: self.parameters.into_values(),
        })
    }

    fn result_condition(
        &mut self,
        request: &Request,
        merged: &Series,
        values: &[String],
    ) -> Result<Option<String>, Error> {
        let mut resolve = |operand: Operand<'_>| {
            let place = request
                .metrics
                .iter()
                .position(|name| name == operand.name());
            place
                .map(|place| Term::new(&values[place], Kind::Number))
                .ok_or_else(|| Error::failed("a filter's metric is not asked for"))
        };
        let mut conditions: Vec<_> = merged
            .presence
            .iter()
            .map(|presence| format!("({presence})"))
            .collect();
        for alternatives in &request.result_conditions {
            conditions.push(Filter::Asked(alternatives).sql(
                self.dialect,
                &mut self.parameters,
                &mut resolve,
            )?);
        }
        Ok(conditions.into_iter().reduce(|a, b| format!("{a} AND {b}")))
    }
}

fn order(request: &Request, are_mixed: &[bool]) -> String {
    let chosen = request.order.iter().map(|(index, is_descending)| {
        format!("{}{}", index + 1, if *is_descending { " DESC" } else { "" })
    });
    // The other keys only make the order the same each time, so a mixed column may be taken as text.
    let any_order = |index: usize| {
        if are_mixed[index] {
            format!("{} || ''", column(&request.keys[index]))
        } else {
            (index + 1).to_string()
        }
    };
    let others = (0..request.keys.len())
        .filter(|index| request.order.iter().all(|chosen| chosen.0 != *index));
    clause(
        "ORDER BY",
        chosen
            .chain(others.map(any_order))
            .map(|rule| format!("{rule} NULLS LAST")),
        ", ",
    )
}

/// Each after those that it names.
fn in_order_of_use(mut waiting: Vec<Table>) -> Vec<Table> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |(own, body): &Table| {
            waiting
                .iter()
                .all(|(name, _)| name == own || !body.contains(name))
        };
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    ordered
}
