//! Stands between serde_json and a Rust type on the fast path, and tests each value against its
//! [`Check`] as it passes. It gives up at a value that fails, and at `null`.

use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, StrDeserializer};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::check::{Check, ObjectCheck};
use super::guard::{Guard, give_up};

/// Wraps a deserializer, a visitor or a seed.
pub(super) struct Checked<'a, T>(pub(super) T, pub(super) &'a Check);

macro_rules! check {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method(Checked(visitor, self.1))
        }
    )*};
}

macro_rules! check_unless_plain {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            match &self.1.plain {
                Some(vetted) => Guard(self.0, vetted).$method($($name,)* visitor),
                None => self.0.$method($($name,)* Checked(visitor, self.1)),
            }
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Checked<'_, D> {
    type Error = D::Error;

    check! {
        deserialize_any deserialize_option deserialize_map deserialize_bool
        deserialize_char deserialize_str deserialize_string deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    check_unless_plain! {
        deserialize_seq()
        deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    /// The number that was sent lies between the two neighbours of the one that was read.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        let float = f32::deserialize(self.0)?;
        match &self.1.number {
            Some(number)
                if number.admits_float(float.next_down().into())
                    && number.admits_float(float.next_up().into()) =>
            {
                visitor.visit_f32(float)
            }
            _ => give_up(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.deserialize_any(Variant(visitor))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, D::Error> {
        give_up()
    }

    serde::forward_to_deserialize_any! { i128 u128 bytes byte_buf unit unit_struct identifier }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Checked<'_, V> {
    type Value = V::Value;

    fn expecting(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    #[inline]
    fn visit_bool<E: Error>(self, value: bool) -> Result<V::Value, E> {
        if self.1.admits_booleans {
            self.0.visit_bool(value)
        } else {
            give_up()
        }
    }

    #[inline]
    fn visit_u64<E: Error>(self, value: u64) -> Result<V::Value, E> {
        match &self.1.number {
            Some(number) if number.integers.contains(&value.into()) => self.0.visit_u64(value),
            _ => give_up(),
        }
    }

    #[inline]
    fn visit_i64<E: Error>(self, value: i64) -> Result<V::Value, E> {
        match &self.1.number {
            Some(number) if number.integers.contains(&value.into()) => self.0.visit_i64(value),
            _ => give_up(),
        }
    }

    #[inline]
    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        match &self.1.number {
            Some(number) if number.admits_float(value) => self.0.visit_f64(value),
            _ => give_up(),
        }
    }

    #[inline]
    fn visit_str<E: Error>(self, value: &str) -> Result<V::Value, E> {
        match &self.1.text {
            Some(text) if text.admits(value) => self.0.visit_str(value),
            _ => give_up(),
        }
    }

    #[inline]
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(Checked(deserializer, self.1))
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        let Some(list) = &self.1.list else {
            return give_up();
        };
        let mut count = 0;
        let value = self.0.visit_seq(Items {
            access,
            check: &list.items,
            count: &mut count,
        })?;
        if list.count.admits(count) {
            Ok(value)
        } else {
            give_up()
        }
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<V::Value, A::Error> {
        let (object, tag) = match &self.1.object {
            Some(object) => (&**object, None),
            None => read_tag(&mut access, self.1)?,
        };
        let mut members = Members {
            access,
            object,
            tag,
            current: None,
            seen: 0,
            map_keys: Vec::new(),
        };
        let value = self.0.visit_map(&mut members)?;
        if members.are_complete() {
            Ok(value)
        } else {
            give_up()
        }
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Checked<'_, S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Checked(deserializer, self.1))
    }
}

/// Hands a string, or an object of one member, to an enum.
struct Variant<V>(V);

impl<'de, V: Visitor<'de>> Visitor<'de> for Variant<V> {
    type Value = V::Value;

    fn expecting(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<V::Value, E> {
        self.0.visit_enum(StrDeserializer::new(name))
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(MapAccessDeserializer::new(access))
    }
}

struct Items<'a, A> {
    access: A,
    check: &'a Check,
    count: &'a mut usize,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Items<'_, A> {
    type Error = A::Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let item = self.access.next_element_seed(Checked(seed, self.check))?;
        *self.count += usize::from(item.is_some());
        Ok(item)
    }
}

/// The key and the value of a member that has been read ahead.
type Tag<'de> = Option<(&'de str, &'de str)>;

/// Finds the variant by its tag, which must come first, as it does in the schema.
fn read_tag<'a, 'de, A: MapAccess<'de>>(
    access: &mut A,
    check: &'a Check,
) -> Result<(&'a ObjectCheck, Tag<'de>), A::Error> {
    let Some(tagged) = &check.tagged else {
        return give_up();
    };
    let Some((key, name)) = access.next_entry::<&str, &str>()? else {
        return give_up();
    };
    match tagged.variants.iter().find(|(variant, _)| variant == name) {
        Some((_, object)) if key == tagged.tag => Ok((object, Some((key, name)))),
        _ => give_up(),
    }
}

struct Members<'a, 'de, A> {
    access: A,
    object: &'a ObjectCheck,
    tag: Tag<'de>,
    /// For the value whose key was read last.
    current: Option<&'a Check>,
    /// A bit for each named member that has come.
    seen: u64,
    map_keys: Vec<&'de str>,
}

impl<A> Members<'_, '_, A> {
    #[inline]
    fn are_complete(&mut self) -> bool {
        let object = self.object;
        self.seen & object.required == object.required
            && (!object.count.is_limited()
                || object
                    .count
                    .admits(self.seen.count_ones() as usize + self.map_keys.len()))
            && (self.map_keys.is_empty() || are_distinct(&mut self.map_keys))
    }
}

fn are_distinct(keys: &mut [&str]) -> bool {
    keys.sort_unstable();
    keys.windows(2).all(|pair| pair[0] != pair[1])
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Members<'_, 'de, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let key = match self.tag {
            Some((key, _)) => Some(key),
            None => self.access.next_key::<&str>()?,
        };
        let Some(key) = key else { return Ok(None) };
        let object = self.object;
        self.current = match object.members.iter().position(|(name, _)| name == key) {
            Some(index) if self.seen & 1 << index != 0 => None,
            Some(index) => {
                self.seen |= 1 << index;
                Some(&object.members[index].1)
            }
            None => {
                self.map_keys.push(key);
                object.others.as_ref()
            }
        };
        seed.deserialize(BorrowedStrDeserializer::new(key))
            .map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        match (self.tag.take(), self.current) {
            (Some((_, name)), _) => seed.deserialize(BorrowedStrDeserializer::new(name)),
            (None, Some(check)) => self.access.next_value_seed(Checked(seed, check)),
            (None, None) => give_up(),
        }
    }
}
