//! A definition's SQL as one database must be given it. What SQLite would silently misread is rewritten or refused.

use toolwright_sql::quote;

use super::dialect::Dialect;
use crate::expression::{Expression, KEYWORDS, Token};
use crate::time::{period, spelt};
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
    let mut translator = Translator { owner, expr, dialect, division, resolve, latest_grain: None };
    let term = translator.sequence(expr.tokens())?;
    Ok(if expr.is_boolean() { Term { kind: Kind::Boolean, ..term } } else { term })
}

impl Term {
    pub(super) fn new(sql: impl Into<String>, kind: Kind) -> Self {
        Self { sql: sql.into(), kind }
    }
}

impl Kind {
    pub(super) fn of_type(name: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        match () {
            () if has(&["interval", "[", "point"]) => Self::Unknown,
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
    /// Of the time that was last named, which the dates that follow are compared with.
    latest_grain: Option<Grain>,
}

impl Translator<'_, '_> {
    fn refusal(&self, message: impl std::fmt::Display) -> Error {
        self.expr.place.error(self.owner, message)
    }

    fn sequence(&mut self, tokens: &[Token]) -> Result<Term, Error> {
        let mut terms = tokens.iter().map(|token| self.term(token)).collect::<Result<Vec<_>, _>>()?;
        if terms.len() == 1 {
            return Ok(terms.remove(0));
        }
        for place in (0..tokens.len()).filter(|place| tokens[*place].is_symbol(&ARITHMETIC)) {
            for operand in [place.checked_sub(1), Some(place + 1)].into_iter().filter_map(|place| terms.get(place?)) {
                self.check_operand(operand)?;
            }
            if self.division == Division::Exact && tokens[place].is_symbol(&["/"]) {
                terms[place].sql = "* 1.0 / NULLIF(".to_owned();
                terms[operand_end(tokens, place)].sql += ", 0)";
            }
        }
        let mut sql = String::new();
        for (place, term) in terms.iter().enumerate() {
            let is_tight = place == 0
                || tokens[place].is_symbol(&[".", ","])
                || sql.ends_with('(')
                || tokens[place - 1].is_symbol(&["."]);
            sql.extend([if is_tight { "" } else { " " }, &term.sql]);
        }
        Ok(Term::new(sql, Kind::Unknown))
    }

    /// SQLite would compute with the digits that the text starts with.
    fn check_operand(&self, Term { sql, kind }: &Term) -> Result<(), Error> {
        match (self.dialect, kind) {
            (Dialect::Sqlite, Kind::Text) => {
                Err(self.refusal(format!("{sql} is text, and no number; mend the data, or cast it")))
            }
            (Dialect::Sqlite, Kind::Time(_)) => {
                Err(self.refusal(format!("SQLite cannot compute with {sql}; use julianday(x), or date(x, '-30 day')")))
            }
            _ => Ok(()),
        }
    }

    fn term(&mut self, token: &Token) -> Result<Term, Error> {
        if !token.is_word(&KEYWORDS)
            && let Some(term) = (self.resolve)(token)?
        {
            self.latest_grain = if let Kind::Time(grain) = term.kind { grain } else { None };
            return Ok(term);
        }
        let (is_sqlite, plain) = (self.dialect == Dialect::Sqlite, |sql| Term::new(sql, Kind::Unknown));
        Ok(match token {
            _ if is_sqlite && token.is_word(&["ilike"]) => plain("LIKE".to_owned()),
            Token::Word(word) if token.is_word(&["current_date", "current_timestamp"]) => {
                Term::new(word, Kind::Time(None))
            }
            Token::Word(text) | Token::Symbol(text) => plain(text.clone()),
            Token::Number(digits) => Term::new(digits, Kind::Number),
            Token::Quoted(name) => plain(quote(name)),
            // SQLite compares dates as text, so both sides need one form.
            Token::Text(text) => plain(match (self.latest_grain.filter(|_| is_sqlite), period(text)) {
                (Some(grain), Some((time, Grain::Second | Grain::Day))) if grain < Grain::Day => {
                    format!("'{} {}'", time.date(), time.time())
                }
                (Some(_), Some((time, Grain::Second | Grain::Day))) => format!("'{}'", spelt(time)),
                _ => format!("'{text}'"),
            }),
            Token::Placeholder(_) => return Err(self.refusal("`{{ .. }}` can stand only in a filter")),
            Token::Brackets(inner) => {
                let term = self.sequence(inner)?;
                Term::new(format!("({})", term.sql), term.kind)
            }
            Token::Call(name, arguments) => {
                let is_time = ["date", "datetime", "date_trunc"].contains(&&*name.to_lowercase());
                Term::new(
                    format!("{name}({})", self.sequence(arguments)?.sql),
                    if is_time { Kind::Time(None) } else { Kind::Unknown },
                )
            }
            Token::Case(inner) => plain(format!("CASE {} END", self.sequence(inner)?.sql)),
            Token::Cast(inner, name) => {
                let (sql, kind) = (self.sequence(inner)?.sql, Kind::of_type(name));
                Term::new(
                    if is_sqlite { self.sqlite_cast(&sql, name, kind)? } else { format!("({sql})::{name}") },
                    kind,
                )
            }
        })
    }

    /// To SQLite, a type that it does not know is a number, so that a date would become its year.
    fn sqlite_cast(&self, sql: &str, name: &str, kind: Kind) -> Result<String, Error> {
        let scale = name.split_once(',').map(|(_, scale)| scale.trim_matches([' ', ')']));
        Ok(match (kind, scale) {
            (Kind::Time(_), _) => self.dialect.period(if name == "date" { Grain::Day } else { Grain::Second }, sql),
            (Kind::Text, _) => format!("CAST({sql} AS TEXT)"),
            (Kind::Boolean, _) => format!("(lower({sql}) IN ('1', 't', 'true', 'y', 'yes', 'on'))"),
            (Kind::Number, Some(scale)) => format!("round({sql}, {scale})"),
            (Kind::Number, None) if name.contains("int") => format!("CAST({sql} AS INTEGER)"),
            (Kind::Number, None) => format!("CAST({sql} AS REAL)"),
            (Kind::Unknown, _) => return Err(self.refusal(format!("SQLite has no type `{name}`"))),
        })
    }
}

/// The last token of what follows the operator at this place.
fn operand_end(tokens: &[Token], operator: usize) -> usize {
    let mut end = operator + 1;
    loop {
        match (tokens.get(end), tokens.get(end + 1)) {
            (Some(sign), Some(_)) if sign.is_symbol(&["+", "-"]) => end += 1,
            (_, Some(link)) if link.is_symbol(&[".", "^"]) || link.is_word(&["over", "filter"]) => end += 2,
            _ => return end.min(tokens.len() - 1),
        }
    }
}
