//! OpenAPI's styles of writing a value. What a server would read as another value is refused.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Parameter;
use crate::raw::{Raw, text_of};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

const EMPTY: &str = "an empty list or object cannot be sent here, and the server would take it as left out; if you mean that, leave it out";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    Delimited(char),
    Deep,
}

pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// A value with one level, as text.
enum Flat {
    One(String),
    List(Vec<String>),
    Members(Vec<(String, String)>),
}

impl Flat {
    fn of(parameter: &Parameter, json: &str) -> Result<Self, String> {
        let inner = |json| {
            if json == "null" {
                Err("null cannot be sent here; leave it out".to_owned())
            } else {
                Ok(text_of(json))
            }
        };
        Ok(match Raw::of(json) {
            _ if parameter.is_json => Self::One(json.to_owned()),
            Raw::Object(_) if !parameter.takes_object => Self::One(json.to_owned()),
            Raw::List(items) => Self::List(items.into_iter().map(inner).collect::<Result<_, _>>()?),
            Raw::Object(members) => Self::Members(
                members
                    .into_iter()
                    .map(|(name, json)| Ok((name, inner(json)?)))
                    .collect::<Result<_, String>>()?,
            ),
            Raw::Null | Raw::Scalar(_) => Self::One(inner(json)?),
        })
    }

    fn texts(&self) -> Vec<&str> {
        match self {
            Self::One(text) => vec![text],
            Self::List(items) => items.iter().map(String::as_str).collect(),
            Self::Members(members) => members
                .iter()
                .flat_map(|(name, value)| [name.as_str(), value])
                .collect(),
        }
    }

    /// Servers decode before they split, so escaping a separator would not keep it.
    fn joined(
        &self,
        separator: char,
        explodes: bool,
        escape: impl Fn(&str) -> String,
    ) -> Result<String, String> {
        if let Self::One(text) = self {
            return Ok(escape(text));
        }
        if self.texts().iter().any(|text| text.contains(separator)) {
            return Err(format!(
                "its items are sent with {separator:?} between them, so none may hold that"
            ));
        }
        let between = if separator.is_whitespace() || separator == '|' {
            escape(&separator.to_string())
        } else {
            separator.to_string()
        };
        let pieces: Vec<_> = match self {
            Self::Members(members)
                if explodes && members.iter().any(|(name, _)| name.contains('=')) =>
            {
                return Err("no name of a member may hold '='".to_owned());
            }
            Self::Members(members) if explodes => members
                .iter()
                .map(|(name, value)| format!("{}={}", escape(name), escape(value)))
                .collect(),
            _ => self.texts().into_iter().map(escape).collect(),
        };
        Ok(pieces.join(&between))
    }
}

fn separator(style: Style) -> char {
    match style {
        Style::Delimited(separator) => separator,
        _ => ',',
    }
}

pub(super) fn in_path(parameter: &Parameter, json: &str) -> Result<String, String> {
    let value = Flat::of(parameter, json)?;
    // Some servers decode a path before they resolve it.
    if value.texts().iter().any(|text| {
        text.starts_with(['/', '\\'])
            || text
                .split(['/', '\\', ';'])
                .any(|segment| matches!(segment, "." | ".."))
    }) {
        return Err(
            "it would lead to another path; send a value without `..` or a leading slash"
                .to_owned(),
        );
    }
    let name = encoded(&parameter.name);
    let explodes = parameter.explodes;
    let written = match (parameter.style, &value) {
        (Style::Label, _) => format!(
            ".{}",
            value.joined(if explodes { '.' } else { ',' }, explodes, encoded)?
        ),
        (Style::Matrix, Flat::Members(_)) if explodes => {
            format!(";{}", value.joined(';', true, encoded)?)
        }
        (Style::Matrix, Flat::List(_)) if explodes => value
            .joined(';', true, |item| format!("{name}={}", encoded(item)))
            .map(|items| format!(";{items}"))?,
        (Style::Matrix, _) => format!(";{name}={}", value.joined(',', false, encoded)?),
        (style, _) => value.joined(separator(style), explodes, encoded)?,
    };
    if written.is_empty() {
        return Err("it is a part of the path, and cannot be empty".to_owned());
    }
    Ok(written)
}

pub(super) fn in_header(parameter: &Parameter, json: &str) -> Result<String, String> {
    let written = Flat::of(parameter, json)?.joined(
        separator(parameter.style),
        parameter.explodes,
        str::to_owned,
    )?;
    if written.contains(char::is_control) || !written.is_ascii() || written.trim() != written {
        return Err(
            "it is sent as a header, so it must be ASCII, on one line, and without space around it"
                .to_owned(),
        );
    }
    Ok(written)
}

/// For a query, a cookie or a form. The values are encoded, and the names are not.
pub(super) fn pairs(parameter: &Parameter, json: &str) -> Result<Vec<(String, String)>, String> {
    let name = &parameter.name;
    if parameter.style == Style::Deep && !parameter.is_json {
        return deep_pairs(name, json);
    }
    Ok(match Flat::of(parameter, json)? {
        value if parameter.explodes && value.texts().is_empty() => return Err(EMPTY.to_owned()),
        Flat::List(items) if parameter.explodes => items
            .iter()
            .map(|item| (name.clone(), encoded(item)))
            .collect(),
        Flat::Members(members) if parameter.explodes => members
            .into_iter()
            .map(|(name, value)| (name, encoded(&value)))
            .collect(),
        value => vec![(
            name.clone(),
            value.joined(separator(parameter.style), false, encoded)?,
        )],
    })
}

/// OpenAPI defines one level. Further ones are written as Rails, PHP and `qs` read them.
fn deep_pairs(name: &str, json: &str) -> Result<Vec<(String, String)>, String> {
    let inner = match Raw::of(json) {
        Raw::Null => return Err("null cannot be sent here; leave it out".to_owned()),
        Raw::Scalar(text) => return Ok(vec![(name.to_owned(), encoded(&text))]),
        Raw::List(items) => items
            .into_iter()
            .enumerate()
            .map(|(index, json)| (index.to_string(), json))
            .collect(),
        Raw::Object(members) => members,
    };
    if inner.is_empty() {
        return Err(EMPTY.to_owned());
    }
    let mut pairs = Vec::new();
    for (key, json) in inner {
        if key.is_empty() || key.contains(['[', ']']) || name.len() + key.len() > 512 {
            return Err(
                "the name of a member must be short, and hold no square bracket".to_owned(),
            );
        }
        pairs.extend(deep_pairs(&format!("{name}[{key}]"), json)?);
    }
    Ok(pairs)
}

/// Whether a server could read a pair of this name as that parameter. Many read `a[]` as `a`.
pub(super) fn is_read_as(name: &str, parameter: &str) -> bool {
    name.eq_ignore_ascii_case(parameter)
        || name
            .split('[')
            .next()
            .is_some_and(|start| start.eq_ignore_ascii_case(parameter))
}
