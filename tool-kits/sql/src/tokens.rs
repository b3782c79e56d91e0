//! What can be told from a statement's words, without parsing it.

use sqlparser::dialect::{Dialect, DuckDbDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::tokenizer::{Token, Tokenizer, Word};

use crate::{Engine, Error, ErrorKind};

/// A statement's first words are within this, after any comments.
const START_BYTES: usize = 16 << 10;
/// A token takes about a hundred bytes of memory.
pub(crate) const MOST_READ_BYTES: usize = 1 << 20;

pub(crate) fn dialect(engine: Engine) -> &'static dyn Dialect {
    match engine {
        Engine::Sqlite => &SQLiteDialect {},
        Engine::Postgres => &PostgreSqlDialect {},
        Engine::DuckDb => &DuckDbDialect {},
    }
}

/// The tokens up to any that cannot be read, without space and comments.
fn significant(sql: &str, engine: Engine, most_bytes: usize) -> Vec<Token> {
    let mut tokens = Vec::new();
    let _ = Tokenizer::new(dialect(engine), &sql[..sql.floor_char_boundary(most_bytes)])
        .tokenize_with_location_into_buf(&mut tokens);
    tokens
        .into_iter()
        .map(|token| token.token)
        .filter(|token| !matches!(token, Token::Whitespace(_)))
        .collect()
}

/// Connections are shared, so what one of these began or set would reach other callers' statements, or none at all.
pub(crate) fn refuse_session_change(
    sql: &str,
    engine: Engine,
    is_in_transaction: bool,
) -> Result<(), Error> {
    let tokens = significant(sql, engine, START_BYTES);
    let words = tokens
        .iter()
        .skip_while(|token| **token == Token::SemiColon)
        .take(2);
    let words: Vec<_> = words
        .map(|token| token.to_string().to_uppercase())
        .collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let advice = match words[..] {
        [
            "BEGIN" | "START" | "COMMIT" | "END" | "ROLLBACK" | "ABORT" | "SAVEPOINT" | "RELEASE",
            ..,
        ]
        | ["PREPARE", "TRANSACTION"] => {
            "for a transaction, use `Database::begin`, or `dbtransaction` in Lava"
        }
        ["SET", "LOCAL" | "CONSTRAINTS"] if is_in_transaction => return Ok(()),
        ["SET" | "RESET" | "DISCARD", ..] => "use `SET LOCAL` inside a transaction",
        _ => return Ok(()),
    };
    Err(Error::new(
        ErrorKind::Statement,
        format!(
            "`{}` cannot be sent by itself, because connections are shared; {advice}",
            words[0]
        ),
    ))
}

/// In capitals, after any comments and brackets.
#[cfg(feature = "duckdb")]
pub(crate) fn first_word(sql: &str, engine: Engine) -> Option<String> {
    let tokens = significant(sql, engine, START_BYTES);
    tokens
        .iter()
        .find(|token| **token != Token::LParen)
        .map(|token| token.to_string().to_uppercase())
}

/// Each `name` of a `schema.name`.
pub(crate) fn names_in_schema(sql: &str, schema: &str) -> Vec<String> {
    let tokens = significant(sql, Engine::Sqlite, MOST_READ_BYTES);
    let name = |tokens: &[Token]| match tokens {
        [Token::Word(first), Token::Period, Token::Word(name)]
            if first.value.eq_ignore_ascii_case(schema) =>
        {
            Some(name.value.clone())
        }
        _ => None,
    };
    tokens.windows(3).filter_map(name).collect()
}

/// With each `"name"` in backticks, which SQLite never reads as text.
pub(crate) fn with_backticks(sql: &str) -> Option<String> {
    let tokens = (sql.len() <= MOST_READ_BYTES).then(|| {
        Tokenizer::new(&SQLiteDialect {}, sql)
            .with_unescape(false)
            .tokenize()
    })?;
    let spelt = |token: &Token| match token {
        Token::Word(Word {
            value,
            quote_style: Some('"'),
            ..
        }) => format!("`{}`", value.replace("\"\"", "\"").replace('`', "``")),
        Token::Whitespace(_) => " ".to_owned(),
        other => other.to_string(),
    };
    Some(tokens.ok()?.iter().map(spelt).collect())
}
