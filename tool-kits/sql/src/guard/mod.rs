//! Refuses a statement that would treat a file's text as numbers or dates.
//!
//! A column that is mostly numbers stays text if one cell is no number. SQLite would add that cell up as 0, and both
//! engines would put `950` after `4200`. Only a statement that names such a column's table is parsed.

mod scope;
mod uses;

use std::ops::ControlFlow;
use std::sync::Arc;

use sqlparser::ast::Visit;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::files::{ColumnFacts, TableFacts};
use crate::loaded::Loaded;
use crate::tokens::{self, MOST_READ_BYTES};
use crate::{Engine, Error, ErrorKind, Statement};
use uses::{Operand, Uses};

/// Each operator may be one level of a tree that is walked by recursion.
const MOST_OPERATORS: usize = 10_000;
const STACK_BYTES: usize = 32 << 20;
const STACK_BYTES_A_LEVEL: usize = 32 << 10;

/// A table, with whether it is an upload where there are others.
type Tables = Vec<(bool, Arc<TableFacts>)>;

pub(crate) async fn check(
    statement: &Statement,
    engine: Engine,
    loaded: &Loaded,
) -> Result<(), Error> {
    let mut tables =
        loaded.tables(&|table| table.columns.iter().any(|column| column.mixed.is_some()));
    if tables.is_empty() {
        return Ok(());
    }
    let lowered = statement.sql.to_lowercase();
    tables.retain(|(_, table)| lowered.contains(&table.name.to_lowercase()));
    if tables.is_empty() {
        return Ok(());
    }
    // Other tables count too, since one of them may be where a name belongs.
    let tables = loaded.tables(&|table| lowered.contains(&table.name.to_lowercase()));
    let sql = statement.sql.clone();
    let parameters: Vec<_> = statement.parameters.iter().map(Operand::of).collect();
    tokio::task::spawn_blocking(move || check_now(&sql, engine, &tables, &parameters))
        .await
        .map_err(Error::of_connection)?
}

fn check_now(
    sql: &str,
    engine: Engine,
    tables: &Tables,
    parameters: &[Operand],
) -> Result<(), Error> {
    let tokens = (sql.len() <= MOST_READ_BYTES)
        .then(|| Tokenizer::new(tokens::dialect(engine), sql).tokenize().ok());
    let Some(tokens) = tokens.flatten() else {
        return unchecked(sql, tables);
    };
    let is_operand = |token: &&Token| {
        matches!(
            token,
            Token::Whitespace(_)
                | Token::Comma
                | Token::Number(..)
                | Token::SingleQuotedString(_)
                | Token::Placeholder(_)
        )
    };
    let operators = tokens.iter().filter(|token| !is_operand(token)).count();
    if operators > MOST_OPERATORS {
        return unchecked(sql, tables);
    }
    let walk = || {
        let Ok(statements) = Parser::new(tokens::dialect(engine))
            .with_tokens(tokens)
            .parse_statements()
        else {
            return unchecked(sql, tables);
        };
        match statements.visit(&mut Uses::new(tables, engine, parameters)) {
            ControlFlow::Break((column, done)) => Err(refusal(column, done)),
            ControlFlow::Continue(()) => Ok(()),
        }
    };
    std::thread::scope(|threads| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES + operators * STACK_BYTES_A_LEVEL);
        let walking = thread
            .spawn_scoped(threads, walk)
            .map_err(Error::of_connection)?;
        walking.join().unwrap_or_else(|_| unchecked(sql, tables))
    })
}

/// A statement that cannot be read may do anything with a column that it names.
fn unchecked(sql: &str, tables: &Tables) -> Result<(), Error> {
    let sql = sql.to_lowercase();
    let mut columns = tables.iter().flat_map(|(_, table)| &table.columns);
    match columns.find(|column| column.mixed.is_some() && sql.contains(&column.name.to_lowercase()))
    {
        Some(column) => Err(refusal(
            column,
            "used in a statement that is too long or unusual to check, or has a mistake",
        )),
        None => Ok(()),
    }
}

fn refusal(column: &ColumnFacts, done: &str) -> Error {
    let ColumnFacts { name, mixed, .. } = column;
    let reason = mixed
        .as_ref()
        .map(|mixed| format!("{}. {}.", mixed.cause, mixed.advice))
        .unwrap_or_default();
    Error::new(
        ErrorKind::File,
        format!("`{name}` is text, so it cannot be {done}: {reason}"),
    )
}
