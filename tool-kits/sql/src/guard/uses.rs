//! Finds the first place where a statement calculates with a mixed column, or orders it.

use std::ops::ControlFlow::{self, Break, Continue};

use sqlparser::ast::{
    BinaryOperator, Expr, FromTable, Function, InTarget, OrderByExpr, Query, Select, Statement,
    UnaryOperator, Value, Visitor,
};

use super::Tables;
use super::scope::{Origin, Scope, arguments, is_text, last_part};
use crate::Engine;
use crate::files::ColumnFacts;

const ADDING_FUNCTIONS: [&str; 8] = [
    "avg",
    "median",
    "percentile_cont",
    "percentile_disc",
    "stddev",
    "sum",
    "total",
    "variance",
];
const NUMBER_FUNCTIONS: [&str; 13] = [
    "abs", "ceil", "ceiling", "exp", "floor", "ln", "log10", "mod", "pow", "power", "round",
    "sign", "sqrt",
];
const ORDERING_FUNCTIONS: [&str; 4] = ["greatest", "least", "max", "min"];
const DATE_FUNCTIONS: [&str; 8] = [
    "date",
    "date_trunc",
    "datetime",
    "julianday",
    "strftime",
    "time",
    "timediff",
    "unixepoch",
];
const CALCULATED: &str = "calculated with";
const COMPARED: &str = "compared with a number";

/// The column, and what would be done to it.
type Flow<'a> = ControlFlow<(&'a ColumnFacts, &'static str)>;

/// What is known of a literal or a parameter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    Number,
    Text { length: usize, is_digits: bool },
    Other,
}

impl Operand {
    fn of_text(text: &str) -> Self {
        Self::Text {
            length: text.len(),
            is_digits: text.parse::<u128>().is_ok(),
        }
    }

    pub(super) fn of(parameter: &crate::Value) -> Self {
        match parameter {
            crate::Value::Text(text) => Self::of_text(text),
            _ if parameter.as_f64().is_some() => Self::Number,
            _ => Self::Other,
        }
    }
}

pub(super) struct Uses<'a> {
    scope: Scope<'a>,
    engine: Engine,
    parameters: &'a [Operand],
}

impl<'a> Uses<'a> {
    pub(super) fn new(tables: &'a Tables, engine: Engine, parameters: &'a [Operand]) -> Self {
        Self {
            scope: Scope::new(tables),
            engine,
            parameters,
        }
    }

    fn refuse(&mut self, expr: &Expr, done: &'static str) -> Flow<'a> {
        self.scope
            .origin(expr)
            .map_or(Continue(()), |column| Break((column, done)))
    }

    fn equality(&mut self, left: &Expr, right: &Expr) -> Flow<'a> {
        for (one, other) in [(left, right), (right, left)] {
            match self.operand(other) {
                Operand::Number => self.refuse(one, COMPARED)?,
                // `'501'` would miss `00501`.
                Operand::Text {
                    length,
                    is_digits: true,
                } => refuse_other_width(self.scope.origin(one), length)?,
                _ => {}
            }
        }
        Continue(())
    }

    fn inequality(&mut self, left: &Expr, right: &Expr) -> Flow<'a> {
        self.equality(left, right)?;
        for (one, other) in [(left, right), (right, left)] {
            let origin = self.scope.origin(one);
            refuse_order(origin)?;
            if let Operand::Text { length, .. } = self.operand(other) {
                refuse_other_width(origin, length)?;
            }
        }
        Continue(())
    }

    fn operand(&self, expr: &Expr) -> Operand {
        match expr {
            Expr::Value(value) => match &value.value {
                Value::Number(..) => Operand::Number,
                Value::SingleQuotedString(text) => Operand::of_text(text),
                Value::Placeholder(name) => {
                    let index = name
                        .get(1..)
                        .and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
                    index
                        .and_then(|index| self.parameters.get(index).copied())
                        .unwrap_or(Operand::Other)
                }
                _ => Operand::Other,
            },
            Expr::Nested(expr)
            | Expr::UnaryOp {
                op: UnaryOperator::Minus | UnaryOperator::Plus,
                expr,
            } => self.operand(expr),
            Expr::Cast {
                expr, data_type, ..
            } if !is_text(data_type) => self.operand(expr),
            Expr::BinaryOp { op, .. } if is_arithmetic(op) => Operand::Number,
            _ => Operand::Other,
        }
    }

    fn function(&mut self, function: &Function) -> Flow<'a> {
        let name = last_part(&function.name);
        let name = name.as_str();
        for argument in arguments(function) {
            if ADDING_FUNCTIONS.contains(&name) {
                self.refuse(argument, "added up or averaged")?;
            } else if NUMBER_FUNCTIONS.contains(&name) {
                self.refuse(argument, CALCULATED)?;
            } else if DATE_FUNCTIONS.contains(&name) {
                self.refuse(argument, "read as a date")?;
            } else if ORDERING_FUNCTIONS.contains(&name) {
                refuse_order(self.scope.origin(argument))?;
            }
        }
        Continue(())
    }
}

