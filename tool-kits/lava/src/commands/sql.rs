//! The body of `sql` as a statement.
//!
//! Only characters that the author wrote reach the SQL, so no misreading here can let a value change the statement.

use std::collections::VecDeque;

use toolwright_sql::{Engine, Value as Cell};

use super::Bound;
use super::pieces::{Atom, NOT_OWN, data, spliced, without_wildcards};
use crate::error::{Fault, Result, unknown};
use crate::value::{Origin, Value, dates};

/// What follows one of these is a value.
const BEFORE_VALUE: [&str; 17] = [
    "=", "<", ">", "|", "+", "like", "ilike", "between", "limit", "offset", "then", "else", "case",
    "when", "in", "values", "is",
];
/// What follows one of these is a name or a keyword.
const BEFORE_NAME: [&str; 10] = [
    ".",
    "by",
    "from",
    "join",
    "into",
    "update",
    "set",
    "table",
    "as",
    "returning",
];
const TYPED_LITERALS: [&str; 4] = ["date", "time", "timestamp", "interval"];

struct Builder<'a> {
    atoms: VecDeque<Atom>,
    bound: Bound,
    attributes: &'a [(&'a str, Value)],
    /// The last word or mark, in lower case.
    last: String,
    /// For each bracket that is open, the keyword that decides what its commas part.
    lists: Vec<String>,
}

/// Where a part of the SQL starts, in bytes, and the atom of the body that gave it.
pub(super) struct Place {
    pub(super) sql: usize,
    pub(super) atom: usize,
}

/// A fault comes with the atom at which it was found.
pub(super) fn statement(
    atoms: Vec<Atom>,
    bound: Bound,
    attributes: &[(&str, Value)],
) -> Result<(Bound, Vec<Place>), (Fault, usize)> {
    let total = atoms.len();
    let mut builder = Builder {
        atoms: atoms.into(),
        bound,
        attributes,
        last: String::new(),
        lists: vec![String::new()],
    };
    let mut places = Vec::new();
    let mut reached = 0;
    while let Some(atom) = builder.atoms.pop_front() {
        // The atoms of a spliced output come before the body's next, and count as that output.
        reached = reached.max(total.saturating_sub(builder.atoms.len() + 1));
        places.push(Place {
            sql: builder.bound.sql.len(),
            atom: reached,
        });
        match atom {
            Atom::Value(value) => builder.output(&value),
            Atom::Char(character) => builder.character(character),
        }
        .map_err(|fault| (fault, reached))?;
    }
    Ok((builder.bound, places))
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Such as `code | Append:'-1'` or `part | Append:'%'`, where the template's characters lengthen a text and are no SQL.
fn is_one_text(value: &Value) -> bool {
    let Value::Text(text) = value else {
        return false;
    };
    let parts = text.parts();
    let has_text = parts
        .iter()
        .any(|(_, origin)| !matches!(origin, Origin::Own | Origin::Scalar));
    let has_sql = parts.iter().enumerate().any(|(place, (part, origin))| {
        let joins_words = *part == " " && place > 0 && place + 1 < parts.len();
        *origin == Origin::Own
            && !joins_words
            && (part.contains("::")
                || part.contains(|c: char| c.is_whitespace() || "'(),|".contains(c)))
    });
    text.is_mixed() && has_text && !has_sql
}

fn without_ending<'a>(sql: &'a str, ending: &str) -> Option<&'a str> {
    let (before, end) = sql
        .trim_end()
        .split_at_checked(sql.trim_end().len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(before)
}

