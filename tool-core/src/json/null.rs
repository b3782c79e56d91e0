//! Hands an explicit null to a member that is an `Option` of an `Option`.
//!
//! serde would stop at the outer `Option`, and so give `None`, as it does for a member that was left out.

use std::any::type_name;

use serde::de::{Deserializer, Visitor};

use super::de::Refusal;

/// A null inside this many `Some`s.
#[derive(Clone, Copy)]
pub(super) struct WrappedNull(pub(super) usize);

impl<'de> Deserializer<'de> for WrappedNull {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.0.checked_sub(1) {
            Some(rest) => visitor.visit_some(Self(rest)),
            None => visitor.visit_unit(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// What follows `Option<` in a type's name, if it is an `Option`.
pub(crate) fn option_content(name: &str) -> Option<&str> {
    name.strip_prefix(type_name::<Option<()>>().strip_suffix("()>")?)
}

pub(super) fn is_double_option<T>() -> bool {
    option_content(type_name::<T>())
        .and_then(option_content)
        .is_some()
}