fn refuse_order(origin: Origin<'_>) -> Flow<'_> {
    match origin.filter(|column| {
        column
            .mixed
            .as_ref()
            .is_some_and(|mixed| mixed.order_width.is_none())
    }) {
        Some(column) => Break((column, "ordered, or compared by size")),
        None => Continue(()),
    }
}

fn refuse_other_width(origin: Origin<'_>, length: usize) -> Flow<'_> {
    let width = |column: &ColumnFacts| column.mixed.as_ref()?.order_width;
    match origin.filter(|column| width(column).is_some_and(|width| width != length)) {
        Some(column) => Break((column, "compared with a code of another length")),
        None => Continue(()),
    }
}

fn is_arithmetic(operator: &BinaryOperator) -> bool {
    use BinaryOperator::{Divide, Minus, Modulo, Multiply, Plus};
    matches!(operator, Plus | Minus | Multiply | Divide | Modulo)
}

impl<'a> Visitor for Uses<'a> {
    type Break = (&'a ColumnFacts, &'static str);

    fn pre_visit_statement(&mut self, statement: &Statement) -> Flow<'a> {
        match statement {
            Statement::Update(update) => self
                .scope
                .enter_sources(std::slice::from_ref(&update.table)),
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) =
                    &delete.from;
                self.scope.enter_sources(tables);
            }
            _ => self.scope.enter_sources(&[]),
        }
        Continue(())
    }

    fn post_visit_statement(&mut self, _: &Statement) -> Flow<'a> {
        self.scope.leave();
        Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> Flow<'a> {
        self.scope.enter_query(query);
        Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> Flow<'a> {
        self.scope.leave();
        Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> Flow<'a> {
        self.scope.enter_select(select);
        Continue(())
    }

    fn post_visit_select(&mut self, _: &Select) -> Flow<'a> {
        self.scope.leave();
        Continue(())
    }

    fn pre_visit_order_by_expr(&mut self, order: &OrderByExpr) -> Flow<'a> {
        let frame = self.scope.frames.last().filter(|frame| frame.is_query);
        let output = frame.and_then(|frame| match &order.expr {
            Expr::Identifier(name) => frame
                .outputs
                .iter()
                .find(|(own, _)| *own == name.value.to_lowercase()),
            Expr::Value(position) => frame
                .outputs
                .get(position.to_string().parse::<usize>().ok()?.checked_sub(1)?),
            _ => None,
        });
        match output {
            Some(&(_, origin)) => refuse_order(origin),
            None => refuse_order(self.scope.origin(&order.expr)),
        }
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> Flow<'a> {
        use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
        match expr {
            Expr::BinaryOp {
                left,
                op: Eq | NotEq,
                right,
            } => self.equality(left, right),
            Expr::BinaryOp {
                left,
                op: Lt | LtEq | Gt | GtEq,
                right,
            } => self.inequality(left, right),
            Expr::BinaryOp { left, op, right } if is_arithmetic(op) => [left, right]
                .into_iter()
                .try_for_each(|side| self.refuse(side, CALCULATED)),
            Expr::Between {
                expr, low, high, ..
            } => [low, high]
                .into_iter()
                .try_for_each(|bound| self.inequality(expr, bound)),
            Expr::In {
                expr,
                target: InTarget::List(items),
                ..
            } if items
                .iter()
                .any(|item| self.operand(item) == Operand::Number) =>
            {
                self.refuse(expr, COMPARED)
            }
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            }
            | Expr::Floor { expr, .. }
            | Expr::Ceil { expr, .. } => self.refuse(expr, CALCULATED),
            // PostgreSQL's cast fails on text that it cannot read.
            Expr::Cast {
                expr, data_type, ..
            } if self.engine == Engine::Sqlite && !is_text(data_type) => self.refuse(
                expr,
                "cast, which would make 0 of what is no number (`to_real` and `to_integer` do not)",
            ),
            Expr::Function(function) => self.function(function),
            _ => Continue(()),
        }
    }
}
