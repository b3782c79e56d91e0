//! `modify..`, `delete..` and `dbtransaction`.

use toolwright_sql::Value as Cell;

use super::access::{Entity, Type, name_of, type_of, typed};
use super::pieces::{own_text, value};
use super::{Bound, Command, values, wait};
use crate::error::{Fault, Result};
use crate::run::Run;
use crate::run::budget::check_bytes;
use crate::syntax::{Flow, Kind, Node, Pipeline, Slot, Term};
use crate::value::{Origin, Value};

impl<'a> Run<'a> {
    /// Whether all that the nodes print is parameters that were left out, and that the template gives no value either.
    fn outputs_only_left_out(&self, nodes: &[Node]) -> bool {
        let Some(session) = &self.session else {
            return false;
        };
        let is_layout =
            |node: &&Node| matches!(&node.kind, Kind::Text(text) if text.trim().is_empty());
        let is_left_out = |node: &Node| {
            let Kind::Output(Pipeline {
                input: Term::Variable(slot, _),
                filters,
            }) = &node.kind
            else {
                return false;
            };
            let has_default = filters
                .iter()
                .any(|(_, filter, _)| matches!(filter.name, "Default" | "WithFallback"));
            session.left_out.contains(slot) && self.get(*slot).is_empty() && !has_default
        };
        let mut outputs = nodes.iter().filter(|node| !is_layout(node)).peekable();
        outputs.peek().is_some() && outputs.all(is_left_out)
    }

    pub(super) fn property(&mut self, command: &'a Command, entity: &Entity) -> Result<Flow> {
        let column = entity.column(&own_text(
            &self.attribute(command, "name")?.unwrap_or_default(),
            "a property's name",
        )?)?;
        // A model that leaves an argument out does not mean to change its column.
        if self.outputs_only_left_out(&command.body) {
            return Ok(Flow::Next);
        }
        let (pieces, flow) = self.gather(&command.body)?;
        let given = Some(value(&pieces))
            .filter(|given| type_of(column) == Type::Other || !given.as_text().trim().is_empty());
        let cell = match (type_of(column), typed(column, &given.unwrap_or_default())?) {
            (Type::Integer, Cell::Decimal(digits)) => {
                let whole = digits
                    .trim_end_matches('0')
                    .strip_suffix('.')
                    .and_then(|whole| whole.parse().ok());
                Cell::Integer(whole.ok_or_else(|| {
                    format!(
                        "`{}` holds whole numbers, and not `{digits}`",
                        column.name()
                    )
                })?)
            }
            (_, cell) => cell,
        };
        let properties = &mut self.session()?.properties;
        properties.retain(|(name, _)| *name != name_of(column));
        properties.push((name_of(column), cell));
        check_bytes(
            properties
                .iter()
                .filter_map(|(_, cell)| cell.as_str())
                .map(str::len)
                .sum(),
        )
        .map(|()| flow)
    }

    pub(super) fn modify(
        &mut self,
        command: &'a Command,
        entity: &Entity,
        result: Slot,
    ) -> Result<Flow> {
        let id = self.attribute(command, "id")?.unwrap_or_default();
        let key = entity.key()?;
        let table = entity.0.reference();
        // An argument must not turn an update into an insert.
        let inserts =
            matches!(&id, Value::Text(text) if text.origin() == Origin::Own && &**text == "0");
        let id = (!inserts).then(|| self.id(entity, &id)).transpose()?;
        let outer = std::mem::take(&mut self.session()?.properties);
        let flow = self.block(&command.body);
        let properties = std::mem::replace(&mut self.session()?.properties, outer);
        if let flow @ (Flow::Continue | Flow::Break | Flow::Return) = flow? {
            return Ok(flow);
        }
        let mut bound = self.session()?.bound();
        let name = name_of(key);
        let (mut names, cells): (Vec<_>, Vec<_>) = properties.into_iter().unzip();
        let mut places = cells
            .into_iter()
            .map(|cell| bound.place(cell))
            .collect::<Result<Vec<_>>>()?;
        // A column that is the key only by its name, as in a table from a file, does not number itself.
        if inserts && !key.is_key() && type_of(key) == Type::Integer && !names.contains(&name) {
            places.push(format!(
                "(SELECT COALESCE(MAX({name}), 0) + 1 FROM {table})"
            ));
            names.push(name.clone());
        }
        bound.sql = match id.clone() {
            None if names.is_empty() => format!("INSERT INTO {table} DEFAULT VALUES RETURNING *"),
            None => format!(
                "INSERT INTO {table} ({}) VALUES ({}) RETURNING *",
                names.join(", "),
                places.join(", ")
            ),
            Some(id) if names.is_empty() => format!(
                "SELECT * FROM {table} WHERE {name} = {}",
                bound.typed_place(id)?
            ),
            Some(id) => {
                let changes: Vec<_> = names
                    .iter()
                    .zip(&places)
                    .map(|(name, place)| format!("{name} = {place}"))
                    .collect();
                format!(
                    "UPDATE {table} SET {} WHERE {name} = {} RETURNING *",
                    changes.join(", "),
                    bound.typed_place(id)?
                )
            }
        };
        let advice = if id == Some(Cell::Integer(0)) {
            "; to insert one, `id` must be the template's own '0', in quotes"
        } else {
            ""
        };
        self.write(bound, entity, result, advice)
    }

