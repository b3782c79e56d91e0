//! The commands, which use the database.

mod access;
mod condition;
mod pieces;
mod read;
mod sql;
mod write;

use std::sync::Arc;
use std::time::Duration;

use toolwright::Call;
use toolwright_sql::{Database, Engine, Rows, Statement, Transaction, Value as Cell};

use crate::error::{Fault, Result};
use crate::run::budget::check_bytes;
use crate::run::{Piece, Run};
use crate::syntax::{Flow, Node, Slot};
use crate::value::Value;
pub(crate) use access::{Access, Entity};

const MOST_STATEMENTS: usize = 10_000;
const MOST_PARAMETERS: usize = 10_000;
const MOST_ROWS: usize = 10_000;
/// Each character of a command is looked at by itself.
const MOST_COMMAND_BYTES: usize = 1 << 20;

pub(crate) struct Command {
    pub(crate) action: Action,
    pub(crate) attributes: Vec<(String, Vec<Node>)>,
    pub(crate) body: Vec<Node>,
}

/// Each with the variables that it sets.
pub(crate) enum Action {
    Sql {
        writes: bool,
        result: Slot,
    },
    Read {
        entity: Arc<Entity>,
        items: Slot,
        one: Slot,
        count: Slot,
    },
    Modify(Arc<Entity>, Slot),
    Property(Arc<Entity>),
    Delete(Arc<Entity>, Slot),
    Transaction(Slot),
}

/// One run's use of the database. Dropping it rolls back what it has open.
pub(crate) struct Session<'a> {
    database: &'a Database,
    call: &'a Call,
    transaction: Option<Transaction>,
    /// Why the open transaction cannot be committed.
    failure: Option<String>,
    /// The quoted names and the values that the innermost `modify` has been given.
    properties: Vec<(String, Cell)>,
    /// The parameters that the call has left out, and that have no default.
    left_out: Vec<Slot>,
    /// The open transaction has changed rows.
    has_pending_changes: bool,
    has_committed_changes: bool,
    statements: usize,
    /// Whether `sql` may be used, once that has been asked.
    rights: Option<Result<(), toolwright_sql::Error>>,
}

/// SQL, and the values that are bound to it.
struct Bound {
    sql: String,
    values: Vec<Cell>,
    bytes: usize,
    engine: Engine,
    timeout: Option<Duration>,
}

impl Bound {
    fn place(&mut self, value: Cell) -> Result<String> {
        self.bytes += value.as_str().map_or(0, str::len);
        check_bytes(self.bytes)?;
        self.values.push(value);
        match self.values.len() {
            count @ ..=MOST_PARAMETERS => Ok(format!("${count}")),
            _ => Err(format!("a statement passed the limit of {MOST_PARAMETERS} values").into()),
        }
    }

