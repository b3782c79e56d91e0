//! A definition's SQL as one database must be given it.

use toolwright_sql::quote_name;

use super::dialect::Dialect;
use super::sqlite;
use crate::expression::{Expression, KEYWORDS, Token};
use crate::{Error, Grain};

const ARITHMETIC: [&str; 5] = ["+", "-", "*", "/", "%"];

/// A piece of SQL, and what is known of its values.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    pub(super) sql: String,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Unknown,
    Boolean,
    Number,
    Text,
    /// With a grain, it is in the form of a period of that.
    Time(Option<Grain>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Division {
    /// `/` keeps the remainder, and gives null for zero.
    Exact,
    /// `/` is the database's own.
    Native,
}

/// Gives the SQL for a name or a placeholder, or none to leave it as it is.
pub(super) type Resolver<'a> = dyn FnMut(&Token) -> Result<Option<Term>, Error> + 'a;

pub(super) fn translate(
    owner: &str,
    expr: &Expression,
    dialect: Dialect,
    division: Division,
    resolve: &mut Resolver<'_>,
) -> Result<Term, Error> {
    let mut translator = Translator {
        owner,
        expr,
        dialect,
        division,
        resolve,
    };
    let term = translator.sequence(expr.tokens())?;
    Ok(if expr.is_boolean() {
        Term {
            kind: Kind::Boolean,
            ..term
        }
    } else {
        term
    })
}

impl Term {
    pub(super) fn new(sql: impl Into<String>, kind: Kind) -> Self {
        Self {
            sql: sql.into(),
            kind,
        }
    }
}

impl Kind {
    pub(super) fn of_type(name: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        match () {
            () if name.starts_with("enum") => Self::Text,
            () if has(&["interval", "[", "point", "struct(", "map("]) => Self::Unknown,
            () if has(&["bool"]) => Self::Boolean,
            () if has(&["date", "timestamp"]) => Self::Time(None),
            () if has(&["char", "text", "string", "clob", "uuid"]) => Self::Text,
            () if has(&["int", "real", "floa", "doub", "num", "dec"]) => Self::Number,
            () => Self::Unknown,
        }
    }
}

struct Translator<'a, 'r> {
    owner: &'a str,
    expr: &'a Expression,
    dialect: Dialect,
    division: Division,
    resolve: &'a mut Resolver<'r>,
}

impl Translator<'_, '_> {
    fn refusal(&self, message: impl std::fmt::Display) -> Error {
        self.expr.place.error(self.owner, message)
    }

    fn sequence(&mut self, tokens: &[Token]) -> Result<Term, Error> {
        let mut terms = tokens
            .iter()
            .map(|token| self.term(token))
            .collect::<Result<Vec<_>, _>>()?;
        if terms.len() == 1 {
            return Ok(terms.remove(0));
        }
        let operators = || (0..tokens.len()).filter(|place| tokens[*place].is_symbol(&ARITHMETIC));
        if self.dialect == Dialect::Sqlite {
            let mut operands = operators()
                .flat_map(|place| [place.wrapping_sub(1), place + 1])
                .filter_map(|place| terms.get(place));
            operands
                .try_for_each(sqlite::check_operand)
                .map_err(|message| self.refusal(message))?;
            sqlite::align_comparisons(tokens, &mut terms)
                .map_err(|message| self.refusal(message))?;
        }
        for place in operators()
            .filter(|place| self.division == Division::Exact && tokens[*place].is_symbol(&["/"]))
        {
            terms[place].sql = "* 1.0 / NULLIF(".to_owned();
            terms[operand_end(tokens, place)].sql += ", 0)";
        }
        let mut sql = String::new();
        for (place, term) in terms.iter().enumerate() {
            let is_tight = place == 0
                || tokens[place].is_symbol(&[".", ","])
                || sql.ends_with('(')
                || tokens[place - 1].is_symbol(&["."]);
            sql.extend([if is_tight { "" } else { " " }, &term.sql]);
        }
        let is_sum = terms
            .iter()
            .zip(tokens)
            .all(|(term, token)| term.kind == Kind::Number || token.is_symbol(&ARITHMETIC));
        Ok(Term::new(
            sql,
            if is_sum && !terms.is_empty() {
                Kind::Number
            } else {
                Kind::Unknown
            },
        ))
    }

    fn term(&mut self, token: &Token) -> Result<Term, Error> {
        if !token.is_word(&KEYWORDS)
            && let Some(term) = (self.resolve)(token)?
        {
            return Ok(term);
        }
        let is_sqlite = self.dialect == Dialect::Sqlite;
        let plain = |sql| Term::new(sql, Kind::Unknown);
        Ok(match token {
            _ if is_sqlite && token.is_word(&["ilike"]) => plain("LIKE".to_owned()),
            Token::Word(word) if token.is_word(&["current_date", "current_timestamp"]) => {
                Term::new(word, Kind::Time(None))
            }
            Token::Word(text) | Token::Symbol(text) => plain(text.clone()),
            Token::Number(digits) => Term::new(digits, Kind::Number),
            Token::Quoted(name) => plain(quote_name(name)),
            Token::Text(text) => plain(format!("'{text}'")),
            Token::Placeholder(_) => {
                return Err(self.refusal("`{{ .. }}` can stand only in a filter"));
            }
            Token::Brackets(inner) => {
                let term = self.sequence(inner)?;
                Term::new(format!("({})", term.sql), term.kind)
            }
            Token::Call(name, arguments) => self.call(name, arguments)?,
            Token::Case(inner) => plain(format!("CASE {} END", self.sequence(inner)?.sql)),
            Token::Cast(inner, name) => {
                let term = self.sequence(inner)?;
                let sql = if is_sqlite {
                    sqlite::cast(&term, name)
                } else {
                    Ok(format!("({})::{name}", term.sql))
                };
                Term::new(
                    sql.map_err(|message| self.refusal(message))?,
                    Kind::of_type(name),
                )
            }
        })
    }

    fn call(&mut self, name: &str, arguments: &[Token]) -> Result<Term, Error> {
        if self.dialect == Dialect::Sqlite
            && let Some(term) =
                sqlite::call(name, arguments, |tokens| Ok(self.sequence(tokens)?.sql))?
        {
            return Ok(term);
        }
        let terms = arguments
            .split(|token| token.is_symbol(&[","]))
            .map(|tokens| self.sequence(tokens))
            .collect::<Result<Vec<_>, _>>()?;
        let kind = match &*name.to_lowercase() {
            "date" | "datetime" | "date_trunc" => Kind::Time(None),
            "abs" | "ceil" | "floor" | "julianday" | "length" | "power" | "round" => Kind::Number,
            "coalesce" | "ifnull" | "nullif" if matches!(terms[0].kind, Kind::Time(_)) => {
                Kind::Time(None)
            }
            "coalesce" | "ifnull" | "nullif" => terms[0].kind,
            _ => Kind::Unknown,
        };
        Ok(Term::new(
            format!(
                "{name}({})",
                terms
                    .into_iter()
                    .map(|term| term.sql)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            kind,
        ))
    }
}

/// The last token of what follows the operator at this place.
fn operand_end(tokens: &[Token], operator: usize) -> usize {
    let mut end = operator + 1;
    loop {
        match (tokens.get(end), tokens.get(end + 1)) {
            (Some(sign), Some(_)) if sign.is_symbol(&["+", "-"]) => end += 1,
            (_, Some(link)) if link.is_symbol(&[".", "^"]) || link.is_word(&["over", "filter"]) => {
                end += 2
            }
            _ => return end.min(tokens.len() - 1),
        }
    }
}
