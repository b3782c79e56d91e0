//! Runs a template's tree.

pub(crate) mod budget;
mod evaluate;
mod loops;

use std::collections::HashMap;
use std::fmt::Write;

use crate::commands::Session;
use crate::error::Result;
use crate::keys::Keys;
use crate::reply::Draft;
use crate::syntax::{Flow, Kind, Node, Slot, Tree};
use crate::value::{Joiner, Value};
use budget::{Budget, check_text};

/// What a capture or a command's part gave, with each output apart from the template's own text.
#[derive(Clone)]
pub(crate) enum Piece<'a> {
    /// With its offset in the file.
    Own(&'a str, usize),
    Output(Value),
}

pub(crate) struct Run<'a> {
    pub(crate) tree: &'a Tree,
    slots: Vec<Value>,
    pub(crate) output: String,
    /// While it is there, it takes the output.
    pieces: Option<Vec<Piece<'a>>>,
    loops: Vec<loops::Progress>,
    /// Where the last loop of each name ended, for `offset:continue`.
    loop_ends: HashMap<&'a str, i64, foldhash::fast::RandomState>,
    /// What the last `ifchanged` gave.
    last_changed: Option<String>,
    cycles: HashMap<&'a str, usize>,
    counters: HashMap<Slot, i64>,
    pub(crate) budget: Budget<'a>,
    pub(crate) keys: Option<&'a Keys>,
    pub(crate) session: Option<Session<'a>>,
    pub(crate) draft: Draft,
}

impl Piece<'_> {
    fn weight(&self) -> usize {
        match self {
            Self::Own(text, _) => size_of::<Self>() + text.len(),
            Self::Output(value) => value.weight(),
        }
    }
}

pub(crate) fn joined(pieces: &[Piece<'_>]) -> Value {
    let mut joiner = Joiner::default();
    for piece in pieces {
        match piece {
            Piece::Own(text, _) => joiner.push_own(text),
            Piece::Output(value) => joiner.push(value),
        }
    }
    joiner.finish()
}

impl<'a> Run<'a> {
    pub(crate) fn new(
        tree: &'a Tree,
        field: impl Fn(&str) -> Value,
        mut budget: Budget<'a>,
    ) -> Result<Self> {
        let slots: Vec<_> = tree.variables.names().map(field).collect();
        budget.hold(slots.iter().map(Value::weight).sum())?;

        Ok(Self {
            tree,
            slots,
            output: String::new(),
            pieces: None,
            loops: Vec::new(),
            loop_ends: HashMap::default(),
            last_changed: None,
            cycles: HashMap::new(),
            counters: HashMap::new(),
            budget,
            keys: None,
            session: None,
            draft: Draft::default(),
        })
    }

    pub(crate) fn get(&self, slot: Slot) -> &Value {
        &self.slots[slot]
    }

    /// Gives the value that it had.
    pub(crate) fn set(&mut self, slot: Slot, value: Value) -> Result<Value> {
        let weight = value.weight();
        let old = std::mem::replace(&mut self.slots[slot], value);
        self.budget.release(old.weight());
        self.budget.hold(weight).map(|()| old)
    }

    pub(crate) fn block(&mut self, nodes: &'a [Node]) -> Result<Flow> {
        for node in nodes {
            match self
                .budget
                .step()
                .and_then(|()| self.node(node))
                .map_err(|fault| fault.at(node.offset))?
            {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    /// Runs the nodes, and keeps what they give out of the output.
    pub(crate) fn gather(&mut self, nodes: &'a [Node]) -> Result<(Vec<Piece<'a>>, Flow)> {
        let outer = self.pieces.replace(Vec::new());
        let flow = self.block(nodes);
        let pieces = std::mem::replace(&mut self.pieces, outer).unwrap_or_default();
        self.budget.release(pieces.iter().map(Piece::weight).sum());
        Ok((pieces, flow?))
    }

    fn emit(&mut self, piece: Piece<'a>) -> Result<()> {
        self.budget.work(piece.weight())?;
        match (&mut self.pieces, piece) {
            (Some(pieces), piece) => {
                self.budget.hold(piece.weight())?;
                pieces.push(piece);
            }
            (None, Piece::Own(text, _)) => self.output.push_str(text),
            (None, Piece::Output(Value::Text(text))) => self.output.push_str(&text),
            (None, Piece::Output(value)) => drop(write!(self.output, "{value}")),
        }
        check_text(self.output.len())
    }

    fn node(&mut self, node: &'a Node) -> Result<Flow> {
        match &node.kind {
            Kind::Text(text) => self.emit(Piece::Own(text, node.offset))?,
            Kind::Output(pipeline) => self
                .pipeline(pipeline)
                .and_then(|value| self.emit(Piece::Output(value)))?,
            Kind::Assign(slot, pipeline) => drop(
                self.pipeline(pipeline)
                    .and_then(|value| self.set(*slot, value))?,
            ),
            Kind::Capture(slot, nodes) => {
                let (pieces, flow) = self.gather(nodes)?;
                let text = joined(&pieces);
                self.budget
                    .admit(&text)
                    .and_then(|()| self.set(*slot, text))?;
                return Ok(flow);
            }
            Kind::If(branches) => {
                for (condition, nodes) in branches {
                    if condition
                        .as_ref()
                        .map_or(Ok(true), |condition| self.holds(condition))?
                    {
                        return self.block(nodes);
                    }
                }
            }
            Kind::Case(subject, branches) => {
                let subject = self.term(subject)?;
                for (values, nodes) in branches {
                    let mut is_met = values.is_empty();
                    for value in values {
                        self.budget.step().and(self.budget.work(subject.weight()))?;
                        is_met = is_met || self.term(value)?.equals(&subject);
                    }
                    if is_met {
                        return self.block(nodes);
                    }
                }
            }
            Kind::For(repetition) => return self.repeat(repetition),
            Kind::TableRow(repetition) => return self.table_row(repetition),
            Kind::IfChanged(nodes) => {
                let (pieces, flow) = self.gather(nodes)?;
                let text = Some(joined(&pieces).to_string());
                if text != self.last_changed {
                    self.last_changed = text;
                    pieces.into_iter().try_for_each(|piece| self.emit(piece))?;
                }
                return Ok(flow);
            }
            Kind::Cycle(group, values) => {
                let turns = self.cycles.entry(group).or_default();
                let value = &values[*turns % values.len()];
                *turns += 1;
                self.term(value)
                    .and_then(|value| self.emit(Piece::Output(value)))?;
            }
            Kind::Count(slot, step) => {
                let counter = self.counters.entry(*slot).or_default();
                let shown = (*counter).min(*counter + step);
                *counter += step;
                self.emit(Piece::Output(Value::Integer(shown)))?;
            }
            Kind::Leave(flow) => return Ok(*flow),
            Kind::Command(command) => return self.command(command),
        }
        Ok(Flow::Next)
    }
}