impl Builder<'_> {
    fn peek(&self) -> Option<char> {
        if let Some(Atom::Char(next)) = self.atoms.front() {
            Some(*next)
        } else {
            None
        }
    }

    fn eat(&mut self, character: char) -> bool {
        self.peek() == Some(character) && self.atoms.pop_front().is_some()
    }

    fn word(&mut self, start: &str) -> String {
        let mut word = start.to_owned();
        while let Some(next) = self.peek().filter(|next| is_in_word(*next)) {
            word.push(next);
            self.atoms.pop_front();
        }
        word
    }

    fn splice(&mut self, atoms: Vec<Atom>) {
        atoms
            .into_iter()
            .rev()
            .for_each(|atom| self.atoms.push_front(atom));
    }

    fn character(&mut self, character: char) -> Result<()> {
        match character {
            '\'' => return self.literal(),
            '"' | '`' => return self.quoted_name(character),
            '-' if self.eat('-') => {
                while self
                    .atoms
                    .pop_front()
                    .is_some_and(|atom| !matches!(atom, Atom::Char('\n')))
                {}
            }
            '/' if self.eat('*') => {
                while self
                    .atoms
                    .pop_front()
                    .is_some_and(|atom| !(matches!(atom, Atom::Char('*')) && self.eat('/')))
                {
                }
            }
            '@' if self.peek().is_some_and(char::is_alphabetic) => {
                let name = self.word("").to_lowercase();
                let attributes = self.attributes;
                let found = attributes.iter().find(|(own, _)| *own == name);
                return self.bind(
                    &found
                        .ok_or_else(|| {
                            unknown("attribute", &name, attributes.iter().map(|(name, _)| *name))
                        })?
                        .1,
                );
            }
            _ if is_in_word(character) => {
                let word = self.word(&character.to_string());
                let is_comparison = self.last == "distinct" && word.eq_ignore_ascii_case("from");
                self.last = if is_comparison {
                    "=".to_owned()
                } else {
                    word.to_lowercase()
                };
                if let (
                    Some(list),
                    "select" | "by" | "where" | "having" | "limit" | "set" | "from" | "values",
                ) = (self.lists.last_mut(), &*self.last)
                {
                    list.clone_from(&self.last);
                }
                self.bound.sql += &word;
                return Ok(());
            }
            _ if character.is_whitespace() => {}
            _ => {
                match character {
                    '(' => self.lists.push(if self.last == "," {
                        self.lists.last().cloned().unwrap_or_default()
                    } else {
                        self.last.clone()
                    }),
                    ')' if self.lists.len() > 1 => drop(self.lists.pop()),
                    _ => {}
                }
                self.last = character.to_string();
                self.bound.sql.push(character);
                return Ok(());
            }
        }
        self.bound.sql.push(' ');
        Ok(())
    }

    fn output(&mut self, value: &Value) -> Result<()> {
        let place = if self.last == "," || self.last == "(" {
            self.lists.last().map_or("", String::as_str)
        } else {
            &self.last
        };
        let is_joined = self.bound.sql.ends_with(is_in_word) && self.last != "$"
            || self
                .peek()
                .is_some_and(|next| next == '.' || is_in_word(next));
        let is_value = BEFORE_VALUE.contains(&place) && !is_joined;
        // The template's own text is SQL, unless it stands where a value does and is not spelt as one.
        let is_bare = matches!(value, Value::Text(text) if text.origin() == Origin::Own
            && !text.trim_start().starts_with(|c: char| c.is_ascii_digit() || "'(-".contains(c)) && !text.eq_ignore_ascii_case("null"));
        let is_name = BEFORE_NAME.contains(&place) && !(self.last == "(" && place != "by");
        let is_direction = self.lists.last().is_some_and(|list| list == "by")
            && !is_value
            && self
                .last
                .chars()
                .all(|c| is_in_word(c) || "\")".contains(c));
        match spliced(value).filter(|_| !(is_value && is_bare)) {
            Some(atoms) if BEFORE_VALUE.contains(&place) && is_one_text(value) => {
                let quote = || Atom::Char('\'');
                self.splice(
                    [quote()]
                        .into_iter()
                        .chain(atoms)
                        .chain([quote()])
                        .collect(),
                );
            }
            Some(atoms) => self.splice(atoms),
            None if matches!(value, Value::Text(text) if text.origin() == Origin::Blended) => {
                return Err("a filter has blended the template's SQL with a value; filter the value first, or put the whole in quotes".into());
            }
            None if place == "in"
                && matches!(value, Value::Text(text) if text.contains(',') && text.split(',').all(|item| item.trim().parse::<i64>().is_ok())) =>
            {
                return Err(
                    "a text is one value, and `IN` needs a list; use `Split:','`, or a parameter that is a collection"
                        .into(),
                );
            }
            None if is_direction && value.is_empty() => {}
            None if is_name || is_joined || is_direction => {
                return Err(format!(
                    "a value cannot stand after `{}`; a name or a keyword {NOT_OWN}",
                    self.last
                )
                .into());
            }
            None => self.bind(value)?,
        }
        Ok(())
    }

    fn is_alone_in_list(&self) -> bool {
        let mut following = self.atoms.iter();
        let next = following.find(|atom| !matches!(atom, Atom::Char(c) if c.is_whitespace()));
        self.last == "("
            && self.lists.last().is_some_and(|list| list == "in")
            && matches!(next, Some(Atom::Char(')')))
    }

    /// A list is a value for each item, as `IN (..)` takes them. A list that was left out is an empty one.
    fn bind(&mut self, value: &Value) -> Result<()> {
        let items = match value {
            Value::List(items) => &items[..],
            Value::Null if self.is_alone_in_list() => &[],
            _ => std::slice::from_ref(value),
        };
        // Only SQLite has an empty list, and `NOT IN (NULL)` would let no row through.
        if items.is_empty()
            && self.bound.engine != Engine::Sqlite
            && let Some(before) =
                without_ending(&self.bound.sql, "(").and_then(|sql| without_ending(sql, "in"))
        {
            let (before, test) = without_ending(before, " not")
                .map_or((before, "= ANY"), |before| (before, "<> ALL"));
            let none = if self.bound.engine == Engine::Postgres {
                "'{}'"
            } else {
                "[]"
            };
            self.bound.sql = format!("{before} {test}({none}");
        }
        let places = items
            .iter()
            .map(|item| {
                let cell = match item {
                    Value::Date(time)
                        if self.bound.engine != Engine::Sqlite && !dates::is_in_utc() =>
                    {
                        dates::with_offset(*time).into()
                    }
                    _ => item.to_cell(),
                };
                self.bound.typed_place(cell)
            })
            .collect::<Result<Vec<_>>>()?;
        self.bound.sql += &format!("{} ", places.join(", "));
        self.last = "$".to_owned();
        Ok(())
    }

    /// A string that holds any output is bound whole.
    fn literal(&mut self) -> Result<()> {
        // Other databases would read the string as a number or a boolean where one is due.
        if let (
            Some(Atom::Value(value @ (Value::Integer(_) | Value::Bool(_)))),
            Some(Atom::Char('\'')),
            false,
        ) = (
            self.atoms.front().cloned(),
            self.atoms.get(1),
            self.bound.engine != Engine::Sqlite,
        ) && ["=", "<", ">"].contains(&&*self.last)
            && !matches!(self.atoms.get(2), Some(Atom::Char('\'')))
        {
            self.atoms.drain(..2);
            return self.bind(&value);
        }
        let mut text = String::new();
        let mut pattern = String::new();
        let mut has_output = false;
        let mut has_wildcard = false;
        loop {
            match self
                .atoms
                .pop_front()
                .ok_or("a string in the SQL is never closed")?
            {
                Atom::Char('\'') if !self.eat('\'') => break,
                Atom::Char(character) => {
                    has_wildcard |= character == '%';
                    text.push(character);
                    pattern.push(character);
                }
                Atom::Value(value) => {
                    // Such as a list that was joined with `','`. A lone quote in it is an apostrophe.
                    let is_paired = |(part, origin): &(&str, Origin)| {
                        *origin != Origin::Own || part.matches('\'').count() % 2 == 0
                    };
                    match spliced(&value).filter(
                        |_| matches!(&value, Value::Text(own) if own.is_mixed() && own.parts().iter().all(is_paired)),
                    ) {
                        Some(atoms) => self.splice(atoms),
                        None => {
                            has_output = true;
                            text += &data(&value);
                            pattern += &without_wildcards(&data(&value));
                        }
                    }
                }
            }
        }
        let prefix = std::mem::replace(&mut self.last, "$".to_owned());
        let is_typed = TYPED_LITERALS.contains(&&*prefix);
        if has_output && is_typed || prefix == "n" && self.bound.sql.ends_with(['n', 'N']) {
            self.bound
                .sql
                .truncate(self.bound.sql.trim_end().trim_end_matches(is_in_word).len());
        }
        let following: String = self
            .atoms
            .iter()
            .map_while(|atom| {
                if let Atom::Char(c) = atom {
                    Some(*c)
                } else {
                    None
                }
            })
            .skip_while(|c| c.is_whitespace())
            .take(6)
            .collect();
        // Where the author has put the wildcards, those in a value are only characters.
        let is_pattern = prefix.ends_with("like")
            && has_wildcard
            && !following.eq_ignore_ascii_case("escape")
            && !following.starts_with(['|', ':']);
        let sql = match () {
            () if !has_output => format!("'{}'", text.replace('\'', "''")),
            () if is_pattern => format!(r"{} ESCAPE '\' ", self.bound.place(pattern.into())?),
            () if is_typed && self.bound.engine != Engine::Sqlite => {
                format!("CAST({} AS {prefix})", self.bound.place(text.into())?)
            }
            () => format!("{} ", self.bound.place(Cell::Text(text))?),
        };
        self.bound.sql += &sql;
        Ok(())
    }

    fn quoted_name(&mut self, quote: char) -> Result<()> {
        self.bound.sql.push(quote);
        loop {
            match self
                .atoms
                .pop_front()
                .ok_or("a quoted name in the SQL is never closed")?
            {
                Atom::Char(character) => {
                    self.bound.sql.push(character);
                    if character == quote {
                        self.last = "\"".to_owned();
                        return Ok(());
                    }
                }
                Atom::Value(value) => self.splice(spliced(&value).ok_or_else(|| {
                    format!("a name in quotes {NOT_OWN}; for a value, use single quotes")
                })?),
            }
        }
    }
}
