//! What stands between `{{` and `}}` in a filter.

use super::{Token, read};
use crate::Grain;
use crate::define::name_of;
use crate::time::DatePart;

pub(crate) const METRIC_TIME: &str = "metric_time";
const GRAIN: &str = "time_granularity_name";
const DATE_PART: &str = "date_part_name";

/// A dimension or an entity by its full name, and for a time the grain that is wanted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Key {
    pub(crate) name: String,
    pub(crate) grain: Option<Grain>,
    /// What is wanted in place of the period itself.
    pub(crate) label: Option<Label>,
}

/// A value that follows from a period. Unlike a period, it is not a time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Label {
    Part(DatePart),
    /// A column of the time spine, such as `fiscal_quarter`.
    CustomGrain(String),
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
    pub(crate) fn new(name: impl Into<String>, grain: Option<Grain>) -> Self {
        Self {
            name: name.into(),
            grain,
            label: None,
        }
    }

    /// With what an ending such as `__month` or `__extract_dow` says.
    pub(crate) fn parse(text: &str) -> Self {
        let name = name_of(text);
        if let Some((stem, ending)) = name.rsplit_once("__") {
            if let Some(grain) = Grain::ALL.into_iter().find(|grain| grain.name() == ending) {
                return Self::new(stem, Some(grain));
            }
            if let Some(Ok(part)) = ending.strip_prefix("extract_").map(DatePart::parse) {
                return Self::new(stem, None).with_part(part);
            }
        }
        Self::new(name, None)
    }

    fn with_part(self, part: DatePart) -> Self {
        Self {
            grain: Some(part.grain()),
            label: Some(Label::Part(part)),
            ..self
        }
    }

    /// `base` is the grain of the time spine that has it.
    pub(crate) fn with_custom_grain(self, name: &str, base: Grain) -> Self {
        Self {
            grain: Some(base),
            label: Some(Label::CustomGrain(name_of(name))),
            ..self
        }
    }

    pub(crate) fn full_name(&self) -> String {
        match (&self.label, self.grain) {
            (Some(Label::Part(part)), _) => format!("{}__extract_{}", self.name, part.name()),
            (Some(Label::CustomGrain(grain)), _) => format!("{}__{grain}", self.name),
            (None, Some(grain)) => format!("{}__{grain}", self.name),
            (None, None) => self.name.clone(),
        }
    }
}

impl Placeholder {
    /// Python's calls are near enough to SQL's to be read as those.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_matches(|c: char| c == '-' || c.is_whitespace());
        let unsupported = || {
            format!(
                "`{{{{ {text:.100} }}}}` is not supported; use `Dimension(name)`, `TimeDimension(name, grain)`, \
                 `Entity(name)` or `Metric(name, group_by=[entity])`"
            )
        };
        if text.starts_with("var(") {
            return Err(format!(
                "`{{{{ {text:.100} }}}}` has no value; give it a default, or set it under `vars` in dbt_project.yml"
            ));
        }
        let tokens = if text.contains('{') {
            Err(unsupported())
        } else {
            read::tokens(text)
        }?;
        let [Token::Call(function, inner), methods @ ..] = &tokens[..] else {
            return Err(unsupported());
        };
        let mut arguments = arguments(inner);
        for method in methods.chunks(2) {
            let (keyword, inner) = match method {
                [_, Token::Call(name, inner)] if name == "grain" => (GRAIN, inner),
                [_, Token::Call(name, inner)] if name == "date_part" => (DATE_PART, inner),
                _ => return Err(unsupported()),
            };
            arguments.extend(
                self::arguments(inner)
                    .into_iter()
                    .map(|(_, strings)| (Some(keyword), strings)),
            );
        }
        let mut named = |keyword| {
            arguments
                .extract_if(.., |(own, _)| *own == Some(keyword))
                .last()
                .map(|(_, strings)| strings.concat())
        };
        let part = named(DATE_PART);
        let named_grain = named(GRAIN);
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
        let grain = if function == "TimeDimension" && named_grain.is_none() {
            take(&[])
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
                let grain = named_grain.as_deref().or(grain.first().copied());
                Ok(Self::Key(match (part, grain) {
                    (Some(part), _) => key.with_part(DatePart::parse(&part)?),
                    (None, Some(name)) => match Grain::parse(name) {
                        Ok(grain) => Key::new(key.name, Some(grain)),
                        Err(_) => key.with_custom_grain(name, Grain::Day),
                    },
                    (None, None) => key,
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
