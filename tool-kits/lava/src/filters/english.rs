//! Plurals, and numbers in words, as American English has them.

use super::Filter;
use crate::error::Result;
use crate::value::Value;

const LONGEST_WORD: usize = 100;
const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = [
    "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety",
];
const SCALES: [(u32, &str); 7] = [
    (18, "quintillion"),
    (15, "quadrillion"),
    (12, "trillion"),
    (9, "billion"),
    (6, "million"),
    (3, "thousand"),
    (2, "hundred"),
];
const IRREGULAR_ORDINALS: [(&str, &str); 8] = [
    ("one", "first"),
    ("two", "second"),
    ("three", "third"),
    ("five", "fifth"),
    ("eight", "eighth"),
    ("nine", "ninth"),
    ("twelve", "twelfth"),
    ("y", "ieth"),
];
const NUMERALS: [(i64, &str); 13] = [
    (1000, "M"),
    (900, "CM"),
    (500, "D"),
    (400, "CD"),
    (100, "C"),
    (90, "XC"),
    (50, "L"),
    (40, "XL"),
    (10, "X"),
    (9, "IX"),
    (5, "V"),
    (4, "IV"),
    (1, "I"),
];

pub(super) const FILTERS: &[Filter] = &[
    Filter::new("Possessive", 0, 0, |_, name, _| {
        let ending = if name.as_text().ends_with('s') {
            "'"
        } else {
            "'s"
        };
        Ok(Value::text(format!("{name}{ending}")))
    }),
    Filter::new("Pluralize", 0, 0, |_, word, _| {
        Ok(Value::text(inflected(&word.as_text(), false)))
    }),
    Filter::new("Singularize", 0, 0, |_, word, _| {
        Ok(Value::text(inflected(&word.as_text(), true)))
    }),
    Filter::new("PluralizeForQuantity", 1, 1, |_, word, [count, ..]| {
        Ok(if is_one(count) {
            word
        } else {
            Value::text(inflected(&word.as_text(), false))
        })
    }),
    Filter::new("ToQuantity", 1, 1, |_, word, [count, ..]| {
        Ok(Value::text(format!(
            "{count} {}",
            inflected(&word.as_text(), is_one(count))
        )))
    }),
    Filter::new("NumberToWords", 0, 0, |_, value, _| {
        with_whole(value, |number| Ok(signed_words(number)))
    }),
    Filter::new("NumberToOrdinalWords", 0, 0, |_, value, _| {
        with_whole(value, |number| Ok(ordinal_words(number)))
    }),
    Filter::new("NumberToOrdinal", 0, 0, |_, value, _| {
        with_whole(value, |number| Ok(ordinal(number)))
    }),
    Filter::new("NumberToRomanNumerals", 0, 0, |_, value, _| {
        with_whole(value, roman)
    }),
];

fn is_one(count: &Value) -> bool {
    count.equals(&Value::Integer(1))
}

/// Only the last word changes, as in `small groups`.
fn inflected(text: &str, is_one: bool) -> String {
    let word = text.rsplit(char::is_whitespace).next().unwrap_or(text);
    if word.is_empty() || word.len() > LONGEST_WORD {
        return text.to_owned();
    }
    let before = &text[..text.len() - word.len()];
    format!(
        "{before}{}",
        pluralizer::pluralize(word, if is_one { 1 } else { 2 }, false)
    )
}

/// Nothing stays nothing.
fn with_whole(value: Value, spell: impl FnOnce(i64) -> Result<String>) -> Result<Value> {
    if value.is_empty() {
        return Ok(value);
    }
    let number = value.as_written_number().unwrap_or_default();
    match number
        .as_integer()
        .filter(|whole| number.equals(&Value::Integer(*whole)))
    {
        Some(whole) => spell(whole).map(Value::text),
        None => Err(format!("`{:.40}` is not a whole number", value.as_text()).into()),
    }
}

fn signed_words(number: i64) -> String {
    let sign = if number < 0 { "minus " } else { "" };
    format!("{sign}{}", words(number.unsigned_abs()))
}

fn words(number: u64) -> String {
    let Some((power, name)) = SCALES
        .iter()
        .find(|(power, _)| number >= 10_u64.pow(*power))
    else {
        let number = number as usize;
        return match number {
            ..20 => SMALL[number].to_owned(),
            _ if number.is_multiple_of(10) => TENS[number / 10 - 2].to_owned(),
            _ => format!("{}-{}", TENS[number / 10 - 2], SMALL[number % 10]),
        };
    };
    let unit = 10_u64.pow(*power);
    let head = format!("{} {name}", words(number / unit));
    match number % unit {
        0 => head,
        rest @ ..100 => format!("{head} and {}", words(rest)),
        rest => format!("{head} {}", words(rest)),
    }
}

fn ordinal_words(number: i64) -> String {
    let words = signed_words(number);
    let irregular = IRREGULAR_ORDINALS
        .iter()
        .find_map(|(ending, ordinal)| Some(format!("{}{ordinal}", words.strip_suffix(ending)?)));
    irregular.unwrap_or_else(|| format!("{words}th"))
}

fn ordinal(number: i64) -> String {
    let ending = match (number.unsigned_abs() % 100, number.unsigned_abs() % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{ending}")
}

fn roman(mut number: i64) -> Result<String> {
    if !(1..4000).contains(&number) {
        return Err("Roman numerals go from 1 to 3999".into());
    }
    let mut text = String::new();
    for (worth, numeral) in NUMERALS {
        text += &numeral.repeat((number / worth) as usize);
        number %= worth;
    }
    Ok(text)
}
