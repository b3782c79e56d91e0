//! Reads Rust values out of the tree, and says where in it a type refused.

use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Visitor};
use serde::forward_to_deserialize_any;

use super::null::{WrappedNull, is_double_option};
use super::{Json, Number};
use crate::Fault;

/// A type's refusal of a value.
#[derive(Debug, Default)]
pub struct Refusal {
    pub(crate) reason: String,
    /// The positions of the items and members that lead to the value, innermost first.
    pub(crate) trail: Vec<usize>,
    /// Not empty if the value was read, and its own validation refused it.
    pub(crate) faults: Vec<Fault>,
}

impl Refusal {
    fn inside(mut self, position: usize) -> Self {
        self.trail.push(position);
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Refusal {}

impl de::Error for Refusal {
    fn custom<T: fmt::Display>(reason: T) -> Self {
        Self {
            reason: reason.to_string(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tree<'a>(pub(crate) &'a Json, pub(crate) Wrapping<'a>);

/// The keys whose null is handed over inside `Some`s, and how many.
pub(crate) type Wrapping<'a> = &'a [(&'a str, usize)];

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
            match self.digits() {
                Some(digits) => visitor.$visit(digits.parse().map_err(|_| out_of_range(<$type>::MIN, <$type>::MAX))?),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

macro_rules! every_integer {
    () => {
        integers! {
            deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
            deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
            deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
            deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128,
        }
    };
}

fn out_of_range(least: impl fmt::Display, most: impl fmt::Display) -> Refusal {
    Refusal::custom(format_args!("expected an integer from {least} to {most}"))
}

fn finite<F: Into<f64> + Copy>(float: Option<F>) -> Result<F, Refusal> {
    float
        .filter(|&float| float.into().is_finite())
        .ok_or_else(|| Refusal::custom("the number is too large"))
}

fn visit_number<'de, V: Visitor<'de>>(number: &Number, visitor: V) -> Result<V::Value, Refusal> {
    let text = number.as_str();
    if let Ok(unsigned) = text.parse() {
        visitor.visit_u64(unsigned)
    } else if let Ok(signed @ ..0) = text.parse() {
        visitor.visit_i64(signed)
    } else if !number.is_plain_integer() || number.survives_f64() {
        visitor.visit_f64(finite(Some(number.to_f64()))?)
    } else {
        Err(Refusal::custom(
            "an integer past 64 bits would lose digits here; send it as a string",
        ))
    }
}

impl<'de> Tree<'de> {
    /// Reads the value of a member, where null can differ from absence.
    pub(crate) fn read_member<S: DeserializeSeed<'de>>(
        self,
        key: &str,
        seed: S,
    ) -> Result<S::Value, Refusal> {
        let wrapped = || self.1.iter().find(|(name, _)| *name == key);
        match self.0 {
            Json::Null if is_double_option::<S::Value>() => seed.deserialize(WrappedNull(1)),
            Json::Null if let Some(&(_, depth)) = wrapped() => seed.deserialize(WrappedNull(depth)),
            _ => seed.deserialize(self),
        }
    }

    fn digits(&self) -> Option<&str> {
        self.0.as_number().map(Number::as_str)
    }
}

impl<'de> Deserializer<'de> for Tree<'de> {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.0 {
            Json::Null | Json::Faulty => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(*value),
            Json::Number(number) => visit_number(number, visitor),
            Json::String(text) => visitor.visit_borrowed_str(text),
            Json::Array(items) => visitor.visit_seq(Items(items.iter().enumerate(), self.1)),
            Json::Object(object) => visitor.visit_map(Members::new(object, self.1)),
        }
    }

    every_integer!();

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.digits() {
            Some(digits) => visitor.visit_f32(finite(digits.parse().ok())?),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.digits() {
            Some(digits) => visitor.visit_f64(finite(digits.parse().ok())?),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.0 {
            Json::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        // Only serde_json's own deserializers can make a `RawValue`.
        if name.starts_with("$serde_json") {
            return self
                .0
                .to_value()
                .deserialize_newtype_struct(name, visitor)
                .map_err(Refusal::custom);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        match self.0 {
            Json::String(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Json::Object(object) => {
                visitor.visit_enum(MapAccessDeserializer::new(Members::new(object, self.1)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Refusal> {
        // Stepping over a faulty item would shift the rest into the wrong places.
        if self.0.items().contains(&Json::Faulty) {
            return Err(Refusal::default());
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Refusal> {
        Err(Refusal::custom(
            "the tool does not read this member; leave it out",
        ))
    }

    forward_to_deserialize_any! {
        bool char str string bytes byte_buf unit unit_struct seq map struct identifier
    }
}

struct Items<'a>(
    std::iter::Enumerate<std::slice::Iter<'a, Json>>,
    Wrapping<'a>,
);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Refusal;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let next = self.0.find(|(_, item)| !matches!(item, Json::Faulty));
        next.map(|(position, item)| {
            seed.deserialize(Tree(item, self.1))
                .map_err(|refusal| refusal.inside(position))
        })
        .transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct Members<'a> {
    rest: std::iter::Enumerate<std::slice::Iter<'a, (String, Json)>>,
    current: (usize, &'a str, &'a Json),
    wrapping: Wrapping<'a>,
}

impl<'a> Members<'a> {
    fn new(members: &'a [(String, Json)], wrapping: Wrapping<'a>) -> Self {
        Self {
            rest: members.iter().enumerate(),
            current: (0, "", &Json::Null),
            wrapping,
        }
    }
}

impl<'de> de::MapAccess<'de> for Members<'de> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let Some((position, (key, value))) = self
            .rest
            .find(|(_, (_, value))| !matches!(value, Json::Faulty))
        else {
            return Ok(None);
        };
        self.current = (position, key, value);
        seed.deserialize(Key(key))
            .map(Some)
            .map_err(|refusal| refusal.inside(position))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        let (position, key, value) = self.current;
        Tree(value, self.wrapping)
            .read_member(key, seed)
            .map_err(|refusal| refusal.inside(position))
    }
}

/// A key, which a map may read as a number, a boolean or a variant.
struct Key<'a>(&'a str);

impl Key<'_> {
    /// `01` is not read as a number: beside `1`, one of the two entries would be lost.
    fn digits(&self) -> Option<&str> {
        (self.0 != "-0" && Number::parse(self.0).is_some()).then_some(self.0)
    }
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_borrowed_str(self.0)
    }

    every_integer!();

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_bool(self.0.parse().map_err(Refusal::custom)?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}
