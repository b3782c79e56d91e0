//! Reads parsed TOML into our types. An error has the key and the place at fault, and says what was expected from
//! what the type asked for. It never quotes a value, which may be a secret.

use std::fmt;
use std::ops::Range;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use serde_spanned::de::{SpannedDeserializer, is_spanned};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::suggestion;

#[derive(Debug)]
pub(super) struct Mistake {
    pub(super) place: Option<Range<usize>>,
    pub(super) message: String,
}

pub(super) fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, Mistake> {
    let table = DeTable::parse(text).map_err(|error| Mistake {
        place: error.span(),
        message: error.message().trim().to_owned(),
    })?;
    let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    Node {
        key: String::new(),
        value: &root,
    }
    .read(std::marker::PhantomData)
}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self {
            place: None,
            message: message.to_string(),
        }
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::custom(format!("expected {expected}"))
    }

    fn invalid_value(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::custom(format!("expected {expected}"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        let advice = suggestion(key, known.iter().copied());
        let advice = if advice.is_empty() { "." } else { &advice };
        Self::custom(format!(
            "there is no key `{key}`{advice} The keys here are {}.",
            known.join(", ")
        ))
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Mistake {}

/// A value with its whole key, such as `mcp.wiki.args[2]`.
#[derive(Clone)]
struct Node<'a> {
    key: String,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'de> Node<'de> {
    /// The innermost value at fault is the one that is named.
    fn read<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Mistake> {
        seed.deserialize(self.clone())
            .map_err(|mistake| match mistake.place {
                Some(_) => mistake,
                None => Mistake {
                    place: Some(self.value.span()),
                    message: format!("`{}`: {mistake}", self.key),
                },
            })
    }

    fn visit_if<V: Visitor<'de>>(
        self,
        fits: fn(&DeValue<'de>) -> bool,
        wanted: &str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        if fits(self.value.get_ref()) {
            de::Deserializer::deserialize_any(self, visitor)
        } else {
            Err(expected(wanted))
        }
    }

    fn visit_count<V: Visitor<'de>>(self, most: u64, visitor: V) -> Result<V::Value, Mistake> {
        let digits = self.value.get_ref().as_integer();
        match digits.and_then(|digits| u64::from_str_radix(digits.as_str(), digits.radix()).ok()) {
            Some(count) if count <= most => visitor.visit_u64(count),
            Some(_) => Err(expected(&format!("a whole number of at most {most}"))),
            None => Err(expected(
                "a whole number that is not negative, without quotes",
            )),
        }
    }
}

fn expected(wanted: &str) -> Mistake {
    de::Error::custom(format!("expected {wanted}"))
}

impl<'de> de::Deserializer<'de> for Node<'de> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.value.get_ref() {
            DeValue::String(text) => visitor.visit_str(text),
            DeValue::Boolean(flag) => visitor.visit_bool(*flag),
            DeValue::Integer(digits) => {
                if let Ok(number) = u64::from_str_radix(digits.as_str(), digits.radix()) {
                    return visitor.visit_u64(number);
                }
                let number = i64::from_str_radix(digits.as_str(), digits.radix());
                visitor.visit_i64(number.map_err(|_| expected("a number that fits 64 bits"))?)
            }
            DeValue::Float(digits) => match digits.as_str().parse::<f64>() {
                Ok(number) if number.is_finite() => visitor.visit_f64(number),
                _ => Err(expected("a finite number")),
            },
            DeValue::Datetime(time) => visitor.visit_string(time.to_string()),
            DeValue::Array(items) => {
                let node = |(index, value)| Node {
                    key: format!("{}[{index}]", self.key),
                    value,
                };
                visitor.visit_seq(Items(items.iter().enumerate().map(node)))
            }
            DeValue::Table(table) => visitor.visit_map(Members {
                table: &self.key,
                rest: table.iter(),
                value: None,
            }),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.visit_if(DeValue::is_bool, "true or false, without quotes", visitor)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.visit_count(u32::MAX.into(), visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.visit_count(u64::MAX, visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.visit_if(DeValue::is_str, "text in quotes", visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.visit_if(DeValue::is_array, "a list, as in [..]", visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.visit_if(DeValue::is_table, "a table, as in { name = .. }", visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        if is_spanned(name) {
            let place = self.value.span();
            return visitor.visit_map(SpannedDeserializer::new(self, place));
        }
        self.deserialize_map(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct enum
        identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Mistake> for Node<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Items<I>(I);

impl<'de, I: Iterator<Item = Node<'de>>> de::SeqAccess<'de> for Items<I> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        self.0.next().map(|node| node.read(seed)).transpose()
    }
}

struct Members<'a, 'de, I> {
    table: &'a str,
    rest: I,
    value: Option<Node<'de>>,
}

impl<'de, I> de::MapAccess<'de> for Members<'_, 'de, I>
where
    I: Iterator<Item = (&'de Spanned<DeString<'de>>, &'de Spanned<DeValue<'de>>)>,
{
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let Some((name, value)) = self.rest.next() else {
            return Ok(None);
        };
        let key = if self.table.is_empty() {
            name.get_ref().to_string()
        } else {
            format!("{}.{}", self.table, name.get_ref())
        };
        self.value = Some(Node { key, value });
        let read = seed.deserialize(Name(name));
        read.map(Some).map_err(|mistake| Mistake {
            place: Some(name.span()),
            ..mistake
        })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        self.value
            .take()
            .ok_or_else(|| expected("a key"))?
            .read(seed)
    }
}

/// The last part of a key.
struct Name<'a>(&'a Spanned<DeString<'a>>);

impl<'de> de::Deserializer<'de> for Name<'de> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_str(self.0.get_ref())
    }

    /// The only struct that a name is read as is `Spanned`.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_map(SpannedDeserializer::new(&**self.0.get_ref(), self.0.span()))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct newtype_struct
        seq tuple tuple_struct map enum identifier ignored_any
    }
}
