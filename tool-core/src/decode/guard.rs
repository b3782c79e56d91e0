//! Stands between serde_json and a Rust type on the fast path, and gives up wherever serde would
//! accept what the schema does not: unknown keys, aliases, a struct sent as a list, repeated keys
//! in a map, `#[serde(other)]`, and anything that a type buffers, as flattened and tagged ones do.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashSet;
use serde::de::value::StrDeserializer;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::schema::rules::Rules;

/// Knows which lists of fields or variants hold only names that the schema has, and so no alias.
pub struct Vetted {
    names: HashSet<String>,
    /// The lists are static, so the end address of one that passed is all there is to remember.
    passed: [AtomicUsize; 32],
}

impl Vetted {
    pub(super) fn new(rules: &Rules) -> Self {
        let choices = rules
            .iter()
            .filter_map(|rule| rule.choices.as_ref())
            .map(|choices| &choices.strings);
        let names = rules
            .iter()
            .map(|rule| &rule.names)
            .chain(choices)
            .flat_map(|names| names.iter());
        Self {
            names: names.map(str::to_owned).collect(),
            passed: Default::default(),
        }
    }

    #[inline]
    fn admits(&self, list: &'static [&'static str]) -> bool {
        let end = list.as_ptr_range().end.addr();
        let slot = &self.passed[end / size_of::<&str>() % self.passed.len()];
        slot.load(Relaxed) == end || self.examine(list, slot, end)
    }

    #[cold]
    fn examine(&self, list: &[&str], slot: &AtomicUsize, end: usize) -> bool {
        let passes = list.iter().all(|name| self.names.contains(*name));
        if passes && !list.is_empty() {
            slot.store(end, Relaxed);
        }
        passes
    }
}

/// Wraps a deserializer, a visitor, an access or a seed.
pub(super) struct Guard<'a, T>(pub(super) T, pub(super) &'a Vetted);

#[cold]
pub(super) fn give_up<T, E: Error>() -> Result<T, E> {
    Err(E::custom(""))
}

macro_rules! pass_on {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method(visitor)
        }
    )*};
}

macro_rules! guard {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($name,)* Guard(visitor, self.1))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Guard<'_, D> {
    type Error = D::Error;

    pass_on! {
        deserialize_bool deserialize_char deserialize_str deserialize_string deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    guard! {
        deserialize_option()
        deserialize_seq()
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match f32::deserialize(self.0)? {
            float if float.is_finite() => visitor.visit_f32(float),
            _ => give_up(),
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        if !self.1.admits(fields) {
            return give_up();
        }
        self.0
            .deserialize_struct(name, fields, Fields(visitor, self.1))
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        if !self.1.admits(variants) {
            return give_up();
        }
        self.0.deserialize_str(UnitVariant(visitor, variants))
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, D::Error> {
        give_up()
    }

    serde::forward_to_deserialize_any! { bytes byte_buf unit unit_struct map identifier ignored_any }
}

/// `null` is left to the walk: for a member it means "left out", which need not be `None`.
impl<'de, V: Visitor<'de>> Visitor<'de> for Guard<'_, V> {
    type Value = V::Value;

    fn expecting(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    #[inline]
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(Guard(deserializer, self.1))
    }

    #[inline]
    fn visit_newtype_struct<D: Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(Guard(deserializer, self.1))
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.0.visit_seq(Guard(items, self.1))
    }
}

struct Fields<'a, V>(V, &'a Vetted);

impl<'de, V: Visitor<'de>> Visitor<'de> for Fields<'_, V> {
    type Value = V::Value;

    fn expecting(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Guard(members, self.1))
    }
}

struct UnitVariant<V>(V, &'static [&'static str]);

impl<'de, V: Visitor<'de>> Visitor<'de> for UnitVariant<V> {
    type Value = V::Value;

    fn expecting(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    #[inline]
    fn visit_str<E: Error>(self, name: &str) -> Result<V::Value, E> {
        if self.1.contains(&name) {
            self.0.visit_enum(StrDeserializer::new(name))
        } else {
            give_up()
        }
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Guard(seed, self.1))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Guard(seed, self.1))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Guard<'_, S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Guard(deserializer, self.1))
    }
}
