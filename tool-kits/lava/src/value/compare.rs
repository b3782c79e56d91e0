//! Lava's comparisons, which read text as the number, date or boolean that it is compared with.

use std::cmp::Ordering;

use super::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Contains,
}

impl Comparison {
    pub(crate) fn holds(self, left: &Value, right: &Value) -> bool {
        match self {
            Self::Equal => left.equals(right),
            Self::NotEqual => !left.equals(right),
            Self::Less => left.order(right).is_some_and(Ordering::is_lt),
            Self::AtMost => left.order(right).is_some_and(Ordering::is_le),
            Self::Greater => left.order(right).is_some_and(Ordering::is_gt),
            Self::AtLeast => left.order(right).is_some_and(Ordering::is_ge),
            Self::Contains => left.contains(right),
        }
    }
}

impl Value {
    pub(crate) fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Empty, value) | (value, Self::Empty) => value.is_empty(),
            (Self::Blank, value) | (value, Self::Blank) => value.is_blank(),
            (Self::Null, Self::Null) => true,
            (Self::Bool(own), Self::Bool(theirs)) => own == theirs,
            (Self::Bool(flag), Self::Text(text)) | (Self::Text(text), Self::Bool(flag)) => {
                text.eq_ignore_ascii_case(if *flag { "true" } else { "false" })
            }
            (Self::List(own), Self::List(theirs)) => {
                own.len() == theirs.len() && own.iter().zip(theirs.iter()).all(|(a, b)| a.equals(b))
            }
            _ => match self.entries().zip(other.entries()) {
                Some((own, theirs)) => {
                    own.len() == theirs.len()
                        && own
                            .iter()
                            .all(|(key, a)| theirs.get(key).is_some_and(|b| a.equals(b)))
                }
                None => self.order(other) == Some(Ordering::Equal),
            },
        }
    }

    fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(own), Self::Integer(theirs)) => Some(own.cmp(theirs)),
            (Self::Text(own), Self::Text(theirs)) => Some((**own).cmp(theirs)),
            (Self::Date(_), _) | (_, Self::Date(_)) => {
                Some(self.as_written_date()?.cmp(&other.as_written_date()?))
            }
            _ => Some(self.as_decimal()?.cmp(&other.as_decimal()?)),
        }
    }

    pub(crate) fn contains(&self, part: &Self) -> bool {
        match self {
            _ if !part.is_true() => false,
            Self::Text(text) => text.contains(&*part.as_text()),
            Self::List(list) => list.iter().any(|item| item.equals(part)),
            _ => self
                .entries()
                .is_some_and(|entries| entries.contains_key(&*part.as_text())),
        }
    }

    /// A total order, as sorting needs: by kind first, with null last.
    pub(crate) fn sorting(&self, other: &Self) -> Ordering {
        let rank = |value: &Self| match value {
            Self::Bool(flag) => u8::from(*flag),
            Self::Integer(_) | Self::Decimal(_) => 2,
            Self::Date(_) => 3,
            Self::Text(_) => 4,
            _ => 5,
        };
        rank(self)
            .cmp(&rank(other))
            .then_with(|| self.order(other).unwrap_or(Ordering::Equal))
    }
}
