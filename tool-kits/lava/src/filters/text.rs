use heck::ToSnakeCase;

use super::{Filter, size, window};
use crate::error::Result;
use crate::run::budget::{check_bytes, check_text};
use crate::value::{Joiner, Origin, Text, Value};

/// To keep a fragment's parts, each match costs the text's length.
const MOST_MATCHING_WORK: usize = 20_000_000;

pub(super) const FILTERS: &[Filter] = &[
    Filter::new("Append", 1, 1, |_, text, [more, ..]| {
        Ok(join([&text, more]))
    }),
    Filter::new("Prepend", 1, 1, |_, text, [more, ..]| {
        Ok(join([more, &text]))
    }),
    Filter::new("AsString", 0, 0, |_, value, _| Ok(as_string(value))),
    Filter::new("ToString", 0, 0, |_, value, _| Ok(as_string(value))),
    Filter::new("Default", 0, 1, |_, value, [other, ..]| {
        Ok(if value.is_empty() {
            other.clone()
        } else {
            value
        })
    }),
    Filter::new("WithFallback", 2, 3, |_, text, [more, other, order]| {
        Ok(if text.is_empty() {
            other.clone()
        } else if order.as_text() == "append" {
            join([&text, more])
        } else {
            join([more, &text])
        })
    }),
    Filter::new("Trim", 0, 1, |_, text, [part, ..]| {
        Ok(trim(text, part, true, true))
    }),
    Filter::new("TrimStart", 0, 1, |_, text, [part, ..]| {
        Ok(trim(text, part, true, false))
    }),
    Filter::new("TrimEnd", 0, 1, |_, text, [part, ..]| {
        Ok(trim(text, part, false, true))
    }),
    Filter::new("SanitizeSql", 0, 0, |_, text, _| Ok(sanitized(text))),
    Filter::new("Replace", 1, 2, |_, text, [old, new, _]| {
        let is_sanitizing = old.as_text() == "'" && new.as_text() == "''";
        if is_sanitizing {
            Ok(sanitized(text))
        } else {
            replace(text, old, new, Which::All)
        }
    }),
    Filter::new("ReplaceFirst", 1, 2, |_, text, [old, new, _]| {
        replace(text, old, new, Which::First)
    }),
    Filter::new("ReplaceLast", 2, 2, |_, text, [old, new, _]| {
        replace(text, old, new, Which::Last)
    }),
    Filter::new("Remove", 1, 1, |_, text, [old, none, _]| {
        replace(text, old, none, Which::All)
    }),
    Filter::new("RemoveFirst", 1, 1, |_, text, [old, none, _]| {
        replace(text, old, none, Which::First)
    }),
    Filter::new("RemoveLast", 1, 1, |_, text, [old, none, _]| {
        replace(text, old, none, Which::Last)
    }),
    Filter::new("Upcase", 0, 0, |_, text, _| {
        Ok(Value::text(text.as_text().to_uppercase()))
    })
    .deriving(),
    Filter::new("Downcase", 0, 0, |_, text, _| {
        Ok(Value::text(text.as_text().to_lowercase()))
    })
    .deriving(),
    Filter::new("Capitalize", 0, 0, |_, text, _| {
        Ok(Value::text(
            text.as_text()
                .split_inclusive(' ')
                .map(capital)
                .collect::<String>(),
        ))
    })
    .deriving(),
    Filter::new("TitleCase", 0, 0, |_, text, _| {
        Ok(Value::text(
            text.as_text()
                .to_lowercase()
                .split_inclusive([' ', '-'])
                .map(capital)
                .collect::<String>(),
        ))
    })
    .deriving(),
    Filter::new("SentenceCase", 0, 0, |_, text, _| {
        Ok(Value::text(capital(&text.as_text().to_lowercase())))
    })
    .deriving(),
    Filter::new("Left", 1, 1, |_, text, [count, ..]| {
        Ok(characters(&text, 0, size(count, 0)))
    })
    .deriving(),
    Filter::new("Right", 1, 1, |_, text, [count, ..]| {
        Ok(characters(
            &text,
            text.as_text()
                .chars()
                .count()
                .saturating_sub(size(count, 0)),
            usize::MAX,
        ))
    })
    .deriving(),
    Filter::new("Slice", 1, 2, |_, value, arguments| {
        let Value::List(list) = &value else {
            let kept = window(value.as_text().chars().count(), arguments);
            return Ok(Value::Text(Text::new(
                characters(&value, kept.start, kept.len()).to_string(),
                text_of(value).derived_origin().max(Origin::Data),
            )));
        };
        Ok(Value::list(
            list[window(list.len(), arguments)].iter().cloned(),
        ))
    }),
    Filter::new("Truncate", 0, 2, |_, text, [length, ending, _]| {
        let length = size(length, 50);
        let ending = if ending.is_null() {
            "...".into()
        } else {
            ending.as_text()
        };
        let is_short = text.as_text().chars().count() <= length;
        Ok(if is_short {
            text
        } else {
            Value::text(format!(
                "{}{ending}",
                characters(&text, 0, length.saturating_sub(ending.chars().count()))
            ))
        })
    })
    .deriving(),
    Filter::new("TruncateWords", 0, 2, |_, text, [count, ending, _]| {
        let whole = text.as_text().into_owned();
        let count = size(count, 15).max(1);
        let mut words = whole.split_whitespace();
        let ending = if ending.is_null() {
            "...".into()
        } else {
            ending.as_text()
        };
        let kept = words.by_ref().take(count).collect::<Vec<_>>().join(" ");
        Ok(if words.next().is_some() {
            Value::text(kept + &ending)
        } else {
            text
        })
    })
    .deriving(),
    Filter::new("Split", 1, 2, |_, text, [separator, drops_empty, _]| {
        let text = text.as_text();
        let separator = separator.as_text();
        check_bytes(
            text.matches(&*separator)
                .count()
                .saturating_mul(size_of::<Value>()),
        )?;
        let is_kept = |part: &&str| {
            !part.is_empty() || drops_empty.as_flag() == Some(false) && !separator.is_empty()
        };
        Ok(Value::list(
            text.split(&*separator).filter(is_kept).map(Value::text),
        ))
    })
    .deriving(),
    Filter::new("StripNewlines", 0, 0, |_, text, [none, ..]| {
        ["\r", "\n"].into_iter().try_fold(text, |text, end| {
            replace(text, &Value::own(end), none, Which::All)
        })
    }),
    Filter::new("ToPascal", 0, 0, |_, text, _| {
        let text = text.as_text();
        Ok(Value::text(
            text.split([' ', '_', '-']).map(capital).collect::<String>(),
        ))
    }),
    Filter::new("Humanize", 0, 0, |_, text, _| {
        Ok(Value::text(humanized(&text.as_text())))
    }),
];