    pub(super) fn delete(
        &mut self,
        command: &'a Command,
        entity: &Entity,
        result: Slot,
    ) -> Result<Flow> {
        let id = self.attribute(command, "id")?.unwrap_or_default();
        let mut bound = self.session()?.bound();
        bound.sql = format!(
            "DELETE FROM {} WHERE {} = {} RETURNING *",
            entity.0.reference(),
            name_of(entity.key()?),
            bound.typed_place(self.id(entity, &id)?)?
        );
        self.write(bound, entity, result, "")?;
        self.block(&command.body)
    }

    fn write(&mut self, bound: Bound, entity: &Entity, result: Slot, advice: &str) -> Result<Flow> {
        let written = match self.session()?.send(bound, true).map(values) {
            Ok(rows) => rows
                .items()
                .first()
                .cloned()
                .ok_or_else(|| format!("no row of `{}` has that id{advice}", entity.0.name())),
            Err(fault) if fault.is_refusal() => Err(fault.message),
            Err(fault) => return Err(fault),
        };
        let session = self.session()?;
        let is_in_transaction = session.transaction.is_some();
        session.failure = session
            .failure
            .take()
            .or(written.clone().err())
            .filter(|_| is_in_transaction);
        let name = entity.0.name().replace(['_', ' '], "");
        self.report(
            result,
            written.map(|row| Some((name, row))),
            is_in_transaction,
        )
    }

    /// A failure that nothing would hear of is an error.
    fn report(
        &mut self,
        result: Slot,
        outcome: Result<Option<(String, Value)>, String>,
        is_heard: bool,
    ) -> Result<Flow> {
        let failure = outcome
            .as_ref()
            .err()
            .map(|message| Value::text(message.as_str()));
        if let (Err(message), false) = (&outcome, is_heard || self.tree.variables.is_read(result)) {
            return Err(Fault::from(message.as_str()));
        }
        let errors = Value::list(
            failure
                .iter()
                .map(|message| Value::map([("ErrorMessage", message.clone())])),
        );
        let members = [
            ("Success", Value::Bool(failure.is_none())),
            ("ErrorMessage", failure.unwrap_or_default()),
            ("ValidationErrors", errors),
        ];
        let row = outcome.ok().flatten().map(|(name, row)| (name.into(), row));
        self.set(
            result,
            Value::row(
                row.into_iter()
                    .chain(members.map(|(name, value)| (name.into(), value))),
            ),
        )
        .map(|_| Flow::Next)
    }

    pub(super) fn transaction(&mut self, command: &'a Command, result: Slot) -> Result<Flow> {
        let draft = self.draft.clone();
        let length = self.output.len();
        let session = self.session()?;
        if session.transaction.is_some() {
            return Err("one `dbtransaction` cannot stand inside another".into());
        }
        // Only `sql` needs the rights, and it finds the answer here.
        drop(session.rights()?);
        session.transaction = Some(wait(session.call, session.database.begin())?);
        let flow = self.block(&command.body);
        let reported = (self.draft.is_error() && !draft.is_error())
            .then(|| "the template reported an error".to_owned());
        let session = self.session()?;
        let transaction = session
            .transaction
            .take()
            .ok_or("the transaction is gone")?;
        let failure = session.failure.take().or(reported);
        let has_changes = std::mem::take(&mut session.has_pending_changes);
        let ending = match (flow, failure) {
            (Err(fault), _) if !fault.is_refusal() => return Err(fault),
            (Err(Fault { message, .. }), _) => {
                wait(session.call, transaction.rollback()).map(|()| (Err(message), Flow::Next))
            }
            (Ok(flow), Some(message)) => {
                wait(session.call, transaction.rollback()).map(|()| (Err(message), flow))
            }
            (Ok(flow), None) => match wait(session.call, transaction.commit()) {
                Err(fault) if fault.is_refusal() => Ok((Err(fault.message), flow)),
                committed => committed.map(|()| (Ok(None), flow)),
            },
        };
        let (outcome, flow) = ending?;
        session.has_committed_changes |= has_changes && outcome.is_ok();
        // What was said of work that has been undone must not reach the model as a success.
        let has_spoken = outcome.is_err() && self.draft.is_error();
        if outcome.is_err() && !has_spoken {
            self.draft = draft;
            self.output.truncate(length);
        }
        self.report(result, outcome, has_spoken).map(|_| flow)
    }
}