    /// PostgreSQL would take a number as whatever stands beside it, even text or a narrower integer.
    fn typed_place(&mut self, value: Cell) -> Result<String> {
        let kind = match value {
            Cell::Integer(number) if i32::try_from(number).is_ok() => "integer",
            Cell::Integer(_) => "bigint",
            Cell::Decimal(_) => "numeric",
            Cell::Bool(_) => "boolean",
            _ => "",
        };
        self.place(value).map(|place| {
            if self.engine == Engine::Postgres && !kind.is_empty() {
                format!("CAST({place} AS {kind})")
            } else {
                place
            }
        })
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(database: &'a Database, call: &'a Call, left_out: Vec<Slot>) -> Self {
        Self {
            database,
            call,
            transaction: None,
            failure: None,
            properties: Vec::new(),
            left_out,
            has_pending_changes: false,
            has_committed_changes: false,
            statements: 0,
            rights: None,
        }
    }

    pub(crate) fn has_committed_changes(&self) -> bool {
        self.has_committed_changes
    }

    /// It needs a connection of its own, so it is asked before a transaction takes one.
    fn rights(&mut self) -> Result<Result<(), toolwright_sql::Error>> {
        let rights = match self.rights.take() {
            Some(known) => known,
            None => wait(self.call, async {
                Ok(self.database.refuse_readable_store().await)
            })?,
        };
        Ok(self.rights.insert(rights).clone())
    }

    fn bound(&self) -> Bound {
        Bound {
            sql: String::new(),
            values: Vec::new(),
            bytes: 0,
            engine: self.database.engine(),
            timeout: None,
        }
    }

    fn send(&mut self, bound: Bound, writes: bool) -> Result<Rows> {
        self.statements += 1;
        if self.statements > MOST_STATEMENTS {
            return Err(
                format!("the template passed its limit of {MOST_STATEMENTS} statements").into(),
            );
        }
        let left = self.call.deadline().map(|deadline| {
            deadline
                .into_std()
                .saturating_duration_since(std::time::Instant::now())
                + Duration::from_secs(1)
        });
        let sql = bound.sql.trim_end().trim_end_matches(';');
        let mut statement = Statement::new(sql).with_row_limit(MOST_ROWS);
        for value in bound.values {
            statement = statement.bind(value);
        }
        if let Some(timeout) = bound.timeout.or(left) {
            statement = statement.with_timeout(timeout);
        }
        let rows = wait(self.call, async {
            match (&mut self.transaction, writes) {
                (Some(transaction), true) => transaction.execute(statement).await,
                (Some(transaction), false) => transaction.query(statement).await,
                (None, true) => self.database.execute(statement).await,
                (None, false) => self.database.query(statement).await,
            }
        })?;
        if writes && rows.changed() > 0 {
            match self.transaction {
                Some(_) => self.has_pending_changes = true,
                None => self.has_committed_changes = true,
            }
        }
        if rows.is_cut() && !writes {
            Err(
                format!("a result passed the limit of {MOST_ROWS} rows or 64 MiB; ask for fewer, or let `sql` add them up")
                    .into(),
            )
        } else {
            Ok(rows)
        }
    }
}

/// Nothing starts once the call has ended, and what is running is stopped.
fn wait<T>(call: &Call, work: impl Future<Output = Result<T, toolwright_sql::Error>>) -> Result<T> {
    call.block_on(async {
        tokio::select! {
            biased;
            () = call.cancelled() => Err("the call has ended".into()),
            result = work => Ok(result?),
        }
    })
}

fn values(rows: Rows) -> Value {
    let names: Vec<Arc<str>> = rows
        .columns()
        .iter()
        .map(|name| name.as_str().into())
        .collect();
    Value::list(rows.into_rows().into_iter().map(|row| {
        Value::row(
            names
                .iter()
                .cloned()
                .zip(row.into_iter().map(Value::from_cell)),
        )
    }))
}

impl<'a> Run<'a> {
    fn session(&mut self) -> Result<&mut Session<'a>> {
        self.session
            .as_mut()
            .ok_or_else(|| "there is no database".into())
    }

    pub(crate) fn command(&mut self, command: &'a Command) -> Result<Flow> {
        self.budget.check()?;
        match &command.action {
            Action::Sql { writes, result } => self.sql(command, *writes, *result),
            Action::Read {
                entity,
                items,
                one,
                count,
            } => self.read(command, entity, [*items, *one, *count]),
            Action::Modify(entity, result) => self.modify(command, entity, *result),
            Action::Property(entity) => self.property(command, entity),
            Action::Delete(entity, result) => self.delete(command, entity, *result),
            Action::Transaction(result) => self.transaction(command, *result),
        }
    }