fn join<'a>(values: impl IntoIterator<Item = &'a Value>) -> Value {
    let mut joiner = Joiner::default();
    values.into_iter().for_each(|value| joiner.push(value));
    joiner.finish()
}

fn as_string(value: Value) -> Value {
    if value.is_null() {
        value
    } else {
        Value::Text(text_of(value))
    }
}

/// `firstName` and `first_name` become `First name`. A text in capitals stays as it is.
fn humanized(text: &str) -> String {
    if text.contains(char::is_lowercase) {
        capital(&text.to_snake_case().replace('_', " "))
    } else {
        text.replace('_', " ")
    }
}

fn text_of(value: Value) -> Text {
    if let Value::Text(text) = value {
        text
    } else {
        Text::new(value.to_string(), Origin::Data)
    }
}

/// The doubling is undone where the text is bound, so that it is not escaped twice.
fn sanitized(value: Value) -> Value {
    match &value {
        Value::Text(text) if text.contains('\'') => Value::Text(Text::new(
            text.unescaped().replace('\'', "''"),
            Origin::Escaped,
        )),
        _ => value,
    }
}

fn trim(value: Value, part: &Value, start: bool, end: bool) -> Value {
    let text = text_of(value);
    let spelt = part.as_text();
    let rest = if !start {
        &text
    } else if spelt.is_empty() {
        text.trim_start()
    } else {
        text.trim_start_matches(&*spelt)
    };
    let kept = if !end {
        rest
    } else if spelt.is_empty() {
        rest.trim_end()
    } else {
        rest.trim_end_matches(&*spelt)
    };
    let trimmed = text.slice(text.len() - rest.len()..text.len() - rest.len() + kept.len());
    // Data that chooses what is cut has a say in what is left.
    let is_chosen = matches!(part, Value::Text(part) if part.origin() != Origin::Own);
    Value::Text(if is_chosen {
        Text::new(&*trimmed, trimmed.derived_origin().max(Origin::Data))
    } else {
        trimmed
    })
}

#[derive(Clone, Copy)]
enum Which {
    First,
    Last,
    All,
}

/// A fragment of SQL stays one if only its own text is replaced. Otherwise data would have a say in its shape.
fn replace(text: Value, old: &Value, new: &Value, which: Which) -> Result<Value> {
    let text = text_of(text);
    let spelt = old.as_text();
    let starts = || -> Box<dyn Iterator<Item = usize> + '_> {
        match which {
            Which::First => Box::new(text.find(&*spelt).into_iter()),
            Which::Last => Box::new(text.rfind(&*spelt).into_iter()),
            Which::All => Box::new(text.match_indices(&*spelt).map(|(start, _)| start)),
        }
    };
    let count = starts().count();
    let added = new.as_text();
    check_text(text.len().saturating_add(count.saturating_mul(added.len())))?;
    let is_own = |text: &Text| {
        text.parts()
            .iter()
            .all(|(_, origin)| *origin == Origin::Own)
    };
    let is_fragment = (text.is_mixed() || text.origin() == Origin::Own)
        && count.saturating_mul(text.weight()) <= MOST_MATCHING_WORK;
    let keeps_parts = is_fragment
        && matches!(old, Value::Text(old) if is_own(old) && !old.is_empty())
        && starts().all(|start| {
            text.slice(start..start + spelt.len())
                .parts()
                .iter()
                .all(|(part, origin)| *origin == Origin::Own || part.is_empty())
        });
    let ends = [0]
        .into_iter()
        .chain(starts().map(|start| start + spelt.len()));
    let kept = ends
        .zip(starts().chain([text.len()]))
        .map(|(start, end)| start..end);
    if keeps_parts {
        let kept: Vec<_> = kept.map(|range| Value::Text(text.slice(range))).collect();
        return Ok(join(kept.iter().flat_map(|part| [new, part]).skip(1)));
    }
    let origin = text.derived_origin().max(if let Value::Text(new) = new {
        new.derived_origin()
    } else {
        Origin::Data
    });
    let result: String = kept
        .flat_map(|range| [&*added, &text[range]])
        .skip(1)
        .collect();
    Ok(Value::Text(Text::new(result, origin.max(Origin::Data))))
}

fn characters(text: &Value, skipped: usize, count: usize) -> Value {
    Value::text(
        text.as_text()
            .chars()
            .skip(skipped)
            .take(count)
            .collect::<String>(),
    )
}

fn capital(word: &str) -> String {
    let mut letters = word.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}
