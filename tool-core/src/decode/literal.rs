//! The traits by which the compiler judges whether an `#[arg]` option fits its parameter's type.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

use super::parameter::{Absent, Parameter};
use crate::json::Json;

impl<T> Parameter<T> {
    /// `show` is the probe for whether the default can go into the schema.
    pub fn default(mut self, make: fn() -> T, show: impl FnOnce(T) -> Shown) -> Self {
        self.absent = Absent::Default(make);
        self.declaration.required = false;
        let mut shown = show(make()).0;
        shown.iter_mut().for_each(Json::sort_keys);
        self.keyword("default", shown)
    }

    pub fn constraint(self, keyword: &str, value: Shown) -> Self {
        self.keyword(keyword, value.0)
    }
}

/// A value as it stands in a schema.
pub struct Shown(Option<Json>);

/// `Show(value).show()` finds this method if the value is `Serialize`, and else [`NotShown`]'s.
pub struct Show<T>(pub T);

impl<T: Serialize> Show<T> {
    pub fn show(self) -> Shown {
        Shown(Json::of(&self.0))
    }
}

pub trait NotShown: Sized {
    fn show(self) -> Shown {
        Shown(None)
    }
}

impl<T> NotShown for Show<T> {}

#[diagnostic::on_unimplemented(
    message = "`min` and `max` need a number, and this parameter is a `{Self}`",
    label = "not for this type",
    note = "text and lists take `min_len` and `max_len`; your own type takes `#[schemars(range(..))]` on its field"
)]
pub trait Numeric {
    type Bound: Serialize + FromWhole;
}

#[diagnostic::on_unimplemented(
    message = "`min_len` and `max_len` need text, a list or a map, and this parameter is a `{Self}`",
    label = "not for this type",
    note = "numbers take `min` and `max`; your own type takes `#[schemars(length(..))]` on its field"
)]
pub trait HasLength {
    const KEYWORDS: [&'static str; 2];
}

#[diagnostic::on_unimplemented(
    message = "`pattern` needs text, and this parameter is a `{Self}`",
    label = "not for this type",
    note = "your own type takes `#[schemars(regex(pattern = ..))]` on its field"
)]
pub trait Textual {}

/// A type that a whole-number literal can stand for. The compiler checks its range as a `Literal`.
pub trait FromWhole {
    type Literal;
    fn from_whole(literal: Self::Literal) -> Self;
}

/// A type that a value of type `V` can be the default of.
#[diagnostic::on_unimplemented(
    message = "this value does not fit a `{Self}`",
    label = "write a `{Self}` here"
)]
pub trait FromDefault<V> {
    fn from_default(value: V) -> Self;
}

/// Types a literal as the parameter would, so that the compiler checks its range. Where the
/// parameter cannot take it, [`Misfit`]'s methods are found instead, and the mistake gives one error.
pub struct Fit<T>(pub PhantomData<T>);

impl<T: FromWhole> Fit<T> {
    pub fn whole(self, literal: T::Literal) -> T {
        T::from_whole(literal)
    }
}

impl<T: Numeric> Fit<T> {
    pub fn whole_bound(self, literal: <T::Bound as FromWhole>::Literal) -> Shown {
        Show(T::Bound::from_whole(literal)).show()
    }

    pub fn other_bound<V>(self, value: V) -> Shown
    where
        T::Bound: FromDefault<V>,
    {
        Show(T::Bound::from_default(value)).show()
    }
}

pub trait Misfit<T>: Sized {
    fn whole<V>(self, literal: V) -> T
    where
        T: FromDefault<V>,
    {
        T::from_default(literal)
    }

    fn whole_bound(self, _: i128) -> Shown {
        Shown(None)
    }

    fn other_bound<V>(self, _: V) -> Shown {
        Shown(None)
    }
}

impl<T> Misfit<T> for Fit<T> {}

pub fn bound<T: Numeric>(value: Shown) -> Shown {
    value
}

pub fn length_keyword<T: HasLength>(upper: bool) -> &'static str {
    T::KEYWORDS[usize::from(upper)]
}

pub fn pattern<T: Textual>(pattern: &str) -> Shown {
    Show(pattern).show()
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Numeric for $type { type Bound = $type; }
        #[diagnostic::do_not_recommend]
        impl Numeric for NonZero<$type> { type Bound = $type; }
        impl FromWhole for $type {
            type Literal = Self;
            fn from_whole(literal: Self) -> Self { literal }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

macro_rules! floats {
    ($($type:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Numeric for $type { type Bound = $type; }
        impl FromWhole for $type {
            type Literal = i64;
            fn from_whole(literal: i64) -> Self { literal as Self }
        }
    )*};
}

floats!(f32 f64);

macro_rules! texts {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Textual for $type {}
        #[diagnostic::do_not_recommend]
        impl HasLength for $type { const KEYWORDS: [&'static str; 2] = ["minLength", "maxLength"]; }
        #[diagnostic::do_not_recommend]
        impl FromDefault<&'static str> for $type {
            fn from_default(text: &'static str) -> Self { text.into() }
        }
        #[diagnostic::do_not_recommend]
        impl FromDefault<&'static str> for Option<$type> {
            fn from_default(text: &'static str) -> Self { Some(text.into()) }
        }
    )*};
}

texts!(String, Box<str>, Arc<str>, Cow<'static, str>, PathBuf);

macro_rules! lengths {
    ($keywords:expr; $([$($generic:ident),*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generic),*> HasLength for $type { const KEYWORDS: [&'static str; 2] = $keywords; }
    )*};
}

lengths!(["minItems", "maxItems"]; [T] Vec<T>, [T] Box<[T]>, [T] VecDeque<T>, [T] LinkedList<T>, [T] BTreeSet<T>, [T, S] HashSet<T, S>);
lengths!(["minProperties", "maxProperties"]; [K, V] BTreeMap<K, V>, [K, V, S] HashMap<K, V, S>, [] Map<String, Value>);

#[diagnostic::do_not_recommend]
impl<T: Numeric> Numeric for Option<T> {
    type Bound = T::Bound;
}

#[diagnostic::do_not_recommend]
impl<T: HasLength> HasLength for Option<T> {
    const KEYWORDS: [&'static str; 2] = T::KEYWORDS;
}

#[diagnostic::do_not_recommend]
impl<T: Textual> Textual for Option<T> {}

impl<T: FromWhole> FromWhole for Option<T> {
    type Literal = T::Literal;

    fn from_whole(literal: T::Literal) -> Self {
        Some(T::from_whole(literal))
    }
}

#[diagnostic::do_not_recommend]
impl<T> FromDefault<T> for T {
    fn from_default(value: T) -> Self {
        value
    }
}

#[diagnostic::do_not_recommend]
impl<T> FromDefault<T> for Option<T> {
    fn from_default(value: T) -> Self {
        Some(value)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone> FromDefault<&[T]> for Vec<T> {
    fn from_default(items: &[T]) -> Self {
        items.to_vec()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone, const N: usize> FromDefault<&[T; N]> for Vec<T> {
    fn from_default(items: &[T; N]) -> Self {
        items.to_vec()
    }
}
