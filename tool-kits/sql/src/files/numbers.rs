//! Numbers as people write them. What would lose anything as a number, such as `00501`, is none.

use super::{Form, units};
use crate::value::exact_float;

/// A float is printed with this many digits at most, unless it has an exponent.
const MOST_FLOAT_DIGITS: usize = 17;
const LONGEST_BYTES: usize = 400;
const MINUS_SIGNS: [char; 2] = ['-', '\u{2212}'];

#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    /// In plain spelling, with a point and without grouping.
    pub(super) digits: &'a str,
    pub(super) whole: Option<i64>,
    /// Such as `£` or `%`. It is empty if there is none.
    pub(super) unit: &'a str,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    pub(super) decimal_comma: bool,
    /// The user has said that the column holds numbers.
    pub(super) is_declared: bool,
}

/// A number's figures, and what stood around them.
struct Written<'a> {
    figures: &'a str,
    is_negative: bool,
    unit: &'a str,
}

pub(super) fn read<'a>(
    text: &'a str,
    form: Form,
    style: Style,
    buffer: &'a mut String,
) -> Option<Number<'a>> {
    if (form == Form::String && !style.is_declared) || text.len() > LONGEST_BYTES {
        return None;
    }
    if text.len() < 19 && is_digits(text) && !text.starts_with('0') {
        return Some(Number {
            digits: text,
            whole: text.parse().ok(),
            unit: "",
        });
    }
    if !text.is_ascii() && text.contains(|c| ('０'..='９').contains(&c)) {
        return read_full_width(text, form, style, buffer);
    }
    let Written {
        figures,
        is_negative,
        unit,
    } = split(text)?;
    let (mark, group) = if style.decimal_comma && form != Form::Literal {
        (',', '.')
    } else {
        ('.', ',')
    };
    let (mantissa, exponent) = split_at_first(figures, |byte| byte == b'e' || byte == b'E');
    let (whole, fraction) = split_at_first(mantissa, |byte| char::from(byte) == mark);
    // `12E4` is more often a code than a number.
    let is_exponent = |text: &str| {
        let is_meant = fraction.is_some()
            || form == Form::Literal
            || style.is_declared
            || text.starts_with(['+', '-']);
        is_meant && is_digits(text.strip_prefix(['+', '-']).unwrap_or(text))
    };
    let is_plain = is_digits(whole) || (whole.is_empty() && fraction.is_some() && mark == '.');
    let is_padded = whole.len() > 1 && whole.starts_with('0') && !(style.is_declared && is_plain);
    if is_padded
        || !(is_plain || is_grouped(whole, group))
        || !fraction.is_none_or(is_digits)
        || !exponent.is_none_or(is_exponent)
    {
        return None;
    }
    let digits = if is_plain && !is_negative && (mark == '.' || fraction.is_none()) {
        figures
    } else {
        buffer.clear();
        buffer.extend(is_negative.then_some('-'));
        buffer.extend(whole.chars().filter(char::is_ascii_digit));
        buffer.extend(fraction.into_iter().flat_map(|digits| [".", digits]));
        buffer.extend(exponent.into_iter().flat_map(|digits| ["e", digits]));
        buffer
    };
    let whole = digits.parse().ok().filter(|_| fraction.is_none());
    let is_finite = || digits.parse::<f64>().is_ok_and(f64::is_finite);
    let is_kept = match (whole, fraction, exponent) {
        (Some(_), ..) => true,
        (_, _, Some(_)) => is_finite(),
        _ if style.is_declared => is_finite(),
        (_, Some(_), _) => digits.len() <= MOST_FLOAT_DIGITS || is_printed_float(digits),
        _ => false,
    };
    is_kept.then_some(Number {
        digits,
        whole,
        unit,
    })
}

