//! The SQL in a definition, read just far enough to put names into it and to keep its meaning on any database.

mod placeholder;
mod read;

pub(crate) use placeholder::{Key, Label, METRIC_TIME, Placeholder};
pub(crate) use read::KEYWORDS;

use crate::error::Place;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expression {
    /// Or why it cannot be read, which building the layer reports.
    tokens: Result<Vec<Token>, String>,
    pub(crate) text: String,
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token {
    /// A keyword or a name.
    Word(String),
    /// A name in quotes, without them.
    Quoted(String),
    /// A string, without its outer quotes.
    Text(String),
    Number(String),
    Symbol(String),
    Placeholder(Placeholder),
    Brackets(Vec<Token>),
    Call(String, Vec<Token>),
    /// What is between `CASE` and `END`.
    Case(Vec<Token>),
    /// `CAST(x AS type)`, `x::type` or `DATE '..'`, with the type in lower case.
    Cast(Vec<Token>, String),
}

impl Expression {
    pub(crate) fn parse(text: &str, place: Place) -> Self {
        Self {
            tokens: read::tokens(text),
            text: text.trim().to_owned(),
            place,
        }
    }

    pub(crate) fn column(name: &str, place: Place) -> Self {
        Self {
            tokens: Ok(vec![Token::Quoted(name.to_owned())]),
            text: name.to_owned(),
            place,
        }
    }

    pub(crate) fn flaw(&self) -> Option<&str> {
        self.tokens.as_ref().err().map(String::as_str)
    }

    pub(crate) fn tokens(&self) -> &[Token] {
        self.tokens.as_deref().unwrap_or_default()
    }

    /// At any depth.
    pub(crate) fn all_tokens(&self) -> impl Iterator<Item = &Token> {
        let mut waiting: Vec<_> = self.tokens().iter().rev().collect();
        std::iter::from_fn(move || {
            let token = waiting.pop()?;
            if let Token::Brackets(inner)
            | Token::Call(_, inner)
            | Token::Case(inner)
            | Token::Cast(inner, _) = token
            {
                waiting.extend(inner.iter().rev());
            }
            Some(token)
        })
    }

    pub(crate) fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.all_tokens().filter_map(|token| {
            if let Token::Placeholder(found) = token {
                Some(found)
            } else {
                None
            }
        })
    }

    pub(crate) fn has_word(&self, words: &[&str]) -> bool {
        self.all_tokens().any(|token| token.is_word(words))
    }

    /// Whether it can only be true, false or null. SQLite has no type to say so.
    pub(crate) fn is_boolean(&self) -> bool {
        is_boolean(self.tokens())
    }
}

impl Token {
    pub(crate) fn is_word(&self, words: &[&str]) -> bool {
        matches!(self, Self::Word(word) if words.iter().any(|known| known.eq_ignore_ascii_case(word)))
    }

    pub(crate) fn is_symbol(&self, symbols: &[&str]) -> bool {
        matches!(self, Self::Symbol(symbol) if symbols.contains(&symbol.as_str()))
    }

    pub(crate) fn name(&self) -> Option<&str> {
        if let Self::Word(name) | Self::Quoted(name) = self {
            Some(name)
        } else {
            None
        }
    }
}

fn is_boolean(tokens: &[Token]) -> bool {
    let is_test = |token: &Token| {
        token.is_symbol(&["=", "==", "!=", "<>", "<", "<=", ">", ">="])
            || token.is_word(&[
                "and", "or", "not", "is", "in", "like", "ilike", "between", "true", "false",
            ])
    };
    match tokens {
        [first, ..] if first.is_word(&["select"]) => false,
        [Token::Brackets(inner)] => is_boolean(inner),
        [Token::Cast(_, kind)] => kind.starts_with("bool"),
        [Token::Call(name, arguments)]
            if ["coalesce", "ifnull", "iif"].contains(&&*name.to_lowercase()) =>
        {
            arguments
                .rsplit(|token| token.is_symbol(&[","]))
                .next()
                .is_some_and(is_boolean)
        }
        [Token::Case(inner)] => {
            let mut results = inner
                .split(|token| token.is_word(&["then", "else"]))
                .skip(1);
            results.any(|result| {
                result
                    .split(|token| token.is_word(&["when"]))
                    .next()
                    .is_some_and(is_boolean)
            })
        }
        _ => tokens.iter().any(is_test),
    }
}
