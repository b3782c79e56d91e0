//! Watches a result go by on its way to serde_json, which alone would write NaN as `null` and an
//! `Err` as an ordinary object.

use std::any::type_name;
use std::cell::Cell;

use serde::ser::{self, Error, Serialize, Serializer};

/// What the result turned out to be, once past any `Some`, `Ok` and newtype around it.
pub(super) enum Top {
    Value,
    Text(String),
    Unit,
    /// What was written is the content of an `Err`.
    Err,
}

/// Wraps a value, a serializer or one of its compounds.
pub(super) struct Checked<'a, T> {
    inner: T,
    /// Present until the walk enters a list or an object.
    top: Option<&'a Cell<Top>>,
}

impl<'a, T> Checked<'a, T> {
    pub(super) fn top(inner: T, top: &'a Cell<Top>) -> Self {
        Self {
            inner,
            top: Some(top),
        }
    }

    fn nested(inner: T) -> Self {
        Self { inner, top: None }
    }
}

impl<T: Serialize + ?Sized> Serialize for Checked<'_, &T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // `()` and `Value::Null` serialise alike, and `TypeId` is not to be had for a borrowed result.
        if let Some(top) = self.top
            && type_name::<T>() == type_name::<()>()
        {
            top.set(Top::Unit);
        }
        self.inner.serialize(Checked {
            inner: serializer,
            top: self.top,
        })
    }
}

macro_rules! pass_on {
    ($($method:ident($type:ty),)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            self.inner.$method(value)
        }
    )*};
}

macro_rules! open {
    ($($method:ident($($name:ident: $type:ty),*) -> $compound:ident;)*) => {$(
        type $compound = Checked<'a, S::$compound>;

        #[inline]
        fn $method(self, $($name: $type),*) -> Result<Self::$compound, S::Error> {
            self.inner.$method($($name),*).map(Checked::nested)
        }
    )*};
}

fn finite<E: Error>(value: f64) -> Result<(), E> {
    if value.is_finite() {
        Ok(())
    } else {
        Err(E::custom(format_args!(
            "it holds {value}, which is not a finite number"
        )))
    }
}

impl<'a, S: Serializer> Serializer for Checked<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    pass_on! {
        serialize_bool(bool), serialize_bytes(&[u8]), serialize_unit_struct(&'static str),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128),
    }

    open! {
        serialize_seq(length: Option<usize>) -> SerializeSeq;
        serialize_tuple(length: usize) -> SerializeTuple;
        serialize_tuple_struct(name: &'static str, length: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, length: usize) -> SerializeTupleVariant;
        serialize_map(length: Option<usize>) -> SerializeMap;
        serialize_struct(name: &'static str, length: usize) -> SerializeStruct;
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, length: usize) -> SerializeStructVariant;
    }

    fn serialize_f32(self, value: f32) -> Result<S::Ok, S::Error> {
        finite(value.into()).and_then(|()| self.inner.serialize_f32(value))
    }

    fn serialize_f64(self, value: f64) -> Result<S::Ok, S::Error> {
        finite(value).and_then(|()| self.inner.serialize_f64(value))
    }

    fn serialize_char(self, value: char) -> Result<S::Ok, S::Error> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result<S::Ok, S::Error> {
        let Some(top) = self.top else {
            return self.inner.serialize_str(value);
        };
        top.set(Top::Text(value.to_owned()));
        self.inner.serialize_unit()
    }

    fn serialize_none(self) -> Result<S::Ok, S::Error> {
        self.inner.serialize_none()
    }

    fn serialize_unit(self) -> Result<S::Ok, S::Error> {
        self.inner.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.inner.serialize_some(&Checked {
            inner: value,
            top: self.top,
        })
    }

    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
    ) -> Result<S::Ok, S::Error> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(
            name,
            &Checked {
                inner: value,
                top: self.top,
            },
        )
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        match (self.top, name, variant) {
            (Some(top), "Result", "Ok") => Checked::top(value, top).serialize(self.inner),
            (Some(top), "Result", "Err") => {
                top.set(Top::Err);
                value.serialize(self.inner)
            }
            _ => {
                self.inner
                    .serialize_newtype_variant(name, index, variant, &Checked::nested(value))
            }
        }
    }
}

macro_rules! compounds {
    ($($compound:ident { $(fn $method:ident($($key:ident)?);)* })*) => {$(
        impl<C: ser::$compound> ser::$compound for Checked<'_, C> {
            type Ok = C::Ok;
            type Error = C::Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<(), C::Error> {
                self.inner.$method($($key,)? &Checked::nested(value))
            })*

            #[inline]
            fn end(self) -> Result<C::Ok, C::Error> {
                self.inner.end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq { fn serialize_element(); }
    SerializeTuple { fn serialize_element(); }
    SerializeTupleStruct { fn serialize_field(); }
    SerializeTupleVariant { fn serialize_field(); }
    SerializeMap { fn serialize_key(); fn serialize_value(); }
    SerializeStruct { fn serialize_field(key); }
    SerializeStructVariant { fn serialize_field(key); }
}
