//! What stands between `{{` and `}}` in a filter.

use super::{Token, read};
use crate::Grain;
use crate::define::name_of;

pub(crate) const METRIC_TIME: &str = "metric_time";

/// A dimension or an entity by its full name, and for a time the grain that is wanted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Key {
    pub(crate) name: String,
    pub(crate) grain: Option<Grain>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Placeholder {
    Key(Key),
    /// A metric's value for each of an entity.
    Metric {
        name: String,
        entity: String,
    },
}

impl Key {
    /// With the grain of an ending such as `__month`.
    pub(crate) fn parse(text: &str) -> Self {
        let name = name_of(text);
        let split = name.rsplit_once("__").and_then(|(stem, ending)| {
            let grain = Grain::QUERIED
                .into_iter()
                .find(|grain| grain.name() == ending)?;
            Some(Self {
                name: stem.to_owned(),
                grain: Some(grain),
            })
        });
        split.unwrap_or(Self { name, grain: None })
    }

    pub(crate) fn full_name(&self) -> String {
        self.grain.map_or_else(
            || self.name.clone(),
            |grain| format!("{}__{grain}", self.name),
        )
    }
}

impl Placeholder {
    /// Python's calls are near enough to SQL's to be read as those.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_matches(|c: char| c == '-' || c.is_whitespace());
        let unsupported = || {
            format!(
                "`{{{{ {text:.100} }}}}` is not supported; use `Dimension(name)`, `TimeDimension(name, grain)`, \
                 `Entity(name)` or `Metric(name, group_by=[entity])`"
            )
        };
        let tokens = if text.contains('{') {
            Err(unsupported())
        } else {
            read::tokens(text)
        }?;
        let (function, mut arguments, method) = match &tokens[..] {
            [Token::Call(function, inner)] => (function, arguments(inner), None),
            [
                Token::Call(function, inner),
                Token::Symbol(_),
                Token::Call(method, grain),
            ] if method == "grain" => (
                function,
                arguments(inner),
                arguments(grain).pop().map(|(_, grain)| grain),
            ),
            _ => return Err(unsupported()),
        };
        let mut take = |names: &[&str]| {
            let place = arguments.iter().position(|(name, _)| name.is_none());
            let place = place.or_else(|| {
                arguments
                    .iter()
                    .position(|(name, _)| names.contains(&name.unwrap_or("")))
            });
            place
                .map(|place| arguments.remove(place).1)
                .unwrap_or_default()
        };
        let name = take(&["name", "time_dimension_name", "entity_name", "metric_name"]).concat();
        let grain = if function == "TimeDimension" {
            take(&["time_granularity_name"])
        } else {
            Vec::new()
        };
        let mut path = take(&["entity_path", "group_by"]);
        if name.is_empty() || !arguments.is_empty() {
            return Err(unsupported());
        }
        match (function.as_str(), &path[..]) {
            ("Metric", [entity]) => Ok(Self::Metric {
                name: name_of(name),
                entity: name_of(entity),
            }),
            ("Dimension" | "TimeDimension" | "Entity", _) => {
                path.push(&name);
                let key = Key::parse(&path.join("__"));
                let grain = method
                    .unwrap_or(grain)
                    .first()
                    .map(|grain| Grain::parse(grain))
                    .transpose()?;
                Ok(Self::Key(Key {
                    grain: grain.or(key.grain),
                    ..key
                }))
            }
            _ => Err(unsupported()),
        }
    }
}

/// Each with its keyword, if it has one, and its strings.
fn arguments(tokens: &[Token]) -> Vec<(Option<&str>, Vec<&str>)> {
    let mut all = vec![(None, Vec::new())];
    let mut is_in_list = false;
    for token in tokens {
        let last = all.len() - 1;
        match token {
            Token::Text(text) | Token::Quoted(text) => all[last].1.push(text.as_str()),
            Token::Word(word) if word != "None" => all[last].0 = Some(word.as_str()),
            _ if token.is_symbol(&["[", "]"]) => is_in_list = token.is_symbol(&["["]),
            _ if token.is_symbol(&[","]) && !is_in_list => all.push((None, Vec::new())),
            _ => {}
        }
    }
    all.pop_if(|(_, strings)| strings.is_empty());
    all
}
