//! A command's text as characters that the author wrote and values that they did not.

use crate::error::Result;
use crate::run::{Piece, joined};
use crate::value::{Origin, Text, Value, parse_number};

pub(super) const NOT_OWN: &str =
    "can come only from the template's own text or from a parameter's `allowed` values";

#[derive(Clone)]
pub(super) enum Atom {
    Char(char),
    /// An output. It may be the template's own text, and then its place decides whether it is a value.
    Value(Value),
}

pub(super) fn atoms(pieces: &[Piece<'_>]) -> Vec<Atom> {
    let atoms = |piece: &Piece<'_>| match piece {
        Piece::Own(text, _) => text.chars().map(Atom::Char).collect(),
        Piece::Output(value) => vec![Atom::Value(value.clone())],
    };
    pieces.iter().flat_map(atoms).collect()
}

/// The atoms of a text that is the template's own in whole or in part.
pub(super) fn spliced(value: &Value) -> Option<Vec<Atom>> {
    let Value::Text(text) = value else {
        return None;
    };
    let atoms = |(part, origin): (&str, Origin)| match origin {
        Origin::Own => part.chars().map(Atom::Char).collect(),
        Origin::Scalar => vec![Atom::Value(
            parse_number(part).unwrap_or(Value::Bool(part == "true")),
        )],
        _ => vec![Atom::Value(Value::Text(Text::new(part, origin)))],
    };
    (text.is_mixed() || matches!(text.origin(), Origin::Own | Origin::Scalar))
        .then(|| text.parts().into_iter().flat_map(atoms).collect())
}

/// An output that stands alone keeps its type. White space around it is only the template's layout.
pub(super) fn value(pieces: &[Piece<'_>]) -> Value {
    let is_layout =
        |piece: &Piece<'_>| matches!(piece, Piece::Own(text, _) if text.trim().is_empty());
    let start = pieces.iter().take_while(|piece| is_layout(piece)).count();
    let mut pieces = pieces[start
        ..pieces.len()
            - pieces[start..]
                .iter()
                .rev()
                .take_while(|piece| is_layout(piece))
                .count()]
        .to_vec();
    if let Some(Piece::Own(text, _)) = pieces.first_mut() {
        *text = text.trim_start();
    }
    if let Some(Piece::Own(text, _)) = pieces.last_mut() {
        *text = text.trim_end();
    }
    if let [Piece::Output(value)] = &pieces[..] {
        value.clone()
    } else {
        joined(&pieces)
    }
}

/// Of what cannot be bound, such as a column's name.
pub(super) fn own_text(value: &Value, what: &str) -> Result<String> {
    match value {
        Value::Null => Ok(String::new()),
        Value::Text(text) if text.origin() == Origin::Own || text.is_empty() => {
            Ok(text.to_string())
        }
        _ => Err(format!("{what} {NOT_OWN}").into()),
    }
}

/// As data: what `SanitizeSql` doubled is single again.
pub(super) fn data(value: &Value) -> String {
    if let Value::Text(text) = value {
        text.unescaped()
    } else {
        value.to_string()
    }
}

pub(super) fn without_wildcards(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('%', r"\%")
        .replace('_', r"\_")
}
