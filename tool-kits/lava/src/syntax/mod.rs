//! A template as a tree. Each variable has been given a slot, and each filter its function.

mod commands;
mod expression;
mod lexer;
mod tags;
mod variables;

use crate::commands::Command;
use crate::filters::Filter;
use crate::value::{Comparison, Value};
pub(crate) use tags::parse;
use variables::Variables;

pub(crate) type Slot = usize;

pub(crate) struct Tree {
    pub(crate) nodes: Vec<Node>,
    pub(crate) variables: Variables,
    pub(crate) writes: bool,
}

pub(crate) struct Node {
    pub(crate) offset: usize,
    pub(crate) kind: Kind,
}

pub(crate) enum Kind {
    Text(Box<str>),
    Output(Pipeline),
    Assign(Slot, Pipeline),
    Capture(Slot, Vec<Node>),
    /// A branch with no condition is `else`.
    If(Vec<(Option<Condition>, Vec<Node>)>),
    /// A branch with no values is `else`.
    Case(Term, Vec<(Vec<Term>, Vec<Node>)>),
    For(Box<Loop>),
    TableRow(Box<Loop>),
    IfChanged(Vec<Node>),
    /// With the name of its group.
    Cycle(String, Vec<Term>),
    /// `increment` or `decrement`.
    Count(Slot, i64),
    Leave(Flow),
    Command(Box<Command>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    Next,
    Continue,
    Break,
    Return,
}

pub(crate) struct Loop {
    pub(crate) item: Slot,
    pub(crate) source: Term,
    pub(crate) limit: Option<Term>,
    pub(crate) offset: Option<Term>,
    /// `offset:continue`: it starts where the last loop with this name ended.
    pub(crate) continues: bool,
    /// Its variable and its source, as they are written.
    pub(crate) name: Box<str>,
    /// Of a `tablerow`.
    pub(crate) columns: Option<Term>,
    pub(crate) is_reversed: bool,
    pub(crate) body: Vec<Node>,
    pub(crate) otherwise: Vec<Node>,
}

pub(crate) enum Term {
    Literal(Value),
    Variable(Slot, Vec<Step>),
    /// `forloop`, with how many times `parentloop` follows it, and the member after that.
    Forloop(usize, Box<str>),
    /// A member of `tablerowloop`.
    TableRowLoop(Box<str>),
    Range(Box<[Term; 2]>),
}

pub(crate) enum Step {
    Member(Box<str>),
    Index(Term),
}

pub(crate) struct Pipeline {
    pub(crate) input: Term,
    /// Each with its offset and its arguments.
    pub(crate) filters: Vec<(usize, &'static Filter, Vec<Term>)>,
}

/// What a value is compared with, if it does not stand alone.
pub(crate) type Compared = Option<(Comparison, Term)>;

/// As in Liquid, `and` and `or` are taken from the right.
pub(crate) struct Condition {
    /// Each with whether `or` follows it.
    pub(crate) tests: Vec<(Term, Compared, bool)>,
    pub(crate) is_negated: bool,
}
