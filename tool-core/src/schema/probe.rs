//! Asks a type how it reads one place in its value, by leading its `Deserialize` there and stopping it.
//!
//! A schema does not say whether a member is a plain `Option`, which aliases it has, or whether its text is parsed.
//! The calls that the type makes on a deserializer do. They cannot be seen inside a value that serde buffers, as it does
//! for `flatten` and for internally tagged and untagged enums.

use std::any::type_name;
use std::fmt;
use std::hash::BuildHasher;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

/// A type can wrap itself without end, as `struct Chain(Option<Box<Chain>>)` does.
const MOST_OPTIONS: usize = 8;

/// One step from a value to a part of it.
#[derive(Clone)]
pub(crate) enum Step {
    /// A member and its text, which choose a variant before the next step.
    Tag(String, String),
    Member(String),
    Item,
}

/// What a type did at the end of a path.
#[derive(Debug, Default)]
pub(crate) struct Observed {
    /// The type that reads the member or the item there.
    pub(crate) type_name: &'static str,
    /// How many times it asked whether the value is null.
    pub(crate) options: usize,
    /// The fields of a struct or the variants of an enum, aliases included.
    pub(crate) names: &'static [&'static str],
    /// The type that a string there is handed to.
    pub(crate) text_type: &'static str,
    /// The same for two keys if they name the same field or variant.
    pub(crate) key: u64,
}

impl Observed {
    /// Whether null gives what leaving the member out gives.
    pub(crate) fn is_plain_option(&self) -> bool {
        self.options == 1 && crate::json::option_content(self.type_name).is_some()
    }
}

/// `None` if the type does not show what it does there.
pub(crate) fn probe<T: DeserializeOwned>(path: &[Step]) -> Option<Observed> {
    T::deserialize(Probe { path, options: 0 }).err()?.0
}

/// Every probe ends in this error, so the type never builds a value.
#[derive(Debug)]
struct Stop(Option<Observed>);

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the type is only being inspected")
    }
}

impl std::error::Error for Stop {}

impl de::Error for Stop {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(None)
    }
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [Step],
    options: usize,
}

impl<'a> Probe<'a> {
    fn stop<T>(self, observed: Observed) -> Result<T, Stop> {
        Err(Stop(self.path.is_empty().then_some(Observed {
            options: self.options,
            ..observed
        })))
    }

    fn parts(self) -> Parts<'a> {
        Parts {
            path: self.path,
            key: 0,
        }
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        // `Content` is serde's buffer.
        match type_name::<V::Value>().contains("::content::Content") {
            true => self.stop(Observed::default()),
            false => self.deserialize_map(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        self.stop(Observed {
            text_type: type_name::<V::Value>(),
            ..Observed::default()
        })
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        if self.options == MOST_OPTIONS {
            return Err(Stop(None));
        }
        visitor.visit_some(Self {
            options: self.options + 1,
            ..self
        })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        match self.path.first() {
            Some(Step::Item) => visitor.visit_seq(self.parts()),
            _ => self.stop(Observed::default()),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match self.path.first() {
            Some(Step::Tag(..) | Step::Member(_)) => visitor.visit_map(self.parts()),
            _ => self.stop(Observed {
                names,
                ..Observed::default()
            }),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match self.path.first() {
            Some(Step::Member(_)) => visitor.visit_enum(self.parts()),
            _ => self.stop(Observed {
                names,
                ..Observed::default()
            }),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct tuple_struct
        identifier ignored_any
    }
}

/// A list, an object or a variant that holds only the next step of the path.
struct Parts<'a> {
    path: &'a [Step],
    key: u64,
}

impl Parts<'_> {
    fn read_key<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        let Some(Step::Tag(name, _) | Step::Member(name)) = self.path.first() else {
            return Err(Stop(None));
        };
        // serde's derive reads a key as an enum with a variant for each field.
        let key = seed.deserialize(StrDeserializer::new(name))?;
        self.key = foldhash::quality::FixedState::default().hash_one(std::mem::discriminant(&key));
        Ok(key)
    }

    fn descend<T>(&self, read: impl FnOnce(Probe<'_>) -> Result<T, Stop>) -> Result<T, Stop> {
        let path = self.path.get(1..).ok_or(Stop(None))?;
        // A type that swallows the error has not shown what it does.
        let mut stop = read(Probe { path, options: 0 }).err().unwrap_or(Stop(None));
        if let (Some(observed), []) = (&mut stop.0, path) {
            observed.type_name = type_name::<T>();
            observed.key = self.key;
        }
        Err(stop)
    }
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.descend(|probe| seed.deserialize(probe)).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.read_key(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        if let [Step::Tag(_, text), rest @ ..] = self.path {
            self.path = rest;
            return seed.deserialize(StrDeserializer::new(text));
        }
        self.descend(|probe| seed.deserialize(probe))
    }
}

impl<'de> de::EnumAccess<'de> for Parts<'_> {
    type Error = Stop;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<(S::Value, Self), Stop> {
        Ok((self.read_key(seed)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        self.descend(|probe| probe.stop(Observed::default()))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        self.descend(|probe| seed.deserialize(probe))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Stop> {
        self.descend(|probe| probe.deserialize_seq(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.descend(|probe| probe.deserialize_struct("", names, visitor))
    }
}
