//! Numbers as people write them. What would lose anything as a number, such as `00501` or `+4917`, is none.

use super::Form;
use crate::value::exact_float;

/// Any decimal of this many digits survives a float.
const SAFE_DIGITS: usize = 15;

#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    /// In plain spelling, with a point and without grouping.
    pub(super) digits: &'a str,
    pub(super) whole: Option<i64>,
}

pub(super) fn read<'a>(
    text: &'a str,
    form: Form,
    decimal_comma: bool,
    buffer: &'a mut String,
) -> Option<Number<'a>> {
    let (mark, group) = if decimal_comma && form == Form::Free {
        (',', '.')
    } else {
        ('.', ',')
    };
    let unsigned = text.strip_prefix(['-', '\u{2212}']).unwrap_or(text);
    if form == Form::String || !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == mark) {
        return None;
    }
    let (mantissa, exponent) = unsigned
        .split_once(['e', 'E'])
        .map_or((unsigned, None), |(head, tail)| (head, Some(tail)));
    let (whole, fraction) = mantissa
        .split_once(mark)
        .map_or((mantissa, None), |(head, tail)| (head, Some(tail)));
    // `12E4` is more often a code than a number.
    let is_exponent = |text: &str| {
        is_digits(text.trim_start_matches(['+', '-']))
            && (fraction.is_some() || form == Form::Literal || text.starts_with(['+', '-']))
    };
    let is_plain = is_digits(whole) || (whole.is_empty() && fraction.is_some() && mark == '.');
    let is_padded = whole.len() > 1 && whole.starts_with('0');
    if is_padded
        || !(is_plain || is_grouped(whole, group))
        || !fraction.is_none_or(is_digits)
        || !exponent.is_none_or(is_exponent)
    {
        return None;
    }
    let digits = if is_plain && (mark == '.' || fraction.is_none()) && text.is_ascii() {
        text
    } else {
        buffer.clear();
        buffer.extend((unsigned.len() < text.len()).then_some('-'));
        buffer.extend(whole.chars().filter(char::is_ascii_digit));
        buffer.extend(
            fraction
                .into_iter()
                .flat_map(|digits| [".", digits])
                .chain(exponent.into_iter().flat_map(|digits| ["e", digits])),
        );
        buffer
    };
    match (fraction, exponent) {
        (None, None) => Some(Number {
            digits,
            whole: Some(digits.parse().ok()?),
        }),
        _ => ((exponent.is_none() && digits.len() <= SAFE_DIGITS) || exact_float(digits).is_some())
            .then_some(Number {
                digits,
                whole: None,
            }),
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// In thousands, with one kind of mark between them.
fn is_grouped(whole: &str, group: char) -> bool {
    let Some(mark) = whole
        .chars()
        .find(|c| [group, '\'', '’', ' ', '\u{a0}', '\u{202f}'].contains(c))
    else {
        return false;
    };
    let mut groups = whole.split(mark);
    groups
        .next()
        .is_some_and(|first| first.len() <= 3 && is_digits(first))
        && groups.all(|next| next.len() == 3 && is_digits(next))
}