    fn pieces(&mut self, command: &'a Command, name: &str) -> Result<Option<Vec<Piece<'a>>>> {
        let nodes = command.attributes.iter().find(|(own, _)| own == name);
        nodes
            .map(|(_, nodes)| self.gather(nodes).map(|(pieces, _)| pieces))
            .transpose()
    }

    fn attribute(&mut self, command: &'a Command, name: &str) -> Result<Option<Value>> {
        Ok(self
            .pieces(command, name)?
            .map(|pieces| pieces::value(&pieces)))
    }

    /// One that renders as nothing counts as not given.
    fn whole_number(&mut self, command: &'a Command, name: &str) -> Result<Option<u32>> {
        let text = self
            .attribute(command, name)?
            .map(|value| value.to_string())
            .filter(|text| !text.trim().is_empty());
        text.map(|text| {
            text.trim().parse().map_err(|_| {
                format!("`{name}` must be a whole number from 0, and not `{text:.40}`").into()
            })
        })
        .transpose()
    }

    fn sql(&mut self, command: &'a Command, writes: bool, result: Slot) -> Result<Flow> {
        self.session()?.rights()??;
        let mut attributes = Vec::new();
        let mut bound = self.session()?.bound();
        bound.timeout = self
            .whole_number(command, "timeout")?
            .filter(|seconds| *seconds > 0)
            .map(|seconds| Duration::from_secs(seconds.into()));
        for (name, _) in command
            .attributes
            .iter()
            .filter(|(name, _)| name != "timeout")
        {
            // As in Rock, one that renders as nothing is an empty text.
            let value = self
                .attribute(command, name)?
                .filter(|value| !value.is_null())
                .unwrap_or(Value::text(""));
            self.budget.hold(value.weight())?;
            attributes.push((name.as_str(), value));
        }
        let body = self.gather(&command.body);
        self.budget
            .release(attributes.iter().map(|(_, value)| value.weight()).sum());
        let (body, Flow::Next) = body? else {
            return Err("the body of `sql` was left before its end".into());
        };
        let (bound, places) = sql::statement(atoms(&body)?, bound, &attributes)
            .map_err(|(fault, atom)| at_atom(fault, &body, atom))?;
        let rows = self.session()?.send(bound, writes).map_err(|fault| {
            let position = fault
                .cause
                .as_deref()
                .and_then(toolwright_sql::Error::position);
            match position.and_then(|position| places.iter().rfind(|place| place.sql <= position)) {
                Some(place) => at_atom(fault, &body, place.atom),
                None => fault,
            }
        });
        let rows = rows.map_err(|fault| match &fault.cause {
            Some(cause) if !writes && cause.kind() == toolwright_sql::ErrorKind::ReadOnly => {
                Fault {
                    message: "this `sql` is read-only; to write, give it `statement:'command'`"
                        .to_owned(),
                    ..fault
                }
            }
            _ => fault,
        })?;
        let mut names = std::collections::HashSet::new();
        if let Some(name) = rows
            .columns()
            .iter()
            .find(|name| !writes && !names.insert(*name))
        {
            return Err(format!(
                "two columns are called `{name}`; give one another name with `AS`"
            )
            .into());
        }
        self.set(
            result,
            if writes {
                Value::Integer(rows.changed() as i64)
            } else {
                values(rows)
            },
        )
        .map(|_| Flow::Next)
    }
}

fn atoms(pieces: &[Piece<'_>]) -> Result<Vec<pieces::Atom>> {
    let own = |piece: &Piece<'_>| match piece {
        Piece::Own(text, _) => text.len(),
        Piece::Output(Value::Text(text)) => text
            .parts()
            .iter()
            .map(|(part, origin)| {
                if *origin == crate::value::Origin::Own {
                    part.len()
                } else {
                    1
                }
            })
            .sum(),
        Piece::Output(_) => 1,
    };
    if pieces.iter().map(own).sum::<usize>() > MOST_COMMAND_BYTES {
        Err("a command passed the limit of 1 MiB".into())
    } else {
        Ok(pieces::atoms(pieces))
    }
}

/// Places a fault at the nth atom of a command's body. An output is placed where the text before it ends.
fn at_atom(fault: Fault, body: &[Piece<'_>], mut atom: usize) -> Fault {
    let mut end = None;
    for piece in body {
        match piece {
            Piece::Own(text, offset) => {
                if let Some((within, _)) = text.char_indices().nth(atom) {
                    return fault.at(offset + within);
                }
                atom -= text.chars().count();
                end = Some(offset + text.len());
            }
            Piece::Output(_) if atom == 0 => break,
            Piece::Output(_) => atom -= 1,
        }
    }
    match end {
        Some(offset) => fault.at(offset),
        None => fault,
    }
}
