//! Turns a tool's error into a [`ToolError`], keeping as much of it as its type allows.
//!
//! The traits are implemented behind fewer and fewer references, and the compiler takes the first that fits.

use std::error::Error;
use std::fmt::Display;

use toolwright_core::__private::{from_boxed, from_local};

use super::Probe;
use crate::ToolError;

pub trait KnownError<E> {
    fn conversion(&self) -> Conversion<E>;
}

/// A `ToolError`, any `Error`, or a type with a conversion of its own.
impl<E: Into<ToolError>> KnownError<E> for &&&Probe<E> {
    fn conversion(&self) -> Conversion<E> {
        Conversion(E::into)
    }
}

pub trait DynamicError<E> {
    fn conversion(&self) -> Conversion<E>;
}

impl DynamicError<anyhow::Error> for &&Probe<anyhow::Error> {
    fn conversion(&self) -> Conversion<anyhow::Error> {
        Conversion(ToolError::from_error)
    }
}

impl DynamicError<Box<dyn Error>> for &&Probe<Box<dyn Error>> {
    fn conversion(&self) -> Conversion<Box<dyn Error>> {
        Conversion(|error| from_local(&*error))
    }
}

pub trait BoxableError<E> {
    fn conversion(&self) -> Conversion<E>;
}

impl<E: Into<Box<dyn Error + Send + Sync>>> BoxableError<E> for &Probe<E> {
    fn conversion(&self) -> Conversion<E> {
        Conversion(|error| from_boxed(error.into()))
    }
}

pub trait OtherError {
    fn conversion(&self) -> OnlyText {
        OnlyText
    }
}

impl<E> OtherError for Probe<E> {}

pub struct Conversion<E>(fn(E) -> ToolError);

impl<E> Conversion<E> {
    pub fn convert(self, error: E) -> ToolError {
        self.0(error)
    }
}

pub struct OnlyText;

impl OnlyText {
    pub fn convert<E: ShownError>(self, error: E) -> ToolError {
        from_boxed(error.to_string().into())
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's error",
    label = "the model reads the error, so it must be `Display`",
    note = "implement `Display` for it, or `From<{Self}>` for `toolwright::ToolError`"
)]
pub trait ShownError: Display {}

#[diagnostic::do_not_recommend]
impl<E: Display> ShownError for E {}
