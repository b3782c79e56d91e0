use std::cmp::Ordering;
use std::fmt;

use serde::{Serialize, Serializer};

/// The digits of the widest integer type, `u128`.
const MOST_INTEGER_DIGITS: i64 = 39;

/// A JSON number as it was spelt. Judging one never goes through a float, so nothing is rounded.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Number(Box<str>);

impl Number {
    /// Accepts JSON's grammar and nothing else: `007` may be a code, and `1,000` has two readings.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        fn digits(text: &[u8]) -> Option<&[u8]> {
            let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then(|| &text[count..])
        }
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let mut rest = unsigned.strip_prefix(b"0").or_else(|| digits(unsigned))?;
        if let [b'.', fraction @ ..] = rest {
            rest = digits(fraction)?;
        }
        if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
            rest = digits(exponent)?;
        }
        rest.is_empty().then(|| Self(text.into()))
    }

    pub(crate) fn integer(value: impl fmt::Display) -> Self {
        Self(value.to_string().into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The nearest float, which is infinite when the number is too large for one.
    pub(crate) fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    /// Whether it is spelt with no point and no exponent.
    pub(crate) fn is_plain_integer(&self) -> bool {
        !self
            .0
            .bytes()
            .any(|byte| matches!(byte, b'.' | b'e' | b'E'))
    }

    /// Whether its value is whole, as with `2.0` and `1e3`.
    pub(crate) fn is_whole(&self) -> bool {
        self.is_plain_integer() || self.exact().exponent >= 0
    }

    pub(crate) fn fits_64_bits(&self) -> bool {
        self.0.parse::<u64>().is_ok() || self.0.parse::<i64>().is_ok()
    }

    /// Whether the nearest float prints as this same value.
    pub(crate) fn survives_f64(&self) -> bool {
        Self::parse(&format!("{:e}", self.to_f64()))
            .is_some_and(|float| float.exact() == self.exact())
    }

    /// Respells `2.0`, `1e3` or `-0` as serde reads an integer. Other numbers stay as they are.
    pub(crate) fn spell_as_integer(&mut self) {
        if self.is_plain_integer() && &*self.0 != "-0" {
            return;
        }
        let exact = self.exact();
        if exact.digits.is_empty() {
            self.0 = "0".into();
        } else if exact.exponent >= 0 && exact.magnitude() <= MOST_INTEGER_DIGITS {
            let zeros = "0".repeat(exact.exponent as usize);
            self.0 = format!("{}{}{zeros}", exact.sign(), exact.digits).into();
        }
    }

    /// Marks an integer past 64 bits as one that may be rounded.
    pub(crate) fn spell_as_float(&mut self) {
        if self.is_plain_integer() && !self.fits_64_bits() {
            self.0 = format!("{}.0", self.0).into();
        }
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        if let (Ok(a), Ok(b)) = (self.0.parse::<i64>(), other.0.parse::<i64>()) {
            return a.cmp(&b);
        }
        let a = self.exact();
        let b = other.exact();
        let size = (a.magnitude(), &a.digits).cmp(&(b.magnitude(), &b.digits));
        a.signum()
            .cmp(&b.signum())
            .then(if a.negative { size.reverse() } else { size })
    }

    pub(crate) fn is_multiple_of(&self, step: &Self) -> bool {
        let value = self.exact();
        let step = step.exact();
        let Ok(divisor) = step.digits.parse::<u64>().map(u128::from) else {
            return value.digits.is_empty() || value == step;
        };
        // A 64-bit divisor has at most 64 factors of two or five, so further zeros change nothing.
        let zeros =
            std::iter::repeat_n(b'0', (value.exponent - step.exponent).clamp(0, 64) as usize);
        let digits = value.digits.bytes().chain(zeros);
        let remainder = digits.fold(0, |rest, digit| {
            (rest * 10 + u128::from(digit - b'0')) % divisor
        });
        value.digits.is_empty() || (value.exponent >= step.exponent && remainder == 0)
    }

    pub(crate) fn exact(&self) -> Exact {
        let (mantissa, power) = self.0.split_once(['e', 'E']).unwrap_or((&self.0, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let far = if power.starts_with('-') {
            i32::MIN
        } else {
            i32::MAX
        };
        let power = i64::from(power.parse().unwrap_or(far));
        let all = [whole.trim_start_matches('-'), fraction].concat();
        let significant = all.trim_end_matches('0');
        let exponent = power - fraction.len() as i64 + (all.len() - significant.len()) as i64;
        match significant.trim_start_matches('0') {
            "" => Exact::default(),
            digits => Exact {
                negative: whole.starts_with('-'),
                digits: digits.to_owned(),
                exponent,
            },
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0.parse(), self.0.parse()) {
            (Ok(unsigned), _) => serializer.serialize_u64(unsigned),
            (_, Ok(signed)) => serializer.serialize_i64(signed),
            _ => serializer.serialize_f64(self.to_f64()),
        }
    }
}

/// `digits` times ten to the `exponent`. The digits neither start nor end with zero.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Exact {
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Exact {
    fn magnitude(&self) -> i64 {
        self.digits.len() as i64 + self.exponent
    }

    fn signum(&self) -> i8 {
        if self.negative {
            -1
        } else {
            i8::from(!self.digits.is_empty())
        }
    }

    fn sign(&self) -> &'static str {
        if self.negative { "-" } else { "" }
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}0{}e{}", self.sign(), self.digits, self.exponent)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn number(text: &str) -> Number {
        Number::parse(text).unwrap()
    }

    #[test]
    fn whole_numbers_are_respelt_without_rounding() {
        for (text, want) in [
            ("2.0", "2"),
            ("-0", "0"),
            ("1.5e1", "15"),
            ("9007199254740993.0", "9007199254740993"),
            ("2.5", "2.5"),
            ("1e99999999999999999999", "1e99999999999999999999"),
        ] {
            let mut number = number(text);
            number.spell_as_integer();
            assert_eq!(number.as_str(), want);
        }
    }

    #[test]
    fn multiples_are_exact() {
        assert!(number("0.3").is_multiple_of(&number("0.1")));
        assert!(number("1e300").is_multiple_of(&number("1024")));
        assert!(!number("0.35").is_multiple_of(&number("0.1")));
        assert!(!number("9007199254740993").is_multiple_of(&number("2")));
    }

    proptest! {
        #![proptest_config(crate::json::parse::tests::seeded())]

        #[test]
        fn the_grammar_is_that_of_json(text in "[-+.eE0-9]{0,4}") {
            prop_assert_eq!(Number::parse(&text).is_some(), text.parse::<serde_json::Number>().is_ok());
        }

        #[test]
        fn order_is_that_of_floats(a in prop::num::f64::NORMAL | prop::num::f64::ZERO, b in -1e3..1e3_f64) {
            let ours = number(&format!("{a:e}")).compare(&number(&b.to_string()));
            prop_assert_eq!(Some(ours), a.partial_cmp(&b));
        }
    }
}
