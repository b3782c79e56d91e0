//! SQL for other databases that SQLite would silently misread, as SQLite must be given it.

use super::dialect::Dialect;
use super::translate::{Kind, Term};
use crate::Grain;
use crate::expression::Token;
use crate::time::period;

const COMPARISONS: [&str; 8] = ["=", "==", "!=", "<>", "<", "<=", ">", ">="];
const DATE_PARTS: [(&str, &str); 7] = [
    ("year", "%Y"),
    ("month", "%m"),
    ("week", "%V"),
    ("day", "%d"),
    ("dow", "%w"),
    ("doy", "%j"),
    ("hour", "%H"),
];

/// SQLite would compute with the digits that the text starts with.
pub(super) fn check_operand(Term { sql, kind }: &Term) -> Result<(), String> {
    match kind {
        Kind::Text => Err(format!(
            "{sql} is text, and no number; fix the data, or cast it"
        )),
        Kind::Time(_) => Err(format!(
            "SQLite cannot compute with {sql}; use julianday(x), or date(x, '-30 day')"
        )),
        _ => Ok(()),
    }
}

/// To SQLite, a type that it does not know is a number, so that a date would become its year.
pub(super) fn cast(Term { sql, kind }: &Term, name: &str) -> Result<String, String> {
    let scale = name
        .split_once(',')
        .map(|(_, scale)| scale.trim_matches([' ', ')']));
    Ok(match (Kind::of_type(name), scale) {
        (Kind::Time(_), _) => Dialect::Sqlite.period(
            if name == "date" {
                Grain::Day
            } else {
                Grain::Second
            },
            sql,
        ),
        (Kind::Text, _) if *kind == Kind::Boolean => {
            format!("CASE {sql} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END")
        }
        (Kind::Text, _) => format!("CAST({sql} AS TEXT)"),
        (Kind::Boolean, _) => format!("(lower({sql}) IN ('1', 't', 'true', 'y', 'yes', 'on'))"),
        (Kind::Number, Some(scale)) => format!("round(to_real({sql}), {scale})"),
        (Kind::Number, None) if name.contains("int") => format!("to_integer({sql})"),
        (Kind::Number, None) => format!("to_real({sql})"),
        (Kind::Unknown, _) => return Err(format!("SQLite has no type `{name}`")),
    })
}

/// A call that SQLite spells otherwise. `translate` gives the SQL of some of its arguments.
pub(super) fn call<E>(
    name: &str,
    arguments: &[Token],
    mut translate: impl FnMut(&[Token]) -> Result<String, E>,
) -> Result<Option<Term>, E> {
    Ok(match (&*name.to_lowercase(), arguments) {
        ("iff", _) => Some(Term::new(
            format!("iif({})", translate(arguments)?),
            Kind::Unknown,
        )),
        ("date_trunc", [Token::Word(grain), _, time @ ..]) => Some(Term::new(
            format!("date_trunc('{grain}', {})", translate(time)?),
            Kind::Time(None),
        )),
        ("extract" | "date_part", [Token::Word(part) | Token::Text(part), _, time @ ..]) => {
            let Some((_, code)) = DATE_PARTS
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(part))
            else {
                return Ok(None);
            };
            let time = Dialect::Sqlite.period(Grain::Second, &translate(time)?);
            Some(Term::new(
                format!("CAST(strftime('{code}', {time}) AS INTEGER)"),
                Kind::Number,
            ))
        }
        ("round", [number @ .., comma, minus, Token::Number(places)])
            if comma.is_symbol(&[","]) && minus.is_symbol(&["-"]) =>
        {
            Some(Term::new(
                format!(
                    "(round(({}) / 1e{places}) * 1e{places})",
                    translate(number)?
                ),
                Kind::Number,
            ))
        }
        _ => None,
    })
}

/// Other databases read a string as the type that it is compared with, and a date as its midnight. SQLite does neither.
pub(super) fn align_comparisons(tokens: &[Token], terms: &mut [Term]) -> Result<(), String> {
    for place in 1..tokens.len() {
        let subject = if tokens[place - 1].is_word(&["not"]) {
            place.saturating_sub(2)
        } else {
            place - 1
        };
        let mut sides = match &tokens[place] {
            token if token.is_symbol(&COMPARISONS) || token.is_word(&["in"]) => {
                vec![subject, place + 1]
            }
            token if token.is_word(&["between"]) => vec![subject, place + 1, place + 3],
            _ => continue,
        };
        sides.retain(|side| *side < tokens.len());
        let Some(kind) = sides
            .iter()
            .map(|side| terms[*side].kind)
            .find(|kind| !matches!(kind, Kind::Unknown | Kind::Text))
        else {
            continue;
        };
        let is_day = |side: &usize| match strings(&tokens[*side]) {
            Some(texts) => texts
                .iter()
                .all(|text| period(text).is_some_and(|(time, _)| Grain::Day.floor(time) == time)),
            None => matches!(terms[*side].kind, Kind::Time(Some(grain)) if grain >= Grain::Day),
        };
        let are_days = sides.iter().all(is_day);
        for side in sides {
            if let Some(texts) = strings(&tokens[side]) {
                let values = texts.into_iter().map(|text| literal(text, kind, are_days));
                terms[side].sql =
                    format!("({})", values.collect::<Result<Vec<_>, _>>()?.join(", "));
            } else if matches!(terms[side].kind, Kind::Time(_)) && !are_days {
                terms[side].sql = Dialect::Sqlite.period(Grain::Second, &terms[side].sql);
            }
        }
    }
    Ok(())
}

/// Of a string, or of a list of them.
fn strings(token: &Token) -> Option<Vec<&str>> {
    match token {
        Token::Text(text) => Some(vec![text]),
        Token::Cast(inner, name)
            if matches!(Kind::of_type(name), Kind::Time(_)) && inner.len() == 1 =>
        {
            strings(&inner[0])
        }
        Token::Brackets(items) if !items.is_empty() => {
            let items = items.iter().filter(|item| !item.is_symbol(&[","]));
            items
                .map(strings)
                .collect::<Option<Vec<_>>>()
                .map(|lists| lists.concat())
        }
        _ => None,
    }
}

fn literal(text: &str, kind: Kind, is_day: bool) -> Result<String, String> {
    match (kind, &*text.trim().to_lowercase(), period(text)) {
        (Kind::Boolean, "true" | "t" | "yes" | "y" | "1", _) => Ok("TRUE".to_owned()),
        (Kind::Boolean, "false" | "f" | "no" | "n" | "0", _) => Ok("FALSE".to_owned()),
        (Kind::Number, digits, _) if digits.parse::<f64>().is_ok_and(f64::is_finite) => {
            Ok(digits.to_owned())
        }
        (Kind::Time(_), _, Some((time, _))) if is_day => Ok(format!("'{}'", time.date())),
        (Kind::Time(_), _, Some((time, _))) => Ok(format!("'{} {}'", time.date(), time.time())),
        (Kind::Time(_), ..) => Err(format!(
            "'{text}' is compared with a time; write it as '2024-05-17' or '2024-05-17 09:30'"
        )),
        (Kind::Boolean, ..) => Err(format!(
            "'{text}' is compared with a boolean; write true or false"
        )),
        _ => Err(format!("'{text}' is compared with a number, and is none")),
    }
}