/// `１２３．５`, as East Asian keyboards type it.
fn read_full_width<'a>(
    text: &str,
    form: Form,
    style: Style,
    buffer: &'a mut String,
) -> Option<Number<'a>> {
    let narrow = |c: char| {
        if ('！'..='～').contains(&c) {
            char::from((u32::from(c) - u32::from('！')) as u8 + b'!')
        } else {
            c
        }
    };
    let text: String = text.chars().map(narrow).collect();
    let mut inner = String::new();
    let number = read(&text, form, style, &mut inner).filter(|number| number.unit.is_empty())?;
    number.digits.clone_into(buffer);
    Some(Number {
        digits: buffer,
        whole: number.whole,
        unit: "",
    })
}

/// With either mark for decimals.
pub(super) fn is_number(text: &str) -> bool {
    let style = |decimal_comma| Style {
        decimal_comma,
        is_declared: false,
    };
    [false, true]
        .into_iter()
        .any(|comma| read(text, Form::Free, style(comma), &mut String::new()).is_some())
}

fn split_at_first(text: &str, is_mark: impl Fn(u8) -> bool) -> (&str, Option<&str>) {
    match text.bytes().position(is_mark) {
        Some(at) => (&text[..at], Some(&text[at + 1..])),
        None => (text, None),
    }
}

fn is_printed_float(digits: &str) -> bool {
    digits.replace(['-', '.'], "").trim_matches('0').len() <= MOST_FLOAT_DIGITS
        || exact_float(digits).is_some()
}

/// Takes off one sign or a pair of parentheses, and one unit.
fn split(text: &str) -> Option<Written<'_>> {
    let first_digit = text.bytes().position(|byte| byte.is_ascii_digit())?;
    let end = text.bytes().rposition(|byte| byte.is_ascii_digit())? + 1;
    let before = text[..first_digit]
        .strip_suffix('.')
        .filter(|before| !before.ends_with(char::is_alphabetic));
    let before = before.unwrap_or(&text[..first_digit]);
    let figures = &text[before.len()..end];
    let after = &text[end..];
    if after.is_empty() && (before.is_empty() || before == "-") {
        return Some(Written {
            figures,
            is_negative: before == "-",
            unit: "",
        });
    }
    // Some ledgers put the minus last.
    if before.is_empty() && after == "-" && figures.contains(['.', ',']) {
        return Some(Written {
            figures,
            is_negative: true,
            unit: "",
        });
    }
    let is_sign = |c: char| c == '+' || c == '(' || MINUS_SIGNS.contains(&c);
    if before.matches(is_sign).count() > 1
        || before.matches('(').count() != after.matches(')').count()
    {
        return None;
    }
    let currency = before.trim_matches(|c: char| c.is_whitespace() || is_sign(c));
    let suffix = after.trim_matches(|c: char| c.is_whitespace() || c == ')');
    // `1990s` and `5g` are names.
    let is_joined_letter = suffix.len() == 1 && after.starts_with(char::is_alphabetic);
    let unit = match (currency, suffix) {
        ("", "") => "",
        (_, "") if units::is_currency(currency) => currency,
        ("", _) if units::is_unit(suffix) && !is_joined_letter => suffix,
        _ => return None,
    };
    Some(Written {
        figures,
        is_negative: before.contains(is_sign) && !before.contains('+'),
        unit,
    })
}

/// Whether a reader would take it for a number, though [`read`] may not: `00501`, `<5`, `1.2M`, `12 boxes`.
pub(super) fn resembles_number(text: &str) -> bool {
    const LONGEST_SUFFIX_BYTES: usize = 12;
    let is_prefix = |c: char| {
        !c.is_ascii_alphanumeric() && ("<>≤≥=~≈+-−(. ".contains(c) || units::is_currency_sign(c))
    };
    let number = text.trim_start_matches(is_prefix);
    if !number.starts_with(|c: char| c.is_ascii_digit()) {
        return text.get(..3).is_some_and(units::is_currency) && is_number(text);
    }
    let suffix = number.trim_start_matches(|c: char| {
        c.is_ascii_digit() || c.is_whitespace() || ".,'’".contains(c)
    });
    let is_version = number.matches('.').count() > 1 && !is_number(text);
    let is_word = suffix.len() <= LONGEST_SUFFIX_BYTES
        && !suffix.contains(|c: char| c.is_ascii_digit() || c.is_whitespace());
    !is_version && (is_word || is_number(text))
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
