//! Every filter, by its name. An argument that is left out is null.

mod dates;
mod encodings;
mod english;
mod lists;
mod numbers;
mod patterns;
mod search;
mod text;

use crate::error::{Result, unknown};
use crate::run::Run;
use crate::value::Value;

pub(crate) type Arguments = [Value; 3];

pub(crate) struct Filter {
    pub(crate) name: &'static str,
    /// The least and the most.
    arguments: (usize, usize),
    pub(crate) trust: Trust,
    pub(crate) apply: fn(&mut Run<'_>, Value, &Arguments) -> Result<Value>,
}

/// Whose text a filter's result is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    /// It passes values on as they are, joins them, or makes data.
    Keeps,
    /// Its text is the template's own if all that it was made from is.
    Derives,
}

impl Filter {
    pub(crate) const fn new(
        name: &'static str,
        least: usize,
        most: usize,
        apply: fn(&mut Run<'_>, Value, &Arguments) -> Result<Value>,
    ) -> Self {
        Self {
            name,
            arguments: (least, most),
            trust: Trust::Keeps,
            apply,
        }
    }

    const fn deriving(self) -> Self {
        Self {
            trust: Trust::Derives,
            ..self
        }
    }
}

fn all() -> impl Iterator<Item = &'static Filter> {
    [
        text::FILTERS,
        encodings::FILTERS,
        english::FILTERS,
        patterns::FILTERS,
        search::FILTERS,
        numbers::FILTERS,
        dates::FILTERS,
        lists::FILTERS,
        crate::keys::FILTERS,
        crate::reply::FILTERS,
    ]
    .into_iter()
    .flatten()
}

pub(crate) fn find(name: &str, count: usize) -> Result<&'static Filter, String> {
    let filter = all()
        .find(|filter| filter.name == name)
        .ok_or_else(|| unknown("filter", name, all().map(|filter| filter.name)))?;
    match filter.arguments {
        (least, most) if (least..=most).contains(&count) => Ok(filter),
        (least, most) if least == most => {
            Err(format!("`{name}` takes {most} arguments, and has {count}"))
        }
        (least, most) => Err(format!(
            "`{name}` takes {least} to {most} arguments, and has {count}"
        )),
    }
}

/// A count or a place. One that is too large is as good as the largest.
fn size(value: &Value, default: usize) -> usize {
    value
        .as_integer()
        .map_or(default, |number| number.max(0) as usize)
}

/// The part of a text or a list that `Slice` keeps.
fn window(length: usize, [start, count, _]: &Arguments) -> std::ops::Range<usize> {
    let start = start.as_integer().unwrap_or(0);
    let start = usize::try_from(if start < 0 {
        start + length as i64
    } else {
        start
    })
    .unwrap_or(length)
    .min(length);
    start..start.saturating_add(size(count, 1)).min(length)
}
