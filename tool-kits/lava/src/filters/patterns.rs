//! Regular expressions.

use regex_lite::{Regex, RegexBuilder};

use super::Filter;
use crate::error::Result;
use crate::run::budget::{check_bytes, check_text};
use crate::value::Value;

/// A match costs the text's length times the pattern's, and cannot be stopped.
const MOST_MATCHING_WORK: usize = 20_000_000;
const MOST_PATTERN_BYTES: usize = 64 << 10;

pub(super) const FILTERS: &[Filter] = &[
    Filter::new("RegExMatch", 1, 2, |run, text, [pattern, flags, _]| {
        run.budget.check()?;
        Ok(Value::Bool(
            regex(pattern, flags, &text)?.is_match(&text.as_text()),
        ))
    }),
    Filter::new("RegExMatchValue", 1, 2, |run, text, [pattern, flags, _]| {
        run.budget.check()?;
        Ok(regex(pattern, flags, &text)?
            .find(&text.as_text())
            .map_or(Value::Null, |found| Value::text(found.as_str())))
    }),
    Filter::new(
        "RegExMatchValues",
        1,
        2,
        |run, value, [pattern, flags, _]| {
            let text = value.as_text();
            let mut matches = Vec::new();
            for found in regex(pattern, flags, &value)?.find_iter(&text) {
                run.budget.work(text.len())?;
                check_bytes(matches.len() * size_of::<Value>())?;
                matches.push(Value::text(found.as_str()));
            }
            Ok(Value::list(matches))
        },
    ),
    Filter::new("RegExReplace", 2, 3, |run, value, [pattern, new, flags]| {
        let text = value.as_text();
        let new = new.as_text();
        let mut result = String::new();
        let mut end = 0;
        for found in regex(pattern, flags, &value)?.captures_iter(&text) {
            let whole = found.get(0).map_or(end..end, |whole| whole.range());
            run.budget.work(text.len())?;
            check_text(
                result.len() + new.len() + new.matches('$').count().saturating_mul(whole.len()),
            )?;
            result += &text[end..whole.start];
            end = whole.end;
            found.expand(&new, &mut result);
        }
        Ok(Value::text(result + &text[end..]))
    }),
];

fn regex(pattern: &Value, flags: &Value, text: &Value) -> Result<Regex> {
    let pattern = pattern.as_text();
    let flags = flags.as_text();
    let length = text.as_text().len();
    if length.saturating_mul(pattern.len()) > MOST_MATCHING_WORK {
        return Err("the text and the pattern pass the limit for one match; shorten either".into());
    }
    if !flags.chars().all(|flag| matches!(flag, 'i' | 'm')) {
        return Err(
            "a pattern's flags are 'i', to ignore letter case, and 'm', for many lines".into(),
        );
    }
    // The longer the text, the less a pattern may grow by its counted repeats.
    let size = MOST_PATTERN_BYTES.min(32 * MOST_MATCHING_WORK / length.max(1));
    RegexBuilder::new(&pattern)
        .case_insensitive(flags.contains('i'))
        .multi_line(flags.contains('m'))
        .size_limit(size)
        .build()
        .map_err(|cause| format!("the pattern cannot be used: {cause}").into())
}
